//! `zone forecast` of many zones, in folders as servers keep them.

use std::os::unix::fs::symlink;
use std::process::Command;

use dnsgauge::{Analyzer, Error, Monitor, Report, Stage, ZoneSettings};
use serde_json::{Value, json};

use crate::support::*;

/// A zone that does not state its name.
const BARE: &str = "$TTL 60\n@ SOA ns admin 1 2 3 4 5\n@ NS ns\nns A 192.0.2.1\n";

fn named(origin: &str) -> String {
    format!("$ORIGIN {origin}.\n{BARE}")
}

/// The status, the JSON and the messages.
fn forecast(scratch: &Scratch, arguments: &str) -> (i32, Value, String) {
    let run = scratch.run(&format!("zone forecast {arguments} --format json"));
    let report = serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr));
    (run.status, report, run.stderr)
}

/// Two fields of each row, sorted.
fn pairs(rows: &Value, keys: [&str; 2]) -> Vec<String> {
    let rows = rows.as_array().unwrap().iter();
    let mut pairs =
        Vec::from_iter(rows.map(|row| keys.map(|it| row[it].as_str().unwrap()).join(" ")));
    pairs.sort();
    pairs
}

fn hosting_company() -> Scratch {
    let scratch = Scratch::new();
    scratch
        .write("z/db.one.example", BARE)
        .write("z/customers/two.example.zone.zst", zstd::encode_all(BARE.as_bytes(), 1).unwrap())
        .write("z/customers/17", BARE.replace("@ SOA", "three.example. SOA"))
        .write("z/four.zone", named("four.example"))
        .write("z/db.five.example", "$INCLUDE soa.inc\n$INCLUDE mail.zone\n")
        .write("z/soa.inc", BARE)
        .write("z/mail.zone", "@ 60 MX 1 mail\n")
        .write("z/db.alias.example", "$INCLUDE db.one.example\n")
        .write("z/db.gone.example.bak", BARE)
        .write("z/db.one.example.jnl", ";BIND LOG V9\n\0\0")
        .write("z/db.one.example.signed", b"\0\0\0\x02\0\0\0\x01")
        .write("z/dsset-four.example.", "four.example. IN DS 1 13 2 00\n")
        .write("z/Kfour.example.+013+00001.private", "Private-key-format: v1.3\n")
        .write("z/named.conf.local", "zone \"one.example\" { file \"db.one.example\"; };\n")
        .write("z/nsd.conf", "zone:\n  name: one.example\n  zonefile: db.one.example\n")
        .write("z/seven.example.conf", BARE)
        .write("z/seven.example.conf.signed", BARE)
        .write("z/two.example.conf", "zone \"two.example\" { type primary; file \"2\"; };\n")
        .write("z/db.conf", "host = localhost\n")
        .write("z/README", "The SOA comes first.\n")
        .write("z/.git/db.hidden.example", BARE);
    scratch.run("zone sign z/four.zone --plan p256 -o z/four.zone.signed").ok();
    for (target, link) in
        [("..", "customers/up"), ("loop", "loop"), ("db.one.example", "db.six.nl")]
    {
        symlink(target, scratch.path("z").join(link)).unwrap();
    }
    scratch
}

#[test]
fn each_zone_of_a_real_folder_counts_once() {
    let (status, report, messages) = forecast(&hosting_company(), "z --plan mldsa44");
    assert_eq!((status, &report["unreadable"]), (0, &json!([])), "{messages}");
    let zones = [
        "alias.example. z/db.alias.example",
        "five.example. z/db.five.example",
        "four.example. z/four.zone.signed",
        "one.example. z/db.one.example",
        "seven.example. z/seven.example.conf",
        "six.nl. z/db.six.nl",
        "three.example. z/customers/17",
        "two.example. z/customers/two.example.zone.zst",
    ];
    assert_eq!(pairs(&report["zones"], ["origin", "file"]), zones);
    let skipped = [
        "backup z/db.gone.example.bak",
        "included z/mail.zone",
        "included z/soa.inc",
        "link_to_folder z/customers/up",
        "not_a_zone z/Kfour.example.+013+00001.private",
        "not_a_zone z/README",
        "not_a_zone z/db.conf",
        "not_a_zone z/db.one.example.jnl",
        "not_a_zone z/dsset-four.example.",
        "not_a_zone z/loop",
        "not_a_zone z/named.conf.local",
        "not_a_zone z/nsd.conf",
        "not_a_zone z/two.example.conf",
        "raw_signed_copy z/db.one.example.signed",
        "same_zone z/four.zone",
        "same_zone z/seven.example.conf.signed",
    ];
    assert_eq!(pairs(&report["skipped"], ["reason", "file"]), skipped);
    assert!(warns(&report, "z/four.zone holds the same zone as z/four.zone.signed"));
    assert!(warns(&report, "is read as alias.example.; likewise for 5 more files"));
}

#[test]
fn totals_are_the_sums_of_what_each_file_gives_and_the_worst_comes_first() {
    let scratch = Scratch::new();
    let long = format!("@ TXT {}\n", format!("{} ", "x".repeat(189)).repeat(6));
    let huge = format!("$GENERATE 1-300 big TXT {}$\n", "x".repeat(240));
    for (name, records) in [("a", ""), ("b", &*long), ("c", &huge), ("d", "")] {
        let outside = "elsewhere. A 192.0.2.9\n";
        scratch.write(&format!("z/{name}"), named(&format!("{name}.example")) + records + outside);
    }
    let (_, report, messages) = forecast(&scratch, "z --plan p256");
    let zones = report["zones"].as_array().unwrap();
    let order = zones.iter().map(|it| json!([it["file"], it["forecasts"][0]["verdict"]]));
    let expected = json!([["z/c", "critical"], ["z/b", "caution"], ["z/a", "ok"], ["z/d", "ok"]]);
    assert_eq!(Value::from_iter(order), expected);
    assert_eq!(messages.lines().count(), 1, "{messages}");
    assert!(messages.contains("likewise in 3 more zones"), "{messages}");

    let alone = Vec::from_iter(zones.iter().map(|zone| {
        let (_, alone, _) =
            forecast(&scratch, &format!("{} --plan p256", zone["file"].as_str().unwrap()));
        assert_eq!(zone["forecasts"], alone["forecasts"]);
        alone["forecasts"][0].clone()
    }));
    let totals = &report["totals"][0];
    for key in ["wire_bytes", "signatures", "signing_seconds"] {
        let sum: f64 = alone.iter().map(|it| number(&it[key])).sum();
        assert!((number(&totals[key]) / sum - 1.0).abs() < 1e-9, "{key}");
    }
    assert_eq!(
        ["zones_ok", "zones_caution", "zones_critical"].map(|it| count(&totals[it])),
        [2, 1, 1]
    );

    let csv = scratch.run("zone forecast z/a z/b --plan p256 --plan mldsa44 --format csv").ok();
    let starts = csv.lines().map(|line| Vec::from_iter(line.split(',').take(2)).join(" "));
    let expected =
        "zone plan,b.example. ecdsap256,b.example. mldsa44,a.example. ecdsap256,a.example. mldsa44";
    assert_eq!(Vec::from_iter(starts).join(","), expected);
    let text = scratch.run("zone forecast z --plan p256 --details --html z/all.html").ok();
    assert!(
        text.replace('\n', " ").contains("critical for one zone, and caution for one zone"),
        "{text}"
    );
}

#[test]
fn a_sum_with_an_unknown_part_is_unknown() {
    let scratch = Scratch::new();
    let key = "@ DNSKEY 257 3 200 AAAA\n@ RRSIG SOA 200 1 60 2 1 1225 @ AAAA\n";
    scratch.write("z/a", named("a")).write("z/b", named("b") + key);
    let (_, report, _) = forecast(&scratch, "z --plan current");
    let totals = &report["totals"][0];
    assert_eq!(json!([totals["wire_bytes"], totals["verdict"]]), json!([null, "unknown"]));
}

#[test]
fn a_file_that_cannot_be_read_is_named_and_the_rest_go_on() {
    let scratch = Scratch::new();
    let packed = zstd::encode_all(named("cut").as_bytes(), 1).unwrap();
    scratch
        .write("z/good", named("good.example"))
        .write("z/void.example", "")
        .write("z/words.example", "No records here.\n")
        .write("z/report.txt", "")
        .write("z/typo.example", named("typo") + "www A 192.0.2\n")
        .write("z/cut", &packed[..packed.len() - 9])
        .write("z/db.empty.example", "")
        .write("z/headless.example", "headless.example. 60 IN NS ns.example.\n")
        .write("z/raw.example", b"\0\0\0\x02\0\0\0\x01")
        .write("z/db.short", format!("{BARE}www.short.example. A 192.0.2.2\n"))
        .write("z/ping", "$INCLUDE pong\n")
        .write("z/pong", "$INCLUDE ping\n");
    symlink("nowhere", scratch.path("z/link.example")).unwrap();
    let (status, report, messages) = forecast(&scratch, "z missing --plan p256");
    assert_eq!(
        (status, pairs(&report["zones"], ["origin", "file"])),
        (1, vec!["good.example. z/good".into()])
    );
    let files =
        report["unreadable"].as_array().unwrap().iter().map(|it| it["file"].as_str().unwrap());
    let expected = "missing z/cut z/db.empty.example z/db.short z/headless.example z/link.example \
                    z/ping z/pong z/raw.example z/typo.example z/void.example z/words.example";
    assert_eq!(Vec::from_iter(files).join(" "), expected);
    assert!(expected.split(' ').all(|file| messages.contains(file)), "{messages}");
    assert!(messages.contains("z/typo.example: line 6, column 7"), "{messages}");

    scratch.run("zone forecast z/cut z/typo.example").refused(&["no zone", "z/cut", "z/typo"]);
    scratch.write("keys/a.key", "").run("zone forecast keys").refused(&["no zone", "keys/a.key"]);
    scratch.run("zone forecast z --origin a").refused(&["several files", "--origin"]);
    scratch.run("zone forecast z --html z/good").refused(&["z/good", "an input"]);
}

#[test]
fn the_library_and_any_number_of_cores_give_the_same() {
    let scratch = hosting_company();
    let (folder, settings) = ([scratch.path("z")], ZoneSettings::default());
    let analyzer = Analyzer::new().plan("falcon512").unwrap();
    let expected = analyzer.forecast_zones(&folder, &settings).unwrap().to_json().unwrap();
    for cores in ["1", "7"] {
        let mut command = Command::new(env!("CARGO_BIN_EXE_dnsgauge"));
        command.args(["zone", "forecast", "--plan", "falcon512", "--format", "json"]).args(&folder);
        let output = command.env("RAYON_NUM_THREADS", cores).output().unwrap();
        assert_eq!(String::from_utf8_lossy(&output.stdout), expected);
    }

    let canceller = Monitor::new();
    let monitor = canceller.clone().on_progress(move |progress| {
        assert_eq!(progress.stage, Stage::ForecastingZones);
        canceller.cancel();
    });
    let cancelled = analyzer.monitor(monitor).forecast_zones(&folder, &settings);
    assert!(matches!(cancelled, Err(Error::Cancelled)));
}

#[test]
fn a_folder_for_each_zone_names_it_and_a_stale_signed_file_is_pointed_out() {
    let scratch = Scratch::new();
    scratch.write("z/a.example/db.zone", BARE).write("z/b.example/db.zone", BARE);
    scratch.write("z/c.zone", named("c.example"));
    assert_eq!(scratch.run("zone sign z/c.zone --plan p256 -o z/c.signed").status, 0);
    scratch.write("z/c.zone", named("c.example").replace("admin 1 ", "admin 4000000000 "));
    let (status, report, messages) = forecast(&scratch, "z --plan mldsa44");
    let expected = [
        "a.example. z/a.example/db.zone",
        "b.example. z/b.example/db.zone",
        "c.example. z/c.signed",
    ];
    assert_eq!(
        (status, pairs(&report["zones"], ["origin", "file"])),
        (0, expected.map(Into::into).into())
    );
    assert!(messages.contains("z/c.zone has a higher serial"), "{messages}");
}
