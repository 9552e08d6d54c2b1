//! The layout of a referral, straight from the packed records.
//!
//! Nearly all answers of a registry's zone are referrals. This gives what `Layout::of` makes of the
//! general lookup, without making a node or a record of the chain. A test holds the two together.

use dnsgauge_profile::{Bytes, Purpose};
use dnsgauge_wire::{CLASS_IN, MessageWriter, Name, RECORD_FIELDS_BYTES, Section, Type};

use super::chained::{Chain, ChainedZone};
use super::layout::{Layout, Sent, Set, owner_bytes};
use crate::answer::Ending;
use crate::dnssec::HASHED_LABEL_BYTES;
use crate::packed::{Run, Types};

/// Measures one referral after another, in the same memory.
pub(super) struct Referrals {
    layout: Layout,
    message: Vec<u8>,
    /// The index of each name server that is in the zone.
    hosts: Vec<usize>,
}

impl Referrals {
    pub fn new() -> Self {
        let layout = Layout { ending: Ending::Referral, question: Bytes(0), sets: Vec::new() };
        Self { layout, message: Vec::new(), hosts: Vec::new() }
    }

    /// The layout of the answer for the name of a delegation that has only NS and DS records.
    pub fn layout(&mut self, chained: &ChainedZone<'_>, at: usize) -> &Layout {
        let (zone, is_signed) = (chained.zone, chained.chain.is_some());
        let cut = zone.run(at);
        let mut writer = MessageWriter::new(&mut self.message, 0, 0, Some((cut.owner, Type::A)));
        self.layout.question = Bytes::of(writer.size());
        let sets = &mut self.layout.sets;
        sets.clear();
        sets.extend(write(&mut writer, Purpose::Authority, cut, Type::NS, false));
        if is_signed && zone.entries()[at].types.has(Types::DS) {
            sets.extend(write(&mut writer, Purpose::Authority, cut, Type::DS, true));
        } else {
            sets.extend(proofs(chained, at, cut.owner).into_iter().flatten());
        }

        self.hosts.clear();
        self.hosts.extend(cut.data_of(Type::NS).filter_map(|data| zone.find(Name::split(data)?.0)));
        for (is_in_domain, purpose) in
            [(true, Purpose::InDomainGlue), (false, Purpose::SiblingGlue)]
        {
            for rtype in [Type::A, Type::AAAA] {
                for &at in &self.hosts {
                    let host = zone.run(at);
                    if host.owner.is_within(cut.owner) == is_in_domain {
                        let is_signed = is_signed && zone.entries()[at].status.is_signed(rtype);
                        sets.extend(write(&mut writer, purpose, host, rtype, is_signed));
                    }
                }
            }
        }
        &self.layout
    }
}

/// Writes the RRset of one type, if the name has it.
fn write<'a>(
    writer: &mut MessageWriter<'a>,
    purpose: Purpose,
    name: Run<'a>,
    rtype: Type,
    is_signed: bool,
) -> Option<Set> {
    let before = writer.size();
    for data in name.data_of(rtype) {
        // The section changes no size.
        writer.record(Section::Authority, name.owner, rtype, CLASS_IN, 0, data);
    }
    let signed = is_signed.then_some((false, owner_bytes(name.owner)));
    let records = Bytes::of(writer.size() - before);
    (records > Bytes(0)).then_some(Set { purpose, sent: Sent::Always, records, signed })
}

/// The records which prove that a delegation has no DS (RFC 4035 §3.1.4, RFC 5155 §7.2.7).
fn proofs(chained: &ChainedZone<'_>, at: usize, name: Name<'_>) -> [Option<Set>; 2] {
    const POINTER_BYTES: u8 = 2;
    let proof = |at: usize, owner_bytes: usize| {
        let data_bytes = chained.link_size(at)?.wire_bytes as usize;
        Some(Set {
            purpose: Purpose::Authority,
            sent: Sent::Always,
            records: Bytes::of(owner_bytes + RECORD_FIELDS_BYTES + data_bytes),
            signed: Some((false, POINTER_BYTES)),
        })
    };
    let chain = match &chained.chain {
        None => return [None; 2],
        Some(Chain::Nsec) => return [proof(at, POINTER_BYTES.into()), None],
        Some(Chain::Nsec3(chain)) => chain,
    };
    let (zone, origin) = (chained.zone, chained.zone.origin());
    let hashed = |at| proof(at, 1 + HASHED_LABEL_BYTES + usize::from(owner_bytes(origin)));
    if chain.is_linked[at] {
        return [hashed(at), None];
    }
    // With opt-out: the closest provable encloser, and the record that covers the next closer name.
    let linked = |name: Name<'_>| match name.wire().len() == origin.wire().len() {
        true => Some(0),
        false => zone.find(name).filter(|&at| chain.is_linked[at]),
    };
    let found = name.ancestors().find_map(|next| Some((linked(next.parent()?)?, next)));
    let Some((encloser, next_closer)) = found else { return [None; 2] };
    let covering = chain.covering(next_closer);
    [hashed(encloser), (covering != encloser).then(|| hashed(covering)).flatten()]
}
