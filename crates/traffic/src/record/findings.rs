//! What the recorder finds out about a batch, and the later stages count.

use dnsgauge_profile::{Counter, Delivery, Head, Kind, Leg};

use super::exchanges::FirstTry;
use super::layouts::ReadyLayouts;
use super::resolvers::{AskerId, ResolverTable};
use super::servers::ServerChange;

#[derive(Default)]
pub struct Findings {
    /// One for each response.
    pub(super) responses: Vec<Finding>,
    /// One more for each, with what only the service's stage needs.
    pub(super) exchanges: Vec<ExchangeFinding>,
    /// The leg of each TCP segment.
    pub(super) segments: Vec<Leg>,
    /// The leg of each unanswered query, and whether its response may come after the capture.
    pub(super) unanswered: Vec<(Leg, bool)>,
    /// Whether a resolver is known to be captured.
    pub(super) has_resolver: bool,
    /// Each table holds from the response with this index on.
    pub(super) resolvers: Vec<(usize, ResolverTable)>,
    /// What was learned of servers, each with the index of the response that it holds from.
    pub(super) servers: Vec<(usize, ServerChange)>,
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

/// The exchange that a response belongs to.
#[derive(Clone, Copy)]
pub(super) struct ExchangeFinding {
    /// The head of its layout, joined with the truncated reply before it if there was one.
    pub head: Head,
    pub first_try: Option<FirstTry>,
    /// Whether it uses TCP today, or may do so under some plan or UDP limit.
    pub may_use_tcp: bool,
    /// Whether it answers a query of a captured resolver. That is unknown at the start of a capture.
    pub is_outgoing: Option<bool>,
}

impl Findings {
    pub fn clear(&mut self) {
        self.responses.clear();
        self.exchanges.clear();
        self.segments.clear();
        self.resolvers.clear();
        self.servers.clear();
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
