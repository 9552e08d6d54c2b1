//! What each DNS server and resolver does, as rows of data, and how to recognise it in a capture.
//!
//! | To add or change | Edit |
//! |---|---|
//! | A server, or a release of one that behaves differently | A row in `servers.rs` |
//! | How a resolver truncates responses to its clients | A row in `servers.rs` |
//! | How a resolver queries, or which RRsets it verifies | A row in `resolvers.rs` |
//! | A program's default limits on connections and caches | A row in `limits/defaults.rs` |
//! | A setting that an operator can state | A row in `configuration/settings.rs` |
//! | What a program's work costs in CPU time | Its rows in `costs.rs` |
//! | A new kind of rule for full responses | A field in `rules.rs`, applied in `fit.rs` |
//!
//! This crate knows nothing of plans, files or packets. The evidence that it judges is in a Profile.

mod configuration;
mod costs;
mod fit;
mod limits;
mod program;
mod rate_limit;
mod recognise_resolver;
mod recognise_server;
mod resolvers;
mod rules;
mod servers;
mod stated;
mod version;

pub use configuration::{Configuration, ConfigurationError, ConfigurationFiles, SettingError};
pub use costs::{Costs, CryptoLibrary};
pub use fit::{Part, Reply, Room};
pub use limits::{CacheOverhead, Change, Limit, Limits, Line, Reuse, Slots, WhenFull};
pub use program::Program;
pub use rate_limit::{RateBucket, SmoothedRate};
pub use recognise_resolver::Recognition;
pub use recognise_server::Candidates;
pub use resolvers::{ResolverSoftware, Verifying};
pub use rules::{Glue, Overflow, Rules, Truncation};
pub use servers::{EarlierReleases, SERVERS, Server};
pub use stated::{StatedServer, UnknownServer};
pub use version::{Version, VersionError};
