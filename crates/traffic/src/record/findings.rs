//! What the recorder finds out about a batch, and the later stages count.

use dnsgauge_profile::{Counter, Delivery, Kind, Leg};

use super::layouts::ReadyLayouts;
use super::resolvers::{AskerId, ResolverTable};

#[derive(Default)]
pub struct Findings {
    /// One for each response.
    pub(super) responses: Vec<Finding>,
    /// The leg of each unanswered query, and whether its response may come after the capture.
    pub(super) unanswered: Vec<(Leg, bool)>,
    /// Whether a resolver is known to be captured.
    pub(super) has_resolver: bool,
    /// Each table holds from the response with this index on.
    pub(super) resolvers: Vec<(usize, ResolverTable)>,
    pub(super) layouts: ReadyLayouts,
}

/// The part that a response plays.
#[derive(Clone, Copy)]
pub(super) struct Finding {
    pub leg: Leg,
    pub own_query: bool,
    pub kind: Kind,
    pub delivery: Delivery,
    /// The address of a resolver that got it from a server, or that sent it to a client.
    pub asker: Option<AskerId>,
    /// For a response to a client, whether it was a cache hit or a miss, if that is known.
    pub cache: Option<Counter>,
}

impl Findings {
    pub fn clear(&mut self) {
        self.responses.clear();
        self.resolvers.clear();
        self.layouts.clear();
        self.unanswered = Vec::new();
    }
}

impl Finding {
    #[inline]
    pub fn starts_exchange(self) -> bool {
        self.kind != Kind::TransferPart && self.delivery != Delivery::Retried
    }

    /// Whether a client may have waited for a server.
    #[inline]
    pub fn waited(self) -> bool {
        self.leg == Leg::Client && self.cache != Some(Counter::CacheHits)
    }
}
