//! The layout of one answer: the sizes of its RRsets, and which servers send each.

use std::hash::{Hash, Hasher};

use dnsgauge_profile::{Bytes, Purpose};
use dnsgauge_software::{Part, Room, Rules, Server};
use dnsgauge_wire::{MessageWriter, Name, OPT_BYTES, Section, Type};

use crate::answer::{Answer, Ending, Item};

/// The fullest answer that any server gives to a question, without its signatures.
#[derive(Clone, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub(super) struct Layout {
    pub ending: Ending,
    pub question: Bytes,
    pub sets: Vec<Set>,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Set {
    pub purpose: Purpose,
    pub sent: Sent,
    pub records: Bytes,
    /// For a signed RRset: whether a KSK signs it, and the size of the owner name in each RRSIG.
    pub signed: Option<(bool, u8)>,
}

impl Hash for Set {
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(u64::from(self.records.0) << 8 | self.purpose as u64);
    }
}

/// Which servers send an RRset. A server of one level sends the RRsets of the earlier levels too.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
pub(super) enum Sent {
    Always,
    /// The addresses of MX and SRV targets.
    UnlessMinimal,
    /// The zone's NS RRset and its addresses.
    WithZoneServers,
}

/// How a server answers.
#[derive(Clone, Copy)]
pub(super) struct Answering {
    pub rules: Rules,
    sent: Sent,
}

impl Answering {
    /// Returns the default behaviour of a server. Without a server, responses are minimal and
    /// follow the RFCs.
    pub fn of(server: Option<&Server>) -> Self {
        match server.map(|server| server.rules) {
            None => Self { rules: Rules::STANDARD, sent: Sent::Always },
            Some(rules) if rules.zone_servers.is_none() => {
                Self { rules, sent: Sent::UnlessMinimal }
            }
            Some(rules) => Self { rules, sent: Sent::WithZoneServers },
        }
    }
}

impl Layout {
    /// Measures an answer by encoding it, because only that shows how its names are compressed.
    pub fn of(answer: &Answer<'_>, (name, rtype): (Name<'_>, Type), origin: Name<'_>) -> Self {
        let mut buffer = Vec::with_capacity(512);
        let mut writer = MessageWriter::new(&mut buffer, 0, 0, Some((name, rtype)));
        let question = Bytes::of(writer.size());
        let answers = || answer.items.iter().filter(|item| item.section == Section::Answer);
        // Servers add nothing to a CNAME that leaves the zone.
        let leaves_zone = !answer.last_name.name().is_within(origin);
        let mut sets = Vec::with_capacity(answer.items.len());
        for item in answer.items.iter().filter(|item| item.is_required || !leaves_zone) {
            let (before, owner) = (writer.size(), item.owner.name());
            writer.set(item.section, owner, &item.set, item.ttl);
            let purpose = purpose(item, answer.ending);
            let sent = match purpose {
                Purpose::ZoneServers => Sent::WithZoneServers,
                Purpose::Additional => match answers().find(|it| points_at(it, owner)) {
                    Some(target) if target.set.rtype == Type::NS => Sent::Always,
                    Some(_) => Sent::UnlessMinimal,
                    None => Sent::WithZoneServers,
                },
                _ => Sent::Always,
            };
            let is_of_keys = item.set.rtype.is_signed_by_ksk() && owner == origin;
            let signed = item.is_signed.then_some((is_of_keys, owner_bytes(owner)));
            sets.push(Set { purpose, sent, records: Bytes::of(writer.size() - before), signed });
        }
        Self { ending: answer.ending, question, sets }
    }

    /// The space that the answer has in a message of at most `limit` bytes.
    pub fn room(&self, limit: Bytes) -> Room {
        Room { question: self.question, trailer: Bytes::of(OPT_BYTES), limit, ..Room::default() }
    }

    /// The RRsets that a server sends if it has room, with the `signatures` of a `KeySet`.
    pub fn parts(&self, signatures: [(u64, u64); 2], answering: Answering) -> Vec<Part> {
        let part = |set: &Set| {
            let bytes = set.signed.map_or(0, |(is_of_keys, owner)| {
                let (count, bytes) = signatures[usize::from(is_of_keys)];
                count * u64::from(owner) + bytes
            });
            Part {
                purpose: set.purpose,
                records: set.records,
                signatures: Bytes::of(bytes as usize),
            }
        };
        self.sets.iter().filter(|set| set.sent <= answering.sent).map(part).collect()
    }
}

/// The size of a name that is in the message already: a pointer, or the root's one byte.
pub(super) fn owner_bytes(name: Name<'_>) -> u8 {
    name.wire().len().min(2) as u8
}

fn purpose(item: &Item<'_>, ending: Ending) -> Purpose {
    match (item.section, item.is_required) {
        (Section::Answer, _) => Purpose::Answer,
        (Section::Authority, true) => Purpose::Authority,
        (Section::Authority, false) => Purpose::ZoneServers,
        (Section::Additional, true) => Purpose::InDomainGlue,
        (Section::Additional, false) if ending == Ending::Referral => Purpose::SiblingGlue,
        (Section::Additional, false) => Purpose::Additional,
    }
}

/// Whether an NS, MX or SRV RRset has this host as a target. The target ends the record's data.
fn points_at(item: &Item<'_>, host: Name<'_>) -> bool {
    let start = match item.set.rtype {
        Type::NS => 0,
        Type::MX => 2,
        Type::SRV => 6,
        _ => return false,
    };
    let is_host =
        |data: &[u8]| data.get(start..).is_some_and(|it| it.eq_ignore_ascii_case(host.wire()));
    item.set.records().any(is_host)
}
