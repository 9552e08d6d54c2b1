//! Checks that the seeds and regressions reach their parsers, and runs a short search from them.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use dnsgauge_fuzz::{TARGETS, Target};

const MUTATIONS_PER_SEED: usize = 40;

/// Returns the name, the target and the bytes of each file in a folder of this crate.
fn inputs(folder: &str) -> Vec<(String, Target, Vec<u8>)> {
    let entries = fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join(folder)).unwrap();
    let input = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().unwrap();
        let target = TARGETS.iter().find(|target| is_for(&name, target.0)).unwrap().1;
        (name, target, fs::read(entry.path()).unwrap())
    };
    entries.map(Result::unwrap).map(input).collect()
}

fn is_for(file: &str, target: &str) -> bool {
    file.split('-').next() == Some(target)
}

#[test]
fn every_seed_and_regression_reaches_its_parser() {
    let all = [inputs("seeds"), inputs("found")].concat();
    let refused =
        Vec::from_iter(all.iter().filter(|(_, target, bytes)| !target(bytes)).map(|it| &it.0));
    assert!(refused.is_empty(), "{refused:?}");
}

#[test]
fn every_target_has_a_seed_and_can_refuse_an_input() {
    let seeds = inputs("seeds");
    for (name, target) in TARGETS {
        assert!(seeds.iter().any(|seed| is_for(&seed.0, name)), "{name}");
        assert!(!target(&[]), "{name}");
    }
}

/// Random bytes would stop at the magic number, so this damages valid inputs.
#[test]
fn damaged_seeds_reach_their_parsers_and_upset_none() {
    let mut reached = Vec::new();
    for (name, target, seed) in inputs("seeds") {
        let mut random = fastrand::Rng::with_seed(1);
        for round in 0..MUTATIONS_PER_SEED {
            let mut bytes = seed.clone();
            for _ in 0..1 + round % 3 {
                let at = random.usize(..bytes.len());
                bytes[at] ^= 1 << random.u8(..8);
            }
            if round % 8 == 7 {
                bytes.truncate(random.usize(..bytes.len()));
            }
            if target(&bytes) {
                reached.push(name.clone());
            }
        }
    }
    for (name, _) in TARGETS {
        let count = reached.iter().filter(|seed| is_for(seed, name)).count();
        println!("{name}: {count} damaged seeds were read");
        assert!(count > 0, "{name}");
    }
}
