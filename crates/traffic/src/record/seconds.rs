//! Counters for the seconds that are still receiving messages.

use dnsgauge_profile::{Bucket, Counters, Timeline, Timestamp};

/// Queries and held TCP segments are counted up to two minutes late.
const OPEN_SECONDS: usize = 256;

pub struct Seconds {
    open: Box<[Option<Bucket>; OPEN_SECONDS]>,
    closed: Timeline,
}

impl Seconds {
    pub fn new() -> Self {
        Self { open: Box::new([const { None }; OPEN_SECONDS]), closed: Timeline::default() }
    }

    /// The counters of the second that holds `time`.
    #[inline]
    pub fn at(&mut self, time: Timestamp) -> &mut Counters {
        let second = time.second();
        let slot = &mut self.open[second as usize % OPEN_SECONDS];
        if let Some(other) = slot.take_if(|bucket| bucket.first.second() != second) {
            self.closed.add(other);
        }
        let bucket = slot.get_or_insert_with(|| Bucket::at(time));
        bucket.first = bucket.first.min(time);
        bucket.last = bucket.last.max(time);
        &mut bucket.sum
    }

    pub fn finish(mut self) -> Timeline {
        let mut open: Vec<Bucket> = self.open.iter_mut().filter_map(Option::take).collect();
        open.sort_by_key(|bucket| bucket.first);
        open.into_iter().for_each(|bucket| self.closed.add(bucket));
        self.closed
    }
}
