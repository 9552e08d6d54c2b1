//! The windows that a Model is fitted to.

use dnsgauge_profile::{Counter, Counters, Leg, Metric, Period, Profile, Rates, Timeline};

use super::warning::ModelWarning;
use crate::Verifications;

/// Window lengths in seconds: the thesis's 120, and shorter ones for short captures.
const LENGTHS: [u64; 10] = [120, 60, 30, 24, 20, 10, 8, 4, 2, 1];

/// The longest length that gives this many windows is used.
const ENOUGH: u64 = 40;

/// Rates in consecutive windows, with any warnings about them.
#[derive(Clone, Debug, Default)]
pub struct Windows {
    /// In order of time.
    pub rates: Vec<Rates>,
    /// The length of each, if that is known.
    pub seconds: Option<u64>,
    /// What was left out.
    pub warnings: Vec<ModelWarning>,
}

/// A window that the data cannot give.
#[derive(Debug, thiserror::Error)]
pub enum WindowError {
    /// The data is coarser than the window, or does not divide it.
    #[error("the data comes in steps of {0} s, so the window must be a multiple of that")]
    Steps(u64),
    /// Counts and traffic are of different times.
    #[error(
        "the counts and the traffic share no whole window; record them at the same time, and give \
         the counts' times in UTC or since 1970"
    )]
    NoOverlap,
}

impl Windows {
    /// Takes each row of a table as a window, or joins rows into windows of `wanted` seconds.
    pub fn of_rows(mut rates: Vec<Rates>, wanted: Option<u64>) -> Result<Self, WindowError> {
        rates.sort_by(|a, b| a.start.total_cmp(&b.start));
        let steps = Vec::from_iter(rates.windows(2).map(|pair| pair[1].start - pair[0].start));
        let step = typical(steps.iter().copied()).unwrap_or(0.0);
        let mut windows =
            Self { seconds: (step >= 0.5).then(|| step.round() as u64), ..Self::default() };
        let count =
            |is_odd: &dyn Fn(f64) -> bool| steps.iter().filter(|&&step| is_odd(step)).count();
        if let gaps @ 1.. = count(&|other| other > 1.5 * step) {
            windows.warnings.push(ModelWarning::GapsInTime { count: gaps });
        }
        if let repeats @ 1.. = count(&|other| other == 0.0) {
            windows.warnings.push(ModelWarning::RepeatedTimes { count: repeats });
        }
        windows.rates = match wanted.filter(|&wanted| Some(wanted) != windows.seconds) {
            None => rates,
            Some(wanted) if windows.seconds.is_some_and(|step| !wanted.is_multiple_of(step)) => {
                return Err(WindowError::Steps(step.round() as u64));
            }
            Some(wanted) => {
                windows.seconds = Some(wanted);
                let first = rates.first().map_or(0.0, |row| row.start) - step / 2.0;
                let place = |row: &Rates| ((row.start - first) / wanted as f64) as u64;
                rates.chunk_by(|a, b| place(a) == place(b)).map(mean).collect()
            }
        };
        Ok(windows)
    }

    /// Windows of a resolver's upstream traffic, with its inferred verifications.
    pub fn inferred(
        profile: &Profile,
        today: &Verifications,
        wanted: Option<u64>,
    ) -> Result<Self, WindowError> {
        let timeline = &profile.timeline;
        let seconds = length(timeline, timeline.seconds(), 1.0, wanted)?;
        Ok(Self::cut(timeline, seconds, 0, |_, totals| Some(today.among(totals))))
    }

    /// Windows of a resolver's upstream traffic, with its own `counts`, which must be sorted by time.
    pub fn counted(
        profile: &Profile,
        counts: &[Period],
        wanted: Option<u64>,
    ) -> Result<Self, WindowError> {
        let (timeline, lengths) = (&profile.timeline, counts.iter().map(|it| it.end - it.start));
        let step = typical(lengths.clone()).unwrap_or(1.0);
        let seconds = length(timeline, timeline.seconds().min(lengths.sum()), step, wanted)?;
        let phase =
            counts.first().filter(|_| step >= 1.5).map_or(0, |first| first.start.round() as u64);
        let mut windows = Self::cut(timeline, seconds, phase, |start, _| {
            let (start, end) = (start as f64, (start + seconds) as f64);
            let later = &counts[counts.partition_point(|period| period.end <= start)..];
            let (mut covered, mut count) = (0.0, 0.0);
            for period in later.iter().take_while(|period| period.start < end) {
                let overlap = period.end.min(end) - period.start.max(start);
                covered += overlap;
                count += period.count * overlap / (period.end - period.start);
            }
            (covered >= 0.95 * seconds as f64).then(|| count * seconds as f64 / covered)
        });
        if (seconds as f64) < 0.9 * step {
            windows.warnings.push(ModelWarning::CountsCoarserThanWindows { step_seconds: step });
        }
        if windows.rates.is_empty() { Err(WindowError::NoOverlap) } else { Ok(windows) }
    }

    /// Windows start at `phase` modulo their length, or with each stretch of traffic if it is zero.
    fn cut(
        timeline: &Timeline,
        seconds: u64,
        phase: u64,
        verifications: impl Fn(u64, &Counters) -> Option<f64>,
    ) -> Self {
        let mut windows = Self { seconds: Some(seconds), ..Self::default() };
        let (width, mut buckets) = (timeline.width(), timeline.buckets().peekable());
        let (mut silent, mut uncounted) = (0, 0);
        for (first, last) in timeline.stretches() {
            // The first and the last bucket were captured only in part.
            let earliest = (first.second() / width + 1) * width;
            let wait = (phase / width * width % seconds + seconds - earliest % seconds) % seconds;
            let first = earliest + if phase == 0 { 0 } else { wait };
            for start in
                (first..(last.second() + 1).saturating_sub(seconds)).step_by(seconds as usize)
            {
                let mut totals = Counters::default();
                while let Some(bucket) = buckets.next_if(|it| it.first.second() < start + seconds) {
                    if bucket.first.second() >= start {
                        totals.add(&bucket.sum);
                    }
                }
                let on = |metric| totals[Counter::On(Leg::Upstream, metric)] as f64;
                let [q, r, rs, s] = [
                    Metric::Queries,
                    Metric::Responses,
                    Metric::SignedResponses,
                    Metric::Signatures,
                ]
                .map(on);
                match verifications(start, &totals) {
                    _ if totals == Counters::default() => silent += 1,
                    None => uncounted += 1,
                    Some(sv) => windows.rates.push(Rates {
                        start: start as f64,
                        per_second: [q, r, rs, s, sv].map(|total| total / seconds as f64),
                    }),
                }
            }
        }
        if silent > 0 {
            windows.warnings.push(ModelWarning::WindowsWithoutTraffic { count: silent });
        }
        if uncounted > 0 {
            windows.warnings.push(ModelWarning::WindowsWithoutCounts { count: uncounted });
        }
        windows
    }
}

/// The window length for `total` seconds of traffic, whose verifications are known every `step`.
fn length(
    timeline: &Timeline,
    total: f64,
    step: f64,
    wanted: Option<u64>,
) -> Result<u64, WindowError> {
    let width = timeline.width();
    let least = (step.round() as u64).max(1).next_multiple_of(width);
    let suits = |&length: &u64| length.is_multiple_of(least) && total as u64 / length >= ENOUGH;
    match wanted {
        Some(wanted) if !wanted.is_multiple_of(width) => Err(WindowError::Steps(width)),
        Some(wanted) => Ok(wanted),
        None => Ok(LENGTHS.into_iter().find(suits).unwrap_or(least)),
    }
}

/// The median of the values above zero.
fn typical(values: impl Iterator<Item = f64>) -> Option<f64> {
    let mut values: Vec<f64> = values.filter(|&value| value > 0.0).collect();
    let middle = values.len().checked_sub(1)? / 2;
    Some(*values.select_nth_unstable_by(middle, f64::total_cmp).1)
}

fn mean(rows: &[Rates]) -> Rates {
    let column =
        |at: usize| rows.iter().map(|row| row.per_second[at]).sum::<f64>() / rows.len() as f64;
    Rates { start: rows[0].start, per_second: std::array::from_fn(column) }
}
