//! Where live traffic was cut into intervals.
//!
//! An interval also counts what the one before left unfinished, such as queries in flight. Their
//! seconds are only whole in a sum that has both intervals.

use std::collections::BTreeMap;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::Timestamp;

/// Beyond this many, the latest are forgotten.
const MAX_SEAMS: usize = 4096;

/// A query is left over for at most this long. Within so many seconds it is likely to be answered.
const LONGEST_LEFTOVER: Duration = Duration::from_secs(60);
const IN_FLIGHT_SECONDS: u64 = 2;

/// The cuts of which a Profile has only one side, each at the last response before it.
///
/// An interval counts 1 where it begins and -1 where it ends, so neighbours cancel in any order.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Vec<(Timestamp, i32)>", into = "Vec<(Timestamp, i32)>")]
pub struct Seams(BTreeMap<Timestamp, i32>);

impl Seams {
    /// Those of an interval that continues from one cut, and that another ends.
    pub fn of(begins: Option<Timestamp>, ends: Option<Timestamp>) -> Self {
        let sides = [begins.map(|at| (at, 1)), ends.map(|at| (at, -1))];
        Vec::from_iter(sides.into_iter().flatten()).into()
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        other.0.iter().for_each(|(&at, &count)| self.add(at, count));
    }

    /// When a stretch of counters was really captured from, if it starts with leftovers.
    pub(crate) fn beginning(&self, start: Timestamp, end: Timestamp) -> Option<Timestamp> {
        let (&at, &count) = self.0.range(start..end.min(start.after(LONGEST_LEFTOVER))).next()?;
        (count > 0).then_some(at)
    }

    /// Whether a second holds queries that were in flight, but not the responses of its own time.
    pub(crate) fn has_leftovers(&self, second: u64) -> bool {
        let later = self.0.range(Timestamp::new(second, 0)..);
        later.take_while(|it| it.0.second() <= second + IN_FLIGHT_SECONDS).any(|it| *it.1 > 0)
    }

    fn add(&mut self, at: Timestamp, count: i32) {
        let sum = self.0.remove(&at).unwrap_or(0).saturating_add(count);
        self.0.extend((sum != 0).then_some((at, sum)));
        if self.0.len() > MAX_SEAMS {
            self.0.pop_last();
        }
    }
}

impl From<Vec<(Timestamp, i32)>> for Seams {
    fn from(sides: Vec<(Timestamp, i32)>) -> Self {
        let mut seams = Self::default();
        sides.into_iter().for_each(|(at, count)| seams.add(at, count));
        seams
    }
}

impl From<Seams> for Vec<(Timestamp, i32)> {
    fn from(seams: Seams) -> Self {
        seams.0.into_iter().collect()
    }
}
