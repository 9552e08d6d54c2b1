//! The daily statistics of RSSAC002, in its versions 1 to 5.
//!
//! Each YAML document is a report of one metric. Three metrics are used: `traffic-sizes`,
//! `traffic-volume` and `rcode-volume`. Sizes are of DNS messages, without TCP's length prefix.

mod error;
mod report;
mod sum;
#[cfg(test)]
mod tests;
mod yaml;

use std::collections::BTreeMap;
use std::mem::discriminant;

pub use self::error::{ReportError, ReportProblem, SumError, SumWarning};
use self::report::Report;
pub use self::sum::{Period, Statistics};

/// The width of each bin of sizes.
pub const BIN_BYTES: u16 = 16;

/// The number of the last bin, which holds all responses of 4,096 bytes or more.
pub const OPEN_BIN: u16 = 256;

/// The most responses, which leaves room for their bytes in 64 bits.
const MAX_COUNT: u64 = 100_000_000_000_000;

/// Three metrics of 13 services for five years fit.
const MAX_REPORTS: usize = 100_000;

/// The reports that were read so far.
#[derive(Default)]
pub struct Reports {
    /// By service and start, each with the name of its file.
    by_period: BTreeMap<(String, u64), Vec<(Report, String)>>,
    count: usize,
    /// The file of each report that was given again.
    repeated: Vec<String>,
}

impl Reports {
    /// Adds the reports of one file. Those of other metrics are passed over.
    pub fn add(&mut self, name: &str, text: &str) -> Result<(), ReportError> {
        let mut is_empty = true;
        yaml::for_each_document(text, |document, line| {
            is_empty &= matches!(document, yaml::Value::Empty);
            let Some(report) = Report::read(&document, line)? else { return Ok(()) };
            self.keep(report, name).map_err(|problem| problem.at(line))
        })?;
        if is_empty { Err(ReportProblem::NotStatistics.at(1)) } else { Ok(()) }
    }

    fn keep(&mut self, report: Report, name: &str) -> Result<(), ReportProblem> {
        self.count += 1;
        if self.count > MAX_REPORTS {
            return Err(ReportProblem::TooManyReports(MAX_REPORTS));
        }
        let known = self.by_period.entry((report.service.clone(), report.start)).or_default();
        match known.iter().find(|it| discriminant(&it.0.metric) == discriminant(&report.metric)) {
            None => known.push((report, name.into())),
            Some((same, _)) if same.metric == report.metric => self.repeated.push(name.into()),
            Some((_, other)) => {
                let Report { service, start, .. } = report;
                return Err(ReportProblem::Contradiction { other: other.clone(), service, start });
            }
        }
        Ok(())
    }
}

/// Whether a text that starts like this is meant as statistics, even if it is damaged. A README that
/// quotes a report is not.
pub fn looks_like_statistics(start: &str) -> bool {
    let mut lines =
        start.lines().map(str::trim).filter(|it| !it.is_empty() && !it.starts_with('#'));
    let is_key =
        |key: &str| key.chars().all(|it| it.is_ascii_alphanumeric() || "-'\"".contains(it));
    let starts_as_yaml = lines.next().is_some_and(|line| {
        line.starts_with(['{', '%'])
            || line.starts_with("---")
            || line.split_once(':').is_some_and(|it| is_key(it.0.trim_end()))
    });
    starts_as_yaml && ["start-period", "rssac002v"].iter().any(|key| start.contains(key))
}
