//! The evidence for what a plan does to a service: its connections, lookups and cache.

mod durations;
mod excerpts;
mod lookups;
mod requests;
mod stretch;
mod trace;
mod transport;

use serde::{Deserialize, Serialize};

pub use self::durations::Durations;
pub use self::excerpts::{AnswerClass, BucketedAnswer, Excerpt, ExcerptQuery, Excerpts, Fate};
pub use self::lookups::{ColdStart, Lookups};
pub use self::requests::{Answer, CacheKey, CachedRrSet, Request, RequestKind, Requests};
pub use self::stretch::{Micros, Stretch, TracedExchange, TracedLookup, TracedServer};
pub use self::trace::{Ranks, Trace};
pub use self::transport::{Retries, Transport};
use crate::{Leg, PerLeg};

/// What a histogram of sizes cannot hold. A Profile of version 1 has none of it.
#[derive(Clone, Debug, Default, Deserialize, PartialEq, Serialize)]
pub struct Service {
    /// The observed responses of the Profiles that have it. Fewer than all show that some lack it.
    pub responses: u64,
    /// TCP on each leg.
    pub transport: PerLeg<Transport>,
    /// How long clients waited.
    pub lookups: Lookups,
    /// Some stretches of the traffic, exchange by exchange.
    pub trace: Trace,
    /// A sample of what the resolvers' caches were asked for.
    pub requests: Requests,
    /// A sample of what busy client prefixes asked a server.
    #[serde(default)]
    pub excerpts: Excerpts,
}

impl Service {
    pub(crate) fn merge(&mut self, other: &Self) {
        self.responses = self.responses.saturating_add(other.responses);
        Leg::ALL.into_iter().for_each(|leg| self.transport[leg].merge(&other.transport[leg]));
        self.lookups.merge(&other.lookups);
        self.trace.merge(&other.trace);
        self.requests.merge(&other.requests);
        self.excerpts.merge(&other.excerpts);
    }

    pub(crate) fn is_consistent(&self) -> bool {
        self.trace.is_consistent()
            && self.requests.is_bounded()
            && self.lookups.is_bounded()
            && self.excerpts.is_bounded()
    }
}
