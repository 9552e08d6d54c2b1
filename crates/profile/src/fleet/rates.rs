//! Rates of a fleet, which are the sums of its members' rates.

use super::Server;
use super::identity::linked_by_keys;
use super::servers::{ServerTraffic, messages};
use crate::{Bucket, Counters, Profile, Timeline, Timestamp};

/// A mean and a peak rate.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct PerSecond {
    /// Over the time that each server was captured.
    pub mean: f64,
    /// In the busiest second.
    pub peak: f64,
    /// Whether it adds up servers that were captured at different times, so that no one second
    /// shows the peak.
    pub is_peak_estimated: bool,
}

impl Profile {
    /// How many servers the traffic came from. None if a Profile of version 1 is part of it.
    pub fn server_count(&self) -> Option<usize> {
        Some(self.fleet.servers(&self.timeline).len()).filter(|&count| count > 0)
    }

    /// The rate of some quantity. `total` is its sum, and `among` gives its amount in any counters.
    ///
    /// Servers that were captured at different times are taken to run at once. Their peaks add up
    /// if their times do not overlap at all. Otherwise a server counts with its mean while it was
    /// not captured.
    pub fn per_second(&self, total: f64, among: &dyn Fn(&Counters) -> f64) -> PerSecond {
        self.rate(total, among, &|bucket| among(bucket.max()))
    }

    /// The most of `amount` in any span of one second, wherever the clock's seconds begin. It is
    /// unknown if a Profile of version 1 is part of the traffic.
    pub fn burst(&self, amount: &dyn Fn(&Counters) -> f64) -> Option<f64> {
        self.server_count().filter(|_| !self.timeline.bursts.is_empty())?;
        let peaks = self.timeline.bursts.peaks(amount);
        let peak_of = |bucket: &Bucket| {
            let within = peaks.range(bucket.first.second()..=bucket.last.second());
            within.map(|(_, &peak)| peak).fold(amount(bucket.max()), f64::max)
        };
        Some(self.rate(amount(&self.timeline.totals()), amount, &peak_of).peak)
    }

    /// The counters of the spans of one second that [`Self::burst`] chooses from, besides the clock's
    /// own seconds.
    pub fn busy_spans(&self) -> impl Iterator<Item = Counters> {
        self.timeline.bursts.spans().map(|(_, span)| span)
    }

    fn rate(
        &self,
        total: f64,
        among: &dyn Fn(&Counters) -> f64,
        peak_of: &dyn Fn(&Bucket) -> f64,
    ) -> PerSecond {
        let servers = self.fleet.servers(&self.timeline);
        if servers.len() <= 1 {
            let mean = total / self.timeline.seconds();
            let peak = self.timeline.buckets().map(peak_of).fold(mean, f64::max);
            return PerSecond { mean, peak, is_peak_estimated: false };
        }
        let mut parts = Vec::from_iter(servers.iter().map(|it| among(&it.traffic.totals).max(0.0)));
        if parts.iter().sum::<f64>() == 0.0 {
            parts = servers.iter().map(|it| messages(&it.traffic.totals)).collect();
        }
        let whole = parts.iter().sum::<f64>().max(f64::MIN_POSITIVE);
        let means = servers.iter().zip(parts).map(|(Server { traffic, .. }, part)| {
            (traffic, total * (part / whole) / traffic.seconds())
        });
        let means = Vec::from_iter(means);

        let periods = periods(&means);
        let period_of = |it: &(Timestamp, Timestamp)| periods.partition_point(|to| to.1 < it.0);
        let overlapping =
            linked_by_keys(means.iter().map(|it| it.0.stretches.iter().map(period_of)));
        let mut sum = PerSecond { is_peak_estimated: overlapping.len() > 1, ..Default::default() };
        for indices in overlapping {
            let group = Vec::from_iter(indices.into_iter().map(|index| means[index]));
            let rate = together(&group, &self.timeline, peak_of);
            sum.mean += rate.mean;
            sum.peak += rate.peak;
            sum.is_peak_estimated |= rate.is_peak_estimated;
        }
        sum
    }
}

/// The times in which any of these servers was captured, in order. No two share a second.
fn periods(servers: &[(&ServerTraffic, f64)]) -> Vec<(Timestamp, Timestamp)> {
    let mut periods = Vec::from_iter(servers.iter().flat_map(|it| &it.0.stretches).copied());
    periods.sort_unstable();
    periods.dedup_by(|later, earlier| {
        let overlaps = later.0.second() <= earlier.1.second();
        if overlaps {
            earlier.1 = earlier.1.max(later.1);
        }
        overlaps
    });
    periods
}

/// The rate of servers whose times overlap, from the mean of each.
fn together(
    servers: &[(&ServerTraffic, f64)],
    timeline: &Timeline,
    peak_of: &dyn Fn(&Bucket) -> f64,
) -> PerSecond {
    let periods = periods(servers).into_iter();
    let buckets: Vec<&Bucket> = periods.flat_map(|it| timeline.between(it.0, it.1)).collect();
    // How the count of servers that were being captured, and the sum of their means, change.
    let mut changes = vec![(0isize, 0.0); buckets.len() + 1];
    for &(traffic, mean) in servers {
        let mut counted = 0;
        for &(start, end) in &traffic.stretches {
            let from = buckets.partition_point(|it| it.last < start).max(counted);
            counted = buckets.partition_point(|it| it.first <= end).max(from);
            changes[from] = (changes[from].0 + 1, changes[from].1 + mean);
            changes[counted] = (changes[counted].0 - 1, changes[counted].1 - mean);
        }
    }
    let mean: f64 = servers.iter().map(|it| it.1).sum();
    let mut rate = PerSecond { mean, peak: mean, is_peak_estimated: false };
    let (mut absent, mut absent_mean) = (servers.len() as isize, mean);
    for (bucket, change) in buckets.iter().zip(changes) {
        (absent, absent_mean) = (absent - change.0, absent_mean - change.1);
        let value = peak_of(bucket) + if absent > 0 { absent_mean } else { 0.0 };
        if value > rate.peak {
            (rate.peak, rate.is_peak_estimated) = (value, absent > 0);
        }
    }
    rate
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Counter, Identity, Leg, Metric, Timestamp};

    const QUERIES: Counter = Counter::On(Leg::Client, Metric::Queries);

    /// 100 seconds of a server with ten queries a second, and 110 in its 51st.
    fn capture(address: u32, start: u64) -> Profile {
        let mut profile = Profile::default();
        for second in 0..100 {
            let mut bucket = Bucket::at(Timestamp::new(start + second, 0));
            bucket.last = Timestamp::new(start + second, 999_999);
            bucket.sum[QUERIES] = if second == 50 { 110 } else { 10 };
            profile.timeline.add(bucket);
        }
        let mut identity = Identity::default();
        identity.add(address);
        profile.set_server(identity, Default::default());
        profile
    }

    fn merged(parts: impl IntoIterator<Item = Profile>, is_independent: bool) -> Profile {
        let mut sum = Profile::default();
        for mut next in parts {
            if is_independent {
                next.fleet.set_apart_from(&mut sum.fleet);
            }
            sum.merge(&next).unwrap();
        }
        if is_independent {
            sum.fleet.bridge_missing_files();
        }
        sum
    }

    fn fleet(captures: &[(u32, u64)], is_independent: bool) -> Profile {
        merged(captures.iter().map(|&(address, start)| capture(address, start)), is_independent)
    }

    fn rate(captures: &[(u32, u64)], is_independent: bool) -> [f64; 2] {
        let sum = fleet(captures, is_independent);
        let total = sum.timeline.totals()[QUERIES] as f64;
        let rate = sum.per_second(total, &|counters| counters[QUERIES] as f64);
        [rate.mean.round(), rate.peak.round()]
    }

    #[test]
    fn servers_add_up_whenever_they_were_captured() {
        assert_eq!(rate(&[(1, 0), (2, 0)], false), [22.0, 220.0]);
        assert_eq!(rate(&[(1, 0), (2, 500), (3, 90_000)], false), [33.0, 330.0]);
        assert_eq!(rate(&[(1, 0), (2, 500), (1, 90_000)], false), [22.0, 220.0]);
        // The second is not yet captured at the first one's peak, nor the first at the second's.
        assert_eq!(rate(&[(1, 0), (2, 80)], false), [22.0, 121.0]);
    }

    #[test]
    fn captures_of_one_address_are_one_server_unless_they_are_independent() {
        assert_eq!(rate(&[(1, 0), (1, 90_000)], false), [11.0, 110.0]);
        assert_eq!(rate(&[(1, 0), (1, 90_000)], true), [22.0, 220.0]);
        assert_eq!(rate(&[(1, 0), (1, 110)], true), [22.0, 220.0]);
    }

    #[test]
    fn rotated_files_are_one_server_in_any_order_and_with_one_missing() {
        for is_independent in [false, true] {
            assert_eq!(rate(&[(1, 0), (1, 200), (1, 100)], is_independent), [11.0, 110.0]);
            assert_eq!(rate(&[(1, 0), (1, 100), (1, 300)], is_independent)[1], 110.0);
        }
    }

    #[test]
    fn rotated_files_join_only_their_own_site() {
        assert_eq!(rate(&[(1, 0), (1, 100), (1, 900), (1, 2000)], true), [33.0, 330.0]);
        // Two sites rotate at the same moments, and a third server has another address.
        let mut files = [(1, 0), (1, 200), (2, 0), (1, 0), (1, 200), (1, 100), (1, 100)];
        for _ in 0..files.len() {
            files.rotate_left(1);
            assert_eq!(fleet(&files, true).server_count(), Some(3), "{files:?}");
            assert_eq!(rate(&files, true)[0], 33.0, "{files:?}");
        }
    }

    #[test]
    fn fleets_merge_in_stages() {
        let [east, west] = [0, 5000].map(|start| fleet(&[(1, start), (1, start + 600)], true));
        let count = |parts: [&Profile; 2], is_independent| {
            merged(parts.map(Profile::clone), is_independent).server_count().unwrap()
        };
        assert_eq!(count([&east, &west], true), 4);
        assert_eq!(count([&east, &capture(1, 9000)], true), 3);
        assert_eq!(count([&capture(1, 9000), &east], true), 3);
        assert_eq!(count([&east, &fleet(&[(1, 100), (1, 700)], true)], true), 2);
        // Without the flag, they are the same two sites on another day.
        assert_eq!(count([&east, &west], false), 2);
    }
}
