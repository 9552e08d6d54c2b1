//! What a plan does to the size and the delivery of each answer.

mod drops;
mod exchanges;
mod glue;
mod growth;
mod impact;
mod leg;
mod model;
mod optional;
mod outcome;
mod ranges;
mod rate_limit;
mod recognised;
mod remedy;
mod resize;
mod rules;
mod sk;
mod wire;

pub(crate) use exchanges::LegLayouts;
pub use impact::Impact;
pub use leg::LegForecast;
pub use model::SizeModel;
pub use outcome::Outcome;
pub(crate) use outcome::exchanges;
pub use recognised::ServerGroup;
pub use remedy::{Remedy, Saving};
pub(crate) use resize::resized;
pub use rules::ServerRules;
pub(crate) use wire::OnTheWire;
