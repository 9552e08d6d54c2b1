//! A histogram that is being filled from traffic.
//!
//! Most keys of diverse traffic are new, and are soon combined with others. So they lie end to end in
//! three arrays, and only those that are left at the end get allocations of their own.

use std::marker::PhantomData;

use super::tallies::{Keys, Row, Tallies, likeness};
use super::{Fingerprint, Histogram, LayoutKey, Tally};
use crate::{Head, Layout, RrSet};

/// The parts of a key, wherever they lie.
#[derive(Clone, Copy)]
pub struct KeyParts<'a> {
    /// The head of its layout.
    pub head: &'a Head,
    /// The RRsets of its layout.
    pub rrsets: &'a [RrSet],
    /// Its [family](LayoutKey::family).
    pub family: &'a [u8],
}

/// Keys that need no allocation for each.
#[derive(Default)]
pub struct PackedKeys {
    /// Each with the number of its RRsets, and of the bytes of its family.
    heads: Vec<(Head, u16, u8)>,
    rrsets: Vec<RrSet>,
    families: Vec<u8>,
}

impl PackedKeys {
    /// Adds a key at the end.
    #[inline]
    pub fn push(&mut self, KeyParts { head, rrsets, family }: KeyParts<'_>) {
        self.heads.push((*head, rrsets.len() as u16, family.len() as u8));
        self.rrsets.extend_from_slice(rrsets);
        self.families.extend_from_slice(family);
    }

    /// The keys in order.
    #[inline]
    pub fn iter(&self) -> impl Iterator<Item = KeyParts<'_>> + Clone {
        let (mut rrsets, mut families) = (&self.rrsets[..], &self.families[..]);
        self.heads.iter().map(move |(head, sets, bytes)| {
            let (own, family);
            (own, rrsets) = rrsets.split_at(usize::from(*sets));
            (family, families) = families.split_at(usize::from(*bytes));
            KeyParts { head, rrsets: own, family }
        })
    }

    /// Their heads, to be changed.
    pub fn heads_mut(&mut self) -> impl Iterator<Item = &mut Head> {
        self.heads.iter_mut().map(|it| &mut it.0)
    }

    /// The RRsets of all keys together.
    pub fn rrset_count(&self) -> usize {
        self.rrsets.len()
    }

    /// Removes all keys, and keeps the memory.
    pub fn clear(&mut self) {
        self.heads.clear();
        self.rrsets.clear();
        self.families.clear();
    }
}

impl Keys for PackedKeys {
    fn keep(&mut self, mut is_kept: impl FnMut() -> bool) -> usize {
        let (mut read, mut written) = ([0; 2], [0; 2]);
        self.heads.retain(|&(_, sets, bytes)| {
            let (start, is_kept) = (read, is_kept());
            read = [start[0] + usize::from(sets), start[1] + usize::from(bytes)];
            if is_kept {
                self.rrsets.copy_within(start[0]..read[0], written[0]);
                self.families.copy_within(start[1]..read[1], written[1]);
                written = [written[0] + usize::from(sets), written[1] + usize::from(bytes)];
            }
            is_kept
        });
        self.rrsets.truncate(written[0]);
        self.families.truncate(written[1]);
        self.rrsets.len()
    }
}

/// Counts exactly as a [`Histogram`] does, and then becomes one.
pub struct PackedHistogram<K> {
    tallies: Tallies,
    keys: PackedKeys,
    unpacked: PhantomData<K>,
}

impl<K> Default for PackedHistogram<K> {
    fn default() -> Self {
        Self { tallies: Tallies::new(1), keys: PackedKeys::default(), unpacked: PhantomData }
    }
}

impl<K: LayoutKey> PackedHistogram<K> {
    /// One of the size of [`Histogram::small`].
    pub fn small() -> Self {
        Self { tallies: Tallies::new(2), ..Self::default() }
    }

    /// Counts keys, which come with their fingerprints. Some dozens at once are the fastest.
    #[inline]
    pub fn add_all(&mut self, keys: &[(KeyParts<'_>, Fingerprint, Tally)]) {
        self.tallies.prefetch(keys.iter().map(|it| it.1));
        for &(key, fingerprint, tally) in keys {
            if let Some(at) = self.tallies.find(fingerprint) {
                self.tallies.rows[at].tally.merge(tally);
                continue;
            }
            self.keys.push(key);
            let row =
                Row { fingerprint, tally, likeness: likeness(key.head, key.rrsets, key.family) };
            self.tallies.push::<K>(row, key.rrsets.len(), &mut self.keys, 1);
        }
    }

    /// Hands over the counts, and leaves an empty histogram of the same size.
    pub fn take(&mut self) -> Histogram<K> {
        let unpack = |KeyParts { head, rrsets, family }| {
            K::from_parts(Layout { head: *head, rrsets: rrsets.to_vec() }, family)
        };
        let (keys, empty) = (std::mem::take(&mut self.keys), Tallies::new(self.tallies.divisor));
        let tallies = std::mem::replace(&mut self.tallies, empty);
        Histogram { keys: keys.iter().map(unpack).collect(), tallies }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Bytes, ZoneLayout};

    #[test]
    fn it_ends_as_a_histogram_of_the_same_keys_would() {
        let mut random = fastrand::Rng::with_seed(1);
        let (mut packed, mut plain) = (PackedHistogram::default(), Histogram::default());
        for _ in 0..3 * ZoneLayout::MAX_KEYS {
            let zone = format!("{}.", random.u16(..2000)).parse().unwrap();
            let mut key = ZoneLayout { zone, ..ZoneLayout::default() };
            let set = RrSet { data: Bytes(random.u32(..20)), ..RrSet::default() };
            key.layout.rrsets = vec![set; random.usize(..4)];
            let (Layout { head, rrsets }, tally) = (&key.layout, Tally::of_one(&key.layout));
            let parts = KeyParts { head, rrsets, family: key.family() };
            let fingerprint = Fingerprint::of_layout(head, rrsets).in_family(parts.family);
            packed.add_all(&[(parts, fingerprint, tally)]);
            plain.add(&key, tally);
        }
        let unpacked: Histogram<ZoneLayout> = packed.take();
        assert!(plain.total().combined > 0 && unpacked.iter().eq(plain.iter()));
        assert_eq!(unpacked, plain);
    }
}
