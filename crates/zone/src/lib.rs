//! Zones: their text, their NSEC and NSEC3 chains, the answers from them, and their sizes.
//!
//! This crate makes and checks no signature, so it builds without any signing library. It knows
//! nothing of files, sockets or the clock.

mod anomalies;
pub mod answer;
pub mod dnssec;
mod node;
pub mod out_of_band;
mod packed;
pub mod rollover;
pub mod sizes;
pub mod text;
mod zone;

pub use anomalies::{Anomaly, AnomalyKind};
pub use node::{Node, Status};
pub use packed::{Counts, PackedZone, Records};
pub use zone::{Zone, ZoneError};
