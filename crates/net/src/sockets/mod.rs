//! The sockets under the server and the resolver.
//!
//! Systems differ in `udp`, `listener` and `shortage`. Everything else is the same on all of them.

mod blocking;
mod listener;
mod random;
mod run;
mod service;
mod shortage;
mod tcp;
mod udp;
mod upstream;

pub use self::blocking::exchange_over_tcp;
pub use self::listener::{ListenError, Listener};
pub use self::random::fill_random;
pub use self::run::{Responder, Sites, run_resolver, run_server, spawn_metrics};
pub use self::tcp::TcpLimits;
pub use self::upstream::Upstream;
