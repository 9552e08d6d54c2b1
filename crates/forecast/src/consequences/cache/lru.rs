//! A cache of numbered entries that evicts the least recently used.

/// Entries are linked in a ring, whose last element stands before the oldest and after the newest.
pub(super) struct Lru<'a> {
    sizes: &'a [f64],
    capacity: f64,
    used: f64,
    /// The older and the newer neighbour of each entry that is held.
    links: Vec<Option<(usize, usize)>>,
    /// When each entry last became the newest, and the seconds until a hit makes it so again.
    moved: Vec<f64>,
    reorders_after: f64,
}

impl<'a> Lru<'a> {
    pub fn new(sizes: &'a [f64], reorders_after: f64) -> Self {
        let mut links = vec![None; sizes.len()];
        links.push(Some((sizes.len(), sizes.len())));
        Self {
            sizes,
            capacity: 0.0,
            used: 0.0,
            links,
            moved: vec![0.0; sizes.len()],
            reorders_after,
        }
    }

    /// Empties the cache, and gives it another size.
    pub fn reset(&mut self, capacity: f64) {
        while self.evict_oldest() {}
        (self.capacity, self.used) = (capacity, 0.0);
    }

    pub fn holds(&self, entry: usize) -> bool {
        self.links[entry].is_some()
    }

    /// Marks an entry as used.
    pub fn hit(&mut self, entry: usize, time: f64) {
        if time - self.moved[entry] >= self.reorders_after {
            self.store(entry, time);
        }
    }

    pub fn store(&mut self, entry: usize, time: f64) {
        self.remove(entry);
        self.moved[entry] = time;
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
    fn what_was_used_longest_ago_goes_first_unless_its_hit_came_too_soon() {
        let held = |reorders_after| {
            let mut cache = Lru::new(&[1.0, 1.0, 1.0, 2.0], reorders_after);
            cache.reset(3.0);
            [0, 1, 2].into_iter().for_each(|entry| cache.store(entry, 0.0));
            cache.hit(0, 10.0);
            cache.store(3, 11.0);
            let held = [0, 1, 2, 3].map(|entry| cache.holds(entry));
            cache.reset(3.0);
            assert!(!cache.holds(3));
            held
        };
        assert_eq!(held(0.0), [true, false, false, true]);
        assert_eq!(held(600.0), [false, false, true, true]);
    }
}
