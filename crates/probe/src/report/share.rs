//! A share of users, with its confidence interval.

use dnsgauge_statistics::{Z_95, wilson_interval};
use serde::Serialize;

/// A share of users, with its 95% confidence interval. The interval is widened to allow for users
/// whose class is uncertain.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Share {
    /// As counted.
    pub share: f64,
    /// The lower end.
    pub low: f64,
    /// The upper end.
    pub high: f64,
}

impl Share {
    /// Uses Wilson's interval, which stays valid near 0 and 1. Returns `None` without users.
    pub(super) fn of(part: u64, whole: u64) -> Option<Self> {
        let [low, high] = wilson_interval(part as f64, whole as f64, Z_95);
        let low = if part == 0 { 0.0 } else { low };
        let high = if part == whole { 1.0 } else { high };
        let share = part as f64 / whole as f64;
        (whole > 0).then_some(Self { share, low, high })
    }
}
