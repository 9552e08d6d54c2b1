//! How each server's queries and responses pair up, which shows what its captures lack.

use serde::{Deserialize, Serialize};

use crate::{Counter, Kind, Leg, Metric, PerLeg, Profile};

/// The border of a file or an interval leaves fewer responses without their queries, or else no
/// large share of them.
const LEAST_LONE_RESPONSES: u64 = 100;

/// A sampled part of a capture counts if it has this many responses without their queries.
const LEAST_IN_A_SAMPLED_PART: u64 = 30;

/// It must also lack over one in this many of the capture's responses. Less changes no forecast.
const NOTABLE_LOSS_ONE_IN: u64 = 50;

/// The rest of a capture is whole if at most one in this many of its responses lacks its query.
const WHOLE_ONE_IN: u64 = 10;

/// How the messages of one leg pair up.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Pairing {
    /// All queries.
    pub queries: u64,
    /// All responses, with one for each zone transfer.
    pub responses: u64,
    /// The responses whose query is in view.
    pub pairs: u64,
    /// The exchanges in which a resolver in view asked.
    pub own_exchanges: u64,
}

/// Those of one server.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(super) struct Pairings {
    /// Of the captures, or parts of one, that look sampled. Whole ones would hide them in a sum.
    thin: PerLeg<Pairing>,
    others: PerLeg<Pairing>,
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
    pub fn of(capture: &Profile, sampled: PerLeg<Pairing>) -> Self {
        let all = capture.pairing();
        let (whole, part) = (Pairing::of_both(&all), Pairing::of_both(&sampled));
        let unpaired = whole.unpaired_responses();
        if unpaired >= LEAST_LONE_RESPONSES && unpaired > whole.responses / 2 {
            return Self { thin: all, others: PerLeg::default() };
        }
        // A response keeps its query as often as a packet is kept, which gives the rate.
        let lost = part.unpaired_responses().saturating_mul(part.responses) / part.pairs.max(1);
        let rest = whole.without(part);
        let stands_out = part.unpaired_responses() >= LEAST_IN_A_SAMPLED_PART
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

impl Profile {
    /// How all of the traffic pairs up.
    pub fn pairing(&self) -> PerLeg<Pairing> {
        let totals = self.timeline.totals();
        let mut legs = PerLeg::from_fn(|leg| Pairing {
            queries: totals[Counter::On(leg, Metric::Queries)],
            responses: totals[Counter::On(leg, Metric::Responses)],
            ..Pairing::default()
        });
        for (shape, tally) in self.shapes.iter() {
            let leg = &mut legs[shape.head.leg];
            if shape.head.kind == Kind::TransferPart {
                leg.responses = leg.responses.saturating_sub(tally.count);
            } else if shape.head.own_query {
                leg.own_exchanges += tally.count;
            }
        }
        PerLeg::from_fn(|leg| {
            let answered = legs[leg].queries.saturating_sub(self.legs[leg].unanswered);
            Pairing { pairs: answered.min(legs[leg].responses), ..legs[leg] }
        })
    }

    /// The same for each server, in two parts if some of its captures stand out from the others.
    pub fn pairings_of_parts(&self) -> Vec<PerLeg<Pairing>> {
        let servers = self.fleet.machines().into_iter().map(|server| server.traffic.pairings);
        let parts = servers.flat_map(|it| [it.thin, it.others]);
        parts.filter(|part| *part != PerLeg::default()).collect()
    }
}
