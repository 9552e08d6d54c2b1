//! Pairs responses with their queries.

use std::time::Duration;

use dnsgauge_capture::{Address, AddressEntry, Expiring, TcpSegment};
use dnsgauge_profile::{Bytes, Timestamp};
use dnsgauge_wire::Type;

use crate::dns::{Batch, Edns, Message, QueryStyle};
use crate::record::Findings;

/// This is longer than resolvers and stubs wait for a response.
const LIFETIME: Duration = Duration::from_secs(15);
const MAX_QUERIES: usize = 200_000;

/// What is remembered of a query.
#[derive(Clone, Copy)]
pub struct Query {
    pub time: Timestamp,
    pub file: u16,
    pub size: Bytes,
    pub rtype: Option<Type>,
    pub edns: Option<Edns>,
    /// Whether it was read to its end. If not, it may have had an OPT record.
    pub is_whole: bool,
    pub recursion_desired: bool,
    pub style: QueryStyle,
    /// How many times it was sent and not answered.
    pub copies: u32,
    /// A cheap hash of its question.
    pub question: u32,
    /// The same of its type and its parent name.
    pub siblings: u16,
}

/// A batch whose responses have found their queries.
#[derive(Default)]
pub struct Paired {
    pub batch: Batch,
    /// The query of each response, if it was seen.
    pub queries: Vec<Option<Query>>,
    /// Queries of any batch that have waited too long, with their client and server.
    pub unanswered: Vec<(Address, Address, Query)>,
    /// It is empty until the batch is recorded.
    pub findings: Findings,
    /// The IP addresses behind the hashes in the messages. Only an export asks for them.
    pub ip_addresses: Vec<AddressEntry>,
    /// The TCP segments that were seen in the same time.
    pub segments: Vec<TcpSegment>,
}

impl Paired {
    pub fn clear(&mut self) {
        self.batch.clear();
        self.queries.clear();
        self.findings.clear();
        self.ip_addresses.clear();
        self.segments.clear();
        // One expiry can be large, and batches are used again.
        self.unanswered = Vec::new();
    }

    fn give_up(unanswered: &mut Vec<(Address, Address, Query)>, queries: Vec<(Key, Query)>) {
        unanswered.extend(
            queries.into_iter().map(|((client, server, _), query)| (client, server, query)),
        );
    }
}

/// The question is mixed in only if another already waits under the same ID. A response that leaves
/// out the question can therefore still find its query.
type Key = (Address, Address, u64);

/// Queries that wait for their responses.
pub struct Pending(Expiring<Key, Query>);

impl Pending {
    pub fn new() -> Self {
        Self(Expiring::new(LIFETIME, MAX_QUERIES))
    }

    /// Pairs the last message of a batch. A query leaves the batch, so less crosses between cores.
    #[inline]
    pub fn pair(&mut self, Paired { batch, queries, unanswered, .. }: &mut Paired) {
        let Some(message) = batch.messages.get(queries.len()) else { return };
        if message.is_response() {
            return queries.push(self.answer(message));
        } else if let Some(expired) = self.0.advance(message.time) {
            Paired::give_up(unanswered, expired);
        }
        self.add(message);
        batch.messages.pop();
    }

    /// Gives up on the queries that have waited too long by `now`, or without a time on all.
    /// Returns how many queries were evicted since the last call.
    pub fn expire(&mut self, now: Option<Timestamp>, paired: &mut Paired) -> u64 {
        let expired = match now {
            Some(now) => self.0.advance(now).unwrap_or_default(),
            None => self.0.drain(),
        };
        Paired::give_up(&mut paired.unanswered, expired);
        self.0.evicted()
    }

    #[inline]
    fn add(&mut self, message: &Message) {
        let query = Query {
            time: message.time,
            file: message.file,
            size: message.size,
            rtype: message.question.map(|question| question.rtype),
            edns: message.edns,
            is_whole: message.unread.0 == 0,
            recursion_desired: message.recursion_desired(),
            style: message.style,
            copies: 0,
            question: message.question.map_or(0, |question| question.check),
            siblings: message.question.map_or(0, |question| question.siblings),
        };
        for question in [0, query.question | 1] {
            let waiting = self.0.entry(key(message, question), || query);
            if waiting.question == query.question || question != 0 {
                waiting.copies = waiting.copies.saturating_add(1);
                return;
            }
        }
    }

    /// Takes out the query that a response answers. If it was sent several times, the rest stay.
    #[inline]
    fn answer(&mut self, response: &Message) -> Option<Query> {
        let asked = response.question.map(|question| question.check);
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
}

#[inline]
fn key(message: &Message, question: u32) -> Key {
    let question = u64::from(question).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (message.client, message.server, message.conversation ^ question)
}
