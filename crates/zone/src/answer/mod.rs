//! What an authoritative server answers to a question about a zone.
//!
//! `lookup` follows the algorithm of RFC 1034, and `proofs` adds the NSEC or NSEC3 records. Both
//! collect RRsets in a `builder`, and find them through the indexes of `authority` and `chain`.

mod authority;
mod builder;
mod chain;
mod lookup;
mod proofs;
mod types;

pub use self::authority::Authority;
pub use self::types::{Answer, Ending, Item, Owner, Style};
