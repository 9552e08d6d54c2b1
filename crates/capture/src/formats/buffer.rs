//! A window on a stream, from which records are parsed in place.

use std::io::{self, Read};
use std::ops::Range;

/// Reads start small, as most files are first opened only for their first packet. They grow to a
/// size that still stays in the processor's cache.
const FIRST_READ: usize = 8 << 10;
const FULL_READ: usize = 128 << 10;

pub struct Buffer {
    source: Box<dyn Read + Send>,
    data: Vec<u8>,
    unread: Range<usize>,
    /// The offset in the stream of `data[0]`.
    base: u64,
}

impl Buffer {
    pub fn new(source: Box<dyn Read + Send>) -> Self {
        Self { source, data: Vec::new(), unread: 0..0, base: 0 }
    }

    /// Makes at least `wanted` bytes available. Returns false if the stream ends first.
    #[inline]
    pub fn fill(&mut self, wanted: usize) -> io::Result<bool> {
        if self.unread.len() >= wanted { Ok(true) } else { self.refill(wanted) }
    }

    /// The bytes that are available.
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.data[self.unread.clone()]
    }

    /// Passes over available bytes. They stay at the returned position until the next `fill`.
    #[inline]
    pub fn consume(&mut self, count: usize) -> usize {
        self.unread.start += count;
        self.unread.start - count
    }

    /// Bytes that were consumed since the last `fill`.
    #[inline]
    pub fn consumed(&self, range: Range<usize>) -> &[u8] {
        &self.data[range]
    }

    /// The offset in the stream of the first unread byte.
    pub fn offset(&self) -> u64 {
        self.base + self.unread.start as u64
    }

    /// The rest of the stream.
    pub fn into_reader(self) -> impl Read + Send {
        io::Cursor::new(self.unread().to_vec()).chain(self.source)
    }

    #[cold]
    fn refill(&mut self, wanted: usize) -> io::Result<bool> {
        self.base = self.offset();
        self.data.copy_within(self.unread.clone(), 0);
        self.unread = 0..self.unread.len();
        let size = (self.data.len() * 2).clamp(FIRST_READ, FULL_READ).max(wanted);
        self.data.resize(size.max(self.data.len()), 0);
        while self.unread.end < wanted {
            match self.source.read(&mut self.data[self.unread.end..]) {
                Ok(0) => return Ok(false),
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}
