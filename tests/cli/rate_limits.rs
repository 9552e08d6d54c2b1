//! NSD's rate limit counts empty truncated responses as NODATA, so a plan changes what it drops.

use serde_json::{Value, json};

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const NAMES: u16 = 60;

/// Only NSD puts the SOA last.
fn sign_of_nsd() -> Frame {
    let negative = Message::new(1, RESPONSE | AA | 3, "no.example.", A)
        .signed(AUTHORITY, "example.", 47, &[0; 20], "example.")
        .signed(AUTHORITY, "example.", 6, &[0; 22], "example.");
    Frame::new(timed([Vec::new()])[0].micros, udp(SERVER, CLIENT, &negative.edns(1232).0))
}

/// Each name is asked once a second. `packets` gets the number of the query, its client and its name.
fn load(seconds: u16, prefixes: u16, packets: impl Fn(u16, End, &str) -> Vec<Vec<u8>>) -> Vec<u8> {
    let first = sign_of_nsd();
    let start = first.micros.next_multiple_of(1_000_000);
    let frames = (0..seconds * NAMES).flat_map(|id| {
        let client = ([10, 0, (id % prefixes) as u8, (id % 7) as u8], 1024 + id);
        let time = start + u64::from(id) * 1_000_000 / u64::from(NAMES);
        let name = format!("h{}.example.", 10 + id % NAMES);
        let asked = udp(client, SERVER, &question(id, &name).0);
        let all = [asked].into_iter().chain(packets(id, client, &name));
        (time..).zip(all).map(|(time, packet)| Frame::new(time, packet))
    });
    pcap(RAW_IP, &by_time(frames.chain([first])))
}

fn question(id: u16, name: &str) -> Message {
    Message::new(id, 0, name, TXT).edns(1232)
}

fn text(id: u16, name: &str, size: usize) -> Message {
    let answer = Message::new(id, RESPONSE | AA, name, TXT);
    answer.signed(ANSWER, name, TXT, &vec![0; size], "example.").edns(1232)
}

fn upstream(report: &Value) -> &Value {
    &report["forecasts"][0]["upstream"]
}

#[test]
fn larger_signatures_bring_more_queries_under_a_limit_that_the_capture_shows() {
    // NSD dropped 31 of these queries under P-256, 58 under Falcon-512 and 169 under ML-DSA-44.
    let (scratch, plans) = (Scratch::new(), "--plan falcon512 --plan mldsa44 --format json");
    let capture = case("nsd-rate-limit-p256.pcap.xz");
    let report = scratch.pipe(&format!("analyze - --save saved {plans}"), &capture).json();
    let saved = scratch.run(&format!("analyze saved {plans}")).json();
    for (plan, truths) in [[485.0, 1_961_545.0], [811.0, 6_703_502.0]].into_iter().enumerate() {
        let upstream = &report["forecasts"][plan]["upstream"];
        for (key, truth) in ["tcp_fallbacks", "response_bytes"].into_iter().zip(truths) {
            let [low, high] = [0, 1].map(|end| number(&upstream[format!("{key}_range")][end]));
            assert!(low <= truth && truth <= high && high < 1.4 * low, "{key}: {low} to {high}");
            assert!((number(&upstream[key]) / truth - 1.0).abs() < 0.06, "{}", upstream[key]);
            assert_eq!(saved["forecasts"][plan]["upstream"][key], upstream[key]);
        }
    }
    assert!(warns(&report, "under mldsa44, NSD's rate limit would drop"));
}

#[test]
fn answers_that_fit_again_leave_the_limit() {
    // All answers are too large, so a limit of 20 a second takes hold with the 40th.
    let packets = |id, client, name: &str| {
        let empty = Message::new(id, RESPONSE | AA | TC, name, TXT).edns(1232);
        let retried = vec![
            udp(SERVER, client, &empty.0),
            tcp(client, SERVER, 1, false, &question(id, name).framed()),
            tcp(SERVER, client, 1, false, &text(id, name, 1100).framed()),
        ];
        if id >= 39 && (id + id / NAMES).is_multiple_of(2) { Vec::new() } else { retried }
    };
    // The longer capture takes two excerpts.
    for seconds in [10, 40] {
        let report = analyze(&load(seconds, 1, packets), "--plan unsigned");
        let all = u64::from(seconds * NAMES);
        assert_eq!(upstream(&report)["tcp_fallbacks"], 0);
        assert!((all - 15..=all + 1).contains(&count(&upstream(&report)["exchanges"])));
        assert!(warns(&report, "as rate limiting does"));
    }
}

#[test]
fn a_limit_that_is_not_reached_today_widens_the_range_only_for_a_busy_prefix() {
    let answered = |id, client, name: &str| vec![udp(SERVER, client, &text(id, name, 10).0)];
    let report = |prefixes, plan| analyze(&load(10, prefixes, answered), plan);
    let busy = report(1, "--plan mldsa44");
    assert_eq!(upstream(&busy)["tcp_fallbacks"], 601);
    // A limit of 20 a second would drop half of all but the first 39.
    assert!((250..=320).contains(&count(&upstream(&busy)["tcp_fallbacks_range"][0])));
    assert_eq!(upstream(&report(4, "--plan mldsa44"))["tcp_fallbacks_range"], json!([601, 601]));
    // Only the negative response is in doubt, as its query is missing.
    assert_eq!(upstream(&report(1, "--plan rsa2048"))["tcp_fallbacks_range"], json!([0, 1]));
}
