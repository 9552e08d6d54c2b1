//! Each program's limits on connections and caches: its defaults, and what the operator stated.

mod change;
mod defaults;
#[cfg(test)]
mod tests;

use std::time::Duration;

pub use self::change::{Change, Line};
use crate::configuration::{Configuration, Key, name_of};
use crate::program::Program;
use crate::version::Version;

/// One limit, and where it comes from.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Limit<T> {
    /// The value that the program uses.
    pub value: T,
    /// The program's own name for it, or `None` if it is fixed in the program's code.
    pub setting: Option<&'static str>,
    /// Whether the operator stated it. Otherwise it is the default.
    pub is_stated: bool,
}

/// The limits of one program.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Limits {
    /// Whose limits they are.
    pub program: Program,
    /// Threads or processes that answer queries. `None` is one for each core.
    pub threads: Limit<Option<u32>>,
    /// TCP connections from clients.
    pub incoming: Slots,
    /// How long a client may leave its connection idle.
    pub incoming_idle: Limit<Duration>,
    /// What replaces `incoming_idle` for a connection that is accepted while over half of the slots
    /// are in use. Unbound and NSD free their slots in this way.
    pub incoming_idle_when_busy: Option<Duration>,
    /// TCP connections to servers.
    pub outgoing: Slots,
    /// What happens to a query that finds no free outgoing slot.
    pub when_outgoing_is_full: WhenFull,
    /// How outgoing connections are reused. `None` is one connection for each fallback.
    pub reuse: Option<Reuse>,
    /// The size of the cache that holds RRsets. `None` if it depends on the machine's memory or is
    /// counted in entries.
    pub cache_bytes: Limit<Option<u64>>,
    /// The share of `cache_bytes` that a full cache holds on average, as some programs evict early.
    pub cache_usable_share: f64,
    /// A hit moves an entry to the back of the queue for eviction only once in this time.
    pub cache_reorders_after: Duration,
    /// The size of that cache, where it is counted in RRsets.
    pub cache_entries: Limit<Option<u64>>,
    /// What counts against `cache_bytes` and `largest_cache_entry` beside owner names and RDATA.
    pub cache_overhead: CacheOverhead,
    /// Whether each negative response is cached with a copy of its own of the SOA and the proofs.
    pub copies_denials: bool,
    /// An RRset with its signatures, or a negative response, of more bytes is not cached.
    pub largest_cache_entry: Limit<Option<u32>>,
    /// A lookup that has received more bytes fails when it needs a further query.
    pub bytes_per_lookup: Limit<Option<u32>>,
    /// If stated, a resolver's EDNS buffer size, or an authoritative server's largest UDP response.
    /// BIND counts as a resolver here: as a server it has `response_udp_limit`.
    pub udp_limit: Limit<Option<u32>>,
    /// If stated, the largest UDP response that it sends to its clients.
    pub response_udp_limit: Limit<Option<u32>>,
    /// Whether minimal responses were stated. Otherwise the capture shows what is sent.
    pub minimal_responses: Limit<bool>,
}

/// How many TCP connections may be open at once.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Slots {
    /// `None` if only the operating system limits them.
    pub count: Limit<Option<u32>>,
    /// Whether each thread or process has that many.
    pub is_per_thread: bool,
}

/// What a resolver does when all its outgoing slots are in use.
#[derive(Clone, Copy, Debug, Eq, Hash, PartialEq)]
pub enum WhenFull {
    /// It closes the connection that it used least recently, even if queries are waiting on it.
    /// Those start again over UDP.
    ClosesOldest {
        /// How many times a query is sent before its lookup fails, for a zone with two addresses.
        tries: u32,
    },
    /// The query waits for a slot.
    Waits,
}

/// How a resolver reuses its connections to servers.
#[derive(Clone, Copy, Debug, Hash, PartialEq)]
pub struct Reuse {
    /// How long it keeps an idle connection.
    pub idle: Limit<Duration>,
    /// How often it looks for those that have been idle for longer, if each has no timer of its own.
    pub checks_every: Duration,
    /// How many queries a connection carries in its whole life.
    pub max_queries: Limit<Option<u32>>,
    /// How many unanswered queries a pipelined connection takes. Beyond that Unbound and BIND open
    /// another, and Knot Resolver fails the lookup.
    pub max_in_flight: Limit<Option<u32>>,
    /// Whether a connection that is busy or still connecting takes further queries. If not, another
    /// is opened.
    pub is_pipelined: bool,
    /// Whether a query waits for the earlier ones on its connection to be acknowledged (RFC 896).
    pub uses_nagle: bool,
    /// Whether a lookup whose referral was truncated asks the next zone over TCP too.
    pub stays_on_tcp: bool,
    /// Whether each thread or process has connections of its own.
    pub is_per_thread: bool,
    /// How many idle connections it keeps to one address.
    pub max_idle_per_server: Limit<Option<u32>>,
    /// How many idle connections it keeps in all.
    pub max_idle: Limit<Option<u32>>,
}

/// Bytes that a cache needs beside owner names and RDATA, on a 64-bit machine.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct CacheOverhead {
    /// For each RRset.
    pub per_rrset: u32,
    /// More for an RRset with signatures, where those are stored as an RRset of their own.
    pub per_signed_rrset: u32,
    /// For each record, RRSIGs included.
    pub per_record: u32,
}

impl Reuse {
    /// How long an idle connection lasts on average.
    pub fn mean_idle(&self) -> Duration {
        self.idle.value.saturating_add(self.checks_every / 2)
    }

    /// Connections that take any number of queries at once and send each without delay.
    pub fn persistent(idle: Duration) -> Self {
        defaults::pipelined(Limit::fixed(idle), Limit::fixed(None))
    }
}

impl Limits {
    /// The limits of a release, with what the operator stated if that is of this program.
    ///
    /// A setting that the release does not have yet is without effect.
    pub fn of(program: Program, version: Option<Version>, stated: &Configuration) -> Self {
        let settings = Settings { program, stated };
        let mut limits = defaults::of(&settings, version);
        limits.response_udp_limit = settings.count(Key::ResponseUdpLimit, None);
        limits.udp_limit = match program.resolver() {
            Some(_) => settings.count(Key::EdnsSize, None),
            None => limits.response_udp_limit,
        };
        limits
    }
}

/// Gives each limit its stated value, or else the default that it is passed.
struct Settings<'a> {
    program: Program,
    stated: &'a Configuration,
}

impl Settings<'_> {
    fn number(&self, key: Key, default: Option<u64>) -> Limit<Option<u64>> {
        match self.stated.value(self.program, key) {
            Some((name, value)) => Limit { value, setting: Some(name), is_stated: true },
            None => Limit { value: default, setting: name_of(self.program, key), is_stated: false },
        }
    }

    fn count(&self, key: Key, default: Option<u32>) -> Limit<Option<u32>> {
        let narrow = |count: u64| u32::try_from(count).unwrap_or(u32::MAX);
        self.number(key, default.map(u64::from)).map(|count| count.map(narrow))
    }

    fn time(&self, key: Key, default_ms: u64) -> Limit<Duration> {
        // Seven weeks stand for no limit, so that adding this to a time cannot overflow.
        let time = |ms: Option<u64>| Duration::from_millis(ms.unwrap_or(u32::MAX.into()));
        self.number(key, Some(default_ms)).map(time)
    }
}

impl<T> Limit<T> {
    const fn fixed(value: T) -> Self {
        Self { value, setting: None, is_stated: false }
    }

    fn map<U>(self, change: impl FnOnce(T) -> U) -> Limit<U> {
        Limit { value: change(self.value), setting: self.setting, is_stated: self.is_stated }
    }
}
