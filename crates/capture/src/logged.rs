//! Messages that a server logged, in place of packets.

use std::net::{IpAddr, SocketAddr};

use dnsgauge_profile::Timestamp;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use crate::payload::Metadata;

/// Connections with a higher number share this one.
pub const MAX_CONNECTION_NUMBER: u8 = 64;

/// One message of dnstap or C-DNS.
#[derive(Clone, Debug)]
pub struct LoggedMessage {
    pub(crate) time: Timestamp,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
    /// A hash of the name of the server that logged it.
    pub(crate) sender: u32,
    pub(crate) has_identity: bool,
    pub(crate) role: Role,
    /// Whether it went over anything that never truncates.
    pub(crate) over_stream: bool,
    pub(crate) metadata: Metadata,
    pub(crate) data: Vec<u8>,
    /// The length that was sent.
    pub(crate) length: usize,
    /// The query and its time, if they were logged together with this response.
    pub(crate) query: Option<(Timestamp, Vec<u8>)>,
    /// Whether it is the first of its file or connection.
    pub(crate) starts_file: bool,
}

/// The part that the resolver which wrote a log plays in a message.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Role {
    /// It asks an authoritative server, or the resolver that it forwards to.
    Client,
    /// It answers its client.
    Server,
    /// The log does not say that it is a resolver's.
    Unknown,
}

impl LoggedMessage {
    /// The size of the message, and of its query if that came with it.
    pub fn bytes(&self) -> usize {
        self.data.len() + self.query.as_ref().map_or(0, |(_, query)| query.len())
    }

    /// Whether its server sent an identity with it.
    pub fn has_identity(&self) -> bool {
        self.has_identity
    }

    /// Tells senders without an identity apart by whatever else is known of them.
    pub fn set_origin(&mut self, origin: &[u8]) {
        if !self.has_identity {
            self.sender = xxh3_64_with_seed(origin, self.sender.into()) as u32;
        }
    }

    /// Says which of the open connections of its origin a message without an identity came over.
    /// The numbers start at 1.
    pub fn set_connection(&mut self, number: u8) {
        self.metadata.connection = number.min(MAX_CONNECTION_NUMBER);
    }

    /// Attributes a message without an identity to the server with this number. Number 0 changes
    /// nothing, so that a lone server is the same whichever other files are read with its own.
    #[inline]
    pub(crate) fn set_sender_number(&mut self, number: usize) {
        if number > 0 {
            self.set_origin(&(number as u64).to_le_bytes());
        }
    }

    pub(crate) fn is_response(&self) -> bool {
        self.data.get(2).is_some_and(|flags| flags & 0x80 != 0)
    }
}

/// Logs may leave an address out, or keep only its first bytes.
pub fn socket_address(bytes: &[u8], is_ipv6: bool, port: u16) -> SocketAddr {
    fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
    }
    let is_ipv6 = is_ipv6 || bytes.len() > 4;
    let address =
        if is_ipv6 { IpAddr::from(padded::<16>(bytes)) } else { IpAddr::from(padded::<4>(bytes)) };
    (address, port).into()
}
