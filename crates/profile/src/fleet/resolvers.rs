//! How each resolver asked, and what it verified.

use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::{Counts, QueryFeature, Resolver, Thousandths, Workload};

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
    #[serde(rename = "habits")]
    pub features: Counts<QueryFeature>,
    /// What it verified, under the rules of each software.
    pub work: Workload,
    /// The verifications of its busiest second, in the order of [`Resolver::ALL`].
    pub peaks: [Thousandths; 4],
}

/// One resolver, from all the captures that show it.
#[derive(Clone, Debug, PartialEq)]
pub struct CapturedResolver {
    /// What it did.
    pub traffic: ResolverTraffic,
    /// The time that its means are taken over.
    pub seconds: f64,
    /// Whether it stands for Profiles of version 1, which hold nothing but the sum of their work.
    pub is_from_version_1: bool,
    /// The hashes of its addresses.
    pub addresses: Vec<u32>,
}

impl ResolverTraffic {
    /// Adds what the same resolver did at another time.
    pub fn merge(&mut self, other: &Self) {
        self.features.merge(&other.features);
        self.work += other.work;
        self.peaks = std::array::from_fn(|at| self.peaks[at].max(other.peaks[at]));
    }
}
