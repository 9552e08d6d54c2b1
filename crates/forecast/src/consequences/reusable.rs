//! Parts of a forecast that its variants share: those with advice, and the points of a sweep.

use std::sync::{Arc, OnceLock};

use super::cache::CacheEffect;
use super::cold_start::Chances;
use super::runs::{Outcomes, OutcomesOfLayouts, Runs};
use crate::SizeModel;

/// What follows from a plan's messages alone, whatever the load and the limits on connections. It is
/// worked out on first use.
#[derive(Clone, Default)]
pub(crate) struct Reusable {
    /// The expected outcomes in each run, and the worst.
    outcomes: OnceLock<Arc<(Vec<Outcomes>, Vec<Outcomes>)>>,
    pub(super) cache: OnceLock<Option<CacheEffect>>,
    /// Only a sweep keeps this, as it is as large as the outcomes.
    any_share: Option<Arc<AnyShare>>,
}

/// What a plan does to a zone that has changed, and to one that waits. No share of the zones changes
/// that. It is worked out on first use.
#[derive(Default)]
pub(crate) struct AnyShare {
    pub(super) outcomes: OnceLock<Vec<OutcomesOfLayouts>>,
    pub(super) chances: OnceLock<[Chances; 2]>,
}

impl Reusable {
    /// For one of several shares of the zones, under one plan and way of sending.
    pub fn sharing(any_share: Arc<AnyShare>) -> Self {
        Self { any_share: Some(any_share), ..Self::default() }
    }

    pub(super) fn any_share(&self) -> Arc<AnyShare> {
        self.any_share.clone().unwrap_or_default()
    }

    pub(super) fn outcomes(
        &self,
        runs: &Runs<'_>,
        sizes: &mut SizeModel<'_>,
    ) -> &(Vec<Outcomes>, Vec<Outcomes>) {
        self.outcomes.get_or_init(|| runs.outcomes(sizes, self.any_share.as_deref()).into())
    }

    /// For a cache with other limits.
    pub fn forget_cache(&mut self) {
        self.cache.take();
    }
}
