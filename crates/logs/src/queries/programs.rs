//! The queries of each program in the logs.
//!
//! A home often has dnsmasq in front of Unbound. A lookup that both log is one query of a client.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use dnsgauge_profile::{Bucket, Counter, Leg, Metric, Timeline, Timestamp};

use super::line::{Program, Query};
use crate::LogWarning;

/// Lines come a little out of order, so this many seconds stay open.
const OPEN_SECONDS: usize = 600;

/// A forwarder in a container or on another machine has an address of each family at most.
const ADDRESSES_OF_A_FORWARDER: usize = 2;

/// dnsmasq has a few servers, so any beyond this many are ignored.
const MAX_SERVERS: usize = 256;

#[derive(Default)]
pub struct Programs {
    queries: BTreeMap<Program, Queries>,
    /// Whether dnsmasq forwarded to its own machine.
    forwards_to_loopback: bool,
    /// The other servers that it forwarded to.
    servers: BTreeSet<IpAddr>,
}

/// What one program logged.
#[derive(Default)]
struct Queries {
    from_loopback: Tally,
    from_elsewhere: Tally,
    /// The clients elsewhere, until there are more than a forwarder would be.
    clients: BTreeSet<IpAddr>,
}

#[derive(Default)]
struct Tally {
    open: BTreeMap<u64, u64>,
    closed: Timeline,
    count: u64,
}

impl Programs {
    pub fn add(&mut self, query: Query, second: u64, count: u64) {
        let queries = self.queries.entry(query.program).or_default();
        if query.client.is_some_and(|client| client.is_loopback()) {
            queries.from_loopback.add(second, count);
        } else {
            queries.from_elsewhere.add(second, count);
            if queries.clients.len() <= ADDRESSES_OF_A_FORWARDER {
                queries.clients.extend(query.client);
            }
        }
    }

    /// Notes a server that dnsmasq passed a query on to.
    pub fn add_forwarding(&mut self, server: IpAddr) {
        self.forwards_to_loopback |= server.is_loopback();
        if !server.is_loopback() && self.servers.len() < MAX_SERVERS {
            self.servers.insert(server);
        }
    }

    /// Adds the queries of `other`.
    pub fn merge(&mut self, other: Self) {
        for (program, theirs) in other.queries {
            let ours = self.queries.entry(program).or_default();
            ours.from_loopback.merge(theirs.from_loopback);
            ours.from_elsewhere.merge(theirs.from_elsewhere);
            ours.clients.extend(theirs.clients);
        }
    }

    /// The clients' queries, with warnings about how forwarded queries were told from them.
    pub fn into_timeline(self) -> (Timeline, Vec<LogWarning>) {
        let passed_on = Vec::from_iter(self.queries.keys().map(|&program| {
            [self.loopback_is_a_forwarder(program), self.only_client_is_dnsmasq(program)]
        }));
        let (mut all, mut counted, mut warnings) = (Tally::default(), Vec::new(), Vec::new());
        for ((program, queries), passed_on) in self.queries.into_iter().zip(passed_on) {
            let (before, mut left_out) = (all.count, 0);
            for (tally, is_passed_on) in
                [queries.from_loopback, queries.from_elsewhere].into_iter().zip(passed_on)
            {
                match is_passed_on {
                    true => left_out += tally.count,
                    false => all.merge(tally),
                }
            }
            counted.extend((all.count > before).then_some(program.title()));
            if left_out > 0 {
                warnings.push(LogWarning::ForwardedQueries {
                    count: left_out,
                    program: program.title(),
                });
            }
        }
        if counted.len() > 1 {
            warnings.push(LogWarning::ProgramsAddedUp { programs: counted });
        }
        (all.closed, warnings)
    }

    /// Whether the queries that a program got over loopback are those of another in the logs.
    fn loopback_is_a_forwarder(&self, program: Program) -> bool {
        if self.forwards_to_loopback && self.queries.contains_key(&Program::Dnsmasq) {
            return program != Program::Dnsmasq;
        }
        // Otherwise the program that the network's clients ask is in front.
        let has_clients = |queries: &Queries| queries.from_elsewhere.count > 0;
        !has_clients(&self.queries[&program]) && self.queries.values().any(has_clients)
    }

    fn only_client_is_dnsmasq(&self, program: Program) -> bool {
        let clients = &self.queries[&program].clients;
        let is_nearby = |&server: &IpAddr| {
            is_private(server) || clients.iter().any(|&client| share_a_site(client, server))
        };
        program != Program::Dnsmasq
            && self.servers.iter().any(is_nearby)
            && self.queries.contains_key(&Program::Dnsmasq)
            && clients.len() <= ADDRESSES_OF_A_FORWARDER
    }
}

/// Whether no public resolver can have this address.
fn is_private(address: IpAddr) -> bool {
    match address {
        IpAddr::V4(address) => {
            // VPNs use the shared address space of RFC 6598.
            let is_shared = matches!(address.octets(), [100, 64..=127, ..]);
            address.is_private() || address.is_link_local() || is_shared
        }
        IpAddr::V6(address) => address.is_unique_local() || address.is_unicast_link_local(),
    }
}

/// A home has global addresses too, within a /24, or at most a /48 (RFC 6177).
fn share_a_site(a: IpAddr, b: IpAddr) -> bool {
    match (a, b) {
        (IpAddr::V4(a), IpAddr::V4(b)) => a.octets()[..3] == b.octets()[..3],
        (IpAddr::V6(a), IpAddr::V6(b)) => a.segments()[..3] == b.segments()[..3],
        _ => false,
    }
}

impl Tally {
    fn add(&mut self, second: u64, count: u64) {
        self.count += count;
        *self.open.entry(second).or_default() += count;
        // Closing seconds in batches is cheaper.
        if self.open.len() > 2 * OPEN_SECONDS {
            self.close(OPEN_SECONDS);
        }
    }

    fn merge(&mut self, mut other: Self) {
        other.close(0);
        self.closed.merge(&other.closed);
        self.count += other.count;
    }

    /// Closes all but the latest seconds.
    fn close(&mut self, keep: usize) {
        while self.open.len() > keep
            && let Some((second, count)) = self.open.pop_first()
        {
            let mut bucket = Bucket::at(Timestamp::new(second, 0));
            bucket.sum[Counter::On(Leg::Client, Metric::Queries)] = count;
            self.closed.add(bucket);
        }
    }
}
