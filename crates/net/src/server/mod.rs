//! An authoritative server.

mod online;
mod sk;
mod write;
mod zones;

pub use self::online::{OnlineSigner, compact_nsec};
pub use self::zones::{AddError, Server};
