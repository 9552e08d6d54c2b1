//! The flags that several commands share.

pub mod adoption;
pub mod forecast;
pub mod key_server;
pub mod ladders;
pub mod listen;
mod roads;
pub mod values;
pub mod web;
