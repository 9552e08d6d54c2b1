//! The flags that several commands share.

pub mod forecast;
pub mod key_server;
pub mod ladders;
pub mod listen;
pub mod values;
pub mod web;
