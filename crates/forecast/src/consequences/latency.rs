//! How long clients wait: today as measured, and under a plan by moving a sample of their lookups.

use std::time::Duration;

use dnsgauge_profile::{Bytes, Delivery, Durations, Kind, Leg, Lookups};
use dnsgauge_statistics::{mean, median};
use serde::Serialize;

use super::cache::Refetches;
use super::incoming::STUB_ROUND_TRIP;
use super::joiners::{Fetches, Joiners};
use super::outgoing::{Replays, rounds};
use super::runs::{Outcomes, Run, Runs, Step};
use crate::Outcome;

/// A client's retry that takes this many seconds longer than most has lost a packet.
const STALLED: f64 = 0.2;

/// The times that exchanges take are put into so many classes.
const DURATION_CLASSES: usize = 8;

/// The time that lookups take at the resolver, in milliseconds. Cache hits are among them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct Latency {
    /// The mean.
    pub mean: Option<f64>,
    /// The median.
    pub p50: Option<f64>,
    /// The 95th percentile.
    pub p95: Option<f64>,
    /// The 99th percentile.
    pub p99: Option<f64>,
    /// Whether it leaves out the wait at a limit that is passed, or for keys out of band.
    pub is_lower_bound: bool,
}

/// What a plan changes for lookups.
pub(super) struct Change<'a> {
    /// For today and for the plan.
    pub outcomes: [&'a [Outcomes]; 2],
    pub replays: [&'a Replays; 2],
    /// The seconds that verifying adds to each signed exchange upstream.
    pub verifying: f64,
    pub refetches: Refetches,
}

/// What today's traffic shows of latency.
pub(super) struct LatencyModel<'a> {
    lookups: &'a Lookups,
    /// The seconds from a truncated reply to a client until the response to its retry.
    client_retry: Option<f64>,
}

/// Weights by bin of [`Durations`], and the sum of the seconds. Moving a lookup takes weight away.
struct Weights {
    bins: Vec<f64>,
    seconds: f64,
}

impl<'a> LatencyModel<'a> {
    /// None if no client's query was captured with its response.
    pub fn new(lookups: &'a Lookups, runs: &Runs<'_>) -> Option<Self> {
        let steps = runs.all.iter().flat_map(|run| run.incoming(Leg::Client));
        let retried = steps.filter(|step| step.layout.head.delivery == Delivery::Retried);
        let mut retries = Vec::from_iter(retried.map(|step| step.retry));
        retries.sort_unstable_by(f64::total_cmp);
        let usual = median(&retries).unwrap_or(0.0);
        retries.retain(|&retry| retry < usual + STALLED);
        let model = Self { lookups, client_retry: mean(&retries) };
        (lookups.hits.count() > 0 || lookups.misses.count() > 0).then_some(model)
    }

    /// Whether the time of a client's retry is assumed.
    pub fn assumes_client_round_trip(&self) -> bool {
        self.client_retry.is_none()
    }

    pub fn today(&self) -> Latency {
        let mut all = Weights::of(&self.lookups.hits);
        all.add(&Weights::of(&self.lookups.misses), 1.0);
        all.summary()
    }

    pub fn under(&self, runs: &Runs<'_>, change: &Change<'_>) -> Latency {
        let (mut hits, mut misses) =
            (Weights::of(&self.lookups.hits), Weights::of(&self.lookups.misses));
        let sampled: usize = runs.all.iter().map(|run| run.lookups.len()).sum();
        let weight = self.lookups.exposed as f64 / sampled.max(1) as f64;
        let usual_hit = hits.seconds / (self.lookups.hits.count() as f64).max(1.0);
        // The misses that keys must verify, and the seconds that keys and referrals take to fetch.
        let (mut signed_misses, mut of_keys, mut of_referrals) = (Weights::empty(), vec![], vec![]);
        for (number, run) in runs.all.iter().enumerate() {
            let added = Vec::from_iter(
                (0..run.steps.len()).map(|step| self.added(run, number, step, change)),
            );
            for (step, added) in run.steps.iter().zip(&added).filter(|it| it.0.is_outgoing) {
                match step.kind {
                    Kind::Dnskey => of_keys.push(step.first_try + step.retry + added),
                    Kind::Referral => of_referrals.push(step.first_try + step.retry + added),
                    _ => {}
                }
            }
            let mut fetches = Fetches::new(run);
            let mut chain = Vec::new();
            for &(lookup, first) in &run.lookups {
                chain.clear();
                chain.extend(lookup.chain.iter().map(|&it| first + usize::from(it)));
                let waited = chain.iter().any(|&step| run.steps[step].is_outgoing);
                let (today, sum) =
                    (lookup.latency.seconds(), chain.iter().map(|&it| added[it]).sum());
                (if waited { &mut misses } else { &mut hits }).shift(today, sum, weight);
                if chain.iter().any(|&step| run.steps[step].fetches_signed_answer()) {
                    signed_misses.put((today + sum).max(0.0), weight);
                }
                match fetches.add(&chain, &added) {
                    Some(Joiners { count, wait, were_hits: true }) => {
                        hits.shift(usual_hit, wait, count * weight);
                    }
                    Some(Joiners { count, wait, .. }) => {
                        misses.shift(today + sum, wait, count * weight)
                    }
                    None => {}
                }
            }
        }
        let (hit_count, miss_count) =
            (self.lookups.hits.count() as f64, self.lookups.misses.count() as f64);
        let moved =
            (change.refetches.answers * (hit_count + miss_count)).clamp(-miss_count, hit_count);
        let moved = if hit_count.min(miss_count) > 0.0 { moved } else { 0.0 };
        let mut all = Weights::empty();
        all.add(&hits, 1.0 - moved / hit_count.max(1.0));
        // A full cache also loses keys and referrals, so a miss takes more exchanges than it did.
        let more_misses = 1.0 + moved / miss_count.max(1.0);
        let scale = if moved > 0.0 { (hit_count + miss_count) / more_misses } else { 0.0 };
        let Refetches { keys, referrals, .. } = change.refetches;
        misses.add(&signed_misses.change_by(keys * scale, &mut of_keys), 1.0);
        misses.add(&misses.change_by(referrals * scale, &mut of_referrals), 1.0);
        all.add(&misses, more_misses);
        all.summary()
    }

    /// The seconds that one exchange of a chain adds to its lookup.
    fn added(&self, run: &Run<'_>, number: usize, index: usize, change: &Change<'_>) -> f64 {
        let step = &run.steps[index];
        if !step.is_outgoing {
            let [today, plan] = change.outcomes.map(|outcomes| outcomes[number][step.shape]);
            return self.added_for_client(step, today, plan);
        }
        let fate = |replays: &Replays| replays.fates[number][index].filter(|it| !it.has_failed);
        let over_tcp = match change.replays.map(fate) {
            [Some(today), Some(plan)] => plan.took - today.took,
            [Some(_), None] => -step.retry,
            [None, Some(plan)] => plan.took,
            [None, None] => 0.0,
        };
        let skipped = run.skipped_try(step, &change.outcomes[1][number][step.shape]);
        over_tcp - skipped + if step.is_signed { change.verifying } else { 0.0 }
    }

    /// A retry takes the client two round trips, as the resolver sees it.
    fn added_for_client(&self, step: &Step<'_>, today: Outcome, plan: Outcome) -> f64 {
        let retry = self.client_retry.unwrap_or(2.0 * STUB_ROUND_TRIP);
        let further = |size: Bytes| (rounds(size) - 1.0) * retry / 2.0;
        match (today.tcp, plan.tcp) {
            (None, Some(size)) => retry + further(size),
            (Some(_), None) => -step.retry,
            (Some(today), Some(plan)) => further(plan) - further(today),
            (None, None) => 0.0,
        }
    }
}

impl Weights {
    fn empty() -> Self {
        Self::of(&Durations::default())
    }

    fn of(durations: &Durations) -> Self {
        let mut bins = vec![0.0; Durations::BINS];
        durations.bins().for_each(|(bin, count)| bins[bin] = count as f64);
        Self { bins, seconds: durations.total().as_secs_f64() }
    }

    fn add(&mut self, other: &Self, factor: f64) {
        self.bins.iter_mut().zip(&other.bins).for_each(|(mine, theirs)| *mine += theirs * factor);
        self.seconds += other.seconds * factor;
    }

    fn put(&mut self, seconds: f64, weight: f64) {
        let duration = Duration::from_micros((seconds * 1e6).round() as u64);
        self.bins[Durations::bin(duration)] += weight;
        self.seconds += seconds * weight;
    }

    fn shift(&mut self, today: f64, added: f64, weight: f64) {
        if added != 0.0 {
            self.put(today, -weight);
            self.put((today + added).max(0.0), weight);
        }
    }

    /// What changes if `count` further exchanges are spread over these lookups. Exchanges come whole,
    /// so some lookups take one of the `durations` longer and the others stay as they are.
    fn change_by(&self, count: f64, durations: &mut [f64]) -> Self {
        let mut change = Self::empty();
        let each = count / self.bins.iter().sum::<f64>().max(1.0);
        if each <= 0.0 || durations.is_empty() {
            return change;
        }
        durations.sort_unstable_by(f64::total_cmp);
        for part in durations.chunks(durations.len().div_ceil(DURATION_CLASSES)) {
            let added = mean(part).unwrap_or(0.0) * each.max(1.0);
            let share = each.min(1.0) * part.len() as f64 / durations.len() as f64;
            for (bin, weight) in self.bins.iter().enumerate().filter(|it| *it.1 != 0.0) {
                change.shift(Durations::middle(bin).as_secs_f64(), added, weight * share);
            }
        }
        change
    }

    fn summary(&self) -> Latency {
        let count: f64 = self.bins.iter().sum();
        let quantile = |share: f64| {
            let mut below = 0.0;
            let bin = self.bins.iter().position(|weight| {
                below += weight;
                below >= share * count
            });
            bin.map(|bin| Durations::middle(bin).as_micros() as f64 / 1e3)
        };
        let mean = Some(1e3 * self.seconds.max(0.0) / count);
        Latency {
            mean,
            p50: quantile(0.5),
            p95: quantile(0.95),
            p99: quantile(0.99),
            is_lower_bound: false,
        }
    }
}
