//! A cache with a limit in bytes, whose entries also expire.

use std::cell::RefCell;

use crate::generations::{Age, Generations};

/// The cost of an entry beside its key and value: the table's slot and the allocator's rounding.
const ENTRY_OVERHEAD_BYTES: usize = 128;

/// A cache that the tasks of one thread can share. Times are in seconds.
///
/// Each of its two generations gets half of the bytes. Reading an entry makes it young again.
pub struct ExpiringCache<V>(RefCell<Table<V>>);

impl<V: Clone> ExpiringCache<V> {
    /// Makes a cache that holds at most `bytes`.
    pub fn new(bytes: usize) -> Self {
        let entries = Generations::default();
        Self(Table { entries, young_bytes: 0, old_bytes: 0, generation_limit: bytes / 2 }.into())
    }

    /// Returns the value of a key, unless it has expired.
    pub fn get(&self, key: &[u8], now: u32) -> Option<V> {
        let mut table = self.0.borrow_mut();
        if let (entry, Age::Young) = table.entries.find(key)? {
            return (now < entry.expires).then(|| entry.value.clone());
        }
        let entry = table.remove(key).filter(|entry| now < entry.expires)?;
        let value = entry.value.clone();
        table.insert(key, entry);
        Some(value)
    }

    /// Stores a value that holds `heap_bytes` on the heap, unless it is larger than a generation.
    pub fn put(&self, key: &[u8], value: V, expires: u32, heap_bytes: usize) {
        let mut table = self.0.borrow_mut();
        let bytes = ENTRY_OVERHEAD_BYTES + key.len() + heap_bytes;
        table.remove(key);
        if bytes <= table.generation_limit {
            table.insert(key, Entry { value, expires, bytes });
        }
    }

    /// Forgets a key.
    pub fn remove(&self, key: &[u8]) {
        self.0.borrow_mut().remove(key);
    }

    /// Estimates the memory that the entries take.
    pub fn bytes(&self) -> usize {
        let table = self.0.borrow();
        table.young_bytes + table.old_bytes
    }
}

struct Entry<V> {
    value: V,
    expires: u32,
    bytes: usize,
}

struct Table<V> {
    entries: Generations<Box<[u8]>, Entry<V>>,
    young_bytes: usize,
    old_bytes: usize,
    generation_limit: usize,
}

impl<V> Table<V> {
    fn remove(&mut self, key: &[u8]) -> Option<Entry<V>> {
        match self.entries.find(key)? {
            (entry, Age::Young) => self.young_bytes -= entry.bytes,
            (entry, Age::Old) => self.old_bytes -= entry.bytes,
        }
        self.entries.remove(key)
    }

    /// The key must not be in the table.
    fn insert(&mut self, key: &[u8], entry: Entry<V>) {
        if self.young_bytes + entry.bytes > self.generation_limit {
            self.entries.rotate();
            self.old_bytes = std::mem::take(&mut self.young_bytes);
        }
        self.young_bytes += entry.bytes;
        self.entries.insert(key.into(), entry);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_bytes_and_keeps_what_is_used_until_it_expires() {
        let cache = ExpiringCache::new(20_000);
        for key in 0..1000u32 {
            cache.put(&key.to_be_bytes(), key, 10, 868);
            assert_eq!(cache.get(&[0; 4], 9), Some(0));
            assert_eq!(cache.bytes(), 1000 * cache.0.borrow().entries.len());
            assert!(cache.bytes() <= 20_000);
        }
        assert_eq!([cache.get(&[0; 4], 10), cache.get(&[0, 0, 0, 1], 0)], [None, None]);
    }

    #[test]
    fn a_value_that_is_too_large_still_displaces_the_one_before_it() {
        let cache = ExpiringCache::new(2000);
        cache.put(b"key", "old", 10, 0);
        cache.put(b"key", "new", 10, 1000);
        assert_eq!((cache.get(b"key", 0), cache.bytes()), (None, 0));
    }
}
