//! The choices that a traffic forecast is made with.

use std::num::NonZeroU32;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Resolver};
use dnsgauge_software::{Configuration, StatedServer, Version};

use crate::{Adoption, Asking, Cancellation, LinkRate, Scope, SweepAxis, Thresholds};

/// The choices that can be made after a capture was read.
#[derive(Clone, Debug)]
pub struct Settings {
    /// The zones that change.
    pub scope: Scope,
    /// The share of those that do.
    pub adoption: Adoption,
    /// A setting to vary, and the plan to forecast at each of its values.
    pub sweep: Option<(SweepAxis, Plan)>,
    /// The number of its points, in place of the usual values.
    pub sweep_points: Option<usize>,
    /// Replaces the UDP limits that were observed.
    pub udp_limit: Option<Bytes>,
    /// How resolvers ask under the plans.
    pub asking: Asking,
    /// What verdicts go by.
    pub thresholds: Thresholds,
    /// The resolver's software, if it is known.
    pub resolver: Option<Resolver>,
    /// The authoritative server that the capture is of, if the user named it.
    pub server: Option<StatedServer>,
    /// Its version, if that is known.
    pub resolver_version: Option<Version>,
    /// How many cores the resolver or the server has, if the user said so.
    pub cores: Option<f64>,
    /// Whether the user named the Host.
    pub is_host_stated: bool,
    /// The limits that the operator's software runs with.
    pub configuration: Configuration,
    /// The multiple of today's traffic that the plans meet.
    pub growth: f64,
    /// The bandwidth that there is.
    pub link: Option<LinkRate>,
    /// The capture holds one packet in so many.
    pub sample_rate: Option<NonZeroU32>,
    /// Ends the forecast early.
    pub cancellation: Cancellation,
}

impl Default for Settings {
    fn default() -> Self {
        let (scope, udp_limit, thresholds, resolver) = Default::default();
        Self {
            scope,
            adoption: Adoption::default(),
            sweep: None,
            sweep_points: None,
            udp_limit,
            asking: Asking::default(),
            thresholds,
            resolver,
            cores: None,
            is_host_stated: false,
            configuration: Configuration::default(),
            growth: 1.0,
            link: None,
            server: None,
            resolver_version: None,
            sample_rate: None,
            cancellation: Cancellation::default(),
        }
    }
}
