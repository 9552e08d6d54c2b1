//! What each command's report says.

mod algorithms;
mod analysis;
mod cpu;
mod plans;
mod traffic;

pub use algorithms::AlgorithmList;
