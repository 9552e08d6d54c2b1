//! What the reader of a format implements.

use std::io;
use std::ops::Range;

use dnsgauge_profile::Timestamp;

use super::buffer::Buffer;
use crate::error::ReadErrorKind;
use crate::logged::LoggedMessage;
use crate::warning::FileFault;

/// Reads a format that holds packets.
pub trait PacketReader: Send {
    /// Consumes the next packet of the buffer, and says where it lies.
    fn next(&mut self, buffer: &mut Buffer) -> Result<PacketRecord, Stop>;
}

/// Reads a format that holds whole DNS messages.
pub trait MessageReader: Send {
    /// Consumes and returns the next message of the buffer.
    fn next(&mut self, buffer: &mut Buffer) -> Result<LoggedMessage, Stop>;

    /// Returns a warning about the contents so far, such as the number of skipped frames.
    fn warning(&self) -> Option<FileFault>;

    /// Explains why a file ended without any message, if the reason is known.
    fn why_empty(&self) -> Option<ReadErrorKind> {
        None
    }

    /// Whether messages are attributed to the server that logged them. If so, files without an
    /// identity must be told apart by other evidence.
    fn names_senders(&self) -> bool {
        false
    }
}

/// The position of a packet in the buffer, and what its record header says about it.
#[derive(Default)]
pub struct PacketRecord {
    pub time: Timestamp,
    pub link_type: u32,
    pub data: Range<usize>,
    /// The length of the packet on the wire.
    pub length: usize,
    /// Whether a file header came just before it.
    pub starts_file: bool,
}

/// Why a file has no further packet or message.
pub enum Stop {
    /// The file ends after a whole record.
    End,
    /// The file ends in the middle of a record.
    Cut,
    /// Records follow each other without markers, so nothing after a damaged one can be found.
    Damaged(&'static str),
    Unreadable(io::Error),
}

impl From<io::Error> for Stop {
    fn from(error: io::Error) -> Self {
        if error.kind() == io::ErrorKind::UnexpectedEof {
            Self::Cut
        } else {
            Self::Unreadable(error)
        }
    }
}

/// Makes the first `length` bytes of the next record available, or says how the file ended.
#[inline]
pub fn fill_header(buffer: &mut Buffer, length: usize) -> Result<(), Stop> {
    match buffer.fill(length)? {
        true => Ok(()),
        false if buffer.unread().is_empty() => Err(Stop::End),
        false => Err(Stop::Cut),
    }
}
