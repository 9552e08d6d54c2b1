//! How each server's queries and responses pair up, which shows what its captures lack.

use serde::{Deserialize, Serialize};

use crate::{Leg, PerLeg};

/// A capture, or a part of one, counts as sampled only with this many responses that lack their
/// query. The start of a file leaves fewer.
const LEAST_UNPAIRED_RESPONSES: u64 = 30;

/// A part must also lack over one in this many of the capture's responses.
const NOTABLE_LOSS_ONE_IN: u64 = 100;

/// The rest of a capture is whole if at most one in this many of its responses lacks its query.
const WHOLE_ONE_IN: u64 = 10;

/// How the messages of one leg pair up.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Pairing {
    /// All queries.
    pub queries: u64,
    /// All responses, with one for each zone transfer.
    pub responses: u64,
    /// The responses whose query was captured.
    pub pairs: u64,
    /// The exchanges in which a captured resolver asked.
    pub own_exchanges: u64,
}

/// How the messages of one server pair up.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(super) struct Pairings {
    /// Of the captures, or parts of one, that look sampled. Whole ones would hide them in a sum.
    pub thin: PerLeg<Pairing>,
    pub others: PerLeg<Pairing>,
}

impl Pairing {
    /// Adds the counts of `other`.
    #[inline]
    pub fn add(&mut self, other: Self) {
        self.queries = self.queries.saturating_add(other.queries);
        self.responses = self.responses.saturating_add(other.responses);
        self.pairs = self.pairs.saturating_add(other.pairs);
        self.own_exchanges = self.own_exchanges.saturating_add(other.own_exchanges);
    }

    fn without(self, part: Self) -> Self {
        Self {
            queries: self.queries.saturating_sub(part.queries),
            responses: self.responses.saturating_sub(part.responses),
            pairs: self.pairs.saturating_sub(part.pairs),
            own_exchanges: self.own_exchanges.saturating_sub(part.responses),
        }
    }

    fn of_both(legs: &PerLeg<Self>) -> Self {
        let mut both = legs.upstream;
        both.add(legs.client);
        both
    }

    fn unpaired_responses(self) -> u64 {
        self.responses.saturating_sub(self.pairs)
    }
}

impl Pairings {
    pub fn of(all: PerLeg<Pairing>, sampled: PerLeg<Pairing>) -> Self {
        let (whole, part) = (Pairing::of_both(&all), Pairing::of_both(&sampled));
        let unpaired = whole.unpaired_responses();
        if unpaired >= LEAST_UNPAIRED_RESPONSES && unpaired > whole.responses / 2 {
            return Self { thin: all, others: PerLeg::default() };
        }
        // A response keeps its query as often as a packet is kept, which gives the rate.
        let lost = part.unpaired_responses().saturating_mul(part.responses) / part.pairs.max(1);
        let rest = whole.without(part);
        let stands_out = part.unpaired_responses() >= LEAST_UNPAIRED_RESPONSES
            && lost > whole.responses / NOTABLE_LOSS_ONE_IN
            && rest.unpaired_responses() <= rest.responses / WHOLE_ONE_IN;
        let thin = if stands_out { sampled } else { PerLeg::default() };
        Self { thin, others: PerLeg::from_fn(|leg| all[leg].without(thin[leg])) }
    }

    pub fn merge(&mut self, other: &Self) {
        for leg in Leg::ALL {
            self.others[leg].add(other.others[leg]);
            self.thin[leg].add(other.thin[leg]);
        }
    }
}
