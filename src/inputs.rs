//! Inputs that may be traffic or text, told apart by content.

use std::io::Read;
use std::path::{Path, PathBuf};

use dnsgauge_traffic::{Input, Sniffed, sniff};
use encoding_rs_io::DecodeReaderBytesBuilder;

use crate::error::{Error, Failure};
use crate::profile::input;

/// A text of any length, decompressed, without its byte-order mark, and not in UTF-16.
pub type Text = Box<dyn Read + Send>;

/// Shows each text to `read`, and returns the captures, folders and Profiles.
pub fn sort(
    paths: &[PathBuf],
    mut read: impl FnMut(&Path, Text) -> Result<(), Error>,
) -> Result<Vec<Input>, Error> {
    let mut traffic = Vec::new();
    for (at, path) in paths.iter().enumerate() {
        match sniff(input(path)).map_err(Failure::Read)? {
            Sniffed::Traffic(input) => traffic.push(input),
            Sniffed::Other(_)
                if paths[..at].iter().any(|other| crate::files::is_same_file(other, path)) =>
            {
                return Err(Failure::about(path, "it was given twice; name it once"));
            }
            Sniffed::Other(bytes) => read(path, decoded(bytes))?,
        }
    }
    Ok(traffic)
}

/// Opens an input that must be text.
pub fn text(path: &Path) -> Result<Text, Error> {
    bytes(path).map(decoded)
}

/// Opens an input that must be no traffic, and only decompresses it.
pub fn bytes(path: &Path) -> Result<Box<dyn Read + Send>, Error> {
    match sniff(input(path)).map_err(Failure::Read)? {
        Sniffed::Other(bytes) => Ok(Box::new(bytes)),
        Sniffed::Traffic(_) => {
            Err(Failure::about(path, "it is a folder, a capture or a Profile; name a text file"))
        }
    }
}

fn decoded(bytes: Text) -> Text {
    Box::new(DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(bytes))
}
