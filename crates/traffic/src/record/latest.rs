//! A table of fixed size for facts that matter only for a moment.

/// The latest value for each key. A new key replaces whichever key shares its slot, so the table
/// needs no expiry. Keys must already be hashes.
pub struct Latest<T, const SLOTS: usize>(Vec<(u64, T)>);

impl<T: Copy + Default, const SLOTS: usize> Latest<T, SLOTS> {
    pub fn new() -> Self {
        Self(vec![Default::default(); SLOTS])
    }

    #[inline]
    pub fn get_mut(&mut self, key: u64) -> Option<&mut T> {
        let (stored, value) = &mut self.0[key as usize % SLOTS];
        (*stored == key).then_some(value)
    }

    #[inline]
    pub fn get(&self, key: u64) -> Option<&T> {
        let (stored, value) = &self.0[key as usize % SLOTS];
        (*stored == key).then_some(value)
    }

    /// Brings a key's slot into the processor's cache. Call it for many keys in a row before they are
    /// looked up, so that the waits for memory overlap.
    #[inline]
    pub fn prefetch(&self, key: u64) {
        std::hint::black_box(self.0[key as usize % SLOTS]);
    }

    /// Returns the value for a key, which starts from the default if the table lacks it.
    #[inline]
    pub fn entry(&mut self, key: u64) -> &mut T {
        let slot = &mut self.0[key as usize % SLOTS];
        if slot.0 != key {
            *slot = (key, T::default());
        }
        &mut slot.1
    }

    /// Returns the earlier value for the same key, if the table still had it.
    #[inline]
    pub fn insert(&mut self, key: u64, value: T) -> Option<T> {
        let (stored, earlier) = std::mem::replace(&mut self.0[key as usize % SLOTS], (key, value));
        (stored == key).then_some(earlier)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_never_gets_the_value_of_another_in_its_slot() {
        let mut table = Latest::<char, 4>::new();
        assert_eq!([table.insert(1, 'a'), table.insert(1, 'b')], [None, Some('a')]);
        assert_eq!(table.insert(5, 'c'), None);
        assert_eq!([1, 5].map(|key| table.get_mut(key).copied()), [None, Some('c')]);
    }
}
