//! Counters over time.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::bursts::{Bursts, TICKS_PER_SECOND};
use crate::{Counter, Counters, Leg, Metric, Seams, Timestamp};

/// The widths that buckets grow through, in seconds. Each divides the next, so buckets nest, and
/// the first five divide the 120 seconds of a model's window.
const WIDTHS: [u64; 11] = [1, 2, 4, 8, 24, 120, 600, 1800, 3600, 21_600, 86_400];

/// A silence longer than this, in seconds, is taken as a time when nothing was captured.
pub(crate) const MAX_SILENCE: u64 = 3600;

/// A capture of under a second shows a rate if it lasts this long, and has so many exchanges.
const SHORTEST_WITH_RATE: Duration = Duration::from_millis(50);
const LEAST_WITH_RATE: u64 = 1000;

/// The counters of one stretch of time.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
pub struct Bucket {
    /// The first message in it.
    pub first: Timestamp,
    /// The last message in it.
    pub last: Timestamp,
    /// The totals.
    pub sum: Counters,
    /// The most of each counter in one second; absent while the bucket covers one second.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max: Option<Box<Counters>>,
}

impl Bucket {
    /// An empty bucket for the second that holds `time`.
    pub fn at(time: Timestamp) -> Self {
        Self { first: time, last: time, sum: Counters::default(), max: None }
    }

    /// The most of each counter in any one second.
    pub fn max(&self) -> &Counters {
        self.max.as_deref().unwrap_or(&self.sum)
    }

    /// Joins two buckets. Returns whether the maxima had to be estimated.
    fn merge(&mut self, other: &Self) -> bool {
        let start = self.first.max(other.first).second();
        let end = self.last.min(other.last).second();
        let one_second = self.max.is_none() && other.max.is_none() && start == end;
        if !one_second {
            let mut max = Box::new(*self.max());
            // Traffic of the same seconds adds up. One shared second is a border between files.
            max.combine(other.max(), if start < end { u64::saturating_add } else { u64::max });
            self.max = Some(max);
        }
        self.sum.add(&other.sum);
        self.first = self.first.min(other.first);
        self.last = self.last.max(other.last);
        !one_second && start <= end
    }
}

/// Counters per second. Past [`Timeline::MAX_BUCKETS`], buckets widen and keep their maxima.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(into = "Stored", try_from = "Stored")]
pub struct Timeline {
    width: u64,
    /// Keyed by the second at which each bucket starts. They are boxed, because adding in order leaves
    /// the nodes of the map half empty.
    buckets: BTreeMap<u64, Box<Bucket>>,
    totals: Counters,
    estimated_maxima: bool,
    /// Empty in a Profile of version 1.
    pub(crate) bursts: Bursts,
    /// Where it continues a live interval that it does not hold.
    pub seams: Seams,
}

impl Default for Timeline {
    fn default() -> Self {
        Self {
            width: 1,
            buckets: BTreeMap::new(),
            totals: Counters::default(),
            estimated_maxima: false,
            bursts: Bursts::default(),
            seams: Seams::default(),
        }
    }
}

impl Timeline {
    /// The most buckets that are kept: a day of seconds fits.
    pub const MAX_BUCKETS: usize = 100_000;

    /// Adds a bucket that is no wider than this timeline's.
    pub fn add(&mut self, bucket: Bucket) {
        let start = bucket.first.second() / self.width * self.width;
        self.totals.add(&bucket.sum);
        match self.buckets.get_mut(&start) {
            Some(known) => self.estimated_maxima |= known.merge(&bucket),
            None => drop(self.buckets.insert(start, bucket.into())),
        }
        self.keep_at_most(Self::MAX_BUCKETS);
    }

    /// Widens the buckets until there are no more than this.
    pub fn keep_at_most(&mut self, buckets: usize) {
        while self.buckets.len() > buckets
            && let Some(&wider) = WIDTHS.iter().find(|&&width| width > self.width)
        {
            self.widen(wider);
        }
    }

    /// Adds one second, from an empty bucket with its times and the counters of each of its ticks.
    pub fn add_second(&mut self, mut bucket: Bucket, ticks: &[Counters]) {
        let numbered = (bucket.first.second() * TICKS_PER_SECOND..).zip(ticks);
        for (tick, counters) in numbered.filter(|it| *it.1 != Counters::default()) {
            bucket.sum.add(counters);
            self.bursts.add(tick, counters);
        }
        self.add(bucket);
    }

    /// Adds the `sum` of some part of one day, and the `max` of its seconds.
    pub fn add_day(&mut self, (first, last): (Timestamp, Timestamp), sum: Counters, max: Counters) {
        if self.width < 86_400 {
            self.widen(86_400);
        }
        self.add(Bucket { first, last, sum, max: Some(max.into()) });
    }

    /// Adds the counters of `other`.
    pub fn merge(&mut self, other: &Self) {
        if other.width > self.width {
            self.widen(other.width);
        }
        self.seams.merge(&other.seams);
        self.estimated_maxima |= other.estimated_maxima;
        self.bursts.merge(&other.bursts);
        other.buckets().for_each(|bucket| self.add(bucket.clone()));
    }

    /// Sets some counters to zero throughout.
    pub fn clear(&mut self, counters: &[Counter]) {
        let buckets = self.buckets.values_mut().map(Box::as_mut);
        let of_buckets =
            buckets.flat_map(|it| it.max.as_deref_mut().into_iter().chain([&mut it.sum]));
        for values in of_buckets.chain(self.bursts.counters_mut()).chain([&mut self.totals]) {
            counters.iter().for_each(|&counter| values[counter] = 0);
        }
    }

    /// The width of a bucket, in seconds.
    pub fn width(&self) -> u64 {
        self.width
    }

    /// Whether wide buckets of the same time were merged, so that maxima are not exact.
    pub fn has_estimated_maxima(&self) -> bool {
        self.estimated_maxima
    }

    /// The buckets that saw traffic, in order.
    pub fn buckets(&self) -> impl DoubleEndedIterator<Item = &Bucket> + Clone {
        self.buckets.values().map(Box::as_ref)
    }

    /// The maxima of the buckets, and the busy spans of a second, without those that hold leftovers.
    pub fn whole_seconds(&self) -> impl Iterator<Item = Counters> {
        let buckets = self.buckets().map(|bucket| (bucket.last.second(), *bucket.max()));
        buckets
            .chain(self.bursts.spans())
            .filter(|it| !self.seams.has_leftovers(it.0))
            .map(|it| it.1)
    }

    /// The buckets that hold any time from `first` to `last`.
    pub(crate) fn between(
        &self,
        first: Timestamp,
        last: Timestamp,
    ) -> impl Iterator<Item = &Bucket> {
        let later = self.buckets.range(first.second() / self.width * self.width..);
        later.map(|(_, bucket)| &**bucket).take_while(move |bucket| bucket.first <= last)
    }

    /// The total of every counter.
    pub fn totals(&self) -> Counters {
        self.totals
    }

    /// The first and last moment of each stretch of capture. Silences of over an hour part them.
    pub fn stretches(&self) -> Vec<(Timestamp, Timestamp)> {
        let mut stretches: Vec<(Timestamp, Timestamp)> = Vec::new();
        for bucket in self.buckets() {
            match stretches.last_mut() {
                Some((_, end)) if end.distance(bucket.first).as_secs() <= MAX_SILENCE => {
                    *end = bucket.last;
                }
                _ => stretches.push((bucket.first, bucket.last)),
            }
        }
        for (start, end) in &mut stretches {
            let beginning = self.seams.beginning(*start, *end);
            *start = beginning.filter(|&at| self.are_leftovers(*start, at)).unwrap_or(*start);
        }
        stretches
    }

    /// The seconds that means are taken over: all stretches, each counting as at least one. A
    /// busy server fills a capture in less, and then shows its rate all the same.
    pub fn seconds(&self) -> f64 {
        let lengths = Vec::from_iter(self.stretches().into_iter().map(|(a, b)| a.distance(b)));
        if let [only] = lengths[..]
            && (SHORTEST_WITH_RATE..Duration::from_secs(1)).contains(&only)
        {
            let totals = self.totals();
            let count = |leg| totals[Counter::On(leg, Metric::Exchanges)];
            if Leg::ALL.map(count).iter().any(|&count| count >= LEAST_WITH_RATE) {
                return only.as_secs_f64();
            }
        }
        lengths.iter().map(|it| it.as_secs_f64().max(1.0)).sum::<f64>().max(1.0)
    }

    /// Whether the seconds before a seam hold mainly queries, and so no other capture's traffic.
    fn are_leftovers(&self, first: Timestamp, seam: Timestamp) -> bool {
        let mut sum = Counters::default();
        let earlier = self.between(first, seam).filter(|it| it.last.second() < seam.second());
        earlier.for_each(|bucket| sum.add(&bucket.sum));
        let count =
            |metric| Leg::ALL.map(|leg| sum[Counter::On(leg, metric)] as f64).iter().sum::<f64>();
        2.0 * count(Metric::Responses) <= count(Metric::Queries)
    }

    fn widen(&mut self, width: u64) {
        (self.width, self.totals) = (width, Counters::default());
        std::mem::take(&mut self.buckets).into_values().for_each(|bucket| self.add(*bucket));
    }
}

#[derive(Deserialize, Serialize)]
struct Stored {
    width: u64,
    estimated_maxima: bool,
    columns: Vec<String>,
    #[expect(clippy::vec_box, reason = "the boxes move into the timeline and out of it")]
    buckets: Vec<Box<Bucket>>,
    #[serde(default)]
    bursts: Bursts,
    #[serde(default, skip_serializing_if = "Seams::is_empty")]
    seams: Seams,
}

impl From<Timeline> for Stored {
    fn from(timeline: Timeline) -> Self {
        let Timeline { width, buckets, estimated_maxima, bursts, seams, .. } = timeline;
        let buckets = buckets.into_values().collect();
        Self { width, estimated_maxima, columns: Counter::names(), buckets, bursts, seams }
    }
}

impl TryFrom<Stored> for Timeline {
    type Error = &'static str;

    fn try_from(stored: Stored) -> Result<Self, Self::Error> {
        let Stored { width, estimated_maxima, columns, buckets, bursts, seams } = stored;
        if columns != Counter::names() || !WIDTHS.contains(&width) {
            return Err("the timeline has unknown columns or an unknown width");
        }
        let mut timeline = Self { width, estimated_maxima, bursts, seams, ..Self::default() };
        for bucket in buckets {
            let fits = bucket.first.second() / width == bucket.last.second() / width;
            if !fits || bucket.first > bucket.last || bucket.last > Timestamp::MAX {
                return Err("a bucket of the timeline has impossible times");
            }
            timeline.add(*bucket);
        }
        Ok(timeline)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Leg, Metric};

    const QUERIES: Counter = Counter::On(Leg::Client, Metric::Queries);

    fn timeline(seconds: impl Iterator<Item = (u64, u64)>) -> Timeline {
        let mut timeline = Timeline::default();
        for (second, queries) in seconds {
            let mut bucket = Bucket::at(Timestamp::new(second, 0));
            bucket.sum[QUERIES] = queries;
            timeline.add(bucket);
        }
        timeline
    }

    fn peak(timeline: &Timeline) -> u64 {
        timeline.buckets().map(|bucket| bucket.max()[QUERIES]).max().unwrap()
    }

    #[test]
    fn wide_buckets_keep_totals_and_the_busiest_second() {
        let long = timeline((0..450_000).map(|second| (second, if second == 7 { 90 } else { 2 })));
        assert_eq!((long.width(), long.totals()[QUERIES], peak(&long)), (8, 900_088, 90));
        assert!(!long.has_estimated_maxima());
    }

    #[test]
    fn the_same_second_at_two_sites_adds_up() {
        let mut both = timeline([(5, 3), (6, 1)].into_iter());
        both.merge(&timeline([(5, 4)].into_iter()));
        assert_eq!((peak(&both), both.has_estimated_maxima()), (7, false));
    }

    #[test]
    fn merged_wide_buckets_say_that_their_maxima_are_estimates() {
        let mut both = timeline((0..150_000).map(|second| (second, 2)));
        both.merge(&both.clone());
        assert_eq!((peak(&both), both.has_estimated_maxima()), (4, true));
    }

    #[test]
    fn leftovers_of_the_interval_before_add_no_time() {
        let interval = |from: u64| Timeline {
            seams: Seams::of(Some(Timestamp::new(from, 0)), Some(Timestamp::new(from + 10, 0))),
            ..timeline((from - 2..=from + 10).map(|second| (second, 1)))
        };
        let mut sum = interval(20);
        assert_eq!((sum.seconds(), sum.whole_seconds().count()), (10.0, 10));
        sum.merge(&interval(10));
        assert_eq!(sum.seconds(), 20.0);
        let seams = Seams::of(None, Some(Timestamp::new(10, 0)));
        sum.merge(&Timeline { seams, ..timeline([(0, 1), (10, 1)].into_iter()) });
        assert_eq!((sum.seconds(), sum.whole_seconds().count()), (30.0, 24));
        // Another day, or another server, has leftovers of its own.
        sum.merge(&interval(90_000));
        assert_eq!((sum.seconds(), sum.whole_seconds().count()), (40.0, 34));
        // A capture that began before the seam keeps its time.
        let mut earlier = Bucket::at(Timestamp::new(89_980, 0));
        earlier.sum[Counter::On(Leg::Client, Metric::Responses)] = 100;
        sum.add(earlier);
        assert_eq!(sum.seconds(), 60.0);
    }

    #[test]
    fn days_between_captures_do_not_dilute_means() {
        let apart = timeline([(0, 1), (60, 1), (500_000, 1), (500_030, 1)].into_iter());
        assert_eq!((apart.stretches().len(), apart.seconds()), (2, 90.0));
    }
}
