//! The reports of `dnsgauge probe`, and of its experiment.

mod campaign;
#[cfg(target_os = "linux")]
mod population;
mod resolver;

pub use self::campaign::CampaignReport;
#[cfg(target_os = "linux")]
pub use self::population::PopulationReport;
pub use self::resolver::ResolverReport;

const ABOUT_CASES: &str = "The case `padded` is P-256 with answers as large as ML-DSA-44's. The case \
    `stripped` has keys of both algorithms, but its ML-DSA-44 signatures are removed.";
