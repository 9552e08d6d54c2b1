//! A map that forgets what was not used lately.

use std::hash::Hash;

use foldhash::HashMap;

/// Two generations, of which the old one is dropped when the young one is full.
pub struct Recent<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
    limit: usize,
}

impl<K: Eq + Hash, V: Default> Recent<K, V> {
    pub fn new(entries: usize) -> Self {
        Self { young: HashMap::default(), old: HashMap::default(), limit: entries / 2 }
    }

    pub fn get(&self, key: &K) -> Option<&V> {
        self.young.get(key).or_else(|| self.old.get(key))
    }

    pub fn entry(&mut self, key: K) -> &mut V {
        let known = self.old.remove(&key);
        if self.young.len() >= self.limit && !self.young.contains_key(&key) {
            self.old = std::mem::take(&mut self.young);
        }
        self.young.entry(key).or_insert_with(|| known.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_is_bounded_and_keeps_what_is_used() {
        let mut recent = Recent::<u32, u32>::new(10);
        for key in 1..100 {
            *recent.entry(0) += 1;
            *recent.entry(key) = key;
            assert!(recent.young.len() + recent.old.len() <= 10);
        }
        assert_eq!([0, 1, 99].map(|key| recent.get(&key).copied()), [Some(99), None, Some(99)]);
    }
}
