//! The servers and resolvers that a Profile's traffic came from.
//!
//! Merging only adds rows that have equal keys, so it gives the same result in any order. Which
//! rows are one machine is worked out when they are read.

mod identity;
mod independent;
mod pairing;
mod rates;
mod resolvers;
mod servers;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

pub use self::identity::Identity;
pub use self::pairing::Pairing;
pub use self::rates::PerSecond;
use self::resolvers::ResolverKey;
pub use self::resolvers::{ResolverInView, ResolverTraffic};
use self::servers::ServerTraffic;
use crate::{PerLeg, Profile};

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

    /// Adds one resolver of a capture.
    pub fn add_resolver(&mut self, identity: Identity, traffic: &ResolverTraffic) {
        let key = ResolverKey::new(identity, traffic);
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

impl Profile {
    /// Says that all of this traffic is one capture of one server. `sampled` is the sum of the parts
    /// of it in which many queries and many responses are unpaired.
    pub fn set_server(&mut self, identity: Identity, sampled: PerLeg<Pairing>) {
        if self.timeline.buckets().next().is_some() {
            self.fleet.servers = [(identity, ServerTraffic::of(self, sampled))].into();
        }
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
