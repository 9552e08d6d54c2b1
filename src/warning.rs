//! Why the figures of a forecast may be less certain than they look.

use dnsgauge_forecast::model::ModelWarning;
use dnsgauge_forecast::{self as inner, SigningWarning, Warning as TrafficWarning};
use dnsgauge_logs::LogWarning;

use crate::setting::Setting;
use crate::words::machine;
use crate::zone::rollover::RolloverWarning;

/// A caveat about a result. Show it wherever the figures are shown.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Warning {
    /// About the traffic, or about what a plan would do to it.
    #[error(transparent)]
    Traffic(TrafficWarning),
    /// About a zone, or about what a plan would do to it.
    #[error(transparent)]
    Zone(ZoneWarning),
    /// About a zone that was checked by its name.
    #[error("zone {zone}: {warning}")]
    Check {
        /// The name of the zone.
        zone: String,
        /// What was found.
        warning: crate::check::CheckWarning,
    },
    /// About some of many zones, or about their files.
    #[error(transparent)]
    ManyZones(crate::zone::ManyZonesWarning),
    /// About the schedule of a rollover.
    #[error(transparent)]
    Rollover(RolloverWarning),
    /// About a forecast of signing time.
    #[error(transparent)]
    SigningTime(SigningWarning),
    /// About a Model, or about what it predicts.
    #[error(transparent)]
    Model(ModelWarning),
    /// About a log or a table.
    #[error("{}{warning}", input.as_ref().map(|name| format!("{name}: ")).unwrap_or_default())]
    Log {
        /// The name of the input, unless the warning is about several.
        input: Option<String>,
        /// What was found in it.
        warning: LogWarning,
    },
    /// A signer's log holds no run.
    #[error("{input}: it holds no run of a signer")]
    NoSignerRun {
        /// The name of the log.
        input: String,
    },
    /// A query log holds no query.
    #[error("{input}: it holds no queries")]
    NoQueries {
        /// The name of the log.
        input: String,
    },
    /// Some lines of a query log were skipped.
    #[error(
        "{input}: {not_understood} lines were not understood and {without_time} queries have no \
         time; the first is line {first_line}"
    )]
    LinesSkipped {
        /// The name of the log.
        input: String,
        /// The lines that are in no known format.
        not_understood: u64,
        /// The queries that have no time.
        without_time: u64,
        /// The number of the first such line.
        first_line: usize,
    },
    /// Upstream queries stand in for those of clients.
    #[error("the capture holds no queries from clients, so those sent to servers are counted")]
    NoClientQueries,
    /// The busiest second is not known exactly.
    #[error(
        "some inputs cover the same time and count it in steps of over a second, so the peak is \
         an estimate"
    )]
    PeakEstimated,
    /// One of two Hosts has no rates to compare.
    #[error("host {host} has only relative costs, which cannot be compared with another host's")]
    OnlyRelativeCosts {
        /// The name of the Host.
        host: String,
    },
    /// Two Hosts timed verification in different ways.
    #[error(
        "some ratios compare a kept key, which is decoded once, with one that is decoded each time"
    )]
    UnevenKeyDecoding,
    /// Some TLDs of a table count as unsigned.
    #[error("TLDs without a signed share, which makes the deployment a lower bound: {count}")]
    TldsWithoutShare {
        /// The number of such TLDs.
        count: usize,
    },
}

/// A caveat about a zone forecast.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum ZoneWarning {
    /// Some records of the zone file are unusual, or were corrected or left out.
    #[error("{0}")]
    Records(dnsgauge_zone::Anomaly),
    /// The stated version of the server is not the one that was measured. The text names both.
    #[error("{0}")]
    ServerVersion(String),
    /// The plan `current` could not be forecast.
    #[error("the zone has a key of an unknown algorithm, so `current` is left out")]
    UnknownCurrentAlgorithm,
    /// The zone would lose its NSEC3.
    #[error("the input has NSEC3, and the result has NSEC, which lets anyone list its names")]
    Nsec3Dropped,
    /// The zone publishes more keys than a plan has.
    #[error(
        "the zone publishes {count} keys, and plans have one for each role; the details give the \
         sizes during rollovers"
    )]
    ExtraKeys {
        /// The number of DNSKEY records.
        count: usize,
    },
    /// The signing time of some plans is unknown.
    #[error("{} has no signing rate for {}", machine(host), plans.join(", "))]
    NoSigningRate {
        /// The name of the Host.
        host: String,
        /// The plans whose signing time is unknown.
        plans: Vec<String>,
    },
    /// The zone could not be signed for real under one plan.
    #[error("{plan} is not measured: {reason}")]
    NotMeasured {
        /// The plan.
        plan: String,
        /// Why the signer refused it.
        reason: String,
    },
}

impl Warning {
    /// The setting that would remove this warning, if there is one.
    pub fn setting(&self) -> Option<Setting> {
        match self {
            Self::Traffic(warning) => warning.setting().map(|setting| match setting {
                inner::Setting::Resolver => Setting::Resolver,
                inner::Setting::ResolverAddress => Setting::ResolverAddress,
                inner::Setting::Server => Setting::Server,
                inner::Setting::SampleRate => Setting::SampleRate,
                inner::Setting::Scope => Setting::Scope,
            }),
            Self::Model(warning) => match warning {
                ModelWarning::CountsCoarserThanWindows { .. } => Some(Setting::Window),
                ModelWarning::RandomSplit => Some(Setting::Split),
                ModelWarning::DeploymentAssumed => Some(Setting::DeploymentToday),
                _ => None,
            },
            Self::SigningTime(warning) => match warning {
                SigningWarning::NoProvenFullRun { .. } => Some(Setting::WholeZone),
                SigningWarning::CoresUnknown => Some(Setting::Cores),
                SigningWarning::HostLacksCosts { .. } | SigningWarning::SoftwareSigningAssumed => {
                    Some(Setting::Host)
                }
                SigningWarning::SeveralZones { .. } => Some(Setting::LoggedZone),
                SigningWarning::IntervalAssumed => Some(Setting::Interval),
                SigningWarning::OtherWorkUnknown => Some(Setting::OtherWork),
                _ => None,
            },
            Self::Log { warning: LogWarning::CounterKindGuessed { .. }, .. } => {
                Some(Setting::Counter)
            }
            Self::Rollover(warning) => warning.setting(),
            Self::ManyZones(warning) => warning.setting(),
            Self::Zone(ZoneWarning::Nsec3Dropped) => Some(Setting::Nsec3),
            Self::Zone(ZoneWarning::NoSigningRate { .. }) => Some(Setting::Host),
            _ => None,
        }
    }

    /// Whether it says that some of the data for a Model was left out.
    pub(crate) fn is_about_gaps(&self) -> bool {
        use {LogWarning::*, ModelWarning::*};
        matches!(
            self,
            Self::Model(WindowsWithoutTraffic { .. } | WindowsWithoutCounts { .. })
                | Self::Log { warning: RowsWithEmptyCells { .. } | CounterResets { .. }, .. }
        )
    }

    /// Its message, followed by what `name` calls that setting.
    pub fn with_setting_name(&self, name: fn(Setting) -> &'static str) -> String {
        match self.setting() {
            Some(setting) => format!("{self} (see {})", name(setting)),
            None => self.to_string(),
        }
    }
}
