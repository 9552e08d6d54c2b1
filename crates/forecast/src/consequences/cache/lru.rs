//! A cache of numbered entries that evicts the least recently used.

/// Entries are linked in a ring, whose last element stands before the oldest and after the newest.
pub(super) struct Lru<'a> {
    sizes: &'a [f64],
    capacity: f64,
    used: f64,
    /// The older and the newer neighbour of each entry that is held.
    links: Vec<Option<(usize, usize)>>,
}

impl<'a> Lru<'a> {
    pub fn new(sizes: &'a [f64]) -> Self {
        let mut links = vec![None; sizes.len()];
        links.push(Some((sizes.len(), sizes.len())));
        Self { sizes, capacity: 0.0, used: 0.0, links }
    }

    /// Empties the cache, and gives it another size.
    pub fn reset(&mut self, capacity: f64) {
        while self.evict_oldest() {}
        (self.capacity, self.used) = (capacity, 0.0);
    }

    pub fn holds(&self, entry: usize) -> bool {
        self.links[entry].is_some()
    }

    /// Stores an entry, or marks it as used.
    pub fn touch(&mut self, entry: usize) {
        self.remove(entry);
        let ring = self.sizes.len();
        let newest = self.links[ring].map_or(ring, |it| it.0);
        self.links[entry] = Some((newest, ring));
        self.join(newest, entry);
        self.join(entry, ring);
        self.used += self.sizes[entry];
        while self.used > self.capacity && self.evict_oldest() {}
    }

    fn evict_oldest(&mut self) -> bool {
        let ring = self.sizes.len();
        let oldest = self.links[ring].map(|it| it.1).filter(|&it| it != ring);
        oldest.inspect(|&oldest| self.remove(oldest)).is_some()
    }

    fn remove(&mut self, entry: usize) {
        if let Some((older, newer)) = self.links[entry].take() {
            self.join(older, newer);
            self.used -= self.sizes[entry];
        }
    }

    fn join(&mut self, older: usize, newer: usize) {
        self.links[older].iter_mut().for_each(|links| links.1 = newer);
        self.links[newer].iter_mut().for_each(|links| links.0 = older);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_was_used_longest_ago_goes_first() {
        let mut cache = Lru::new(&[1.0, 1.0, 1.0, 2.0]);
        cache.reset(3.0);
        [0, 1, 2, 0, 3].into_iter().for_each(|entry| cache.touch(entry));
        assert_eq!([0, 1, 2, 3].map(|entry| cache.holds(entry)), [true, false, false, true]);
        cache.reset(3.0);
        assert!(!cache.holds(3));
    }
}
