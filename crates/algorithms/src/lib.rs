//! The catalogue of signature algorithms, and the plans that are made from them.
//!
//! This crate knows nothing of DNS messages.

mod algorithm;
mod catalogue;
mod plan;
mod text;

pub use algorithm::{Algorithm, Status};
pub use catalogue::{Catalogue, CatalogueError, NON_SIGNING, UnknownAlgorithm};
pub use plan::{KeyScheme, Plan, PlanError};
pub use text::decode_text;
