//! Progress and cancellation. Both act where bytes enter, so they cost nothing per packet.

use std::io::{self, Read};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};

use crate::error::{ReadError, ReadErrorKind};

/// How far reading has come, in bytes before decompression.
#[derive(Clone, Copy, Debug)]
pub struct Progress {
    /// The bytes that have been read.
    pub done: u64,
    /// The size of all inputs. It is unknown if any of them is a pipe or a reader.
    pub total: Option<u64>,
}

/// Counts the bytes that are taken from inputs, and cuts them off on cancellation. Clones share it.
#[derive(Clone, Default)]
pub struct Meter {
    bytes: Arc<AtomicU64>,
    cancel: Arc<AtomicBool>,
}

impl Meter {
    /// Returns a meter that stops all reading once `cancel` is set.
    pub fn new(cancel: Arc<AtomicBool>) -> Self {
        Self { bytes: Arc::default(), cancel }
    }

    /// The bytes that have been read so far, before decompression.
    pub fn bytes(&self) -> u64 {
        self.bytes.load(Ordering::Relaxed)
    }

    /// Fails if reading has been cancelled. To the readers of formats, a cancelled input looks like
    /// a damaged one, so check this before trusting any result or other error.
    pub fn check_cancelled(&self) -> Result<(), ReadError> {
        match self.cancel.load(Ordering::Relaxed) {
            true => Err(ReadErrorKind::Cancelled.of("the input")),
            false => Ok(()),
        }
    }

    /// Returns a reader whose bytes this meter counts.
    pub(super) fn attach(&self, source: Box<dyn Read + Send>) -> Box<dyn Read + Send> {
        Box::new(Metered { source, meter: self.clone() })
    }
}

struct Metered {
    source: Box<dyn Read + Send>,
    meter: Meter,
}

impl Read for Metered {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.meter.check_cancelled().map_err(io::Error::other)?;
        let count = self.source.read(buffer)?;
        self.meter.bytes.fetch_add(count as u64, Ordering::Relaxed);
        Ok(count)
    }
}
