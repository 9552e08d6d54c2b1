//! The wait of a resolver that starts, and the burst that ends it.
//!
//! It cannot ask for a domain's keys before it has verified those of the root and of a TLD. All
//! lookups that came in the meantime then ask at once, each another server. The wait does not shrink
//! as the traffic grows, so the burst grows with both.

use dnsgauge_profile::Level;

use super::runs::{Outcomes, Run, Step};

/// A run shows a start if the root's keys are among so many of its first exchanges.
const FIRST_EXCHANGES: usize = 200;

/// When a resolver's chain of trust reaches its first TLD, in seconds from the start of a run.
#[derive(Clone, Copy)]
pub(super) struct Start(f64);

impl Start {
    /// Adds up the exchanges that lead to the first keys of a TLD. A fallback adds two round trips.
    pub fn of(run: &Run<'_>, outcomes: &Outcomes) -> Self {
        let first =
            |level| run.outgoing().take(FIRST_EXCHANGES).find(|it| it.keys_of == Some(level));
        let is_start = run.is_first && first(Level::Root).is_some();
        let Some(last) = first(Level::Tld).filter(|_| is_start) else {
            return Self(f64::NEG_INFINITY);
        };
        let chain = std::iter::successors(Some(last), |it| it.after.map(|at| &run.steps[at]));
        let (mut began, mut took) = (0.0, 0.0);
        for step in chain.filter(|it| it.is_outgoing) {
            let retry = 2.0 * run.servers[step.server].round_trip;
            let outcome = &outcomes[step.shape];
            took += step.first_try - run.skipped_try(step, outcome);
            took += if outcome.needs_tcp() { retry } else { 0.0 };
            began = step.asked;
        }
        // A start that lies well into the run is none of the whole resolver.
        Self(if began < took { began + took } else { f64::NEG_INFINITY })
    }

    /// The earliest time at which a step can get its first response.
    pub fn holds_until(self, step: &Step<'_>) -> f64 {
        match step.keys_of {
            Some(Level::Lower) => self.0 + step.first_try,
            _ => f64::NEG_INFINITY,
        }
    }
}
