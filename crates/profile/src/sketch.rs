//! Bounded summaries of names and TTLs.

use std::collections::{BTreeMap, HashMap};

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize};

use crate::DomainName;

/// The most asked names. Each count is at most `max_error` below the truth, and a name that is
/// missing was asked at most `max_error` times.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct TopNames {
    /// Names and the least that their counts can be, most asked first.
    pub names: Vec<(DomainName, u64)>,
    /// The bound on the error of every count.
    pub max_error: u64,
}

impl TopNames {
    /// The most names that are kept.
    pub const CAPACITY: usize = 10_000;

    /// Sorts the names and drops those that do not fit, raising the error to cover them.
    pub fn new(mut names: Vec<(DomainName, u64)>, max_error: u64) -> Self {
        names.sort_unstable_by(|a, b| b.1.cmp(&a.1).then_with(|| a.0.cmp(&b.0)));
        let dropped = names.get(Self::CAPACITY).map_or(0, |row| row.1);
        names.truncate(Self::CAPACITY);
        Self { names, max_error: max_error.saturating_add(dropped) }
    }

    /// Adds the counts of `other`, and its error.
    pub fn merge(&mut self, other: &Self) {
        let mut sums: BTreeMap<DomainName, u64> = BTreeMap::new();
        for (name, count) in self.names.drain(..).chain(other.names.iter().cloned()) {
            let sum = sums.entry(name).or_default();
            *sum = sum.saturating_add(count);
        }
        *self =
            Self::new(sums.into_iter().collect(), self.max_error.saturating_add(other.max_error));
    }
}

/// A uniform sample of distinct names, each with its exact count.
pub type NameCounts = Sample<true>;

/// A uniform sample of distinct RRsets, each with the highest TTL that it was seen with.
pub type Ttls = Sample<false>;

/// The distinct items with the smallest hashes, each with a value that is summed or maximised.
///
/// An item that stays was never dropped, so its value is exact, and so is a merge.
#[derive(Clone, Debug, Deserialize, Serialize)]
#[serde(from = "Vec<(u64, u64)>", into = "Vec<(u64, u64)>")]
pub struct Sample<const SUM: bool> {
    values: HashMap<u64, u64, RandomState>,
    /// No hash above this can enter any more.
    ceiling: u64,
}

/// Hashes are cut to the 53 bits that every JSON tool keeps.
const HASH_BITS: u32 = 53;

impl<const SUM: bool> Sample<SUM> {
    /// The size of the sample.
    pub const CAPACITY: usize = 4096;

    /// Adds an item, by its 64-bit hash, if it belongs in the sample.
    #[inline]
    pub fn add(&mut self, hash: u64, value: u64) {
        let hash = hash >> (64 - HASH_BITS);
        if hash <= self.ceiling {
            self.keep(hash, value);
        }
    }

    /// The values of the sampled items.
    pub fn values(&self) -> Vec<u64> {
        self.rows().into_iter().map(|row| row.1).collect()
    }

    /// Whether the sample holds every item.
    pub fn is_exact(&self) -> bool {
        self.values.len() < Self::CAPACITY
    }

    /// The number of distinct items; unless exact, with a standard error of 1.6%.
    pub fn distinct(&self) -> u64 {
        if self.is_exact() {
            return self.values.len() as u64;
        }
        let mut hashes = Vec::from_iter(self.values.keys().copied());
        let last = *hashes.select_nth_unstable(Self::CAPACITY - 1).1;
        let share = (last + 1) as f64 / (1u64 << HASH_BITS) as f64;
        (((Self::CAPACITY - 1) as f64 / share).round() as u64).max(Self::CAPACITY as u64)
    }

    /// Adds the items of `other`.
    pub fn merge(&mut self, other: &Self) {
        *self = [self.rows(), other.rows()].concat().into();
    }

    fn keep(&mut self, hash: u64, value: u64) {
        let known = self.values.entry(hash).or_default();
        *known = if SUM { known.saturating_add(value) } else { value.max(*known) };
        // Pruning waits for some slack, so that its cost is spread over many items.
        if self.values.len() > Self::CAPACITY * 3 / 2 {
            let rows = self.rows();
            self.ceiling = rows.last().map_or(0, |row| row.0);
            self.values = rows.into_iter().collect();
        }
    }

    fn rows(&self) -> Vec<(u64, u64)> {
        let mut rows: Vec<_> = self.values.iter().map(|(&hash, &value)| (hash, value)).collect();
        rows.sort_unstable();
        rows.truncate(Self::CAPACITY);
        rows
    }
}

impl<const SUM: bool> Default for Sample<SUM> {
    fn default() -> Self {
        Self { values: HashMap::default(), ceiling: (1 << HASH_BITS) - 1 }
    }
}

impl<const SUM: bool> PartialEq for Sample<SUM> {
    fn eq(&self, other: &Self) -> bool {
        self.rows() == other.rows()
    }
}

impl<const SUM: bool> From<Vec<(u64, u64)>> for Sample<SUM> {
    fn from(rows: Vec<(u64, u64)>) -> Self {
        let mut sample = Self::default();
        rows.into_iter().for_each(|(hash, value)| sample.add(hash << (64 - HASH_BITS), value));
        sample
    }
}

impl<const SUM: bool> From<Sample<SUM>> for Vec<(u64, u64)> {
    fn from(sample: Sample<SUM>) -> Self {
        sample.rows()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn merged_samples_equal_one_sample_of_everything() {
        let mut random = fastrand::Rng::with_seed(2);
        let hashes: Vec<u64> = (0..100_000).map(|_| random.u64(..)).collect();
        let (mut whole, mut first, mut second) = <(NameCounts, NameCounts, NameCounts)>::default();
        for (part, range) in [(&mut first, 0..70_000), (&mut second, 30_000..100_000)] {
            for &hash in &hashes[range] {
                part.add(hash, 1);
                whole.add(hash, 1);
            }
        }
        first.merge(&second);
        assert_eq!(first, whole);
        assert!(whole.distinct().abs_diff(100_000) < 4800, "three standard errors");
        let twice = whole.values().iter().filter(|&&count| count == 2).count();
        assert!((twice as f64 / 4096.0 - 0.4).abs() < 0.03);
    }

    #[test]
    fn dropped_names_raise_the_error_bound() {
        let names = |tld: &str, count: u64| {
            let rows =
                (0..TopNames::CAPACITY).map(|i| (format!("{i}.{tld}.").parse().unwrap(), count));
            TopNames::new(rows.collect(), 1)
        };
        let mut top = names("a", 7);
        top.merge(&names("b", 5));
        assert_eq!((top.names.len(), top.max_error), (TopNames::CAPACITY, 7));
        assert!(top.names.iter().all(|row| row.1 == 7));
    }
}
