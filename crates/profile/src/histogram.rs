//! Counts of layouts, in bounded space.

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use hashbrown::HashTable;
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
pub trait LayoutKey: Clone + Default + Ord {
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
    /// The index of each row. Most keys of diverse traffic are new, and this is all that they touch.
    index: HashTable<u32>,
    /// In the order of arrival, and apart from the keys, so that counting touches little memory.
    rows: Vec<Row>,
    keys: Vec<K>,
    rrsets: usize,
    /// 1, or 2 if it holds only half of what its keys allow.
    divisor: usize,
}

#[derive(Clone, Copy, Debug)]
struct Row {
    fingerprint: Fingerprint,
    tally: Tally,
    likeness: Likeness,
}

impl<K> Default for Histogram<K> {
    fn default() -> Self {
        Self { index: HashTable::new(), rows: Vec::new(), keys: Vec::new(), rrsets: 0, divisor: 1 }
    }
}

impl<K> PartialEq for Histogram<K> {
    fn eq(&self, other: &Self) -> bool {
        let tally_of = |row: &Row| Some(other.rows[other.find(row.fingerprint)?].tally);
        self.rows.len() == other.rows.len()
            && self.rows.iter().all(|row| tally_of(row) == Some(row.tally))
    }
}

impl<K> Histogram<K> {
    #[inline]
    fn find(&self, fingerprint: Fingerprint) -> Option<usize> {
        let is_it = |&at: &u32| self.rows[at as usize].fingerprint == fingerprint;
        self.index.find(fingerprint.0, is_it).map(|&at| at as usize)
    }

    #[inline]
    fn add_to_index(&mut self, at: usize) {
        let hash = |&at: &u32| self.rows[at as usize].fingerprint.0;
        self.index.insert_unique(hash(&(at as u32)), at as u32, hash);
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
        self.add_with_room(key, key.fingerprint(layout), tally, 1);
    }

    /// Every key with its tally.
    pub fn iter(&self) -> impl Iterator<Item = (&K, Tally)> + Clone {
        self.keys.iter().zip(self.rows.iter().map(|row| row.tally))
    }

    /// The sum of all tallies.
    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.rows.iter().for_each(|row| total.merge(row.tally));
        total
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(key, tally)| self.add(key, tally));
    }

    /// Passes every key to `change`, which says whether it changed it. Keys that become equal join.
    pub fn rewrite(&mut self, change: impl Fn(&mut K) -> bool) {
        let mut changed = Vec::new();
        self.retain(|key, tally| {
            let is_changed = change(key);
            changed.extend(is_changed.then(|| (std::mem::take(key), tally)));
            !is_changed
        });
        changed.into_iter().for_each(|(key, tally)| self.add(&key, tally));
    }

    /// Combines rare keys once the histogram holds `room` times its limits.
    #[inline]
    fn add_with_room(&mut self, key: &K, fingerprint: Fingerprint, tally: Tally, room: usize) {
        if let Some(at) = self.find(fingerprint) {
            return self.rows[at].tally.merge(tally);
        }
        self.rrsets += key.layout().rrsets.len();
        self.rows.push(Row { fingerprint, tally, likeness: likeness(key) });
        self.keys.push(key.clone());
        self.add_to_index(self.keys.len() - 1);
        if self.exceeds(4 * room) {
            while self.exceeds(3) && self.combine_rare_pairs() {}
        }
    }

    fn retain(&mut self, mut keeps: impl FnMut(&mut K, Tally) -> bool) {
        let (mut at, mut kept) = (0, 0);
        self.keys.retain_mut(|key| {
            let is_kept = keeps(key, self.rows[at].tally);
            self.rows[kept] = self.rows[at];
            (at, kept) = (at + 1, kept + usize::from(is_kept));
            is_kept
        });
        self.rows.truncate(kept);
        self.rrsets = self.keys.iter().map(|key| key.layout().rrsets.len()).sum();
        self.index.clear();
        (0..kept).for_each(|at| self.add_to_index(at));
    }

    /// Whether it holds more than so many quarters of its limits.
    fn exceeds(&self, quarters: usize) -> bool {
        let share = |limit: usize| limit * quarters / 4 / self.divisor;
        self.keys.len() > share(K::MAX_KEYS) || self.rrsets > share(K::MAX_RRSETS)
    }

    /// Combines the rarest three quarters in pairs. Returns whether any pair was found.
    #[cold]
    fn combine_rare_pairs(&mut self) -> bool {
        let mut by_count = Vec::from_iter(self.rows.iter().map(|row| row.tally.count).zip(0_u32..));
        let rare = by_count.len() * 3 / 4;
        let cut = *by_count.select_nth_unstable(rare).1;
        let rare = self.rows.iter().zip(0..).filter(|(row, at)| (row.tally.count, *at) < cut);
        let mut alike = Vec::from_iter(rare.map(|(row, at)| row.likeness | u128::from(at)));
        alike.sort_unstable();

        // Seeded from the contents, so that the same input always gives the same Profile.
        let mut random = fastrand::Rng::with_seed(self.total().bytes);
        let classes = alike.chunk_by(|a, b| a >> CLASS_SHIFT == b >> CLASS_SHIFT);
        for pair in classes.flat_map(|class| class.chunks_exact(2)) {
            let [a, b] = [pair[0], pair[1]].map(|it| (it % (1 << INDEX_BITS)) as usize);
            let counts = [a, b].map(|at| self.rows[at].tally.count);
            let both = counts[0].saturating_add(counts[1]).max(1);
            let (kept, lost) = if random.u64(..both) < counts[0] { (a, b) } else { (b, a) };
            let moved = std::mem::take(&mut self.rows[lost].tally);
            self.rows[kept].tally.merge(Tally { combined: moved.count, ..moved });
        }
        let before = self.keys.len();
        self.retain(|_, tally| tally.count > 0);
        self.keys.len() < before
    }
}

/// Sorts keys that are alike together. Only those of one class are ever combined.
type Likeness = u128;

const CLASS_SHIFT: u32 = 120;

/// Its lowest bits are left for the index of a row, so that a sort moves only one number for each.
const INDEX_BITS: u32 = 20;

fn likeness(key: &impl LayoutKey) -> Likeness {
    let (layout, head) = (key.layout(), key.layout().head);
    let signatures = layout.signatures();
    let class = (head.leg as u128) << 7
        | (head.kind as u128) << 4
        | (head.delivery as u128) << 2
        | u128::from(head.partial) << 1
        | u128::from(signatures > 0);

    let family = key.family().iter().take(9).fold(0, |word, &byte| word << 8 | u128::from(byte));
    let sizes = u128::from(signatures.min(0xfff)) << 16 | u128::from(layout.size().0.min(0xffff));
    class << CLASS_SHIFT | (family << 28 | sizes) << INDEX_BITS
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
            histogram.add_with_room(&key, fingerprint, tally, STORED_ROOM);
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
