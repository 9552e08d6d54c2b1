//! One name of a zone, with its RRsets.

use dnsgauge_wire::{Name, NameBuf, RrSet, Type};

/// One name.
#[derive(Clone, Debug)]
pub struct Node {
    owner: NameBuf,
    /// What the zone may say about it.
    pub status: Status,
    /// In the order of their kinds.
    sets: Vec<RrSet>,
}

/// What a zone may say about a name.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Status {
    /// Everything.
    Authoritative,
    /// Only its DS, and that it is a zone cut.
    Delegation,
    /// Nothing: it lies below a cut or a DNAME, and its addresses are glue.
    Occluded,
}

impl Node {
    pub(crate) fn new(owner: NameBuf) -> Self {
        Self { owner, status: Status::Authoritative, sets: Vec::new() }
    }

    /// Its name.
    pub fn name(&self) -> Name<'_> {
        self.owner.name()
    }

    /// All its RRsets, with those of RRSIGs.
    pub fn sets(&self) -> &[RrSet] {
        &self.sets
    }

    /// The RRset of a type.
    pub fn get(&self, rtype: Type) -> Option<&RrSet> {
        self.sets.iter().find(|set| set.rtype == rtype)
    }

    /// The RRSIGs over a type.
    pub fn signatures(&self, rtype: Type) -> Option<&RrSet> {
        self.sets.iter().find(|set| set.rtype == Type::RRSIG && set.kind().1 == rtype)
    }

    /// Adds an RRset, in place of any of its kind.
    pub fn put(&mut self, set: RrSet) {
        match self.sets.binary_search_by_key(&set.kind(), RrSet::kind) {
            Ok(at) => self.sets[at] = set,
            Err(at) => {
                // Zones have millions of nodes, so none gets spare room.
                self.sets.reserve_exact(1);
                self.sets.insert(at, set);
            }
        }
    }

    /// Drops the RRsets that are not `kept`.
    pub fn retain(&mut self, kept: impl Fn(&RrSet) -> bool) {
        self.sets.retain(kept);
    }

    /// Whether a signed zone signs this type here (RFC 4035 §2.2).
    pub fn is_signed(&self, rtype: Type) -> bool {
        match self.status {
            Status::Authoritative => rtype != Type::RRSIG,
            Status::Delegation => matches!(rtype, Type::DS | Type::NSEC),
            Status::Occluded => false,
        }
    }

    /// Whether it holds only an NSEC3, so that its name does not exist (RFC 5155 §7.2.8).
    pub fn is_hashed(&self) -> bool {
        let is_of_nsec3 = |set: &RrSet| set.rtype == Type::NSEC3 || set.kind().1 == Type::NSEC3;
        !self.sets.is_empty() && self.sets.iter().all(is_of_nsec3)
    }
}
