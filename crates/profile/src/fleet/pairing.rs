//! How each server's queries and responses pair up, which shows what its captures lack.

use serde::{Deserialize, Serialize};

use super::{BriefLoss, Losses};
use crate::{Leg, PerLeg, Timeline};

/// Fewer responses without a query, or queries without a response, are strays and no sign of loss.
const FEWEST_UNPAIRED: (u64, u64) = (5, 3);

/// Unless it is a whole file, a part of a capture counts as sampled only with this many responses that
/// lack their query.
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
    #[serde(default, skip_serializing_if = "BriefLoss::is_none")]
    pub brief_loss: BriefLoss,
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

    /// The sum of both legs.
    pub fn of_both(legs: &PerLeg<Self>) -> Self {
        let mut both = legs.upstream;
        both.add(legs.client);
        both
    }

    /// Whether most of its queries and most of its responses are unpaired.
    pub fn is_thin_sample(self) -> bool {
        self.lacks_both_directions() && self.pairs < self.queries.min(self.responses).div_ceil(2)
    }

    pub(super) fn lacks_both_directions(self) -> bool {
        let (responses, queries) = FEWEST_UNPAIRED;
        self.unpaired_responses() >= responses && self.unpaired_queries() >= queries
    }

    pub(super) fn unpaired_responses(self) -> u64 {
        self.responses.saturating_sub(self.pairs)
    }

    pub(super) fn unpaired_queries(self) -> u64 {
        self.queries.saturating_sub(self.pairs)
    }
}

impl Pairings {
    pub fn of(all: PerLeg<Pairing>, losses: &Losses, timeline: &Timeline) -> Self {
        let thin = Self::thin_part(all, losses);
        let others = PerLeg::from_fn(|leg| match thin == all {
            true => Pairing::default(),
            false => all[leg].without(thin[leg]),
        });
        Self { thin, others, brief_loss: losses.brief(timeline, &all) }
    }

    fn thin_part(all: PerLeg<Pairing>, losses: &Losses) -> PerLeg<Pairing> {
        let [whole, files, part] = [&all, &losses.files, &losses.parts].map(Pairing::of_both);
        let (unpaired, has_sample) = (whole.unpaired_responses(), files.responses > 0);
        if has_sample && whole.pairs > files.pairs {
            return losses.files;
        } else if has_sample
            || unpaired >= LEAST_UNPAIRED_RESPONSES && unpaired > whole.responses / 2
        {
            return all;
        }
        // A response keeps its query as often as a packet is kept, which gives the rate.
        let lost = part.unpaired_responses().saturating_mul(part.responses) / part.pairs.max(1);
        let rest = whole.without(part);
        let stands_out = part.unpaired_responses() >= LEAST_UNPAIRED_RESPONSES
            && lost > whole.responses / NOTABLE_LOSS_ONE_IN
            && rest.unpaired_responses() <= rest.responses / WHOLE_ONE_IN;
        if stands_out { losses.parts } else { PerLeg::default() }
    }

    pub fn merge(&mut self, other: &Self) {
        self.brief_loss.merge(other.brief_loss);
        for leg in Leg::ALL {
            self.others[leg].add(other.others[leg]);
            self.thin[leg].add(other.thin[leg]);
        }
    }
}
