//! What the server remembers: recent trials, and how much of each rate limit is used.

use dnsgauge_cache::Generations;

use super::limits::{Bucket, Limiter};
use crate::TrialId;
use crate::trial::Trial;

/// Appends text to the log, and returns `false` if the log has no room.
pub type Log = Box<dyn FnMut(&str) -> bool + Send>;

pub struct State {
    /// Unsolicited trials, and those of visitors. A flood of the first cannot displace the second.
    pub pools: [Pool; 2],
    pub connections: Limiter,
    /// The time for signing that all cases share, for UDP and for TCP.
    pub signing: [Bucket; 2],
    pub unsolicited_logged: Bucket,
    pub log: Log,
}

pub struct Pool {
    pub trials: RecentTrials,
    /// For each [`Channel`].
    pub limiters: [Limiter; 3],
    /// The time for signing of each case and of the campaign's own zone, for UDP and for TCP.
    pub signing: Vec<[Bucket; 2]>,
}

impl State {
    pub fn is_of_visitor(&self, trial: Option<TrialId>) -> bool {
        trial.is_some_and(|it| self.pools[1].trials.get(&it).is_some())
    }

    pub fn pool(&mut self, trial: Option<TrialId>) -> &mut Pool {
        &mut self.pools[usize::from(self.is_of_visitor(trial))]
    }

    pub fn trial(&mut self, trial: TrialId) -> Option<&Trial> {
        self.pool(Some(trial)).trials.get(&trial)
    }
}

#[derive(Clone, Copy)]
pub enum Channel {
    Udp,
    Tcp,
    Web,
}

/// The trials that had an event lately, up to a limit.
pub struct RecentTrials {
    trials: Generations<TrialId, Trial>,
    generation_limit: usize,
}

impl RecentTrials {
    pub fn new(limit: usize) -> Self {
        Self { trials: Generations::default(), generation_limit: limit / 2 }
    }

    pub fn get(&self, id: &TrialId) -> Option<&Trial> {
        self.trials.get(id)
    }

    /// Returns a trial, or a new one, and keeps it from being forgotten soon.
    pub fn entry(&mut self, id: TrialId) -> &mut Trial {
        let known = self.trials.remove(&id);
        if self.trials.young_len() >= self.generation_limit {
            self.trials.rotate();
        }
        self.trials.renew(id, |_| known.unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn trials_are_bounded_and_those_in_use_are_kept() {
        let mut recent = RecentTrials::new(10);
        for id in 1..100 {
            recent.entry(TrialId(0)).edns_size += 1;
            recent.entry(TrialId(id.into())).edns_size = id;
            assert!(recent.trials.len() <= 10);
        }
        let sizes = [0, 1, 99].map(|id| recent.get(&TrialId(id)).map(|it| it.edns_size));
        assert_eq!(sizes, [Some(99), None, Some(99)]);
    }
}
