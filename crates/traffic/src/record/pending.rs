//! Queries that wait for their responses.

use std::time::Duration;

use dnsgauge_profile::{Bytes, Timestamp};

use crate::dns::{Edns, Message};
use crate::expiring::Expiring;
use crate::network::Address;

/// Longer than resolvers and stubs wait.
const LIFETIME: Duration = Duration::from_secs(15);
const MAX_QUERIES: usize = 200_000;

/// What is remembered of a query.
#[derive(Clone, Copy)]
pub struct Query {
    pub time: Timestamp,
    pub client: Address,
    pub server: Address,
    pub size: Bytes,
    pub rtype: Option<u16>,
    pub edns: Option<Edns>,
    /// Whether it was read to its end, where OPT would be.
    pub is_whole: bool,
    pub recursion_desired: bool,
    /// How many times it was sent and not answered.
    pub copies: u32,
    question: u64,
}

/// The last field is zero, unless another question already waits under the same ID. A response
/// that leaves out the question can therefore still find its query.
type Key = (Address, Address, u64, u64);

pub struct Pending(Expiring<Key, Query>);

impl Pending {
    pub fn new() -> Self {
        Self(Expiring::new(LIFETIME, MAX_QUERIES))
    }

    /// Returns the queries that have waited too long. Call it before each `add`.
    #[inline]
    pub fn expire(&mut self, now: Timestamp) -> Option<impl Iterator<Item = Query> + use<>> {
        self.0.advance(now).map(|expired| expired.into_values())
    }

    #[inline]
    pub fn add(&mut self, message: &Message) {
        let query = Query {
            time: message.time,
            client: message.client,
            server: message.server,
            size: message.size,
            rtype: message.question.map(|question| question.rtype),
            edns: message.edns,
            is_whole: message.unread.0 == 0,
            recursion_desired: message.recursion_desired(),
            copies: 0,
            question: message.question_key().unwrap_or(0),
        };
        for question in [0, query.question | 1] {
            let waiting = self.0.entry(key(message, question), || query);
            if waiting.question == query.question || question != 0 {
                waiting.copies = waiting.copies.saturating_add(1);
                return;
            }
        }
    }

    /// Takes out one copy of the query that a response answers.
    #[inline]
    pub fn answer(&mut self, response: &Message) -> Option<Query> {
        let asked = response.question_key();
        for question in [0, asked.unwrap_or(0) | 1] {
            let key = key(response, question);
            let Some(query) = self.0.remove(&key) else { continue };
            let matches = asked.is_none_or(|asked| asked == query.question)
                && query.time.distance(response.time) <= 2 * LIFETIME;
            if let copies @ 1.. = query.copies - u32::from(matches) {
                self.0.entry(key, || Query { copies, ..query });
            }
            if matches {
                return Some(query);
            }
        }
        None
    }

    pub fn drain(&mut self) -> impl Iterator<Item = Query> + use<> {
        self.0.drain().map(|(_, query)| query)
    }

    pub fn evicted(&self) -> u64 {
        self.0.evicted()
    }
}

#[inline]
fn key(message: &Message, question: u64) -> Key {
    (message.client, message.server, message.conversation, question)
}
