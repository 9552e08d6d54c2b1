//! Where the resolver meets SK-DNSSEC. The protocol itself is in `dnsgauge_sk`.

mod bootstrap;
mod tickets;

pub use self::bootstrap::drop_unproven_bootstrap_keys;
