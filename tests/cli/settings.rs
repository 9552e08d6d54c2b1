//! Real servers and resolvers whose settings are not the defaults.

use serde_json::{Value, json};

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
