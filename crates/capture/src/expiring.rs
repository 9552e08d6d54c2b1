//! A map whose entries expire by the capture's clock, or earlier if the map is full.

use std::hash::Hash;
use std::time::Duration;

use dnsgauge_cache::Generations;
use dnsgauge_profile::Timestamp;

/// A map in which an entry that is not renewed stays for one to two lifetimes.
///
/// Entries leave in the order in which they came, so that the same input gives the same Profile.
pub struct Expiring<K, V> {
    /// Each value has its number in the order of arrival.
    entries: Generations<K, (u64, V)>,
    arrivals: u64,
    lifetime: Duration,
    rotate_at: Timestamp,
    capacity: usize,
    evicted: u64,
}

impl<K: Eq + Hash, V> Expiring<K, V> {
    /// Returns a map that holds at most `capacity` entries.
    pub fn new(lifetime: Duration, capacity: usize) -> Self {
        let (entries, rotate_at) = Default::default();
        Self { entries, arrivals: 0, lifetime, rotate_at, capacity, evicted: 0 }
    }

    /// Removes the entries that have expired or must make room. Call it before each insertion.
    #[inline]
    pub fn advance(&mut self, now: Timestamp) -> Option<Vec<(K, V)>> {
        if now >= self.rotate_at {
            Some(self.rotate(now))
        } else if self.entries.young_len() >= self.capacity / 2 {
            Some(self.evict(now))
        } else {
            None
        }
    }

    /// Removes the older generation of entries before it has expired.
    pub fn evict(&mut self, now: Timestamp) -> Vec<(K, V)> {
        self.evicted += (self.entries.len() - self.entries.young_len()) as u64;
        self.rotate(now)
    }

    /// The number of entries.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no entries.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// Returns how many entries were removed before they expired, since this was last called.
    pub fn evicted(&mut self) -> u64 {
        std::mem::take(&mut self.evicted)
    }

    /// Returns the entry for `key` and renews it. A missing entry is made with `make`.
    #[inline]
    pub fn entry(&mut self, key: K, make: impl FnOnce() -> V) -> &mut V {
        let entry = self.entries.renew(key, |old| {
            self.arrivals += 1;
            (self.arrivals, old.map_or_else(make, |old| old.1))
        });
        &mut entry.1
    }

    /// Returns the entry for `key` to change, without renewing it.
    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.entries.get_mut(key).map(|entry| &mut entry.1)
    }

    /// Returns the entry for `key`, without renewing it.
    pub fn get(&self, key: &K) -> Option<&V> {
        self.entries.get(key).map(|entry| &entry.1)
    }

    /// Removes the entry for `key`.
    #[inline]
    pub fn remove(&mut self, key: &K) -> Option<V> {
        self.entries.remove(key).map(|entry| entry.1)
    }

    /// Removes all entries, oldest first.
    pub fn drain(&mut self) -> Vec<(K, V)> {
        in_order(self.entries.drain())
    }

    #[cold]
    fn rotate(&mut self, now: Timestamp) -> Vec<(K, V)> {
        self.rotate_at = now.after(self.lifetime);
        in_order(self.entries.rotate())
    }
}

fn in_order<K, V>(entries: impl Iterator<Item = (K, (u64, V))>) -> Vec<(K, V)> {
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable_by_key(|(_, (arrival, _))| *arrival);
    entries.into_iter().map(|(key, (_, value))| (key, value)).collect()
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
        assert_eq!((expired, map.evicted()), (vec![('a', 1)], 0));
    }

    #[test]
    fn a_full_map_evicts_and_counts() {
        let mut map = Expiring::new(Duration::from_secs(10), 100);
        for key in 0..1000 {
            map.advance(Timestamp::new(0, 0));
            map.entry(key, || ());
        }
        assert_eq!((map.evicted(), map.drain().len()), (900, 100));
    }
}
