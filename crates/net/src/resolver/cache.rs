//! A map whose entries expire, and that forgets what was not used lately when it is full.

use std::collections::HashMap;

use foldhash::fast::RandomState;

/// The table's slot and the allocator's rounding.
const ENTRY_BYTES: usize = 128;

struct Entry<V> {
    value: V,
    expires: u32,
    bytes: usize,
}

/// Two generations, each of half the bytes. A use moves an entry into the young one.
pub struct Cache<V> {
    young: HashMap<Box<[u8]>, Entry<V>, RandomState>,
    old: HashMap<Box<[u8]>, Entry<V>, RandomState>,
    young_bytes: usize,
    limit: usize,
}

impl<V: Clone> Cache<V> {
    pub fn new(bytes: usize) -> Self {
        Self {
            young: HashMap::default(),
            old: HashMap::default(),
            young_bytes: 0,
            limit: bytes / 2,
        }
    }

    pub fn get(&mut self, key: &[u8], now: u32) -> Option<V> {
        if let Some(entry) = self.young.get(key) {
            return (now < entry.expires).then(|| entry.value.clone());
        }
        let (key, entry) = self.old.remove_entry(key).filter(|found| now < found.1.expires)?;
        let value = entry.value.clone();
        self.keep(key, entry);
        Some(value)
    }

    /// `bytes` is what the value holds on the heap.
    pub fn put(&mut self, key: &[u8], value: V, expires: u32, bytes: usize) {
        let bytes = ENTRY_BYTES + key.len() + bytes;
        self.old.remove(key);
        if bytes <= self.limit {
            self.keep(key.into(), Entry { value, expires, bytes });
        }
    }

    pub fn remove(&mut self, key: &[u8]) {
        self.old.remove(key);
        self.young_bytes -= self.young.remove(key).map_or(0, |removed| removed.bytes);
    }

    pub fn bytes(&self) -> usize {
        self.young_bytes + self.old.values().map(|entry| entry.bytes).sum::<usize>()
    }

    fn keep(&mut self, key: Box<[u8]>, entry: Entry<V>) {
        if self.young_bytes + entry.bytes > self.limit {
            self.old.clear();
            std::mem::swap(&mut self.young, &mut self.old);
            self.young_bytes = 0;
        }
        self.young_bytes += entry.bytes;
        self.young_bytes -= self.young.insert(key, entry).map_or(0, |replaced| replaced.bytes);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_stays_within_its_bytes_and_keeps_what_is_used_until_it_expires() {
        let mut cache = Cache::new(20_000);
        for key in 0..1000u32 {
            cache.put(&key.to_be_bytes(), key, 10, 868);
            assert_eq!(cache.get(&[0; 4], 9), Some(0));
            assert!(cache.young.len() + cache.old.len() <= 20);
        }
        assert_eq!([cache.get(&[0; 4], 10), cache.get(&[0, 0, 0, 1], 0)], [None, None]);
    }
}
