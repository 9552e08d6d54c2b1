//! What this layer hands on: the bytes of one DNS message, with when and where it went.

use dnsgauge_profile::{Damage, Timestamp};
use dnsgauge_wire::HEADER_BYTES;
use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use super::Route;
use crate::input::Remarks;

/// What a datagram or a stream carried as one DNS message.
#[derive(Clone, Copy)]
pub struct Payload<'a> {
    pub time: Timestamp,
    pub route: Route,
    pub over_tcp: bool,
    /// The bytes that were captured.
    pub data: &'a [u8],
    /// The length that was sent.
    pub length: usize,
    pub remarks: Remarks,
}

/// Receives the traffic as it was: each message once, no response ahead of its query, and on a
/// steady clock.
pub trait Sink {
    fn payload(&mut self, payload: Payload<'_>);
    fn damage(&mut self, cause: Damage);
}

/// A step on the way to a sink, which may change payloads or hold them back.
pub trait Stage {
    fn pass(&mut self, payload: Payload<'_>, sink: &mut impl Sink);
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
}

impl Payload<'_> {
    #[inline]
    pub fn is_response(&self) -> bool {
        self.has_flag(0x80)
    }

    #[inline]
    pub fn is_truncated(&self) -> bool {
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

    /// A hash of the question's name and type, whatever the case of the name.
    pub fn question(&self) -> u64 {
        let rest = self.data.get(HEADER_BYTES..).unwrap_or_default();
        let mut name = [0; 255];
        let length = rest.iter().take(name.len()).take_while(|&&byte| byte != 0).count();
        name[..length].copy_from_slice(&rest[..length]);
        name[..length].make_ascii_lowercase();
        let rtype = rest.get(length + 1..length + 3).unwrap_or_default();
        xxh3_64_with_seed(&name[..length], xxh3_64(rtype))
    }

    #[inline]
    fn has_flag(&self, bit: u8) -> bool {
        self.data.get(2).is_some_and(|flags| flags & bit != 0)
    }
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
    fn from(Payload { time, route, over_tcp, data, length, remarks }: Payload<'_>) -> Self {
        Self {
            data: data.into(),
            rest: Payload { time, route, over_tcp, data: &[], length, remarks },
        }
    }
}
