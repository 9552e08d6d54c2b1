//! Real servers and resolvers whose settings are not the defaults.

use serde_json::{Value, json};

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

#[track_caller]
fn assert_holds(range: &Value, truth: u64) {
    assert!((count(&range[0])..=count(&range[1])).contains(&truth), "{truth} is outside {range}");
}

#[test]
fn unbound_and_knot_resolver_are_told_apart_when_their_settings_make_them_look_alike() {
    // None of them minimises names. The counts are of calls into the resolver's crypto library.
    for (name, software, counted) in [
        ("unbound-random-case", "unbound", 210.0),
        ("unbound-random-case-prefetch-key", "unbound", 210.0),
        ("knot-resolver-random-case", "knot", 365.0),
        ("knot-resolver-lower-case", "knot", 365.0),
    ] {
        let report = analyze(&case(&format!("{name}.pcap.xz")), "--plan current");
        assert_eq!(report["resolvers"][0]["candidates"], json!([software]), "{name}");
        let error = number(&report["verifications"]["estimate"]) / counted - 1.0;
        assert!(error.abs() < 0.08, "{name}: {error}");
    }
}

#[test]
fn optional_records_that_a_limit_of_512_bytes_hides_come_back_over_tcp() {
    // BIND ran with `nocookie-udp-size 512`. Under Falcon-512, the same queries got these bytes.
    let sent = 1_243_814;
    let report = analyze(&case("bind-nocookie-512-p256.pcap.xz"), "--plan falcon512");
    let upstream = &report["forecasts"][0]["upstream"];
    assert_eq!(upstream["tcp_fallbacks"], 388);
    assert_holds(&upstream["response_bytes_range"], sent);
    let error = number(&upstream["response_bytes"]) / sent as f64 - 1.0;
    assert!(error.abs() < 0.05, "{error}");
}

#[test]
fn the_stated_version_of_bind_decides_whether_glue_sets_tc() {
    // Under Falcon-512 this referral fits 1,232 bytes without its glue, and not with it.
    let query = Message::new(1, 0, "www.sub.example.", A).edns(1232);
    let referral = Message::new(1, RESPONSE, "www.sub.example.", A)
        .record(AUTHORITY, "sub.example.", NS, &wire("ns.sub.example."))
        .signed(AUTHORITY, "sub.example.", 43, &[0; 400], "example.")
        .record(ADDITIONAL, "ns.sub.example.", A, &[192, 0, 2, 1])
        .edns(1232);
    let capture = raw([udp(CLIENT, SERVER, &query.0), udp(SERVER, CLIENT, &referral.0)]);
    for (version, fallbacks) in [("9.18", 0), ("9.20", 1)] {
        let report = analyze(&capture, &format!("--plan falcon512 --server bind:{version}"));
        assert_eq!(report["forecasts"][0]["upstream"]["tcp_fallbacks"], fallbacks, "{version}");
    }
}

#[test]
fn the_stated_version_of_unbound_decides_how_much_its_clients_get_over_udp() {
    // The clients' EDNS buffer size is 4,096. Under RSA-4096, Unbound 1.17.1 truncated nothing,
    // sent these bytes, and 13 of its datagrams exceeded an MTU of 1,500.
    let client = |version: &str| {
        let flags = format!("--plan rsa4096 --resolver unbound:{version}");
        analyze(&case("unbound-large-edns-p256.pcap.xz"), &flags)["forecasts"][0]["client"].take()
    };
    let (measured, later) = (client("1.17.1"), client("1.18"));
    let figures =
        ["tcp_fallbacks", "response_bytes", "fragmented"].map(|key| count(&measured[key]));
    assert_eq!(figures, [0, 142_904, 13]);
    assert!(count(&later["tcp_fallbacks"]) > 0);
    assert_eq!(measured["tcp_fallbacks_range"][1], later["tcp_fallbacks"]);
}

#[test]
fn the_ranges_allow_for_a_rate_limit_that_no_retry_proves() {
    // The truth is what BIND sent for the same queries under P-256.
    let capture = case("bind-rate-limit-falcon512.pcap.xz");
    let report = analyze(&capture, "--plan ecdsap256 --plan current");
    let [smaller, same] = [0, 1].map(|plan| &report["forecasts"][plan]["upstream"]);
    assert_holds(&smaller["tcp_fallbacks_range"], 65);
    assert_holds(&smaller["response_bytes_range"], 505_698);
    assert_eq!(same["response_bytes_range"], json!([2_636_390, 2_636_390]));
}
