//! Sizes and times.

use std::iter::Sum;
use std::ops::{Add, AddAssign, Mul, Sub};
use std::time::Duration;

use serde::{Deserialize, Serialize};

/// The size of a DNS message or a part of one, without IP, UDP and TCP framing.
///
/// Forecasts can exceed 65,535. Arithmetic saturates, so that absurd input stays absurdly large.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub struct Bytes(pub u32);

impl Bytes {
    /// The limit without EDNS (RFC 1035 §4.2.1), and the least with it (RFC 6891 §6.2.3).
    pub const CLASSIC_UDP: Self = Self(512);
    /// The UDP limit that servers ship with.
    pub const DEFAULT_UDP: Self = Self(1232);
    /// The most that the length prefix of TCP can announce (RFC 1035 §4.2.2).
    pub const MAX_MESSAGE: Self = Self(65_535);

    /// The size of something that is held in memory.
    pub fn of(length: usize) -> Self {
        Self(u32::try_from(length).unwrap_or(u32::MAX))
    }

    /// The size as a count, for totals.
    pub fn count(self) -> u64 {
        self.0.into()
    }
}

impl Add for Bytes {
    type Output = Self;
    fn add(self, other: Self) -> Self {
        Self(self.0.saturating_add(other.0))
    }
}

impl AddAssign for Bytes {
    fn add_assign(&mut self, other: Self) {
        *self = *self + other;
    }
}

impl Sub for Bytes {
    type Output = Self;
    fn sub(self, other: Self) -> Self {
        Self(self.0.saturating_sub(other.0))
    }
}

impl Mul<u16> for Bytes {
    type Output = Self;
    fn mul(self, times: u16) -> Self {
        Self(self.0.saturating_mul(times.into()))
    }
}

impl Sum for Bytes {
    fn sum<I: Iterator<Item = Self>>(sizes: I) -> Self {
        sizes.fold(Self(0), Add::add)
    }
}

/// Microseconds since 1970 in UTC.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Timestamp(u64);

impl Timestamp {
    /// The end of the 32-bit seconds of pcap, in 2106. Later times are damage, and are clamped.
    pub const MAX: Self = Self(u32::MAX as u64 * 1_000_000 + 999_999);

    /// A time from its parts.
    pub fn new(second: u64, micros: u64) -> Self {
        Self(second.saturating_mul(1_000_000).saturating_add(micros)).min(Self::MAX)
    }

    /// The whole seconds since 1970.
    pub fn second(self) -> u64 {
        self.0 / 1_000_000
    }

    /// The microseconds since 1970.
    pub fn micros(self) -> u64 {
        self.0
    }

    /// The time between two moments, whichever came first.
    pub fn distance(self, other: Self) -> Duration {
        Duration::from_micros(self.0.abs_diff(other.0))
    }

    /// The moment that comes `wait` later.
    pub fn after(self, wait: Duration) -> Self {
        Self(self.0.saturating_add(wait.as_micros() as u64))
    }
}
