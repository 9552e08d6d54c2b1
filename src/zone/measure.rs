//! Signing a zone for real, to check the forecast of its signing time.

use std::time::Instant;

use dnsgauge_algorithms::Plan;
use dnsgauge_signing::{Key, SignError, Signer};
use dnsgauge_wire::Validity;
use dnsgauge_zone::PackedZone;
use dnsgauge_zone::dnssec::{Denial, Stripped};
use dnsgauge_zone::out_of_band::{Hosting, Location};

use crate::error::Error;
use crate::monitor::{Monitor, Stage};

/// The seconds that the signatures alone take, or why the signer refuses this plan.
pub(super) fn signing_seconds(
    zone: &PackedZone,
    stripped: &Stripped,
    plan: &Plan,
    denial: &Denial,
    monitor: &Monitor,
) -> Result<Result<f64, SignError>, Error> {
    let nowhere = Location { url: "https://keys.invalid".into(), hints: Vec::new() };
    let hosting = Hosting { folders: vec![nowhere], padded_to: 0 };
    let keys =
        match monitor.run(Stage::MakingKeys, |_| Ok(Key::generate_all(plan, &[], &hosting)))? {
            Ok(keys) => keys,
            Err(refusal) => return Ok(Err(refusal)),
        };
    let mut zone = zone.unpack();
    let signer =
        Signer::new(zone.origin(), &keys, Validity { inception: 0, expiration: 1, jitter: 0 });
    let prepared = monitor
        .run(Stage::MakingChain, |_| Ok(signer.prepare(&mut zone, stripped, &[], denial)))?;
    monitor.run(Stage::Signing, |stage| {
        let (names, started) = (zone.nodes().len(), Instant::now());
        let signed = prepared.and_then(|_| {
            Ok(signer.sign_and_discard(&zone, &mut |done| stage.count(done, names))?)
        });
        Ok(signed.map(|_| started.elapsed().as_secs_f64()))
    })
}
