//! The sketches of names, TTLs and signers.

use dnsgauge_profile::{DomainName, Leg, NameCounts, PerLeg, Profile, Signers, Ttls};

use super::top_names::NameCounter;
use crate::dns::{Question, name_key};
use crate::pairing::Paired;

#[derive(Default)]
pub struct Sketches(PerLeg<(Ttls, NameCounts, NameCounter)>, Signers);

impl Sketches {
    pub fn add(&mut self, Paired { batch, recorded, .. }: &Paired) {
        let responses = batch.messages.iter().zip(recorded);
        for (message, &(leg, _)) in responses.clone() {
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
        for (message, &(leg, is_new)) in responses {
            let Some(Question { name, .. }) = message.question.filter(|_| is_new) else { continue };
            let whole = batch.wire(name);
            let wire = DomainName::without_host(whole);
            let key = if wire.len() == whole.len() { name.key } else { name_key(wire) };
            let (_, names, top_names) = &mut self.0[leg];
            names.add(key, 1);
            top_names.add(key, wire);
        }
    }

    pub fn finish(mut self, profile: &mut Profile) {
        for leg in Leg::ALL {
            let ((ttls, names, top), traffic) =
                (std::mem::take(&mut self.0[leg]), &mut profile.legs[leg]);
            (traffic.ttls, traffic.names, traffic.top_names) = (ttls, names, top.finish());
        }
        profile.signers = self.1;
    }
}
