//! Reads the text that operators keep: tables, counters, statistics, query logs and signer logs.
//!
//! This crate knows nothing of files, models or costs.

mod clock;
mod counts;
mod error;
mod lines;
mod queries;
pub mod rssac002;
mod series;
mod signer;
mod table;
mod warning;

pub use counts::{CounterKind, read_counts};
pub use error::{CellProblem, LineProblem, TextError};
pub use lines::for_each_line;
pub use queries::{LineCounts, QueryLog};
pub use series::{read_series, read_tlds};
pub use signer::{SignerLogFormat, read_signer_log};
pub use warning::{LogWarning, Parsed};
