//! Inferred verifications against those that real resolvers made, and what they cost.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

fn range(report: &Value) -> [f64; 3] {
    ["low", "estimate", "high"].map(|key| number(&report["verifications"][key]))
}

#[test]
fn every_run_is_inferred_within_its_target_cold_and_warm() {
    let runs = Recording::all_resolvers().filter(|run| run.file("verifications.csv").exists());
    let runs = Vec::from_iter(runs);
    assert!(runs.len() >= 8);
    for (run, (cut, tolerance)) in
        runs.iter().flat_map(|run| [(0, 0.06), (25, 0.15)].map(|it| (run, it)))
    {
        let name = run.name();
        let counts = table(&run.file("verifications.csv"), b',');
        let start: u64 = counts[cut]["epoch_second"].parse().unwrap();
        let counts = counts[cut..].iter().map(|row| row["count"].parse::<f64>().unwrap());
        let (total, peak) = (counts.clone().sum::<f64>(), counts.fold(0.0, f64::max));
        let mut frames = run.frames();
        frames.retain(|frame| frame.micros >= start * 1_000_000);
        let flags = format!("--plan current --resolver {}", name.split('-').next().unwrap());
        let report = analyze(&pcap(RAW_IP, &frames), &flags);

        let ([low, estimate, high], found) = (range(&report), &report["verifications"]);
        assert!(low <= total && total <= high, "{name} {cut}");
        assert!(high <= number(&found["all_signatures"]).min(6.0 * low), "{name} {cut}");
        assert_eq!(warns(&report, "warm cache"), cut > 0, "{name}");
        assert_eq!(warns(&report, "cache evicts"), name.contains("cache-128k"), "{name}");
        if !name.contains("cache-128k") {
            assert!((estimate / total - 1.0).abs() <= tolerance, "{name} {cut}: {estimate}");
            assert!(cut > 0 || low >= 0.85 * estimate && high <= 1.15 * estimate, "{name}");
            assert!((number(&found["peak_per_second"]) / peak - 1.0).abs() < 0.25, "{name} {cut}");
        }
    }
}

#[test]
fn the_parts_add_up_to_the_estimate() {
    let report = analyze(LAB_RUN, "--plan current");
    for key in ["by_level", "by_role", "by_algorithm"] {
        let parts = report["verifications"][key].as_array().unwrap();
        let sum: f64 = parts.iter().map(|part| number(&part["estimate"])).sum();
        assert!((sum - range(&report)[1]).abs() <= 0.5, "{key}");
    }
}

#[test]
fn the_upstream_leg_alone_gives_a_range_that_holds_the_true_count() {
    let is_client =
        |frame: &Frame| [12, 16].iter().any(|&at| frame.data[at..][..4] == [127, 0, 9, 1]);
    let upstream: Vec<_> = lab_run().into_iter().filter(|frame| !is_client(frame)).collect();
    let report = analyze(&pcap(RAW_IP, &upstream), "--plan current --resolver unbound");
    let [low, estimate, high] = range(&report);
    assert!((low..high).contains(&1451.0) && (estimate / 1451.0 - 1.0).abs() < 0.1, "{estimate}");
    assert!(warns(&report, "client's query was not captured"));
}

#[test]
fn the_client_leg_alone_and_a_cut_capture_have_unknown_verifications() {
    let snapped: Vec<_> = lab_run().iter().map(|frame| frame.snapped(96)).collect();
    let recursive = Message::new(1, RESPONSE | RD | RA, "a.", A);
    for (capture, why) in [
        (raw([udp(SERVER, CLIENT, &recursive.0)]), "no resolver's upstream queries"),
        (pcap(RAW_IP, &snapped), "snap length cut most"),
    ] {
        let report = analyze(&capture, "--plan mldsa44");
        let forecast = &report["forecasts"][0];
        assert!(report["verifications"].as_object().unwrap().values().all(Value::is_null));
        assert!(forecast["verifications"].is_null() && forecast["cpu"]["mean_share"].is_null());
        assert!(warns(&report, why), "{why}");
    }
}

#[test]
fn cpu_is_verifications_and_fallbacks_at_the_hosts_prices() {
    let cost = |name, rate| {
        format!(
            "[[cost]]\nalgorithm = '{name}'\nimplementation = 'x'\nsource = 'assumed'\nverify = {{ per_second = {rate} }}\n"
        )
    };
    let head = "schema = 'dnsgauge.host/1'\nname = 'x'\ntcp_fallback = { seconds = 0.001, source = 'assumed' }\n";
    let scratch = Scratch::new();
    scratch.write("host", [head, &cost("p256", 100), &cost("mldsa44", 50)].concat());
    let run = |flags: &str| {
        scratch
            .run(&format!(
                "analyze --demo --resolver unbound --host host --cores 2 --format json {AMPLE_CACHE} {flags}"
            ))
            .json()
    };
    let report = run("--plan 18 --plan ksk=18,zsk=13 --plan 13+18 --plan unsigned");
    let (today, seconds) = (&report["verifications"], number(&report["traffic"]["seconds"]));
    let cpu = |plan: usize| &report["forecasts"][plan]["cpu"];
    let close = |found: &Value, expected: f64| {
        assert!((number(found) / expected - 1.0).abs() < 1e-3, "{found} {expected}")
    };
    let (all, ksk) = (number(&today["estimate"]), number(&today["by_role"][0]["estimate"]));
    let fallbacks =
        ["upstream", "client"].map(|leg| number(&report["forecasts"][0][leg]["tcp_fallbacks"]));
    let parts = ["verification", "tcp_fallback", "ordinary"].map(|it| &cpu(0)[it]["mean_share"]);
    close(parts[0], all / 50.0 / seconds / 2.0);
    close(parts[1], (fallbacks[0] + fallbacks[1]) * 0.001 / seconds / 2.0);
    close(&cpu(0)["mean_share"], parts.into_iter().map(number).sum());
    close(&cpu(0)["verification"]["peak_share"], number(&today["peak_per_second"]) / 50.0 / 2.0);
    close(&cpu(0)["headroom"], 1.0 / number(&cpu(0)["burst_share"]));
    close(&cpu(1)["verification_factor"], 1.0 + ksk / all);
    close(&cpu(2)["verification_factor"], 2.0);
    assert_eq!(report["forecasts"][3]["verifications"], 0);
    assert_eq!([&report["today"]["verdict"], &report["today"]["limited_by"]], ["critical", "cpu"]);

    let root = number(&today["by_level"][0]["estimate"]);
    close(
        &run("--plan 18 --only root")["forecasts"][0]["cpu"]["verification_factor"],
        1.0 + root / all,
    );
    close(&run("--plan unsigned --only tld")["forecasts"][0]["verifications"], root.round());
}

#[test]
fn relative_costs_give_a_factor_and_no_share() {
    let cpu = &analyze(LAB_RUN, &format!("--host beernink --plan picnic {AMPLE_CACHE}"))["forecasts"]
        [0]["cpu"];
    assert!((number(&cpu["verification_factor"]) - 206.6 / 19.29).abs() < 1e-9);
    assert!(cpu["mean_share"].is_null());
}
