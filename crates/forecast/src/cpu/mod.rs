//! A resolver's verifications, and the CPU that a resolver's or a server's traffic takes.

mod busy_seconds;
pub mod caveats;
mod ladders;
mod load;
mod other_work;
mod own_exchanges;
mod prices;
mod range;
mod resolvers;
mod signatures;
mod verifications;

pub(crate) use self::busy_seconds::BusySeconds;
pub(crate) use self::load::CpuModel;
pub use self::load::{Cpu, Shares};
pub(crate) use self::other_work::OtherWork;
pub use self::other_work::UNIT_OF_WORK;
pub(crate) use self::prices::{Bill, Prices};
pub use self::prices::{HostInUse, UsedRate, algorithm_of};
pub use self::range::Range;
pub use self::resolvers::{ResolverSummary, SoftwareBasis, recognised_resolver};
pub(crate) use self::signatures::SignatureCosts;
pub use self::verifications::{Part, Verifications};
