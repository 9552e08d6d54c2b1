//! Fuzzes the target that `TARGET` names. `scripts/fuzz.py` builds and runs it.
#![no_main]

use std::sync::LazyLock;

static TARGET: LazyLock<dnsgauge_fuzz::Target> = LazyLock::new(|| {
    let name = std::env::var("TARGET").expect("TARGET is set");
    dnsgauge_fuzz::TARGETS.iter().find(|it| it.0 == name).expect("TARGET names a target").1
});

libfuzzer_sys::fuzz_target!(|data: &[u8]| {
    TARGET(data);
});
