//! Traffic that is cut into intervals, as `watch --save` cuts it.

use dnsgauge_profile::{Delivery, Leg, Profile, Timestamp};
use dnsgauge_traffic::Stream;
use fastrand::Rng;

use crate::support::capture::*;
use crate::support::*;

/// Saves and loads the Profile of each interval, and merges them.
fn through_intervals(frames: &[Frame], mut ends_interval: impl FnMut() -> bool) -> Profile {
    let (mut stream, mut sum) = (Stream::new(&Default::default()), Profile::default());
    let mut save = |profile: Profile| {
        let mut json = Vec::new();
        profile.write_json(&mut json).unwrap();
        let loaded = Profile::from_json(&json[..]).unwrap();
        assert_eq!(loaded.layouts.total().bytes, loaded.observed.response_bytes);
        // Otherwise a window that starts with it would have no consequences.
        assert!(loaded.whole_service().is_some());
        sum.merge(&loaded).unwrap();
    };
    for frame in frames {
        let time = Timestamp::new(0, frame.micros);
        stream.packet(time, &frame.data);
        if ends_interval() {
            save(stream.cut(Some(time)));
        }
    }
    save(stream.cut(None));
    sum
}

/// The exchanges and bytes of each leg and delivery.
fn totals(profile: &Profile) -> Vec<(u64, u64)> {
    let deliveries = [Delivery::Udp, Delivery::Tcp, Delivery::Truncated, Delivery::Retried];
    let total = |leg, delivery| {
        let rows = profile.layouts.iter();
        rows.filter(|(layout, _)| (layout.head.leg, layout.head.delivery) == (leg, delivery))
            .fold((0, 0), |sum, (_, tally)| (sum.0 + tally.count, sum.1 + tally.bytes))
    };
    Leg::ALL.iter().flat_map(|&leg| deliveries.map(|delivery| total(leg, delivery))).collect()
}

#[test]
fn intervals_cut_anywhere_merge_to_the_totals_of_the_whole() {
    let frames = lab_run();
    let is_truncated = |frame: &Frame| frame.data[9] == 17 && frame.data[30] & 0x82 == 0x82;
    let truncated = Vec::from_iter((100..frames.len()).filter(|&at| is_truncated(&frames[at])));
    for seed in 0..12 {
        let mut random = Rng::with_seed(seed);
        // Around a truncated reply, with a tenth of the packets lost so that some retries are too.
        let middle = truncated[random.usize(..truncated.len())];
        let stretch = frames[middle - 100..].iter().take(300).filter(|_| random.u8(..10) > 0);
        // The first seconds are held back to learn their order, so it has to last much longer.
        let times = (frames[0].micros..).step_by(50_000);
        let stretch =
            Vec::from_iter(times.zip(stretch).map(|(at, it)| Frame::new(at, it.data.clone())));
        let whole = through_intervals(&stretch, || false);
        let one_in = [1, 3, 40][seed as usize % 3];
        let parts = through_intervals(&stretch, || random.usize(..one_in) == 0);
        assert_eq!(parts.observed, whole.observed, "seed {seed}");
        assert_eq!(totals(&parts), totals(&whole), "seed {seed}");
    }
}

#[test]
fn a_later_interval_has_the_length_and_the_verdict_of_its_packets() {
    let frames = lab_run();
    let (mut stream, mut last) = (Stream::new(&Default::default()), (Profile::default(), &[][..]));
    for part in frames.chunks_exact(frames.len() / 4).take(3) {
        part.iter().for_each(|frame| stream.packet(Timestamp::new(0, frame.micros), &frame.data));
        last = (stream.cut(part.last().map(|frame| Timestamp::new(0, frame.micros))), part);
    }
    let mut saved = Vec::new();
    last.0.write_json(&mut saved).unwrap();
    let flags = "--plan current --resolver unbound";
    let [live, alone] = [saved, pcap(RAW_IP, last.1)].map(|input| analyze(&input, flags));
    let [found, wanted] = [&live, &alone].map(|it| number(&it["traffic"]["seconds"]));
    assert!((found - wanted).abs() < 0.1, "{found} for {wanted}");
    assert_eq!(live["today"]["verdict"], "ok");
}

#[test]
fn intervals_of_version_1_open_alone_and_together() {
    let scratch = Scratch::new();
    let folder = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/data/cases/watch-profiles");
    for (at, file) in std::fs::read_dir(folder).unwrap().enumerate() {
        scratch.write(&format!("saved/{at}"), std::fs::read(file.unwrap().path()).unwrap());
        // What was saved again in today's version must open too.
        scratch.run(&format!("merge saved/{at} -o again-{at}")).ok();
        scratch.run(&format!("analyze again-{at}")).ok();
    }
    scratch.run("analyze saved --save saved/sum").refused(&["saved/sum", "outside that folder"]);
    for inputs in ["saved", "again-0 again-1 again-2"] {
        let report = scratch.run(&format!("analyze {inputs} --format json")).json();
        let observed =
            ["queries", "responses", "response_bytes"].map(|key| &report["observed"][key]);
        assert_eq!(observed, [2, 2, 5000]);
        assert_eq!(report["today"]["upstream"]["response_bytes"], 5000);
        assert!(!warns(&report, "span the edge"));
    }
}
