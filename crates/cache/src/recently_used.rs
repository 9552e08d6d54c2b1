//! A map for look-ups on every message, which forgets what was used least recently.
//!
//! It has two generations, as [`Generations`](crate::Generations) does. They share one table, so a
//! look-up that misses the processor's cache does so only once.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

/// This bit of a stored key marks the old generation. Keys that differ only in it are one.
const OLD: u64 = 1 << 40;

/// Two generations of at most `LIMIT` entries each. Keys are hashes or IPv4 addresses.
pub struct RecentlyUsed<V, const LIMIT: usize> {
    table: HashTable<(u64, V)>,
    young: usize,
    hasher: RandomState,
}

impl<V, const LIMIT: usize> Default for RecentlyUsed<V, LIMIT> {
    fn default() -> Self {
        Self { table: HashTable::new(), young: 0, hasher: RandomState::default() }
    }
}

impl<V: Copy, const LIMIT: usize> RecentlyUsed<V, LIMIT> {
    /// Looks a key up, which counts as a use.
    #[inline]
    pub fn get(&mut self, key: u64) -> Option<V> {
        let entry = self.table.find_mut(hash(&self.hasher, key), is_for(key))?;
        if entry.0 & OLD != 0 && self.young < LIMIT {
            entry.0 &= !OLD;
            self.young += 1;
        }
        Some(entry.1)
    }

    /// Looks a key up without using it.
    #[inline]
    pub fn peek(&self, key: u64) -> Option<V> {
        self.table.find(hash(&self.hasher, key), is_for(key)).map(|entry| entry.1)
    }

    /// Brings a key's entry into the processor's cache. Call it for many keys in a row before they are
    /// looked up: nothing depends on what it reads, so the waits for memory overlap.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        if let Some(entry) = self.table.iter_hash(hash(&self.hasher, key)).next() {
            std::hint::black_box(entry.0);
        }
    }

    /// The entries that were used since the last rotation.
    #[inline]
    pub fn young_len(&self) -> usize {
        self.young
    }

    /// Stores a value. Returns how many entries that still `matter` were evicted to make room.
    #[inline]
    pub fn set(&mut self, key: u64, value: V, matter: impl Fn(&V) -> bool) -> u64 {
        let evicted = if self.young >= LIMIT { self.rotate(matter) } else { 0 };
        let hasher = &self.hasher;
        let entry = self.table.entry(hash(hasher, key), is_for(key), |it| hash(hasher, it.0));
        let entry = entry.or_insert((OLD, value)).into_mut();
        self.young += usize::from(entry.0 & OLD != 0);
        *entry = (key & !OLD, value);
        evicted
    }

    /// The table is filled anew, because removing half of its entries would make it grow.
    #[cold]
    fn rotate(&mut self, matter: impl Fn(&V) -> bool) -> u64 {
        let (mut kept, mut evicted) = (Vec::with_capacity(std::mem::take(&mut self.young)), 0);
        for (key, value) in self.table.drain() {
            match key & OLD {
                0 => kept.push((key | OLD, value)),
                _ => evicted += u64::from(matter(&value)),
            }
        }
        let hash = |entry: &(u64, V)| hash(&self.hasher, entry.0);
        kept.into_iter().for_each(|entry| _ = self.table.insert_unique(hash(&entry), entry, hash));
        evicted
    }
}

#[inline]
fn hash(hasher: &RandomState, key: u64) -> u64 {
    hasher.hash_one(key & !OLD)
}

#[inline]
fn is_for<V>(key: u64) -> impl Fn(&(u64, V)) -> bool {
    move |entry| entry.0 | OLD == key | OLD
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_used_stays_and_the_rest_is_counted() {
        let (mut map, mut lost) = (RecentlyUsed::<u64, 10>::default(), 0);
        for key in 0..100 {
            lost += map.set(key, key, |_| true);
            assert_eq!(map.get(0), Some(0));
        }
        let kept = (0..100).filter(|&key| map.get(key).is_some()).count() as u64;
        assert!(kept <= 20 && kept + lost == 100, "{kept} {lost}");
    }
}
