//! An authoritative server and a validating resolver, for experiments.
//!
//! `server` and `resolver` get messages, time and randomness as arguments. Only `sockets` does I/O.

pub mod resolver;
pub mod server;
pub mod sockets;
