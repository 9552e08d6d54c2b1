//! How each DNS server fits an answer into a message, and how to tell the servers apart.
//!
//! `table` has one row for each software, `fit` applies a row's rules, and `recognise` finds the rows
//! that agree with a server's replies. This crate knows nothing of plans, files or traffic.

mod fit;
mod recognise;
mod table;
mod version;

pub use fit::{Part, Reply, Room};
pub use recognise::{Candidates, StatedServer, UnknownServer};
pub use table::{EarlierReleases, Glue, Overflow, Rules, SERVERS, Server, Truncation};
pub use version::{Version, VersionError};
