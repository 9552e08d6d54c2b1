//! What a signature in a Merkle tree ladder costs to verify.
//!
//! A resolver verifies the signature over a ladder once. For each RRset it then only hashes its way
//! from the leaf to a rung.

use dnsgauge_algorithms::{KeyScheme, Plan};
use dnsgauge_profile::{KeyRole, Level};

use super::{Prices, SignatureCosts, UNIT_OF_WORK};
use crate::ladders::answers;
use crate::size::{End, LadderModel, ladder_of};

/// A Host has no rate for cSHAKE128, so one hash is assumed as a multiple of its P-256 verification.
const HASH: f64 = 1.0 / 100.0;

/// The share of a ZSK's verifications in which the ladder is new.
#[derive(Clone, Copy)]
pub(super) struct NewLadders(f64);

impl NewLadders {
    /// None for a plan without ladders.
    pub fn of(costs: &SignatureCosts<'_, '_>, plan: &Plan) -> Option<Self> {
        let (SignatureCosts { profile, today, .. }, scope) = (*costs, costs.reach.scope);
        let model = LadderModel::new(plan, profile)?;
        let ladders = answers(profile, scope, |head| head.own_query && !model.is_held(head));
        let keys = profile.verifications.by_key.iter();
        let keys = keys.filter(|(key, _)| key.role == KeyRole::Zsk && scope.covers(key.zone));
        let verifications: f64 = keys.map(|(_, workload)| today.of(workload)).sum();
        Some(Self((ladders as f64 / verifications.max(1.0)).min(1.0)))
    }

    /// The mean price of verifying an RRset that is not DNSKEY, by the dearest of its signatures.
    pub fn price(self, plan: &Plan, level: Level, prices: &mut Prices<'_>) -> Option<f64> {
        plan.schemes().iter().map(KeyScheme::zsk).try_fold(0.0, |dearest: f64, algorithm| {
            let signature = prices.of(algorithm)?;
            let Some(mode) = algorithm.ladders else { return Some(dearest.max(signature)) };
            let hashes = f64::from(1 + ladder_of(mode, level, End::Estimate).height);
            Some(dearest.max(self.0 * signature + hashes * HASH * prices.of_key(UNIT_OF_WORK)?))
        })
    }
}
