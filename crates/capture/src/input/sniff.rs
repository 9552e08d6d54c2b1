//! Tells traffic from text, for commands that take either.

use std::io::Read;

use dnsgauge_profile::looks_like_profile;

use super::location::Input;
use super::open::{Contents, decompress, open};
use crate::error::{ReadError, ReadErrorKind};
use crate::formats::Format;

/// What an input holds.
pub enum Sniffed {
    /// Captures or Profiles. Read them from this input, as a pipe cannot be opened again.
    Traffic(Input),
    /// Anything else, decompressed.
    Other(Box<dyn Read + Send>),
}

/// Looks at the start of an input. A folder is assumed to hold traffic.
pub fn sniff(input: Input) -> Result<Sniffed, ReadError> {
    let path = if let Input::Path(path) = &input { Some(path) } else { None };
    if path.is_some_and(|path| path.is_dir()) {
        return Ok(Sniffed::Traffic(input));
    }
    let buffer = decompress(&input, None).map_err(|kind| kind.of(&input.name()))?;
    Ok(if !looks_like_profile(buffer.unread()) && Format::of(buffer.unread()).is_none() {
        Sniffed::Other(Box::new(buffer.into_reader()))
    } else if path.is_some_and(|path| path.is_file()) {
        Sniffed::Traffic(input)
    } else {
        Sniffed::Traffic(Input::reader(input.name(), buffer.into_reader()))
    })
}

/// Whether an input holds a capture, even one whose link type is not supported.
pub fn is_capture(input: &Input) -> bool {
    matches!(open(input, None), Ok(Contents::Capture(_)) | Err(ReadErrorKind::UnknownLinkType(_)))
}
