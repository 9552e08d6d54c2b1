//! Losses that are too small to show in a capture's totals, and may still hide its load.

use serde_json::Value;

use crate::support::capture::*;
use crate::support::message::*;
use crate::support::*;

const SECOND: u64 = 1_000_000;

/// One packet in 500 of the demo, later by some microseconds, with another last byte in the
/// resolver's address.
fn thin_sample(seed: u64, micros: u64, last_byte: u8) -> Vec<u8> {
    let (mut frames, mut random) = (lab_run(), fastrand::Rng::with_seed(seed));
    frames.retain(|_| random.u32(..500) == 0);
    // Half of it leaves a few dozen packets.
    frames.truncate(frames.len() / (1 + seed as usize % 2));
    for frame in &mut frames {
        frame.micros += micros;
        for at in [12, 16] {
            if frame.data[at..at + 4] == [127, 0, 0, 53] {
                frame.data[at + 3] = last_byte;
            }
        }
    }
    pcap(RAW_IP, &frames)
}

#[test]
fn a_sample_of_a_few_dozen_packets_is_not_hidden_by_a_whole_file() {
    let scratch = Scratch::new();
    scratch.write("whole", LAB_RUN).run("analyze whole --plan current --save whole.profile").ok();
    // Another resolver, another site with the same address, and the same resolver later.
    for (micros, last_byte) in [(0, 54), (3 * SECOND, 53), (600 * SECOND, 53)] {
        for seed in 0..2 {
            scratch.write("sample", thin_sample(seed, micros, last_byte));
            scratch.run("analyze sample --plan current --save sample.profile").ok();
            for inputs in
                ["whole sample", "whole sample --independent", "whole.profile sample.profile"]
            {
                let report =
                    scratch.run(&format!("analyze {inputs} --plan ed25519 --format json")).json();
                let found = &report["forecasts"][0]["limited_by"];
                assert_eq!(found, "sampled_capture", "{inputs}, {micros} µs later, seed {seed}");
                assert!(warns(&report, "of the captures"));
            }
        }
    }
}

#[test]
fn short_rotated_files_and_a_file_for_each_direction_are_no_samples() {
    let (scratch, frames) =
        (Scratch::new(), Recording::resolver("unbound-512-tcp100-p256").frames());
    let (first, last) = frames.split_at(frames.len() / 2);
    scratch.write("rotated/1", pcap(RAW_IP, first)).write("rotated/2", pcap(RAW_IP, &last[..30]));
    let (responses, queries): (Vec<_>, _) =
        lab_run().into_iter().partition(|it| it.data[20..22] == [0, 53]);
    scratch.write("taps/1", pcap(RAW_IP, &queries)).write("taps/2", pcap(RAW_IP, &responses));
    for inputs in ["rotated", "rotated --independent", "taps"] {
        let report = scratch.run(&format!("analyze {inputs} --plan current --format json")).json();
        assert!(
            report["traffic"]["coverage"]["gap"].is_null() && !warns(&report, "tap lost"),
            "{inputs}"
        );
    }
}

/// 1,000 seconds with 50 exchanges each, but with 400 in second 300. In the second `lossy`, the tap
/// keeps one packet in `one_in`.
fn with_loss_in(lossy: u64, one_in: u32, flags: &str) -> Value {
    let (mut frames, mut random, mut id) = (Vec::new(), fastrand::Rng::with_seed(1), 0u16);
    for second in 0..1000 {
        let count = if second == 300 { 400 } else { 50 };
        for index in 0..count {
            id += 1;
            let micros = (1_700_000_000 + second) * SECOND + index * SECOND / count;
            let exchange = [
                Frame::new(micros, udp(CLIENT, SERVER, &query(id).edns(1232).0)),
                Frame::new(micros + 100, udp(SERVER, CLIENT, &answer(id, 20).edns(1232).0)),
            ];
            frames.extend(
                exchange.into_iter().filter(|_| second != lossy || random.u32(..one_in) == 0),
            );
        }
    }
    analyze(&pcap(RAW_IP, &frames), &format!("--plan ed25519 {flags}"))
}

#[test]
fn a_loss_of_under_one_percent_in_the_busiest_second_gives_no_ok() {
    for one_in in [2, 5, 20] {
        let report = with_loss_in(300, one_in, "");
        assert_eq!(report["forecasts"][0]["limited_by"], "sampled_capture", "{one_in}");
        assert!(warns(&report, "may have been the busiest second"), "{one_in}");
    }
    let stated = with_loss_in(300, 2, "--sample-rate 1");
    assert!(stated["forecasts"][0]["verdict"] == "ok" && warns(&stated, "tap lost"));
}

#[test]
fn a_loss_in_a_quiet_second_keeps_the_verdict() {
    assert_eq!(with_loss_in(500, 2, "")["forecasts"][0]["verdict"], "ok");
}
