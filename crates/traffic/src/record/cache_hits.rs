//! Infers whether a resolver answered a client from its cache.
//!
//! An answer is a miss if, while the client waited, the resolver received an upstream response
//! about one of its names: the question, a name in its CNAME chain, or the zone of a negative response.

use dnsgauge_profile::{Counter, Timestamp};
use dnsgauge_wire::{Section, Type};

use super::Response;

/// Only the last few seconds matter, so a name may overwrite another in its slot.
const SLOTS: usize = 1 << 14;

pub struct CacheHits {
    fetched: Vec<(u64, Timestamp)>,
    last_fetch: Timestamp,
}

impl CacheHits {
    pub fn new() -> Self {
        Self { fetched: vec![Default::default(); SLOTS], last_fetch: Timestamp::default() }
    }

    /// Notes an upstream response.
    #[inline]
    pub fn fetched(&mut self, response: &Response<'_>) {
        self.last_fetch = response.message.time;
        for key in subjects(response) {
            self.fetched[key as usize % SLOTS] = (key, self.last_fetch);
        }
    }

    /// Whether a response to a client was a cache hit or a miss. Unknown without its query.
    #[inline]
    pub fn outcome(&self, response: &Response<'_>) -> Option<Counter> {
        let asked = response.query?.time;
        let waited_for = |key: u64| {
            let (known, time) = self.fetched[key as usize % SLOTS];
            known == key && time >= asked
        };
        let missed = self.last_fetch >= asked && subjects(response).any(waited_for);
        Some(if missed { Counter::CacheMisses } else { Counter::CacheHits })
    }
}

#[inline]
fn subjects<'a>(response: &Response<'a>) -> impl Iterator<Item = u64> + 'a {
    let records = response.records.iter().filter_map(|set| match (set.section, set.rtype) {
        (Section::Answer, _) => Some(set.owner.key),
        (Section::Authority, Type::SOA) => Some(!set.owner.key),
        _ => None,
    });
    response.message.question.map(|question| question.name.key).into_iter().chain(records)
}
