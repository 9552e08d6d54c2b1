//! How long ago a resolver last got a signed answer from a zone.

use std::time::Duration;

use serde::{Deserialize, Serialize};

/// What lies between a signed answer and the one before it, from the same zone to the same resolver.
///
/// Each pair of a resolver and a zone has a clock that is set at random. A period is named if that
/// clock began a new one between the two answers, and no longer one. So anything that happens once in
/// each period falls between them as often as it really would, and a busy pair has few such answers,
/// which keeps the number of layouts down.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs, reason = "the periods are named by their lengths")]
pub enum LastAnswer {
    /// It is not followed for stubs, keys, transfers and truncated replies, nor in older Profiles.
    #[default]
    Unrecorded,
    /// No period has begun since.
    Recent,
    FiveMinutes,
    HalfHour,
    Hour,
    ThreeHours,
    HalfDay,
    Day,
    Week,
    /// The capture shows no earlier answer to this address, but one to another of its IPv4 /24.
    ToNeighbour,
    /// The capture shows no earlier answer.
    Never,
}

impl LastAnswer {
    /// The periods with their lengths. Each is a multiple of the one before it.
    pub const PERIODS: [(Self, Duration); 7] = [
        (Self::FiveMinutes, Duration::from_secs(300)),
        (Self::HalfHour, Duration::from_secs(1800)),
        (Self::Hour, Duration::from_secs(3600)),
        (Self::ThreeHours, Duration::from_secs(3 * 3600)),
        (Self::HalfDay, Duration::from_secs(12 * 3600)),
        (Self::Day, Duration::from_secs(86_400)),
        (Self::Week, Duration::from_secs(7 * 86_400)),
    ];

    /// The length of the period that it names, if it names one.
    pub fn period(self) -> Option<Duration> {
        Self::PERIODS.into_iter().find(|it| it.0 == self).map(|it| it.1)
    }
}
