//! Who validates an algorithm, and who breaks on it (Huston and Damas, 2020).
//!
//! A **trial** is one user's set of fresh names. A **case** is one way of signing them: an algorithm,
//! or the padded or the stripped one. This crate knows nothing of the lab or of files.

pub mod client;
mod event;
mod names;
pub mod report;
pub mod server;
mod trial;

pub use self::event::{BadLine, Event, LOG_START, What};
pub use self::names::{
    BASELINE, Label, PADDED, POST_QUANTUM, STRIPPED, Subject, TrialId, USUAL_ALGORITHMS,
};
pub use self::trial::{Class, SetAside};
