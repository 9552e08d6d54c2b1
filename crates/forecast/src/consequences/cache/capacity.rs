//! The caches of one software: what their entries take, and how much they have room for.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, CachedRrSet, RrSet};
use dnsgauge_software::{CacheOverhead, Limits, Part, Program};

use super::replay::{CacheRules, Misses, Sample};
use crate::LimitBasis;
use crate::adoption::Reach;
use crate::size::cached;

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

/// The resolvers of one software, which are taken to have caches of one size.
pub(super) struct Caches {
    pub limits: Limits,
    pub sample: Sample,
    /// The bytes that entries can fill under a plan, and the least that the capture allows.
    pub capacity: f64,
    pub least_capacity: f64,
    basis: LimitBasis,
    /// The replay of today's sizes in today's cache.
    pub today: Misses,
    pub is_growing: bool,
}

impl Caches {
    pub fn new(limits: Limits, sample: Sample) -> Self {
        let size = limits.cache_bytes;
        let capacity = size.value.map_or(f64::INFINITY, |it| it as f64 * limits.cache_usable_share);
        let basis = if size.is_stated { LimitBasis::Stated } else { LimitBasis::Default };
        let (least_capacity, today) = (capacity, Misses::default());
        let mut caches =
            Self { limits, sample, capacity, least_capacity, basis, today, is_growing: false };
        caches.calibrate();
        caches
    }

    /// The value of the setting, and how it is known.
    pub fn limit(&self) -> (Option<u64>, LimitBasis) {
        let bytes = match self.basis {
            LimitBasis::Stated | LimitBasis::Default => self.limits.cache_bytes.value,
            _ => Some((self.least_capacity / self.limits.cache_usable_share) as u64),
        };
        (bytes, self.basis)
    }

    /// The size of each entry under a plan. A client's copy gets the mean signatures of the others.
    pub fn sizes(&self, plan: &Plan, reach: Reach<'_>) -> Vec<f64> {
        let (rrsets, overhead) = (&self.sample.rrsets, self.limits.cache_overhead);
        let parts = Vec::from_iter(rrsets.iter().enumerate().map(|(index, it)| {
            let waits = reach.rrset_waits(&it.layout, self.sample.zones[index], index);
            cached(&it.layout, plan, reach.scope_if(waits))
        }));
        let sizes = Vec::from_iter(
            rrsets.iter().zip(&parts).map(|(it, &part)| entry_size(&it.layout, part, overhead)),
        );
        let fetched =
            rrsets.iter().zip(&sizes).filter(|it| it.0.is_fetched && it.0.layout.required);
        let signatures =
            fetched.clone().map(|it| it.1[1]).sum::<f64>() / fetched.count().max(1) as f64;
        let of_rrset = |(entry, size): (&CachedRrSet, &[f64; 2])| {
            let is_bare = !entry.is_fetched && entry.layout.signatures.total() == 0;
            size[0] + if is_bare { signatures } else { size[1] }
        };
        let of_copies = |copied: &Vec<usize>| {
            let bytes = copied.iter().map(|&it| f64::from(parts[it].size().0) + OWNER);
            OWNER + f64::from(overhead.per_rrset) + bytes.sum::<f64>()
        };
        rrsets
            .iter()
            .zip(&sizes)
            .map(of_rrset)
            .chain(self.sample.copies.iter().map(of_copies))
            .collect()
    }

    /// The bytes of the fullest cache, and whether they were still growing.
    pub fn working_set(&self, sizes: &[f64]) -> (f64, bool) {
        let peak = |bytes: &[f64]| bytes.iter().copied().fold(0.0, f64::max);
        let of_log = |log| {
            let bytes = self.sample.working_set(log, sizes);
            (peak(&bytes), peak(&bytes) > (1.0 + GROWING) * peak(&bytes[..bytes.len() * 3 / 4]))
        };
        self.sample.logs.iter().map(of_log).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default()
    }

    /// The least bytes that entries can fill, and the estimate. `limits` may have another size.
    pub fn capacities(&self, limits: Limits) -> [f64; 2] {
        match limits.cache_bytes.value.filter(|_| limits.cache_bytes != self.limits.cache_bytes) {
            Some(size) => [size as f64 * limits.cache_usable_share; 2],
            None => [self.least_capacity, self.capacity],
        }
    }

    fn misses(&self, sizes: &[f64], capacity: f64) -> Misses {
        self.misses_under(self.limits, sizes, capacity)
    }

    pub fn misses_under(&self, limits: Limits, sizes: &[f64], capacity: f64) -> Misses {
        let largest_answer = limits.largest_cache_entry.value.map_or(f64::INFINITY, f64::from);
        // Unbound has a cache of its own for keys.
        let holds_keys = self.limits.program != Program::Unbound;
        let reorders_after = self.limits.cache_reorders_after.as_secs_f64();
        self.sample.replay(CacheRules {
            sizes,
            capacity,
            largest_answer,
            holds_keys,
            reorders_after,
        })
    }

    /// Sets today's misses, and corrects the capacity where the capture contradicts it.
    fn calibrate(&mut self) {
        let (sizes, is_stated) =
            (self.sizes(&Plan::Current, Reach::default()), self.basis == LimitBasis::Stated);
        let working_set;
        (working_set, self.is_growing) = self.working_set(&sizes);
        let ample = self.misses(&sizes, f64::INFINITY);
        let is_notable = |count: f64| count >= EVICTING.1.max(EVICTING.0 * ample.exchanges);
        if is_notable(ample.early_fetches)
            && let Some((capacity, misses)) = self.explain(&sizes, ample.early_fetches, working_set)
        {
            let is_same = (self.capacity / capacity).max(capacity / self.capacity) < SAME_SIZE;
            if is_same || !is_stated {
                (self.capacity, self.least_capacity) = (capacity, capacity);
                self.basis = if is_same { self.basis } else { LimitBasis::Inferred };
            }
            self.today = misses;
            return;
        }
        self.today = self.misses(&sizes, self.capacity);
        if is_notable(self.today.evicted - ample.early_fetches) {
            // Today's cache loses nothing like that, so it is larger.
            self.today = ample;
            if !is_stated {
                (self.capacity, self.least_capacity) =
                    (f64::INFINITY, working_set.max(self.capacity));
                self.basis = LimitBasis::AtLeast;
            }
        }
    }

    /// The capacity that evicts as many answers as were fetched early, if it evicts the same ones.
    /// Prefetching, ECS and split caches also fetch early, but not what was used longest ago.
    fn explain(
        &self,
        sizes: &[f64],
        early_fetches: f64,
        working_set: f64,
    ) -> Option<(f64, Misses)> {
        // In a tiny cache answers are too young to count as evicted, so the search comes from above.
        let evicts_more = |capacity| self.misses(sizes, capacity).evicted > early_fetches;
        let mut small = (-1..8)
            .map(|halvings| working_set / f64::from(halvings).exp2())
            .find(|&it| evicts_more(it))?;
        let mut large = 2.0 * small;
        for _ in 0..5 {
            let middle = (small * large).sqrt();
            *(if evicts_more(middle) { &mut small } else { &mut large }) = middle;
        }
        let found = self.misses(sizes, large);
        (found.evicted_and_fetched >= LEAST_PRECISION * found.evicted.max(1.0))
            .then_some((large, found))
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
