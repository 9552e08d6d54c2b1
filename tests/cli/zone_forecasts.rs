//! `zone forecast` and `zone signing-time`.

use serde_json::Value;

use crate::support::*;

const EXAMPLE: &str = include_str!("../data/example.zone");

fn json(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("zone {arguments} --format json")).json()
}

#[test]
fn a_plan_replaces_the_keys_of_a_zone_that_has_no_signatures() {
    let scratch = Scratch::new();
    let signed = scratch.write("bare", EXAMPLE).run("zone sign bare --plan rsa2048 -o -").ok();
    let keys = Vec::from_iter(signed.lines().filter(|line| line.contains("\tDNSKEY\t")));
    scratch.write("keyed", format!("{EXAMPLE}\n{}\n", keys.join("\n")));

    let plans = "--plan rsa2048 --plan rsa4096 --plan ecdsap256 --plan rsa2048+mldsa44";
    let keyed = json(&scratch, &format!("forecast keyed {plans}"));
    let bare = json(&scratch, &format!("forecast bare {plans} --from rsa2048"));
    assert_eq!(keyed["forecasts"], bare["forecasts"]);
    assert_eq!(keyed["rollover_from"], "rsa2048");
    // The header, the question and OPT; two keys of 260 bytes; one signature of 256.
    let answer = (12 + 13 + 11) + 2 * (16 + 260) + (39 + 256);
    assert_eq!(keyed["forecasts"][0]["dnskey_answers"][0]["bytes"], answer);

    let records = |file| {
        count(
            &json(&scratch, &format!("forecast {file} --plan current"))["forecasts"][0]["records"],
        )
    };
    assert_eq!(records("keyed"), records("bare") + 2);
}

const RELOADS: &str = include_str!("../data/cases/knotreload.log");
const FIRST_LOAD_AND_UPDATES: &str = include_str!("../data/cases/knot-incremental.log");

/// One signature takes 40 µs with P-256, 600 µs with RSA-2048 and 1,000 µs with ML-DSA-44.
const HOST: &str = r#"
    schema = "dnsgauge.host/1"
    name = "fixed"
    cost = [
        { algorithm = "p256", implementation = "OpenSSL", source = "assumed", sign = { per_second = 25000 } },
        { algorithm = "rsa2048", implementation = "OpenSSL", source = "assumed", sign = { per_second = 1666.667 } },
        { algorithm = "mldsa44", implementation = "OpenSSL", source = "assumed", sign = { per_second = 1000 } },
    ]"#;

fn signing_time(log: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    json(
        scratch.write("log", log).write("host", HOST),
        &format!("signing-time log --host host {flags}"),
    )
}

#[track_caller]
fn within(tolerance: f64, found: &Value, expected: f64) {
    assert!((number(found) / expected - 1.0).abs() <= tolerance, "{found} for {expected}");
}

fn log_of_bind(new: u32, retained: u32, seconds: u32) -> String {
    format!(
        "Signatures generated: {new}\nSignatures retained: {retained}\n\
         Signing time in seconds: {seconds}.000\nRuntime in seconds: {seconds}.500\n"
    )
}

/// A pass of Knot that starts at 02:00:00, with the lines that surround it.
fn log_of_knot(before: &str, seconds: u32, after: &[&str]) -> String {
    let start = [before, "DNSSEC, signing started"].map(|message| (0, message));
    let end =
        ["DNSSEC, successfully signed"].iter().chain(after).map(|&message| (seconds, message));
    String::from_iter(start.into_iter().chain(end).map(|(second, message)| {
        format!(
            "2026-12-30T02:{:02}:{:02}+0000 info: [example.] {message}\n",
            second / 60,
            second % 60
        )
    }))
}

/// The real times are µs of CPU for each signature, on a machine with the rates of `HOST`.
#[test]
fn forecasts_are_near_what_real_signers_took() {
    let forced = |seconds| {
        log_of_knot("DNSSEC, dropping previous signatures, re-signing zone", seconds, &[])
    };
    let bind = |seconds| log_of_bind(1_000_000, 0, seconds);
    let logs: [&dyn Fn(u32) -> String; 2] = [&bind, &forced];
    for (log, (signer, rsa, p256)) in logs.into_iter().zip([("bind", 705, 83), ("knot", 2453, 101)])
    {
        for (current, today, plan, real) in [("8", rsa, "13", p256), ("13", p256, "8", rsa)] {
            let flags = format!("--current {current} --plan {plan} --cores 1");
            let report = signing_time(&log(today), &flags);
            within(0.1, &report["forecasts"][0]["whole_zone_seconds"], real.into());

            let scratch = Scratch::new();
            scratch.write("zone", EXAMPLE).write("host", HOST);
            let flags = format!("--plan {plan} --signer {signer} --host host");
            let zone = &json(&scratch, &format!("forecast zone {flags}"))["forecasts"][0];
            within(
                0.1,
                &zone["signing_seconds"],
                f64::from(real) / 1e6 * number(&zone["signatures"]),
            );
        }
    }
}

#[test]
fn the_signers_own_work_is_the_same_for_each_signature_of_any_plan() {
    let scratch = Scratch::new();
    scratch.write("zone", EXAMPLE).write("host", HOST);
    let plans = "--plan p256 --plan mldsa44 --plan p256+rsa2048";
    let report = json(&scratch, &format!("forecast zone --host host --cores 2 {plans}"));
    for (zone, microseconds) in
        report["forecasts"].as_array().unwrap().iter().zip([40.0, 1000.0, 320.0])
    {
        let each = number(&zone["signatures"]) / 2.0 / 1e6;
        within(1e-6, &zone["cryptography_seconds"], microseconds * each);
        // dnssec-signzone keeps 4/3 of two cores signing, and does its own work on one.
        within(1e-6, &zone["signing_seconds"], (1.5 * microseconds + 2.0 * 40.0) * each);
    }
}

#[test]
fn a_run_of_bind_is_scaled_with_its_own_work_on_one_of_two_cores() {
    let report = signing_time(&log_of_bind(1000, 0, 100), "--current 13 --plan rsa2048");
    within(1e-6, &report["forecasts"][0]["factor"], (0.75 * 600.0 + 40.0) / (0.75 * 40.0 + 40.0));
    assert_eq!(report["assumed_cores"], 2.0);
}

#[test]
fn a_run_of_bind_decides_only_what_holds_for_any_cores() {
    let fits = |flags| {
        let flags = format!("--current 13 --plan rsa2048 {flags}");
        signing_time(&log_of_bind(1000, 0, 100), &flags)["forecasts"][0]["fits_interval"].as_bool()
    };
    let unstated = ["--interval 2m", "--interval 10m", "--interval 12m", "--interval 15m"];
    assert_eq!(unstated.map(fits), [Some(false), None, None, Some(true)]);
    let stated = ["--interval 10m --cores 2", "--interval 10m --cores 32"];
    assert_eq!(stated.map(fits), [Some(false), Some(true)]);
}

#[test]
fn a_run_that_made_nearly_all_signatures_is_scaled_to_all_of_them() {
    let report = signing_time(&log_of_bind(960, 40, 96), "--current 13 --plan 13");
    within(1e-9, &report["forecasts"][0]["whole_zone_seconds"], 100.0);
    assert_eq!(report["whole_zone_basis"], "run");
}

#[test]
fn the_time_of_a_run_that_verified_signatures_is_not_scaled() {
    for new in [0, 3, 600_000] {
        let log = log_of_bind(new, 1_000_000 - new, 300);
        let report = |flags| signing_time(&log, &format!("--current 13 --plan rsa2048 {flags}"));
        let roomy = report("--interval 30m");
        assert!(roomy["whole_zone_basis"] == "host" && roomy["full_runs"] == 0);
        let forecast = &roomy["forecasts"][0];
        assert!(forecast["seconds"].is_null() && forecast["fits_interval"] == true);
        within(1e-6, &forecast["whole_zone_seconds"], 640.0);

        let fits = |flags| report(flags)["forecasts"][0]["fits_interval"].as_bool();
        let tight = ["--interval 5m", "--interval 5m --cores 1", "--interval 5m --cores 8"];
        assert_eq!(tight.map(fits), [None, Some(false), Some(true)]);
    }
    let text = Scratch::new()
        .write("log", log_of_bind(3, 6006, 3))
        .run("zone signing-time log --current 13 --plan 8 --host reference")
        .ok();
    assert!(text.contains("That run kept signatures"), "{text}");
}

#[test]
fn knots_reloads_say_nothing_of_the_whole_zone() {
    let flags = "--current ecdsap256 --plan mldsa44 --interval 2m --other-work 1s";
    let only =
        |part| String::from_iter(RELOADS.split_inclusive('\n').filter(|it| it.contains(part)));
    for log in [
        RELOADS.into(),
        RELOADS.replace("successfully signed", "successfully signed, serial 9, new RRSIGs 3"),
        only("DNSSEC"),
        only("DNSSEC, s"),
        log_of_knot(
            "DNSSEC, signing zone",
            1,
            &["DNSSEC, next signing at 2027-01-13T00:00:00+0000"],
        ),
        // A restart, which renews the few signatures that are due.
        log_of_knot(
            "zone file parsed, serial 7",
            1,
            &[
                "loaded, serial none -> 7 -> 8, 25065884 bytes",
                "DNSSEC, next signing at 2027-01-02T11:17:31+0000",
            ],
        ),
    ] {
        let report = signing_time(&log, flags);
        let forecast = &report["forecasts"][0];
        assert!(report["full_runs"] == 0 && warns(&report, "knotc zone-sign"), "{log}");
        assert!(forecast["whole_zone_seconds"].is_null() && forecast["fits_interval"].is_null());
    }
    let told = signing_time(RELOADS, &format!("{flags} --whole-zone"));
    assert!(told["full_runs"] == 1 && told["forecasts"][0]["fits_interval"] == true);
}

#[test]
fn a_restart_of_knot_is_not_a_full_run_whenever_it_next_signs() {
    let restart = |second: u32| {
        let next = format!("DNSSEC, next signing at 2027-01-13T00:00:{second:02}+0000");
        let loaded = "loaded, serial none -> 2 -> 3, 12506170 bytes";
        log_of_knot("zone file parsed, serial 2", 55, &[loaded, &next])
    };
    let interrupted =
        "2026-12-30T01:00:00+0000 info: [example.] DNSSEC, dropping previous signatures\n";
    let log = interrupted.to_owned() + &String::from_iter((0..60).map(restart));
    let report = signing_time(&log, "--current 13 --plan rsa2048 --interval 15m --other-work 1s");
    assert_eq!([&report["runs"], &report["full_runs"]], [60, 0]);
    for key in ["seconds", "whole_zone_seconds", "fits_interval"] {
        assert!(report["forecasts"][0][key].is_null(), "{key}");
    }
}

#[test]
fn a_full_run_that_is_too_short_to_time_is_not_said_to_be_missing() {
    let log = log_of_knot("DNSSEC, dropping previous signatures", 0, &[]) + RELOADS;
    let report = signing_time(&log, "--current 13 --plan 13");
    assert!(report["full_runs"] == 1 && warns(&report, "too short") && !warns(&report, "no run"));
}

#[test]
fn knots_forced_signing_counts_among_its_reloads() {
    let log = log_of_knot("DNSSEC, dropping previous signatures", 37, &[]) + RELOADS;
    let report = signing_time(&log, "--current 13 --plan 13 --plan mldsa44 --interval 2m");
    assert_eq!([&report["runs"], &report["full_runs"]], [5, 1]);
    assert_eq!(report["forecasts"][0]["whole_zone_seconds"], 37.0);
    assert_eq!(report["forecasts"][1]["fits_interval"], false);
}

#[test]
fn knots_incremental_runs_have_no_start_and_are_not_damaged() {
    let report = signing_time(FIRST_LOAD_AND_UPDATES, "--current ecdsap256");
    assert_eq!([&report["runs"], &report["full_runs"]], [4, 0]);
    assert!(!warns(&report, "cut") && warns(&report, "no run is seen"));
    let cut = FIRST_LOAD_AND_UPDATES.replace("signing started", "");
    assert!(warns(&signing_time(&cut, "--current ecdsap256"), "cut"));
}

#[test]
fn without_a_server_the_forecast_shows_where_the_servers_differ() {
    let scratch = Scratch::new();
    scratch.write(
        "zone",
        "$ORIGIN example.\n$TTL 60\n@ SOA ns a 1 1 1 1 1\n@ NS ns.example.org.\nwww A 192.0.2.1\n",
    );
    let positive = |flags: &str| {
        let command = format!("zone forecast zone --plan falcon512 --format json {flags}");
        scratch.run(&command).json()["forecasts"][0]["answers"][0].take()
    };
    // The SOA and the address come with the NS RRset, whose signature is the one too many.
    let by_server = &positive("")["share_truncated_by_server"];
    assert_eq!([&by_server["nsd"], &by_server["bind"]], [0.0, 2.0 / 3.0]);
    assert_eq!(positive("--server bind:9.18")["share_truncated"], 2.0 / 3.0);
    assert!(scratch.run("zone forecast zone --plan falcon512").ok().contains("only by some"));
    assert!(!scratch.run("zone forecast zone --plan falcon512 --server nsd").ok().contains('?'));
}
