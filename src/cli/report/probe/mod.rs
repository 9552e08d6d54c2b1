//! The reports of `dnsgauge probe`, and of its experiment.

mod campaign;
#[cfg(target_os = "linux")]
mod population;
mod resolver;

use dnsgauge_probe::{PADDED, STRIPPED};

pub use self::campaign::CampaignReport;
#[cfg(target_os = "linux")]
pub use self::population::PopulationReport;
pub use self::resolver::ResolverReport;

const ABOUT_CASES: &str = "Two tests are no algorithms. \"large answers\" is signed with ECDSA \
    P-256, and padded to the sizes of ML-DSA-44. \"downgrade\" has keys of both algorithms, but its \
    ML-DSA-44 signatures are removed, as an attacker would remove them.";

/// What a report calls one case of the probe.
fn test_title(case: &str) -> &str {
    match case {
        PADDED => "large answers",
        STRIPPED => "downgrade",
        algorithm => algorithm,
    }
}
