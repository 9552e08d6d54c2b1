//! Counts of layouts, in bounded space.

mod packed;
mod tallies;

use std::fmt;
use std::hash::{BuildHasher, Hash};
use std::sync::LazyLock;

use serde::de::{SeqAccess, Visitor};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

pub use self::packed::{KeyParts, PackedHistogram, PackedKeys};
use self::tallies::{Keys, Row, Tallies, likeness};
use crate::{DomainName, Head, Layout, RrSet, ZoneLayout};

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

    /// That of the layout with these parts.
    #[inline]
    pub fn of_layout(head: &Head, rrsets: &[RrSet]) -> Self {
        Self::of((head, rrsets))
    }

    /// That of a key with this layout's fingerprint and this [family](LayoutKey::family).
    #[inline]
    pub fn in_family(self, family: &[u8]) -> Self {
        if family.is_empty() { self } else { Self::of((self, family)) }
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

    /// The key with this layout and family.
    fn from_parts(layout: Layout, family: &[u8]) -> Self;

    /// Keys with the same family are combined together first.
    fn family(&self) -> &[u8];
}

impl LayoutKey for Layout {
    const MAX_KEYS: usize = 100_000;
    const MAX_RRSETS: usize = 600_000;

    fn layout(&self) -> &Layout {
        self
    }

    fn from_parts(layout: Layout, _: &[u8]) -> Self {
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

    fn from_parts(layout: Layout, zone: &[u8]) -> Self {
        Self { zone: DomainName::from_wire(zone), layout }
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
    tallies: Tallies,
    keys: Vec<K>,
}

impl<K> Default for Histogram<K> {
    fn default() -> Self {
        Self { tallies: Tallies::new(1), keys: Vec::new() }
    }
}

impl<K> PartialEq for Histogram<K> {
    fn eq(&self, other: &Self) -> bool {
        let (rows, other) = (&self.tallies.rows, &other.tallies);
        let tally_of = |row: &Row| Some(other.rows[other.find(row.fingerprint)?].tally);
        rows.len() == other.rows.len() && rows.iter().all(|row| tally_of(row) == Some(row.tally))
    }
}

impl<K: LayoutKey> Keys for Vec<K> {
    fn keep(&mut self, mut is_kept: impl FnMut() -> bool) -> usize {
        self.retain(|_| is_kept());
        self.iter().map(|key| key.layout().rrsets.len()).sum()
    }
}

impl<K: LayoutKey> Histogram<K> {
    /// One of half the usual size, for work that holds several at once.
    pub fn small() -> Self {
        Self { tallies: Tallies::new(2), keys: Vec::new() }
    }

    /// Counts a key, which is cloned only if it is new.
    pub fn add(&mut self, key: &K, tally: Tally) {
        self.add_with_room(key, tally, 1);
    }

    /// Every key with its tally.
    pub fn iter(&self) -> impl Iterator<Item = (&K, Tally)> + Clone {
        self.keys.iter().zip(self.tallies.rows.iter().map(|row| row.tally))
    }

    /// The sum of all tallies.
    pub fn total(&self) -> Tally {
        self.tallies.total()
    }

    /// Adds the counts of `other`.
    pub fn merge(&mut self, other: &Self) {
        other.iter().for_each(|(key, tally)| self.add(key, tally));
    }

    /// Passes every key to `change`, which says whether it changed it. Keys that become equal join.
    pub fn rewrite(&mut self, change: impl Fn(&mut K) -> bool) {
        let mut changed = Vec::new();
        let rows = self.keys.iter_mut().zip(&self.tallies.rows);
        let is_kept = Vec::from_iter(rows.map(|(key, row)| {
            let is_changed = change(key);
            changed.extend(is_changed.then(|| (std::mem::take(key), row.tally)));
            !is_changed
        }));
        self.tallies.retain(&mut self.keys, |at, _| is_kept[at]);
        changed.into_iter().for_each(|(key, tally)| self.add(&key, tally));
    }

    /// Combines rare keys once the histogram holds `room` times its limits.
    fn add_with_room(&mut self, key: &K, tally: Tally, room: usize) {
        let Layout { head, rrsets } = key.layout();
        let fingerprint = Fingerprint::of_layout(head, rrsets).in_family(key.family());
        if let Some(at) = self.tallies.find(fingerprint) {
            return self.tallies.rows[at].tally.merge(tally);
        }
        self.keys.push(key.clone());
        let row = Row { fingerprint, tally, likeness: likeness(head, rrsets, key.family()) };
        self.tallies.push::<K>(row, rrsets.len(), &mut self.keys, room);
    }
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
            histogram.add_with_room(&key, tally, STORED_ROOM);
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
