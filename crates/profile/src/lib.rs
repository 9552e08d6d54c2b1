//! A Profile: everything that a forecast needs from traffic, in bounded space.
//!
//! This crate knows nothing of files, plans or costs.

mod behaviour;
mod bursts;
mod counters;
mod counts;
mod fleet;
mod format;
mod histogram;
mod inferred;
mod last_answer;
mod layout;
mod leg;
mod name;
mod profile;
mod query_features;
mod reading;
mod rrset;
mod seams;
mod series;
mod servers;
mod service;
mod sketch;
mod timeline;
mod units;
mod verifications;
mod zone_id;

pub use behaviour::{Behaviour, Behaviours};
pub use bursts::TICKS_PER_SECOND;
pub use counters::{Counter, Counters, Metric};
pub use counts::Counts;
pub use fleet::{
    BriefLoss, CapturedResolver, Fleet, Identity, Losses, Pairing, PerSecond, ResolverTraffic,
};
pub use format::{FormatError, VERSION, looks_like_profile};
pub use histogram::{
    Fingerprint, Histogram, KeyParts, LayoutKey, PackedHistogram, PackedKeys, Tally,
};
pub use inferred::Inferred;
pub use last_answer::LastAnswer;
pub use layout::{Delivery, Head, Kind, Layout, MAX_RRSETS, QuestionType, ZoneLayout};
pub use leg::{Leg, PerLeg};
pub use name::DomainName;
pub use profile::{LegTraffic, MergeError, Observed, Profile};
pub use query_features::QueryFeature;
pub use reading::{Damage, Eviction, InputProblem, Reading};
pub use rrset::{Content, Level, Purpose, Roles, RrSet, Section, ZoneClass};
pub use seams::Seams;
pub use series::{Period, Rates, SignerRun};
pub use servers::{Fullness, OptionalKey, OptionalRecords, ServerKey, Servers};
pub use service::{
    Answer, AnswerClass, BucketedAnswer, CacheKey, CachedRrSet, ColdStart, Durations, Excerpt,
    ExcerptQuery, Excerpts, Fate, Lookups, Micros, Ranks, Request, RequestKind, Requests, Retries,
    Service, Stretch, Trace, TracedExchange, TracedLookup, TracedServer, Transport,
};
pub use sketch::{NameCounts, Sample, TopNames, Ttls};
pub use timeline::{Bucket, Timeline};
pub use units::{Bytes, Timestamp};
pub use verifications::{
    Indicator, KeyClass, KeyRole, KeyType, Resolver, Span, Thousandths, Verifications, Workload,
};
pub use zone_id::{NAME_BLOCK, Signers, ZoneId, name_key};
