//! The inputs that once made a target fail, and a short seeded search.
#![allow(clippy::unwrap_used)]

use std::fs;
use std::path::Path;

use dnsgauge_fuzz::TARGETS;

#[test]
fn what_was_found_stays_mended() {
    for entry in fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("found")).unwrap() {
        let path = entry.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap().split('-').next().unwrap();
        println!("{}", path.display());
        TARGETS.iter().find(|target| target.0 == name).unwrap().1(&fs::read(&path).unwrap());
    }
}

#[test]
fn noise_upsets_no_target() {
    let mut random = fastrand::Rng::with_seed(1);
    for (_, target) in TARGETS {
        for length in 0..100 {
            target(&Vec::from_iter(std::iter::repeat_with(|| random.u8(..)).take(length)));
        }
    }
}
