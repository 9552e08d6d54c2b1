//! A table of fixed size that remembers the latest keys, for work that is done on every packet.

use dnsgauge_profile::Timestamp;

/// With 64 bytes each, the table fits the processor's cache.
const BUCKETS: usize = 2048;
const WAYS: usize = 4;

/// The packets that stream past would push a bucket out of that cache before its next use. Reading
/// the whole table after this many insertions keeps it there, at a fraction of the cost of the misses.
const INSERTIONS_PER_SWEEP: u32 = 512;

/// What is remembered of a key.
#[derive(Clone, Copy, Default)]
pub struct Entry {
    /// The upper half of the key, or zero if the entry is free.
    check: u32,
    pub value: u32,
    pub time: Timestamp,
}

/// The newest entry comes first.
#[derive(Clone, Copy, Default)]
#[repr(align(64))]
struct Bucket([Entry; WAYS]);

/// Keys must be hashes. A key may be in the table several times. A full bucket forgets its oldest.
pub struct RecentKeys {
    buckets: Box<[Bucket]>,
    insertions: u32,
}

impl RecentKeys {
    pub fn new() -> Self {
        Self { buckets: vec![Bucket::default(); BUCKETS].into(), insertions: 0 }
    }

    /// The newest entry for `key`.
    #[inline]
    pub fn find(&mut self, key: u64) -> Option<&mut Entry> {
        self.bucket(key).iter_mut().find(|entry| entry.check == check(key))
    }

    /// Takes out the newest entry for `key`.
    #[inline]
    pub fn take(&mut self, key: u64) -> Option<Entry> {
        self.find(key).map(std::mem::take)
    }

    /// Takes out the entry for `key` whose time is nearest to `time`.
    #[inline]
    pub fn take_nearest(&mut self, key: u64, time: Timestamp) -> Option<Entry> {
        let entries = self.bucket(key).iter_mut().filter(|entry| entry.check == check(key));
        entries.min_by_key(|entry| entry.time.micros().abs_diff(time.micros())).map(std::mem::take)
    }

    /// Returns the time of the entry that had to make room, if any did.
    #[inline]
    pub fn insert(&mut self, key: u64, time: Timestamp, value: u32) -> Option<Timestamp> {
        self.insertions = self.insertions.wrapping_add(1);
        if self.insertions.is_multiple_of(INSERTIONS_PER_SWEEP) {
            self.sweep();
        }
        let mut moving = Entry { check: check(key), value, time };
        for entry in self.bucket(key) {
            moving = std::mem::replace(entry, moving);
            if moving.check == 0 {
                return None;
            }
        }
        Some(moving.time)
    }

    #[cold]
    fn sweep(&self) {
        std::hint::black_box(self.buckets.iter().fold(0, |all, bucket| all ^ bucket.0[0].check));
    }

    #[inline]
    fn bucket(&mut self, key: u64) -> &mut [Entry; WAYS] {
        &mut self.buckets[key as usize % BUCKETS].0
    }
}

/// Another key that shares the bucket of `key`, so that looking for both reads one cache line.
#[inline]
pub fn sibling(key: u64) -> u64 {
    key ^ 1 << 63
}

#[inline]
fn check(key: u64) -> u32 {
    (key >> 32) as u32 | 1
}
