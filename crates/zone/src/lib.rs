//! Zones: their text, keys, signatures, denial and answers.
//!
//! Names and record data stay in wire form, and one table says what each type holds. This crate
//! knows nothing of files, sockets or the clock.

pub mod answer;
pub mod dnssec;
mod name;
mod rdata;
mod record;
pub mod sizes;
pub mod text;
mod zone;

pub use name::{Name, NameBuf};
pub use rdata::{Type, bitmap, types_in};
pub use record::{Record, RrSet};
pub use zone::{Node, Status, Zone, ZoneError};
