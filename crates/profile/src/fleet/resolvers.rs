//! How each resolver asked, and what it verified.

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::{Counts, QueryHabit, Recognition, Resolver, Thousandths, Workload};

/// A capture with fewer exchanges of a resolver is not trusted to show that its software changed.
const LEAST_EXCHANGES: u64 = 100;

/// The software is part of the key, so that two programs that had one address keep their own rows.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub(super) struct ResolverKey {
    pub identity: Identity,
    pub software: Option<Resolver>,
}

/// What one resolver did.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct ResolverTraffic {
    /// How it asked.
    pub habits: Counts<QueryHabit>,
    /// What it verified, under the rules of each software.
    pub work: Workload,
    /// The verifications of its busiest second, in the order of [`Resolver::ALL`].
    pub peaks: [Thousandths; 4],
}

/// One resolver, from all the captures that show it.
#[derive(Clone, Debug, PartialEq)]
pub struct ResolverInView {
    /// What it did.
    pub traffic: ResolverTraffic,
    /// The time that its means are taken over.
    pub seconds: f64,
    /// Whether it stands for Profiles of version 1, which hold nothing but the sum of their work.
    pub is_from_version_1: bool,
}

impl ResolverKey {
    pub fn new(identity: Identity, traffic: &ResolverTraffic) -> Self {
        let candidates = Recognition::of(&traffic.habits).candidates;
        let is_sure =
            candidates.len() == 1 && traffic.habits.get(QueryHabit::Exchanges) >= LEAST_EXCHANGES;
        Self { identity, software: candidates.first().copied().filter(|_| is_sure) }
    }
}

impl ResolverTraffic {
    /// Adds what the same resolver did at another time.
    pub fn merge(&mut self, other: &Self) {
        self.habits.merge(&other.habits);
        self.work += other.work;
        self.peaks = std::array::from_fn(|at| self.peaks[at].max(other.peaks[at]));
    }
}
