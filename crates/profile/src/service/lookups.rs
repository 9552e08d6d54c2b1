//! How long a resolver's clients waited, and what they would ask of an empty cache.

use std::time::Duration;

use serde::{Deserialize, Serialize};

use super::{Durations, Micros};

/// The lookups of clients whose query and response were both captured.
///
/// A lookup lasts from the first query to the final response, so it includes a retry over TCP.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Lookups {
    /// Those that the resolver answered from its cache.
    pub hits: Durations,
    /// Those that waited for a server.
    pub misses: Durations,
    /// How many of either depend on an exchange that a plan may change. A trace holds a sample.
    pub exposed: u64,
    /// The busiest moment at which the resolver might have started.
    pub cold_start: ColdStart,
}

/// The distinct questions that clients asked within a moment. An empty cache must fetch each.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct ColdStart {
    /// When each was first asked, with the number of its domain. Domains count up from 0.
    pub questions: Vec<(Micros, u16)>,
}

impl ColdStart {
    /// The length of the moment. A cache fills with the most popular answers within this time.
    pub const LENGTH: Duration = Duration::from_secs(2);
    /// The moment ends early with this many questions.
    pub const MAX_QUESTIONS: usize = 4096;

    /// Keeps whichever moment is busier.
    pub fn merge(&mut self, other: &Self) {
        let rank = |it: &Self| {
            let end = it.questions.last().map(|question| question.0);
            (it.questions.len(), std::cmp::Reverse(end))
        };
        if (rank(other), other) > (rank(self), self) {
            self.clone_from(other);
        }
    }
}

impl Lookups {
    pub(super) fn merge(&mut self, other: &Self) {
        self.hits.merge(&other.hits);
        self.misses.merge(&other.misses);
        self.exposed = self.exposed.saturating_add(other.exposed);
        self.cold_start.merge(&other.cold_start);
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.cold_start.questions.len() <= ColdStart::MAX_QUESTIONS
    }
}
