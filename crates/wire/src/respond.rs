//! Writes a response within the size that its transport allows.

use crate::edns::{Edns, ExtendedError, OPT_BYTES, option, write_option};
use crate::header::{HEADER_BYTES, Rcode, Section, flag};
use crate::name::Name;
use crate::query::{Query, RejectedQuery};
use crate::record::RrSet;
use crate::writer::MessageWriter;

/// The UDP limit without EDNS, and the lowest limit with it (RFC 1035 §4.2.1, RFC 6891 §6.2.3).
const CLASSIC_UDP_BYTES: u16 = 512;

/// The transport that a query arrived on.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Transport {
    /// UDP, where a response may be truncated.
    Udp,
    /// TCP, where a response may have up to 65,535 bytes.
    Tcp,
}

/// An RRset with its signatures, which are sent together or not at all.
#[derive(Clone, Copy)]
pub struct OutgoingRrSet<'a> {
    /// The section that it goes in.
    pub section: Section,
    /// The owner name.
    pub owner: Name<'a>,
    /// The records.
    pub records: &'a RrSet,
    /// The RRSIGs, if they are to be sent.
    pub signatures: Option<&'a RrSet>,
    /// The TTL that it is sent with.
    pub ttl: u32,
    /// Whether the response is truncated if this RRset does not fit.
    pub is_required: bool,
}

/// Writes a response. It holds everything about the response except the records.
#[derive(Clone, Copy)]
pub struct ResponseWriter<'o> {
    /// The transport that the query arrived on.
    pub transport: Transport,
    /// The largest response that this server sends over UDP.
    pub udp_limit: u16,
    /// The header bits that are not copied from the query, such as AA and RA.
    pub flags: u16,
    /// The response code.
    pub rcode: Rcode,
    /// The Extended DNS Error, if there is one.
    pub reason: Option<ExtendedError>,
    /// The data of the SK-DNSSEC option, which comes last in the message.
    pub sk: Option<&'o [u8]>,
}

impl ResponseWriter<'_> {
    /// Returns a writer for a NOERROR response without EDNS options.
    pub fn new(transport: Transport, udp_limit: u16, flags: u16) -> Self {
        Self { transport, udp_limit, flags, rcode: Rcode::NOERROR, reason: None, sk: None }
    }

    /// Writes as many whole RRsets as fit, and returns whether all the required ones did. If they
    /// did not, a UDP response has TC set and a TCP response becomes SERVFAIL.
    pub fn write<'a>(
        self,
        query: &Query<'a>,
        parts: impl IntoIterator<Item = OutgoingRrSet<'a>>,
        out: &'a mut Vec<u8>,
    ) -> bool {
        let limit = match (self.transport, query.edns) {
            (Transport::Tcp, _) => u16::MAX,
            (Transport::Udp, None) => CLASSIC_UDP_BYTES,
            (Transport::Udp, Some(edns)) => {
                edns.udp_limit.min(self.udp_limit).max(CLASSIC_UDP_BYTES)
            }
        };
        let options = self.options();
        let room =
            usize::from(limit).saturating_sub(query.edns.map_or(0, |_| OPT_BYTES + options.len()));
        let mut writer = self.start(query, true, out);
        let (empty, mut is_whole) = (writer.mark(), true);
        for part in parts {
            let mark = writer.mark();
            for set in [part.records].into_iter().chain(part.signatures) {
                writer.set(part.section, part.owner, set, part.ttl);
            }
            if writer.size() > room {
                writer.rewind(mark);
                is_whole = !part.is_required;
                break;
            }
        }
        if !is_whole && self.transport == Transport::Tcp {
            let failure =
                Self { rcode: Rcode::SERVFAIL, reason: Some(ExtendedError::TOO_LARGE), ..self };
            writer.rewind(empty);
            writer.set_flags(Self { flags: self.flags & flag::RA, ..failure }.flags(query));
            failure.end(query, &failure.options(), writer);
            return false;
        } else if !is_whole {
            writer.set_flags(self.flags(query) | flag::TC);
        }
        self.end(query, &options, writer);
        is_whole
    }

    /// Writes an error response without records.
    pub fn fail(self, query: &Query<'_>, rcode: Rcode, reason: ExtendedError, out: &mut Vec<u8>) {
        Self { rcode, reason: Some(reason), ..self }.write(query, [], out);
    }

    /// Writes the error response to a query that [`Query::read`] rejected.
    pub fn refuse(
        self,
        RejectedQuery { query, class, rcode, reason }: RejectedQuery<'_>,
        out: &mut Vec<u8>,
    ) {
        let writer = Self { rcode, reason, ..self };
        writer.end(&query, &writer.options(), writer.start(&query, class.is_some(), out));
        if let Some(class) = class {
            out[HEADER_BYTES + query.name.wire().len() + 2..][..2]
                .copy_from_slice(&class.to_be_bytes());
        }
    }

    fn flags(self, query: &Query<'_>) -> u16 {
        // Only a resolver honours CD, so only a resolver copies it (RFC 4035 §3.1.6, §3.2.2).
        let checking = if self.flags & flag::RA == 0 { 0 } else { flag::CD };
        query.flags & (flag::OPCODE | flag::RD | checking)
            | flag::QR
            | self.flags
            | self.rcode.0 & 15
    }

    fn options(self) -> Vec<u8> {
        let mut options = Vec::with_capacity(self.sk.map_or(0, |data| 4 + data.len()));
        if let Some(ExtendedError(code, text)) = self.reason {
            write_option(
                option::EXTENDED_ERROR,
                &[&code.to_be_bytes(), text.as_bytes()],
                &mut options,
            );
        }
        self.sk.into_iter().for_each(|data| write_option(option::SK_DNSSEC, &[data], &mut options));
        options
    }

    fn start<'a>(
        self,
        query: &Query<'a>,
        has_question: bool,
        out: &'a mut Vec<u8>,
    ) -> MessageWriter<'a> {
        MessageWriter::new(
            out,
            query.id,
            self.flags(query),
            has_question.then_some((query.name, query.rtype)),
        )
    }

    fn end(self, query: &Query<'_>, options: &[u8], mut writer: MessageWriter<'_>) {
        if let Some(edns) = query.edns {
            let compact_ok = edns.compact_ok && self.flags & flag::RA == 0;
            let flags = Edns { compact_ok, ..edns }.flags();
            writer.opt(self.udp_limit, u32::from(self.rcode.0 >> 4) << 24 | flags, options);
        }
    }
}
