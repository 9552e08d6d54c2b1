//! What is counted for each resolver by itself.

use dnsgauge_profile::{Resolver, Thousandths, Timestamp, Workload};

/// The evidence about one resolver's clients and cache. It is never reset.
#[derive(Clone, Copy, Default)]
pub struct Evidence {
    /// Signed answers of a type that only clients ask for.
    pub client_answers: u64,
    /// Those that were seen on their way to a client.
    pub client_answers_seen: u64,
    /// Signed answers that could have been in the cache.
    pub answers: u64,
    /// Those that were fetched again well within their TTL.
    pub early_refetches: u64,
}

/// Above this share of early refetches, and this number, the cache is taken to evict.
const EVICTING: (f32, u64) = (0.05, 5);

impl Evidence {
    /// The share of answers that the cache lost early, if it is large enough to mean eviction.
    #[inline]
    pub fn eviction_share(&self) -> Option<f32> {
        let share = self.early_refetches as f32 / self.answers as f32;
        (share > EVICTING.0 && self.early_refetches >= EVICTING.1).then_some(share)
    }
}

/// The verifications of one resolver's busiest second, under the rules of each software.
#[derive(Clone, Copy, Default)]
pub struct Peaks {
    second: u64,
    in_second: [Thousandths; 4],
    highest: [Thousandths; 4],
}

impl Peaks {
    /// Adds work that is no earlier than the last.
    #[inline]
    pub fn add(&mut self, time: Timestamp, work: &Workload) {
        if time.second() > self.second {
            (self.second, self.in_second) = (time.second(), Default::default());
        }
        for (place, resolver) in Resolver::ALL.into_iter().enumerate() {
            self.in_second[place] += work[resolver].estimate;
            self.highest[place] = self.highest[place].max(self.in_second[place]);
        }
    }

    /// The peaks since this was last called.
    pub fn take(&mut self) -> [Thousandths; 4] {
        std::mem::take(&mut self.highest)
    }
}
