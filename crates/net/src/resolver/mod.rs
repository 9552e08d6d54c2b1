//! A caching, validating, iterative resolver.
//!
//! A question is answered in steps, one for each alias (`steps`). A step walks down the delegations
//! (`iterate`), and is then checked (`validate`) with its zone's keys (`trust`). Queries share only
//! the cache and messages in flight (`exchange`), so none ever waits for another's dependencies.
//! With SK-DNSSEC (`symmetric`), the MAC on a reply takes the place of that check. Keys
//! that DNSKEY records only refer to are fetched beside the queries (`out_of_band`).

mod cache;
mod clients;
mod counters;
mod delegation;
mod exchange;
mod iterate;
mod out_of_band;
mod proofs;
mod signatures;
mod steps;
mod symmetric;
mod trust;
mod validate;
mod work;

use std::cell::RefCell;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_web::{Got, Url};
use dnsgauge_wire::{
    ExtendedError, Name, NameBuf, Record, RrSet, Transport, Type, USUAL_UDP_LIMIT,
};

use self::cache::Cache;
pub use self::counters::{CACHE_BYTES, Counter, Counters};
use self::delegation::Delegation;
use self::exchange::Exchanges;
use self::steps::Step;
use self::symmetric::Held;
use self::trust::Trust;

/// All that a resolver needs from the world.
pub trait Outside {
    /// The time since 1970. It never goes back.
    fn now(&self) -> Duration;

    /// Fills an ID or a nonce with bytes that nobody can guess.
    fn fill_random(&self, bytes: &mut [u8]);

    /// Sends a query from a port that nobody can guess, and returns the first reply that `accept`
    /// makes something of. An error of the kind `QuotaExceeded` means that there is no socket.
    fn exchange<T>(
        &self,
        server: SocketAddr,
        transport: Transport,
        query: &[u8],
        timeout: Duration,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> impl Future<Output = io::Result<T>>;

    /// Asks one address for a file of at most `limit` bytes.
    fn fetch(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
        timeout: Duration,
    ) -> impl Future<Output = io::Result<Got>>;
}

/// The choices of an operator.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The largest reply that is asked for, and that is sent, over UDP.
    pub udp_limit: u16,
    /// The most that the caches hold together.
    pub cache_bytes: usize,
    /// The port of every server.
    pub server_port: u16,
    /// The round trip to a server that was not asked yet. Longer ones lengthen every timeout.
    pub expected_delay: Duration,
    /// Whether only a post-quantum path counts, where the DS set offers one. Otherwise any one
    /// valid path does (RFC 6840 §5.11).
    pub require_post_quantum: bool,
    /// Whether the paper's suite of SK-DNSSEC counts. Otherwise it is an unknown algorithm.
    pub sk_paper_suite: bool,
    /// The networks whose queries are answered.
    pub allowed: Vec<ipnet::IpNet>,
    /// The networks that keys may be fetched from, besides the public Internet.
    pub allowed_key_servers: Vec<ipnet::IpNet>,
    /// The most that the cache of fetched keys holds.
    pub key_cache_bytes: usize,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            udp_limit: USUAL_UDP_LIMIT,
            cache_bytes: 64 << 20,
            server_port: 53,
            expected_delay: Duration::from_millis(130),
            require_post_quantum: true,
            sk_paper_suite: false,
            allowed: ["127.0.0.0/8", "::1/128"].iter().flat_map(|net| net.parse()).collect(),
            allowed_key_servers: Vec::new(),
            key_cache_bytes: 64 << 20,
        }
    }
}

/// Root hints that a resolver cannot start from.
#[derive(Debug, thiserror::Error)]
#[error("it names no root server with an address; give the root's NS records with their A or AAAA")]
pub struct NoRootServers;

/// What validation made of some data (RFC 4035 §4.3).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
enum Security {
    Secure,
    Insecure(Option<ExtendedError>),
    Bogus(ExtendedError),
}

impl Security {
    /// That of an answer with both parts.
    fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bogus(_), _) | (_, Self::Secure) => self,
            (Self::Insecure(Some(_)), Self::Insecure(_)) => self,
            _ => other,
        }
    }
}

/// One thread runs it.
pub struct Resolver<O> {
    outside: O,
    settings: Settings,
    root: Rc<Delegation>,
    /// The DS records of each trust anchor.
    anchors: Vec<(NameBuf, RrSet)>,
    steps: RefCell<Cache<Rc<Step>>>,
    failures: RefCell<Cache<ExtendedError>>,
    delegations: RefCell<Cache<Rc<Delegation>>>,
    trusts: RefCell<Cache<Trust>>,
    /// The tickets that were asked for under bootstrap keys.
    tickets: RefCell<Cache<Rc<Held>>>,
    /// Verifications that succeeded, by a digest of all that went into them.
    verified: RefCell<Cache<()>>,
    keys: out_of_band::Keys,
    exchanges: Exchanges,
    counters: Counters,
}

impl<O: Outside> Resolver<O> {
    /// Starts from the records of a file of root hints, and of files of trust anchors.
    pub fn new(
        outside: O,
        settings: Settings,
        hints: &[Record],
        anchors: &[Record],
    ) -> Result<Self, NoRootServers> {
        let sixteenths = |count: usize| settings.cache_bytes / 16 * count;
        Ok(Self {
            root: Rc::new(Delegation::of_hints(hints, anchors).ok_or(NoRootServers)?),
            anchors: trust::anchors(anchors),
            steps: Cache::new(sixteenths(9)).into(),
            failures: Cache::new(sixteenths(1) / 2).into(),
            delegations: Cache::new(sixteenths(2)).into(),
            trusts: Cache::new(sixteenths(2)).into(),
            tickets: Cache::new(sixteenths(1)).into(),
            verified: Cache::new(sixteenths(1)).into(),
            keys: out_of_band::Keys::new(settings.key_cache_bytes),
            exchanges: Exchanges::new(sixteenths(1) / 2),
            counters: Counters::default(),
            outside,
            settings,
        })
    }

    /// What it has done so far.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// About what its caches take in memory.
    pub fn cache_bytes(&self) -> usize {
        self.steps.borrow().bytes()
            + self.failures.borrow().bytes()
            + self.delegations.borrow().bytes()
            + self.trusts.borrow().bytes()
            + self.tickets.borrow().bytes()
            + self.verified.borrow().bytes()
            + self.keys.bytes()
    }

    /// What it was given of the world.
    pub fn outside(&self) -> &O {
        &self.outside
    }

    /// Seconds since 1970, as caches and signatures count them.
    fn seconds(&self) -> u32 {
        self.outside.now().as_secs() as u32
    }
}

/// A name in lower case and a type, as a cache's key.
struct Key([u8; 257], usize);

impl Key {
    fn new(name: Name<'_>, rtype: Type) -> Self {
        let (mut bytes, length) = ([0; 257], name.wire().len());
        bytes[..length].copy_from_slice(name.wire());
        bytes[..length].make_ascii_lowercase();
        bytes[length..length + 2].copy_from_slice(&rtype.0.to_be_bytes());
        Self(bytes, length + 2)
    }
}

impl std::ops::Deref for Key {
    type Target = [u8];

    fn deref(&self) -> &[u8] {
        &self.0[..self.1]
    }
}
