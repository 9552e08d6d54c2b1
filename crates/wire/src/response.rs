//! Reads a response, and groups its records into RRsets.

use crate::edns::{Edns, find_option, option};
use crate::header::{HEADER_BYTES, Rcode, flag};
use crate::name::{Name, NameBuf};
use crate::reader::{RecordHeader, read_data, read_name, read_u16};
use crate::record::{Record, RrSet};
use crate::rrsig::Rrsig;
use crate::types::Type;

/// An RRset as it arrived. Its TTL is the lowest of its records.
#[derive(Clone, Debug, PartialEq)]
pub struct ReceivedRrSet {
    /// The owner name.
    pub owner: NameBuf,
    /// The records. These are RRSIGs only if the RRset that they cover is not in the section.
    pub records: RrSet,
    /// The RRSIGs that cover the records.
    pub signatures: Option<RrSet>,
}

impl ReceivedRrSet {
    /// Whether it has this name and type.
    pub fn is(&self, name: Name<'_>, rtype: Type) -> bool {
        self.records.rtype == rtype && self.owner.name() == name
    }

    /// Each of its RRSIGs.
    pub fn rrsigs(&self) -> impl Iterator<Item = Rrsig<'_>> + Clone {
        self.signatures.iter().flat_map(RrSet::records).filter_map(Rrsig::new)
    }
}

/// A response with at most one question, which is of class IN.
#[derive(Clone, Debug)]
pub struct Response {
    /// The message ID.
    pub id: u16,
    /// The header's bits, which [`flag`] names.
    pub flags: u16,
    /// The response code.
    pub rcode: Rcode,
    /// The question, which a FORMERR response may lack.
    pub question: Option<(NameBuf, Type)>,
    /// The OPT record, if there is one.
    pub edns: Option<Edns>,
    /// Whether the OPT record has a Padding option (RFC 7830).
    pub is_padded: bool,
    /// The data of the SK-DNSSEC option, if there is one.
    pub sk: Option<Box<[u8]>>,
    /// The answer section.
    pub answer: Vec<ReceivedRrSet>,
    /// The authority section.
    pub authority: Vec<ReceivedRrSet>,
    /// The additional section, without OPT and TSIG.
    pub additional: Vec<ReceivedRrSet>,
}

impl Response {
    /// Reads a response, or returns `None` if it is malformed. With TC set, it may end anywhere
    /// after its question.
    pub fn read(message: &[u8]) -> Option<Self> {
        let (flags, mut at) = (read_u16(message, 2)?, HEADER_BYTES);
        let counts = [read_u16(message, 6)?, read_u16(message, 8)?, read_u16(message, 10)?];
        let question = match read_u16(message, 4)? {
            0 => None,
            1 => {
                let (name, end) = read_name(message, at)?;
                at = end + 4;
                read_u16(message, end + 2).filter(|&class| class == 1)?;
                Some((name, Type(read_u16(message, end)?)))
            }
            _ => return None,
        };
        let (mut rcode, mut edns, mut options) = (Rcode(flags & 15), None, &[][..]);
        let mut section = |count| {
            let mut records = Vec::new();
            for _ in 0..count {
                let (owner, end) = read_name(message, at)?;
                let fixed = RecordHeader::at(message, end)?;
                at = fixed.data.end;
                if fixed.rtype == Type::OPT {
                    rcode.0 |= (fixed.ttl >> 24 << 4) as u16;
                    edns = Some(Edns::of(&fixed));
                    options = &message[fixed.data];
                } else if fixed.class == 1 && !fixed.rtype.is_meta() {
                    // A TTL with its top bit set counts as zero (RFC 2181 §8).
                    let ttl = if fixed.ttl >> 31 == 0 { fixed.ttl } else { 0 };
                    let data = read_data(message, fixed.rtype, fixed.data)?;
                    records.push(Record { owner, rtype: fixed.rtype, ttl, data });
                }
            }
            Some(group(records))
        };
        let [answer, authority, additional] =
            counts.map(|count| section(count).or((flags & flag::TC != 0).then(Vec::new)));
        let (id, answer, authority, additional) =
            (read_u16(message, 0)?, answer?, authority?, additional?);
        let is_padded = find_option(options, option::PADDING).is_some();
        let sk = find_option(options, option::SK_DNSSEC).map(Into::into);
        Some(Self {
            id,
            flags,
            rcode,
            question,
            edns,
            is_padded,
            sk,
            answer,
            authority,
            additional,
        })
    }

    /// Whether a bit of [`flag`] is set.
    pub fn has(&self, bit: u16) -> bool {
        self.flags & bit != 0
    }

    /// The RRsets of all its sections.
    pub fn sets(&self) -> impl Iterator<Item = &ReceivedRrSet> {
        self.answer.iter().chain(&self.authority).chain(&self.additional)
    }

    /// The NS RRset of the delegation, if the response is a referral.
    pub fn referral(&self) -> Option<&ReceivedRrSet> {
        let find = |rtype| self.authority.iter().find(|set| set.records.rtype == rtype);
        let is_negative = self.rcode != Rcode::NOERROR || find(Type::SOA).is_some();
        find(Type::NS).filter(|_| self.answer.is_empty() && !is_negative)
    }
}

fn group(mut records: Vec<Record>) -> Vec<ReceivedRrSet> {
    let subject = |record: &Record| match record.kind() {
        (Type::RRSIG, covered) => (covered, true),
        (rtype, _) => (rtype, false),
    };
    // Any order that keeps a name's records together will do, and this one is the cheapest.
    let lower = |record: &Record| {
        Vec::from_iter(record.owner.name().wire().iter().map(u8::to_ascii_lowercase))
    };
    if records.windows(2).all(|pair| pair[0].owner == pair[1].owner) {
        records.sort_by_key(subject);
    } else {
        records.sort_by_cached_key(|record| (subject(record).0, lower(record), subject(record).1));
    }
    let set = |same: &[Record]| {
        let ttl = same.iter().map(|record| record.ttl).min()?;
        Some(RrSet::new(same[0].rtype, ttl, same.iter().map(|record| &record.data)))
    };
    let named = records.chunk_by(|a, b| subject(a).0 == subject(b).0 && a.owner == b.owner);
    let sets = named.filter_map(|same| {
        let (data, signatures) = same.split_at(same.partition_point(|it| it.rtype != Type::RRSIG));
        let (records, signatures) = match (set(data), set(signatures)) {
            (None, alone) => (alone?, None),
            (Some(records), signatures) => (records, signatures),
        };
        Some(ReceivedRrSet { owner: same[0].owner.clone(), records, signatures })
    });
    sets.collect()
}
