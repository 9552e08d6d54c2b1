//! What each command's report says.

mod algorithms;
mod analysis;
mod plans;
mod traffic;

pub use algorithms::AlgorithmList;
