//! The servers and resolvers that a Profile's traffic came from.
//!
//! Merging only adds rows that have equal keys, so it gives the same result in any order. Which
//! rows are one machine is worked out when they are read.

mod captured;
mod identity;
mod independent;
mod losses;
mod pairing;
mod rates;
mod resolvers;
mod servers;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::identity::Identity;
use self::identity::machines;
pub use self::losses::{BriefLoss, Losses};
pub use self::pairing::Pairing;
pub use self::rates::PerSecond;
use self::resolvers::ResolverKey;
pub use self::resolvers::{CapturedResolver, ResolverTraffic};
use self::servers::{ServerTraffic, messages};
use crate::{Counters, Resolver, Timeline};

/// The machines that were captured. It is empty in a Profile of version 1.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Fleet {
    /// Whatever was captured as one, even if it holds several resolvers.
    servers: BTreeMap<Identity, ServerTraffic>,
    resolvers: BTreeMap<ResolverKey, ResolverTraffic>,
}

impl Fleet {
    /// The most rows of servers, and of resolvers. Further ones share one more row.
    pub const MAX_ROWS: usize = 10_000;

    /// Adds one resolver of a capture, with its software if that is certain.
    pub fn add_resolver(
        &mut self,
        identity: Identity,
        software: Option<Resolver>,
        traffic: &ResolverTraffic,
    ) {
        let key = ResolverKey { identity, software };
        add_row(&mut self.resolvers, key, traffic, ResolverTraffic::merge);
    }

    /// Adds the rows of `other`. Those with the same addresses are taken as the same machine.
    pub fn merge(&mut self, other: &Self) {
        for (identity, traffic) in &other.servers {
            add_row(&mut self.servers, identity.clone(), traffic, ServerTraffic::merge);
        }
        for (key, traffic) in &other.resolvers {
            add_row(&mut self.resolvers, key.clone(), traffic, ResolverTraffic::merge);
        }
    }

    /// Whether some machines had to share a row.
    pub fn is_full(&self) -> bool {
        self.servers.len().max(self.resolvers.len()) > Self::MAX_ROWS
    }
}

/// One machine, from all the rows that stand for it.
struct Server<'a> {
    identities: Vec<&'a Identity>,
    traffic: ServerTraffic,
}

impl Fleet {
    /// The servers whose rates add up. There are none if a Profile of version 1 is among the
    /// traffic of `timeline`, as that does not say whose it is.
    fn servers(&self, timeline: &Timeline) -> Vec<Server<'_>> {
        let mut known = Counters::default();
        self.servers.values().for_each(|traffic| known.add(&traffic.totals));
        if messages(&known) != messages(&timeline.totals()) {
            return Vec::new();
        }
        self.machines()
    }

    /// The servers that have rows.
    fn machines(&self) -> Vec<Server<'_>> {
        let rows = Vec::from_iter(&self.servers);
        let server = |indices: Vec<usize>| {
            let mut traffic = ServerTraffic::default();
            indices.iter().for_each(|&index| traffic.merge(rows[index].1));
            Server { identities: indices.iter().map(|&index| rows[index].0).collect(), traffic }
        };
        machines(self.servers.keys()).into_iter().map(server).collect()
    }
}

fn add_row<K: Default + Ord, V: Default>(
    rows: &mut BTreeMap<K, V>,
    key: K,
    value: &V,
    merge: fn(&mut V, &V),
) {
    let has_room = rows.len() < Fleet::MAX_ROWS || rows.contains_key(&key);
    merge(rows.entry(if has_room { key } else { K::default() }).or_default(), value);
}

/// As pairs, since the keys of a JSON object can only be text.
#[derive(Deserialize, Serialize)]
struct Stored {
    servers: Vec<(Identity, ServerTraffic)>,
    resolvers: Vec<(ResolverKey, ResolverTraffic)>,
}

impl From<Stored> for Fleet {
    fn from(Stored { servers, resolvers }: Stored) -> Self {
        // Merging puts the rows of an altered file in order, and within the limits.
        let mut fleet = Self::default();
        fleet.merge(&Self {
            servers: servers.into_iter().collect(),
            resolvers: resolvers.into_iter().collect(),
        });
        fleet
    }
}

impl From<Fleet> for Stored {
    fn from(Fleet { servers, resolvers }: Fleet) -> Self {
        Self { servers: servers.into_iter().collect(), resolvers: resolvers.into_iter().collect() }
    }
}
