//! The programs that a lab starts, and the configuration of each.

mod certificate;
mod key_server;
mod knot_resolver;
mod pdns_recursor;
pub mod probe;
mod process;
mod resolvers;
mod servers;
mod setting;
mod version;

pub use self::process::{Process, find};
pub use self::setting::ResolverSetting;
