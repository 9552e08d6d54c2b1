//! Turns DNS messages into exchanges and a Profile, in one pass and in bounded memory.
//!
//! The messages come from `dnsgauge-capture`, so this crate never knows file formats. It knows
//! nothing of plans or costs either. One `pipeline` serves its three entry points: [`read`] for
//! files, [`Stream`] for live traffic, and [`Exchanges`] for an export.

mod connections;
mod dns;
mod export;
mod few;
mod live;
mod pairing;
mod pipeline;
mod read;
mod record;
mod settings;

pub use export::{Exchange, Exchanges};
pub use few::{AskedLayout, layouts};
pub use live::Stream;
pub use read::read;
pub use settings::ReadSettings;
