//! What an authoritative server answers to a question about a zone.
//!
//! `lookup` follows the algorithm of RFC 1034, and `proofs` adds the NSEC or NSEC3 records. Both
//! collect RRsets in a `builder`, and find them through a `Lookup`. That of a server is
//! `authority`, with the index in `chain`.

mod authority;
mod builder;
mod chain;
mod lookup;
mod proofs;
mod types;

pub use self::authority::Authority;
pub(crate) use self::lookup::{Lookup, answer};
pub use self::types::{Answer, Ending, Item, Owner, Style};
