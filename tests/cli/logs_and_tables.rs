//! Query logs and tables as real systems write them.

use std::io::Write;

use flate2::write::GzEncoder;
use serde_json::Value;

use crate::support::*;

const CHAINED: &str = include_str!("../data/cases/chained.log");
const REPEATED: &str = include_str!("../data/cases/repeated.log");
const FRENCH: &str = include_str!("../data/cases/logtime.log");

fn home(logs: &[&str]) -> Value {
    let scratch = Scratch::new();
    let names = (0..).zip(logs).map(|(name, log): (u8, _)| {
        scratch.write(&name.to_string(), log);
        format!("{name} ")
    });
    scratch.run(&format!("model home {} --format json", String::from_iter(names))).json()
}

/// The busiest second's queries, and all.
fn counts(logs: &[&str]) -> (f64, u64) {
    let report = home(logs);
    assert_eq!(report["seen"]["lines_not_understood"], 0);
    (number(&report["peak_queries_per_second"]), count(&report["seen"]["queries"]))
}

fn lines_with(log: &str, part: &str) -> String {
    log.split_inclusive('\n').filter(|line| line.contains(part)).collect()
}

#[test]
fn repeated_lines_that_syslog_combined_count_in_full() {
    assert_eq!(counts(&[REPEATED]), (11.0, 12));
    let repeats = REPEATED.lines().nth(1).unwrap();
    for older in ["gw last message repeated 9 times", "--- last message repeated 9 times ---"] {
        let log = REPEATED.replace(repeats, &format!("Oct  5 10:00:01 {older}"));
        assert_eq!(counts(&[&log]), (11.0, 12), "{older}");
    }
    let dnsmasq = "Oct  5 10:00:01 gw dnsmasq[7]: query[A] h.example from 192.0.2.9\n\
        Oct  5 10:00:01 gw dnsmasq[7]: message repeated 2 times: [ query[A] h.example from 192.0.2.9]\n\
        Oct  5 10:00:01 gw dnsmasq[7]: cached h.example is 192.0.2.1\n\
        Oct  5 10:00:01 gw last message repeated 50 times\n";
    assert_eq!(counts(&[dnsmasq]), (3.0, 3));
    assert!(!warns(&home(&[REPEATED]), "syslog combined"));
    assert!(warns(
        &home(&[&REPEATED.replace(repeats, &repeats.replace(":01", ":30"))]),
        "syslog combined"
    ));
}

#[test]
fn a_lookup_that_a_forwarder_and_its_resolver_both_log_counts_once() {
    let (dnsmasq, unbound) = (lines_with(CHAINED, "dnsmasq"), lines_with(CHAINED, "unbound"));
    let in_containers =
        CHAINED.replace("127.0.0.1#5335", "172.18.0.2").replace("127.0.0.1", "172.18.0.3");
    let with_bind = CHAINED
        .replace("unbound[9]: [9:0] info: 127.0.0.1", "named[9]: client @0x1 ::1#9 (h): query:")
        .replace(". A IN", " IN A + (::1)");
    for logs in [
        &[CHAINED][..],
        &[&unbound, &dnsmasq],
        &[&unbound, &lines_with(CHAINED, "query[")],
        &[&unbound],
        &[&CHAINED.replace("192.0.2.9", "127.0.0.1")],
        &[&CHAINED.replace("A IN", "A IN NOERROR 0.01 0 54")],
        &[&in_containers],
        &[&with_bind],
    ] {
        assert_eq!(counts(logs), (5.0, 7), "{logs:?}");
    }
    let between =
        |server, client| CHAINED.replace("127.0.0.1#5335", server).replace("127.0.0.1", client);
    for (server, client) in [
        ("2001:db8::1#5335", "2001:db8::1"),
        ("2001:db8:0:1::53", "2001:db8:0:2::7"),
        ("198.51.100.1", "198.51.100.2"),
        ("100.100.1.1", "100.70.2.2"),
    ] {
        assert_eq!(counts(&[&between(server, client)]), (5.0, 7), "{server}");
    }
    // Here dnsmasq forwards to a public resolver, and Unbound has a client of its own.
    assert_eq!(counts(&[&between("2001:db8:53::1", "2001:db8:1::7")]), (10.0, 14));
    // Clients that ask Unbound themselves are not duplicates.
    assert_eq!(counts(&[CHAINED, &unbound.replace("127.0.0.1", "192.0.2.7")]), (10.0, 14));
}

#[test]
fn months_in_other_languages_are_read_or_named() {
    for month in ["déc.", "Dez", "dic", "Dec"] {
        let report = home(&[&FRENCH.replace("déc.", month)]);
        assert_eq!(report["peak_queries_per_second"], 5.0);
        assert_eq!(report["seen"]["busiest_second"], "Dec 5 10:00:01");
    }
    for month in ["gru", "12月"] {
        let log = FRENCH.to_owned() + &FRENCH.replace("déc.", month);
        Scratch::new().write("log", log).run("model home log").refused(&[
            "log: line 6",
            month,
            "journalctl -o short-iso",
        ]);
    }
    let run =
        Scratch::new().pipe("model home -", FRENCH.replace("déc. 05 10:00:01", "").as_bytes());
    assert!(run.stderr.contains("no time") && !run.stderr.contains("BIND"));
}

#[test]
fn a_tld_that_is_listed_twice_is_named() {
    let table = include_str!("../data/cases/duptld.csv");
    for table in [table.into(), table.replace("tld,", "Endung,"), table.replace("NL", "nl.")] {
        let scratch = Scratch::new();
        scratch.write("tlds", table);
        for command in ["deployment", "predict --model hageman-ams --tlds"] {
            scratch.run(&format!("model {command} tlds")).refused(&["row 4", "twice", "row 3"]);
        }
    }
}

const TLDS: &str = "tld,domains,signed_share\ncom,900,1%\nnl,100,51%\n";

fn deployment(table: impl AsRef<[u8]>) -> Run {
    Scratch::new().write("tlds", table.as_ref()).run("model deployment tlds --format json")
}

#[test]
fn a_table_of_tlds_may_be_compressed() {
    let gzip = |bytes: Vec<u8>| {
        let mut encoder = GzEncoder::new(Vec::new(), Default::default());
        encoder.write_all(&bytes).unwrap();
        encoder.finish().unwrap()
    };
    assert_eq!(deployment(gzip(TLDS.into())).json(), deployment(TLDS).json());
    deployment(gzip(gzip(gzip(gzip(TLDS.into()))))).refused(&["tlds", "compress"]);
}

#[test]
fn a_row_of_totals_is_not_read_as_a_tld() {
    let labels = ["Total", "TOTAL (2 TLDs)", "All", "Razem", ""];
    let named_last = "domains,signed_share,tld\n900,1%,com\n100,51%,nl\n1001,6%,Total\n";
    let tables = labels.map(|label| format!("{TLDS}{label},1000,6%\n"));
    for table in tables.iter().map(String::as_str).chain([named_last]) {
        let report = deployment(table).json();
        assert!(report["tlds"] == 2 && report["domains"] == 1000.0, "{table}");
    }
    for row in ["org,1000,6%", ".total,5,0%"] {
        assert_eq!(deployment(format!("{TLDS}{row}\n")).json()["tlds"], 3);
    }
}

#[test]
fn international_tlds_must_keep_to_one_form() {
    deployment(format!("{TLDS}xn--p1ai,7,1%\nрф,7,1%\n")).refused(&["row 5", "row 4", "xn--"]);
    assert_eq!(deployment(format!("{TLDS}ελ,7,1%\nрф,7,1%\n")).json()["tlds"], 4);
}

#[test]
fn an_empty_column_is_named() {
    let table = include_str!("../data/cases/emptycol.csv");
    for (command, table, words) in [
        ("fit", table.into(), "\"verifications\" is empty"),
        ("fit", table.replace(",\n", ",n/a\n"), "\"verifications\" is empty"),
        ("fit", table.replacen(",\n", ",5\n", 2), "since a cell is empty"),
        ("fit", table.lines().next().unwrap().into(), "no row follows"),
        ("fit", "epoch_second,count\n5,\n6,\n".into(), "\"count\" is empty"),
        ("deployment", "tld,domains,signed_share\nnl,5,\n".into(), "\"signed_share\" is empty"),
    ] {
        Scratch::new()
            .write("table", table)
            .run(&format!("model {command} table"))
            .refused(&[words]);
    }
}

#[test]
fn an_endless_input_is_refused() {
    for command in [
        "zone signing-time --current p256",
        "model home",
        "model fit",
        "model deployment",
        "model predict --model",
    ] {
        for device in ["/dev/zero", "/dev/urandom"] {
            Scratch::new().run(&format!("{command} {device}")).refused(&[device]);
        }
    }
}
