//! What larger records do to a resolver's cache, and the further exchanges that follow.
//!
//! The sample of requests is replayed twice, with today's sizes and with the plan's. Only the
//! difference is used, so what the replay gets wrong about today stays out of the forecast.

mod lru;
mod replay;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Requests, RrSet};
use dnsgauge_software::{CacheOverhead, Limits, Part, Program};
use serde::Serialize;

use self::replay::{CacheRules, Log, Misses, Sample};
use super::machines::{LimitBasis, Machine, Machines};
use crate::Scope;
use crate::size::resized;

/// A sample with fewer RRsets says nothing of the whole.
const LEAST_SAMPLED: usize = 200;

/// The bytes of a usual owner name, and of the fields of a record on the wire that a cache omits.
const OWNER: f64 = 20.0;
const RECORD_HEADER: f64 = 12.0;

/// The cache is taken to evict today if this share of its exchanges, and at least so many, come
/// early. A replay of the inferred size must then be right about this share of its evictions.
const EVICTING: (f64, f64) = (0.02, 10.0);
const LEAST_PRECISION: f64 = 0.3;

/// A stated size within this factor of the inferred one is the size that the cache has today.
const SAME_SIZE: f64 = 1.4;

/// The working set is still growing if it gains this share in the last quarter of the capture.
const GROWING: f64 = 0.05;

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
    /// The share of lookups that turn from hits into misses.
    pub new_misses: f64,
    /// The exchanges as a multiple, if the cache is as small as the capture allows.
    pub factor_at_most: f64,
}

/// The resolvers of one software, which are taken to have caches of one size.
struct Group {
    limits: Limits,
    logs: Vec<usize>,
    /// In bytes that entries can fill: today, under a plan, and the least that is possible.
    today: f64,
    planned: f64,
    least: f64,
    basis: LimitBasis,
    misses: Misses,
}

pub(super) struct CacheModel {
    sample: Sample,
    groups: Vec<Group>,
    scope: Scope,
    /// Today's hit ratio, and the lookups that it is of.
    hits: Option<(f64, f64)>,
    is_growing: bool,
}

impl CacheModel {
    pub fn new(
        requests: &Requests,
        machines: &Machines,
        scope: Scope,
        hits: Option<(f64, f64)>,
    ) -> Option<Self> {
        let sample = Sample::new(requests);
        if sample.logs.is_empty() || sample.weight > 1.0 && sample.entries.len() < LEAST_SAMPLED {
            return None;
        }
        let mut groups: Vec<Group> = Vec::new();
        for (index, &(resolver, _)) in sample.logs.iter().enumerate() {
            let Machine { limits, .. } = machines.resolvers[machines.resolver_at(resolver)];
            match groups.iter_mut().find(|group| group.limits.program == limits.program) {
                Some(group) => group.logs.push(index),
                None => groups.push(Group::new(limits, index)),
            }
        }
        let mut model = Self { sample, groups: Vec::new(), scope, hits, is_growing: false };
        for mut group in groups {
            let sizes = model.sizes(&group.limits, &Plan::Current);
            let (bytes, is_growing) = model.working_set(&group, &sizes);
            model.calibrate(&mut group, &sizes, bytes);
            model.is_growing |= is_growing;
            model.groups.push(group);
        }
        Some(model)
    }

    /// Whether the capture is too short to show the whole working set.
    pub fn is_growing(&self) -> bool {
        self.is_growing
    }

    /// The size that the busiest resolver's cache is taken to have, and how that is known.
    pub fn limit(&self, program: Program) -> Option<(Option<u64>, LimitBasis)> {
        let group = self.groups.iter().find(|it| it.limits.program == program)?;
        let bytes = match group.basis {
            LimitBasis::Stated | LimitBasis::Default => group.limits.cache_bytes.value,
            _ => Some((group.least / group.limits.cache_usable_share) as u64),
        };
        Some((bytes, group.basis))
    }

    /// `is_today` leaves out a stated size that the cache does not have yet.
    pub fn forecast(&self, plan: &Plan, is_today: bool) -> CacheEffect {
        let (mut bytes, mut exchanges, mut lookups) = (0.0, [0.0; 3], 0.0);
        for group in &self.groups {
            let sizes = self.sizes(&group.limits, plan);
            bytes = self.working_set(group, &sizes).0.max(bytes);
            let at = |capacity| {
                if is_today { group.misses } else { self.misses(group, &sizes, capacity) }
            };
            let misses = at(group.planned);
            let most = if group.least < group.planned { at(group.least) } else { misses };
            let counts = [group.misses, misses, most].map(|it| it.exchanges);
            exchanges = std::array::from_fn(|index| exchanges[index] + counts[index]);
            lookups += (misses.lookups - group.misses.lookups) * self.sample.weight;
        }
        let factor = |count: f64| (exchanges[0] > 0.0).then(|| count / exchanges[0]);
        let new_misses = self.hits.map_or(0.0, |(_, all)| lookups / all);
        let limit = self.limit(self.groups[0].limits.program);
        let summary = CacheUse {
            bytes: Some(bytes as u64),
            hit_ratio: self.hits.map(|(ratio, _)| (ratio - new_misses).clamp(0.0, 1.0)),
            limit: limit.filter(|it| it.1 != LimitBasis::AtLeast).and_then(|it| it.0),
            exchanges_factor: factor(exchanges[1]),
            is_lower_bound: self.is_growing,
        };
        CacheEffect { summary, new_misses, factor_at_most: factor(exchanges[2]).unwrap_or(1.0) }
    }

    /// The size of each entry under a plan. A client's copy gets the mean signatures of the others.
    fn sizes(&self, limits: &Limits, plan: &Plan) -> Vec<f64> {
        let size =
            |set: &RrSet| entry_size(set, resized(set, plan, self.scope), limits.cache_overhead);
        let sizes = Vec::from_iter(self.sample.entries.iter().map(|it| size(&it.layout)));
        let rows = || self.sample.entries.iter().zip(&sizes);
        let fetched = rows().filter(|it| it.0.is_fetched && it.0.layout.required);
        let signatures =
            fetched.clone().map(|it| it.1[1]).sum::<f64>() / fetched.count().max(1) as f64;
        let total = |(entry, size): (&dnsgauge_profile::CachedRrSet, &[f64; 2])| {
            let is_bare = !entry.is_fetched && entry.layout.signatures.total() == 0;
            size[0] + if is_bare { signatures } else { size[1] }
        };
        rows().map(total).collect()
    }

    fn logs<'a>(&'a self, group: &'a Group) -> impl Iterator<Item = &'a Log> {
        group.logs.iter().map(|&index| &self.sample.logs[index].1)
    }

    /// The bytes of the fullest cache, and whether they were still growing.
    fn working_set(&self, group: &Group, sizes: &[f64]) -> (f64, bool) {
        let peak = |bytes: &[f64]| bytes.iter().copied().fold(0.0, f64::max);
        let of_log = |log| {
            let bytes = self.sample.working_set(log, sizes);
            (peak(&bytes), peak(&bytes) > (1.0 + GROWING) * peak(&bytes[..bytes.len() * 3 / 4]))
        };
        self.logs(group).map(of_log).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }

    /// Without its clients, a resolver shows only its misses, and no other size can be tried.
    fn misses(&self, group: &Group, sizes: &[f64], capacity: f64) -> Misses {
        let largest_answer =
            group.limits.largest_cache_entry.value.map_or(f64::INFINITY, f64::from);
        // Unbound has a cache of its own for keys.
        let holds_keys = group.limits.program != Program::Unbound;
        let rules = CacheRules { sizes, capacity, largest_answer, holds_keys };
        self.sample
            .replay(self.logs(group).filter(|log| log.has_both_legs()).map(|log| (log, rules)))
    }

    /// Finds the size of today's cache: the one that explains the early fetches, if there are any.
    fn calibrate(&self, group: &mut Group, sizes: &[f64], working_set: f64) {
        let ample = self.misses(group, sizes, f64::INFINITY);
        let is_enough = |count: f64| count >= EVICTING.1.max(EVICTING.0 * ample.exchanges);
        let stated = group.planned;
        if is_enough(ample.early_fetches) {
            let (mut small, mut large) = (working_set / 64.0, working_set * 4.0);
            for _ in 0..9 {
                let middle = (small * large).sqrt();
                let evicts_more = self.misses(group, sizes, middle).evicted > ample.early_fetches;
                *(if evicts_more { &mut small } else { &mut large }) = middle;
            }
            let found = self.misses(group, sizes, large);
            // Prefetching, ECS and split caches also fetch early, but not what was used longest ago.
            if found.evicted > 0.0 && found.evicted_and_fetched >= LEAST_PRECISION * found.evicted {
                let is_same = (stated / large).max(large / stated) < SAME_SIZE;
                if group.basis != LimitBasis::Stated && !is_same {
                    group.basis = LimitBasis::Inferred;
                }
                let planned =
                    if group.basis == LimitBasis::Stated && !is_same { stated } else { large };
                (group.today, group.planned, group.least, group.misses) =
                    (large, planned, planned, found);
                return;
            }
        }
        group.misses = self.misses(group, sizes, stated);
        if is_enough(group.misses.evicted) {
            // Today's cache loses nothing, so it is larger than this.
            (group.today, group.misses) = (f64::INFINITY, ample);
            if group.basis != LimitBasis::Stated {
                (group.planned, group.least) = (f64::INFINITY, working_set.max(stated));
                group.basis = LimitBasis::AtLeast;
            }
        }
    }
}

impl Group {
    fn new(limits: Limits, log: usize) -> Self {
        let size = limits.cache_bytes;
        let usable = size.value.map_or(f64::INFINITY, |it| it as f64 * limits.cache_usable_share);
        let basis = if size.is_stated { LimitBasis::Stated } else { LimitBasis::Default };
        let (today, planned, least) = (usable, usable, usable);
        Self { limits, logs: vec![log], today, planned, least, basis, misses: Misses::default() }
    }
}

/// The bytes that a cache needs for an RRset's records, and for its RRSIGs.
fn entry_size(set: &RrSet, part: Part, overhead: CacheOverhead) -> [f64; 2] {
    // A layout does not count its records. Most RRsets have one or two, of 16 to 40 bytes.
    let records = f64::from(set.keys.total()).max(f64::from(set.data.0 / 24).clamp(1.0, 3.0));
    let stored = |bytes: Bytes, count: f64, fixed: f64| match bytes {
        Bytes(0) => 0.0,
        _ => fixed + f64::from(bytes.0) + count * (f64::from(overhead.per_record) - RECORD_HEADER),
    };
    [
        stored(part.records, records, OWNER + f64::from(overhead.per_rrset)),
        stored(part.signatures, set.signatures.total().into(), overhead.per_signed_rrset.into()),
    ]
    .map(|bytes| bytes.max(0.0))
}
