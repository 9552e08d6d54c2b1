//! The addresses that send upstream queries, and which of them belong to one resolver.

mod asker;
mod features;
mod handovers;
mod key_order;

use std::collections::HashMap;
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Counts, Kind, QueryFeature, Timestamp};
use dnsgauge_software::Recognition;
use foldhash::fast::RandomState;

use self::asker::MAX_ADDRESSES;
pub use self::asker::{AskerId, MAX_ASKERS};
use self::features::FeatureCounts;
use self::handovers::Handovers;
use self::key_order::KeyOrder;
use super::legs::LEAST_SERVERS_OF_A_RESOLVER;
use super::response::Response;

/// The most addresses that are not yet known to be a resolver's. This leaves room for those that are.
const MAX_UNCONFIRMED: usize = 200;

/// Addresses are grouped anew whenever the responses have doubled, and at least this often.
const REGROUP_RESPONSES: u64 = 1 << 14;

/// A resolver that starts fetches the root's keys with its first answer.
const START_UP: Duration = Duration::from_secs(10);

/// What holds for all addresses of one resolver.
#[derive(Clone, Copy, Debug, Default)]
pub struct ResolverFacts {
    /// The first of its addresses, which stands for it.
    pub id: AskerId,
    /// When it got its first response.
    pub start: Timestamp,
    /// Whether its cache was empty then.
    pub started_cold: bool,
    /// Whether it only passes its clients' queries on, and so verifies nothing.
    pub is_proxy: bool,
}

/// The resolver that each address belongs to, as it was known at some moment.
#[derive(Clone, Default)]
pub struct ResolverTable(Vec<ResolverFacts>);

impl ResolverTable {
    #[inline]
    pub fn of(&self, asker: AskerId) -> ResolverFacts {
        self.0[asker.index()]
    }
}

struct Asker {
    address: Address,
    /// Whether it is known to belong to a resolver at which the capture was taken.
    is_own: bool,
    /// The first few servers that it asked.
    servers: Vec<Address>,
    start: Timestamp,
    started_cold: bool,
    features: FeatureCounts,
    handed_over: FeatureCounts,
    resolver: ResolverFacts,
}

/// One resolver, with what it asked since the last Profile was taken.
pub struct Group {
    pub resolver: ResolverFacts,
    pub askers: Vec<AskerId>,
    pub addresses: Vec<Address>,
    pub features: Counts<QueryFeature>,
}

pub struct Resolvers {
    askers: Vec<Asker>,
    ids: HashMap<Address, AskerId, RandomState>,
    /// The two shared entries for addresses that the table has no room for.
    overflow: [Option<AskerId>; 2],
    handovers: Handovers,
    key_order: KeyOrder,
    responses: u64,
    regroup_at: u64,
    has_changed: bool,
}

impl Asker {
    /// Whether it may be only a tool such as dig, or a secondary server, and not a resolver.
    fn is_unconfirmed(&self) -> bool {
        !self.is_own && (self.servers.len() as u64) < LEAST_SERVERS_OF_A_RESOLVER
    }
}

impl Resolvers {
    pub fn new() -> Self {
        Self {
            askers: Vec::new(),
            ids: HashMap::default(),
            overflow: [None; 2],
            handovers: Handovers::new(),
            key_order: KeyOrder::new(),
            responses: 0,
            regroup_at: 0,
            has_changed: false,
        }
    }

    /// Takes an upstream response, and returns the asker that got it. `None` for the many clients
    /// of an authoritative server, which the table has no room for.
    #[inline]
    pub fn received(&mut self, response: &Response<'_>, is_new: bool) -> Option<AskerId> {
        let message = response.message;
        let id = match self.ids.get(&message.client) {
            Some(&id) => id,
            None => self.admit(response),
        };
        let asker = &mut self.askers[id.index()];
        let before = (asker.is_unconfirmed(), asker.started_cold);
        asker.is_own |= response.own_query;
        if asker.is_unconfirmed() && !asker.servers.contains(&message.server) {
            asker.servers.push(message.server);
        }
        if asker.is_unconfirmed() && Some(id) == self.overflow[0] {
            return None;
        }
        asker.started_cold |= message.kind == Kind::Dnskey
            && message.question.is_some_and(|question| question.name.labels == 0)
            && asker.start.distance(message.time) < START_UP;
        asker.features.add(response, is_new);
        if let Some(waited) = self.key_order.waited_for_keys(response, asker.resolver.id) {
            asker.features.add_key_order(waited);
        }
        let has_changed = before != (asker.is_unconfirmed(), asker.started_cold);
        // A log names its resolver, which is better evidence than any other.
        if self.askers.len() > 1 && !message.client.is_logger() {
            self.handovers.received(response, id);
        }
        self.responses += 1;
        if has_changed || self.responses >= self.regroup_at {
            self.regroup();
        }
        Some(id)
    }

    /// Takes a response to a client, which may have `waited` for servers. Returns the asker
    /// that sent it, if there are several askers and the sender is one of them.
    #[inline]
    pub fn answered(&mut self, response: &Response<'_>, waited: bool) -> Option<AskerId> {
        if self.askers.len() <= 1 {
            return None;
        }
        let listener = *self.ids.get(&response.message.server)?;
        if waited {
            self.handovers.answered(response, listener);
        }
        Some(listener)
    }

    /// The resolver that an address belongs to, as far as is known by now.
    #[inline]
    pub fn of(&self, asker: AskerId) -> ResolverFacts {
        self.askers[asker.index()].resolver
    }

    /// The same for all addresses, if that may have changed since this was last called.
    #[inline]
    pub fn take_changes(&mut self) -> Option<ResolverTable> {
        let table = || ResolverTable(self.askers.iter().map(|asker| asker.resolver).collect());
        std::mem::take(&mut self.has_changed).then(table)
    }

    /// The first address of the resolver that has this one, as far as is known by now.
    #[inline]
    pub fn first_address(&self, address: Address) -> Option<Address> {
        Some(self.askers[self.of(*self.ids.get(&address)?).id.index()].address)
    }

    /// Whether there were more addresses than can be told apart.
    pub fn is_full(&self) -> bool {
        self.overflow.iter().flatten().any(|id| !self.askers[id.index()].is_unconfirmed())
    }

    /// The resolvers so far, each with what it asked since this was last called.
    pub fn cut(&mut self) -> Vec<Group> {
        self.regroup();
        let mut groups: Vec<Group> = Vec::new();
        for (id, asker) in (0..).map(AskerId).zip(&mut self.askers) {
            let resolver = asker.resolver;
            let index = groups.iter().position(|it| it.resolver.id == resolver.id);
            let index = index.unwrap_or_else(|| {
                let (askers, addresses, features) = Default::default();
                groups.push(Group { resolver, askers, addresses, features });
                groups.len() - 1
            });
            let group = &mut groups[index];
            group.askers.push(id);
            // An unconfirmed address may be a client's, of which a Profile holds no trace.
            group.addresses.extend((!asker.is_unconfirmed()).then_some(asker.address));
            group.features.merge(&asker.features.since(&asker.handed_over));
            asker.handed_over = asker.features;
        }
        groups
    }

    fn admit(&mut self, Response { message, own_query, .. }: &Response<'_>) -> AskerId {
        let id = AskerId(self.askers.len() as u8);
        if self.ids.len() < if *own_query { MAX_ADDRESSES } else { MAX_UNCONFIRMED } {
            self.ids.insert(message.client, id);
        } else if let Some(shared) = self.overflow[usize::from(*own_query)] {
            return shared;
        } else {
            self.overflow[usize::from(*own_query)] = Some(id);
        }
        self.askers.push(Asker {
            address: message.client,
            is_own: false,
            servers: Vec::new(),
            start: message.time,
            started_cold: false,
            features: FeatureCounts::default(),
            handed_over: FeatureCounts::default(),
            resolver: ResolverFacts { id, start: message.time, ..ResolverFacts::default() },
        });
        (self.regroup_at, self.has_changed) = (0, true);
        id
    }

    /// Works out anew which addresses are one resolver, so that an early coincidence is undone.
    #[cold]
    fn regroup(&mut self) {
        self.regroup_at = self.responses + self.responses.min(REGROUP_RESPONSES);
        let mut firsts = Vec::from_iter(0..self.askers.len());
        let mut join = |a: usize, b: usize| {
            let (first, other) = (firsts[a].min(firsts[b]), firsts[a].max(firsts[b]));
            if first != other {
                firsts.iter_mut().filter(|it| **it == other).for_each(|it| *it = first);
            }
        };
        let mut is_paired = vec![false; self.askers.len()];
        for (a, b) in self.handovers.pairs() {
            // An unconfirmed address has sent too few queries to rule out a coincidence.
            if !self.askers[a.index()].is_unconfirmed() && !self.askers[b.index()].is_unconfirmed()
            {
                join(a.index(), b.index());
                (is_paired[a.index()], is_paired[b.index()]) = (true, true);
            }
        }
        let rank = |(_, it): &(usize, &Asker)| (!it.is_unconfirmed(), it.features.exchanges());
        let Some((busiest, main)) = self.askers.iter().enumerate().max_by_key(rank) else { return };
        for (index, asker) in self.askers.iter().enumerate() {
            // Without evidence either way, IPv4 and IPv6 are more often one resolver than two.
            let is_other_family = asker.address.is_ipv6() != main.address.is_ipv6()
                && !asker.address.is_logger()
                && !main.address.is_logger()
                && !is_paired[index]
                && !self.handovers.has_evidence_of(AskerId(index as u8));
            if asker.is_unconfirmed() || is_other_family {
                join(index, busiest);
            }
        }
        self.describe(&firsts);
        self.has_changed = true;
    }

    /// Gives each address the facts of its resolver. `firsts` has the first address of each.
    fn describe(&mut self, firsts: &[usize]) {
        let mut sums = vec![(false, Counts::default()); firsts.len()];
        for (asker, &first) in self.askers.iter().zip(firsts) {
            sums[first].0 |= asker.started_cold;
            sums[first].1.merge(&asker.features.since(&FeatureCounts::default()));
        }
        for (index, &first) in firsts.iter().enumerate() {
            let (started_cold, features) = &sums[first];
            self.askers[index].resolver = ResolverFacts {
                id: AskerId(first as u8),
                start: self.askers[first].start,
                started_cold: *started_cold,
                is_proxy: Recognition::is_proxy(features),
            };
        }
    }
}
