//! Plans with Merkle tree ladders.
//!
//! The published sizes are those of NSD 4.15.4 with the ABHED project's patch, in its
//! results/REPORT.md and results/xl-100000-hosts of November 2026.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const KINDS: [&str; 3] = ["positive", "nodata", "nxdomain"];

/// The forecast for a zone that is shaped like the one that was measured.
fn zone_forecast(hosts: u32) -> Value {
    let zone = format!(
        "$ORIGIN mtl.lab.\n$TTL 3600\n@ SOA ns1 hostmaster 1 7200 3600 1209600 300\n@ NS ns1\n\
         @ MX 10 mail\n@ TXT test\nns1 A 192.0.2.1\nwww A 192.0.2.2\nmail A 192.0.2.3\n\
         $GENERATE 1-{hosts} host${{0,6,d}} A 192.0.2.4\n"
    );
    let plans = "--plan mtl:mldsa44 --plan mtl-full:mldsa44 --plan mldsa44";
    Scratch::new().pipe(&format!("zone forecast - {plans} --format json"), zone.as_bytes()).json()
}

/// Compares the answers for hosts. They are the median, except that only the largest missing name
/// lies among the hosts.
#[track_caller]
fn assert_sizes(answers: &Value, published: [f64; 3]) {
    for (kind, expected) in KINDS.into_iter().zip(published) {
        let answers = answers.as_array().unwrap().iter().find(|it| it["kind"] == kind).unwrap();
        let found = &answers[if kind == "nxdomain" { "largest" } else { "median" }]["bytes"];
        assert!((number(found) / expected - 1.0).abs() < 0.02, "{kind}: {found} for {expected}");
    }
}

#[test]
fn a_zone_of_10_000_hosts_has_the_published_sizes() {
    let report = zone_forecast(10_000);
    let [with, without, plain] = [0, 1, 2].map(|at| &report["forecasts"][at]);
    assert_sizes(&with["ladder"]["held"], [407.0, 822.0, 1215.0]);
    assert_sizes(&with["ladder"]["not_held"], [3123.0, 3538.0, 3931.0]);
    assert_sizes(&with["ladder"]["without_sigtag"], [3119.0, 6250.0, 9359.0]);
    assert_sizes(&plain["answers"], [2522.0, 5056.0, 7568.0]);
    assert_eq!(with["answers"], with["ladder"]["held"]);
    assert_eq!(without["answers"], with["ladder"]["without_sigtag"]);
    assert_eq!(with["answers"][2]["share_truncated"], 0.0);
    assert_eq!(with["dnskey_answers"][0]["fits_udp"], false);
    // One signature and some hashes take the place of 20,000 signatures.
    assert!(number(&with["cryptography_seconds"]) < number(&plain["cryptography_seconds"]) / 50.0);
    assert_eq!(with["safety"]["validated_by"], serde_json::json!([]));
    assert!(warns(&report, "forecast of two individual drafts") && plain["ladder"].is_null());
}

#[test]
fn slow_in_a_zone_of_100_000_hosts_a_missing_name_no_longer_fits() {
    let report = zone_forecast(100_000);
    let ladder = &report["forecasts"][0]["ladder"];
    assert_sizes(&ladder["held"], [455.0, 918.0, 1359.0]);
    assert_sizes(&ladder["not_held"], [3203.0, 3666.0, 4107.0]);
    assert_sizes(&ladder["without_sigtag"], [3199.0, 6410.0, 9599.0]);
    assert!(number(&ladder["held"][2]["share_truncated"]) > 0.0);
}

/// A server's capture: each of these askers gets `response` at each of these seconds.
fn served(askers: &[[u8; 4]], seconds: &[u64], response: impl Fn(u16) -> Message) -> Vec<u8> {
    let pairs = seconds.iter().flat_map(|&second| askers.iter().map(move |&it| (second, it)));
    let frames = (0..).zip(pairs).flat_map(|(id, (second, asker))| {
        let (micros, from) =
            ((1_700_000_000 + second) * 1_000_000 + u64::from(id), (asker, 40_000));
        [
            Frame::new(micros, udp(from, SERVER, &query(id).edns(1232).0)),
            Frame::new(micros, udp(SERVER, from, &response(id).edns(1232).0)),
        ]
    });
    pcap(RAW_IP, &Vec::from_iter(frames))
}

fn small(id: u16) -> Message {
    answer(id, 20)
}

fn networks(count: u8) -> Vec<[u8; 4]> {
    Vec::from_iter((0..count).map(|network| [198, 18, network, 1]))
}

/// The fewest, the expected and the most fallbacks on the leg to the server.
fn fallbacks(capture: &[u8], flags: &str) -> [u64; 3] {
    let leg = &analyze(capture, flags)["forecasts"][0]["upstream"];
    [&leg["tcp_fallbacks_range"][0], &leg["tcp_fallbacks"], &leg["tcp_fallbacks_range"][1]]
        .map(count)
}

#[test]
fn each_resolver_of_a_server_needs_tcp_for_its_first_answer_alone() {
    let capture = served(&networks(20), &[0, 1, 2, 3, 4, 5, 6, 7, 8, 9], small);
    assert_eq!(fallbacks(&capture, "--plan mtl:mldsa44"), [0, 20, 20]);
    assert_eq!(fallbacks(&capture, "--plan mtl-full:mldsa44"), [200; 3]);
    assert_eq!(fallbacks(&capture, "--plan mtl:mldsa44 --only tld"), [0, 20, 20]);
    assert_eq!(fallbacks(&capture, "--plan mtl:mldsa44 --only root"), [0; 3]);

    let report = analyze(&capture, "--plan mtl:mldsa44 --plan mtl-full:mldsa44 --zone-size 20011");
    let [with, without] = [0, 1].map(|at| &report["forecasts"][at]);
    assert_eq!(with["ladders"], without["ladders"]);
    assert_eq!(with["ladders"]["share_without_ladder"], 0.1);
    assert_eq!(with["ladders"]["without_sigtag"]["tcp_fallback_share"], 1.0);
    let unsigned = small(0).edns(1232).len() - 64;
    assert_eq!(with["upstream"]["sizes"]["p50"], unsigned + 4 + 77 + 16 * 14);
    assert_eq!(with["upstream"]["sizes"]["max"], unsigned + 4 + 2537 + 16 * 14 + 32 * 8);
    assert_eq!(without["upstream"]["sizes"]["p50"], unsigned + 2537 + 16 * 14 + 32 * 8);
    // The first query is sent twice with an empty option, and each other one names a ladder.
    let query = query(0).edns(1232).len();
    assert_eq!(with["upstream"]["query_bytes"], 40 * (query + 4) + 180 * (query + 44));
    assert!(warns(&report, "10% of signed answers are the first") && warns(&report, "drafts"));
}

#[test]
fn addresses_of_one_network_may_or_may_not_share_their_ladders() {
    let capture = served(&[1, 2, 3, 4].map(|host| [198, 18, 0, host]), &[0, 1], small);
    assert_eq!(fallbacks(&capture, "--plan mtl:mldsa44"), [0, 1, 4]);
}

#[test]
fn each_re_signing_costs_each_resolver_one_fallback() {
    // Twelve hours, with an answer every five minutes.
    let capture = served(&networks(10), &Vec::from_iter((0..=144).map(|it| it * 300)), small);
    let every = |time| fallbacks(&capture, &format!("--plan mtl:mldsa44 --resign-interval {time}"));
    assert_eq!(every("5m"), [1440, 1450, 1450]);
    assert_eq!(every("1h"), [120, 130, 130]);
    assert_eq!(every("12h"), [10, 20, 20]);
    // This lies between the periods of one and three hours.
    assert_eq!(every("2h"), [40, 130, 130]);
}

#[test]
fn a_zone_of_unknown_size_is_judged_as_a_large_one() {
    let three_signatures = |id| {
        let names = ["a.example.", "b.example.", "c.example."].into_iter();
        let empty = Message::new(id, RESPONSE | AA, "www.example.", TXT);
        names.fold(empty, |it, name| it.signed(ANSWER, name, A, &[0; 4], "example."))
    };
    let capture = served(&networks(1), &Vec::from_iter(0..200), three_signatures);
    let [low, _, high] = fallbacks(&capture, "--plan mtl:mldsa44");
    assert_eq!([low, high], [0, 200]);
    assert_eq!(fallbacks(&capture, "--plan mtl:mldsa44 --zone-size 1000"), [0, 1, 1]);
    let verdict = |size| {
        let flags = format!("--plan mtl:mldsa44 --threshold fallbacks=5%,25% {size}");
        analyze(&capture, &flags)["forecasts"][0]["verdict"].clone()
    };
    assert_eq!(verdict(""), "critical");
    assert_ne!(verdict("--zone-size 1000"), "critical");
}

#[test]
fn a_stub_holds_no_ladder() {
    let exchange = |id| {
        let asked = Message::new(id, RD, "www.example.", TXT).edns(1232);
        let answer = Message::new(id, RESPONSE | RD | RA, "www.example.", TXT)
            .signed(ANSWER, "www.example.", TXT, &[0; 20], "example.")
            .edns(1232);
        [udp(CLIENT, SERVER, &asked.0), udp(SERVER, CLIENT, &answer.0)]
    };
    let report = analyze(&raw((0..10).flat_map(exchange)), "--plan mtl:mldsa44");
    assert_eq!(
        report["forecasts"][0]["client"]["tcp_fallbacks_range"],
        serde_json::json!([10, 10])
    );
    assert!(report["forecasts"][0]["ladders"]["share_without_ladder"].is_null());
}

#[test]
fn a_resolver_verifies_and_caches_each_ladder_once() {
    let plans = "--plan mtl:slhdsa128s --plan mtl-full:slhdsa128s --plan slhdsa128s";
    let report = analyze(LAB_RUN, &format!("{plans} {AMPLE_CACHE}"));
    let figure =
        |pointer| [0, 1, 2].map(|at| number(report["forecasts"][at].pointer(pointer).unwrap()));
    let [with, without, plain] = figure("/cpu/verification_factor");
    assert!(with == without && with < plain / 2.0, "{with} for {plain}");
    let [with, without, plain] = figure("/cache/bytes");
    assert!(with < plain / 2.0 && plain < without, "{with}, {without} and {plain}");
    // It starts with an empty cache, so no ladder is in doubt.
    let ladders = &report["forecasts"][0]["ladders"];
    assert_eq!(ladders["share_without_ladder_range"][0], ladders["share_without_ladder"]);
    assert!(!warns(&report, "may have held"));
    let remedies = report["forecasts"][0]["upstream"]["remedies"].to_string();
    assert!(!remedies.contains("compact_denial"));
}

#[test]
fn a_profile_and_an_export_give_the_fallbacks_of_their_capture() {
    let (scratch, flags) = (Scratch::new(), "--plan mtl:mldsa44 --zone-size 300000");
    scratch.write("capture", LAB_RUN).run("analyze capture --save saved").ok();
    let [live, saved] = ["capture", "saved"]
        .map(|it| scratch.run(&format!("analyze {it} {flags} {AMPLE_CACHE} --format json")).json());
    assert!(live == saved);

    let export = scratch.run(&format!("export capture {flags} -o rows.csv"));
    assert!(export.stderr.contains("drafts"));
    let rows = table(&scratch.path("rows.csv"), b',');
    let falling =
        rows.iter().filter(|it| it["leg"] == "upstream" && it["mtl_mldsa44_fallback"] == "true");
    assert_eq!(live["forecasts"][0]["upstream"]["tcp_fallbacks"], falling.count());
}

#[test]
fn a_sweep_of_adoption_leads_from_today_to_the_plan() {
    let report = analyze(LAB_RUN, "--plan mtl:mldsa44 --zone-size 300000 --sweep adoption");
    let points = report["sweep"]["points"].as_array().unwrap();
    let bytes = |it: &Value| count(&it["upstream"]["response_bytes"]);
    let curve = Vec::from_iter(points.iter().map(bytes));
    assert!(curve.is_sorted() && curve[curve.len() - 2] < curve[curve.len() - 1], "{curve:?}");
    assert_eq!(curve[0], bytes(&report["today"]));
    assert_eq!(curve[curve.len() - 1], bytes(&report["forecasts"][0]));
    let signature = Scratch::new().run("analyze --demo --plan mtl:mldsa44 --sweep signature");
    signature.refused(&["no signatures of one size"]);
}

#[test]
fn a_profile_of_version_1_leaves_open_which_ladders_are_held() {
    let report = analyze_file(&in_repository("tests/data/formats/1/profile"), "--plan mtl:mldsa44");
    let range = &report["forecasts"][0]["ladders"]["share_without_ladder_range"];
    assert_eq!(*range, serde_json::json!([0.0, 1.0]));
    assert!(warns(&report, "does not show which ladders"));
}

#[test]
fn nothing_is_signed_or_timed_with_ladders() {
    let scratch = Scratch::new();
    scratch.write("zone", include_str!("../data/example.zone"));
    for command in [
        "zone sign zone -o signed --plan mtl:mldsa44",
        "zone signing-time zone --current p256 --plan mtl-full:mldsa44",
        "zone forecast zone --from mtl:mldsa44",
        "bench mtl:slhdsa128s",
        #[cfg(target_os = "linux")]
        "lab exec --plan mtl:mldsa44 -- true",
    ] {
        scratch.run(command).refused(&["follows drafts", "`analyze`"]);
    }
    let report =
        scratch.run("zone forecast zone --plan mtl:mldsa44 --measure --format json").json();
    assert!(report["forecasts"][0]["measured_seconds"].is_null());
    assert!(warns(&report, "mtl:mldsa44 is not measured"));

    scratch.run("analyze --demo --zone-size 0").refused(&["--zone-size", "from 1"]);
    scratch.run("analyze --demo --resign-interval 10s").refused(&["--resign-interval", "5m"]);
}
