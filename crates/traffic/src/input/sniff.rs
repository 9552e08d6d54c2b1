//! Tells traffic from text, for commands that take either.

use std::fmt;
use std::io::Read;
use std::sync::{Arc, Mutex, PoisonError};

use dnsgauge_profile::looks_like_profile;

use super::Input;
use super::buffer::Buffer;
use super::capture::Capture;
use super::open::unpack;
use crate::error::ReadError;

/// What an input holds.
pub enum Sniffed {
    /// Captures or Profiles, to be read from this input.
    Traffic(Input),
    /// Anything else, decompressed.
    Other(Box<dyn Read + Send>),
}

/// A pipe whose start has been looked at. It can be read once.
#[derive(Clone)]
pub struct Opened(Arc<Mutex<Option<Buffer>>>);

impl Opened {
    pub(super) fn take(&self) -> Box<dyn Read + Send> {
        match self.0.lock().unwrap_or_else(PoisonError::into_inner).take() {
            Some(buffer) => Box::new(buffer.into_reader()),
            None => Box::new(std::io::empty()),
        }
    }
}

impl fmt::Debug for Opened {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Opened")
    }
}

/// Looks at the start of an input. A folder is taken to hold traffic.
pub fn sniff(input: Input) -> Result<Sniffed, ReadError> {
    let path = if let Input::Path(path) = &input { Some(path) } else { None };
    if path.is_some_and(|path| path.is_dir()) {
        return Ok(Sniffed::Traffic(input));
    }
    let buffer = unpack(&input, None).map_err(|cause| cause.of(&input.name()))?;
    Ok(if !looks_like_profile(buffer.unread()) && !Capture::is_at(buffer.unread()) {
        Sniffed::Other(Box::new(buffer.into_reader()))
    } else if path.is_some_and(|path| path.is_file()) {
        Sniffed::Traffic(input)
    } else {
        Sniffed::Traffic(Input::Opened(input.name(), Opened(Arc::new(Mutex::new(Some(buffer))))))
    })
}
