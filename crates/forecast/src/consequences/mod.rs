//! What a plan's messages do to a service: its connections, lookups and cache.
//!
//! ```text
//! machines (software, limits) ─┐
//! trace ─► runs ─► outgoing ─► replay ─► connections ─► packets
//!             └──► incoming ─────┘   └─► latency, failures, cold start
//! requests ─► cache ─► further exchanges, which scale all of the above
//! ```

mod cache;
mod cold_start;
mod connections;
mod cuts;
mod evidence;
mod failures;
mod growth;
mod habits;
mod hosts;
mod incoming;
mod job;
mod joiners;
mod latency;
mod machines;
mod model;
mod outgoing;
mod packets;
mod plan;
mod premises;
mod replay;
mod reusable;
mod runs;
mod start;

pub use self::cache::CacheUse;
pub use self::cold_start::ColdStart;
pub use self::connections::Connections;
pub(crate) use self::evidence::Samples;
pub use self::failures::{Cause, Failures};
pub use self::latency::Latency;
pub use self::machines::{LimitBasis, LimitInUse};
pub(crate) use self::machines::{Machine, Machines, candidate_programs};
pub(crate) use self::model::{Consequences, ServiceModel};
pub(crate) use self::reusable::{AnyShare, Reusable};
pub(crate) use self::runs::spread;
