//! The limits on what one client's query may cost.

use std::time::Duration;

use dnsgauge_zone::{Name, NameBuf, Type};

use crate::wire::Reason;

/// A query gets this long, or this many of the round trips that are expected.
const MAX_TIME: Duration = Duration::from_secs(12);
const MAX_ROUND_TRIPS: u32 = 40;

const MAX_QUERIES: u32 = 96;
const MAX_STEPS: u32 = 256;
const MAX_DEPTH: usize = 24;

/// KeyTrap (CVE-2023-50387) makes each of many signatures match each of many keys.
const MAX_VERIFICATIONS: u32 = 64;
const MAX_FAILED_VERIFICATIONS: u32 = 8;

/// CVE-2023-50868 makes each label of a long name cost a hash of many iterations.
const MAX_SHA1_ROUNDS: u32 = 16_384;

/// What is left of each limit.
///
/// Running out says nothing about the data at hand, so it ends the query and is never cached as
/// bogus. Otherwise a dear zone could spoil the zones that its aliases lead to.
pub struct Work {
    pub deadline: Duration,
    pub queries: Budget,
    pub verifications: Budget,
    pub failed_verifications: Budget,
    pub sha1_rounds: Budget,
    steps: Budget,
    /// The steps that wait for the present one.
    open: Vec<(NameBuf, Type)>,
}

pub struct Budget(pub u32);

impl Budget {
    pub fn spend(&mut self, amount: u32) -> Result<(), Reason> {
        self.0 = self.0.checked_sub(amount).ok_or(Reason::TOO_MUCH_WORK)?;
        Ok(())
    }
}

impl Work {
    pub fn new(now: Duration, round_trip: Duration) -> Self {
        Self {
            deadline: now + MAX_TIME.max(MAX_ROUND_TRIPS * round_trip),
            queries: Budget(MAX_QUERIES),
            verifications: Budget(MAX_VERIFICATIONS),
            failed_verifications: Budget(MAX_FAILED_VERIFICATIONS),
            sha1_rounds: Budget(MAX_SHA1_ROUNDS),
            steps: Budget(MAX_STEPS),
            open: Vec::new(),
        }
    }

    /// Starts a step, unless it is needed for itself.
    pub fn enter(&mut self, name: Name<'_>, rtype: Type) -> Result<(), Reason> {
        self.steps.spend(1)?;
        if self.open.iter().any(|step| step.1 == rtype && step.0.name() == name) {
            return Err(Reason::LOOP);
        } else if self.open.len() == MAX_DEPTH {
            return Err(Reason::TOO_MUCH_WORK);
        }
        self.open.push((name.to_buf(), rtype));
        Ok(())
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}
