//! Applies a resolver's row of the software table to one RRset.

use dnsgauge_profile::Verifying;
use dnsgauge_wire::Type;

use super::arrival::{Arrival, Part};
use super::chance::Chance;

/// The verifications of an RRset of a secure zone that is needed, and is not in the cache.
#[inline]
pub fn verifications(traits: &Verifying, arrival: &Arrival) -> Chance {
    match arrival.part {
        Part::Keys => Chance::exactly(traits.key_passes.into()),
        Part::Priming => (!traits.on_demand).into(),
        Part::Servers => traits.ns_beside_answer.map_or(Chance::open(0.5), Chance::from),
        Part::ReferralProof => traits.referral_proofs.into(),
        Part::NoData | Part::NoName if arrival.asked_type == Type::NS => {
            traits.denied_ns_probes.into()
        }
        _ => Chance::ALWAYS,
    }
}
