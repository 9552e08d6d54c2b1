//! How resolvers differ in what they verify. docs/verifications.md gives the evidence.

use dnsgauge_profile::Resolver;

use super::arrival::{Arrival, Part};
use super::chance::Chance;
use crate::dns::rtype;

pub struct Traits {
    /// It verifies on demand: only what a client waits for, and only once within its TTL.
    pub is_lazy: bool,
    /// It verifies an NS set beside an answer.
    servers: Chance,
    /// It verifies the proof in a referral, instead of asking for the DS.
    referral_proofs: bool,
    /// How often it verifies each DNSKEY set.
    key_passes: f32,
    /// It verifies denials of the NS queries by which it finds zone cuts.
    denied_ns_probes: bool,
}

const EAGER: Traits = Traits {
    is_lazy: false,
    servers: Chance::ALWAYS,
    referral_proofs: true,
    key_passes: 1.0,
    denied_ns_probes: true,
};

impl Traits {
    pub const fn of(resolver: Resolver) -> Self {
        match resolver {
            // It drops the NS set, unless `iter-scrub-promiscuous` is off or unknown to it.
            Resolver::Unbound => Self { is_lazy: true, servers: Chance::open(0.5), ..EAGER },
            Resolver::Bind => Self { servers: Chance::NEVER, referral_proofs: false, ..EAGER },
            Resolver::Knot => Self { key_passes: 2.0, denied_ns_probes: false, ..EAGER },
            Resolver::Pdns => EAGER,
        }
    }

    /// The verifications of an RRset of a secure zone that is needed, and is not in the cache.
    #[inline]
    pub fn verifications(&self, arrival: &Arrival) -> Chance {
        match arrival.part {
            Part::Keys => Chance::exactly(self.key_passes),
            Part::Priming => (!self.is_lazy).into(),
            Part::Servers => self.servers,
            Part::ReferralProof => self.referral_proofs.into(),
            Part::NoData | Part::NoName if arrival.asked_type == rtype::NS => {
                self.denied_ns_probes.into()
            }
            _ => Chance::ALWAYS,
        }
    }
}
