//! The tallies of a histogram, apart from its keys, so that counting touches little memory.

use hashbrown::HashTable;

use super::{Fingerprint, LayoutKey, Tally};
use crate::{Head, RrSet};

/// The keys of the rows, in the same order.
pub(super) trait Keys {
    /// Keeps those for which `is_kept`, asked once for each, is true. Returns their RRsets.
    fn keep(&mut self, is_kept: impl FnMut() -> bool) -> usize;
}

#[derive(Clone, Debug)]
pub(super) struct Tallies {
    /// The index of each row. Most keys of diverse traffic are new, and this is all that they touch.
    index: HashTable<u32>,
    /// In the order of arrival.
    pub rows: Vec<Row>,
    rrsets: usize,
    /// 1, or 2 if it holds only half of what its keys allow.
    pub divisor: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Row {
    pub fingerprint: Fingerprint,
    pub tally: Tally,
    pub likeness: Likeness,
}

impl Tallies {
    pub fn new(divisor: usize) -> Self {
        Self { index: HashTable::new(), rows: Vec::new(), rrsets: 0, divisor }
    }

    #[inline]
    pub fn find(&self, fingerprint: Fingerprint) -> Option<usize> {
        let is_it = |&at: &u32| self.rows[at as usize].fingerprint == fingerprint;
        self.index.find(fingerprint.0, is_it).map(|&at| at as usize)
    }

    /// Brings the rows of these keys into the processor's cache. No step waits for the memory that
    /// another reads, so the waits overlap.
    #[inline]
    pub fn prefetch(&self, fingerprints: impl Iterator<Item = Fingerprint>) {
        for fingerprint in fingerprints {
            if let Some(&at) = self.index.iter_hash(fingerprint.0).next() {
                std::hint::black_box(self.rows[at as usize].tally);
            }
        }
    }

    /// Adds a row for the last of `keys`, which has so many `rrsets`. Combines rare keys once there are
    /// `room` times as many as the limits of `K` allow.
    #[inline]
    pub fn push<K: LayoutKey>(
        &mut self,
        row: Row,
        rrsets: usize,
        keys: &mut impl Keys,
        room: usize,
    ) {
        self.rrsets += rrsets;
        self.rows.push(row);
        self.add_to_index(self.rows.len() - 1);
        if self.exceeds::<K>(4 * room) {
            while self.exceeds::<K>(3) && self.combine_rare_pairs(keys) {}
        }
    }

    pub fn total(&self) -> Tally {
        let mut total = Tally::default();
        self.rows.iter().for_each(|row| total.merge(row.tally));
        total
    }

    /// Keeps the rows, and their keys, for whose index and tally `is_kept` is true.
    pub fn retain(&mut self, keys: &mut impl Keys, is_kept: impl Fn(usize, Tally) -> bool) {
        let (mut at, mut kept) = (0, 0);
        self.rrsets = keys.keep(|| {
            let is_kept = is_kept(at, self.rows[at].tally);
            self.rows[kept] = self.rows[at];
            (at, kept) = (at + 1, kept + usize::from(is_kept));
            is_kept
        });
        self.rows.truncate(kept);
        self.index.clear();
        (0..kept).for_each(|at| self.add_to_index(at));
    }

    #[inline]
    fn add_to_index(&mut self, at: usize) {
        let hash = |&at: &u32| self.rows[at as usize].fingerprint.0;
        self.index.insert_unique(hash(&(at as u32)), at as u32, hash);
    }

    /// Whether it holds more than so many quarters of the limits.
    #[inline]
    fn exceeds<K: LayoutKey>(&self, quarters: usize) -> bool {
        let is_over = |count: usize, limit: usize| count * self.divisor * 4 > limit * quarters;
        is_over(self.rows.len(), K::MAX_KEYS) || is_over(self.rrsets, K::MAX_RRSETS)
    }

    /// Combines the rarest three quarters in pairs. Returns whether any pair was found.
    #[cold]
    fn combine_rare_pairs(&mut self, keys: &mut impl Keys) -> bool {
        let rarity = |(row, at): (&Row, u128)| u128::from(row.tally.count) << INDEX_BITS | at;
        let mut sorted = Vec::from_iter(self.rows.iter().zip(0..).map(rarity));
        let cut = *sorted.select_nth_unstable(self.rows.len() * 3 / 4).1;
        let rare = self.rows.iter().zip(0..).filter(|&it| rarity(it) < cut);
        sorted.clear();
        sorted.extend(rare.map(|(row, at)| row.likeness | at));
        sorted.sort_unstable();

        // Seeded from the contents, so that the same input always gives the same Profile.
        let mut random = fastrand::Rng::with_seed(self.total().bytes);
        let classes = sorted.chunk_by(|a, b| a >> CLASS_SHIFT == b >> CLASS_SHIFT);
        for pair in classes.flat_map(|class| class.chunks_exact(2)) {
            let [a, b] = [pair[0], pair[1]].map(|it| (it % (1 << INDEX_BITS)) as usize);
            let counts = [a, b].map(|at| self.rows[at].tally.count);
            let both = counts[0].saturating_add(counts[1]).max(1);
            let (kept, lost) = if random.u64(..both) < counts[0] { (a, b) } else { (b, a) };
            let moved = std::mem::take(&mut self.rows[lost].tally);
            self.rows[kept].tally.merge(Tally { combined: moved.count, ..moved });
        }
        let before = self.rows.len();
        self.retain(keys, |_, tally| tally.count > 0);
        self.rows.len() < before
    }
}

/// Sorts keys that are alike together. Only those of one class are ever combined.
type Likeness = u128;

const CLASS_SHIFT: u32 = 120;

/// Its lowest bits are left for the index of a row, so that a sort moves only one number for each.
const INDEX_BITS: u32 = 20;

#[inline]
pub(super) fn likeness(head: &Head, rrsets: &[RrSet], family: &[u8]) -> Likeness {
    let signatures: u32 = rrsets.iter().map(|set| u32::from(set.signatures.total())).sum();
    let class = (head.leg as u128) << 7
        | (head.kind as u128) << 4
        | (head.delivery as u128) << 2
        | u128::from(head.partial) << 1
        | u128::from(signatures > 0);

    let family = family.iter().take(9).fold(0, |word, &byte| word << 8 | u128::from(byte));
    let size = head.empty_reply() + rrsets.iter().map(RrSet::size).sum();
    let sizes = u128::from(signatures.min(0xfff)) << 16 | u128::from(size.0.min(0xffff));
    class << CLASS_SHIFT | (family << 28 | sizes) << INDEX_BITS
}
