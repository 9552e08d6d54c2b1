//! Captures that hold only a part of the traffic: sampled, one-way or very short.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

/// On the whole demo these are `ok`, `caution` for CPU, and `critical` for fallbacks.
/// The threshold makes the last plan critical for a reason that any part of the traffic shows.
const PLANS: &str = "--plan ed25519 --plan sqisign1 --plan mldsa44 --threshold fallbacks=5%,25%";

const RESOLVER: [u8; 4] = [127, 0, 0, 53];

fn is_response(frame: &Frame) -> bool {
    frame.data[20..22] == [0, 53]
}

fn demo_where(mut is_kept: impl FnMut(&Frame) -> bool) -> Vec<u8> {
    pcap(RAW_IP, &Vec::from_iter(lab_run().into_iter().filter(|frame| is_kept(frame))))
}

fn sampled(one_in: u32, seed: u64) -> Vec<u8> {
    let mut random = fastrand::Rng::with_seed(seed);
    demo_where(|_| random.u32(..one_in) == 0)
}

fn verdicts(report: &Value) -> Vec<&str> {
    let forecasts = report["forecasts"].as_array().unwrap().iter();
    forecasts.map(|forecast| forecast["verdict"].as_str().unwrap()).collect()
}

#[test]
fn a_sampled_capture_has_no_rates_and_only_a_certain_verdict() {
    assert_eq!(verdicts(&analyze(LAB_RUN, PLANS)), ["ok", "caution", "critical"]);
    for (one_in, flags) in [(2, ""), (10, ""), (10, "--sample-rate 2")] {
        let report = analyze(&sampled(one_in, 1), &format!("{PLANS} {flags}"));
        assert_eq!(verdicts(&report), ["unknown", "unknown", "critical"]);
        assert_eq!(report["today"]["limited_by"], "sampled_capture");
        for key in [
            "/verifications/estimate",
            "/resolvers/0/verifications",
            "/traffic/cache",
            "/forecasts/1/cpu/peak_share",
            "/forecasts/2/upstream/tcp_fallbacks_per_second/mean",
            "/forecasts/2/client/response_bytes_per_second/peak",
        ] {
            assert!(report.pointer(key).unwrap().is_null(), "{key}");
        }
        let rate = number(&report["traffic"]["coverage"]["estimated_sample_rate"]);
        assert!((rate / f64::from(one_in) - 1.0).abs() < 0.2, "{rate}");
        assert!(warns(&report, "--sample-rate"));
    }
}

#[test]
fn a_stated_sample_rate_scales_counts_and_rates() {
    let whole = analyze(LAB_RUN, PLANS);
    for seed in 0..3 {
        let report = analyze(&sampled(10, seed), &format!("{PLANS} --sample-rate 10"));
        for (key, tolerance) in [
            ("/today/client/exchanges", 0.1),
            ("/forecasts/2/upstream/tcp_fallbacks", 0.2),
            ("/forecasts/2/upstream/tcp_fallbacks_per_second/mean", 0.2),
            ("/forecasts/1/cpu/mean_share", 0.3),
        ] {
            let [found, expected] = [&report, &whole].map(|it| number(it.pointer(key).unwrap()));
            assert!((found / expected - 1.0).abs() < tolerance, "{key}: {found} for {expected}");
        }
        let [low, high] = ["low", "high"].map(|end| number(&report["verifications"][end]));
        assert!((low..high).contains(&1451.0), "{low} {high}");
        assert!(verdicts(&report)[1] != "ok" && verdicts(&report)[2] == "critical");
        assert!(count(&report["observed"]["responses"]) < 2000);
        assert!(report["traffic"]["cache"].is_null());
    }
    Scratch::new().run("analyze --demo --sample-rate 0").refused(&["from 1 to 1000000"]);
}

#[test]
fn either_direction_alone_gives_no_ok() {
    for at in [12, 16] {
        let report = analyze(&demo_where(|frame| frame.data[at..at + 4] == RESOLVER), PLANS);
        assert_eq!(verdicts(&report)[..2], ["unknown", "unknown"], "{at}");
        assert!(warns(&report, "one-way") && report["traffic"]["cache"].is_null());
        assert_eq!(report["traffic"]["vantage"], "resolver");
        let rate = &report["forecasts"][2]["upstream"]["tcp_fallbacks_per_second"]["mean"];
        assert!(rate.is_null() && report["verifications"]["estimate"].is_null());
    }
}

#[test]
fn either_direction_alone_is_named_as_one_way() {
    for at in [12, 16] {
        let report = analyze(&demo_where(|frame| frame.data[at..at + 4] == RESOLVER), PLANS);
        assert_eq!(report["forecasts"][0]["limited_by"], "one_way_capture", "{at}");
    }
}

#[test]
fn a_whole_capture_of_a_busy_resolver_lacks_only_its_cores() {
    let run = lab_run();
    let (start, length) = (run[0].micros, run[run.len() - 1].micros - run[0].micros + 1);
    let faster = |copy: u64, frame: &Frame| {
        Frame::new(start + (copy * length + frame.micros - start) / 200, frame.data.clone())
    };
    let copies = (0..8).flat_map(|copy| run.iter().map(move |frame| faster(copy, frame)));
    let busy = pcap(RAW_IP, &Vec::from_iter(copies));
    let report = analyze(&busy, "--plan ecdsap256");
    assert!(number(&report["today"]["cpu"]["peak_share"]) > 1.0);
    for forecast in [&report["today"], &report["forecasts"][0]] {
        assert_eq!(forecast["verdict"], "unknown");
        assert_eq!(forecast["limited_by"], "unknown_limit");
    }
    assert_eq!(verdicts(&analyze(&busy, "--plan ecdsap256 --cores 64")), ["ok"]);

    // A plan is `ok` only if it is so on the least machine that copes today.
    let least = number(&report["today"]["cpu"]["cores_needed"]);
    let is_ok = |flags: String| verdicts(&analyze(&busy, &flags)) == ["ok"];
    assert!(is_ok("--plan ecdsap256 --growth 0.05".into()));
    let half = "--plan ecdsap256 --growth 0.48";
    assert!(!is_ok(format!("{half} --cores {least}")) && !is_ok(half.into()));

    // Advised threads are judged as stated ones are.
    let plan = &report["forecasts"][0];
    let advice = plan["advice"].as_array().unwrap();
    let threads = advice.iter().find(|it| it["setting"] == "num-threads").unwrap();
    let flags = format!("--plan ecdsap256 --cores {}", threads["value"].as_str().unwrap());
    let stated = &analyze(&busy, &flags)["forecasts"][0];
    assert_eq!(plan["with_advice"]["verdict"], stated["verdict"]);
    let [advised, stated] =
        [&plan["with_advice"], stated].map(|it| number(&it["breaks_at_growth"]));
    assert!((advised / stated - 1.0).abs() < 0.01, "{advised} for {stated}");
}

#[test]
fn a_partial_capture_is_not_hidden_by_a_whole_one() {
    let scratch = Scratch::new();
    scratch.write("whole", LAB_RUN).write("sampled", sampled(20, 1));
    scratch.write("one-way", demo_where(|frame| frame.data[12..16] == RESOLVER));
    for name in ["whole", "sampled", "one-way"] {
        scratch.run(&format!("analyze {name} --plan current --save {name}.profile")).ok();
    }
    for (inputs, cause) in [
        ("whole sampled --independent", "sampled_capture"),
        ("whole sampled --independent --sample-rate 20", "sampled_capture"),
        ("whole one-way --independent", "one_way_capture"),
        // As on two days of one server.
        ("whole.profile sampled.profile", "sampled_capture"),
        ("whole.profile one-way.profile", "one_way_capture"),
    ] {
        let report =
            scratch.run(&format!("analyze {inputs} --cores 2 {PLANS} --format json")).json();
        assert_eq!(verdicts(&report), ["unknown", "unknown", "critical"], "{inputs}");
        assert_eq!(report["forecasts"][1]["limited_by"], cause, "{inputs}");
        assert!(warns(&report, "of the captures"), "{inputs}");
    }
    for (at, part) in lab_run().chunks(700).enumerate() {
        scratch.write(&format!("rotated/{at}"), pcap(RAW_IP, part));
    }
    let rotated = scratch.run("analyze rotated --independent --plan current --format json").json();
    assert!(rotated["traffic"]["coverage"]["gap"].is_null());
}

#[test]
fn a_resolver_without_many_of_its_responses_is_unknown_and_ordinary_loss_is_not() {
    for (percent, is_ordinary) in [(5, true), (15, true), (50, false), (90, false)] {
        let mut random = fastrand::Rng::with_seed(1);
        let is_upstream = |frame: &Frame| is_response(frame) && frame.data[16..20] == RESOLVER;
        let capture = demo_where(|frame| !is_upstream(frame) || random.u32(..100) >= percent);
        let report = analyze(&capture, PLANS);
        assert_eq!(verdicts(&report)[0], if is_ordinary { "ok" } else { "unknown" }, "{percent}");
        assert_eq!(report["verifications"]["estimate"].is_number(), is_ordinary);
        assert_eq!(warns(&report, "asymmetric routing"), !is_ordinary);
    }
}

#[test]
fn a_resolvers_responses_alone_give_no_ok_unless_they_are_stated_to_be_whole() {
    let capture = demo_where(is_response);
    let report = analyze(&capture, PLANS);
    assert_eq!(verdicts(&report)[0], "unknown");
    assert!(report["traffic"]["coverage"]["gap"].is_null() && warns(&report, "only responses"));
    assert!(report["today"]["upstream"]["response_bytes_per_second"]["mean"].is_number());
    assert_eq!(verdicts(&analyze(&capture, &format!("{PLANS} --sample-rate 1")))[0], "ok");
}

#[test]
fn the_ranges_of_a_scaled_sample_hold_the_whole() {
    let path = Recording::resolver("bind-512-loss-p256").capture();
    let whole = analyze_file(&path, "--plan falcon512");
    let frames = frames_of(&std::fs::read(path).unwrap());
    for seed in 0..5 {
        let mut random = fastrand::Rng::with_seed(seed);
        let sample = Vec::from_iter(frames.iter().filter(|_| random.u32(..10) == 0).cloned());
        let report = analyze(&pcap(RAW_IP, &sample), "--plan falcon512 --sample-rate 10");
        for leg in ["upstream", "client"] {
            for key in ["tcp_fallbacks", "response_bytes"] {
                let range = &report["forecasts"][0][leg][format!("{key}_range")];
                let truth = count(&whole["forecasts"][0][leg][key]);
                let holds = (count(&range[0])..=count(&range[1])).contains(&truth);
                assert!(holds, "{seed} {leg} {key}: {truth} is not in {range}");
            }
        }
    }
}

#[test]
fn a_few_exchanges_on_one_leg_do_not_hide_what_the_other_shows() {
    let exchange = |id: u16| {
        let (client, server) =
            if id < 8 { (SERVER.0, [192, 0, 2, 99]) } else { (CLIENT.0, SERVER.0) };
        let (mut asked, mut told) = (query(id).edns(1232).0, answer(id, 200).edns(1232).0);
        if id >= 8 {
            // RD, and RD with RA.
            (asked[2], told[2], told[3]) = (asked[2] | 1, told[2] | 1, told[3] | 0x80);
        }
        [udp((client, 40_000), (server, 53), &asked), udp((server, 53), (client, 40_000), &told)]
    };
    let report = analyze(&raw((0..300).flat_map(exchange)), "--plan mldsa44");
    let forecast = &report["forecasts"][0];
    assert_eq!(forecast["upstream"]["tcp_fallbacks"], 8);
    assert_eq!([&forecast["verdict"], &forecast["limited_on"]], ["critical", "client"]);
}

#[test]
fn a_server_that_limits_its_rate_is_not_taken_for_a_partial_capture() {
    for run in ["knot-rrl-p256", "knot-rrl-rsa4096"] {
        let path = Recording::server(run).capture();
        assert!(analyze_file(&path, "--plan current")["traffic"]["coverage"]["gap"].is_null());
    }
}

#[test]
fn a_few_exchanges_give_no_confident_verdict() {
    let report = |exchanges: u16| {
        let exchange = |id| {
            [
                udp(CLIENT, SERVER, &query(id).edns(1232).0),
                udp(SERVER, CLIENT, &answer(id, 200).edns(1232).0),
            ]
        };
        analyze(
            &raw((0..exchanges).flat_map(exchange)),
            "--plan ed25519 --plan mldsa44 --threshold fallbacks=5%,25%",
        )
    };
    let few = report(6);
    assert_eq!(verdicts(&few), ["unknown", "unknown"]);
    assert_eq!(few["forecasts"][0]["limited_by"], "few_exchanges");
    assert_eq!(verdicts(&report(40)), ["unknown", "critical"]);
    assert_eq!(verdicts(&report(100)), ["ok", "critical"]);
}

#[track_caller]
fn assert_no_warning_about_resolvers(capture: &std::path::Path) {
    let report = analyze_file(capture, "--plan mldsa44");
    assert_eq!(report["traffic"]["vantage"], "authoritative");
    assert_eq!(report["resolvers"], serde_json::json!([]));
    assert!(!warns(&report, "resolver") && !warns(&report, "verifications"));
}

#[test]
fn an_authoritative_capture_draws_no_warning_about_resolvers() {
    assert_no_warning_about_resolvers(&Recording::server("nsd-p256").capture());
}

#[test]
#[ignore = "needs the third-party corpus"]
fn a_root_servers_capture_draws_no_warning_about_resolvers() {
    assert_no_warning_about_resolvers(&corpus("captures/root-server-nsd-2016-60s.pcapng.xz"));
}
