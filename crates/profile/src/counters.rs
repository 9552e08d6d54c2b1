//! What is counted in each second.

use std::ops::{Index, IndexMut};

use serde::{Deserialize, Serialize};

use crate::{Leg, Resolver, Thousandths};

/// Something that is counted on each leg.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Metric {
    /// Query messages.
    Queries,
    /// Response messages.
    Responses,
    /// Responses with an RRSIG.
    SignedResponses,
    /// RRSIG records.
    Signatures,
    /// Bytes of responses.
    ResponseBytes,
    /// Exchanges.
    Exchanges,
    /// Exchanges whose reply over UDP was truncated.
    Fallbacks,
    /// Exchanges with an RRSIG that were answered whole over UDP.
    SignedOverUdp,
}

const METRICS: [&str; 8] = [
    "queries",
    "responses",
    "signed_responses",
    "signatures",
    "response_bytes",
    "exchanges",
    "fallbacks",
    "signed_over_udp",
];

/// One column of a [`Timeline`](crate::Timeline).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Counter {
    /// Measured on one leg.
    On(Leg, Metric),
    /// Client queries that needed nothing from upstream. Inferred.
    CacheHits,
    /// Client queries that waited for an upstream answer. Inferred.
    CacheMisses,
    /// The verifications of one resolver, in [`Thousandths`]. Inferred.
    Verifications(Resolver),
}

pub(crate) const COLUMNS: usize = 2 * METRICS.len() + 2 + Resolver::ALL.len();

impl Counter {
    fn column(self) -> usize {
        match self {
            Self::On(leg, metric) => leg as usize * METRICS.len() + metric as usize,
            Self::CacheHits => 2 * METRICS.len(),
            Self::CacheMisses => 2 * METRICS.len() + 1,
            Self::Verifications(resolver) => 2 * METRICS.len() + 2 + resolver as usize,
        }
    }

    /// The names of the columns, in order.
    pub(crate) fn names() -> Vec<String> {
        let measured =
            Leg::ALL.iter().flat_map(|leg| METRICS.map(|m| format!("{}_{m}", leg.name())));
        let verifications = Resolver::ALL.map(|r| format!("{}_verification_thousandths", r.name()));
        let cache = ["cache_hits", "cache_misses"].map(String::from);
        measured.chain(cache).chain(verifications).collect()
    }
}

/// A value for every [`Counter`].
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Counters([u64; COLUMNS]);

impl Counters {
    /// Adds the values of `other`.
    pub fn add(&mut self, other: &Self) {
        self.combine(other, u64::saturating_add);
    }

    /// Passes every value through `change`.
    pub fn map(&self, change: impl Fn(u64) -> u64) -> Self {
        Self(self.0.map(change))
    }

    /// The verifications that `resolver` would have made.
    pub fn verifications(&self, resolver: Resolver) -> f64 {
        Thousandths(self[Counter::Verifications(resolver)]).count()
    }

    pub(crate) fn combine(&mut self, other: &Self, with: fn(u64, u64) -> u64) {
        self.0.iter_mut().zip(other.0).for_each(|(mine, theirs)| *mine = with(*mine, theirs));
    }

    pub(crate) fn column(&self, column: usize) -> u64 {
        self.0[column]
    }

    pub(crate) fn largest(&self) -> u64 {
        self.0.into_iter().max().unwrap_or(0)
    }
}

impl Index<Counter> for Counters {
    type Output = u64;
    fn index(&self, counter: Counter) -> &u64 {
        &self.0[counter.column()]
    }
}

impl IndexMut<Counter> for Counters {
    fn index_mut(&mut self, counter: Counter) -> &mut u64 {
        &mut self.0[counter.column()]
    }
}
