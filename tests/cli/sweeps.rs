//! One plan at many values of one setting.

use std::collections::HashMap;

use dnsgauge::{AdoptionStage, Analyzer, SweepAxis};
use serde_json::Value;

use crate::support::*;

fn demo(flags: &str) -> Value {
    Scratch::new().run(&format!("analyze --demo --format json {flags}")).json()
}

fn points(report: &Value) -> &[Value] {
    report["sweep"]["points"].as_array().unwrap()
}

fn at(report: &Value, value: f64) -> &Value {
    points(report).iter().find(|point| point["value"] == value).unwrap()
}

/// A forecast as a sweep gives it, which weighs no remedies.
fn as_point(forecast: &Value) -> Value {
    let mut forecast = forecast.clone();
    for leg in ["upstream", "client"] {
        forecast[leg]["remedies"] = Value::Array(Vec::new());
    }
    forecast
}

#[track_caller]
fn assert_is(point: &Value, forecast: &Value) {
    let only_of_plans = ["plan", "advice", "with_advice", "roads"];
    let forecast = as_point(forecast);
    let keys = forecast.as_object().unwrap().iter();
    for (key, value) in keys.filter(|it| !only_of_plans.contains(&it.0.as_str())) {
        assert_eq!(&point[key], value, "{key}");
    }
}

#[test]
fn adoption_leads_from_today_by_the_root_and_the_tlds_to_the_plan() {
    let report = demo("--plan mldsa44 --sweep adoption");
    let (points, alone) = (points(&report), |flags: &str| demo(&format!("--plan mldsa44 {flags}")));
    assert_eq!([0, 1, 2].map(|index| &points[index]["stage"]), ["today", "root", "tlds"]);
    assert_is(&points[0], &report["today"]);
    let at_the_root = as_point(&alone("--only root")["forecasts"][0]);
    assert_eq!(points[1]["upstream"], at_the_root["upstream"]);
    assert_is(at(&report, 0.3), &alone("--adoption 30%")["forecasts"][0]);
    assert_is(at(&report, 1.0), &report["forecasts"][0]);
    assert!(points.iter().map(|it| count(&it["upstream"]["tcp_fallbacks"])).is_sorted());

    let turn = report["sweep"]["turns"].as_array().unwrap().last().unwrap();
    let [before, after] = [0.001, 0.0].map(|less| {
        alone(&format!("--adoption {:.3}", number(&turn["value"]) - less))["forecasts"][0].clone()
    });
    assert_eq!([&before["verdict"], &after["verdict"]], [&turn["from"], &turn["verdict"]]);
    assert_eq!(turn["verdict"], "critical");
}

#[test]
fn growth_turns_critical_where_the_first_limit_is_met() {
    let report = demo("--plan rsa2048 --sweep growth");
    assert_is(at(&report, 3.0), &demo("--plan rsa2048 --growth 3")["forecasts"][0]);
    let (sweep, limit) = (&report["sweep"], number(&report["forecasts"][0]["breaks_at_growth"]));
    let turns = sweep["turns"].as_array().unwrap();
    assert_eq!(sweep["turns_at"], turns[0]["value"]);
    let critical = turns.iter().find(|turn| turn["verdict"] == "critical").unwrap();
    assert!((1.0..1.06).contains(&(number(&critical["value"]) / limit)), "{critical} for {limit}");
}

#[test]
fn a_size_of_signature_is_forecast_as_an_algorithm_of_that_size() {
    let (scratch, capture) = (Scratch::new(), Recording::server("nsd-p256").capture());
    let report = analyze_file(&capture, "--sweep signature --threshold fallbacks=20%,50%");
    assert_eq!(report["sweep"]["plan"], "mldsa44");
    let turn = number(&report["sweep"]["turns_at"]);
    let [sized, before, after] = [352.0, turn - 1.0, turn].map(|bytes| {
        let row = format!("name = 'sized'\npublic_key_bytes = 1312\nsignature_bytes = {bytes}");
        scratch.write("sized.toml", format!("[[algorithm]]\n{row}"));
        let flags = "analyze - --format json --algorithms sized.toml --plan sized \
            --threshold fallbacks=20%,50%";
        scratch.pipe(flags, &std::fs::read(&capture).unwrap()).json()["forecasts"][0].clone()
    });
    assert_eq!(at(&report, 352.0)["upstream"], as_point(&sized)["upstream"]);
    assert_eq!(before["verdict"], points(&report)[0]["verdict"]);
    assert_ne!(after["verdict"], before["verdict"]);
}

#[test]
#[ignore = "needs the third-party corpus"]
fn at_the_root_the_cliff_lies_between_288_and_352_bytes() {
    let capture = corpus("captures/root-server-nsd-2016-60s.pcapng.xz");
    let report = analyze_file(&capture, "--plan mldsa44 --sweep signature");
    // The capture leaves open whether the server sends more than 1,232 bytes.
    let share = |bytes| {
        let leg = &at(&report, bytes)["upstream"];
        number(&leg["tcp_fallbacks_range"][1]) / number(&leg["exchanges"])
    };
    assert!((0.01..0.02).contains(&share(288.0)) && (0.37..0.41).contains(&share(352.0)));
}

#[test]
fn every_format_has_the_sweep() {
    let scratch = Scratch::new();
    let command = "analyze --demo --plan ecdsap256 --sweep adoption";
    let text = scratch.run(&format!("{command} --html page.html")).ok();
    assert!(text.contains("does not turn") && text.contains("\nTLDs "), "{text}");
    let page = String::from_utf8(scratch.read("page.html")).unwrap();
    assert!(page.contains("Share of the zones") && page.contains("ecdsap256 by share of the"));

    let report = demo("--plan ecdsap256 --sweep adoption");
    assert_eq!(report["sweep"]["turns_at"], Value::Null);
    let csv = scratch.run(&format!("{command} --format csv")).ok();
    let rows: Vec<HashMap<String, String>> =
        csv::Reader::from_reader(csv.as_bytes()).deserialize().map(Result::unwrap).collect();
    assert_eq!(rows.len(), 2 * points(&report).len());
    for (row, point) in rows.iter().step_by(2).zip(points(&report)) {
        assert_eq!(row["value"].parse::<f64>().unwrap(), number(&point["value"]));
        assert_eq!(row["response_bytes"], point["upstream"]["response_bytes"].to_string());
    }
}

#[test]
fn the_library_sweeps_and_refuses_a_plan_without_signatures() {
    let analyzer = Analyzer::new().plan("falcon512").unwrap().only("tld").unwrap();
    let analyzer = analyzer.sweep(SweepAxis::Adoption).unwrap();
    let analysis = analyzer.analyze(&analyzer.read_demo().unwrap()).unwrap();
    let points = &analysis.sweep().unwrap().points;
    assert_eq!([points[0].stage, points[1].stage], [Some(AdoptionStage::Today), None]);
    assert_eq!(points.last().unwrap().forecast.upstream, analysis.forecasts()[0].upstream);
    let run = Scratch::new().run("analyze --demo --plan unsigned --sweep signature");
    run.refused(&["no signatures of one size", "--sweep"]);
}

#[test]
fn a_stated_number_of_points_covers_the_usual_span() {
    for (axis, expected) in [
        ("signature", &[64.0, 323.0, 1625.0, 2420.0, 8192.0][..]),
        ("adoption", &[0.0, 0.0, 0.0, 0.25, 0.5, 0.75, 1.0]),
    ] {
        let report = demo(&format!("--plan mldsa44 --sweep {axis} --sweep-points 4"));
        assert_eq!(Vec::from_iter(points(&report).iter().map(|it| number(&it["value"]))), expected);
    }
    assert!(Analyzer::new().sweep_points(1).is_err());
}
