//! The limits on what one client's query may cost.

use std::time::Duration;

use dnsgauge_wire::{ExtendedError, Name, NameBuf, Type};

/// A query may take this long, or this many round trips if that is longer.
const MAX_TIME: Duration = Duration::from_secs(12);
const MAX_ROUND_TRIPS: u32 = 40;

/// The limits for fetching a key from one location.
const MAX_FETCH_TIME: Duration = Duration::from_secs(4);
const MAX_FETCH_ROUND_TRIPS: u32 = 30;
const MAX_FETCH_QUERIES: u32 = 24;

/// The queries and verifications that a prefetch job may spend, and the number of queries that a
/// client's query is charged for starting any job.
const JOB_BUDGET: u32 = 8;
const JOB_PRICE: u32 = 4;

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
/// Running out says nothing about the data, so it ends the query and is never cached as bogus.
/// Otherwise an expensive zone could spoil the zones that its CNAMEs lead to.
pub struct Work {
    pub deadline: Duration,
    /// Whether this is the lookup of a key server, which is not validated.
    pub skips_validation: bool,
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
    pub fn spend(&mut self, amount: u32) -> Result<(), ExtendedError> {
        self.0 = self.0.checked_sub(amount).ok_or(ExtendedError::TOO_MUCH_WORK)?;
        Ok(())
    }
}

impl Work {
    pub fn new(now: Duration, round_trip: Duration) -> Self {
        Self {
            deadline: now + MAX_TIME.max(MAX_ROUND_TRIPS * round_trip),
            skips_validation: false,
            queries: Budget(MAX_QUERIES),
            verifications: Budget(MAX_VERIFICATIONS),
            failed_verifications: Budget(MAX_FAILED_VERIFICATIONS),
            sha1_rounds: Budget(MAX_SHA1_ROUNDS),
            steps: Budget(MAX_STEPS),
            open: Vec::new(),
        }
    }

    /// The limits for fetching a key from one location.
    pub fn for_key_fetch(now: Duration, round_trip: Duration) -> Self {
        let deadline = now + MAX_FETCH_TIME.max(MAX_FETCH_ROUND_TRIPS * round_trip);
        Self {
            deadline,
            skips_validation: true,
            queries: Budget(MAX_FETCH_QUERIES),
            ..Self::new(now, round_trip)
        }
    }

    /// The limits of a prefetch job. The client's query does whatever the job leaves undone.
    pub fn for_prefetch(now: Duration, round_trip: Duration) -> Self {
        let (queries, verifications) = (Budget(JOB_BUDGET), Budget(JOB_BUDGET));
        Self { queries, verifications, ..Self::new(now, round_trip) }
    }

    pub fn pay_for_job(&mut self) -> Result<(), ExtendedError> {
        self.queries.spend(JOB_PRICE)
    }

    /// Starts a step. Fails if the step depends on itself.
    pub fn enter(&mut self, name: Name<'_>, rtype: Type) -> Result<(), ExtendedError> {
        self.steps.spend(1)?;
        if self.open.iter().any(|step| step.1 == rtype && step.0.name() == name) {
            return Err(ExtendedError::LOOP);
        } else if self.open.len() == MAX_DEPTH {
            return Err(ExtendedError::TOO_MUCH_WORK);
        }
        self.open.push((name.to_buf(), rtype));
        Ok(())
    }

    pub fn leave(&mut self) {
        self.open.pop();
    }
}
