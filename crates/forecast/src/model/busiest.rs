//! The busiest seconds of the traffic that a Model was fitted to.
//!
//! A fitted line describes a typical window, but the cores fill first in a burst. A window averages
//! the burst away, and a cold cache verifies more for each query during it. The seconds may begin at
//! any moment, as those of the clock can split a burst in two.

use dnsgauge_profile::{Counter, Counters, Leg, Metric, PerLeg, Profile};
use serde::{Deserialize, Serialize};

use crate::{LegForecast, Verifications};

/// What fallbacks are forecast from.
const METRICS: [Metric; 3] = [Metric::Exchanges, Metric::SignedOverUdp, Metric::Fallbacks];

/// One second of traffic, without its time.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub(super) struct BusySecond {
    pub verifications: f64,
    /// All exchanges, the signed ones over UDP, and those that fell back to TCP.
    upstream: [u64; 3],
    /// The same for the client leg.
    client: [u64; 3],
}

impl BusySecond {
    /// Which second is the busiest depends on the plan and the Host, so there is one for each kind
    /// of work. `correction` multiplies the inferred verifications.
    pub fn all(profile: &Profile, today: &Verifications, correction: f64) -> Vec<Self> {
        let of_clock = profile.timeline.buckets().map(|bucket| *bucket.max());
        let seconds = Vec::from_iter(of_clock.chain(profile.busy_spans()));
        let counters = || seconds.iter();
        // The peaks of servers that were captured at different times add up.
        let most = counters().map(|it| today.among(it)).fold(0.0, f64::max);
        let peak = profile.burst(&|it| today.among(it)).unwrap_or(today.peak_per_second);
        let fleet = if most > 0.0 { (peak / most).max(1.0) } else { 1.0 };
        let second = |counters: &Counters| {
            let on = |leg| METRICS.map(|it| (counters[Counter::On(leg, it)] as f64 * fleet) as u64);
            Self {
                verifications: today.among(counters) * fleet * correction,
                upstream: on(Leg::Upstream),
                client: on(Leg::Client),
            }
        };
        let mut busiest = Vec::new();
        for kind in 0..5 {
            let by_work = |a: &Self, b: &Self| a.work()[kind].total_cmp(&b.work()[kind]);
            let found = counters().map(second).max_by(by_work);
            busiest.extend(found.filter(|found| !busiest.contains(found)));
        }
        busiest
    }

    /// Its fallbacks on both legs, under the plan that `legs` are the forecast of.
    pub fn fallbacks(&self, legs: &PerLeg<LegForecast>) -> f64 {
        let on = |leg, counts: [u64; 3]| {
            let mut counters = Counters::default();
            for (metric, count) in METRICS.into_iter().zip(counts) {
                counters[Counter::On(leg, metric)] = count;
            }
            legs[leg].fallbacks_among(leg, &counters)
        };
        on(Leg::Upstream, self.upstream) + on(Leg::Client, self.client)
    }

    pub fn is_possible(&self) -> bool {
        self.work().iter().all(|amount| (0.0..=1e15).contains(amount))
    }

    fn work(&self) -> [f64; 5] {
        let [exchanges, signed, fallbacks] =
            [0, 1, 2].map(|at| self.upstream[at] as f64 + self.client[at] as f64);
        [self.verifications, exchanges, signed, fallbacks, self.verifications + signed]
    }
}
