//! Safety stands beside every plan, in every forecast and every format.

use dnsgauge::{Analyzer, Standing};
use serde_json::{Value, json};

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const SPLIT: &str = "ksk=mldsa44,zsk=ecdsap256";

fn facts(plan: &Value) -> Value {
    let it = &plan["safety"];
    json!([it["quantum_safe"], it["conforms"], it["validated_by"].as_array().map(Vec::len)])
}

fn with_inputs() -> Scratch {
    let scratch = Scratch::new();
    scratch.write("zone", std::fs::read(in_repository("tests/data/example.zone")).unwrap());
    scratch.write("log", "Signatures generated: 9000\nSignatures retained: 0\nSigning time in seconds: 12.5\nRuntime in seconds: 14.0\n");
    scratch
}

#[test]
fn every_forecast_has_it_in_every_format() {
    let scratch = with_inputs();
    for (command, list) in [
        ("analyze --demo", "forecasts"),
        ("zone forecast zone", "forecasts"),
        ("zone signing-time log --current ecdsap256 --host reference", "forecasts"),
        ("model predict --model hageman-ams", "scenarios"),
        ("model home --queries 50 --host reference", "scenarios"),
    ] {
        let command = format!("{command} --plan mldsa44 --plan {SPLIT}");
        let report = scratch.run(&format!("{command} --format json --html page")).json();
        assert_eq!(facts(&report[list][0]), json!([true, true, 0]), "{command}");
        assert_eq!(facts(&report[list][1]), json!([false, false, 0]), "{command}");

        let screen = scratch.run(&command).ok();
        assert!(screen.lines().all(|line| line.chars().count() <= 100), "{screen}");
        let csv = scratch.run(&format!("{command} --format csv")).ok();
        assert!(csv.contains("safety_quantum_safe") && csv.contains(",false,false,none,"), "{csv}");
        for text in [screen.replace('\n', " "), String::from_utf8(scratch.read("page")).unwrap()] {
            for part in ["forbidden", "RFC 4035 §2.2", "PQ, ignored", "as unsigned"] {
                assert!(text.contains(part), "{command} lacks {part}: {text}");
            }
        }
    }
}

#[test]
fn today_goes_by_the_algorithms_that_were_seen() {
    let report = Scratch::new().run("analyze --demo --plan current --format json").json();
    assert_eq!(facts(&report["today"]), json!([false, true, 4]));
    assert_eq!(report["forecasts"][0]["safety"], report["today"]["safety"]);
    let unsigned = analyze(&raw([udp(SERVER, CLIENT, &answer(1, 10).0)]), "--plan mldsa44");
    assert_eq!(facts(&unsigned["today"]), json!([null, null, null]));
}

#[test]
fn a_plan_that_leaves_the_root_alone_is_not_quantum_safe() {
    for (only, expected) in [("tld", false), ("root", true)] {
        let command = format!("analyze --demo --plan mldsa44 --only {only} --format json");
        let report = Scratch::new().run(&command).json();
        assert_eq!(report["forecasts"][0]["safety"]["quantum_safe"], expected, "{only}");
    }
}

#[test]
fn a_zone_is_judged_by_what_its_own_keys_sign() {
    let scratch = with_inputs();
    for (plan, expected) in [
        ("ecdsap256", json!([false, true, 4])),
        ("mldsa44", json!([true, true, 0])),
        ("ecdsap256+mldsa44", json!([false, true, 4])),
        (SPLIT, json!([false, false, 0])),
    ] {
        let signing = scratch.run(&format!("zone sign zone --plan {plan} -o signed"));
        assert_eq!(signing.stderr.contains("no released resolver"), plan.contains("mldsa44"));
        signing.ok();
        let report = scratch.run("zone forecast signed --plan current --format json").json();
        assert_eq!(facts(&report["forecasts"][0]), expected, "{plan}");
    }
}

#[test]
fn the_library_has_it_beside_the_verdict() {
    let analyzer = Analyzer::new().plan(SPLIT).unwrap();
    let analysis = analyzer.analyze(&analyzer.read_demo().unwrap()).unwrap();
    let safety = &analysis.forecasts()[0].safety;
    assert_eq!((safety.conforms, safety.standing), (Some(false), Standing::Forbidden));
    assert!(safety.sentence("This plan").starts_with("This plan is not quantum-safe"));
}
