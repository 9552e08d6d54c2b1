//! RRsets that wait to be weighed.
//!
//! The evidence comes after the RRset: its zone's DS and keys are fetched once it is there, and the
//! client hears last.

use std::collections::VecDeque;
use std::time::Duration;

use dnsgauge_profile::Timestamp;

use super::Response;
use super::arrival::{Arrival, Part};
use super::chance::Chance;
use crate::dns::{Records, Section, rtype};

const DELAY: Duration = Duration::from_secs(60);
/// A Profile of live traffic must not lag by that much. This is twice what servers hold dnstap for.
const LIVE_DELAY: Duration = Duration::from_secs(2);
pub const HASTE: Duration = DELAY.saturating_sub(LIVE_DELAY);

const MAX_RRSETS: usize = 100_000;

/// Clients wait for moments, so questions simply overwrite each other.
const SLOTS: usize = 1 << 13;

/// A prefetch is answered this soon after the client whose query caused it.
const PREFETCH: Duration = Duration::from_millis(500);

/// The chance that a client asked, where clients are out of view. In the lab it did for these
/// shares of address answers, and of NODATAs for type A, most of which find zone cuts.
const PRIOR: f32 = 0.85;
const PRIOR_OF_NO_ADDRESS: f32 = 0.2;

/// The RRsets of the latest response to a question, by their numbers in the order of arrival.
#[derive(Clone, Copy, Default)]
struct Slot {
    question: u64,
    first: u64,
    end: u64,
}

pub struct Waiting {
    queue: VecDeque<Arrival>,
    /// The number of the first in the queue.
    taken: u64,
    slots: Vec<Slot>,
    /// When each question was last answered from the cache.
    hits: Vec<(u64, Timestamp)>,
    has_clients: bool,
    pub client_answers: u64,
    pub client_answers_seen: u64,
}

impl Waiting {
    pub fn new() -> Self {
        Self {
            queue: VecDeque::new(),
            taken: 0,
            slots: vec![Slot::default(); SLOTS],
            hits: vec![Default::default(); SLOTS],
            has_clients: false,
            client_answers: 0,
            client_answers_seen: 0,
        }
    }

    /// Adds the RRsets of the response to one question.
    #[inline]
    pub fn add(&mut self, response: &Response<'_>, arrivals: impl Iterator<Item = Arrival>) {
        let Some(asked) = response.message.question else { return };
        let first = self.taken + self.queue.len() as u64;
        let question = question_key(asked.name.key, asked.rtype);
        let (hit, time) = self.hits[question as usize % SLOTS];
        let awaited = hit == question && time.distance(response.message.time) < PREFETCH;
        for arrival in arrivals {
            self.client_answers += u64::from(is_for_a_client(&arrival) && !awaited);
            self.queue.push_back(Arrival { awaited, ..arrival });
        }
        let end = self.taken + self.queue.len() as u64;
        let names = denier(response).into_iter().chain([asked.name.key]);
        for name in names.filter(|_| end > first && !awaited) {
            let question = question_key(name, asked.rtype);
            self.slots[question as usize % SLOTS] = Slot { question, first, end };
        }
    }

    /// Notes an answer that may cause a prefetch.
    #[inline]
    pub fn served_from_cache(&mut self, response: &Response<'_>) {
        let Some(asked) = response.message.question else { return };
        let last = response.records.iter().rfind(|set| set.section == Section::Answer);
        let question = question_key(last.map_or(asked.name, |set| set.owner).key, asked.rtype);
        self.hits[question as usize % SLOTS] = (question, response.message.time);
    }

    /// Marks what a client waited for, and shows each such RRset to `found`.
    #[inline]
    pub fn answered(&mut self, response: &Response<'_>, mut found: impl FnMut(&Arrival)) {
        let Some(asked) = response.message.question else { return };
        self.has_clients = true;
        let answers = response.records.iter().filter(|set| set.section == Section::Answer);
        // The name at the end of a chain of aliases owns no record if it is denied.
        let last = answers.clone().next().and_then(|_| denier(response));
        for name in answers.map(|set| set.owner.key).chain(last).chain([asked.name.key]) {
            let question = question_key(name, asked.rtype);
            let slot = &mut self.slots[question as usize % SLOTS];
            if slot.question != question || slot.first < self.taken {
                continue;
            }
            let Slot { first, end, .. } = std::mem::take(slot);
            let places = (first - self.taken) as usize..(end - self.taken) as usize;
            for arrival in self.queue.range_mut(places).filter(|arrival| !arrival.awaited) {
                arrival.awaited = true;
                self.client_answers_seen += u64::from(is_for_a_client(arrival));
                found(arrival);
            }
        }
    }

    /// Takes out the first RRset if it has waited long enough, or if there is no `now` any more.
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
    /// Clients may be out of view, or come over TLS. How many are shows in the other types.
    pub fn unseen_client(&self, arrival: &Arrival) -> Chance {
        let seen = self.client_answers_seen + 20 * u64::from(self.has_clients);
        let visible = seen as f32 / (self.client_answers + 20) as f32;
        let is_no_address = arrival.part == Part::NoData && arrival.asked_type == rtype::A;
        let prior = if is_no_address { PRIOR_OF_NO_ADDRESS } else { PRIOR };
        Chance::about(prior * (1.0 - visible) / (1.0 - prior * visible))
    }
}

/// Stands for the zone that denies a name, and differs from the key of the zone's name.
fn denier(response: &Response<'_>) -> Option<u64> {
    let is_soa = |set: &&Records| set.section == Section::Authority && set.rtype == rtype::SOA;
    response.records.iter().find(is_soa).map(|set| !set.owner.key)
}

fn is_for_a_client(arrival: &Arrival) -> bool {
    arrival.part == Part::Answer
        && !matches!(arrival.asked_type, rtype::A | rtype::AAAA | rtype::NS | rtype::DS)
}

#[inline]
fn question_key(name: u64, rtype: u16) -> u64 {
    name.wrapping_add(rtype.into())
}
