//! The bytes of one read from a file, which other threads can share instead of copying its packets.

use std::ops::Range;
use std::sync::Arc;

/// Consecutive records of a capture. A clone shares the bytes, which then no longer change.
#[derive(Clone, Default)]
pub struct Chunk(pub(crate) Arc<Vec<u8>>);

impl Chunk {
    /// All its bytes.
    #[inline]
    pub fn bytes(&self) -> &[u8] {
        &self.0
    }

    /// Where `part` lies in this chunk. A reassembled message lies in none.
    #[inline]
    pub fn range_of(&self, part: &[u8]) -> Option<Range<usize>> {
        let start = part.as_ptr().addr().checked_sub(self.0.as_ptr().addr())?;
        Some(start..start + part.len()).filter(|range| range.end <= self.0.len())
    }

    /// Whether both share the same bytes.
    #[inline]
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}
