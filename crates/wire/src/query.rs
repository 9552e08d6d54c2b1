//! Reading and writing queries.

use crate::edns::{Edns, ExtendedError, find_option, option, write_option};
use crate::header::{HEADER_BYTES, Rcode, flag};
use crate::name::Name;
use crate::reader::{RecordHeader, read_name, read_u16};
use crate::types::Type;
use crate::writer::MessageWriter;

/// A query needs at most OPT and TSIG. Allowing more would only make it expensive to read.
const MAX_ADDITIONAL: u16 = 2;

/// A query of class IN.
#[derive(Clone, Copy, Debug)]
pub struct Query<'a> {
    /// The message ID.
    pub id: u16,
    /// The header's bits, which [`flag`] names.
    pub flags: u16,
    /// The QNAME.
    pub name: Name<'a>,
    /// The QTYPE.
    pub rtype: Type,
    /// The OPT record, if there is one.
    pub edns: Option<Edns>,
    /// The data of the SK-DNSSEC option, if there is one.
    pub sk: Option<&'a [u8]>,
}

/// A query that gets an error response, whatever the zones contain.
#[derive(Clone, Copy, Debug)]
pub struct RejectedQuery<'a> {
    /// The parts of the query that could be read.
    pub(crate) query: Query<'a>,
    /// The QCLASS, if the question could be read.
    pub(crate) class: Option<u16>,
    pub(crate) rcode: Rcode,
    pub(crate) reason: Option<ExtendedError>,
}

impl<'a> Query<'a> {
    /// Reads a query. Returns `None` for a message that must not be answered at all, because it is
    /// a response or is shorter than a header.
    pub fn read(message: &'a [u8]) -> Option<Result<Self, RejectedQuery<'a>>> {
        let [id, flags] = [read_u16(message, 0)?, read_u16(message, 2)?];
        let counts = message.get(4..HEADER_BYTES).filter(|_| flags & flag::QR == 0)?;
        let mut query = Self { id, flags, name: Name::ROOT, rtype: Type(0), edns: None, sk: None };
        let mut class = None;
        let version = query.read_body(message, counts, &mut class);
        let (rcode, reason) = match (version, query.rtype) {
            _ if flags & flag::OPCODE != 0 => (Rcode::NOTIMP, None),
            (None, _) | (_, Type::OPT | Type::TSIG) => (Rcode::FORMERR, None),
            (Some(1..), _) => (Rcode::BADVERS, None),
            (_, Type::NXNAME) => (Rcode::FORMERR, Some(ExtendedError::INVALID_TYPE)),
            (_, Type::AXFR | Type::IXFR) => (Rcode::REFUSED, Some(ExtendedError::NOT_SUPPORTED)),
            _ if class != Some(1) => (Rcode::REFUSED, Some(ExtendedError::NOT_SUPPORTED)),
            _ => return Some(Ok(query)),
        };
        Some(Err(RejectedQuery { query, class, rcode, reason }))
    }

    /// Reads what follows the header. Returns the EDNS version, or `None` if the query is
    /// malformed.
    fn read_body(
        &mut self,
        message: &'a [u8],
        counts: &[u8],
        class: &mut Option<u16>,
    ) -> Option<u8> {
        let (name, _) = Name::split(&message[HEADER_BYTES..]).filter(|_| counts[..2] == [0, 1])?;
        let mut at = HEADER_BYTES + name.wire().len() + 4;
        (self.name, self.rtype) = (name, Type(read_u16(message, at - 4)?));
        *class = Some(read_u16(message, at - 2)?);
        // An IXFR has an SOA in its authority section.
        let others = read_u16(counts, 2)? | read_u16(counts, 4)?;
        let additional = read_u16(counts, 6).filter(|&count| count <= MAX_ADDITIONAL)?;
        if others > 0 {
            return (self.rtype == Type::IXFR).then_some(0);
        }
        let mut version = 0;
        for _ in 0..additional {
            let is_root = *message.get(at)? == 0;
            let record = RecordHeader::at(
                message,
                if is_root { at + 1 } else { read_name(message, at)?.1 },
            )?;
            if record.rtype == Type::OPT {
                // There is at most one OPT record, and its owner is the root (RFC 6891 §6.1.1).
                if self.edns.replace(Edns::of(&record)).is_some() || !is_root {
                    return None;
                }
                version = (record.ttl >> 16) as u8;
                self.sk = find_option(&message[record.data.clone()], option::SK_DNSSEC);
            }
            at = record.data.end;
        }
        Some(version)
    }

    /// Whether the DO flag is set.
    pub fn dnssec_ok(&self) -> bool {
        self.edns.is_some_and(|edns| edns.dnssec_ok)
    }

    /// Whether a bit of [`flag`] is set.
    pub fn has(&self, bit: u16) -> bool {
        self.flags & bit != 0
    }
}

/// Encodes a query.
pub fn write_query(query: &Query<'_>) -> Vec<u8> {
    let mut buffer = Vec::with_capacity(HEADER_BYTES + query.name.wire().len() + 16);
    let question = Some((query.name, query.rtype));
    let mut writer = MessageWriter::new(&mut buffer, query.id, query.flags, question);
    if let Some(edns) = query.edns {
        let mut options = Vec::new();
        query
            .sk
            .into_iter()
            .for_each(|data| write_option(option::SK_DNSSEC, &[data], &mut options));
        writer.opt(edns.udp_limit, edns.flags(), &options);
    }
    buffer
}
