//! What a plan does to the size and the delivery of each answer.

mod drops;
mod exchanges;
mod glue;
mod growth;
mod impact;
mod ladders;
mod leg;
mod mixes;
mod model;
mod optional;
mod outcome;
mod ranges;
mod rate_limit;
mod recognised;
mod remedy;
mod resize;
mod rules;
mod sending;
mod sk;
mod wire;

pub(crate) use exchanges::LegLayouts;
pub use impact::Impact;
pub use ladders::ASSUMED_ZONE_SIZES;
pub(crate) use ladders::{End, LadderModel, cached, is_leaf, ladder_of};
pub use leg::LegForecast;
pub use model::SizeModel;
pub use outcome::Outcome;
pub(crate) use outcome::exchanges;
pub use recognised::ServerGroup;
pub use remedy::{Remedy, Saving};
pub use rules::ServerRules;
pub(crate) use sending::Sending;
pub(crate) use wire::OnTheWire;
