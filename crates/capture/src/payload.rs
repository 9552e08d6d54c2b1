//! What this crate hands on: the bytes of one DNS message, with its time and its route.

use dnsgauge_profile::{Damage, Timestamp};
use dnsgauge_wire::HEADER_BYTES;

use crate::address::{Address, AddressEntry, Route};

/// One DNS message, as a datagram, a stream or a log carried it.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    /// When it was seen, with any steps of the clock removed.
    pub time: Timestamp,
    /// Who sent it, and to whom.
    pub route: Route,
    /// Whether it went over TCP, or over another transport that never truncates.
    pub over_tcp: bool,
    /// The bytes that were captured. The snap length may have cut them short.
    pub data: &'a [u8],
    /// The length that was sent.
    pub length: usize,
    /// What else is known about it.
    pub metadata: Metadata,
}

/// What is known about a message besides its bytes and its route.
#[derive(Clone, Copy, Debug, Default)]
pub struct Metadata {
    /// It comes from a server's log, and not from a packet capture.
    pub is_logged: bool,
    /// The client on whose behalf a proxy sent it.
    pub proxied_client: Option<Address>,
    /// It went over TLS, HTTPS or QUIC.
    pub is_encrypted: bool,
    /// Some of its records were not stored.
    pub lacks_records: bool,
    /// It may have had an OPT record that was not stored.
    pub lacks_edns: bool,
    /// The number of the connection on which a sender without an identity logged it, or else 0.
    pub connection: u8,
    /// Which of the files that are read together it came from.
    pub file: u16,
}

/// The header of a TCP segment to or from a port of DNS.
#[derive(Clone, Copy, Debug)]
pub struct TcpSegment {
    /// When it was seen.
    pub time: Timestamp,
    /// The route from the client to the server, whichever of them sent this.
    pub route: Route,
    /// Whether the client sent it.
    pub is_from_client: bool,
    /// Whether it has SYN set.
    pub opens: bool,
    /// Whether it has FIN or RST set.
    pub closes: bool,
}

/// Receives the repaired traffic: each message once, no response before its query, and on a clock
/// without steps.
pub trait Sink {
    /// Takes the next message.
    fn payload(&mut self, payload: Payload<'_>);

    /// Counts a packet or a message that could not be read whole.
    fn damage(&mut self, cause: Damage);

    /// Takes a TCP segment, with or without data. Its data comes as payloads.
    fn tcp_segment(&mut self, _segment: TcpSegment) {}

    /// Takes an entry for an [`AddressBook`](crate::AddressBook). It is called only after
    /// [`Decoder::report_ip_addresses`](crate::Decoder::report_ip_addresses).
    fn ip_address(&mut self, _entry: AddressEntry) {}
}

/// A step on the way to a sink, which may change messages or hold them back.
pub trait Stage {
    fn pass(&mut self, payload: Payload<'_>, sink: &mut impl Sink);
}

/// Marks the messages of a packet with the number of its file.
pub struct FromFile(pub u16);

impl Stage for FromFile {
    #[inline]
    fn pass(&mut self, mut payload: Payload<'_>, sink: &mut impl Sink) {
        payload.metadata.file = self.0;
        sink.payload(payload);
    }
}

/// A stage and the sink behind it, which together are a sink.
pub struct Through<'a, T, S>(pub &'a mut T, pub &'a mut S);

impl<T: Stage, S: Sink> Sink for Through<'_, T, S> {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        self.0.pass(payload, self.1);
    }

    fn damage(&mut self, cause: Damage) {
        self.1.damage(cause);
    }

    fn tcp_segment(&mut self, segment: TcpSegment) {
        self.1.tcp_segment(segment);
    }

    fn ip_address(&mut self, entry: AddressEntry) {
        self.1.ip_address(entry);
    }
}

impl Payload<'_> {
    #[inline]
    pub(crate) fn is_response(&self) -> bool {
        self.has_flag(0x80)
    }

    #[inline]
    pub(crate) fn is_truncated(&self) -> bool {
        self.has_flag(0x02)
    }

    /// A response repeats this flag of its query (RFC 1035 §4.1.1).
    #[inline]
    pub fn recursion_desired(&self) -> bool {
        self.has_flag(0x01)
    }

    /// The route from the client to the server, whichever of them sent this.
    #[inline]
    pub fn route_of_query(&self) -> Route {
        if self.is_response() { self.route.reversed() } else { self.route }
    }

    /// A hash that a query shares with its response.
    #[inline]
    pub fn conversation(&self) -> u64 {
        let id = self.data.first_chunk().map_or(0, |&id| u16::from_be_bytes(id));
        self.route_of_query().hash((id, self.over_tcp))
    }

    /// The same with the question, for clients that reuse their port and ID (RFC 5452 §9.1).
    #[inline]
    pub(crate) fn transaction(&self) -> u64 {
        let id = self.data.first_chunk().map_or(0, |&id| u16::from_be_bytes(id));
        self.route_of_query().hash((id, self.over_tcp, self.question()))
    }

    /// Errors such as FORMERR, and the later messages of a zone transfer, may have no question.
    #[inline]
    pub(crate) fn has_question(&self) -> bool {
        self.data.get(4..6) != Some(&[0, 0])
    }

    /// A hash of the question's name and type, whatever the case of the name.
    #[inline]
    pub fn question(&self) -> u64 {
        let rest = self.data.get(HEADER_BYTES..).unwrap_or_default();
        let mut end = 0;
        while let Some(length @ 1..64) = rest.get(end).copied() {
            end += 1 + usize::from(length);
        }
        let (name, after) = rest.split_at(rest.len().min(end + 1));
        question_hash(name, after.first_chunk().map_or(0, |&it| u16::from_be_bytes(it)))
    }

    #[inline]
    fn has_flag(&self, bit: u8) -> bool {
        self.data.get(2).is_some_and(|flags| flags & bit != 0)
    }
}

/// A hash of a name in wire form and a type, which ignores letter case. It is quick enough for every
/// message, and its upper half is the better one.
#[inline]
pub fn question_hash(name: &[u8], rtype: u16) -> u64 {
    let mix =
        |hash: u64, word: u64| (hash.rotate_left(23) ^ word).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    let last = match name.last_chunk() {
        Some(&bytes) => u64::from_le_bytes(bytes),
        None => name.iter().fold(0, |word, &byte| word << 8 | u64::from(byte)),
    };
    let words = name.as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes)).chain([last]);
    let start = mix(0, (name.len() as u64) << 16 | u64::from(rtype));
    words.fold(start, |hash, word| mix(hash, word | 0x2020_2020_2020_2020))
}

/// A payload that outlives the buffer that it was read from.
pub struct OwnedPayload {
    pub data: Box<[u8]>,
    rest: Payload<'static>,
}

impl OwnedPayload {
    pub fn borrow(&self) -> Payload<'_> {
        Payload { data: &self.data, ..self.rest }
    }
}

impl From<Payload<'_>> for OwnedPayload {
    fn from(Payload { time, route, over_tcp, data, length, metadata }: Payload<'_>) -> Self {
        Self {
            data: data.into(),
            rest: Payload { time, route, over_tcp, data: &[], length, metadata },
        }
    }
}
