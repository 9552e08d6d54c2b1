//! Where a resolver's query to an unsigned zone goes, since the trace does not hold it.
//!
//! Unsigned zones are taken to be hosted as the signed ones are: some share their server with many
//! others, and the rest have one of their own.

use std::collections::BTreeMap;

use dnsgauge_profile::Level;

use super::job::{Job, Moment};
use super::runs::{Run, spread};

/// For each signed zone whose keys were fetched, its server if that has others too.
pub(super) struct Hosts {
    shared: Vec<Option<u32>>,
    /// No server of the run has an index this high.
    unused: u32,
}

impl Hosts {
    pub fn of(run: &Run<'_>) -> Self {
        let keys = || run.outgoing().filter(|it| it.keys_of == Some(Level::Lower));
        let mut zones: BTreeMap<usize, usize> = BTreeMap::new();
        keys().for_each(|step| *zones.entry(step.server).or_default() += 1);
        let shared = keys().map(|it| (zones[&it.server] > 1).then_some(it.server as u32));
        Self { shared: shared.collect(), unused: run.servers.len() as u32 }
    }

    /// The query over TCP that follows a referral, which is the job with this index.
    pub fn query_after(&self, referral: Job, index: usize) -> Job {
        let like = self.shared.get((spread(index) * self.shared.len() as f64) as usize);
        Job {
            after: Some(index as u32),
            due: Moment::default(),
            server: like.copied().flatten().unwrap_or(self.unused + index as u32),
            rounds: 1,
            earlier_gap: None,
            ..referral
        }
    }
}
