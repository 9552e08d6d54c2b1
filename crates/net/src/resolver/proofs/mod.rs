//! What verified NSEC and NSEC3 records prove.

mod claim;
mod nsec;
mod nsec3;

use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet};

pub use self::claim::Claim;
use self::claim::Types;
use super::data::Security;
use super::work::Budget;

/// Checks a claim against the NSEC and NSEC3 records in `sets`, which were all verified for `zone`.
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
