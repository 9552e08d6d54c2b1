//! Counts of layouts, in bounded space.

use std::collections::HashMap;
use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use foldhash::fast::RandomState;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use crate::{Layout, ZoneLayout};

/// Version 1 held twice as many layouts, and must open with them all.
const STORED_ROOM: usize = 2;

/// Stands for a key within one run, so that a look-up need not compare whole layouts.
///
/// The hash is seeded at random, so traffic cannot aim for a collision. By chance, a full table has
/// one in a billion runs.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub struct Fingerprint(u64);

impl Fingerprint {
    /// The fingerprint of anything.
    #[inline]
    pub fn of(value: impl Hash) -> Self {
        static SEED: LazyLock<foldhash::quality::RandomState> = LazyLock::new(Default::default);
        Self(SEED.hash_one(value))
    }
}

/// Something that a [`Histogram`] counts.
pub trait LayoutKey: Clone + Ord {
    /// The most keys that a histogram holds.
    const MAX_KEYS: usize;
    /// The most RRsets that its keys hold together.
    const MAX_RRSETS: usize;

    /// The layout in this key.
    fn layout(&self) -> &Layout;

    /// The fingerprint of this key, given that of its layout.
    fn fingerprint(&self, layout: Fingerprint) -> Fingerprint;

    /// Keys with the same family are combined together first.
    fn family(&self) -> &[u8];
}

impl LayoutKey for Layout {
    const MAX_KEYS: usize = 100_000;
    const MAX_RRSETS: usize = 600_000;

    fn layout(&self) -> &Layout {
        self
    }

    fn fingerprint(&self, layout: Fingerprint) -> Fingerprint {
        layout
    }

    fn family(&self) -> &[u8] {
        &[]
    }
}

impl LayoutKey for ZoneLayout {
    const MAX_KEYS: usize = 24_000;
    const MAX_RRSETS: usize = 250_000;

    fn layout(&self) -> &Layout {
        &self.layout
    }

    fn fingerprint(&self, layout: Fingerprint) -> Fingerprint {
        Fingerprint::of((layout, self.zone.wire()))
    }

    fn family(&self) -> &[u8] {
        self.zone.wire()
    }
}

/// What is counted for each layout.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Tally {
    /// How many answers had it.
    pub count: u64,
    /// The bytes that they really took, truncated replies included.
    pub bytes: u64,
    /// How many of them had a similar layout instead, and were combined into this one.
    #[serde(rename = "folded")]
    pub combined: u64,
}

impl Tally {
    /// The tally of one exchange with this layout.
    #[inline]
    pub fn of_one(layout: &Layout) -> Self {
        Self { count: 1, bytes: (layout.size() + layout.head.truncated).count(), combined: 0 }
    }

    /// Adds `other` to this tally.
    pub fn merge(&mut self, other: Self) {
        self.count = self.count.saturating_add(other.count);
        self.bytes = self.bytes.saturating_add(other.bytes);
        self.combined = self.combined.saturating_add(other.combined);
    }
}

/// How often each layout was seen.
///
/// When it is full, similar rare layouts are combined in pairs. One of a pair is kept, with a
/// probability in proportion to its count, and takes the other's tally. Every sum over the histogram
/// therefore stays unbiased, and the counts and bytes of each leg, kind and delivery stay exact.
#[derive(Clone, Debug)]
pub struct Histogram<K> {
    /// Apart from the keys, so that counting touches little memory.
    tallies: HashMap<Fingerprint, Tally, RandomState>,
    /// In the order of arrival.
    keys: Vec<(Fingerprint, K)>,
    rrsets: usize,
    /// 1, or 2 if it holds only half of what its keys allow.
    divisor: usize,
}

impl<K> Default for Histogram<K> {
    fn default() -> Self {
        Self { tallies: HashMap::default(), keys: Vec::new(), rrsets: 0, divisor: 1 }
    }
}

impl<K> PartialEq for Histogram<K> {
    fn eq(&self, other: &Self) -> bool {
        self.tallies == other.tallies
    }
}

impl<K: LayoutKey> Histogram<K> {
    /// One of half the usual size, for work that holds several at once.
    pub fn small() -> Self {
        Self { divisor: 2, ..Self::default() }
    }

    /// Hands over the counts, and leaves an empty histogram of the same size.
    pub fn take(&mut self) -> Self {
        std::mem::replace(self, Self { divisor: self.divisor, ..Self::default() })
    }

    /// Counts a key, which is cloned only if it is new.
    pub fn add(&mut self, key: &K, tally: Tally) {
        self.add_known(key, Fingerprint::of(key.layout()), tally);
    }

    /// The same, for a caller that has the fingerprint of the key's layout.
    #[inline]
    pub fn add_known(&mut self, key: &K, layout: Fingerprint, tally: Tally) {
        let fingerprint = key.fingerprint(layout);
        match self.tallies.get_mut(&fingerprint) {
            Some(known) => known.merge(tally),
            None => self.insert(fingerprint, key.clone(), tally, 1),
        }
    }

    /// Every key with its tally.
    pub fn iter(&self) -> impl Iterator<Item = (&K, Tally)> + Clone {
        self.keys.iter().map(|(fingerprint, key)| (key, self.tallies[fingerprint]))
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

    /// Passes every key to `change`, which says whether it changed it. Keys that become equal join.
    pub fn rewrite(&mut self, change: impl Fn(&mut K) -> bool) {
        let changed = self.keys.extract_if(.., |(_, key)| change(key));
        let changed: Vec<_> =
            changed.filter_map(|(old, key)| Some((key, self.tallies.remove(&old)?))).collect();
        self.count_rrsets();
        changed.into_iter().for_each(|(key, tally)| self.add(&key, tally));
    }

    /// Combines rare keys once the histogram holds `room` times its limits.
    #[inline(never)]
    fn insert(&mut self, fingerprint: Fingerprint, key: K, tally: Tally, room: usize) {
        self.rrsets += key.layout().rrsets.len();
        self.tallies.insert(fingerprint, tally);
        self.keys.push((fingerprint, key));
        if self.exceeds(4 * room) {
            while self.exceeds(3) && self.combine_rare_pairs() {}
        }
    }

    fn count_rrsets(&mut self) {
        self.rrsets = self.keys.iter().map(|(_, key)| key.layout().rrsets.len()).sum();
    }

    /// Whether it holds more than so many quarters of its limits.
    fn exceeds(&self, quarters: usize) -> bool {
        let share = |limit: usize| limit * quarters / 4 / self.divisor;
        self.keys.len() > share(K::MAX_KEYS) || self.rrsets > share(K::MAX_RRSETS)
    }

    /// Combines the rarest three quarters in pairs. Returns whether any pair was found.
    fn combine_rare_pairs(&mut self) -> bool {
        let mut tallies: Vec<Tally> = self.iter().map(|row| row.1).collect();
        let mut by_count: Vec<(u64, usize)> =
            tallies.iter().map(|tally| tally.count).zip(0..).collect();
        let rare = by_count.len() * 3 / 4;
        let cut = *by_count.select_nth_unstable(rare).1;
        let rare = (0..tallies.len()).filter(|&index| (tallies[index].count, index) < cut);
        let mut alike: Vec<(Likeness, usize)> =
            rare.map(|index| (likeness(&self.keys[index].1), index)).collect();
        alike.sort_unstable();

        // Seeded from the contents, so that the same input always gives the same Profile.
        let mut random = fastrand::Rng::with_seed(self.total().bytes);
        for pair in
            alike.chunk_by(|a, b| a.0 >> 112 == b.0 >> 112).flat_map(|class| class.chunks_exact(2))
        {
            let (a, b) = (pair[0].1, pair[1].1);
            let both = tallies[a].count.saturating_add(tallies[b].count).max(1);
            let (kept, lost) = if random.u64(..both) < tallies[a].count { (a, b) } else { (b, a) };
            let moved = std::mem::take(&mut tallies[lost]);
            tallies[kept].merge(Tally { combined: moved.count, ..moved });
        }
        let (before, mut tallies) = (self.keys.len(), tallies.into_iter());
        self.tallies.clear();
        self.keys.retain(|(fingerprint, _)| {
            let kept = tallies.next().filter(|tally| tally.count > 0);
            kept.inspect(|&tally| _ = self.tallies.insert(*fingerprint, tally)).is_some()
        });
        self.count_rrsets();
        self.keys.len() < before
    }
}

/// Sorts keys that are alike together. Only those that agree in the top 16 bits are ever combined.
type Likeness = u128;

fn likeness(key: &impl LayoutKey) -> Likeness {
    let (layout, head) = (key.layout(), key.layout().head);
    let signatures = layout.signatures();
    let class = (head.leg as u128) << 12
        | (head.kind as u128) << 8
        | (head.delivery as u128) << 4
        | u128::from(head.partial) << 1
        | u128::from(signatures > 0);

    let family = key.family().iter().take(10).fold(0, |word, &byte| word << 8 | u128::from(byte));
    class << 112
        | family << 32
        | u128::from(signatures.min(0xffff)) << 16
        | u128::from(layout.size().0.min(0xffff))
}

impl<K: Serialize + LayoutKey> Serialize for Histogram<K> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let mut rows: Vec<_> = self.iter().collect();
        rows.sort_unstable_by_key(|row| row.0);
        serializer.collect_seq(rows)
    }
}

impl<'de, K: Deserialize<'de> + LayoutKey> Deserialize<'de> for Histogram<K> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_seq(Rows(Self::default()))
    }
}

/// Counts stored rows as they are read.
struct Rows<K>(Histogram<K>);

impl<'de, K: Deserialize<'de> + LayoutKey> Visitor<'de> for Rows<K> {
    type Value = Histogram<K>;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a list of layouts with their counts")
    }

    fn visit_seq<S: SeqAccess<'de>>(self, mut rows: S) -> Result<Self::Value, S::Error> {
        let Self(mut histogram) = self;
        while let Some((key, tally)) = rows.next_element::<(K, Tally)>()? {
            let fingerprint = key.fingerprint(Fingerprint::of(key.layout()));
            match histogram.tallies.get_mut(&fingerprint) {
                Some(known) => known.merge(tally),
                // The clone has no spare capacity, as the parser's vector has.
                None => histogram.insert(fingerprint, key.clone(), tally, STORED_ROOM),
            }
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
        let mut histogram = Histogram::<ZoneLayout>::default();
        let (mut bytes, mut truncated, mut large) = (0, 0, 0);
        for _ in 0..300_000 {
            let mut key = ZoneLayout::default();
            key.zone.set_wire(&[2, random.u8(97..123), random.u8(97..123), 0]);
            let size = Bytes(random.u32(50..2000));
            key.layout.rrsets.push(RrSet { data: size, ..RrSet::default() });
            if random.u8(..50) == 0 {
                key.layout.head.delivery = Delivery::Truncated;
                truncated += 1;
            }
            bytes += size.count();
            large += u64::from(size > Bytes(1232));
            histogram.add(&key, Tally { count: 1, bytes: size.count(), combined: 0 });
        }
        let count = |wanted: fn(&Layout) -> bool| -> u64 {
            histogram.iter().filter(|row| wanted(&row.0.layout)).map(|row| row.1.count).sum()
        };
        assert!(histogram.iter().count() <= ZoneLayout::MAX_KEYS);
        assert!(histogram.total().combined > 0);
        assert_eq!((histogram.total().count, histogram.total().bytes), (300_000, bytes));
        assert_eq!(count(|layout| layout.head.delivery == Delivery::Truncated), truncated);
        assert!(count(|layout| layout.size() > Bytes(1232)).abs_diff(large) < large / 100);
    }
}
