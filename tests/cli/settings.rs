//! Real servers and resolvers whose settings are not the defaults.

use serde_json::json;

use crate::support::*;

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
