//! A map that forgets what was used least recently.

use dnsgauge_cache::{Age, Generations};

/// Two generations of at most `LIMIT` entries each.
pub struct RecentlyUsed<V, const LIMIT: usize>(Generations<u64, V>);

impl<V, const LIMIT: usize> Default for RecentlyUsed<V, LIMIT> {
    fn default() -> Self {
        Self(Generations::default())
    }
}

impl<V: Copy, const LIMIT: usize> RecentlyUsed<V, LIMIT> {
    /// Looks a key up, which counts as a use.
    #[inline]
    pub fn get(&mut self, key: u64) -> Option<V> {
        let (&value, age) = self.0.find(&key)?;
        if age == Age::Old && self.0.young_len() < LIMIT {
            self.0.insert(key, value);
        }
        Some(value)
    }

    /// Stores a value. Returns how many entries that still `matter` were evicted to make room.
    #[inline]
    pub fn set(&mut self, key: u64, value: V, matter: impl Fn(&V) -> bool) -> u64 {
        let is_full = self.0.young_len() >= LIMIT;
        let evicted = if is_full { self.0.rotate().filter(|it| matter(&it.1)).count() } else { 0 };
        self.0.insert(key, value);
        evicted as u64
    }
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
