//! When each server was captured, and how much it did.

use serde::{Deserialize, Serialize};

use super::pairing::Pairings;
use crate::timeline::MAX_SILENCE;
use crate::{Counter, Counters, Leg, Metric, Timeline, Timestamp};

/// Beyond this many stretches of one server, the shortest silences count as captured time.
const MAX_STRETCHES: usize = 1000;

/// A rotated file starts within this many seconds of the end of the one before or, on a quiet
/// server, within this many times the mean distance of its messages, which come in bursts.
const ROTATION: (f64, f64) = (0.05, 100.0);

/// A pause of this many times the mean length of a server's rotated files is one missing file.
const MISSING_FILE: std::ops::Range<f64> = 0.5..1.5;

/// The traffic of one server.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub(super) struct ServerTraffic {
    /// In order, and parted as [`Timeline::stretches`] are.
    pub stretches: Vec<(Timestamp, Timestamp)>,
    pub totals: Counters,
    /// The files or intervals that it was read from.
    captures: u64,
    #[serde(default)]
    pub pairings: Pairings,
}

impl ServerTraffic {
    pub fn of(timeline: &Timeline, pairings: Pairings) -> Self {
        let (stretches, totals) = (timeline.stretches(), timeline.totals());
        Self { stretches, totals, captures: 1, pairings }
    }

    pub fn merge(&mut self, other: &Self) {
        self.totals.add(&other.totals);
        self.pairings.merge(&other.pairings);
        self.captures = self.captures.saturating_add(other.captures);
        self.stretches.extend(other.stretches.iter().map(|&(a, b)| (a.min(b), a.max(b))));
        self.stretches.sort_unstable();
        let mut silence = MAX_SILENCE;
        loop {
            self.stretches.dedup_by(|later, earlier| {
                let joins =
                    later.0 <= earlier.1 || earlier.1.distance(later.0).as_secs() <= silence;
                if joins {
                    earlier.1 = earlier.1.max(later.1);
                }
                joins
            });
            if self.stretches.len() <= MAX_STRETCHES {
                break;
            }
            silence *= 2;
        }
    }

    /// The seconds that its means are taken over, as in [`Timeline::seconds`].
    pub fn seconds(&self) -> f64 {
        let lengths = self.stretches.iter().map(|(a, b)| a.distance(*b).as_secs_f64().max(1.0));
        lengths.sum::<f64>().max(1.0)
    }

    /// Its first and last moment.
    pub fn span(&self) -> (Timestamp, Timestamp) {
        let (first, last) = (self.stretches.first(), self.stretches.last());
        first.zip(last).map(|(first, last)| (first.0, last.1)).unwrap_or_default()
    }

    /// The seconds between its end and the start of `later`, if they are as close as rotated files.
    pub fn rotation_to(&self, later: &Self) -> Option<f64> {
        let distance = |it: &Self| it.seconds() / messages(&it.totals).max(ROTATION.1);
        let tolerance = ROTATION.0.max(ROTATION.1 * distance(self).max(distance(later)));
        let (end, start) = (self.span().1, later.span().0);
        let pause = end.distance(start).as_secs_f64();
        // A file may hold the response to a query that waited at its start, but no more.
        let overlaps = start < end && pause > 0.01 * self.seconds().min(later.seconds());
        (pause <= tolerance && !overlaps).then_some(pause)
    }

    /// Whether either was read from rotated files, and one more would fill the time between them.
    pub fn lacks_a_file_before(&self, later: &Self) -> bool {
        let (end, start) = (self.span().1, later.span().0);
        let files =
            |it: &Self| end.distance(start).as_secs_f64() * it.captures as f64 / it.seconds();
        let fits = |it: &Self| it.captures > 1 && MISSING_FILE.contains(&files(it));
        end < start && (fits(self) || fits(later))
    }
}

pub(super) fn messages(counters: &Counters) -> f64 {
    let of = |leg| [Metric::Queries, Metric::Responses].map(|it| counters[Counter::On(leg, it)]);
    Leg::ALL.into_iter().flat_map(of).map(|count| count as f64).sum()
}
