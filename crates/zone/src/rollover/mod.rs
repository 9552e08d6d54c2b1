//! The steps that take a zone from one set of keys to another, and the waits between them.
//!
//! The order is the conservative one of RFC 6781 §4.1.4, and the waits are those of RFC 7583.

mod keys;
mod steps;
mod waits;

pub use self::keys::{Change, KeyChanges, RolledKey, Side};
pub use self::steps::{Action, Method, State, Step, steps};
pub use self::waits::{Term, Timing, largest_ttl};
