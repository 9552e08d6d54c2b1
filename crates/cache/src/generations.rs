//! A map that forgets what was not used lately.
//!
//! Entries live in a young and an old generation. Writing an entry puts it into the young one.
//! [`Generations::rotate`] forgets the old generation, and the young one takes its place. This
//! comes close to evicting the least recently used entries, without a list to update on every use.
//!
//! The owner decides when to rotate: after some time, some entries or some bytes. What is forgotten
//! therefore never depends on hash values, and the same input always gives the same result. Cache
//! libraries do not promise that.

use std::borrow::Borrow;
use std::collections::hash_map::{Entry, IntoIter};
use std::hash::Hash;

use foldhash::{HashMap, HashMapExt};

/// The generation that holds an entry.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Age {
    /// The entry was written after the last rotation.
    Young,
    /// The next rotation forgets the entry, unless it is written again.
    Old,
}

/// A map of two generations. A key is in at most one of them.
pub struct Generations<K, V> {
    young: HashMap<K, V>,
    old: HashMap<K, V>,
}

impl<K, V> Default for Generations<K, V> {
    fn default() -> Self {
        Self { young: HashMap::new(), old: HashMap::new() }
    }
}

impl<K: Eq + Hash, V> Generations<K, V> {
    /// The number of entries in both generations.
    pub fn len(&self) -> usize {
        self.young.len() + self.old.len()
    }

    /// Whether both generations are empty.
    pub fn is_empty(&self) -> bool {
        self.len() == 0
    }

    /// The number of entries in the young generation.
    #[inline]
    pub fn young_len(&self) -> usize {
        self.young.len()
    }

    /// Looks a key up, and says which generation holds it. Reading never renews an entry.
    #[inline]
    pub fn find<Q: Eq + Hash + ?Sized>(&self, key: &Q) -> Option<(&V, Age)>
    where
        K: Borrow<Q>,
    {
        match self.young.get(key) {
            Some(value) => Some((value, Age::Young)),
            None => self.old.get(key).map(|value| (value, Age::Old)),
        }
    }

    /// Looks a key up.
    #[inline]
    pub fn get(&self, key: &K) -> Option<&V> {
        self.find(key).map(|(value, _)| value)
    }

    /// Looks a key up to change its value. The entry stays in its generation.
    #[inline]
    pub fn get_mut(&mut self, key: &K) -> Option<&mut V> {
        self.young.get_mut(key).or_else(|| self.old.get_mut(key))
    }

    /// Writes an entry, and returns the value that it replaces in the young generation.
    #[inline]
    pub fn insert(&mut self, key: K, value: V) -> Option<V> {
        match self.young.entry(key) {
            Entry::Occupied(mut entry) => Some(entry.insert(value)),
            Entry::Vacant(entry) => {
                take(&mut self.old, entry.key());
                entry.insert(value);
                None
            }
        }
    }

    /// Returns a key's value in the young generation. If there is none, `make` gets the value in
    /// the old generation, if any, and returns the new one.
    #[inline]
    pub fn renew(&mut self, key: K, make: impl FnOnce(Option<V>) -> V) -> &mut V {
        self.young.entry(key).or_insert_with_key(|key| make(take(&mut self.old, key)))
    }

    /// Takes an entry out.
    #[inline]
    pub fn remove<Q: Eq + Hash + ?Sized>(&mut self, key: &Q) -> Option<V>
    where
        K: Borrow<Q>,
    {
        self.young.remove(key).or_else(|| self.old.remove(key))
    }

    /// Gives memory back if most of the young generation was taken out again.
    #[inline]
    pub fn shrink_if_sparse(&mut self) {
        const SMALL: usize = 4096;
        if self.young.capacity() > SMALL.max(4 * self.young.len()) {
            self.young.shrink_to(self.young.len() * 3 / 2);
        }
    }

    /// Starts a new young generation, and returns the old one's entries in no particular order.
    #[cold]
    pub fn rotate(&mut self) -> IntoIter<K, V> {
        let young = std::mem::take(&mut self.young);
        std::mem::replace(&mut self.old, young).into_iter()
    }

    /// Takes all entries out, in no particular order.
    pub fn drain(&mut self) -> impl Iterator<Item = (K, V)> {
        self.old.drain().chain(self.young.drain())
    }

    /// All values, in no particular order.
    pub fn values(&self) -> impl Iterator<Item = &V> {
        self.old.values().chain(self.young.values())
    }
}

/// `HashMap::remove` would hash the key even for an empty map, and many maps never rotate.
#[inline]
fn take<K: Eq + Hash, V>(map: &mut HashMap<K, V>, key: &K) -> Option<V> {
    if map.is_empty() { None } else { map.remove(key) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_second_rotation_forgets_an_entry_that_was_only_read() {
        let mut map = Generations::default();
        map.insert('a', 1);
        assert_eq!(map.rotate().len(), 0);
        *map.get_mut(&'a').unwrap() += 1;
        assert_eq!(map.find(&'a'), Some((&2, Age::Old)));
        assert_eq!(Vec::from_iter(map.rotate()), [('a', 2)]);
        assert!(map.is_empty());
    }

    #[test]
    fn writing_moves_an_entry_to_the_young_generation() {
        let mut map = Generations::default();
        for key in ['a', 'b', 'c'] {
            map.insert(key, 1);
        }
        map.rotate();
        assert_eq!([map.insert('a', 2), map.insert('a', 3)], [None, Some(2)]);
        assert_eq!(*map.renew('b', |old| old.unwrap() + 10), 11);
        assert_eq!(*map.renew('b', |_| unreachable!()), 11);
        assert_eq!((map.young_len(), map.len()), (2, 3));
        assert_eq!(Vec::from_iter(map.rotate()), [('c', 1)]);
        assert_eq!(map.remove(&'a'), Some(3));
        assert_eq!(Vec::from_iter(map.drain()), [('b', 11)]);
    }
}
