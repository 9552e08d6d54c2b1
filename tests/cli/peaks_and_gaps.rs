//! Verdicts that must not turn on where the clock's seconds fall, or on what a tap missed.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::*;

const RESOLVER: [u8; 4] = [127, 0, 0, 53];

/// The demo, later by some microseconds, with another last byte in the resolver's address.
fn demo_at(micros: u64, last_byte: u8) -> Vec<Frame> {
    let mut frames = lab_run();
    for frame in &mut frames {
        frame.micros += micros;
        for at in [12, 16] {
            if frame.data[at..at + 4] == RESOLVER {
                frame.data[at + 3] = last_byte;
            }
        }
    }
    frames
}

fn forecast(frames: &[Frame], flags: &str) -> Value {
    analyze(&pcap(RAW_IP, frames), &format!("--plan sqisign1 {flags}"))["forecasts"][0].take()
}

#[test]
fn the_burst_is_the_busiest_second_of_the_clock_at_its_worst_shift() {
    let shifted = Vec::from_iter((0..10).map(|tenth| forecast(&demo_at(tenth * 100_000, 53), "")));
    let peaks = Vec::from_iter(shifted.iter().map(|it| number(&it["cpu"]["peak_share"])));
    let highest = peaks.iter().copied().fold(0.0, f64::max);
    assert!(peaks.iter().any(|&peak| peak < 0.8 * highest), "{peaks:?}");
    for it in &shifted {
        let burst = number(&it["cpu"]["burst_share"]);
        assert!((highest - 1e-9..1.05 * highest).contains(&burst), "{burst} for {peaks:?}");
        assert_eq!(it["verdict"], shifted[0]["verdict"]);
    }
}

#[test]
fn the_verdict_goes_by_the_burst() {
    let frames = demo_at(500_000, 53);
    let cpu = forecast(&frames, "")["cpu"].take();
    let between = (number(&cpu["peak_share"]) + number(&cpu["burst_share"])) / 2.0;
    let judged = forecast(&frames, &format!("--threshold cpu=0.01,{between}"));
    assert_eq!([&judged["verdict"], &judged["limited_by"]], ["critical", "cpu"]);
}

#[test]
fn a_sampled_file_is_not_hidden_by_a_whole_one_that_is_read_with_it() {
    // Another resolver at the same time, and the same resolver ten minutes later.
    for (seed, (micros, last_byte)) in [(0, 54), (600_000_000, 53)].into_iter().enumerate() {
        for one_in in [3, 10, 50] {
            let mut random = fastrand::Rng::with_seed(seed as u64);
            let mut sample = demo_at(micros, last_byte);
            sample.retain(|_| random.u32(..one_in) == 0);
            let scratch = Scratch::new();
            scratch.write("whole", LAB_RUN).write("sample", pcap(RAW_IP, &sample));
            let report = scratch.run("analyze whole sample --plan ed25519 --format json").json();
            let found = &report["forecasts"][0]["limited_by"];
            assert_eq!(found, "sampled_capture", "one in {one_in}, {micros} µs later");
        }
    }
}

#[test]
fn responses_that_took_another_path_are_within_the_ranges_and_give_no_false_ok() {
    let whole = analyze(LAB_RUN, "--plan sqisign1 --plan mldsa44");
    // The whole capture just calls for caution.
    let caution = 0.98 * number(&whole["forecasts"][0]["cpu"]["burst_share"]);
    for percent in [10, 20, 30] {
        let mut random = fastrand::Rng::with_seed(percent.into());
        let is_upstream = |it: &Frame| it.data[20..22] == [0, 53] && it.data[16..20] == RESOLVER;
        let mut frames = lab_run();
        frames.retain(|frame| !is_upstream(frame) || random.u32(..100) >= percent);
        let flags = format!("--plan sqisign1 --plan mldsa44 --threshold cpu={caution},1");
        let report = analyze(&pcap(RAW_IP, &frames), &flags);
        assert_ne!(report["forecasts"][0]["verdict"], "ok", "{percent}");
        assert!(warns(&report, "another path"));
        let high = count(&report["verifications"]["high"]);
        assert!(high >= count(&whole["verifications"]["estimate"]), "{percent}: {high}");
        for key in ["tcp_fallbacks", "response_bytes"] {
            let high = number(&report["forecasts"][1]["upstream"][format!("{key}_range")][1]);
            let truth = number(&whole["forecasts"][1]["upstream"][key]);
            assert!(high >= truth, "{percent} {key}: {high} for {truth}");
        }
    }
}

#[test]
fn a_leg_without_its_responses_has_no_counts() {
    let mut outbound = lab_run();
    outbound.retain(|frame| frame.data[12..16] == RESOLVER);
    let found = forecast(&outbound, "");
    for key in ["exchanges", "tcp_fallbacks", "response_bytes", "tcp_fallbacks_range"] {
        assert_eq!(found["upstream"].get(key), Some(&Value::Null), "{key}");
    }
    assert_eq!(found["client"]["exchanges"], 12_000);
    let scratch = Scratch::new();
    let csv = scratch.pipe("analyze - --plan mldsa44 --format csv", &pcap(RAW_IP, &outbound)).ok();
    assert!(csv.contains("mldsa44,upstream,") && !csv.lines().nth(1).unwrap().contains(",0,"));
}

#[test]
fn a_loss_in_the_busiest_seconds_gives_no_ok() {
    let whole = &lab_run()[2000..];
    assert_eq!(forecast(whole, "--threshold fallbacks=20%,50%")["limited_by"], "cpu");
    let is_upstream = |it: &Frame| it.data[20..22] == [0, 53] && it.data[16..20] == RESOLVER;
    let is_within = |it: &Frame, seconds: u64| it.micros < whole[0].micros + seconds * 1_000_000;
    let mut random = fastrand::Rng::with_seed(1);
    let mut damaged = [whole.to_vec(), whole.to_vec()];
    damaged[0].retain(|it| !(is_upstream(it) && is_within(it, 1)));
    // As when the capture buffer overflows.
    damaged[1].retain(|it| !is_within(it, 2) || random.u32(..10) == 0);
    for frames in damaged {
        assert_eq!(forecast(&frames, "--threshold fallbacks=20%,50%")["verdict"], "unknown");
    }
}

#[test]
fn knot_resolver_is_recognised_when_responses_are_stamped_late() {
    let frames = Recording::resolver("knot-p256").frames();
    let is_response = |it: &Frame| it.data[20..22] == [0, 53];
    let late = frames
        .into_iter()
        .map(|it| Frame { micros: it.micros + if is_response(&it) { 3000 } else { 0 }, ..it });
    let report = analyze(&pcap(RAW_IP, &by_time(late)), "--plan current");
    assert_eq!(report["resolvers"][0]["software"], "knot");
}
