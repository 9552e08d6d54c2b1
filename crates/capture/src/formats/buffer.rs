//! A window on a stream, from which records are parsed in place.

use std::io::{self, Read};
use std::ops::Range;
use std::sync::Arc;

use crate::chunk::Chunk;

/// Reads start small, as most files are first opened only for their first packet. They grow to a
/// size that still stays in the processor's cache.
const FIRST_READ: usize = 8 << 10;
const FULL_READ: usize = 128 << 10;

pub struct Buffer {
    source: Box<dyn Read + Send>,
    data: Chunk,
    unread: Range<usize>,
    /// The offset in the stream of `data[0]`.
    base: u64,
}

impl Buffer {
    pub fn new(source: Box<dyn Read + Send>) -> Self {
        Self { source, data: Chunk::default(), unread: 0..0, base: 0 }
    }

    /// Makes at least `wanted` bytes available. Returns false if the stream ends first.
    #[inline]
    pub fn fill(&mut self, wanted: usize) -> io::Result<bool> {
        if self.unread.len() >= wanted { Ok(true) } else { self.refill(wanted) }
    }

    /// The bytes that are available.
    #[inline]
    pub fn unread(&self) -> &[u8] {
        &self.data.bytes()[self.unread.clone()]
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
        &self.data.bytes()[range]
    }

    /// The chunk that those bytes lie in.
    #[inline]
    pub fn chunk(&self) -> &Chunk {
        &self.data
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
        let size = (self.data.bytes().len() * 2).clamp(FIRST_READ, FULL_READ).max(wanted);
        match Arc::get_mut(&mut self.data.0) {
            Some(data) => data.copy_within(self.unread.clone(), 0),
            // Another thread may still be reading the packets in it.
            None => {
                let mut data = Vec::with_capacity(size);
                data.extend_from_slice(self.unread());
                self.data = Chunk(Arc::new(data));
            }
        }
        self.unread = 0..self.unread.len();
        let data = Arc::make_mut(&mut self.data.0);
        data.resize(size.max(data.len()), 0);
        while self.unread.end < wanted {
            match self.source.read(&mut data[self.unread.end..]) {
                Ok(0) => return Ok(false),
                Ok(count) => self.unread.end += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
        Ok(true)
    }
}
