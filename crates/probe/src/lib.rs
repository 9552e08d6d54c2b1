//! Measures whose resolvers validate an algorithm, and whose fail on it (Huston and Damas, 2020).
//!
//! A *campaign* is a zone with a server that logs what it is asked. A *trial* is one user's set of
//! fresh names in that zone. A *case* is one way of signing those names: with an algorithm under
//! test, padded, stripped, or with an algorithm that no resolver knows, as a control. Each case has
//! a validly and a badly signed name.
//!
//! This crate knows nothing of the lab or of files.

mod class;
pub mod client;
mod event;
mod names;
pub mod report;
pub mod server;
mod trial;

pub use self::class::Class;
pub use self::event::{BadLine, Event, EventKind, LOG_START};
pub use self::names::{
    BASELINE, Label, PADDED, POST_QUANTUM, STRIPPED, Subject, TrialId, UNASSIGNED, USUAL_ALGORITHMS,
};
pub use self::trial::SetAside;
