//! What verified NSEC and NSEC3 records prove.

mod nsec;
mod nsec3;

use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, Type, types_in};

use super::Security;
use super::work::Budget;

/// What a response says of a name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Claim {
    NoName,
    NoData(Type),
    /// Its data comes from the wildcard below its ancestor of this many labels.
    Wildcard(usize),
}

/// Judges a claim by the proofs among `sets`, all of which `zone` signed.
pub fn check(
    claim: Claim,
    sets: &[ReceivedRrSet],
    zone: Name<'_>,
    name: Name<'_>,
    rounds: &mut Budget,
) -> Result<Security, ExtendedError> {
    match nsec::proves(claim, sets, name) {
        true => Ok(Security::Secure),
        false => nsec3::check(claim, sets, zone, name, rounds),
    }
}

/// Whether a proof that a name has no DS also shows that it is a zone cut (RFC 6840 §4.4).
pub fn is_cut(
    sets: &[ReceivedRrSet],
    name: Name<'_>,
    rounds: &mut Budget,
) -> Result<bool, ExtendedError> {
    let types = match nsec::types_at(sets, name) {
        None => nsec3::types_at(sets, name, rounds)?,
        found => found,
    };
    Ok(types.is_some_and(Types::is_cut))
}

/// The bitmap of a name.
#[derive(Clone, Copy)]
struct Types<'a>(&'a [u8]);

impl Types<'_> {
    fn has(self, rtype: Type) -> bool {
        types_in(self.0).any(|listed| listed == rtype)
    }

    fn is_cut(self) -> bool {
        self.has(Type::NS) && !self.has(Type::SOA)
    }

    /// Whether its zone has no say about the names below it (RFC 6840 §4.1).
    fn ends_zone(self) -> bool {
        self.is_cut() || self.has(Type::DNAME)
    }

    /// Only the parent's side of a cut denies a DS, and only the child's anything else.
    fn denies(self, name: Name<'_>, rtype: Type) -> bool {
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
