//! What a response claims about a name, and the type bitmaps that can support the claim.

use dnsgauge_wire::{Name, Type, types_in};

/// What a response claims about a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    NoName,
    NoData(Type),
    /// Its data comes from the wildcard below its ancestor of this many labels.
    Wildcard(usize),
}

/// The type bitmap of an NSEC or NSEC3 record.
#[derive(Clone, Copy)]
pub struct Types<'a>(pub &'a [u8]);

impl Types<'_> {
    pub fn has(self, rtype: Type) -> bool {
        types_in(self.0).any(|listed| listed == rtype)
    }

    pub fn is_cut(self) -> bool {
        self.has(Type::NS) && !self.has(Type::SOA)
    }

    /// Whether the zone is not authoritative for the names below this one (RFC 6840 §4.1).
    pub fn ends_zone(self) -> bool {
        self.is_cut() || self.has(Type::DNAME)
    }

    /// Whether the bitmap proves that a type is absent. At a zone cut, only the parent's record can
    /// prove that for DS, and only the child's for any other type.
    pub fn denies(self, name: Name<'_>, rtype: Type) -> bool {
        let is_right_side = match rtype {
            Type::DS => !self.has(Type::SOA) || name == Name::ROOT,
            _ => !self.is_cut(),
        };
        let is_data = |listed| !matches!(listed, Type::RRSIG | Type::NSEC | Type::NXNAME);
        let has_it =
            if rtype == Type::ANY { types_in(self.0).any(is_data) } else { self.has(rtype) };
        is_right_side && !has_it && !self.has(Type::CNAME)
    }
}
