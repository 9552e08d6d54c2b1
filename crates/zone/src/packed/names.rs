//! What a packed zone knows of each name without reading its records.

use dnsgauge_wire::{Name, Type};

use super::records::{Place, Run};
use crate::node::Status;

/// One name of a zone.
#[derive(Clone, Copy)]
pub(crate) struct Entry {
    /// Its run. An empty non-terminal has that of a name below it.
    pub(super) place: Place,
    pub types: Types,
    pub status: Status,
    /// The number of its labels.
    pub labels: u8,
    /// The number of labels at its end that the name before it has too.
    pub shared_labels: u8,
}

/// Which types a name has, of those that shape a zone.
#[derive(Clone, Copy, Eq, PartialEq)]
pub(crate) struct Types(u16);

impl Types {
    pub const NS: Self = Self(1);
    pub const DS: Self = Self(1 << 1);
    pub const DNAME: Self = Self(1 << 2);
    const OTHER_DATA: Self = Self(1 << 3);
    pub const NSEC: Self = Self(1 << 4);
    pub const NSEC3: Self = Self(1 << 5);
    pub const NSEC3PARAM: Self = Self(1 << 6);
    const RRSIG_OF_NSEC3: Self = Self(1 << 7);
    const OTHER_RRSIG: Self = Self(1 << 8);

    pub const NONE: Self = Self(0);
    pub const RRSIG: Self = Self(Self::RRSIG_OF_NSEC3.0 | Self::OTHER_RRSIG.0);
    pub const OF_DELEGATION: Self = Self(Self::NS.0 | Self::DS.0);
    /// All that no signer makes.
    pub const DATA: Self = Self(Self::OF_DELEGATION.0 | Self::DNAME.0 | Self::OTHER_DATA.0);
    const OF_HASHED_NAME: Self = Self(Self::NSEC3.0 | Self::RRSIG_OF_NSEC3.0);

    /// The class of an RRset with this type, and for RRSIGs this covered type.
    pub fn of(kind: (Type, Type)) -> Self {
        match kind {
            (Type::NS, _) => Self::NS,
            (Type::DS, _) => Self::DS,
            (Type::DNAME, _) => Self::DNAME,
            (Type::NSEC, _) => Self::NSEC,
            (Type::NSEC3, _) => Self::NSEC3,
            (Type::NSEC3PARAM, _) => Self::NSEC3PARAM,
            (Type::RRSIG, Type::NSEC3) => Self::RRSIG_OF_NSEC3,
            (Type::RRSIG, _) => Self::OTHER_RRSIG,
            _ => Self::OTHER_DATA,
        }
    }

    pub fn has(self, any: Self) -> bool {
        self.0 & any.0 != 0
    }

    pub fn has_only(self, these: Self) -> bool {
        self.0 & !these.0 == 0
    }

    pub(super) fn keep(&mut self, these: Self) {
        self.0 &= these.0;
    }
}

impl Entry {
    /// Describes a run. Its status is left to [`complete`].
    pub(super) fn new(place: Place, run: Run<'_>, before: Option<Name<'_>>) -> Self {
        let types = run.records().fold(0, |all, record| all | Types::of(record.kind()).0);
        let shared = before.and_then(|before| common_ancestor(run.owner, before));
        Self {
            place,
            types: Types(types),
            status: Status::Authoritative,
            labels: run.owner.labels() as u8,
            shared_labels: shared.map_or(0, |name| name.labels() as u8),
        }
    }
}

fn common_ancestor<'a>(mut one: Name<'a>, mut other: Name<'_>) -> Option<Name<'a>> {
    while one != other {
        match one.wire().len() >= other.wire().len() {
            true => one = one.parent()?,
            false => other = other.parent()?,
        }
    }
    Some(one)
}

/// Works out the empty non-terminals, and the status of each name. The entries are in canonical
/// order, and those without records are dropped. There are about `count` of them.
pub(super) fn complete(entries: impl Iterator<Item = Entry>, count: usize) -> Vec<Entry> {
    let mut all: Vec<Entry> = Vec::with_capacity(count + count / 64);
    let (mut cut, mut shared) = (None::<usize>, u8::MAX);
    for mut entry in entries {
        shared = shared.min(entry.shared_labels);
        if entry.types == Types::NONE {
            continue;
        }
        cut = cut.filter(|&at| shared >= all[at].labels);
        // A DNAME at the apex does not occlude the zone's own NSEC3 records.
        let is_hashed = entry.types.has_only(Types::OF_HASHED_NAME);
        let is_occluded = cut.is_some() && !(cut == Some(0) && is_hashed);
        entry.status = if is_occluded { Status::Occluded } else { Status::Authoritative };
        let is_apex = all.is_empty();
        while !is_apex && shared + 1 < entry.labels {
            all.push(Entry {
                types: Types::NONE,
                labels: shared + 1,
                shared_labels: shared,
                ..entry
            });
            shared += 1;
        }
        let is_cut = !is_occluded && !is_apex && entry.types.has(Types::NS);
        if is_cut {
            entry.status = Status::Delegation;
        }
        if is_cut || !is_occluded && entry.types.has(Types::DNAME) {
            cut = Some(all.len());
        }
        all.push(Entry { shared_labels: shared, ..entry });
        shared = u8::MAX;
    }
    all
}
