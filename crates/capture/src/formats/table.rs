//! The table of input formats.

use super::buffer::Buffer;
use super::cdns::Cdns;
use super::dnstap::Dnstap;
use super::pcap::Pcap;
use super::pcapng::Pcapng;
use super::reader::{MessageReader, PacketReader};
use crate::error::ReadErrorKind;

static FORMATS: [Format; 4] = [
    Format {
        name: "pcap",
        is_at: Pcap::is_at,
        open: |buffer| Pcap::open(buffer).map(Reader::Pcap),
    },
    Format {
        name: "pcapng",
        is_at: Pcapng::is_at,
        open: |_| Ok(Reader::Packets(Box::<Pcapng>::default())),
    },
    Format {
        name: "dnstap",
        is_at: Dnstap::is_at,
        open: |_| Ok(Reader::Messages(Box::<Dnstap>::default())),
    },
    Format {
        name: "C-DNS",
        is_at: Cdns::is_at,
        open: |buffer| Ok(Reader::Messages(Box::new(Cdns::open(buffer)?))),
    },
];

/// A file format. It is recognised by its content, never by the name of the file.
pub struct Format {
    name: &'static str,
    /// Whether a file that starts with these bytes has this format.
    is_at: fn(&[u8]) -> bool,
    /// Reads the file header, unless the reader does that itself.
    pub(super) open: fn(&mut Buffer) -> Result<Reader, ReadErrorKind>,
}

/// The reader of one open file.
pub(super) enum Reader {
    /// The most common format is inlined into the loop over packets, so it has its own variant.
    Pcap(Pcap),
    Packets(Box<dyn PacketReader>),
    Messages(Box<dyn MessageReader>),
}

impl Format {
    /// Returns the format of a file that starts with these bytes.
    pub fn of(start: &[u8]) -> Option<&'static Self> {
        FORMATS.iter().find(|format| (format.is_at)(start))
    }

    /// Returns the names of all formats.
    pub fn names() -> Vec<&'static str> {
        FORMATS.iter().map(|format| format.name).collect()
    }
}
