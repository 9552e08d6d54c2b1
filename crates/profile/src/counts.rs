//! Exact counts over a small set of keys.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

/// How often each key was seen.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Counts<K>(BTreeMap<K, u64>);

impl<K> Default for Counts<K> {
    fn default() -> Self {
        Self(BTreeMap::new())
    }
}

impl<K: Copy + Ord> Counts<K> {
    /// Counts `key` another `count` times.
    pub fn add(&mut self, key: K, count: u64) {
        if count > 0 {
            let total = self.0.entry(key).or_default();
            *total = total.saturating_add(count);
        }
    }

    /// The count of one key.
    pub fn get(&self, key: K) -> u64 {
        self.0.get(&key).copied().unwrap_or(0)
    }

    /// The keys that were seen, in order, with their counts.
    pub fn iter(&self) -> impl DoubleEndedIterator<Item = (K, u64)> + '_ {
        self.0.iter().map(|(&key, &count)| (key, count))
    }

    /// The sum of all counts.
    pub fn total(&self) -> u64 {
        self.0.values().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(key, count)| self.add(key, count));
    }
}

impl<K: Copy + Ord> FromIterator<(K, u64)> for Counts<K> {
    fn from_iter<I: IntoIterator<Item = (K, u64)>>(pairs: I) -> Self {
        let mut counts = Self::default();
        pairs.into_iter().for_each(|(key, count)| counts.add(key, count));
        counts
    }
}

// Stored as pairs, as the keys of a JSON object can only be text.
impl<K: Serialize> Serialize for Counts<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(&self.0)
    }
}

impl<'de, K: Copy + Deserialize<'de> + Ord> Deserialize<'de> for Counts<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Vec::<(K, u64)>::deserialize(deserializer)?.into_iter().collect())
    }
}
