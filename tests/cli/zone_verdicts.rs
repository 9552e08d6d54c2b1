//! The verdict of `zone forecast`, and the sentences that explain it.

use serde_json::{Value, json};

use crate::support::*;

const ZONE: &str = "$ORIGIN example.\n$TTL 60\n@ SOA ns admin 1 2 3 4 5\n@ NS ns\nns A 192.0.2.1\n";

/// The verdict of the first plan with its cause, and the report as one line.
fn judged(scratch: &Scratch, flags: &str) -> (Value, String) {
    let command = format!("zone forecast zone {flags}");
    let plan = &scratch.run(&format!("{command} --format json")).json()["forecasts"][0];
    (json!([plan["verdict"], plan["limited_by"]]), scratch.run(&command).ok().replace('\n', " "))
}

#[track_caller]
fn expect(scratch: &Scratch, flags: &str, verdict: Value, words: &str) {
    let (found, report) = judged(scratch, flags);
    assert_eq!(found, verdict, "{flags}: {report}");
    assert!(report.contains(words), "{words:?} is not in {report}");
}

#[test]
fn only_what_breaks_is_critical() {
    let scratch = Scratch::new();
    let algorithm = |name, key, signature| {
        format!(
            "[[algorithm]]\nname = '{name}'\npublic_key_bytes = {key}\n\
             signature_bytes = {signature}\n"
        )
    };
    let large = algorithm("longkey", 25_000, 64) + &algorithm("longsig", 32, 25_000);
    scratch.write("zone", ZONE).write("large.toml", large);
    let [ok, tcp, lost] = [
        json!(["ok", null]),
        json!(["caution", "fallbacks"]),
        json!(["critical", "undeliverable"]),
    ];
    for (flags, verdict, words) in [
        ("p256", &ok, "Every ordinary answer fits the UDP limit of 1232 bytes."),
        ("ksk=mldsa44,zsk=p256", &ok, "The DNSKEY answer needs TCP, but"),
        ("falcon512", &tcp, "all NXDOMAIN answers move to TCP"),
        ("falcon512 --udp-limit 4096", &ok, "Under falcon512 the verdict is ok."),
        ("mldsa44", &tcp, "Every answer exceeds the UDP limit of 1232 bytes and moves to TCP."),
        ("uov1p", &lost, "The DNSKEY answer takes"),
        // Two keys fit a message and three do not. Likewise for the signatures of a denial.
        ("longkey --algorithms large.toml", &lost, "During the ZSK rollover"),
        ("longsig --algorithms large.toml", &lost, "The answer for"),
    ] {
        expect(&scratch, &format!("--plan {flags}"), verdict.clone(), words);
    }
}

#[test]
fn an_answer_that_needs_tcp_without_signatures_does_not_move() {
    let scratch = Scratch::new();
    let text =
        |strings| format!("{ZONE}@ TXT {}\n", format!("{} ", "x".repeat(190)).repeat(strings));
    scratch.write("zone", text(7));
    expect(&scratch, "--plan p256", json!(["ok", null]), "without signatures too");
    scratch.write("zone", text(6));
    expect(&scratch, "--plan p256", json!(["caution", "fallbacks"]), "25.0% of positive answers");
}

#[test]
fn signing_must_keep_up_with_the_validity_that_the_zone_shows() {
    let scratch = Scratch::new();
    let host = "schema = 'dnsgauge.host/1'\nname = 'slow'\ncost = [{ algorithm = 'p256', \
                implementation = 'OpenSSL', source = 'assumed', sign = { per_second = 0.01 } }]";
    let valid_for = |seconds: u32| {
        let flags = format!("--plan p256 --inception 1800000000 --validity {seconds} --jitter 0");
        scratch.write("plain", ZONE).run(&format!("zone sign plain {flags} -o zone")).ok();
    };
    let slow = "--plan p256 --host slow.toml";
    expect(scratch.write("slow.toml", host).write("zone", ZONE), slow, json!(["ok", null]), "ok");
    let report = scratch.run(&format!("zone forecast zone {slow} --format json")).json();
    let seconds = number(&report["forecasts"][0]["signing_seconds"]) as u32;
    valid_for(seconds * 9 / 10);
    expect(&scratch, slow, json!(["critical", "signing_time"]), "signatures are valid for");
    valid_for(seconds * 3);
    expect(&scratch, slow, json!(["ok", null]), "the verdict is ok");
    valid_for(seconds * 3 / 2);
    expect(&scratch, slow, json!(["caution", "signing_time"]), "Sign on more cores");

    // The default machine could not sign this zone in time even today, so it is not the real one.
    let hosts = format!("{ZONE}$GENERATE 1-20000 h$ A 192.0.2.2\n");
    let key = "@ DNSKEY 257 3 13 AAAA\n@ RRSIG SOA 13 1 60 1800000001 1800000000 1038 @ AAAA\n";
    scratch.write("zone", hosts + key);
    expect(&scratch, "--plan rsa2048", json!(["unknown", "signing_time"]), "yours is faster");
}
