//! Pairs responses with their queries.

use std::time::Duration;

use dnsgauge_cache::Generations;
use dnsgauge_capture::{Address, AddressEntry, TcpSegment};
use dnsgauge_profile::{Bytes, Timestamp};
use dnsgauge_wire::Type;

use crate::dns::{Batch, Edns, Message, QueryStyle};
use crate::record::Findings;

/// This is longer than resolvers and stubs wait for a response.
pub const LIFETIME: Duration = Duration::from_secs(15);
/// The most queries that wait, in all shards together.
pub const MAX_QUERIES: usize = 200_000;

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
}

/// A query that has waited too long.
pub struct Expired {
    /// Orders the queries of all shards.
    pub arrival: u64,
    pub client: Address,
    pub server: Address,
    pub query: Query,
}

/// The question is mixed in only if another already waits under the same ID. A response that leaves
/// out the question can therefore still find its query.
type Key = (Address, Address, u64);

/// The queries of one shard that wait for their responses, each with its place in the order of arrival.
#[derive(Default)]
pub struct Pending(Generations<Key, (u64, Query)>);

impl Pending {
    /// One message adds at most this many queries to the young generation, as it has two keys.
    pub const MOST_ADDED_AT_ONCE: usize = 2;

    /// Pairs the last message of a batch, which has this number in the capture. A query leaves the
    /// batch, so less crosses between cores.
    #[inline]
    pub fn pair(&mut self, number: u64, batch: &mut Batch, queries: &mut Vec<Option<Query>>) {
        let Some(message) = batch.messages.get(queries.len()) else { return };
        if message.is_response() {
            queries.push(self.answer(number, message));
            // Otherwise each shard would keep the room for its own busiest moment.
            return self.0.shrink_if_sparse();
        }
        self.add(number, message);
        batch.messages.pop();
    }

    /// The queries that came since the last rotation, and still wait.
    pub fn young(&self) -> usize {
        self.0.young_len()
    }

    /// Gives up on the queries that came before the last rotation.
    pub fn rotate(&mut self) -> impl Iterator<Item = Expired> {
        self.0.rotate().map(expired)
    }

    /// Gives up on all queries.
    pub fn drain(&mut self) -> impl Iterator<Item = Expired> {
        self.0.drain().map(expired)
    }

    /// Returns the query that waits under a key, and renews it. If there is none, `query` begins to.
    #[inline]
    fn renew(&mut self, key: Key, arrival: u64, query: Query) -> &mut Query {
        &mut self.0.renew(key, |old| (arrival, old.map_or(query, |old| old.1))).1
    }

    #[inline]
    fn add(&mut self, number: u64, message: &Message) {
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
            let waiting = self.renew(key(message, question), arrival(number, question), query);
            if waiting.question == query.question || question != 0 {
                waiting.copies = waiting.copies.saturating_add(1);
                return;
            }
        }
    }

    /// Takes out the query that a response answers. If it was sent several times, the rest stay.
    #[inline]
    fn answer(&mut self, number: u64, response: &Message) -> Option<Query> {
        let asked = response.question.map(|question| question.check);
        for question in [0, asked.unwrap_or(0) | 1] {
            let key = key(response, question);
            let Some((_, query)) = self.0.remove(&key) else { continue };
            let matches = asked.is_none_or(|asked| asked == query.question)
                && query.time.distance(response.time) <= 2 * LIFETIME;
            if let copies @ 1.. = query.copies - u32::from(matches) {
                self.renew(key, arrival(number, question), Query { copies, ..query });
            }
            if matches {
                return Some(query);
            }
        }
        None
    }
}

fn expired(((client, server, _), (arrival, query)): (Key, (u64, Query))) -> Expired {
    Expired { arrival, client, server, query }
}

/// The key with the question comes after the one without it.
#[inline]
fn arrival(number: u64, question: u32) -> u64 {
    number << 1 | u64::from(question != 0)
}

#[inline]
fn key(message: &Message, question: u32) -> Key {
    let question = u64::from(question).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (message.client, message.server, message.conversation ^ question)
}
