//! A histogram of durations, whose bins are about 2% wide.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Each doubling is divided into 2 to the power of this many bins.
const FINE_BITS: u32 = 5;

/// How often each duration was seen. The sum is exact.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Durations {
    /// By bin, up to the last that is in use.
    counts: Vec<u64>,
    micros: u64,
}

impl Durations {
    /// Enough bins for 2^32 microseconds, which is over an hour. Longer durations share the last.
    pub const BINS: usize = ((u32::BITS - FINE_BITS + 1) << FINE_BITS) as usize;

    /// The bin that holds a duration.
    #[inline]
    pub fn bin(duration: Duration) -> usize {
        let micros = u32::try_from(duration.as_micros()).unwrap_or(u32::MAX);
        let shift = (micros | 1).ilog2().saturating_sub(FINE_BITS);
        ((shift << FINE_BITS) + (micros >> shift)) as usize
    }

    /// The duration in the middle of a bin.
    pub fn middle(bin: usize) -> Duration {
        let shift = (bin >> FINE_BITS).saturating_sub(1);
        let start = ((bin - (shift << FINE_BITS)) as u64) << shift;
        Duration::from_micros(start + (1 << shift) / 2)
    }

    /// Counts a duration.
    #[inline]
    pub fn add(&mut self, duration: Duration) {
        self.add_to(Self::bin(duration), 1);
        self.micros = self.micros.saturating_add(duration.as_micros() as u64);
    }

    /// Takes a duration out again. Returns whether one like it had been counted.
    pub fn remove(&mut self, duration: Duration) -> bool {
        let Some(count @ 1..) = self.counts.get_mut(Self::bin(duration)) else { return false };
        *count -= 1;
        self.micros = self.micros.saturating_sub(duration.as_micros() as u64);
        self.counts.truncate(self.counts.iter().rposition(|&it| it > 0).map_or(0, |last| last + 1));
        true
    }

    /// How many were counted.
    pub fn count(&self) -> u64 {
        self.counts.iter().fold(0, |sum, &count| sum.saturating_add(count))
    }

    /// Their sum.
    pub fn total(&self) -> Duration {
        Duration::from_micros(self.micros)
    }

    /// Each bin that is in use, in order, with its count.
    pub fn bins(&self) -> impl Iterator<Item = (usize, u64)> + '_ {
        self.counts.iter().copied().enumerate().filter(|bin| bin.1 > 0)
    }

    /// The duration that this share of them does not exceed.
    pub fn quantile(&self, share: f64) -> Option<Duration> {
        let (rank, mut below) = (share * self.count() as f64, 0.0);
        let mut bins = self.bins();
        let reached = bins.find(|&(_, count)| {
            below += count as f64;
            below >= rank
        });
        reached.map(|(bin, _)| Self::middle(bin))
    }

    pub(super) fn merge(&mut self, other: &Self) {
        other.bins().for_each(|(bin, count)| self.add_to(bin, count));
        self.micros = self.micros.saturating_add(other.micros);
    }

    #[inline]
    fn add_to(&mut self, bin: usize, count: u64) {
        if self.counts.len() <= bin {
            self.counts.resize(bin + 1, 0);
        }
        self.counts[bin] = self.counts[bin].saturating_add(count);
    }
}

#[derive(Deserialize, Serialize)]
struct Stored {
    bins: Vec<(usize, u64)>,
    micros: u64,
}

impl From<Stored> for Durations {
    fn from(Stored { bins, micros }: Stored) -> Self {
        let mut durations = Self { counts: Vec::new(), micros };
        for (bin, count) in bins.into_iter().filter(|bin| bin.1 > 0) {
            durations.add_to(bin.min(Self::BINS - 1), count);
        }
        durations
    }
}

impl From<Durations> for Stored {
    fn from(durations: Durations) -> Self {
        Self { bins: durations.bins().collect(), micros: durations.micros }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_middle_of_a_bin_is_within_two_percent_of_all_that_it_holds() {
        let mut random = fastrand::Rng::with_seed(17);
        for _ in 0..10_000 {
            let micros = u64::from(random.u32(..) >> random.u32(..32));
            let middle = Durations::middle(Durations::bin(Duration::from_micros(micros)));
            assert!((middle.as_micros() as u64).abs_diff(micros) <= micros / 60, "{micros}");
        }
        assert_eq!(Durations::bin(Duration::MAX), Durations::BINS - 1);
    }

    #[test]
    fn what_is_removed_leaves_no_trace() {
        let (mut with, mut without) = (Durations::default(), Durations::default());
        with.add(Duration::from_millis(3));
        without.add(Duration::from_millis(3));
        with.add(Duration::from_secs(2));
        assert!(with.remove(Duration::from_secs(2)) && !with.remove(Duration::from_secs(2)));
        assert_eq!(with, without);
    }
}
