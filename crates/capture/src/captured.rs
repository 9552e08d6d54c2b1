//! What a capture or a log holds: packets, or messages that a server logged.

use dnsgauge_profile::Timestamp;

use crate::chunk::Chunk;
use crate::logged::LoggedMessage;

/// One record of a capture or a log.
pub enum Captured<'a> {
    /// A packet, with its link header.
    Packet(Packet<'a>),
    /// A DNS message from dnstap or C-DNS.
    Message(&'a LoggedMessage),
}

/// One captured packet.
pub struct Packet<'a> {
    /// When it was captured.
    pub time: Timestamp,
    /// The kind of its first header, as numbered in pcap.
    pub link_type: u32,
    /// The bytes that were captured.
    pub data: &'a [u8],
    /// The length that it had on the wire.
    pub length: usize,
    /// Whether a file header came just before it.
    pub starts_file: bool,
    /// Which of the files that are read together it came from.
    pub file: u16,
    /// The chunk that its bytes lie in, if they were read from a file.
    pub chunk: Option<&'a Chunk>,
}

/// A packet or a message that outlives the buffer that it was read from.
pub enum OwnedCaptured {
    Packet(Packet<'static>, Box<[u8]>),
    Message(Box<LoggedMessage>),
}

impl<'a> Packet<'a> {
    /// Returns a whole IPv4 or IPv6 packet that has no link header.
    pub fn raw_ip(time: Timestamp, data: &'a [u8]) -> Self {
        const RAW_IP: u32 = 101;
        let length = data.len();
        Self { time, link_type: RAW_IP, data, length, starts_file: false, file: 0, chunk: None }
    }
}

impl Captured<'_> {
    /// The chunk that a packet lies in, if it was read from a file.
    #[inline]
    pub fn chunk(&self) -> Option<&Chunk> {
        match self {
            Self::Packet(packet) => packet.chunk,
            Self::Message(_) => None,
        }
    }

    #[inline]
    pub(crate) fn time(&self) -> Timestamp {
        match self {
            Self::Packet(packet) => packet.time,
            Self::Message(message) => message.time,
        }
    }

    pub(crate) fn starts_file(&self) -> bool {
        match self {
            Self::Packet(packet) => packet.starts_file,
            Self::Message(message) => message.starts_file,
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        match self {
            Self::Packet(packet) => packet.data.len(),
            Self::Message(message) => message.bytes(),
        }
    }
}

impl OwnedCaptured {
    pub fn borrow(&self) -> Captured<'_> {
        match self {
            Self::Packet(packet, data) => Captured::Packet(Packet { data, ..*packet }),
            Self::Message(message) => Captured::Message(message),
        }
    }

    pub fn time(&self) -> Timestamp {
        self.borrow().time()
    }
}

impl From<&Captured<'_>> for OwnedCaptured {
    fn from(captured: &Captured<'_>) -> Self {
        match *captured {
            Captured::Packet(Packet {
                time, link_type, data, length, starts_file, file, ..
            }) => Self::Packet(
                Packet { time, link_type, data: &[], length, starts_file, file, chunk: None },
                data.into(),
            ),
            Captured::Message(message) => Self::Message(message.clone().into()),
        }
    }
}
