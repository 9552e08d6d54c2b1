//! Bounded maps that forget what was not used lately.

mod expiring;
mod generations;

pub use expiring::ExpiringCache;
pub use generations::{Age, Generations};
