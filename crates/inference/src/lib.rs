//! Works out from a zone what statistics or a capture do not show.
//!
//! ```text
//! zone ─► answers ─┬─► exchanges ─► fit ─► mix ─► profile     (with RSSAC002 statistics)
//!                  └─► supply                                 (with the Profile of a capture)
//! ```
//!
//! This crate knows nothing of files, plans or costs.

mod answers;
mod exchanges;
mod fit;
mod layouts;
mod mix;
mod profile;
mod supply;

pub use answers::ZoneAnswers;
pub use profile::infer;
pub use supply::{Supplied, supply};

/// Why a zone is of no use beside some traffic.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs, reason = "each message explains its variant")]
pub enum Mismatch {
    #[error(
        "the zone has no RRSIG records, so it does not show the sizes of today's answers; give the \
         signed zone, as it is served"
    )]
    Unsigned,
    #[error(
        "the answers of {zones} cannot explain {:.0}% of the responses, most of all {worst}; give \
         every zone that the service answers for, with the keys that it had on those days",
        100.0 * share
    )]
    Unexplained { zones: String, share: f64, worst: String },
    #[error(
        "the answers of {zones} cannot explain the sizes unless only {:.0}% of queries set DO, so \
         their signatures seem larger than those that were served; give the zone with the keys \
         that it had on those days",
        100.0 * share
    )]
    FewSignatures { zones: String, share: f64 },
    #[error("{0} is a root server, and none of the zones is the root; give the root zone")]
    NotTheRoot(String),
    #[error(
        "the traffic is not an authoritative server's, so no zone is behind it; leave the zone out"
    )]
    NotAServer,
    #[error("no answer in the traffic is signed by {0}; give a zone that the server answers for")]
    NotServed(String),
    #[error(
        "the signatures of {zone} take {in_zone} bytes in the zone and {in_traffic} in the traffic; \
         give the zone with the keys that it had when it was captured"
    )]
    OtherKeys { zone: String, in_zone: u32, in_traffic: u32 },
}
