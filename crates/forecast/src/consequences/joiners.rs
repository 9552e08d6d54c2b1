//! The lookups that newly wait for another's fetch, because a plan makes that take longer.
//!
//! A lookup that joins a fetch today shows how often its records are asked for. If the fetch takes
//! twice as long, as many more join it, and those wait for half of the added time on average.

use super::runs::Run;

/// A fetch is taken to grow at most this many times, since one joiner says little of a long wait.
const MAX_GROWTH: f64 = 4.0;

/// The lookups that one of today's joiners stands for.
pub(super) struct Joiners {
    pub count: f64,
    /// In seconds.
    pub wait: f64,
    /// Whether they wait for nothing else. The others wait for a referral or for keys.
    pub were_hits: bool,
}

/// For each step of a run that a lookup has waited for, how long that lookup had taken by its end,
/// and how much longer it takes under the plan.
pub(super) struct Fetches<'a> {
    run: &'a Run<'a>,
    waits: Vec<Option<(f64, f64)>>,
}

impl<'a> Fetches<'a> {
    pub fn new(run: &'a Run<'a>) -> Self {
        Self { run, waits: vec![None; run.steps.len()] }
    }

    /// Takes the steps of a lookup. `added` has the seconds that the plan adds to each of the run's.
    pub fn add(&mut self, chain: &[usize], added: &[f64]) -> Option<Joiners> {
        let steps = &self.run.steps;
        let (mut today, mut longer, mut joiners) = (0.0, 0.0, None::<Joiners>);
        for &index in chain.iter().filter(|&&it| steps[it].is_outgoing) {
            today += steps[index].first_try + steps[index].retry;
            longer += added[index];
            match self.waits[index] {
                Some((today, longer)) if today > 0.0 && longer > 0.0 => {
                    let count = (longer / today).min(MAX_GROWTH);
                    joiners = Some(Joiners { count, wait: longer / 2.0, were_hits: true });
                }
                Some(_) => {}
                None => {
                    self.waits[index] = Some((today, longer));
                    joiners.iter_mut().for_each(|it| it.were_hits = false);
                }
            }
        }
        joiners
    }
}
