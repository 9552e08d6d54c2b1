//! `zone rollover`. The order of its steps is tested in the crate `zone`, and in the lab.

use serde_json::{Value, json};

use crate::support::*;

/// The SOA's TTL is also that of the DNSKEY RRset.
const ZONE: &str =
    "$ORIGIN example.\n@ 600 SOA ns a 1 1 1 1 300\n@ 900 NS ns\nns 7200 A 192.0.2.1\n";

fn signed(flags: &str) -> Scratch {
    let scratch = Scratch::new();
    scratch.write("bare", ZONE).run(&format!("zone sign bare -o signed --plan {flags}")).ok();
    scratch
}

#[track_caller]
fn rollover(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("zone rollover {arguments} --format json")).json()
}

fn column(report: &Value, key: &str) -> Value {
    report["steps"].as_array().unwrap().iter().map(|step| step[key].clone()).collect()
}

#[test]
fn the_dates_follow_from_the_zone_and_the_delays() {
    let scratch = signed("p256");
    let usual = rollover(&scratch, "signed --plan mldsa44 --start 2027-03-01");
    assert_eq!(column(&usual, "wait_seconds"), json!([14_400, 7800, 180_000, 7800, 14_400, 0]));
    let times = ["01T00:00", "01T04:00", "01T06:10", "03T08:10", "03T10:20", "03T14:20"];
    assert_eq!(column(&usual, "at"), json!(times.map(|time| format!("2027-03-{time}:00Z"))));
    assert_eq!(
        column(&usual, "point_of_no_return"),
        json!([false, false, true, false, false, false])
    );
    assert_eq!(usual["timing"]["largest_ttl_of"], "ns.example. A");

    let delays = "--ds-ttl 1 --registration-delay 2 --parent-propagation-delay 4 \
                  --propagation-delay 8 --signing-time 16 --margin 32 --dnskey-ttl 64";
    let stated = rollover(&scratch, &format!("signed --plan mldsa44 {delays}"));
    assert_eq!(column(&stated, "wait_seconds"), json!([7256, 104, 39, 104, 7240, 0]));
}

#[test]
fn negative_answers_and_slow_signing_lengthen_the_first_wait() {
    let scratch = Scratch::new();
    scratch.write("zone", ZONE.replace(" 300", " 86400") + "$GENERATE 1-2000 h$ 60 A 192.0.2.2\n");
    let first_wait = |plan| {
        let report =
            rollover(&scratch, &format!("zone --plan {plan} --margin 0 --propagation-delay 0"));
        count(&report["steps"][0]["wait_seconds"])
    };
    assert_eq!(first_wait("p256"), 86_400);
    assert!(first_wait("slhdsa128s") > 86_500);
}

#[test]
fn sizes_are_those_of_the_zone_forecast_with_the_zones_own_denial() {
    let scratch = signed("rsa2048 --nsec3");
    let report = rollover(&scratch, "signed --plan mldsa44");
    let forecast =
        "zone forecast signed --nsec3 --plan mldsa44 --plan rsa2048+mldsa44 --format json";
    let forecasts = &scratch.run(forecast).json()["forecasts"];
    let phases = forecasts[0]["dnskey_answers"].as_array().unwrap().iter();
    let phases = phases.filter(|it| it["rollover"] == "algorithm").map(|it| it["bytes"].clone());
    assert_eq!(column(&report, "dnskey_bytes").as_array().unwrap()[..4], Vec::from_iter(phases));

    assert_eq!(report["worst_phase"]["plan"], forecasts[1]["plan"]);
    assert_eq!(report["steps"][1]["dnskey_bytes"], forecasts[1]["dnskey_answers"][0]["bytes"]);
    let answers = forecasts[1]["answers"].as_array().unwrap().iter();
    let largest = answers.map(|it| count(&it["largest"]["bytes"])).max();
    assert_eq!(report["steps"][0]["largest_answer_bytes"].as_u64(), largest);
}

#[test]
fn a_file_without_keys_is_signed_for_the_first_time_unless_its_plan_is_named() {
    let scratch = signed("p256");
    let first = rollover(&scratch, "bare --plan mldsa44");
    assert_eq!(column(&first, "kind"), json!(["add_keys", "change_ds", "done"]));
    assert!(warns(&first, "--from") && first["worst_phase"].is_null());

    let (named, own) =
        (rollover(&scratch, "bare --plan 18 --from 13"), rollover(&scratch, "signed --plan 18"));
    assert_eq!(column(&named, "dnskey_bytes"), column(&own, "dnskey_bytes"));
    assert!(warns(&named, "assumed to be 1 d") && named["steps"][1]["wait_seconds"] == 93_600);
}

#[test]
fn a_published_key_that_signs_nothing_saves_no_step() {
    let scratch = signed("p256");
    let other = scratch.run("zone sign bare --plan ed25519 -o -").ok();
    let keys = Vec::from_iter(other.lines().filter(|line| line.contains("\tDNSKEY\t"))).join("\n");
    scratch.write("early", [scratch.read("signed"), keys.into()].concat());
    let report = rollover(&scratch, "early --plan ed25519");
    assert_eq!(
        (&report["from"], &report["steps"][0]["kind"]),
        (&json!("ecdsap256"), &json!("add_signatures"))
    );
    assert!(warns(&report, "sign nothing: 2"));
}

#[test]
fn a_ksk_of_the_new_algorithm_is_not_taken_to_sign_the_data() {
    let report = rollover(&signed("ksk=mldsa44,zsk=p256"), "signed --plan csk=mldsa44");
    assert_eq!(report["from"], "ksk=mldsa44,zsk=ecdsap256");
    assert_eq!(report["steps"][0]["signing"], json!(["old ecdsap256 ZSK", "new mldsa44 CSK"]));
}

#[test]
fn the_report_names_the_kind_of_change() {
    let scratch = signed("p256");
    for (plan, says) in [
        ("mldsa44", "The DNSKEY answer needs TCP from step 2 on"),
        ("mldsa44", "From step 3 on, the zone has no protection"),
        ("ksk=18,zsk=13", "RFC 4035"),
        ("p256", "key rollover"),
        ("current", "key rollover"),
        ("unsigned", "Remove the DS at the parent"),
        ("p256+mldsa44", "Add the new DS at the parent"),
        ("ed25519", "dig \"@$ns\" +norec +short +nocrypto example. DNSKEY"),
    ] {
        let text = scratch.run(&format!("zone rollover signed --plan {plan} --html page")).ok();
        assert!(text.replace('\n', " ").contains(says), "{text}");
        assert!(String::from_utf8(scratch.read("page")).unwrap().contains("point of no return"));
    }
    let csv = scratch.run("zone rollover signed --plan 18 --format csv").ok();
    assert!(
        csv.starts_with("step,at,action,wait_seconds,dnskey_bytes,") && csv.lines().count() == 7
    );
}

#[test]
fn a_name_cannot_change_the_meaning_of_a_command() {
    let scratch = Scratch::new();
    scratch.write("odd", "-f\\032`id`'\\$x.b.example. 60 SOA ns. a. 1 1 1 1 1\n");
    let report = rollover(&scratch, "odd --plan 18 --from 13");
    let name = r" '\045f\032\096id\096\039\036x.b.example.' ";
    for command in [&report["checks"][1]["command"], &report["worst_phase"]["command"]] {
        assert!(command.as_str().unwrap().contains(name), "{command}");
    }
}

#[test]
fn what_cannot_be_rolled_is_refused() {
    let scratch = signed("p256 --nsec3");
    let text = String::from_utf8(scratch.read("signed")).unwrap();
    scratch.write("unknown", text.replace(" 3 13 ", " 3 200 "));
    scratch.write("root", ". 60 SOA ns. a. 1 1 1 1 1\n");
    for (arguments, says) in [
        ("signed --plan uov1s", "no DNS message holds"),
        ("signed --plan sk", "name algorithms"),
        ("signed --plan mtl:mldsa44", "follows drafts"),
        ("signed --plan rsasha1", "NSEC3"),
        ("signed --plan 18 --start 03/04/2027", "such as 2027-03-01"),
        ("signed --plan 18 --start 9999-12-30", "--start"),
        ("bare --plan unsigned", "nothing to do"),
        ("bare --plan current", "nothing to do"),
        ("unknown --plan 18", "--from"),
        ("root --plan unsigned --from 8", "no parent"),
    ] {
        scratch.run(&format!("zone rollover {arguments}")).refused(&[says]);
    }
}
