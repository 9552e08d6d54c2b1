//! Reading, signing and checking zones. tests/peers checks them with other software.

use dnsgauge_signing::DecodedKey;
use dnsgauge_wire::{RrSet, Rrsig, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::text::{NoIncludes, read_records};
use serde_json::Value;

use crate::support::*;

const EXAMPLE: &str = include_str!("../data/example.zone");
const START: &str = "$ORIGIN a.\n@ 60 SOA ns me 1 2 3 4 5\n";

fn checked(scratch: &Scratch, arguments: &str) -> (i32, Value) {
    let run = scratch.run(&format!("zone verify {arguments} --format json"));
    (run.status, serde_json::from_str(&run.stdout).unwrap_or_else(|_| panic!("{}", run.stderr)))
}

#[test]
#[ignore = "needs the third-party corpus"]
fn the_zones_of_the_corpus_have_their_counts_and_results() {
    let folder = corpus("zones");
    for row in table(&folder.join("expected.tsv"), b'\t')
        .iter()
        .filter(|row| !row["file"].ends_with(".rrs"))
    {
        let (file, at) = (&row["file"], row["valid_at_utc"].replace('-', "20260101000000"));
        let arguments =
            format!("{} --origin {} --at {at}", folder.join(file).display(), row["origin"]);
        let (status, report) = checked(&Scratch::new(), &arguments);
        let by_type =
            |name: &str| report["zone"]["records_by_type"][name].as_u64().unwrap_or(0).to_string();
        // docs/accuracy.md explains these two rows.
        let (records, result) = match file.as_str() {
            "jelte.nlnetlabs.nl-reader-test.zone" => ("3878", "fail"),
            "example.sec-several-algorithms.zone" => ("406", "pass"),
            _ => (row["records"].as_str(), row["ldns_verify_zone"].as_str()),
        };
        assert_eq!(report["zone"]["records"].to_string(), records, "{file}");
        assert_eq!(
            ["DNSKEY", "NSEC", "NSEC3"].map(by_type),
            ["dnskey", "nsec", "nsec3"].map(|key| row[key].clone()),
            "{file}"
        );
        let expected = match result {
            "pass" => (0, "valid"),
            "fail" => (1, "bogus"),
            _ => (1, "unsigned"),
        };
        assert_eq!((status, report["outcome"].as_str().unwrap()), expected, "{file}");
        if let Some(count) =
            [("arpa-test", 12), ("nlnetlabs", 1)].iter().find(|it| file.starts_with(it.0))
        {
            assert_eq!(report["signatures"][0]["invalid"], count.1, "{file}");
        }
    }
}

#[test]
#[ignore = "needs the third-party corpus"]
fn the_example_of_algorithm_18_verifies() {
    let path = corpus("zones/mldsa44-draft-vector.rrs");
    let records =
        read_records("draft", &std::fs::read(path).unwrap(), None, None, &mut NoIncludes).unwrap();
    let [key, ds, mx, rrsig] = &records[..] else { panic!("{records:?}") };
    let (owner, key) = (key.owner.name(), Dnskey::new(&key.data).unwrap());
    assert_eq!((key.tag(), &key.ds(owner, 2).unwrap()[..]), (59_829, &ds.data[..]));
    let DecodedKey::Ready(public) = DecodedKey::of(key) else { panic!("no code") };
    assert!(public.verify_rrsig(
        Rrsig::new(&rrsig.data).unwrap(),
        owner,
        &RrSet::new(Type::MX, 3600, [&mx.data])
    ));
    let seed = vec![("PrivateKey".into(), (0..32).collect())];
    assert!(
        dnsgauge_signing::Scheme::of(&key.algorithm().unwrap())
            .unwrap()
            .import(&seed, key.public_key())
            .is_ok()
    );
}

#[test]
fn a_zone_as_people_save_it_is_the_same_zone() {
    let unsigned =
        |bytes: &[u8]| Scratch::new().pipe("zone sign - --plan unsigned -o -", bytes).ok();
    let clean = unsigned(EXAMPLE.as_bytes());
    for file in [
        format!("\u{feff}{}", EXAMPLE.replace('\n', "\r\n").trim_end()).into_bytes(),
        EXAMPLE.replace('\n', "\r").replace("\tA\t", " in a ").into_bytes(),
        format!("\u{feff}{EXAMPLE}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        zstd::encode_all(EXAMPLE.as_bytes(), 1).unwrap(),
        format!(
            "; <<>> DiG <<>> axfr\n{clean}{clean}k. 0 ANY TSIG hmac-sha256. 1 300 0 1 NOERROR 0\n"
        )
        .into_bytes(),
    ] {
        assert_eq!(unsigned(&file), clean);
    }
}

#[test]
fn an_include_has_its_own_origin_and_gives_it_back() {
    let scratch = Scratch::new();
    scratch.write(
        "in/top",
        format!("{START}x A 192.0.2.1\n$INCLUDE sub/one b\n A 192.0.2.2\ny A 192.0.2.3"),
    );
    scratch.write("in/sub/one", "$ORIGIN c\n$INCLUDE two").write("in/sub/two", "z TXT t");
    let text = scratch.run("zone sign in/top --plan unsigned -o -").ok();
    let owners = Vec::from_iter(text.lines().map(|line| line.split('\t').next().unwrap()));
    assert_eq!(owners, ["a.", "z.c.b.a.", "x.a.", "x.a.", "y.a."]);
    scratch
        .write("in/sub/two", "\n$INCLUDE ../top")
        .run("zone verify in/top")
        .refused(&["two: line 2, column 10", "loop"]);
}

#[test]
fn bad_zone_text_is_named_by_line_and_column() {
    for (line, place, why) in [
        ("x A 192.0.2.300", "line 3, column 5", "not an IPv4 address"),
        ("x A", "line 3, column 3", "too early"),
        ("x A 192.0.2.1 mail", "line 3, column 15", "more than"),
        ("x\x1b[0m A 192.0.2.1", "line 3, column 2", "colour code"),
        ("x FOO 1", "line 3, column 3", "not a known type"),
        ("x TXT ( a\n b", "line 3, column 7", "never ends"),
        ("x TXT \"a\nb\"", "line 3, column 7", "not closed"),
        ("x DNSKEY 256 3 13 (\n AAAA\n A?AA )", "line 5, column 2", "base64"),
        (r"x TYPE1 \# 3 000000", "line 3, column 12", "not a valid A record"),
        ("$GENERATE 0-4294967295 x$ A 192.0.2.1", "line 3, column 11", "limit of 10000000"),
        ("$GENERATE 250-260 x$ A 192.0.2.$", "line 3, column 11", "for 256"),
        ("$INCLUDE absent", "line 3, column 10", "is no file"),
    ] {
        Scratch::new()
            .write("z", format!("{START}{line}\n"))
            .run("zone verify z")
            .refused(&[&format!("z: {place}"), why]);
    }
    Scratch::new()
        .write("z", "www 60 A 192.0.2.1")
        .run("zone verify z")
        .refused(&["line 1, column 1", "--origin"]);
    Scratch::new().write("z", "").run("zone verify z").refused(&["z: there is no SOA"]);
    Scratch::new()
        .write("z", START)
        .run("zone verify z --origin b")
        .refused(&["not at the origin b."]);
}

#[test]
fn mutated_zone_text_never_panics() {
    let scratch = Scratch::new();
    let signed = scratch.pipe("zone sign - --plan ed25519 --nsec3 -o -", EXAMPLE.as_bytes()).ok();
    let mut random = fastrand::Rng::with_seed(6);
    for round in 0..1500 {
        let mut text = if round % 10 == 0 { signed.clone() } else { EXAMPLE.into() }.into_bytes();
        for _ in 0..2 {
            let at = random.usize(..text.len());
            text[at] = random.choice(*b"0129aAN.\\\"() \n;$#*-=,").unwrap();
        }
        let Ok(records) = read_records("z", &text, None, None, &mut NoIncludes) else { continue };
        let Ok((zone, _)) = dnsgauge_zone::Zone::new(records, None) else { continue };
        dnsgauge_signing::verify(&zone, &[], &Default::default(), 0);
        let mut again = String::new();
        zone.nodes().iter().for_each(|node| dnsgauge_zone::text::write_node(node, &mut again));
        let records = read_records("again", again.as_bytes(), None, None, &mut NoIncludes).unwrap();
        let back = dnsgauge_zone::Zone::new(records, None).unwrap().0;
        assert!(
            back.nodes().iter().zip(zone.nodes()).all(|(a, b)| a.sets() == b.sets()),
            "{again}"
        );
    }
}

#[test]
fn every_kind_of_damage_is_bogus_and_an_unknown_algorithm_is_not() {
    let scratch = Scratch::new();
    let plain = EXAMPLE.replace("\tZONEMD\t1 1 1", "\tTXT");
    for (flags, chain) in [("", "NSEC"), ("--nsec3 --opt-out", "NSEC3")] {
        let signed = scratch
            .pipe(&format!("zone sign - --plan p256+ed25519 {flags} -o -"), plain.as_bytes())
            .ok();
        let without = |part: &str| {
            Vec::from_iter(signed.lines().filter(|line| !line.contains(part))).join("\n")
        };
        let link = signed.lines().rfind(|line| line.contains(&format!("\t{chain}\t"))).unwrap();
        for (text, flags, why) in [
            (signed.replace("192.0.2.80", "192.0.2.81"), "", "does not match"),
            (
                signed.replacen("RRSIG\tCNAME 15 2 3600", "RRSIG\tCNAME 15 2 3601", 1),
                "",
                "algorithm 15 does not match",
            ),
            (without("RRSIG\tDS"), "", "no signature"),
            (without(link), "", "missing"),
            (without("\tCAA"), "", "lists the absent type CAA"),
            (
                signed.clone() + "new.example. 60 IN DS 1 13 2 00\nnew.example. 60 IN NS a.",
                "",
                "missing",
            ),
            (signed.clone(), "--at 20900101000000", "expired"),
            (signed.clone(), "--at 20200101000000", "not valid yet"),
            (signed.clone(), "--ds ds", "none names a key"),
        ] {
            let (status, report) = checked(
                scratch.write("z", text).write("ds", "@ DS 1 13 2 00"),
                &format!("z {flags}"),
            );
            assert!(status == 1 && report["problems"].to_string().contains(why), "{why}: {report}");
        }
    }
    let signed = scratch.pipe("zone sign - --plan csk=p256 -o -", START.as_bytes()).ok();
    // The key tag is a sum, so moving one from the algorithm to the flags keeps it.
    let foreign = signed.replace("257 3 13", "258 3 12").replace(" 13 1 ", " 12 1 ");
    let (status, report) = checked(scratch.write("z", foreign), "z");
    assert_eq!((status, report["outcome"].as_str()), (2, Some("cannot_check")));
}

#[test]
fn keys_of_every_kind_are_stored_and_sign() {
    let scratch = Scratch::new();
    scratch.write("z", START);
    for plan in ["falcon512", "csk=slhdsa128f", "ksk=mldsa65,zsk=mayo1-r2", "csk=sqisign1+mldsa44"]
    {
        let keys = scratch
            .run(&format!("zone keygen a --plan {plan} --key-dir {plan} --format json"))
            .json();
        scratch.run(&format!("zone sign z --key-dir {plan} --plan {plan} -o signed")).ok();
        assert_eq!(
            checked(scratch.write("ds", keys["keys"][0]["ds"].as_str().unwrap()), "signed --ds ds")
                .0,
            0
        );
        let forecast = scratch.run(&format!("zone forecast z --plan {plan} --format json")).json();
        for (ending, key) in [("key", "public_file_bytes"), ("private", "private_file_bytes")] {
            let file = scratch
                .read(&format!("{plan}/{}.{ending}", keys["keys"][0]["file"].as_str().unwrap()));
            assert!(
                count(&forecast["forecasts"][0]["keys"][0][key]).abs_diff(file.len() as u64) <= 6,
                "{plan}"
            );
        }
    }
}

#[test]
fn a_run_that_fails_leaves_the_previous_output_whole() {
    let scratch = Scratch::new();
    scratch.write("z", START).write("signed", "before").write("keys/other", "");
    for (flags, why) in [
        ("--plan p256 --key-dir keys", "zone keygen"),
        ("--plan rsasha1 --nsec3", "rsasha1-nsec3"),
        ("--plan mayo2", "no code"),
        ("--plan uov1s", "larger than any record"),
    ] {
        scratch.run(&format!("zone sign z {flags} -o signed")).refused(&[why]);
    }
    scratch.run("zone sign z --plan p256 -o z").refused(&["an input"]);
    assert_eq!(scratch.read("signed"), b"before");
    assert!(scratch.run("zone sign z --plan p256 -o signed").stderr.contains("throw-away"));
}

#[test]
fn rollover_phases_are_the_answers_of_zones_with_those_keys() {
    let scratch = Scratch::new();
    let report = scratch
        .write("z", START)
        .run("zone forecast z --plan mldsa44 --plan redgemss128 --plan 13+18 --format json")
        .json();
    let phases = Vec::from_iter(
        report["forecasts"][0]["dnskey_answers"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| count(&it["bytes"])),
    );
    let (frame, key, signature, old) = (12 + 7 + 11, 16 + 1312, 33 + 2420, 2 * (16 + 64) + 33 + 64);
    let (new, both) = (2 * key + signature, 2 * key + signature + old);
    assert_eq!(
        phases,
        [
            new,
            new + key,
            new + key,
            new + key + signature,
            new + key + signature,
            old,
            both,
            both,
            new
        ]
        .map(|it| frame + it)
    );
    let dual = &report["forecasts"][2]["dnskey_answers"];
    assert_eq!([&dual[0]["bytes"], &dual[6]["bytes"]], [frame + both; 2], "P-256 stays");
    let huge = &report["forecasts"][1];
    assert!(huge["dnskey_answers"][0]["deliverable"] == false && huge["signing_seconds"].is_null());
}

#[test]
fn beerninks_costs_give_the_published_signing_times() {
    let line = |time, new, reused, seconds: u32| {
        format!(
            "Dec 25 {time} s ods-signerd: [STATS] nl 1 RR[count=0 time=0(sec)] NSEC3[count=0 time=0(sec)] \
             RRSIG[new={new} reused={reused} time={seconds}(sec) avg=1(sig/sec)] TOTAL[time={}(sec)]\n",
            seconds + 780
        )
    };
    let scratch = Scratch::new();
    scratch.write(
        "log",
        line("10:13:09", 9, 9000, 9)
            + &line("10:46:26", 9009, 0, 206)
            + &line("11:13:00", 1, 9008, 0),
    );
    let report = scratch
        .run("zone signing-time log --current 8 --host beernink --html h --format json")
        .json();
    assert_eq!([&report["runs"], &report["full_runs"]], [3, 1]);
    assert_eq!(report["interval_seconds"], 1800.0);
    for (forecast, seconds) in report["forecasts"]
        .as_array()
        .unwrap()
        .iter()
        .zip([206.0, 8.4, 11.3, 21.7, 3.0, 244.4, 216.1, 1798.3])
    {
        assert!((number(&forecast["seconds"]) - seconds).abs() < 1e-6);
        assert_eq!(forecast["fits_interval"], seconds < 1000.0);
    }
    scratch
        .write("none", "hello")
        .run("zone signing-time none --current 8")
        .refused(&["none", "[STATS]"]);
}

#[test]
#[ignore = "needs the third-party corpus"]
fn current_is_the_zone_with_all_its_keys() {
    let root = corpus("zones/root-2026-01-05.zone");
    let report = Scratch::new()
        .run(&format!("zone forecast {} --plan current --format json", root.display()))
        .json();
    let current = &report["forecasts"][0];
    assert_eq!(
        [&current["dnskey_answers"][0]["bytes"], &current["signatures"], &current["records"]],
        [1414, 2789, 24_977]
    );
}

#[test]
fn only_a_full_run_is_scaled_to_the_whole_zone() {
    let ods = "[STATS] nl 8 RR[count=9 time=4(sec)] NSEC3[count=9 time=2(sec)] RRSIG[new=40000 reused=3960000 time=20(sec) avg=2000(sig/sec)] TOTAL[time=180(sec)]";
    let knot = "Feb 28 23:59:50 ns knotd[1]: info: [a.] DNSSEC, dropping previous signatures, re-signing zone\n\
                Feb 28 23:59:50 ns knotd[1]: info: [a.] DNSSEC, signing started\n\
                Mar  1 00:00:20 ns knotd[1]: info: [a.] DNSSEC, successfully signed, serial 2, new RRSIGs 50";
    for (log, seconds, fits) in [(ods, None, None), (knot, Some(30.0), Some(true))] {
        let flags = "--current 8 --plan 8 --interval 30m --other-work 1m --format json";
        let report =
            Scratch::new().write("log", log).run(&format!("zone signing-time log {flags}")).json();
        assert!(
            report["forecasts"][0]["whole_zone_seconds"].as_f64() == seconds
                && report["forecasts"][0]["fits_interval"].as_bool() == fits
        );
    }
}

#[test]
fn data_that_servers_refuse_gets_a_warning() {
    for (lines, words) in [
        ("x CNAME y\nx CNAME z", "several CNAME"),
        ("x SOA a b 1 1 1 1 1", "below the apex"),
        ("@ DS 1 13 9 00", "at no delegation"),
        ("x NS y\nx DS 1 13 2 0000", "wrong length"),
        ("* NS y", "wildcard NS"),
    ] {
        let (_, report) = checked(Scratch::new().write("z", format!("{START}{lines}")), "z");
        assert!(warns(&report, words), "{lines}");
    }
}
