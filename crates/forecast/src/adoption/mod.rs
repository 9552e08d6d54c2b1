//! A plan that only a share of the signed zones follows.
//!
//! `queue` puts the zones in the order in which they change, once for all forecasts. A share takes
//! the front of that queue, so a larger share holds the zones of a smaller one. [`Reach`] then tells
//! each step of a forecast which [`Scope`] applies to a zone: the plan's own if the zone has changed,
//! and otherwise one that leaves it out.

mod queue;
mod reach;
mod split;

use dnsgauge_profile::Level;
use serde::Serialize;

pub(crate) use self::queue::Queue;
pub(crate) use self::reach::{Adopters, Reach};
pub(crate) use self::split::Stake;
use crate::model::Order;

/// Which of the signed zones change.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Adoption {
    /// The share, from 0 to 1. At 0 nothing changes. Above it, the zones nearer the root all do.
    pub share: f64,
    /// Which zones are first.
    pub order: Order,
}

impl Default for Adoption {
    fn default() -> Self {
        Self { share: 1.0, order: Order::Uniform }
    }
}

/// What a share comes to in one capture.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct AdoptedZones {
    /// The share and the order.
    #[serde(flatten)]
    pub adoption: Adoption,
    /// The depth of the zones that the share is of.
    pub level: Level,
    /// The signed zones of that depth that the capture shows and that may change.
    pub zones: u64,
    /// Those that change.
    pub zones_changed: u64,
    /// Their share of those zones' signed exchanges, on the upstream leg if that has any.
    pub exchanges_share: Option<f64>,
    /// The same, if the busiest zones were first.
    pub exchanges_share_if_popular: Option<f64>,
    /// How many of the busiest zones are ranked, if the Profile had no room for all. The others
    /// follow by lot, and both counts of zones are estimates.
    pub ranked_zones: Option<u64>,
}
