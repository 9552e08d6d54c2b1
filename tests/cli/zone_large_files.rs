//! Zone files that are read in several windows, and parsed on all cores.

use std::fmt::Write;

use serde_json::json;

use crate::support::*;

const SOA: &str = "test. 60 SOA a.nic.test. h.nic.test. 1 2 3 4 5\n";
const DELEGATIONS: u64 = 30_000;

/// Over 5 MB, in which the two NS records of each delegation lie far apart.
fn registry() -> String {
    let mut text = format!("{SOA}$ORIGIN test.\n$TTL 60\n");
    for server in ["ns2", "ns1"] {
        for number in 0..DELEGATIONS {
            let name = format!("a-long-common-start-{:x}", number * 2_654_435_761 % (1 << 32));
            writeln!(text, "{name} NS {server}.example. ; {}", "-".repeat(40)).unwrap();
        }
    }
    text
}

#[test]
fn every_record_counts_and_errors_keep_their_line() {
    let (scratch, text) = (Scratch::new(), registry());
    let forecast = |text: String| {
        scratch.write("zone", text).run("zone forecast zone --plan p256 --format json")
    };
    let report = forecast(text.clone()).json();
    let counts = [&report["zone"]["records"], &report["zone"]["delegations"]];
    assert_eq!(json!(counts), json!([2 * DELEGATIONS + 1, DELEGATIONS]));
    // An NSEC at each name, and the SOA and the DNSKEY RRset.
    assert_eq!(count(&report["forecasts"][0]["signatures"]), DELEGATIONS + 3);

    let line = format!("line {}, column 5", 2 * DELEGATIONS + 4);
    forecast(format!("{text}x A 1\n{text}").replace('\n', "\r\n")).refused(&[&line, "IPv4"]);
    forecast(format!("{SOA}x. TXT (\n{text}")).refused(&["line 2, column 8", "never ends"]);
    let failure = ";; communications error to 192.0.2.1#53: end of file\n";
    forecast(format!("{text}cut N\n{failure}")).refused(&["broke off"]);
}

#[test]
fn a_zero_byte_in_a_comment_does_not_end_the_file() {
    let scratch = Scratch::new();
    scratch.write("zone", format!("; \0\n{}", registry())).write("outer", "$INCLUDE zone\n");
    let report = scratch.run("zone forecast zone --plan unsigned --format json").json();
    assert_eq!(count(&report["zone"]["records"]), 2 * DELEGATIONS + 1);
    scratch.run("zone forecast outer").refused(&["zone: line"]);
}
