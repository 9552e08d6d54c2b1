//! Probabilities with a lower and an upper bound.

use std::ops::Mul;

use dnsgauge_profile::{Span, Thousandths};

/// How many verifications an RRset is expected to cost, or one factor of that.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Chance {
    pub low: f32,
    pub estimate: f32,
    pub high: f32,
}

impl Chance {
    pub const NEVER: Self = Self::exactly(0.0);
    pub const ALWAYS: Self = Self::exactly(1.0);

    pub const fn exactly(value: f32) -> Self {
        Self { low: value, estimate: value, high: value }
    }

    /// The capture does not show whether it happens, so the bounds are 0 and 1.
    pub const fn undecided(estimate: f32) -> Self {
        Self { low: 0.0, estimate, high: 1.0 }
    }

    /// It happens unless another event does. That event has the probability `estimate`, and at most
    /// four times as much.
    pub fn unless(estimate: f32) -> Self {
        Self { low: (1.0 - 4.0 * estimate).max(0.0), estimate: 1.0 - estimate, high: 1.0 }
    }

    /// The bounds are half and twice the estimate.
    pub fn about(estimate: f32) -> Self {
        Self { low: estimate / 2.0, estimate, high: (estimate * 2.0).min(1.0) }
    }

    #[inline]
    pub fn span(self) -> Span {
        let [low, estimate, high] = [self.low, self.estimate, self.high].map(Thousandths::of);
        Span { low, estimate, high }
    }
}

impl From<bool> for Chance {
    fn from(happens: bool) -> Self {
        if happens { Self::ALWAYS } else { Self::NEVER }
    }
}

impl Mul for Chance {
    type Output = Self;

    #[inline]
    fn mul(self, other: Self) -> Self {
        Self {
            low: self.low * other.low,
            estimate: self.estimate * other.estimate,
            high: self.high * other.high,
        }
    }
}
