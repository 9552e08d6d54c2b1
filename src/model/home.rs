//! Which algorithms a small machine can validate for a home.

use dnsgauge_forecast::about_reading;
use dnsgauge_forecast::model::Home;
use dnsgauge_logs::{LineCounts, QueryLog};
use dnsgauge_profile::{Counter, Leg, Metric, Timeline};
use dnsgauge_render::number::moment;
use serde::Serialize;

use super::prices::host_and_plans;
use crate::analyzer::Analyzer;
use crate::error::{Error, InputError, check_range};
use crate::setting::Setting;
use crate::source::{self, Source};
use crate::warning::Warning;

/// A Raspberry Pi 3.
const SMALL_HOST: &str = "rpi3-openssl-1.1.0e";

/// Where a home's query rate comes from.
#[derive(Clone, Debug)]
pub enum HomeQueries {
    /// The number of queries in the busiest second.
    Peak(f64),
    /// Captures and Profiles, or query logs of dnsmasq, Pi-hole, Unbound or BIND.
    Inputs(Vec<Source>),
}

/// Whether a machine can validate a home's busiest second under each plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HomeForecast {
    /// The verifications that are needed, and a scenario for each plan.
    #[serde(flatten)]
    pub details: Home,
    /// The queries of the inputs, if there were any inputs.
    pub seen: Option<QueriesSeen>,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// The queries of a capture or a log.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct QueriesSeen {
    /// All queries.
    pub queries: u64,
    /// The queries of the busiest second.
    #[serde(skip)]
    pub peak: u64,
    /// When that was, as the input writes it.
    pub busiest_second: String,
    /// The lines that were skipped, if the inputs are logs.
    pub lines_not_understood: Option<u64>,
    /// The length of each window in seconds, with its mean rate and its highest.
    #[serde(skip)]
    pub(crate) windows: Vec<(u64, [f64; 2])>,
}

impl Analyzer {
    /// Forecasts whether validation fits in `core_share` of one core, in the worst case.
    ///
    /// The default [host](Self::host) is a Raspberry Pi 3.
    pub fn forecast_home(
        &self,
        queries: &HomeQueries,
        core_share: f64,
    ) -> Result<HomeForecast, Error> {
        self.check_plans_have_signatures()?;
        check_range(Setting::CoreShare, core_share, 0.0..=1.0)?;
        let mut warnings = Vec::new();
        let (peak, seen) = match queries {
            HomeQueries::Peak(peak) => {
                check_range(Setting::Queries, *peak, 0.0..=1e12)?;
                (*peak, None)
            }
            HomeQueries::Inputs(inputs) => {
                let seen = self.count_queries(inputs, &mut warnings)?;
                (seen.peak as f64, Some(seen))
            }
        };
        let (host, plans) = host_and_plans(self, SMALL_HOST, Vec::new())?;
        let details = Home::new(peak, &host, &plans, core_share);
        warnings.splice(..0, details.warnings.iter().cloned().map(Warning::Model));
        self.monitor.check()?;
        Ok(HomeForecast { details, seen, warnings })
    }

    fn count_queries(
        &self,
        inputs: &[Source],
        warnings: &mut Vec<Warning>,
    ) -> Result<QueriesSeen, Error> {
        let first = inputs.first().ok_or(Error::NoInput)?;
        let (mut log, mut skipped, mut first_empty_log) = (QueryLog::default(), 0, None);
        let traffic = source::read_texts(inputs, &self.monitor, |source, text| {
            let lines = log.read(text).map_err(|error| source.error(error))?;
            warnings.extend(about_lines(source.name(), &lines));
            skipped += lines.not_understood + lines.without_time;
            if lines.queries == 0 {
                first_empty_log.get_or_insert_with(|| source.error(why_empty(&lines)));
            }
            Ok(())
        })?;
        let has_logs = traffic.len() < inputs.len();
        let timeline = if !has_logs {
            let profile = self.read(traffic)?.0;
            warnings.extend(about_reading(&profile).into_iter().map(Warning::Traffic));
            profile.timeline
        } else if traffic.is_empty() {
            let (timeline, caveats) = log.take_timeline();
            warnings
                .extend(caveats.into_iter().map(|warning| Warning::Log { input: None, warning }));
            timeline
        } else {
            return Err(first.error(InputError::LogsWithCaptures));
        };

        let has_queries = |&leg: &Leg| timeline.totals()[Counter::On(leg, Metric::Queries)] > 0;
        let Some(leg) = [Leg::Client, Leg::Upstream].into_iter().find(has_queries) else {
            return Err(first_empty_log.unwrap_or_else(|| first.error(InputError::NoQueries)));
        };
        warnings.extend((leg == Leg::Upstream).then_some(Warning::NoClientQueries));
        warnings.extend(timeline.has_estimated_maxima().then_some(Warning::PeakEstimated));
        // Logs often have local times, which are shown as they were written.
        let time_as_written = |second| match moment(second as f64) {
            time if has_logs => log.without_year(second).unwrap_or(time.replace(" UTC", "")),
            time => time,
        };
        Ok(QueriesSeen::new(&timeline, leg, time_as_written, has_logs.then_some(skipped)))
    }
}

impl QueriesSeen {
    fn new(
        timeline: &Timeline,
        leg: Leg,
        time_as_written: impl Fn(u64) -> String,
        lines_not_understood: Option<u64>,
    ) -> Self {
        let counter = Counter::On(leg, Metric::Queries);
        let busiest = timeline.buckets().rev().max_by_key(|bucket| bucket.max()[counter]);
        let windows = dnsgauge_forecast::windows(timeline);
        let mut peaks = vec![0; windows.len()];
        for bucket in timeline.buckets() {
            let at = windows.partition_point(|window| window.start <= bucket.first.second()) - 1;
            peaks[at] = bucket.max()[counter].max(peaks[at]);
        }
        let start = time_as_written(busiest.map_or(0, |bucket| bucket.first.second()));
        Self {
            queries: timeline.totals()[counter],
            peak: busiest.map_or(0, |bucket| bucket.max()[counter]),
            busiest_second: match timeline.width() {
                ..=1 => start,
                width => format!("{start} or up to {} s later", width - 1),
            },
            lines_not_understood,
            windows: (windows.iter().zip(peaks))
                .map(|(window, peak)| {
                    (window.seconds, [window.legs[leg].queries_per_second, peak as f64])
                })
                .collect(),
        }
    }
}

fn about_lines(input: String, lines: &LineCounts) -> Option<Warning> {
    let LineCounts { not_understood, without_time, .. } = *lines;
    match lines.first_problem {
        Some(first_line) => {
            Some(Warning::LinesSkipped { input, not_understood, without_time, first_line })
        }
        None => (lines.queries == 0).then_some(Warning::NoQueries { input }),
    }
}

fn why_empty(lines: &LineCounts) -> InputError {
    let line = lines.first_problem.unwrap_or(1);
    match lines.without_time {
        0 => InputError::NoLoggedQueries { line },
        _ => InputError::QueriesWithoutTimes { line, is_from_bind: lines.bind_lacks_times },
    }
}
