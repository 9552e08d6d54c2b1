//! Measures how far the clocks of two taps differ, from queries that are later than their responses.
//!
//! The quickest exchanges take almost no time, so the largest lateness of a query is the difference
//! between the clocks. All messages of the late tap are moved by it. If only the visibly late queries
//! were moved, a client that waited for the resolver would seem to have been answered from the cache.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use dnsgauge_profile::Timestamp;
use foldhash::fast::RandomState;

use crate::payload::Payload;

/// The estimate uses this many of the latest late queries, so that it follows a drifting clock.
const SAMPLES: usize = 256;

/// The highest 2% of the samples are ignored, as a retransmission can look like a late query.
const OUTLIERS_ONE_IN: usize = 50;

/// The estimate is too small by the duration of the quickest exchange. A resolver may pass an answer
/// on in less time than that, so the messages that it receives are moved this much earlier still.
const QUICKEST_ANSWER: Duration = Duration::from_micros(100);

/// Tallies are halved past this many responses.
const HALVE_AT: u64 = 4096;

/// How many responses there were, and how many of them came too early.
#[derive(Clone, Copy, Default)]
struct Tally {
    responses: u64,
    early: u64,
}

impl Tally {
    fn is_systematic(self) -> bool {
        self.early >= 3.max(self.responses / 20)
    }

    fn halve_if_full(&mut self) {
        while self.responses > HALVE_AT {
            *self = Self { responses: self.responses / 2, early: self.early / 2 };
        }
    }
}

/// Which messages the tap with the later clock saw.
#[derive(Clone, Copy, Default)]
enum LateTap {
    #[default]
    Neither,
    Queries,
    /// What a resolver sends: its own queries, and its responses to clients.
    Outbound,
    /// What a resolver receives: its clients' queries, and responses from upstream.
    Inbound,
}

#[derive(Default)]
pub struct Skew {
    lateness: VecDeque<Duration>,
    /// The responses without and with the RD flag, and how many were earlier than their queries.
    upstream: Tally,
    client: Tally,
    /// Responses from upstream, and those that a client was given before they arrived.
    relayed: Tally,
    /// The shortest time that a client seemed to wait.
    quickest_client: Option<Duration>,
    late_tap: LateTap,
    amount: Duration,
}

impl Skew {
    pub fn add_response(&mut self, response: &Payload<'_>, asked: Option<Timestamp>) {
        self.tally(response).responses += 1;
        if let Some(asked) = asked.filter(|_| response.recursion_desired()) {
            let waited = asked.distance(response.time);
            self.quickest_client = Some(self.quickest_client.map_or(waited, |it| it.min(waited)));
        }
    }

    /// Notes a query that arrived after its response.
    pub fn add_late_query(&mut self, query: &Payload<'_>, answered: Timestamp) {
        if query.time > answered {
            self.tally(query).early += 1;
            if self.lateness.len() == SAMPLES {
                self.lateness.pop_front();
            }
            self.lateness.push_back(query.time.distance(answered));
        }
    }

    /// Brings the estimate up to date. `held` are the latest messages, in the order of arrival.
    pub fn estimate<'a>(&mut self, held: impl Iterator<Item = Payload<'a>>) {
        [&mut self.upstream, &mut self.client, &mut self.relayed]
            .into_iter()
            .for_each(Tally::halve_if_full);
        let mut highest = Vec::from_iter(self.lateness.iter().copied());
        highest.sort_unstable_by(|a, b| b.cmp(a));
        self.amount = highest.get(highest.len() / OUTLIERS_ONE_IN).copied().unwrap_or_default();
        self.late_tap = match (self.client.is_systematic(), self.upstream.is_systematic()) {
            (false, false) => {
                self.quickest_client = None;
                LateTap::Neither
            }
            // If responses to clients are late, no client seems to wait for less than the skew.
            (false, true) if self.quickest_client >= Some(self.amount) => LateTap::Outbound,
            (_, true) => LateTap::Queries,
            // Round trips upstream may be longer than the skew, and so hide late queries.
            (true, false) => {
                self.count_relayed(held);
                if self.relayed.is_systematic() { LateTap::Inbound } else { LateTap::Queries }
            }
        };
    }

    /// The time of a message by the earlier clock.
    pub fn corrected(&self, payload: &Payload<'_>) -> Timestamp {
        let (is_query, is_of_client) = (!payload.is_response(), payload.recursion_desired());
        let is_late = match self.late_tap {
            LateTap::Neither => false,
            LateTap::Queries => is_query,
            LateTap::Outbound => is_query != is_of_client,
            LateTap::Inbound => is_query == is_of_client,
        };
        let margin = if matches!(self.late_tap, LateTap::Inbound) {
            QUICKEST_ANSWER
        } else {
            Duration::ZERO
        };
        let micros = if is_late { (self.amount + margin).as_micros() as u64 } else { 0 };
        Timestamp::new(0, payload.time.micros().saturating_sub(micros))
    }

    fn count_relayed<'a>(&mut self, held: impl Iterator<Item = Payload<'a>>) {
        let mut answered = HashMap::<u64, Timestamp, RandomState>::default();
        for response in held.filter(Payload::is_response) {
            if response.recursion_desired() {
                answered.insert(response.question(), response.time);
            } else {
                let is_just_before = |time: &Timestamp| time.distance(response.time) <= self.amount;
                self.relayed.early +=
                    u64::from(answered.get(&response.question()).is_some_and(is_just_before));
                self.relayed.responses += 1;
            }
        }
    }

    fn tally(&mut self, payload: &Payload<'_>) -> &mut Tally {
        if payload.recursion_desired() { &mut self.client } else { &mut self.upstream }
    }
}
