//! Counters for the seconds that are still receiving messages.

use dnsgauge_profile::{Bucket, Counters, TICKS_PER_SECOND, Timeline, Timestamp};

/// Queries and held TCP segments are counted up to two minutes late.
const OPEN_SECONDS: usize = 256;

pub struct Seconds {
    open: Box<[Option<Box<OpenSecond>>; OPEN_SECONDS]>,
    closed: Timeline,
}

struct OpenSecond {
    /// The times of its first and last message. It is summed when the second closes.
    bucket: Bucket,
    ticks: [Counters; TICKS_PER_SECOND as usize],
}

impl Seconds {
    pub fn new() -> Self {
        Self { open: Box::new([const { None }; OPEN_SECONDS]), closed: Timeline::default() }
    }

    /// The counters of the tick that holds `time`.
    #[inline]
    pub fn at(&mut self, time: Timestamp) -> &mut Counters {
        let second = time.second();
        let slot = &mut self.open[second as usize % OPEN_SECONDS];
        if let Some(other) = slot.take_if(|open| open.bucket.first.second() != second) {
            self.closed.add_second(other.bucket, &other.ticks);
        }
        let open = slot.get_or_insert_with(|| OpenSecond::at(time));
        open.bucket.first = open.bucket.first.min(time);
        open.bucket.last = open.bucket.last.max(time);
        &mut open.ticks[(time.micros() % 1_000_000 * TICKS_PER_SECOND / 1_000_000) as usize]
    }

    pub fn finish(mut self) -> Timeline {
        let mut open = Vec::from_iter(self.open.iter_mut().filter_map(Option::take));
        open.sort_by_key(|open| open.bucket.first);
        open.into_iter().for_each(|open| self.closed.add_second(open.bucket, &open.ticks));
        self.closed
    }
}

impl OpenSecond {
    #[cold]
    fn at(time: Timestamp) -> Box<Self> {
        Box::new(Self { bucket: Bucket::at(time), ticks: [Counters::default(); _] })
    }
}
