//! The choices that a traffic forecast is made with.

use std::num::NonZeroU32;

use dnsgauge_profile::{Bytes, Resolver};
use dnsgauge_software::{StatedServer, Version};

use crate::{Scope, Thresholds};

/// The choices that can be made after a capture was read.
#[derive(Clone, Copy, Debug)]
pub struct Settings {
    /// The zones that change.
    pub scope: Scope,
    /// Replaces the UDP limits that were observed.
    pub udp_limit: Option<Bytes>,
    /// What verdicts go by.
    pub thresholds: Thresholds,
    /// The resolver's software, if it is known.
    pub resolver: Option<Resolver>,
    /// The authoritative server that the capture is of, if the user named it.
    pub server: Option<StatedServer>,
    /// Its version, if that is known.
    pub resolver_version: Option<Version>,
    /// How many cores the resolver has.
    pub cores: f64,
    /// The capture holds one packet in so many.
    pub sample_rate: Option<NonZeroU32>,
}

impl Default for Settings {
    fn default() -> Self {
        let (scope, udp_limit, thresholds, resolver) = Default::default();
        Self {
            scope,
            udp_limit,
            thresholds,
            resolver,
            cores: 1.0,
            server: None,
            resolver_version: None,
            sample_rate: None,
        }
    }
}
