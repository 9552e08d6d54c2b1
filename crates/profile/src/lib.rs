//! A Profile: everything that a forecast needs from traffic, in bounded space.
//!
//! This crate knows nothing of files, plans or costs.

mod counts;
mod format;
mod histogram;
mod name;
mod profile;
mod reading;
mod series;
mod shape;
mod sketch;
mod timeline;
mod units;
mod verifications;

pub use counts::Counts;
pub use format::{FormatError, VERSION, looks_like_profile};
pub use histogram::{Fingerprint, Histogram, ShapeKey, Tally};
pub use name::DomainName;
pub use profile::{KeyType, LegTraffic, MergeError, Observed, PerLeg, Profile};
pub use reading::{Damage, Eviction, Reading};
pub use series::{Period, Rates, SignerRun};
pub use shape::{
    Content, Delivery, Head, Kind, Leg, Level, MAX_RRSETS, Place, Roles, RrSet, Shape, ZoneShape,
};
pub use sketch::{NameCounts, Sample, TopNames, Ttls};
pub use timeline::{Bucket, Counter, Counters, Metric, Timeline};
pub use units::{Bytes, Timestamp};
pub use verifications::{
    Clue, KeyClass, KeyRole, Resolver, Span, Thousandths, Verifications, Workload,
};
