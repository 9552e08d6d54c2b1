//! Capacity planning: the papers' results, and fits to real counts.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::*;

const HEADER: &str = "time,queries,responses,signed_responses,signatures,verifications\n";

fn json(scratch: &Scratch, arguments: &str) -> Value {
    scratch.run(&format!("model {arguments} --format json")).json()
}

#[track_caller]
fn within(tolerance: f64, found: &Value, expected: f64) {
    assert!((number(found) / expected - 1.0).abs() <= tolerance, "{found} for {expected}");
}

#[test]
fn hagemans_results_follow_from_the_parameters() {
    let predict = |flags: &str| {
        json(
            &Scratch::new(),
            &format!("predict --host hageman-openssl-1.0.1f --queries 1122.22 {flags}"),
        )
    };
    for (model, plan, key, published) in [
        ("ams", "p384", "verifications_per_second", 414.46),
        ("utr", "p384", "verifications_per_second", 387.21),
        ("ams", "p384", "max_queries_per_second", 1422.6),
        ("utr", "p384", "max_queries_per_second", 1525.6),
        ("ams", "p256", "max_queries_per_second", 3015.13),
        ("ams", "p384", "max_growth", 1.27),
        ("ams", "p256", "max_growth", 2.69),
        ("ams", "p384", "peak_today_cpu_share", 132.5 / 527.0),
        ("ams", "csk=p384", "peak_today_verifications_per_second", 132.5),
    ] {
        for signed in ["--signed-share 1", "--deployment 100%"] {
            let report = predict(&format!("--model hageman-{model} --plan {plan} {signed}"));
            within(0.005, &report["scenarios"][0][key], published);
        }
    }
    let report = predict("--model hageman-til --plan mldsa44 --growth 3");
    within(0.005, &report["combined_key"]["verifications_per_second_at_peak"], 9.0);
    within(
        0.005,
        &report["scenarios"][0]["verifications_per_second"],
        0.068 * 3.0 * 1122.22 - 4.19,
    );
    assert!(report["scenarios"][0]["cpu_share"].is_null() && warns(&report, "far outside"));
}

#[test]
fn blaauwendraads_results_follow_from_the_rates() {
    for (version, queries, expected) in [
        ("1.1.0e", 58.0, [Some(true), Some(true), Some(false)]),
        ("1.1.0e", 200.0 / 3.0, [Some(true), Some(true), Some(false)]),
        ("1.0.2k", 58.0, [Some(false), None, Some(false)]),
        ("1.0.1f", 58.0, [Some(false), None, Some(false)]),
    ] {
        let flags = "--plan p256 --plan ed25519 --plan p384";
        let report = json(
            &Scratch::new(),
            &format!("home --queries {queries} --host rpi3-openssl-{version} {flags}"),
        );
        assert_eq!(report["required_verifications_per_second"], 3.0 * queries);
        assert_eq!([0, 1, 2].map(|at| report["scenarios"][at]["feasible"].as_bool()), expected);
    }
}

#[test]
fn true_counts_in_any_form_give_one_model_that_predicts_the_run() {
    let run = Recording::resolver("unbound-p256");
    let (scratch, rows) = (Scratch::new(), table(&run.file("verifications.csv"), b','));
    let (mut cumulative, mut resetting, mut sum) = (String::new(), String::new(), 0);
    let mut sums = String::from("epoch_second,count\n");
    for row in &rows {
        let [second, count] = ["epoch_second", "count"].map(|key| row[key].parse::<u64>().unwrap());
        sum += count;
        sums += &format!("{},{sum}\n", second + 1);
        cumulative += &format!("time.now={}.0\nnum.valops={sum}\n", second + 1);
        resetting += &format!("time.now={}.0\nnum.valops={count}\n", second + 1);
    }
    scratch
        .write("capture", LAB_RUN)
        .write("cumulative", cumulative)
        .write("resetting", resetting)
        .write("sums", sums);
    scratch.write("counts", std::fs::read(run.file("verifications.csv")).unwrap());
    let fit = |counts| json(&scratch, &format!("fit {counts} capture --holdout 0 --save model"));
    let counted = fit("counts");
    assert!(counted["basis"] == "counted" && counted["validation"]["passed"].is_null());
    assert!(
        ["cumulative", "resetting", "sums"]
            .iter()
            .all(|counts| fit(counts)["stages"] == counted["stages"])
    );

    let predicted = json(&scratch, &format!("predict --model model --queries {}", 3993.0 / 50.0));
    within(0.1, &predicted["scenarios"][0]["verifications_per_second"], 1451.0 / 50.0);
    assert_eq!(predicted["scenarios"][0]["plan"], "current");
    let popular = json(&scratch, "predict --model model --deployment 10% --order popular --html h");
    assert!((0.2..0.9).contains(&number(&popular["signed_share"])));
    assert_eq!(String::from_utf8(scratch.read("h")).unwrap().matches("<svg").count(), 2);
}

#[test]
fn a_capture_its_profile_and_a_pipe_give_one_inferred_model() {
    let scratch = Scratch::new();
    scratch.write("capture", LAB_RUN).run("analyze capture --save profile").ok();
    let fit = json(&scratch, "fit capture --html h");
    assert!(fit["basis"] == "inferred" && warns(&fit, "inferred verifications, not counted"));
    assert!(json(&scratch, "fit profile") == fit);
    assert!(scratch.pipe("model fit - --format json", LAB_RUN).json() == fit);
    assert_eq!(json(&scratch, "fit profile --window 5")["windows"], 10);
    assert_eq!(String::from_utf8(scratch.read("h")).unwrap().matches("<svg").count(), 6);
}

#[test]
fn data_that_gives_no_model_is_named() {
    let rows =
        |count, row: fn(u32) -> String| HEADER.to_owned() + &String::from_iter((0..count).map(row));
    let varied = |at| format!("{},{at},{at},{at},{at},{at}\n", 120 * (at + at / 9));
    let scratch = Scratch::new();
    scratch
        .write("few", rows(4, varied))
        .run("model fit few")
        .refused(&["few", "too few windows: 4"]);
    scratch.write("flat", rows(40, |at| format!("{at},{at},7,1,1,1\n")));
    scratch.run("model fit flat").refused(&["flat", "responses is constant"]);
    scratch
        .write("counts", "epoch_second,count\n5,1\n")
        .run("model fit counts")
        .refused(&["also name the capture"]);
    scratch
        .write("capture", LAB_RUN)
        .run("model fit counts capture")
        .refused(&["counts", "no whole window"]);
    scratch.write("note", "hello").run("model fit note").refused(&["note", "header"]);
    scratch
        .run("model predict --model hageman-ams --order popular")
        .refused(&["fitted to a capture"]);
    scratch.run("model predict --model note").refused(&["note: line 1"]);

    let exact = json(scratch.write("exact", rows(40, varied)), "fit exact");
    assert!(exact["validation"]["passed"] == true && warns(&exact, "gaps in time"));
    assert_eq!(json(&scratch, "fit exact --window 360")["windows"], 15);
}

#[test]
fn the_busiest_second_is_found_across_new_year_and_rotated_logs() {
    let line = |time| {
        format!(
            "{time} dnsmasq[9]: query[A] a.example from 192.0.2.1\n{time} dnsmasq[9]: cached a.example is 192.0.2.2\n"
        )
    };
    let scratch = Scratch::new();
    scratch.write("log", line("Jan  1 00:00:01").repeat(2) + "garbage\n");
    let older = line("Dec 31 23:59:59").repeat(3) + &line("Jan  1 00:00:01").repeat(2);
    scratch.write("log.1", zstd::encode_all(older.as_bytes(), 1).unwrap());
    let report = json(&scratch, "home log log.1 --html h");
    assert_eq!(
        [&report["peak_queries_per_second"], &report["required_verifications_per_second"]],
        [4.0, 12.0]
    );
    assert!(
        report["seen"]["busiest_second"] == "Jan 1 00:00:01"
            && report["seen"]["lines_not_understood"] == 1
    );
    assert!(warns(&report, "line 5"));

    let clients =
        analyze(LAB_RUN, "--plan current")["traffic"]["client"]["peak_queries_per_second"].clone();
    within(
        0.0,
        &json(scratch.write("capture", LAB_RUN), "home capture")["peak_queries_per_second"],
        number(&clients),
    );
}

#[test]
#[ignore = "needs the third-party corpus"]
fn the_logs_of_the_corpus_are_read() {
    let logs = corpus("logs");
    let run = |name| {
        Scratch::new().pipe("model home - --format json", &std::fs::read(logs.join(name)).unwrap())
    };
    for (name, queries) in [
        ("bind-9.10-9.11.log", 2),
        ("bind-9.3-to-9.10-views.log", 4),
        ("pihole-docs-one-lookup.log", 1),
    ] {
        assert_eq!(run(name).json()["seen"]["queries"], queries, "{name}");
    }
    run("bind-manual-examples.log").refused(&["no time", "print-time"]);
    run("opendnssec-stats-readme.log").refused(&["no line is a query"]);
}

#[test]
fn deployment_is_the_mean_of_tlds_by_their_size() {
    let scratch = Scratch::new();
    scratch.write("tlds", "tld;domains;signed_share\ncom;900;1%\nnl;50;44,2%\nno;50;\n");
    within(1e-12, &json(&scratch, "deployment tlds")["deployment"], 0.0311);
    within(1e-12, &json(&scratch, "predict --model hageman-ams --tlds tlds")["deployment"], 0.0311);
}

const FORMATS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/formats");

/// ML-DSA-44 verifies twice as fast as P-256 here, so only its fallbacks make it cost more.
const HOST: &str = r#"
    schema = "dnsgauge.host/1"
    name = "fixed"
    tcp_fallback = { seconds = 150e-6, source = "assumed" }
    cost = [
        { algorithm = "p256", implementation = "a", source = "assumed", verify = { per_second = 10000 } },
        { algorithm = "mldsa44", implementation = "a", source = "assumed", verify = { per_second = 22000 } },
    ]"#;

fn fallbacks_of_both_legs(analysis: &Value) -> f64 {
    let forecast = &analysis["forecasts"][0];
    ["upstream", "client"].iter().map(|leg| number(&forecast[leg]["tcp_fallbacks"])).sum()
}

#[test]
fn fallbacks_follow_queries_and_signed_responses_and_a_model_holds_no_name() {
    let scratch = Scratch::new();
    json(scratch.write("capture", LAB_RUN), "fit capture --save model");
    let fallbacks = |flags: &str| {
        let report = json(&scratch, &format!("predict --model model --plan mldsa44 {flags}"));
        report["scenarios"][0]["tcp_fallbacks_per_second"].clone()
    };
    let analysis = analyze(LAB_RUN, "--plan mldsa44");
    let forecast = &analysis["forecasts"][0];
    within(0.01, &fallbacks("--queries 3993"), fallbacks_of_both_legs(&analysis));
    within(0.01, &fallbacks("--signed-share 0.8"), 2.0 * number(&fallbacks("--signed-share 0.4")));

    let zone = forecast["upstream"]["zones"][0]["name"].as_str().unwrap();
    let stored = String::from_utf8(scratch.read("model")).unwrap();
    assert!(zone.len() > 2 && !stored.contains(zone) && !stored.contains("127."), "{zone}");
    scratch.write("cut", stored.replace("\"shapes\":[[", "\"shapes\":["));
    scratch.run("model predict --model cut").refused(&["cut: line", "save a new Model"]);
}

#[test]
fn every_version_of_a_model_opens_and_one_without_fallbacks_says_so_first() {
    let scratch = Scratch::new();
    scratch.write("host", HOST);
    let [first, second] = [1, 2].map(|version| format!("{FORMATS}/{version}/model"));
    for (flags, why) in [
        ("--model hageman-ams --host host".into(), "the thesis gives no sizes"),
        (format!("--model {first} --host host"), "fit it again"),
        (format!("--model {second} --host hageman-openssl-1.0.1f"), "[tcp_fallback]"),
    ] {
        let text = scratch.run(&format!("model predict {flags} --plan p256")).ok();
        assert!(text.lines().take(4).any(|line| line.contains("verifications alone")), "{text}");
        let report = json(&scratch, &format!("predict {flags} --plan p256"));
        assert!(report["counts_tcp_fallbacks"] == false && warns(&report, why));
    }
    // The sample was fitted to the demo, and must go on giving its fallbacks.
    let analysis = analyze(LAB_RUN, "--plan mldsa44");
    let queries = &analysis["traffic"]["upstream"]["queries"];
    let flags = format!("predict --model {second} --plan mldsa44 --queries {queries}");
    let predicted = &json(&scratch, &flags)["scenarios"][0]["tcp_fallbacks_per_second"];
    within(0.02, predicted, fallbacks_of_both_legs(&analysis));
}

#[test]
fn more_deployment_than_today_never_means_less_load() {
    let scratch = Scratch::new();
    json(scratch.write("capture", LAB_RUN), "fit capture --save model");
    for model in ["hageman-ams", "hageman-utr", "model", "model --order popular"] {
        let load = |flags: &str| {
            let report = json(&scratch, &format!("predict --model {model} --plan mldsa44 {flags}"));
            number(&report["scenarios"][0]["cpu_share"])
        };
        let loads = ["0%", "1%", "2%", "3%", "6%", "50%", "100%"]
            .map(|share| load(&format!("--deployment {share}")));
        let is_like = |a: f64, b: f64| (a / b - 1.0).abs() < 1e-9;
        assert!(loads.is_sorted() && loads[1] < loads[2] && loads[3] < loads[4], "{loads:?}");
        assert!(is_like(loads[2], load("")) && is_like(loads[6], load("--signed-share 1")));
        assert!(is_like(load("--deployment 40% --deployment-today 40%"), loads[2]));
    }
}

#[test]
fn a_home_is_judged_on_a_small_machine() {
    let report = json(&Scratch::new(), "home --queries 58 --plan p256 --plan p384");
    assert_eq!(report["host"], "rpi3-openssl-1.1.0e");
    assert_eq!([0, 1].map(|at| report["scenarios"][at]["feasible"] == true), [true, false]);
}
