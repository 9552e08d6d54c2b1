//! The catalogue of signature algorithms, the plans that are made from them, and their costs.
//!
//! To add an algorithm, add a row to this crate's `catalogue.toml`. That is enough for every
//! forecast of sizes. To sign, verify and time it too, add a back end in the signing crate, as its
//! `backends/mod.rs` describes.
//!
//! This crate knows nothing of DNS messages.

mod algorithm;
mod catalogue;
mod host;
mod ladder;
mod plan;
mod position;
mod safety;

pub use algorithm::{
    ASSUMED_LOCATION_BYTES, Algorithm, OUT_OF_BAND_PREFIX, PRIVATE_DNS, PRIVATE_KEY_FIELD,
    RSA_PRIVATE_FIELDS, Status,
};
pub use catalogue::{Catalogue, CatalogueError, NON_SIGNING, UnknownAlgorithm};
pub use host::{Cost, Figure, Host, HostError, Operation, Rate, RelativeCost, Source, TcpCost};
pub use ladder::{Ladder, LadderMode, LadderSettings};
pub use plan::{KeyScheme, Plan, PlanError};
pub use position::position;
pub use safety::{Safety, Standing, ZoneKey};
