//! The stage that fills the sketches of names, TTLs and signers.

use dnsgauge_profile::{DomainName, Leg, NameCounts, PerLeg, Profile, Signers, Ttls};

use super::Stage;
use super::findings::Finding;
use super::top_names::NameCounter;
use crate::dns::Question;
use crate::pairing::Paired;

#[derive(Default)]
pub struct Sketches(PerLeg<(Ttls, NameCounts, NameCounter)>, Signers);

impl Stage for Sketches {
    fn add(&mut self, Paired { batch, findings, .. }: &Paired) {
        let responses = batch.messages.iter().zip(&findings.responses);
        for (message, &Finding { leg, .. }) in responses.clone() {
            for set in batch.records(message) {
                // The multiplier spreads the type over the upper bits, by which the sample is drawn.
                let spread = u64::from(set.rtype.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
                self.0[leg].0.add(set.owner.key ^ spread, set.ttl.into());
            }
            let signed = batch.records(message).iter().find_map(|set| Some((set, set.signer?)));
            if let Some((set, signer)) = signed {
                self.1.add(signer.key, set.layout.signer, (leg == Leg::Upstream).into());
            }
        }
        // In a loop of their own, look-ups that miss the processor's cache overlap.
        for (message, finding) in responses.filter(|it| it.1.starts_exchange()) {
            let Some(Question { name, .. }) = message.question else { continue };
            let wire = DomainName::without_host(batch.wire(name));
            let key = batch.key_of_ancestor(name, wire.len());
            let (_, names, top_names) = &mut self.0[finding.leg];
            names.add(key, 1);
            top_names.add(key, wire);
        }
    }
}

impl Sketches {
    pub(super) fn finish(mut self, profile: &mut Profile) {
        for leg in Leg::ALL {
            let ((ttls, names, top), traffic) =
                (std::mem::take(&mut self.0[leg]), &mut profile.legs[leg]);
            (traffic.ttls, traffic.names, traffic.top_names) = (ttls, names, top.finish());
        }
        profile.signers = self.1;
    }
}
