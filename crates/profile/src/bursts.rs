//! Counters at a finer grain than a second, kept for the busiest parts of a capture.
//!
//! A burst that straddles the border between two seconds of the clock shows at half its height in
//! each. Sliding a span of one second over the ticks finds it whatever the clock read.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

use crate::Counters;
use crate::counters::COLUMNS;

/// The parts that a second is divided into.
pub const TICKS_PER_SECOND: u64 = 50;

/// When this many seconds have ticks, only the busiest keep them.
const MAX_SECONDS: usize = 600;

/// How many of each counter's busiest spans keep their ticks then.
const SPANS_PER_COUNTER: usize = 6;

/// The counters of each tick that saw traffic.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Vec<(u64, Counters)>", into = "Vec<(u64, Counters)>")]
pub(crate) struct Bursts {
    /// By second, with the ticks of each in order. Both count from 1970.
    seconds: BTreeMap<u64, Vec<(u64, Counters)>>,
}

impl Bursts {
    pub fn is_empty(&self) -> bool {
        self.seconds.is_empty()
    }

    pub fn add(&mut self, tick: u64, counters: &Counters) {
        let second = tick / TICKS_PER_SECOND;
        if self.seconds.len() >= MAX_SECONDS && !self.seconds.contains_key(&second) {
            self.keep_the_busiest();
        }
        self.insert(tick, counters);
    }

    pub fn merge(&mut self, other: &Self) {
        other.ticks().for_each(|(tick, counters)| self.insert(*tick, counters));
        if self.seconds.len() > MAX_SECONDS {
            self.keep_the_busiest();
        }
    }

    pub fn counters_mut(&mut self) -> impl Iterator<Item = &mut Counters> {
        self.seconds.values_mut().flatten().map(|(_, counters)| counters)
    }

    /// For each second, the most of `amount` in a span of one second that starts in it.
    pub fn peaks(&self, amount: &dyn Fn(&Counters) -> f64) -> BTreeMap<u64, f64> {
        let mut peaks = BTreeMap::new();
        for (second, span) in self.spans() {
            let peak = peaks.entry(second).or_insert(0.0);
            *peak = amount(&span).max(*peak);
        }
        peaks
    }

    fn insert(&mut self, tick: u64, counters: &Counters) {
        let ticks = self.seconds.entry(tick / TICKS_PER_SECOND).or_default();
        match ticks.binary_search_by_key(&tick, |known| known.0) {
            Ok(index) => ticks[index].1.add(counters),
            Err(index) => ticks.insert(index, (tick, *counters)),
        }
    }

    fn ticks(&self) -> impl Iterator<Item = &(u64, Counters)> {
        self.seconds.values().flatten()
    }

    /// The sums of the spans of one second that start at a tick, each with the second it starts in.
    pub fn spans(&self) -> impl Iterator<Item = (u64, Counters)> {
        let (mut ahead, mut sum) = (self.ticks().peekable(), Counters::default());
        self.ticks().map(move |(start, first)| {
            while let Some((_, next)) = ahead.next_if(|(tick, _)| tick - start < TICKS_PER_SECOND) {
                sum.add(next);
            }
            let span = sum;
            sum.combine(first, u64::saturating_sub);
            (start / TICKS_PER_SECOND, span)
        })
    }

    /// The first and last seconds stay too, as a burst may go on in the next file.
    fn keep_the_busiest(&mut self) {
        let mut maxima: BTreeMap<u64, Counters> = BTreeMap::new();
        self.spans()
            .for_each(|(second, span)| maxima.entry(second).or_default().combine(&span, u64::max));
        let (all, mut maxima) = (self.seconds.keys().copied(), Vec::from_iter(maxima));
        let mut kept = BTreeSet::from_iter(all.clone().take(2).chain(all.rev().take(2)));
        for column in 0..COLUMNS {
            maxima.sort_by_key(|(second, most)| (std::cmp::Reverse(most.column(column)), *second));
            let busiest = maxima.iter().take(SPANS_PER_COUNTER);
            kept.extend(busiest.flat_map(|&(second, _)| [second, second + 1]));
        }
        self.seconds.retain(|second, _| kept.contains(second));
    }
}

impl From<Vec<(u64, Counters)>> for Bursts {
    fn from(ticks: Vec<(u64, Counters)>) -> Self {
        let mut bursts = Self::default();
        ticks.iter().for_each(|(tick, counters)| bursts.add(*tick, counters));
        bursts
    }
}

impl From<Bursts> for Vec<(u64, Counters)> {
    fn from(bursts: Bursts) -> Self {
        bursts.seconds.into_values().flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{Counter, Leg, Metric};

    const QUERIES: Counter = Counter::On(Leg::Client, Metric::Queries);

    #[test]
    fn the_peak_is_that_of_counting_every_span_also_past_the_limit() {
        for (seed, seconds) in [(1, 30), (2, 700), (3, 2000)] {
            let mut random = fastrand::Rng::with_seed(seed);
            let ticks = 0..seconds * TICKS_PER_SECOND;
            let queries = Vec::from_iter(ticks.map(|_| random.u64(..40).saturating_sub(30)));
            let mut halves = [Bursts::default(), Bursts::default()];
            for (tick, &count) in queries.iter().enumerate().filter(|it| *it.1 > 0) {
                let mut counters = Counters::default();
                counters[QUERIES] = count;
                halves[usize::from(tick > queries.len() / 2 + 7)].add(tick as u64, &counters);
            }
            let [mut both, later] = halves;
            both.merge(&later);
            let peaks = both.peaks(&|counters| counters[QUERIES] as f64);
            let spans = queries.windows(TICKS_PER_SECOND as usize).map(|it| it.iter().sum::<u64>());
            assert_eq!(peaks.into_values().fold(0.0, f64::max), spans.max().unwrap() as f64);
            assert!(both.seconds.len() <= MAX_SECONDS);
        }
    }
}
