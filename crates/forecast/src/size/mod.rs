//! What a plan does to the size and the delivery of each answer.

mod fit;
mod hurts;
mod leg;
mod remedy;
mod resize;
mod symmetric;

pub use fit::{Outcome, SizeModel, Truncation};
pub use hurts::Hurt;
pub(crate) use hurts::ZoneIndex;
pub use leg::LegForecast;
pub(crate) use leg::exchanges;
pub use remedy::{Remedy, Saving};
