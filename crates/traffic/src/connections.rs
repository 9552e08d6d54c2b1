//! Tells whether the dnstap connections of one sender without an identity are one resolver.
//!
//! A resolver may connect once for each of its threads, and several resolvers may connect from one
//! host. What sets them apart is the cache. Threads answer from what another thread has fetched.
//! Separate resolvers each fetch the same records, while the other one still has them cached.

use std::time::Duration;

use dnsgauge_capture::{Address, MAX_CONNECTION_NUMBER};
use dnsgauge_profile::{Kind, Timestamp};
use dnsgauge_wire::Section;
use foldhash::HashMap;

use crate::dns::{Batch, Message};

/// The number of recent questions that are remembered. A question overwrites any other in its slot.
const SLOTS: usize = 1 << 14;

/// The most senders whose connections are compared.
const MAX_SENDERS: usize = 256;

/// Two threads may fetch the same answer within this time, before either has cached it.
const RACE: Duration = Duration::from_secs(1);

/// Evidence counts once there are this many cases, and this many times more than speak against it.
const MIN_CASES: u64 = 8;
const MIN_RATIO: u64 = 4;

/// Connections are only separate resolvers if both were in use for this long. Otherwise one of them
/// may have taken the other's place after a restart.
const MIN_OVERLAP: Duration = Duration::from_secs(1);

/// The evidence about the connections of all senders.
#[derive(Default)]
pub struct Connections {
    senders: HashMap<Address, Sender>,
    /// Empty until the first message of a numbered connection.
    questions: Vec<Fetches>,
    has_undecided: bool,
}

/// The connections that have the same origin and the same version string.
#[derive(Default)]
struct Sender {
    connections: Vec<Connection>,
    /// By the indexes of two connections, the lower one first.
    pairs: HashMap<(usize, usize), Evidence>,
}

struct Connection {
    number: u8,
    /// The times of its first and its latest response.
    in_use: [Timestamp; 2],
    /// How often it fetched an answer that it should still have had, as a small cache makes it do.
    own_refetches: u64,
    /// The index of the first connection of its resolver.
    resolver: usize,
    /// Whether it is counted with other connections without proof that they share a cache.
    is_undecided: bool,
}

#[derive(Clone, Copy, Default)]
struct Evidence {
    /// One connection answered a client from what only the other had fetched.
    shared_hits: u64,
    /// One connection fetched an answer that the other still had.
    refetches: u64,
}

#[derive(Clone, Copy, Eq, PartialEq)]
enum Caches {
    Shared,
    Separate,
    Unknown,
}

/// Who has fetched the answer to one question.
#[derive(Clone, Copy, Default)]
struct Fetches {
    key: u64,
    /// The latest fetch, and the latest by another connection.
    latest: [Option<Fetch>; 2],
    /// A bit for each connection that is known to have the answer.
    holders: u64,
}

#[derive(Clone, Copy)]
struct Fetch {
    connection: usize,
    time: Timestamp,
    ttl: u32,
}

impl Connections {
    /// Gives each further resolver in a batch an address of its own, so that later stages keep it
    /// apart. A message keeps its connection number only while its resolver is undecided.
    pub fn separate(&mut self, batch: &mut Batch) {
        if batch.messages.iter().all(|message| message.connection == 0) {
            return;
        }
        self.questions.resize(SLOTS, Fetches::default());
        for message in &batch.messages {
            self.observe(message, batch);
        }
        self.senders.values_mut().for_each(Sender::group);
        for message in &mut batch.messages {
            let number = std::mem::take(&mut message.connection);
            let address =
                if message.client.is_logger() { &mut message.client } else { &mut message.server };
            let Some(sender) = self.senders.get(address) else { continue };
            let Some(own) = sender.connections.iter().find(|it| it.number == number) else {
                continue;
            };
            if own.resolver > 0 {
                *address = address.further_logger(sender.connections[own.resolver].number);
            }
            if own.is_undecided {
                message.connection = number;
                self.has_undecided = true;
            }
        }
    }

    /// Whether any message since the last call came over a connection that is undecided.
    pub fn take_undecided(&mut self) -> bool {
        std::mem::take(&mut self.has_undecided)
    }

    fn observe(&mut self, response: &Message, batch: &Batch) {
        let is_upstream = response.client.is_logger();
        let address = if is_upstream { response.client } else { response.server };
        let has_room = self.senders.len() < MAX_SENDERS || self.senders.contains_key(&address);
        if response.connection == 0 || !address.is_logger() || !has_room {
            return;
        }
        let sender = self.senders.entry(address).or_default();
        let connection = sender.note_use(response.connection, response.time);
        let is_answer =
            matches!(response.kind, Kind::Positive | Kind::Dnskey) && !response.is_truncated();
        let answer = batch.records(response).first().filter(|set| set.section == Section::Answer);
        let (true, Some(question), Some(answer)) = (is_answer, response.question, answer) else {
            return;
        };
        let key = (question.name.key ^ address.0).wrapping_add(question.rtype.0.into());
        let fetches = &mut self.questions[key as usize % SLOTS];
        let seen = Fetch { connection, time: response.time, ttl: answer.ttl };
        if is_upstream {
            if fetches.key != key {
                *fetches = Fetches { key, ..Fetches::default() };
            }
            sender.fetched(fetches, seen);
        } else if fetches.key == key {
            sender.served(fetches, seen);
        }
    }
}

impl Sender {
    /// Returns the index of the connection with this number.
    fn note_use(&mut self, number: u8, time: Timestamp) -> usize {
        const { assert!(MAX_CONNECTION_NUMBER as u32 <= u64::BITS) };
        let index = self.connections.iter().position(|it| it.number == number);
        let index = index.unwrap_or_else(|| {
            let in_use = [time; 2];
            let new =
                Connection { number, in_use, own_refetches: 0, resolver: 0, is_undecided: false };
            self.connections.push(new);
            self.connections.len() - 1
        });
        self.connections[index].in_use[1] = time;
        index
    }

    /// Takes an answer from upstream.
    fn fetched(&mut self, fetches: &mut Fetches, new: Fetch) {
        let mut fresh = fetches.latest.iter().flatten().filter(|it| it.is_fresh_at(new.time));
        if fresh.clone().any(|it| it.connection == new.connection) {
            self.connections[new.connection].own_refetches += 1;
        } else if let Some(other) = fresh.next() {
            self.evidence(other.connection, new.connection).refetches += 1;
        }
        let other = fetches.latest.into_iter().flatten().find(|it| it.connection != new.connection);
        fetches.latest = [Some(new), other];
        fetches.holders |= 1 << new.connection;
    }

    /// Takes an answer to a client. Its TTL shows when it entered the cache, which rules out a copy
    /// of the connection's own from before the log began.
    fn served(&mut self, fetches: &mut Fetches, answer: Fetch) {
        let Some(fetch) = fetches.latest[0] else { return };
        let age = fetch.time.distance(answer.time).as_secs();
        let has_counted_down =
            age >= 2 && (u64::from(answer.ttl) + age).abs_diff(fetch.ttl.into()) <= 1;
        if has_counted_down && fetches.holders & 1 << answer.connection == 0 {
            fetches.holders |= 1 << answer.connection;
            self.evidence(fetch.connection, answer.connection).shared_hits += 1;
        }
    }

    fn evidence(&mut self, a: usize, b: usize) -> &mut Evidence {
        self.pairs.entry((a.min(b), a.max(b))).or_default()
    }

    /// Compares connection `a` with a later one. Threads that share a cache which is too small
    /// refetch each other's answers about as often as their own.
    fn caches(&self, a: usize, b: usize) -> Caches {
        let Evidence { shared_hits, refetches } =
            self.pairs.get(&(a, b)).copied().unwrap_or_default();
        let (a, b) = (&self.connections[a], &self.connections[b]);
        let overlaps =
            a.in_use[0].max(b.in_use[0]).after(MIN_OVERLAP) <= a.in_use[1].min(b.in_use[1]);
        let against = shared_hits + a.own_refetches + b.own_refetches;
        if overlaps && refetches >= MIN_CASES.max(MIN_RATIO * against) {
            Caches::Separate
        } else if shared_hits >= MIN_CASES.max(refetches / MIN_RATIO) {
            Caches::Shared
        } else {
            Caches::Unknown
        }
    }

    /// Assigns each connection to a resolver. This starts afresh, so that early chance does not last.
    fn group(&mut self) {
        for new in 0..self.connections.len() {
            let earlier = || self.connections[..new].iter().enumerate();
            let proven = earlier().find(|&(at, _)| self.caches(at, new) == Caches::Shared);
            let proven = proven.map(|(_, connection)| connection.resolver);
            let may_join = |resolver: &usize| {
                earlier().all(|(at, connection)| {
                    connection.resolver != *resolver || self.caches(at, new) != Caches::Separate
                })
            };
            let presumed = proven.or_else(|| earlier().map(|it| it.1.resolver).find(may_join));
            let is_undecided = proven.is_none() && presumed.is_some();
            let resolver = presumed.unwrap_or(new);
            self.connections[new].resolver = resolver;
            self.connections[new].is_undecided = is_undecided;
            if is_undecided {
                let members = self.connections[..new].iter_mut();
                members.filter(|it| it.resolver == resolver).for_each(|it| it.is_undecided = true);
            }
        }
    }
}

impl Fetch {
    /// Whether a cache that got this answer has no reason to fetch it again at `time`. Prefetching
    /// starts in the last tenth of the TTL, and clocks tick in whole seconds.
    fn is_fresh_at(&self, time: Timestamp) -> bool {
        let age = self.time.distance(time);
        age > RACE && age.as_secs() + u64::from((self.ttl / 10 + 1).max(3)) < self.ttl.into()
    }
}
