//! The delay of keys that are out of band (Beernink §8.3).

use std::time::Duration;

use dnsgauge_algorithms::{Catalogue, Plan};
use dnsgauge_net::resolver::Counter;
use dnsgauge_statistics::median;
use dnsgauge_wire::Type;
use serde::Serialize;

use super::settings::{Experiment, Progress};
use crate::hierarchy::{Hierarchy, HierarchySpec, host};
use crate::{KeySetup, KeyTransport, Lab, LabError, Question, Sandbox, Setup};

/// The plan that the others are compared with. Its one key fits a UDP response.
const IN_BAND: &str = "csk=ecdsap256";

/// The root, a TLD and a zone.
const ZONES_ON_PATH: u64 = 3;

/// The times of some resolutions.
#[derive(Clone, Debug, Serialize)]
pub struct Times {
    /// The median.
    pub median_ms: f64,
    /// The 95th percentile, by nearest rank.
    pub p95_ms: f64,
    /// Every time that was measured.
    pub runs_ms: Vec<f64>,
}

/// One plan, transport and distance.
pub struct KeyCase {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The size of each key file.
    pub key_bytes: u32,
    /// How they were fetched.
    pub transport: KeyTransport,
    /// The round-trip time to the key server.
    pub key_rtt_ms: f64,
    /// The times with empty caches and no connection, and then for another name of the same zone.
    pub times: [Times; 2],
}

/// What the experiment measured.
pub struct KeyDelays {
    /// The plan with ordinary keys that the others are compared with.
    pub reference: &'static str,
    /// Its times, cold and warm.
    pub reference_times: [Times; 2],
    /// The cases with out-of-band keys.
    pub cases: Vec<KeyCase>,
}

impl Times {
    fn new(runs_ms: Vec<f64>) -> Self {
        let mut sorted = runs_ms.clone();
        sorted.sort_by(f64::total_cmp);
        let count = sorted.len();
        let median_ms = median(&sorted).unwrap_or(f64::NAN);
        Self { median_ms, p95_ms: sorted[(count * 95).div_ceil(100) - 1], runs_ms }
    }
}

/// Measures each plan over each transport and round trip.
pub fn out_of_band(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plans: &[Plan],
    progress: Progress<'_>,
) -> Result<KeyDelays, LabError> {
    let Experiment { key_transports, key_rtts_ms, .. } = experiment;
    let (total, mut cases) = (plans.len() * key_rtts_ms.len() * key_transports.len(), Vec::new());
    let setup = |key_rtt_ms: f64, keys| {
        let round_trip = Some(Duration::from_secs_f64(key_rtt_ms / 1000.0));
        Setup { keys: KeySetup { round_trip, ..keys }, ..experiment.setup() }
    };
    let in_band = Plan::parse(IN_BAND, &Catalogue::builtin())?;
    // It has the same setup, so that its packets pass through the relay too.
    let reference_times =
        measure(sandbox, experiment, &in_band, setup(key_rtts_ms[0], KeySetup::default()))?;
    for plan in plans {
        let is_padded = plan.algorithms().all(|it| !it.post_quantum && it.modulus_bits.is_none());
        let padded_to = if is_padded { experiment.key_bytes } else { 0 };
        for &key_rtt_ms in key_rtts_ms {
            for &transport in key_transports {
                progress(cases.len(), total);
                let setup =
                    setup(key_rtt_ms, KeySetup { transport, padded_to, ..KeySetup::default() });
                cases.push(KeyCase {
                    plan: plan.to_string(),
                    key_bytes: plan.keys_out_of_band().fold(padded_to, u32::max),
                    transport,
                    key_rtt_ms,
                    times: measure(sandbox, experiment, plan, setup)?,
                });
            }
        }
    }
    Ok(KeyDelays { reference: IN_BAND, reference_times, cases })
}

fn measure(
    sandbox: &Sandbox,
    experiment: &Experiment,
    plan: &Plan,
    setup: Setup,
) -> Result<[Times; 2], LabError> {
    let spec = HierarchySpec { zones: 1, hosts: 2, ..experiment.spec() };
    let mut lab = Lab::start(sandbox, Hierarchy::generate(spec), plan, setup)?;
    let mut runs = [Vec::new(), Vec::new()];
    for _ in 0..experiment.queries * experiment.repeats {
        lab.restart_resolver()?;
        for (number, runs) in runs.iter_mut().enumerate() {
            runs.push(lab.time(&Question::new(host(0, number), Type::A))?.as_secs_f64() * 1000.0);
        }
        // A key that was shared or kept would make the delay look short.
        let expected = ZONES_ON_PATH * plan.keys_out_of_band().count() as u64;
        if let Some(count) = lab.metric(Counter::KeyFetches.name())?.filter(|&it| it != expected) {
            return Err(LabError::UnexpectedFetches { plan: plan.to_string(), count, expected });
        }
    }
    Ok(runs.map(Times::new))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_by_nearest_rank() {
        for (count, expected) in [(1, (1.0, 1.0)), (20, (10.5, 19.0)), (21, (11.0, 20.0))] {
            let times = Times::new((1..=count).rev().map(f64::from).collect());
            assert_eq!((times.median_ms, times.p95_ms), expected);
        }
    }
}
