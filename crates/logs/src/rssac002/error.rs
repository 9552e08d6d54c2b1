//! Why statistics cannot be used, and what was left out of them.

use jiff::Timestamp;

use crate::error::quoted;

/// A fault in one file of statistics.
#[derive(Debug, thiserror::Error)]
#[error("line {line}: {problem}")]
pub struct ReportError {
    /// Where it is.
    pub line: usize,
    /// What is wrong.
    pub problem: ReportProblem,
}

/// What is wrong with a report.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum ReportProblem {
    #[error("this is not valid YAML ({0}); correct it, or fetch the file again")]
    Yaml(String),
    #[error(
        "it is neither a capture nor RSSAC002 statistics, whose keys include `metric` and \
         `start-period`; check the path"
    )]
    NotStatistics,
    #[error("the report that starts here has no `{0}`; add it")]
    MissingKey(&'static str),
    #[error("the key {} is there twice; keep one, or put `---` between two reports", quoted(.0))]
    RepeatedKey(String),
    #[error("the version {} is unknown; rssac002v1 to rssac002v5 are read", quoted(.0))]
    Version(String),
    #[error("{} is no name of a service; write it as a.root-servers.net", quoted(.0))]
    Service(String),
    #[error("{} is no time from 1970 to 2100; write it as 2026-09-15T00:00:00Z", quoted(.0))]
    Time(String),
    #[error("the period must end after it starts, and within a year; correct `end-period`")]
    Period,
    #[error("{} is no count up to 10^14; write it in digits alone", quoted(.0))]
    Count(String),
    #[error("{} is no range of 16 bytes, such as 1024-1039 or the last one, 4096-; correct it", quoted(.0))]
    Bin(String),
    #[error("{} is not under a key such as `udp-response-sizes`; indent it", quoted(.0))]
    StrayBin(String),
    #[error("`{0}` must hold lines such as `1024-1039: 5000`; correct it")]
    NotAHistogram(&'static str),
    #[error(
        "a list, an alias or a further level stands where a count belongs; write the counts out"
    )]
    Nested,
    #[error(
        "{other} has other counts for the same metric of {service} from {}; keep one of the two",
        moment(*start)
    )]
    Contradiction { other: String, service: String, start: u64 },
    #[error("this passes the limit of {0} reports; give fewer days")]
    TooManyReports(usize),
}

/// Why the reports cannot be added up.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum SumError {
    #[error(
        "no report has the sizes of UDP responses, which a forecast starts from; add the files of \
         the metric traffic-sizes"
    )]
    NoSizes,
    #[error("two periods of {service} overlap at {}; keep one of them", moment(*start))]
    Overlap { service: String, start: u64 },
    #[error("its {0} services have no period in common; give one service at a time")]
    NoCommonPeriod(usize),
    #[error("the responses pass the limit of 10^14; give fewer days")]
    TooMany,
}

/// Something about the reports that a reader of the forecast must know.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum SumWarning {
    #[error("reports that were given twice, and counted once: {count}; the first is in {first}")]
    Repeated { count: usize, first: String },
    #[error(
        "periods that were left out, as they have no sizes of UDP responses: {count}; the first is \
         of {service} from {}",
        moment(*start)
    )]
    WithoutSizes { count: usize, service: String, start: u64 },
    #[error(
        "periods that were left out, as not every service reports them: {count}; the first starts \
         at {}",
        moment(*start)
    )]
    NotOfAllServices { count: usize, start: u64 },
    #[error(
        "gaps between the periods of the statistics: {count}, the first from {}; means leave them out",
        moment(*start)
    )]
    Gaps { count: usize, start: u64 },
    #[error(
        "traffic-sizes counts {in_sizes} responses and traffic-volume {in_volume}; the sizes are \
         scaled to the volume"
    )]
    Scaled { in_sizes: u64, in_volume: u64 },
    #[error(
        "traffic-volume counts {count} responses over TCP whose sizes are not reported; the forecast \
         leaves them out"
    )]
    TcpWithoutSizes { count: u64 },
}

impl ReportProblem {
    pub(super) fn at(self, line: usize) -> ReportError {
        ReportError { line, problem: self }
    }
}

fn moment(second: u64) -> Timestamp {
    Timestamp::from_second(second as i64).unwrap_or_default()
}
