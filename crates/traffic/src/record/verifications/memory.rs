//! A map that forgets what was used least recently.

use std::collections::HashMap;

use foldhash::fast::RandomState;

/// Two generations of entries, of at most `LIMIT` each.
pub struct Memory<V, const LIMIT: usize> {
    young: HashMap<u64, V, RandomState>,
    old: HashMap<u64, V, RandomState>,
}

impl<V, const LIMIT: usize> Default for Memory<V, LIMIT> {
    fn default() -> Self {
        Self { young: HashMap::default(), old: HashMap::default() }
    }
}

impl<V: Copy, const LIMIT: usize> Memory<V, LIMIT> {
    /// Looks a key up, which counts as a use.
    #[inline]
    pub fn get(&mut self, key: u64) -> Option<V> {
        if let Some(&value) = self.young.get(&key) {
            return Some(value);
        }
        let value = *self.old.get(&key)?;
        if self.young.len() < LIMIT {
            self.set(key, value);
        }
        Some(value)
    }

    /// Call [`make_room`](Self::make_room) first.
    #[inline]
    pub fn set(&mut self, key: u64, value: V) {
        if self.young.insert(key, value).is_none() && !self.old.is_empty() {
            self.old.remove(&key);
        }
    }

    /// Returns how many entries that still `matter` had to be forgotten.
    #[inline]
    pub fn make_room(&mut self, matter: impl Fn(&V) -> bool) -> u64 {
        if self.young.len() < LIMIT {
            return 0;
        }
        let lost = self.old.values().filter(|value| matter(value)).count();
        self.old.clear();
        std::mem::swap(&mut self.young, &mut self.old);
        lost as u64
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_is_used_stays_and_the_rest_is_counted() {
        let (mut memory, mut lost) = (Memory::<u64, 10>::default(), 0);
        for key in 0..100 {
            lost += memory.make_room(|_| true);
            memory.set(key, key);
            assert_eq!(memory.get(0), Some(0));
        }
        let kept = (0..100).filter(|&key| memory.get(key).is_some()).count() as u64;
        assert!(kept <= 20 && kept + lost == 100, "{kept} {lost}");
    }
}
