//! What larger records do to a resolver's cache, and the further exchanges that follow.
//!
//! The sample of requests is replayed twice, with today's sizes and with the plan's. Only the
//! difference is used, so what the replay gets wrong about today stays out of the forecast.

mod capacity;
mod lru;
mod replay;
mod restarts;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::Requests;
use dnsgauge_software::Program;
use serde::Serialize;

use self::capacity::Caches;
use self::replay::Sample;
use super::machines::{LimitBasis, Machines};
use crate::adoption::Reach;

/// A sample with fewer RRsets says nothing of the whole.
const LEAST_SAMPLED: usize = 200;

/// A resolver's cache. For several resolvers, bytes are those of the fullest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct CacheUse {
    /// What the RRsets that have not expired take at most, by the software's own accounting.
    pub bytes: Option<u64>,
    /// The share of lookups that wait for no server, in the cache that there is.
    pub hit_ratio: Option<f64>,
    /// The size of that cache, if it is known.
    pub limit: Option<u64>,
    /// The upstream exchanges as a multiple of those with today's hit ratio.
    pub exchanges_factor: Option<f64>,
    /// Whether the capture is too short to show the whole working set.
    pub is_lower_bound: bool,
}

/// What a plan does to the cache.
#[derive(Clone, Copy)]
pub(super) struct CacheEffect {
    pub summary: CacheUse,
    pub refetches: Refetches,
    /// The exchanges as a multiple, if the cache is as small as the capture allows.
    pub factor_at_most: f64,
}

/// What a plan makes a resolver fetch again, for each lookup. With more room, they are negative.
#[derive(Clone, Copy, Default)]
pub(super) struct Refetches {
    /// Each of these turns a hit into a miss.
    pub answers: f64,
    /// These two make a miss take longer.
    pub referrals: f64,
    pub keys: f64,
}

pub(super) struct CacheModel {
    /// The busiest first.
    caches: Vec<Caches>,
    /// Today's hit ratio, and the lookups that it is of.
    hits: Option<(f64, f64)>,
}

impl CacheModel {
    pub fn new(requests: &Requests, machines: &Machines, hits: Option<(f64, f64)>) -> Option<Self> {
        let program_at = |address| machines.resolvers[machines.resolver_at(address)].limits.program;
        let mut caches: Vec<Caches> = Vec::new();
        for limits in machines.resolvers.iter().map(|it| it.limits) {
            if caches.iter().all(|known| known.limits.program != limits.program) {
                let sample = Sample::new(
                    requests,
                    |it| program_at(it) == limits.program,
                    limits.copies_denials,
                );
                caches.extend((!sample.logs.is_empty()).then(|| Caches::new(limits, sample)));
            }
        }
        let is_enough = requests.level == 0 || requests.rrsets.len() >= LEAST_SAMPLED;
        (is_enough && !caches.is_empty()).then_some(Self { caches, hits })
    }

    /// Whether the capture is too short to show the whole working set.
    pub fn is_growing(&self) -> bool {
        self.caches.iter().any(|it| it.is_growing)
    }

    /// The size that a program's cache is taken to have, and how that is known.
    pub fn limit(&self, program: Program) -> Option<(Option<u64>, LimitBasis)> {
        self.caches.iter().find(|it| it.limits.program == program).map(Caches::limit)
    }

    /// `is_today` leaves out a stated size that the cache does not have yet.
    pub fn forecast(
        &self,
        (plan, reach): (&Plan, Reach<'_>),
        machines: &Machines,
        is_today: bool,
    ) -> CacheEffect {
        let limits_of = |caches: &Caches| {
            let mut all = machines.resolvers.iter().map(|it| it.limits);
            all.find(|it| it.program == caches.limits.program).unwrap_or(caches.limits)
        };
        let (mut bytes, mut exchanges, mut refetches) = (0.0, [0.0; 3], Refetches::default());
        for it in &self.caches {
            let sizes = it.sizes(plan, reach);
            bytes = it.working_set(&sizes).0.max(bytes);
            let limits = limits_of(it);
            let at = |capacity| {
                if is_today { it.today } else { it.misses_under(limits, &sizes, capacity) }
            };
            let [least, capacity] = it.capacities(limits);
            let misses = at(capacity);
            let most = if least < capacity { at(least) } else { misses };
            let counts = [it.today, misses, most].map(|it| it.exchanges);
            exchanges = std::array::from_fn(|index| exchanges[index] + counts[index]);
            let weight = self.hits.map_or(0.0, |(_, lookups)| it.sample.weight / lookups);
            refetches.answers += (misses.lookups - it.today.lookups) * weight;
            refetches.referrals += (misses.referrals - it.today.referrals) * weight;
            refetches.keys += (misses.keys - it.today.keys) * weight;
        }
        let factor = |count: f64| (exchanges[0] > 0.0).then(|| count / exchanges[0]);
        let (limit, basis) = self.caches[0].limit();
        let summary = CacheUse {
            bytes: Some(bytes as u64),
            hit_ratio: self.hits.map(|(ratio, _)| (ratio - refetches.answers).clamp(0.0, 1.0)),
            limit: limit.filter(|_| basis != LimitBasis::AtLeast),
            exchanges_factor: factor(exchanges[1]),
            is_lower_bound: self.is_growing(),
        };
        CacheEffect { summary, refetches, factor_at_most: factor(exchanges[2]).unwrap_or(1.0) }
    }
}
