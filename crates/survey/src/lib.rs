//! Finds the zone that holds a name, and asks its servers a few ordinary questions.
//!
//! | Module | Its job |
//! |---|---|
//! | `spelling` | Reads a name from what people paste |
//! | `resolv_conf` | Finds the system's resolvers |
//! | `lookup` | Asks the resolver for the zone, its DS RRset and its servers |
//! | `servers` | Asks each of the zone's addresses |
//! | `client` | Paces, bounds and lists every query |
//! | `sockets` | Sends one query, and waits for its response |
//!
//! This crate knows nothing of plans or forecasts.

mod client;
mod fault;
mod lookup;
mod question;
mod reply;
mod resolv_conf;
mod servers;
mod sockets;
mod spelling;

pub use client::{Client, MAX_QUERIES, SentQuery, TIMEOUTS_PER_NAME};
pub use fault::{Fault, NoReply};
pub use lookup::{Delegation, Validation};
pub use question::{Question, Topic};
pub use reply::Reply;
pub use resolv_conf::{RESOLV_CONF, resolvers_in};
pub use servers::{Answer, MAX_ADDRESSES, Sample, Server, ServerStatus, Survey};
pub use spelling::{SpellingError, read_name};
