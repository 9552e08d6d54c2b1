//! The flags that several commands share.

pub mod date;
pub mod forecast;
pub mod key_server;
pub mod listen;
pub mod values;
pub mod web;
