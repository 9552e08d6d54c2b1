//! Applies a resolver's row of the software table to one RRset.

use dnsgauge_software::Verifying;
use dnsgauge_wire::Type;

use super::arrival::{Arrival, Part};
use super::chance::Chance;

/// The verifications of an RRset of a secure zone that is needed, and is not in the cache.
#[inline]
pub fn verifications(rules: &Verifying, arrival: &Arrival) -> Chance {
    match arrival.part {
        Part::Keys => Chance::exactly(rules.key_passes.into()),
        Part::Priming => (!rules.on_demand).into(),
        Part::NsBesideAnswer => rules.ns_beside_answer.map_or(Chance::undecided(0.5), Chance::from),
        Part::ReferralProof => rules.referral_proofs.into(),
        Part::NoData | Part::NxDomain if arrival.asked_type == Type::NS => {
            rules.denied_ns_probes.into()
        }
        _ => Chance::ALWAYS,
    }
}
