//! The reports of commands that forecast nothing. The library has those of the forecasts.

mod algorithms;
mod bench;
mod hosts;
#[cfg(target_os = "linux")]
mod key_delay;
#[cfg(target_os = "linux")]
mod lab;
#[cfg(target_os = "linux")]
mod lab_consequences;
mod probe;
mod prometheus;
mod sk;
mod zone_keys;
mod zone_verify;

pub use self::algorithms::AlgorithmList;
pub use self::bench::{Benchmark, BenchmarkRow};
pub use self::hosts::HostList;
#[cfg(target_os = "linux")]
pub use self::lab_consequences::{Check, Comparison, ConsequenceReport, Quantity, Ramp, Tolerance};
pub use self::probe::{CampaignReport, ResolverReport};
pub use self::prometheus::{Totals, prometheus};
pub use self::sk::SkReport;
pub use self::zone_keys::{KeyReport, KeyRow, Signed};
pub use self::zone_verify::VerifyReport;
#[cfg(target_os = "linux")]
pub use self::{key_delay::KeyDelayReport, lab::LabReport, probe::PopulationReport};
