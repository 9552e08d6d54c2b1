//! Bounded maps that forget what was not used lately.

mod expiring;
mod generations;
mod recently_used;

pub use expiring::ExpiringCache;
pub use generations::{Age, Generations};
pub use recently_used::RecentlyUsed;
