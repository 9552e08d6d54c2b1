//! One name of a zone, with its RRsets.

use dnsgauge_wire::{Name, NameBuf, RrSet, Type};

/// A name in a zone, with its RRsets.
#[derive(Clone, Debug)]
pub struct Node {
    owner: NameBuf,
    /// Whether the zone is authoritative for it.
    pub status: Status,
    /// The RRsets, sorted by [`RrSet::kind`].
    sets: Vec<RrSet>,
}

/// Whether a zone is authoritative for a name.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Status {
    /// The zone is authoritative for all its records.
    Authoritative,
    /// The name is a zone cut. The zone is authoritative only for its DS and NSEC records.
    Delegation,
    /// The name lies below a zone cut or a DNAME. Its addresses can only be glue.
    Occluded,
}

impl Status {
    /// Whether a signed zone signs this type at such a name (RFC 4035 §2.2).
    pub(crate) fn is_signed(self, rtype: Type) -> bool {
        match self {
            Self::Authoritative => rtype != Type::RRSIG,
            Self::Delegation => matches!(rtype, Type::DS | Type::NSEC),
            Self::Occluded => false,
        }
    }
}

impl Node {
    pub(crate) fn new(owner: NameBuf) -> Self {
        Self { owner, status: Status::Authoritative, sets: Vec::new() }
    }

    pub(crate) fn of_sorted(owner: NameBuf, status: Status, sets: Vec<RrSet>) -> Self {
        Self { owner, status, sets }
    }

    /// The owner name.
    pub fn name(&self) -> Name<'_> {
        self.owner.name()
    }

    /// All the RRsets, including those of RRSIGs.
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

    /// Adds an RRset, or replaces the one of the same kind.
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

    /// Keeps only the RRsets for which `kept` is true.
    pub fn retain(&mut self, kept: impl Fn(&RrSet) -> bool) {
        self.sets.retain(kept);
    }

    /// Removes all RRsets, and frees their memory.
    pub fn clear(&mut self) {
        self.sets = Vec::new();
    }

    /// Whether a signed zone signs this type here (RFC 4035 §2.2).
    pub fn is_signed(&self, rtype: Type) -> bool {
        self.status.is_signed(rtype)
    }

    /// Whether it holds only an NSEC3, so that its name does not exist (RFC 5155 §7.2.8).
    pub fn is_hashed(&self) -> bool {
        let is_of_nsec3 = |set: &RrSet| set.rtype == Type::NSEC3 || set.kind().1 == Type::NSEC3;
        !self.sets.is_empty() && self.sets.iter().all(is_of_nsec3)
    }
}
