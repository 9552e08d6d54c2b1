//! Distributions of whole numbers.

use serde::Serialize;

use crate::ratio;

/// Values with their weights.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Distribution {
    /// Each distinct value, in order, with the weight of it and all below it.
    cumulative: Vec<(u32, u64)>,
}

/// The usual figures about message sizes, in bytes.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct SizeSummary {
    /// How many answers there are.
    pub count: u64,
    /// The mean.
    pub mean: f64,
    /// The median.
    pub p50: u32,
    /// The 90th percentile.
    pub p90: u32,
    /// The 99th percentile.
    pub p99: u32,
    /// The largest.
    pub max: u32,
    /// The share above the limit without EDNS.
    pub share_over_512: f64,
    /// The share above the usual UDP limit.
    pub share_over_1232: f64,
    /// The share above the MTU of Ethernet.
    pub share_over_1500: f64,
    /// The share above the largest DNS message.
    pub share_over_65535: f64,
    /// All sizes, for charts.
    #[serde(skip)]
    pub distribution: Distribution,
}

impl FromIterator<(u32, u64)> for Distribution {
    fn from_iter<I: IntoIterator<Item = (u32, u64)>>(weighted: I) -> Self {
        let mut rows: Vec<_> = weighted.into_iter().filter(|row| row.1 > 0).collect();
        rows.sort_unstable_by_key(|row| row.0);
        let mut below = 0;
        let cumulative = rows.chunk_by(|a, b| a.0 == b.0).map(|equal| {
            below += equal.iter().map(|row| row.1).sum::<u64>();
            (equal[0].0, below)
        });
        Self { cumulative: cumulative.collect() }
    }
}

impl Distribution {
    /// The sum of all weights.
    pub fn count(&self) -> u64 {
        self.cumulative.last().map_or(0, |row| row.1)
    }

    /// Each distinct value with its own weight.
    pub fn weights(&self) -> impl Iterator<Item = (u32, u64)> + '_ {
        let below = [0].into_iter().chain(self.cumulative.iter().map(|row| row.1));
        self.cumulative.iter().zip(below).map(|(&(value, upto), below)| (value, upto - below))
    }

    /// Each distinct value with the share that is no larger.
    pub fn cdf(&self) -> impl Iterator<Item = (u32, f64)> + '_ {
        self.cumulative.iter().map(|&(value, upto)| (value, upto as f64 / self.count() as f64))
    }

    /// The smallest value that `percent` of the weight does not exceed (the nearest rank).
    pub fn percentile(&self, percent: u64) -> Option<u32> {
        let rank = (self.count() * percent).div_ceil(100);
        self.cumulative.get(self.cumulative.partition_point(|row| row.1 < rank)).map(|row| row.0)
    }

    /// The mean.
    pub fn mean(&self) -> Option<f64> {
        let sum: f64 = self.weights().map(|(value, weight)| f64::from(value) * weight as f64).sum();
        (self.count() > 0).then(|| sum / self.count() as f64)
    }

    /// The figures about sizes, unless there are no answers.
    pub fn into_sizes(self) -> Option<SizeSummary> {
        let over = |limit: u32| {
            let within =
                self.cumulative[..self.cumulative.partition_point(|row| row.0 <= limit)].last();
            ratio(self.count() - within.map_or(0, |row| row.1), self.count())
        };
        Some(SizeSummary {
            count: self.count(),
            mean: self.mean()?,
            p50: self.percentile(50)?,
            p90: self.percentile(90)?,
            p99: self.percentile(99)?,
            max: self.percentile(100)?,
            share_over_512: over(512)?,
            share_over_1232: over(1232)?,
            share_over_1500: over(1500)?,
            share_over_65535: over(65_535)?,
            distribution: self,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn percentiles_are_nearest_ranks_and_limits_are_inclusive() {
        let sizes = [(1232, 40), (100, 25), (70_000, 1), (100, 25), (1233, 9)];
        let sizes = sizes.into_iter().collect::<Distribution>().into_sizes().unwrap();
        assert_eq!([sizes.p50, sizes.p90, sizes.p99, sizes.max], [100, 1232, 1233, 70_000]);
        assert_eq!(
            [sizes.share_over_512, sizes.share_over_1232, sizes.share_over_65535],
            [0.5, 0.1, 0.01]
        );
        assert_eq!(sizes.mean, 1353.77);
    }

    #[test]
    fn nothing_has_no_summary() {
        assert_eq!(Distribution::default().into_sizes(), None);
    }
}
