//! A Profile: everything that a forecast needs from traffic, in bounded space.
//!
//! This crate knows nothing of files, plans or costs.

mod bursts;
mod counters;
mod counts;
mod fleet;
mod format;
mod habits;
mod histogram;
mod leg;
mod name;
mod profile;
mod query_features;
mod reading;
mod rrset;
mod series;
mod servers;
mod shape;
mod sketch;
mod timeline;
mod units;
mod verifications;

pub use bursts::TICKS_PER_SECOND;
pub use counters::{Counter, Counters, Metric};
pub use counts::Counts;
pub use fleet::{Fleet, Identity, Pairing, PerSecond, ResolverInView, ResolverTraffic};
pub use format::{FormatError, VERSION, looks_like_profile};
pub use habits::{Habit, Habits};
pub use histogram::{Fingerprint, Histogram, ShapeKey, Tally};
pub use leg::{Leg, PerLeg};
pub use name::DomainName;
pub use profile::{LegTraffic, MergeError, Observed, Profile};
pub use query_features::QueryHabit;
pub use reading::{Damage, Eviction, Reading};
pub use rrset::{Content, Level, Place, Purpose, Roles, RrSet, Section};
pub use series::{Period, Rates, SignerRun};
pub use servers::{Fullness, OptionalKey, OptionalRecords, ServerKey, Servers};
pub use shape::{Delivery, Head, Kind, MAX_RRSETS, QuestionType, Shape, ZoneShape};
pub use sketch::{NameCounts, Sample, TopNames, Ttls};
pub use timeline::{Bucket, Timeline};
pub use units::{Bytes, Timestamp};
pub use verifications::{
    Clue, KeyClass, KeyRole, KeyType, Resolver, Span, Thousandths, Verifications, Workload,
};
