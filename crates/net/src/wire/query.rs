//! Reading and writing queries.

use dnsgauge_zone::answer::{MessageWriter, read_name};
use dnsgauge_zone::{Name, Type};

use super::{Fixed, HEADER_BYTES, Rcode, Reason, flag, option, word, write_option};
use crate::sk;

/// The flags of OPT (RFC 3225 §3, RFC 9824 §5.1).
const DNSSEC_OK: u32 = 0x8000;
const COMPACT_OK: u32 = 0x4000;

/// OPT and TSIG. More would only make a query dear to read.
const MAX_ADDITIONAL: u16 = 2;

/// What an OPT record offers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Edns {
    /// The largest reply over UDP.
    pub udp_limit: u16,
    /// Whether signatures and proofs are wanted.
    pub dnssec_ok: bool,
    /// Whether a compact denial may say NXDOMAIN.
    pub compact_ok: bool,
}

impl Edns {
    /// Without the flag for compact answers.
    pub fn new(udp_limit: u16, dnssec_ok: bool) -> Self {
        Self { udp_limit, dnssec_ok, compact_ok: false }
    }

    pub(super) fn of(record: &Fixed) -> Self {
        let has = |bit| record.ttl & bit != 0;
        Self { udp_limit: record.class, dnssec_ok: has(DNSSEC_OK), compact_ok: has(COMPACT_OK) }
    }

    pub(super) fn flags(self) -> u32 {
        u32::from(self.dnssec_ok) * DNSSEC_OK + u32::from(self.compact_ok) * COMPACT_OK
    }
}

/// A query of class IN.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// Its ID.
    pub id: u16,
    /// The second word of its header.
    pub flags: u16,
    /// What it asks about.
    pub name: Name<'a>,
    /// What it asks for.
    pub rtype: Type,
    /// Its OPT.
    pub edns: Option<Edns>,
    /// The data of its option for SK-DNSSEC.
    pub sk: Option<&'a [u8]>,
}

/// A query that gets an error whatever the zones hold.
#[derive(Clone, Copy, Debug)]
pub struct Refusal<'a> {
    /// As much of it as was read.
    pub(super) query: Query<'a>,
    /// Its class, if its question was read.
    pub(super) class: Option<u16>,
    pub(super) rcode: Rcode,
    pub(super) reason: Option<Reason>,
}

impl<'a> Query<'a> {
    /// None for what must not be answered at all: a response, or less than a header.
    pub fn read(message: &'a [u8]) -> Option<Result<Self, Refusal<'a>>> {
        let [id, flags] = [word(message, 0)?, word(message, 2)?];
        let counts = message.get(4..HEADER_BYTES).filter(|_| flags & flag::QR == 0)?;
        let mut query = Self { id, flags, name: Name::ROOT, rtype: Type(0), edns: None, sk: None };
        let mut class = None;
        let version = query.read_body(message, counts, &mut class);
        let (rcode, reason) = match (version, query.rtype) {
            _ if flags & flag::OPCODE != 0 => (Rcode::NOTIMP, None),
            (None, _) | (_, Type::OPT | Type::TSIG) => (Rcode::FORMERR, None),
            (Some(1..), _) => (Rcode::BADVERS, None),
            (_, Type::NXNAME) => (Rcode::FORMERR, Some(Reason::INVALID_TYPE)),
            (_, Type::AXFR | Type::IXFR) => (Rcode::REFUSED, Some(Reason::NOT_SUPPORTED)),
            _ if class != Some(1) => (Rcode::REFUSED, Some(Reason::NOT_SUPPORTED)),
            _ => return Some(Ok(query)),
        };
        Some(Err(Refusal { query, class, rcode, reason }))
    }

    /// Returns the version of EDNS, or none for a malformed query.
    fn read_body(
        &mut self,
        message: &'a [u8],
        counts: &[u8],
        class: &mut Option<u16>,
    ) -> Option<u8> {
        let (name, _) = Name::split(&message[HEADER_BYTES..]).filter(|_| counts[..2] == [0, 1])?;
        let mut at = HEADER_BYTES + name.wire().len() + 4;
        (self.name, self.rtype) = (name, Type(word(message, at - 4)?));
        *class = Some(word(message, at - 2)?);
        // An IXFR has an SOA in its authority section.
        let others = word(counts, 2)? | word(counts, 4)?;
        let additional = word(counts, 6).filter(|&count| count <= MAX_ADDITIONAL)?;
        if others > 0 {
            return (self.rtype == Type::IXFR).then_some(0);
        }
        let mut version = 0;
        for _ in 0..additional {
            let is_root = *message.get(at)? == 0;
            let record =
                Fixed::at(message, if is_root { at + 1 } else { read_name(message, at)?.1 })?;
            if record.rtype == Type::OPT {
                // There is at most one, and the root owns it (RFC 6891 §6.1.1).
                if self.edns.replace(Edns::of(&record)).is_some() || !is_root {
                    return None;
                }
                version = (record.ttl >> 16) as u8;
                self.sk = option(&message[record.data.clone()], sk::OPTION);
            }
            at = record.data.end;
        }
        Some(version)
    }

    /// Whether signatures and proofs are wanted.
    pub fn dnssec_ok(&self) -> bool {
        self.edns.is_some_and(|edns| edns.dnssec_ok)
    }

    /// Whether a bit of [`flag`] is set.
    pub fn has(&self, bit: u16) -> bool {
        self.flags & bit != 0
    }
}

/// The bytes of a query.
pub fn write_query(query: &Query<'_>) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(HEADER_BYTES + query.name.wire().len() + 16);
    let question = Some((query.name, query.rtype));
    let mut writer = MessageWriter::new(&mut buffer, query.id, query.flags, question);
    if let Some(edns) = query.edns {
        let mut options = Vec::new();
        query.sk.into_iter().for_each(|data| write_option(sk::OPTION, &[data], &mut options));
        writer.opt(edns.udp_limit, edns.flags(), &options);
    }
    buffer
}
