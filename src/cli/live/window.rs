//! The sum of the last intervals, with never more than one Profile in memory.
//!
//! Profiles can be added but not subtracted, so each window is summed anew. To make that cheap,
//! the sums of aligned blocks of 2, 4, 8 and more intervals are kept on disk. A window of N
//! intervals consists of about log₂ N such blocks, and each block is summed once.

use std::collections::BTreeMap;

use dnsgauge_profile::Profile;

use super::spool::{Spool, Spooled};
use crate::error::Error;

/// A block's timeline is in memory beside the sum while it is added, so blocks stay short.
const MAX_BLOCK_INTERVALS: u64 = 256;

/// A day in steps of 8 s fits. In steps of one, it would take 20 MB beside the forecast.
const MAX_BUCKETS: usize = 11_000;

/// Consecutive intervals. Their count is a power of two, and divides the number of the first.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Block {
    first: u64,
    count: u64,
}

pub struct Window {
    capacity: u64,
    /// The number that the next interval gets.
    end: u64,
    blocks: BTreeMap<Block, Spooled>,
    spool: Spool,
}

impl Window {
    pub fn new(capacity: u16) -> Result<Self, Error> {
        Ok(Self {
            capacity: capacity.into(),
            end: 0,
            blocks: BTreeMap::new(),
            spool: Spool::new()?,
        })
    }

    /// Adds the newest interval. In a full window, the oldest leaves.
    pub fn push(&mut self, interval: Spooled) {
        self.blocks.insert(Block { first: self.end, count: 1 }, interval);
        self.end += 1;
        self.blocks = self.blocks.split_off(&Block { first: self.start(), count: 0 });
    }

    /// The Profile of all its intervals.
    pub fn sum(&mut self) -> Result<Profile, Error> {
        let parts = self.cover().into_iter().map(|block| self.stored(block));
        let mut sum = merged(&parts.collect::<Result<Vec<_>, _>>()?)?;
        sum.timeline.keep_at_most(MAX_BUCKETS);
        Ok(sum)
    }

    fn start(&self) -> u64 {
        self.end.saturating_sub(self.capacity)
    }

    /// The fewest blocks that make up the window, oldest first.
    fn cover(&self) -> Vec<Block> {
        let (mut blocks, mut first) = (Vec::new(), self.start());
        while first < self.end {
            let most = MAX_BLOCK_INTERVALS.min(self.end - first);
            let count = 1 << first.trailing_zeros().min(most.ilog2());
            blocks.push(Block { first, count });
            first += count;
        }
        blocks
    }

    /// A block's sum, which is made from its halves if this is its first use.
    fn stored(&mut self, block: Block) -> Result<Spooled, Error> {
        if let Some(known) = self.blocks.get(&block) {
            return Ok(known.clone());
        }
        let count = block.count / 2;
        let older = self.stored(Block { first: block.first, count })?;
        let newer = self.stored(Block { first: block.first + count, count })?;
        let sum = self.spool.store(merged(&[older, newer])?)?;
        self.blocks.insert(block, sum.clone());
        Ok(sum)
    }
}

fn merged(parts: &[Spooled]) -> Result<Profile, Error> {
    let sum = parts.iter().try_fold(None, |sum, part| part.add_to(sum).map(Some))?;
    Ok(sum.unwrap_or_default())
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Bucket, Counter, Leg, Metric, Timestamp};

    use super::*;

    fn interval(spool: &mut Spool, queries: u64) -> Result<Spooled, Error> {
        let mut profile = Profile::default();
        profile.observed.queries = queries;
        spool.store(profile)
    }

    #[test]
    fn a_sum_has_each_of_the_last_intervals_once() -> Result<(), Error> {
        let (mut spool, mut random) = (Spool::new()?, fastrand::Rng::with_seed(3));
        for capacity in [1, 2, 3, 8, 15, 21] {
            let mut window = Window::new(capacity)?;
            for number in 0..50u32 {
                // Each interval has a bit of its own.
                window.push(interval(&mut spool, 1 << number)?);
                // Forecasts that fall behind skip some sums.
                if random.u8(..4) > 0 {
                    let first = (number + 1).saturating_sub(capacity.into());
                    let expected: u64 = (first..=number).map(|it| 1 << it).sum();
                    assert_eq!(window.sum()?.observed.queries, expected, "{capacity} {number}");
                }
            }
        }
        Ok(())
    }

    #[test]
    fn the_largest_window_has_few_parts_and_forgets_what_has_left_it() -> Result<(), Error> {
        let (mut window, one) = (Window::new(1440)?, interval(&mut Spool::new()?, 1)?);
        for number in 1..=4000 {
            window.push(one.clone());
            assert!(window.cover().len() <= 20 && window.blocks.len() < 2 * 1440);
            if number % 1000 == 0 {
                assert_eq!(window.sum()?.observed.queries, number.min(1440));
            }
        }
        Ok(())
    }

    #[test]
    fn a_long_window_has_wider_steps_and_keeps_its_busiest_second() -> Result<(), Error> {
        let (mut spool, mut window) = (Spool::new()?, Window::new(4)?);
        let queries = Counter::On(Leg::Client, Metric::Queries);
        for start in (0..12_000).step_by(3000) {
            let mut profile = Profile::default();
            for second in start..start + 3000 {
                let mut bucket = Bucket::at(Timestamp::new(second, 0));
                bucket.sum[queries] = if second == 7001 { 90 } else { 2 };
                profile.timeline.add(bucket);
            }
            window.push(spool.store(profile)?);
        }
        let timeline = window.sum()?.timeline;
        let peak = timeline.buckets().map(|it| it.max()[queries]).max();
        assert_eq!((timeline.width(), timeline.totals()[queries], peak), (2, 24_088, Some(90)));
        Ok(())
    }

    #[test]
    fn real_profiles_sum_as_they_merge_in_memory() -> Result<(), Error> {
        let mut demo = dnsgauge::Analyzer::new().read_demo()?;
        let (mut spool, mut window) = (Spool::new()?, Window::new(2)?);
        window.push(spool.store(demo.details().clone())?);
        assert!(window.sum()? == *demo.details());
        window.push(spool.store(demo.details().clone())?);
        demo.merge(&demo.clone())?;
        assert!(window.sum()? == *demo.details());
        Ok(())
    }
}
