//! Rates of forecasts.

use dnsgauge_profile::{Counters, Profile};
use serde::Serialize;

use crate::Basis;

/// Something per second. It is unknown if the capture lacks a part of the traffic.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// Over the whole capture. For several servers, the sum of their means.
    pub mean: Option<f64>,
    /// In the busiest second.
    pub peak: Option<f64>,
    /// Whether the peak was counted, or scaled from what was.
    pub peak_basis: Basis,
}

impl Rate {
    pub(crate) const UNKNOWN: Self = Self { mean: None, peak: None, peak_basis: Basis::Estimated };

    /// The rate of some quantity. `total` is its sum, and `among` gives its amount in any counters.
    /// `is_measured` says that these are counts from the capture, and not a forecast.
    pub(crate) fn new(
        profile: &Profile,
        total: u64,
        among: &dyn Fn(&Counters) -> f64,
        is_measured: bool,
    ) -> Self {
        let rate = profile.per_second(total as f64, among);
        let is_measured = is_measured && !rate.is_peak_estimated;
        Self {
            mean: Some(rate.mean),
            peak: Some(rate.peak),
            peak_basis: match is_measured {
                _ if profile.inferred.is_some() => Basis::Assumed,
                true => Basis::Measured,
                false => Basis::Estimated,
            },
        }
    }

    pub(super) fn forget(&mut self) {
        (self.mean, self.peak) = (None, None);
    }
}
