//! Removes from a zone everything that a signer adds.

use dnsgauge_wire::{RrSet, Rrsig, Type};

use super::denial::{Denial, Nsec3, Nsec3Parameters};
use super::keys::{Dnskey, Role};
use super::parent_records::ParentRecord;
use crate::packed::{PackedZone, Types};
use crate::{Node, Zone};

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
    let is_data = |set: &RrSet| Types::DATA.has(Types::of(set.kind()));
    let is_plain = zone.nodes[1..].iter().flat_map(Node::sets).all(is_data);
    let changed = if is_plain { 1 } else { zone.nodes.len() };
    let mut packed = PackedZone::of_nodes(&zone.nodes[..changed]);
    let stripped = packed.strip();
    if is_plain {
        zone.nodes[0] = packed.apex;
    } else {
        zone.nodes = Vec::new();
        *zone = packed.unpack();
    }
    stripped
}

impl PackedZone {
    /// Does what [`strip`] does.
    pub fn strip(&mut self) -> Stripped {
        let for_parent = ParentRecord::TYPES.into_iter().filter_map(|it| self.apex.get(it));
        let stripped = Stripped {
            was_signed: self.names_with(Types::RRSIG).next().is_some(),
            denial: self.denial(),
            signatures: [Type::SOA, Type::DNSKEY].map(|it| self.apex.signatures(it).cloned()),
            keys: self.apex.get(Type::DNSKEY).cloned(),
            for_parent: for_parent.cloned().collect(),
        };
        self.keep_only_data();
        self.apex.retain(|set| match set.rtype {
            Type::DNSKEY | Type::CDS | Type::CDNSKEY => false,
            SIGNING_STATE => !stripped.was_signed,
            _ => Types::DATA.has(Types::of(set.kind())),
        });
        for set in &stripped.for_parent {
            let deletes = ParentRecord::all_of(set).filter(|it| it.is_delete()).map(|it| it.data);
            let deletes = Vec::from_iter(deletes);
            if !deletes.is_empty() {
                self.apex.put(RrSet::new(set.rtype, set.ttl, deletes));
            }
        }
        stripped
    }

    /// The kind of its chain. The parameters are those of its NSEC3PARAM, or of its first NSEC3.
    fn denial(&self) -> Denial {
        let links =
            || self.names_with(Types::NSEC3).filter_map(|run| run.data_of(Type::NSEC3).next());
        let announced = self.apex.get(Type::NSEC3PARAM).into_iter().flat_map(RrSet::records);
        match announced.chain(links()).find_map(Nsec3Parameters::split) {
            Some((parameters, ..)) if links().next().is_some() => {
                let opt_out = links().filter_map(Nsec3::new).any(|link| link.opt_out);
                Denial::Nsec3 { parameters, opt_out }
            }
            _ => Denial::Nsec,
        }
    }
}
