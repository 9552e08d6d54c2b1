//! Joining the events of some logs into trials.

use std::net::IpAddr;

use foldhash::HashMap;
use foldhash::fast::RandomState;
use indexmap::IndexSet;

use crate::class::CaseIndex;
use crate::trial::Trial;
use crate::{Class, Event, EventKind, SetAside, Subject, TrialId};

/// Logs with more cases, or more trials, are refused.
const MAX_CASES: usize = 64;
const MAX_TRIALS: usize = 50_000_000;

/// All trials of some logs. Events may be added twice. An event that happened after a trial's end
/// must be added after that end.
#[derive(Default)]
pub struct Trials {
    pub(super) cases: IndexSet<String, RandomState>,
    pub(super) users: HashMap<TrialId, User>,
}

#[derive(Default)]
pub(super) struct User {
    pub(super) trial: Trial,
    /// When the trial began, in milliseconds, and from which address.
    pub(super) start: Option<(u64, IpAddr)>,
    /// When its unsigned name was first asked for, and by which resolver.
    pub(super) resolver: Option<(u64, IpAddr)>,
}

/// Which limit the logs exceed.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum TooLarge {
    #[error("the logs have more than {MAX_CASES} cases; report on one campaign at a time")]
    Cases,
    #[error("the logs have more than 50,000,000 trials; report on fewer at a time")]
    Trials,
}

impl Trials {
    /// Adds an event to its trial.
    pub fn add(&mut self, event: &Event<'_>) -> Result<(), TooLarge> {
        let (user, cases) = (self.users.entry(event.trial).or_default(), &mut self.cases);
        user.trial.add(event.milliseconds, event.kind, |case| {
            Some(cases.get_index_of(case).unwrap_or_else(|| cases.insert_full(case.into()).0))
        });
        let first = match event.kind {
            EventKind::Start(_) => Some(&mut user.start),
            EventKind::Dns { subject: Subject::Control, .. } => Some(&mut user.resolver),
            _ => None,
        };
        if let Some(first) = first.filter(|it| it.is_none_or(|known| event.milliseconds < known.0))
        {
            let address = event.client.split('/').next().and_then(|it| it.parse().ok());
            *first = address.map(|address| (event.milliseconds, address)).or(*first);
        }
        if self.cases.len() > MAX_CASES {
            Err(TooLarge::Cases)
        } else if self.users.len() > MAX_TRIALS {
            Err(TooLarge::Trials)
        } else {
            Ok(())
        }
    }

    pub(super) fn index(&self, case: &str) -> Option<CaseIndex> {
        CaseIndex::find(case, |it| self.cases.get_index_of(it))
    }

    /// What one trial says about one case.
    pub fn class(&self, trial: TrialId, case: &str) -> Result<Class, SetAside> {
        let trial = &self.users.get(&trial).ok_or(SetAside::NoVisit)?.trial;
        let class = self.index(case).and_then(|index| Some(trial.verdict(index)?.class));
        trial.set_aside().map_or(class.ok_or(SetAside::NoVisit), Err)
    }
}
