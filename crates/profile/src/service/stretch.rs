//! An unbroken part of a capture, exchange by exchange.
//!
//! It holds the exchanges that some plan may change, and those that used TCP. Rows are stored as
//! arrays, since field names would be most of a Profile.

use std::num::NonZeroU16;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::{Layout, PerLeg, Timestamp, ZoneId};

/// A short duration in microseconds. It saturates after 71 minutes.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub struct Micros(pub u32);

impl Micros {
    /// The time from `earlier` to `later`, or zero if they came the other way round.
    #[inline]
    pub fn between(earlier: Timestamp, later: Timestamp) -> Self {
        Self(u32::try_from(later.micros().saturating_sub(earlier.micros())).unwrap_or(u32::MAX))
    }

    /// The same in seconds.
    pub fn seconds(self) -> f64 {
        f64::from(self.0) / 1e6
    }
}

impl From<Micros> for Duration {
    #[inline]
    fn from(micros: Micros) -> Self {
        Self::from_micros(micros.0.into())
    }
}

/// The exchanges and lookups that ended between two moments.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Stretch {
    /// When it begins. The next stretch of the same capture begins where this one ends.
    pub start: Timestamp,
    /// When it ends.
    pub end: Timestamp,
    /// Whether the capture begins with it.
    pub is_first: bool,
    /// How busy each leg was at most, in exchanges a second. It only serves to rank stretches.
    pub peak: PerLeg<u32>,
    /// A hash of one address of each captured resolver. A server's capture has none.
    pub resolvers: Vec<u32>,
    /// The servers that answered.
    pub servers: Vec<TracedServer>,
    /// The distinct layouts.
    #[serde(rename = "shapes")]
    pub layouts: Vec<Layout>,
    /// The exchanges, in the order of their first responses.
    pub exchanges: Vec<TracedExchange>,
    /// Those that waited for an exchange of the stretch before: the index of each, and the place of the
    /// other from the end of that stretch.
    #[serde(default)]
    pub continued: Vec<(u16, NonZeroU16)>,
    /// The lookups that depend on them.
    pub lookups: Vec<TracedLookup>,
}

/// A server that answered in a stretch.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "(u32, Option<Micros>, bool)", into = "(u32, Option<Micros>, bool)")]
pub struct TracedServer {
    /// A hash of its address.
    pub key: u32,
    /// The time before its first exchange here in which it had no such exchange, if it had any.
    pub idle_before: Option<Micros>,
    /// Whether TCP to it was tried, and never worked.
    pub refuses_tcp: bool,
}

/// One exchange. Its numbers are indexes into the lists of its stretch.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "ExchangeRow", into = "ExchangeRow")]
pub struct TracedExchange {
    /// The time from the start of the stretch to its first response.
    pub answered: Micros,
    /// The time that this response took, if its query was captured.
    pub round_trip: Option<Micros>,
    /// The time from a truncated reply to the response over TCP.
    pub retry: Micros,
    /// Its layout.
    pub layout: u16,
    /// Its server.
    pub server: u16,
    /// The resolver that asked, or that was asked by a client.
    pub resolver: u8,
    /// The exchange whose answer the resolver needed before it could ask.
    pub after: Option<u16>,
    /// The zone that signed its first signed RRset. Not every Profile holds it.
    pub zone: Option<ZoneId>,
}

/// One lookup of a client.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "(Micros, Micros, Vec<u16>)", into = "(Micros, Micros, Vec<u16>)")]
pub struct TracedLookup {
    /// The time from the start of the stretch to its first response.
    pub answered: Micros,
    /// How long it took.
    pub latency: Micros,
    /// The exchanges that it waited for, one after the other. Its own may be the last.
    pub chain: Vec<u16>,
}

impl Stretch {
    /// A stretch ends at this many exchanges, or as many lookups.
    pub const MAX_EXCHANGES: usize = 16_384;
    /// It also ends when its exchanges hold this many RRsets.
    pub const MAX_RRSETS: usize = 6 * Self::MAX_EXCHANGES;
    /// It also ends after this long, so that its times fit [`Micros`].
    pub const MAX_LENGTH: Duration = Duration::from_secs(3600);
    /// A resolver takes the next step of a chain within this time.
    pub const REACTION: Duration = Duration::from_millis(2);
    /// The most exchanges in the chain of a lookup.
    pub const MAX_CHAIN: usize = 16;

    /// Its share of a trace's room, in exchanges.
    pub(super) fn weight(&self) -> usize {
        // Even a nearly empty stretch takes some room.
        const LEAST: usize = 64;
        let rrsets: usize = self.layouts.iter().map(|layout| layout.rrsets.len()).sum();
        let by_rrsets = rrsets * Self::MAX_EXCHANGES / Self::MAX_RRSETS;
        self.exchanges.len().max(self.lookups.len()).max(by_rrsets).max(LEAST)
    }

    pub(super) fn is_consistent(&self) -> bool {
        let exchange_fits = |(index, it): (usize, &TracedExchange)| {
            usize::from(it.layout) < self.layouts.len()
                && usize::from(it.server) < self.servers.len()
                && usize::from(it.resolver) < self.resolvers.len().max(1)
                && it.after.is_none_or(|after| usize::from(after) < index)
        };
        let lookup_fits = |it: &TracedLookup| {
            it.chain.len() <= Self::MAX_CHAIN
                && it.chain.iter().all(|&index| usize::from(index) < self.exchanges.len())
        };
        self.weight() <= 2 * Self::MAX_EXCHANGES
            && self.start <= self.end
            && self.end <= Timestamp::MAX
            && self.exchanges.iter().enumerate().all(exchange_fits)
            && self.continued.iter().all(|it| usize::from(it.0) < self.exchanges.len())
            && self.lookups.iter().all(lookup_fits)
    }
}

impl From<(u32, Option<Micros>, bool)> for TracedServer {
    fn from((key, idle_before, refuses_tcp): (u32, Option<Micros>, bool)) -> Self {
        Self { key, idle_before, refuses_tcp }
    }
}

impl From<TracedServer> for (u32, Option<Micros>, bool) {
    fn from(it: TracedServer) -> Self {
        (it.key, it.idle_before, it.refuses_tcp)
    }
}

#[derive(Deserialize, Serialize)]
struct ExchangeRow(
    Micros,
    Option<Micros>,
    Micros,
    u16,
    u16,
    u8,
    Option<u16>,
    #[serde(default, skip_serializing_if = "Option::is_none")] Option<ZoneId>,
);

impl From<ExchangeRow> for TracedExchange {
    fn from(row: ExchangeRow) -> Self {
        let ExchangeRow(answered, round_trip, retry, layout, server, resolver, after, zone) = row;
        Self { answered, round_trip, retry, layout, server, resolver, after, zone }
    }
}

impl From<TracedExchange> for ExchangeRow {
    fn from(it: TracedExchange) -> Self {
        Self(
            it.answered,
            it.round_trip,
            it.retry,
            it.layout,
            it.server,
            it.resolver,
            it.after,
            it.zone,
        )
    }
}

impl From<(Micros, Micros, Vec<u16>)> for TracedLookup {
    fn from((answered, latency, chain): (Micros, Micros, Vec<u16>)) -> Self {
        Self { answered, latency, chain }
    }
}

impl From<TracedLookup> for (Micros, Micros, Vec<u16>) {
    fn from(it: TracedLookup) -> Self {
        (it.answered, it.latency, it.chain)
    }
}
