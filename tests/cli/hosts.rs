//! Measuring, saving, importing and comparing Hosts.

use crate::support::*;

const SPEED: &str = include_str!("../../crates/signing/tests/speed/3.6.5.txt");

#[test]
fn a_measured_host_is_saved_and_used() {
    let scratch = Scratch::new();
    let flags = "--seconds 0.002 --runs 2 --threads 2 --format json";
    let report = scratch.run(&format!("bench 13 ED25519 {flags} --save mine.toml --html h")).json();
    let row = &report["results"][1];
    assert_eq!([&row["algorithm"], &row["source"]], ["ed25519", "measured"]);
    assert_eq!([&row["sign"]["runs"], &row["scaling"][0]["threads"]], [2, 2]);
    assert!(row["implementation"].as_str().unwrap().starts_with("AWS-LC"));

    let forecast = scratch.run("analyze --demo --host mine.toml --plan 15 --format json").json();
    let used = &forecast["host"]["verify_rates"][1];
    assert!((number(&used["per_second"]) / number(&row["verify_per_second"]) - 1.0).abs() < 1e-5);
    assert_eq!(forecast["host"]["name"], "mine");
    assert!(report["host"]["tcp_fallback"].is_null());
}

#[test]
fn host_here_measures_what_the_plans_need() {
    let report = Scratch::new()
        .run("analyze --demo --host here --plan 18 --plan mayo2 --format json")
        .json();
    assert!(number(&report["forecasts"][0]["cpu"]["peak_share"]) > 0.0);
    assert!(
        report["forecasts"][1]["cpu"]["peak_share"].is_null()
            && warns(&report, "no cost for mayo2")
    );
}

#[test]
fn an_imported_host_lacks_what_its_file_lacks() {
    let scratch = Scratch::new();
    scratch.write("speed", format!("\u{feff}{}", SPEED.replace('\n', "\r\n")));
    let report = scratch.run("bench --import speed --save router --format json").json();
    assert_eq!(report["results"][1]["verify_per_second"], 12_950.0);
    let plans = "--plan mldsa44 --plan ed448 --set outgoing-num-tcp=500";
    let forecasts = &scratch
        .run(&format!("analyze --demo --host router {plans} --format json"))
        .json()["forecasts"];
    // The cost of a fallback is the software's own.
    assert!(number(&forecasts[0]["cpu"]["tcp_fallback"]["mean_share"]) > 0.0);
    assert!(forecasts[1]["cpu"]["mean_share"].is_null() && forecasts[1]["verdict"] == "unknown");

    let stated = scratch.run("bench --import speed --tcp-fallback 150 --format json").json();
    assert_eq!(stated["host"]["tcp_fallback"]["source"], "stated");

    scratch.run("bench --import speed --save speed").refused(&["speed", "an input"]);
    scratch.run("bench ed448 --import speed").refused(&["speed", "ed448"]);
}

#[test]
fn two_hosts_give_the_ratios_of_blaauwendraads_table() {
    for (version, expected) in [("1.0.1f", 9.9), ("1.0.2k", 28.5), ("1.1.0e", 10.9)] {
        let hosts =
            format!("hosts i7-4500u-openssl-{version} rpi3-openssl-{version} --format json");
        let report = Scratch::new().run(&hosts).json();
        let row = &report["ratios"][3];
        assert!(row["algorithm"] == "ecdsap256" && row["sign"]["ratio"].is_null());
        assert!((number(&row["verify"]["ratio"]) / expected - 1.0).abs() < 0.005);
    }
}

#[test]
fn bad_hosts_and_programs_are_named() {
    let scratch = Scratch::new();
    let host = include_str!("../../crates/algorithms/hosts/rpi3-openssl-1.1.0e.toml");
    scratch.write("bad", host.replace("10761.5", "fast"));
    scratch.run("analyze --demo --host bad").refused(&["bad: line 9"]);
    scratch.run("bench --import bad").refused(&["bad: line 1", "openssl speed"]);
    scratch.run("analyze --demo --host nowhere").refused(&["nowhere", "reference"]);
    scratch.run("bench p256 --openssl ./absent").refused(&["./absent", "cannot be run"]);
    scratch.run("bench p256 --openssl true").refused(&["names no OpenSSL version"]);
    scratch.run("bench mayo2").refused(&["no code for mayo2"]);
}
