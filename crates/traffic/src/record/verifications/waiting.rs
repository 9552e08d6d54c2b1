//! Holds each signed RRset back until the evidence about it has arrived.
//!
//! That evidence follows the RRset: the resolver fetches the zone's DS and keys only after it, and
//! answers its client last.

use std::collections::VecDeque;
use std::time::Duration;

use dnsgauge_profile::Timestamp;
use dnsgauge_wire::{Section, Type};

use super::Response;
use super::arrival::{Arrival, Part};
use super::chance::Chance;
use super::per_resolver::Evidence;
use crate::dns::Records;
use crate::record::latest::Latest;
use crate::record::resolvers::{AskerId, ResolverTable};

const DELAY: Duration = Duration::from_secs(60);
/// A Profile of live traffic cannot wait a minute. Servers buffer dnstap for half of this time.
const LIVE_DELAY: Duration = Duration::from_secs(2);
pub const SKIPPED_DELAY: Duration = DELAY.saturating_sub(LIVE_DELAY);

const MAX_RRSETS: usize = 100_000;

/// Clients wait only briefly, so a question may overwrite another in its slot.
const SLOTS: usize = 1 << 13;

/// So many resolvers may wait for the same question at once.
const WAYS: usize = 4;

/// A prefetch is answered this soon after the client whose query caused it.
const PREFETCH: Duration = Duration::from_millis(500);

/// The probability that a client asked, when clients were not captured. These are the shares measured
/// in the lab: for address answers, and for NODATA of type A, which mostly comes from QNAME
/// minimisation.
const PRIOR: f32 = 0.85;
const PRIOR_OF_NO_ADDRESS: f32 = 0.2;

/// The RRsets of the latest response to a question, by their numbers in the order of arrival.
#[derive(Clone, Copy, Default)]
struct Slot {
    question: u64,
    first: u64,
    count: u16,
    asker: AskerId,
}

/// The latest answer from a cache to a question.
#[derive(Clone, Copy, Default)]
struct Hit {
    time: Timestamp,
    listener: Option<AskerId>,
}

pub struct Waiting {
    queue: VecDeque<Arrival>,
    /// The number of the first in the queue.
    taken: u64,
    slots: Vec<[Slot; WAYS]>,
    hits: Latest<Hit, SLOTS>,
    has_clients: bool,
}

impl Waiting {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            taken: 0,
            slots: vec![Default::default(); SLOTS / WAYS],
            hits: Latest::new(),
            has_clients: false,
        }
    }

    /// Adds the RRsets of the response to one question. Returns how many a client must be waiting
    /// for.
    #[inline]
    pub fn add(
        &mut self,
        response: &Response<'_>,
        asker: AskerId,
        resolvers: &ResolverTable,
        arrivals: impl Iterator<Item = Arrival>,
    ) -> u64 {
        let Some(asked) = response.message.question else { return 0 };
        let first = self.taken + self.queue.len() as u64;
        let question = question_key(asked.name.key, asked.rtype);
        let awaited = self.hits.get_mut(question).is_some_and(|hit| {
            hit.time.distance(response.message.time) < PREFETCH
                && may_be_one(hit.listener, asker, resolvers)
        });
        let mut for_clients = 0;
        for arrival in arrivals {
            for_clients += u64::from(is_for_a_client(&arrival) && !awaited);
            self.queue.push_back(Arrival { awaited, ..arrival });
        }
        let count = (self.taken + self.queue.len() as u64 - first) as u16;
        let names = zone_of_negative_response(response).into_iter().chain([asked.name.key]);
        for name in names.filter(|_| count > 0 && !awaited) {
            let question = question_key(name, asked.rtype);
            let ways = self.slots[question as usize % (SLOTS / WAYS)].iter_mut();
            // The same resolver's earlier response gives way, and otherwise the oldest.
            let rank = |slot: &&mut Slot| {
                let is_earlier =
                    slot.question == question && may_be_one(Some(slot.asker), asker, resolvers);
                (!is_earlier, slot.first)
            };
            if let Some(slot) = ways.min_by_key(rank) {
                *slot = Slot { question, first, count, asker };
            }
        }
        for_clients
    }

    /// Notes an answer that may cause a prefetch.
    #[inline]
    pub fn served_from_cache(&mut self, response: &Response<'_>, listener: Option<AskerId>) {
        let Some(asked) = response.message.question else { return };
        let last = response.records.iter().rfind(|set| set.section == Section::Answer);
        let question = question_key(last.map_or(asked.name, |set| set.owner).key, asked.rtype);
        self.hits.insert(question, Hit { time: response.message.time, listener });
    }

    /// Marks what a client of `listener` waited for, and shows each such RRset to `found`.
    #[inline]
    pub fn answered(
        &mut self,
        response: &Response<'_>,
        listener: Option<AskerId>,
        resolvers: &ResolverTable,
        mut found: impl FnMut(&Arrival),
    ) {
        let Some(asked) = response.message.question else { return };
        self.has_clients = true;
        let answers = response.records.iter().filter(|set| set.section == Section::Answer);
        // The name at the end of a CNAME chain owns no record in a negative response.
        let last = answers.clone().next().and_then(|_| zone_of_negative_response(response));
        for name in answers.map(|set| set.owner.key).chain(last).chain([asked.name.key]) {
            let question = question_key(name, asked.rtype);
            let ways = self.slots[question as usize % (SLOTS / WAYS)].iter_mut();
            let fitting = ways.filter(|slot| {
                slot.question == question
                    && slot.first >= self.taken
                    && may_be_one(listener, slot.asker, resolvers)
            });
            let Some(slot) = fitting.max_by_key(|slot| slot.first) else { continue };
            let Slot { first, count, .. } = std::mem::take(slot);
            let start = (first - self.taken) as usize;
            let arrivals = self.queue.range_mut(start..start + usize::from(count));
            for arrival in arrivals.filter(|arrival| !arrival.awaited) {
                arrival.awaited = true;
                found(arrival);
            }
        }
    }

    /// Takes out the first RRset if it has waited long enough, or if there is no `now` as the input has ended.
    #[inline]
    pub fn take(&mut self, now: Option<Timestamp>) -> Option<Arrival> {
        let first = self.queue.front()?;
        let is_due = now.is_none_or(|now| now.distance(first.time) >= DELAY);
        if !is_due && self.queue.len() <= MAX_RRSETS {
            return None;
        }
        self.taken += 1;
        self.queue.pop_front()
    }

    /// The chance that a client asked for something that none was seen to wait for.
    ///
    /// Clients may be missing from the capture, or use TLS. The share that is missing shows in the
    /// answers of types that only clients ask for.
    pub fn unseen_client(&self, arrival: &Arrival, evidence: &Evidence) -> Chance {
        let seen = evidence.client_answers_seen + 20 * u64::from(self.has_clients);
        let visible = (seen as f32 / (evidence.client_answers + 20) as f32).min(1.0);
        let is_no_address = arrival.part == Part::NoData && arrival.asked_type == Type::A;
        let prior = if is_no_address { PRIOR_OF_NO_ADDRESS } else { PRIOR };
        Chance::about(prior * (1.0 - visible) / (1.0 - prior * visible))
    }
}

/// A key for the zone whose SOA the response has. It differs from the key of the zone's name.
fn zone_of_negative_response(response: &Response<'_>) -> Option<u64> {
    let is_soa = |set: &&Records| set.section == Section::Authority && set.rtype == Type::SOA;
    response.records.iter().find(is_soa).map(|set| !set.owner.key)
}

/// Whether an address, which may be unknown, can belong to the same resolver as another.
#[inline]
fn may_be_one(known: Option<AskerId>, other: AskerId, resolvers: &ResolverTable) -> bool {
    known.is_none_or(|known| known == other || resolvers.of(known).id == resolvers.of(other).id)
}

pub fn is_for_a_client(arrival: &Arrival) -> bool {
    arrival.part == Part::Answer
        && !matches!(arrival.asked_type, Type::A | Type::AAAA | Type::NS | Type::DS)
}

#[inline]
fn question_key(name: u64, rtype: Type) -> u64 {
    name.wrapping_add(rtype.0.into())
}
