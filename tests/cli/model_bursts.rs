//! A Model goes by the same burst as an analysis of its traffic.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::*;

const VERIFICATION_SECONDS: f64 = 1e-4;
const FALLBACK_SECONDS: f64 = 150e-6;

/// ML-DSA-44 verifies for next to nothing here, so only its fallbacks count.
const HOST: &str = r#"
    schema = "dnsgauge.host/1"
    name = "fixed"
    cost = [
        { algorithm = "p256", implementation = "a", source = "assumed", verify = { per_second = 10000 } },
        { algorithm = "mldsa44", implementation = "a", source = "assumed", verify = { per_second = 10000000 } },
    ]
"#;

fn shifted(frames: &[Frame], tenths: u64) -> Vec<u8> {
    let later = |it: &Frame| Frame { micros: it.micros + tenths * 100_000, ..it.clone() };
    pcap(RAW_IP, &Vec::from_iter(frames.iter().map(later)))
}

/// The highest value of a peak, wherever the clock's seconds begin.
fn at_worst_shift(frames: &[Frame], peak: impl Fn(&Value) -> f64) -> f64 {
    (0..10).map(|it| peak(&analyze(&shifted(frames, it), "--plan mldsa44"))).fold(0.0, f64::max)
}

fn predict(capture: &[u8], fit: &str, host: &str, flags: &str) -> Value {
    let scratch = Scratch::new();
    scratch.write("capture", capture).write("host", host);
    scratch.run(&format!("model fit capture --holdout 0 --save model {fit}")).ok();
    scratch.run(&format!("model predict --model model {flags} --format json")).json()
}

#[test]
fn a_model_has_the_burst_of_verifications_for_any_window_and_any_clock() {
    for run in ["knot-p256", "unbound-cache-512k-p256", "unbound-p256"] {
        let frames = Recording::resolver(run).frames();
        let most = at_worst_shift(&frames, |it| number(&it["verifications"]["peak_per_second"]));
        for (window, tenths) in [(1, 0), (5, 0), (5, 5)] {
            let (capture, fit) = (shifted(&frames, tenths), format!("--window {window}"));
            let report = predict(&capture, &fit, HOST, "--host host --plan p256 --plan csk=p256");
            assert!(report["counts_bursts"] == true && !warns(&report, "lacks the burst"));
            for scenario in report["scenarios"].as_array().unwrap() {
                let share = number(&scenario["cpu_share"]);
                let ratio = share / (most * VERIFICATION_SECONDS);
                assert!((0.999..1.1).contains(&ratio), "{run} {window} {tenths}: {ratio}");
                assert!((number(&scenario["max_growth"]) * share - 1.0).abs() < 0.1);
            }
        }
    }
}

#[test]
fn a_model_has_the_burst_of_fallbacks() {
    let peak = |report: &Value, leg: &str| {
        number(&report["forecasts"][0][leg]["tcp_fallbacks_per_second"]["peak"])
    };
    let [upstream, client] =
        ["upstream", "client"].map(|leg| at_worst_shift(&lab_run(), |report| peak(report, leg)));
    let host =
        format!("{HOST}tcp_fallback = {{ seconds = {FALLBACK_SECONDS}, source = 'assumed' }}");
    for tenths in [0, 5] {
        let report = predict(&shifted(&lab_run(), tenths), "", &host, "--host host --plan mldsa44");
        let fallbacks = number(&report["scenarios"][0]["cpu_share"]) / FALLBACK_SECONDS;
        assert!((upstream..1.05 * (upstream + client)).contains(&fallbacks), "{fallbacks}");
        assert_eq!(report["counts_tcp_fallbacks"], true);
    }
}

#[test]
fn traffic_without_bursts_is_within_the_interval_of_the_tipping_point() {
    let analysis = analyze(LAB_RUN, "--plan p256");
    let queries_each = number(&analysis["traffic"]["upstream"]["queries"])
        / number(&analysis["verifications"]["estimate"]);
    let report = predict(LAB_RUN, "", HOST, "--host host --plan p256");
    let [low, high] =
        [0, 1].map(|end| number(&report["scenarios"][0]["max_queries_interval"][end]));
    assert!((low..=high).contains(&(queries_each / VERIFICATION_SECONDS)), "{low} to {high}");
}

#[test]
fn keys_out_of_band_cost_a_model_what_they_add_to_verifications_in_an_analysis() {
    let flags = "--host reference --plan p256 --plan oob:p256";
    let (analysis, report) = (analyze(LAB_RUN, flags), predict(LAB_RUN, "", HOST, flags));
    let [in_band, fetched] =
        [0, 1].map(|at| number(&analysis["forecasts"][at]["cpu"]["verification"]["mean_share"]));
    let most = [0, 1].map(|at| number(&report["scenarios"][at]["max_verifications_per_second"]));
    assert!(fetched > in_band && (most[0] / most[1] * in_band / fetched - 1.0).abs() < 0.05);
}

#[test]
fn a_model_without_the_burst_opens_and_says_so() {
    for version in [1, 2] {
        let model = in_repository(&format!("tests/data/formats/{version}/model"));
        let arguments = "model predict --model model --plan p256 --format json";
        let report =
            Scratch::new().write("model", std::fs::read(model).unwrap()).run(arguments).json();
        assert!(report["counts_bursts"] == false && warns(&report, "lacks the burst"), "{version}");
    }
}
