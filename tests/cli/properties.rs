//! Seeded properties.

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_capture::{Input, ReadError};
use dnsgauge_forecast::{Analysis, Scope, Settings};
use dnsgauge_profile::{Bytes, Leg, Profile};
use fastrand::Rng;

use crate::support::capture::*;

fn read(capture: Vec<u8>) -> Result<Profile, ReadError> {
    dnsgauge_traffic::read(
        &[Input::Memory("capture".into(), capture.into())],
        &Default::default(),
        &mut |_| {},
    )
}

fn analysis(profile: &Profile, plans: &[&str], settings: &Settings) -> Analysis {
    let catalogue = Catalogue::builtin();
    let plans: Vec<_> = plans.iter().map(|plan| Plan::parse(plan, &catalogue).unwrap()).collect();
    Analysis::new(profile, &plans, &Default::default(), settings)
}

/// A random stretch of the demo, with some packets lost, repeated or cut.
fn lossy_sample(frames: &[Frame], random: &mut Rng) -> Vec<Frame> {
    let start = random.usize(..frames.len() - 1500);
    let mut sample = Vec::new();
    for frame in &frames[start..start + 1500] {
        match random.u8(..20) {
            0 => {}
            1 => sample.extend([frame.clone(), frame.clone()]),
            2 => sample.push(frame.snapped(random.usize(..300))),
            _ => sample.push(frame.clone()),
        }
    }
    sample
}

fn mutate(bytes: &mut [u8], random: &mut Rng) {
    for _ in 0..random.usize(1..4).min(bytes.len()) {
        let special = [0, 1, 12, 41, 46, 48, 0x3f, 0x80, 0xc0, 0xff];
        bytes[random.usize(..bytes.len())] =
            if random.bool() { random.u8(..) } else { special[random.usize(..10)] };
    }
}

#[track_caller]
fn assert_current_is_observed(profile: &Profile) {
    let legs = &analysis(profile, &["current"], &Settings::default()).forecasts[0].legs;
    assert_eq!(
        legs.upstream.response_bytes + legs.client.response_bytes,
        profile.observed.response_bytes
    );
    assert!(
        legs.upstream.tcp_fallbacks + legs.client.tcp_fallbacks <= profile.observed.responses_tc
    );
    // Tallies carry the observed bytes, so this checks that the response layouts give them too.
    let from_layouts = profile
        .layouts
        .iter()
        .map(|(layout, tally)| (layout.size() + layout.head.truncated).count() * tally.count);
    assert_eq!(from_layouts.sum::<u64>(), profile.observed.response_bytes);
}

#[test]
fn current_reproduces_the_observed_bytes() {
    let frames = lab_run();
    for seed in 0..30 {
        assert_current_is_observed(
            &read(pcap(RAW_IP, &lossy_sample(&frames, &mut Rng::with_seed(seed)))).unwrap(),
        );
    }
}

#[test]
fn the_algorithm_in_use_changes_nothing_and_larger_ones_never_help() {
    let frames = lab_run();
    for seed in 0..10 {
        let profile =
            read(pcap(RAW_IP, &lossy_sample(&frames, &mut Rng::with_seed(seed)))).unwrap();
        let plans = [
            "unsigned",
            "ecdsap256",
            "rsa2048",
            "rsa4096",
            "falcon512",
            "mldsa44",
            "ecdsap256+mldsa44",
        ];
        let result = analysis(&profile, &plans, &Settings::default());
        assert_eq!(result.forecasts[1].legs, result.today.legs);
        for leg in Leg::ALL {
            assert!(
                result
                    .forecasts
                    .iter()
                    .map(|forecast| forecast.legs[leg].tcp_fallbacks)
                    .is_sorted()
            );
        }
    }
}

#[test]
fn merging_is_associative_and_commutative() {
    let frames = lab_run();
    let merged = |a: &Profile, b: &Profile| {
        let mut sum = a.clone();
        sum.merge(b).unwrap();
        sum
    };
    for seed in 0..10 {
        let mut random = Rng::with_seed(seed);
        let [a, b, c] =
            [(); 3].map(|()| read(pcap(RAW_IP, &lossy_sample(&frames, &mut random))).unwrap());
        let sum = merged(&merged(&a, &b), &c);
        assert!(
            sum == merged(&a, &merged(&b, &c)) && sum == merged(&merged(&c, &a), &b),
            "seed {seed}"
        );
        assert_eq!(
            sum.observed.queries,
            a.observed.queries + b.observed.queries + c.observed.queries
        );
    }
}

#[test]
fn mutated_packets_never_panic() {
    let mut frames = short_run();
    let split = |(id, frame): (u16, &Frame)| fragments(&frame.data, id, 64, id % 2 == 0);
    let pieces: Vec<_> = (0..40).zip(&frames).flat_map(split).collect();
    frames.extend(timed(pieces));
    for seed in 0..150 {
        let (mut random, mut frames) = (Rng::with_seed(seed), frames.clone());
        frames.iter_mut().for_each(|frame| mutate(&mut frame.data, &mut random));
        let profile = read(pcap(RAW_IP, &frames)).unwrap();
        assert_current_is_observed(&profile);
        let scope = Scope { tld: random.bool(), ..Scope::default() };
        let settings = Settings {
            udp_limit: Some(Bytes(random.u32(512..5000))),
            scope,
            ..Settings::default()
        };
        analysis(&profile, &["unsigned", "csk=redgemss128+ksk=picnic,zsk=dsa"], &settings);
        let mut json = Vec::new();
        profile.write_json(&mut json).unwrap();
        assert!(Profile::from_json(&json[..]).unwrap() == profile, "seed {seed}");
    }
}

#[test]
fn mutated_files_never_panic() {
    let frames = &short_run()[..6];
    let mut usable = 0;
    for seed in 0..400 {
        let mut random = Rng::with_seed(seed);
        let mut file = if seed % 2 == 0 {
            pcap(RAW_IP, frames)
        } else {
            pcapng(RAW_IP, frames, random.bool())
        };
        mutate(&mut file[..200], &mut random);
        usable += read(file).map(|profile| assert_current_is_observed(&profile)).iter().count();
    }
    assert!((100..400).contains(&usable));
}
