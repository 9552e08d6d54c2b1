//! A zone that is indexed for lookups.

use std::hash::BuildHasher;

use dnsgauge_wire::{Name, Type};
use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::chain::Chain;
use super::lookup::{Lookup, answer};
use super::types::{Answer, Style};
use crate::node::Node;
use crate::zone::Zone;

/// The data of an authoritative server: a zone, with indexes of its names and of its NSEC or NSEC3
/// chain.
pub struct Authority {
    zone: Zone,
    by_name: HashTable<u32>,
    hasher: RandomState,
    chain: Chain,
}

impl Authority {
    /// Indexes a zone.
    pub fn new(zone: Zone) -> Self {
        let (hasher, mut by_name) =
            (RandomState::default(), HashTable::with_capacity(zone.nodes.len()));
        let hash = |&at: &u32| hasher.hash_one(zone.nodes[at as usize].name());
        for at in (0..zone.nodes.len() as u32).filter(|&at| !zone.nodes[at as usize].is_hashed()) {
            by_name.insert_unique(hash(&at), at, hash);
        }
        Self { chain: Chain::of(&zone), zone, by_name, hasher }
    }

    /// The zone.
    pub fn zone(&self) -> &Zone {
        &self.zone
    }

    /// Answers a question about a name in the zone.
    pub fn answer<'a>(&'a self, name: Name<'a>, rtype: Type, style: Style) -> Answer<'a> {
        answer(self, name, rtype, style)
    }

    /// Finds the node of a name.
    pub fn node(&self, name: Name<'_>) -> Option<&Node> {
        let node = |&at: &u32| &self.zone.nodes[at as usize];
        self.by_name.find(self.hasher.hash_one(name), |at| node(at).name() == name).map(node)
    }
}

impl Lookup for Authority {
    fn apex(&self) -> &Node {
        self.zone.apex()
    }

    fn node(&self, name: Name<'_>) -> Option<&Node> {
        Self::node(self, name)
    }

    fn has_nsec3(&self) -> bool {
        matches!(self.chain, Chain::Nsec3(..))
    }

    fn link(&self, name: Name<'_>) -> Option<(&Node, bool)> {
        let (at, is_match) = self.chain.link(&self.zone, name)?;
        Some((&self.zone.nodes[at as usize], is_match))
    }
}
