//! Counts of shapes, in bounded space.

use std::hash::Hash;

use foldhash::fast::RandomState;
use indexmap::IndexMap;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Shape, ZoneShape};

/// Something that a [`Histogram`] counts.
pub trait ShapeKey: Clone + Hash + Ord {
    /// The most keys that a histogram holds.
    const MAX_KEYS: usize;
    /// The most RRsets that its keys hold together.
    const MAX_RRSETS: usize;

    /// The shape in this key.
    fn shape(&self) -> &Shape;

    /// Keys with the same family are folded together first.
    fn family(&self) -> &[u8];
}

impl ShapeKey for Shape {
    const MAX_KEYS: usize = 200_000;
    const MAX_RRSETS: usize = 1_200_000;

    fn shape(&self) -> &Shape {
        self
    }

    fn family(&self) -> &[u8] {
        &[]
    }
}

impl ShapeKey for ZoneShape {
    const MAX_KEYS: usize = 50_000;
    const MAX_RRSETS: usize = 400_000;

    fn shape(&self) -> &Shape {
        &self.shape
    }

    fn family(&self) -> &[u8] {
        self.zone.wire()
    }
}

/// What is counted for each shape.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Tally {
    /// How many answers had it.
    pub count: u64,
    /// The bytes that they really took, truncated replies included.
    pub bytes: u64,
    /// How many of them had a similar shape instead, and were folded into this one.
    pub folded: u64,
}

impl Tally {
    /// Adds `other` to this tally.
    pub fn merge(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.folded = self.folded.saturating_add(other.folded);
    }
}

/// How often each shape was seen.
///
/// When it is full, rare shapes are folded in similar pairs. Each of a pair survives with a chance
/// in proportion to its count and takes the other's tally, so every sum over the histogram stays
/// unbiased, and the counts and bytes of each leg, kind and delivery stay exact.
#[derive(Clone, Debug)]
pub struct Histogram<K> {
    tallies: IndexMap<K, Tally, RandomState>,
    rrsets: usize,
}

impl<K> Default for Histogram<K> {
    fn default() -> Self {
        Self { tallies: IndexMap::default(), rrsets: 0 }
    }
}

impl<K: ShapeKey> PartialEq for Histogram<K> {
    fn eq(&self, other: &Self) -> bool {
        self.tallies == other.tallies
    }
}

impl<K: ShapeKey> Histogram<K> {
    /// Counts a key, which is cloned only if it is new.
    pub fn add(&mut self, key: &K, tally: Tally) {
        match self.tallies.get_mut(key) {
            Some(known) => known.merge(tally),
            None => self.insert(key.clone(), tally),
        }
    }

    /// Every key with its tally.
    pub fn iter(&self) -> impl Iterator<Item = (&K, Tally)> + Clone {
        self.tallies.iter().map(|(key, &tally)| (key, tally))
    }

    /// The sum of all tallies.
    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.tallies.values().for_each(|&tally| total.merge(tally));
        total
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(key, tally)| self.add(key, tally));
    }

    /// Changes every key, joining those that become equal.
    pub fn rewrite(&mut self, change: impl Fn(&mut K)) {
        for (mut key, tally) in std::mem::take(self).tallies {
            change(&mut key);
            self.insert(key, tally);
        }
    }

    fn insert(&mut self, key: K, tally: Tally) {
        let rrsets = key.shape().rrsets.len();
        let known = self.tallies.entry(key).or_insert_with(|| {
            self.rrsets += rrsets;
            Tally::default()
        });
        known.merge(tally);
        if self.tallies.len() > K::MAX_KEYS || self.rrsets > K::MAX_RRSETS {
            while self.is_crowded() && self.fold_rare_pairs() {}
        }
    }

    fn is_crowded(&self) -> bool {
        self.tallies.len() > K::MAX_KEYS * 3 / 4 || self.rrsets > K::MAX_RRSETS * 3 / 4
    }

    /// Folds the rarest two thirds in pairs. Returns whether any pair was found.
    fn fold_rare_pairs(&mut self) -> bool {
        let mut by_count: Vec<(u64, usize)> =
            self.tallies.values().enumerate().map(|(index, tally)| (tally.count, index)).collect();
        let rare = by_count.len() * 2 / 3;
        by_count.select_nth_unstable(rare);
        let mut alike: Vec<_> = by_count[..rare]
            .iter()
            .filter_map(|&(_, index)| {
                let key = self.tallies.get_index(index)?.0;
                let (shape, head) = (key.shape(), key.shape().head);
                let signatures = shape.signatures();
                let class = (head.leg, head.kind, head.delivery, head.partial, signatures > 0);
                Some((class, leading_word(key.family()), signatures, shape.size(), index))
            })
            .collect();
        alike.sort_unstable();

        // Seeded from the contents, so that the same input always gives the same Profile.
        let mut random = fastrand::Rng::with_seed(self.total().bytes);
        let before = self.tallies.len();
        for pair in alike.chunk_by(|a, b| a.0 == b.0).flat_map(|class| class.chunks_exact(2)) {
            let (a, b) = (pair[0].4, pair[1].4);
            let both = self.tallies[a].count.saturating_add(self.tallies[b].count).max(1);
            let (kept, lost) =
                if random.u64(..both) < self.tallies[a].count { (a, b) } else { (b, a) };
            let moved = std::mem::take(&mut self.tallies[lost]);
            self.tallies[kept].merge(Tally { folded: moved.count, ..moved });
        }
        self.tallies.retain(|_, tally| tally.count > 0);
        self.rrsets = self.tallies.keys().map(|key| key.shape().rrsets.len()).sum();
        self.tallies.len() < before
    }
}

/// The first bytes of a name, which sort far faster than all of it and group nearly as well.
fn leading_word(name: &[u8]) -> u128 {
    name.iter().take(16).fold(0, |word, &byte| word << 8 | u128::from(byte))
}

impl<K: Serialize + ShapeKey> Serialize for Histogram<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rows: Vec<_> = self.iter().collect();
        rows.sort_unstable_by_key(|row| row.0);
        serializer.collect_seq(rows)
    }
}

impl<'de, K: Deserialize<'de> + ShapeKey> Deserialize<'de> for Histogram<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let mut histogram = Self::default();
        for (key, tally) in Vec::<(K, Tally)>::deserialize(deserializer)? {
            histogram.insert(key, tally);
        }
        Ok(histogram)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bytes, Delivery, RrSet};

    #[test]
    fn a_full_histogram_keeps_totals_exact_and_shares_close() {
        let mut random = fastrand::Rng::with_seed(1);
        let mut histogram = Histogram::<ZoneShape>::default();
        let (mut bytes, mut truncated, mut large) = (0, 0, 0);
        for _ in 0..300_000 {
            let mut key = ZoneShape::default();
            key.zone.set_wire(&[2, random.u8(97..123), random.u8(97..123), 0]);
            let size = Bytes(random.u32(50..2000));
            key.shape.rrsets.push(RrSet { data: size, ..RrSet::default() });
            if random.u8(..50) == 0 {
                key.shape.head.delivery = Delivery::Truncated;
                truncated += 1;
            }
            bytes += size.count();
            large += u64::from(size > Bytes(1232));
            histogram.add(&key, Tally { count: 1, bytes: size.count(), folded: 0 });
        }
        let count = |wanted: fn(&Shape) -> bool| -> u64 {
            histogram.iter().filter(|row| wanted(&row.0.shape)).map(|row| row.1.count).sum()
        };
        assert!(histogram.iter().count() <= ZoneShape::MAX_KEYS);
        assert!(histogram.total().folded > 0);
        assert_eq!((histogram.total().count, histogram.total().bytes), (300_000, bytes));
        assert_eq!(count(|shape| shape.head.delivery == Delivery::Truncated), truncated);
        assert!(count(|shape| shape.size() > Bytes(1232)).abs_diff(large) < large / 100);
    }
}
