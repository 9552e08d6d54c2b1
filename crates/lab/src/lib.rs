//! A real DNS hierarchy in private namespaces, and experiments in it.
//!
//! This crate measures. It knows nothing of how forecasts are made, so that it can check them.
//! Namespaces exist only on Linux, so on other systems the crate is empty.
#![cfg(target_os = "linux")]

mod dnsperf;
mod error;
pub mod experiment;
pub mod hierarchy;
mod lab;
mod names;
mod network;
mod open_loop;
mod programs;
mod sandbox;
mod setup;
mod stub;

pub use self::error::LabError;
pub use self::lab::Lab;
pub use self::network::PacketCounts;
pub use self::open_loop::Lookups;
pub use self::programs::ResolverSetting;
pub use self::sandbox::{Entered, Sandbox};
pub use self::setup::{KeySetup, KeyTransport, ResolverKind, ServerKind, Setup, Tuning};
pub use self::stub::{Question, Totals};
