//! Messages that a server logged, in place of packets.

use std::net::{IpAddr, SocketAddr};

use dnsgauge_profile::Timestamp;

use super::buffer::Buffer;
use super::capture::Stop;

/// One message of dnstap or C-DNS.
#[derive(Clone, Debug)]
pub struct Logged {
    pub(crate) time: Timestamp,
    pub(crate) client: SocketAddr,
    pub(crate) server: SocketAddr,
    /// A hash of the resolver's name, if the log says that its own resolver is the client.
    pub(crate) logger: Option<u32>,
    /// Whether it went over anything that never truncates.
    pub(crate) over_stream: bool,
    pub(crate) remarks: Remarks,
    pub(crate) data: Vec<u8>,
    /// The length that was sent.
    pub(crate) length: usize,
}

impl Logged {
    /// The size of the message.
    pub fn bytes(&self) -> usize {
        self.data.len()
    }
}

/// What only a log can say of a message.
#[derive(Clone, Copy, Debug, Default)]
pub struct Remarks {
    /// It went over TLS, HTTPS or QUIC.
    pub is_encrypted: bool,
    /// Some of its records were not stored.
    pub lacks_records: bool,
    /// It may have had an OPT record that was not stored.
    pub lacks_edns: bool,
}

/// A file of such messages.
pub trait Log: Send {
    fn next(&mut self, buffer: &mut Buffer) -> Result<Logged, Stop>;

    /// What the user should know of its contents.
    fn warning(&self) -> Option<String>;
}

/// Logs may leave an address out, or keep only its first bytes.
pub fn address(bytes: &[u8], is_ipv6: bool, port: u16) -> SocketAddr {
    fn padded<const N: usize>(bytes: &[u8]) -> [u8; N] {
        std::array::from_fn(|at| bytes.get(at).copied().unwrap_or(0))
    }
    let is_ipv6 = is_ipv6 || bytes.len() > 4;
    let address =
        if is_ipv6 { IpAddr::from(padded::<16>(bytes)) } else { IpAddr::from(padded::<4>(bytes)) };
    (address, port).into()
}
