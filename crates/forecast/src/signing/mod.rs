//! How long signing takes: for a zone, from a Host's rates, and for the runs in a signer's log.

mod runs;
mod signers;
mod warning;
mod zone;

pub use self::runs::{Run, RunForecast, Schedule, SigningTime, WholeZoneBasis};
pub use self::signers::SignerSoftware;
pub use self::warning::SigningWarning;
pub use self::zone::SigningCost;
