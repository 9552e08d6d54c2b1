//! The arithmetic of forecasts: from a Profile and plans to an analysis.
//!
//! This crate knows nothing of files, sockets or the clock.

mod adoption;
mod advice;
mod analysis;
mod assumptions;
mod cancellation;
mod caveats;
mod confidence;
mod consequences;
mod cpu;
mod distribution;
mod findings;
mod forecast;
mod ladders;
mod link;
pub mod model;
mod out_of_band;
mod roads;
mod safety;
mod scope;
mod settings;
mod side_by_side;
mod signing;
mod size;
mod sweep;
mod thresholds;
mod traffic;
mod verdict;
mod warning;

pub use adoption::{AdoptedZones, Adoption};
pub use advice::{Advice, Outlook};
pub use analysis::{Analysis, Observed};
pub use cancellation::Cancellation;
pub use caveats::{about_reading, about_traffic};
pub use consequences::{
    CacheUse, Cause, ColdStart, Connections, Failures, Latency, LimitBasis, LimitInUse,
};
pub use cpu::caveats::{about_inference, why_unknown};
pub use cpu::{
    Cpu, HostInUse, Part, Range, Shares, UNIT_OF_WORK, UsedRate, Verifications, algorithm_of,
};
pub use cpu::{ResolverSummary, SoftwareBasis, recognised_resolver};
pub use distribution::{Distribution, SizeSummary};
pub use findings::FirstLimit;
pub use forecast::Forecast;
pub use ladders::{LadderSide, LadderUse, about_ladders};
pub use link::{LinkRate, LinkRateError};
pub use out_of_band::{Better, Comparison, Fetches, KeyFetches, Side, about_key_sizes};
pub use roads::{Asking, Persistence, Road, TcpFirst};
pub use scope::Scope;
pub use settings::Settings;
pub use side_by_side::MAX_SIDE_BY_SIDE;
pub use signing::{
    Run, RunForecast, Schedule, SignerSoftware, SigningCost, SigningTime, SigningWarning,
    WholeZoneBasis,
};
pub use size::ASSUMED_ZONE_SIZES;
pub use size::{Impact, LegForecast, Outcome, Remedy, Saving, ServerGroup, ServerRules, SizeModel};
pub use sweep::{AdoptionStage, Sweep, SweepAxis, SweepPoint, Turn};
pub use thresholds::{Threshold, ThresholdError, Thresholds};
pub use traffic::{Coverage, Gap, KindOfAnswer, Rate, Statistics, Vantage};
pub use traffic::{LegSummary, Share, Traffic, Window, mnemonics, windows};
pub use verdict::{Judgement, Limit, Verdict};
pub use warning::{MissingResponses, Setting, Warning};

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, Eq, PartialEq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Basis {
    /// Counted in the capture.
    Measured,
    /// Worked out from the capture by rules.
    Inferred,
    /// Scaled from counters or taken from a sketch.
    Estimated,
    /// Rests on an assumption, as the input does not show it.
    Assumed,
}

/// `part / whole`, which is unknown when there is no whole.
pub(crate) fn ratio(part: u64, whole: u64) -> Option<f64> {
    (whole > 0).then(|| part as f64 / whole as f64)
}

/// `a - b`, which may be negative.
pub(crate) fn difference(a: u64, b: u64) -> i64 {
    a.checked_signed_diff(b).unwrap_or(if a > b { i64::MAX } else { i64::MIN })
}
