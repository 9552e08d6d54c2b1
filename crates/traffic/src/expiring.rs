//! A map that forgets: by the capture's clock, and when it is full.

use std::hash::Hash;
use std::time::Duration;

use dnsgauge_profile::Timestamp;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

/// Entries leave in the order that they came, so that the same input gives the same Profile.
pub type Generation<K, V> = IndexMap<K, V, RandomState>;

/// Two generations of entries. An entry that is not touched stays for one to two lifetimes.
pub struct Expiring<K, V> {
    young: Generation<K, V>,
    old: Generation<K, V>,
    lifetime: Duration,
    turn_at: Timestamp,
    capacity: usize,
    evicted: u64,
}

impl<K: Eq + Hash, V> Expiring<K, V> {
    /// A map of at most `capacity` entries.
    pub fn new(lifetime: Duration, capacity: usize) -> Self {
        let (young, old) = Default::default();
        Self { young, old, lifetime, turn_at: Timestamp::default(), capacity, evicted: 0 }
    }

    /// Returns the entries that have expired or must make room. Call it before each insertion.
    #[inline]
    pub fn advance(&mut self, now: Timestamp) -> Option<Generation<K, V>> {
        if now >= self.turn_at {
            Some(self.turn(now))
        } else if self.young.len() >= self.capacity / 2 {
            Some(self.evict(now))
        } else {
            None
        }
    }

    /// Returns the older entries before their time.
    pub fn evict(&mut self, now: Timestamp) -> Generation<K, V> {
        self.evicted += self.old.len() as u64;
        self.turn(now)
    }

    /// How many entries left before their time.
    pub fn evicted(&self) -> u64 {
        self.evicted
    }

    /// The entry for `key`, made if it is missing. Its life starts anew.
    #[inline]
    pub fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let old = &mut self.old;
        self.young.entry(key).or_insert_with_key(|key| old.swap_remove(key).unwrap_or_else(make))
    }

    /// The entry for `key`, if there is one.
    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.young.get_mut(key).or_else(|| self.old.get_mut(key))
    }

    /// Takes the entry for `key` out.
    #[inline]
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.young.swap_remove(key).or_else(|| self.old.swap_remove(key))
    }

    /// Takes all entries out, oldest first.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> + use<K, V> {
        std::mem::take(&mut self.old).into_iter().chain(std::mem::take(&mut self.young))
    }

    #[cold]
    fn turn(&mut self, now: Timestamp) -> Generation<K, V> {
        self.turn_at = now.after(self.lifetime);
        let young = std::mem::take(&mut self.young);
        std::mem::replace(&mut self.old, young)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn entries_expire_by_time_without_counting_as_evicted() {
        let mut map = Expiring::new(Duration::from_secs(10), 100);
        map.advance(Timestamp::new(0, 0));
        map.entry('a', || 1);
        map.entry('b', || 2);
        assert!(map.advance(Timestamp::new(9, 0)).is_none());
        assert!(map.advance(Timestamp::new(10, 0)).unwrap().is_empty());
        assert_eq!(*map.entry('b', || 0), 2);
        let expired = map.advance(Timestamp::new(20, 0)).unwrap();
        assert_eq!((expired.into_iter().collect::<Vec<_>>(), map.evicted()), (vec![('a', 1)], 0));
    }

    #[test]
    fn a_full_map_evicts_and_counts() {
        let mut map = Expiring::new(Duration::from_secs(10), 100);
        for key in 0..1000 {
            map.advance(Timestamp::new(0, 0));
            map.entry(key, || ());
        }
        assert_eq!((map.evicted(), map.drain().count()), (900, 100));
    }
}
