//! Which leg a message belongs to, and whether the capture is of a resolver.

use std::collections::HashSet;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Leg, NameCounts};
use foldhash::fast::RandomState;
use xxhash_rust::xxh3::xxh3_64;

use super::forwarders::Forwarders;
use super::lone_forwarder::LoneForwarder;
use crate::dns::Message;
use crate::pairing::Query;

const MAX_RECURSIVE_SERVERS: usize = 100_000;

/// A resolver asks at least a root server, a TLD server and one more.
pub const LEAST_SERVERS_OF_A_RESOLVER: u64 = 3;

/// Up to one upstream response in this many may go to others, such as tools on the same machine.
const OTHER_ASKERS_ONE_IN: u64 = 20;

/// Counts distinct addresses. Most repeat a recent one, and so need not be added to the sample.
#[derive(Default)]
struct Distinct {
    sample: NameCounts,
    recent: [Option<Address>; 32],
}

impl Distinct {
    #[inline]
    fn add(&mut self, address: Address) {
        let slot = address.0.wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 59;
        if self.recent[slot as usize].replace(address) != Some(address) {
            self.sample.add(xxh3_64(&address.0.to_le_bytes()), 1);
        }
    }
}

pub struct Legs {
    /// The resolvers that the user named.
    named: Vec<Address>,
    /// Servers that have answered RD with RA.
    recursive: HashSet<Address, RandomState>,
    last_recursive: Option<Address>,
    /// Those of them that are seen to ask other servers in turn.
    resolving: HashSet<Address, RandomState>,
    forwarders: Forwarders,
    lone_forwarder: LoneForwarder,
    evicted: u64,
    upstream_askers: Distinct,
    upstream_servers: Distinct,
    upstream: u64,
    own: u64,
    /// Whether a log has said which queries are its resolver's.
    has_logger: bool,
}

impl Legs {
    pub fn new(named: Vec<Address>) -> Self {
        Self {
            named,
            recursive: HashSet::default(),
            last_recursive: None,
            resolving: HashSet::default(),
            forwarders: Forwarders::new(),
            lone_forwarder: LoneForwarder::new(),
            evicted: 0,
            upstream_askers: Distinct::default(),
            upstream_servers: Distinct::default(),
            upstream: 0,
            own: 0,
            has_logger: false,
        }
    }

    /// Learns from a whole batch which addresses answer clients, before any message is given a leg.
    /// This is needed because a forwarder receives its first answer before it sends one.
    pub fn look_ahead(&mut self, responses: &[Message], queries: &[Option<Query>]) {
        for (response, query) in responses.iter().zip(queries) {
            self.has_logger |= response.client.is_logger();
            if !is_desired(response, query.as_ref()) || !response.recursion_available() {
                continue;
            }
            if self.last_recursive.replace(response.server) != Some(response.server) {
                if self.recursive.len() < MAX_RECURSIVE_SERVERS {
                    self.recursive.insert(response.server);
                } else {
                    self.evicted += u64::from(!self.recursive.contains(&response.server));
                }
            }
            if let Some(query) = query.as_ref().filter(|_| self.may_have_forwarder()) {
                self.forwarders.learn(response, query);
            }
        }
        if self.may_have_forwarder() {
            let asking = responses.iter().filter(|it| it.client != it.server).map(|it| it.client);
            self.resolving.extend(asking.filter(|client| self.recursive.contains(client)));
        }
        if !self.has_named() {
            self.lone_forwarder.learn(responses, queries, |it| self.recursive.contains(&it));
        }
    }

    /// The leg of a response, and whether its asker is known to be a captured resolver.
    #[inline]
    pub fn of_response(&mut self, response: &Message, query: Option<&Query>) -> (Leg, bool) {
        let Message { client, server, .. } = *response;
        let desired = is_desired(response, query);
        let leg = match self.stated_leg(client, server) {
            Some(leg) => leg,
            None if !desired || self.lone_forwarder.has_address(client) => Leg::Upstream,
            None if self.may_have_forwarder() && self.is_forwarded(client, server) => Leg::Upstream,
            None if response.recursion_available() || self.recursive.contains(&server) => {
                Leg::Client
            }
            None => Leg::Upstream,
        };
        if leg == Leg::Client {
            return (leg, false);
        }
        let own = self.is_own(client);
        self.own += u64::from(own);
        self.upstream += 1;
        self.upstream_askers.add(client);
        self.upstream_servers.add(server);
        (leg, own)
    }

    /// The leg of a query whose response was not captured.
    pub fn of_unanswered(&self, client: Address, server: Address, query: &Query) -> Leg {
        match self.stated_leg(client, server) {
            Some(leg) => leg,
            None if !query.recursion_desired => Leg::Upstream,
            // A resolver may log its clients' queries without its responses.
            None if self.has_logger => Leg::Client,
            None if self.named.is_empty() && self.is_forwarded(client, server) => Leg::Upstream,
            None if self.recursive.contains(&server) => Leg::Client,
            // Where only stubs are answered, this is a stub that asks a resolver which is down.
            None if self.upstream == 0 && !self.recursive.is_empty() => Leg::Client,
            None => Leg::Upstream,
        }
    }

    /// The leg of a TCP connection, which is opened before any message shows whether it has RD.
    #[inline]
    pub fn of_connection(&self, client: Address, server: Address) -> Leg {
        match self.stated_leg(client, server) {
            Some(leg) => leg,
            None if self.named.is_empty() && self.is_forwarded(client, server) => Leg::Upstream,
            None if self.recursive.contains(&server) => Leg::Client,
            None => Leg::Upstream,
        }
    }

    /// Whether an address is known to be that of a captured resolver.
    #[inline]
    pub fn is_own(&self, address: Address) -> bool {
        match self.named.is_empty() {
            _ if address.is_logger() => true,
            true => {
                self.recursive.contains(&address)
                    || self.forwarders.contains(address)
                    || self.lone_forwarder.has_address(address)
            }
            false => self.named.contains(&address),
        }
    }

    /// Whether the whole upstream leg turned out to be that of captured resolvers.
    ///
    /// A resolver often asks from another address than it listens on, or is captured on one side
    /// only. Its capture still has few addresses asking many, and a server's has many asking few.
    pub fn all_upstream_is_own(&self) -> bool {
        let (askers, servers) =
            (self.upstream_askers.sample.distinct(), self.upstream_servers.sample.distinct());
        let asks_many = servers >= LEAST_SERVERS_OF_A_RESOLVER && servers > askers;
        let is_nearly_all = self.upstream - self.own <= self.upstream / OTHER_ASKERS_ONE_IN;
        !self.has_named() && (asks_many || self.own > 0 && (askers == 1 || is_nearly_all))
    }

    /// Whether the user or a log named the resolver.
    pub fn has_named(&self) -> bool {
        self.has_logger || !self.named.is_empty()
    }

    /// Whether some upstream queries so far were those of a captured resolver.
    pub fn has_resolver(&self) -> bool {
        self.own > 0 || self.all_upstream_is_own()
    }

    /// Whether addresses were named, and neither end of a message is among them.
    #[inline]
    pub fn is_between_others(&self, message: &Message) -> bool {
        !self.named.is_empty()
            && !message.client.is_logger()
            && !message.server.is_logger()
            && !self.named.iter().any(|it| [message.client, message.server].contains(it))
    }

    pub fn take_evicted(&mut self) -> u64 {
        std::mem::take(&mut self.evicted)
    }

    /// The leg that a log or the user's addresses give.
    #[inline]
    fn stated_leg(&self, client: Address, server: Address) -> Option<Leg> {
        match (self.named.contains(&client), self.named.contains(&server)) {
            _ if client.is_logger() => Some(Leg::Upstream),
            (true, false) => Some(Leg::Upstream),
            (false, true) => Some(Leg::Client),
            _ => None,
        }
    }

    /// It takes two servers that offer recursion: the forwarder, and the resolver that it asks.
    #[inline]
    fn may_have_forwarder(&self) -> bool {
        self.recursive.len() > 1 && !self.has_named()
    }

    /// Whether a query with RD leaves the captured service. A load balancer that asks a resolver
    /// whose own queries are captured too is that resolver's client.
    #[inline]
    fn is_forwarded(&self, client: Address, server: Address) -> bool {
        client != server && self.is_own(client) && !self.resolving.contains(&server)
    }
}

/// A response repeats RD (RFC 1035 §4.1.1), so its query need not be in the capture.
#[inline]
fn is_desired(response: &Message, query: Option<&Query>) -> bool {
    query.map_or(response.recursion_desired(), |query| query.recursion_desired)
}
