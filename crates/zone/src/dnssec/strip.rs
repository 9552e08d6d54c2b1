//! Removes from a zone everything that a signer adds.

use dnsgauge_wire::{RrSet, Rrsig, Type};

use super::denial::{Denial, Nsec3, Nsec3Parameters};
use super::keys::{Dnskey, Role};
use super::parent_records::ParentRecord;
use crate::Zone;

/// BIND keeps the state of its signing in records of this type.
const SIGNING_STATE: Type = Type(65_534);

/// The DNSSEC data that was removed from a zone.
#[derive(Debug)]
pub struct Stripped {
    /// Whether the zone had signatures.
    pub was_signed: bool,
    /// The kind of chain that it had, or NSEC if it had none.
    pub denial: Denial,
    /// The RRSIGs over the SOA, and those over the DNSKEY RRset.
    pub signatures: [Option<RrSet>; 2],
    /// The DNSKEY RRset at the apex.
    pub keys: Option<RrSet>,
    /// The CDS and CDNSKEY RRsets.
    pub for_parent: Vec<RrSet>,
}

impl Stripped {
    /// Warns of the DNSKEY, CDS and CDNSKEY records that the input had and the newly signed `zone`
    /// lacks.
    pub fn caveats(&self, zone: &Zone) -> Vec<String> {
        let is_lost = |rtype, data: &[u8]| {
            zone.apex().get(rtype).is_none_or(|set| set.records().all(|kept| kept != data))
        };
        let keys = self.keys.iter().flat_map(RrSet::records);
        let keys = keys.filter(|key| is_lost(Type::DNSKEY, key)).count();
        let records = self.for_parent.iter().flat_map(ParentRecord::all_of);
        let records = records.filter(|it| is_lost(it.rtype, it.data)).count();
        let more = if self.was_signed { ", with its signatures" } else { "" };
        let mut caveats = Vec::new();
        if keys > 0 {
            caveats.push(format!(
                "{keys} keys of the input are stripped{more}; its parent's DS may need to change"
            ));
        }
        if records > 0 {
            caveats.push(format!(
                "{records} CDS and CDNSKEY records of the input are dropped, as their keys are not \
                 published, or no longer meant for the parent"
            ));
        }
        caveats
    }

    /// Puts the CDS and CDNSKEY RRsets back, for a zone that keeps its own keys.
    pub fn restore_for_parent(&self, zone: &mut Zone) {
        self.for_parent.iter().for_each(|set| zone.nodes[0].put(set.clone()));
    }

    /// Lists the keys of a signed zone, each with the role that its signatures show. A key that
    /// signed nothing has no role.
    pub fn roles(&self) -> impl Iterator<Item = (Dnskey<'_>, Option<Role>)> {
        let keys = self.keys.iter().filter(|_| self.was_signed).flat_map(RrSet::records);
        keys.filter_map(Dnskey::new).map(|key| {
            let signed = self.signatures.each_ref().map(|set| {
                let mut all = set.iter().flat_map(RrSet::records).filter_map(Rrsig::new);
                all.any(|it| (it.tag(), it.number()) == (key.tag(), key.number()))
            });
            let role = match signed {
                [true, true] => Some(Role::Csk),
                [true, false] => Some(Role::Zsk),
                [false, signs_keys] => signs_keys.then_some(Role::Ksk),
            };
            (key, role)
        })
    }
}

/// Removes everything that a signer makes. CDS and CDNSKEY records are removed with the keys that
/// they refer to, so only a request to delete the DS RRset stays (RFC 8078).
pub fn strip(zone: &mut Zone) -> Stripped {
    let has = |rtype| zone.nodes().iter().any(|node| node.get(rtype).is_some());
    let keys = zone.apex().get(Type::DNSKEY).cloned();
    let mut links =
        zone.nodes().iter().filter_map(|node| Nsec3::new(node.get(Type::NSEC3)?.first()));
    let denial = match Nsec3Parameters::of(zone).filter(|_| has(Type::NSEC3)) {
        Some(parameters) => Denial::Nsec3 { parameters, opt_out: links.any(|link| link.opt_out) },
        None => Denial::Nsec,
    };
    let signatures = [Type::SOA, Type::DNSKEY].map(|it| zone.apex().signatures(it).cloned());
    let for_parent = ParentRecord::TYPES.into_iter().filter_map(|it| zone.apex().get(it));
    let for_parent = for_parent.cloned().collect();
    let stripped = Stripped { was_signed: has(Type::RRSIG), denial, signatures, keys, for_parent };
    for (at, node) in zone.nodes.iter_mut().enumerate() {
        node.retain(|set| match set.rtype {
            Type::RRSIG | Type::NSEC | Type::NSEC3 | Type::NSEC3PARAM => false,
            Type::DNSKEY | Type::CDS | Type::CDNSKEY => at > 0,
            SIGNING_STATE => at > 0 || !stripped.was_signed,
            _ => true,
        });
    }
    for set in &stripped.for_parent {
        let deletes = ParentRecord::all_of(set).filter(|it| it.is_delete()).map(|it| it.data);
        let deletes = Vec::from_iter(deletes);
        if !deletes.is_empty() {
            zone.nodes[0].put(RrSet::new(set.rtype, set.ttl, deletes));
        }
    }
    zone.complete();
    stripped
}
