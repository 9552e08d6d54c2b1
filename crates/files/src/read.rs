//! Reading small text files.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;

use crate::error::FileError;
use crate::ledger::note_input;
use crate::paths::is_dash;
use crate::text::decode_text;

/// Reads a text file of at most `limit_mib`. `-` is standard input.
pub fn read_text(path: &Path, limit_mib: u64) -> Result<String, FileError> {
    note_input(path)?;
    match is_dash(path) {
        true => read_text_from(path, io::stdin(), limit_mib),
        false => {
            let file = File::open(path).map_err(|error| FileError::Read(path.into(), error))?;
            read_text_from(path, file, limit_mib)
        }
    }
}

/// Like [`read_text`], for a file that is open already.
pub fn read_text_from(path: &Path, source: impl Read, limit_mib: u64) -> Result<String, FileError> {
    let mut bytes = Vec::new();
    let result = source.take((limit_mib << 20) + 1).read_to_end(&mut bytes);
    if result.map_err(|error| FileError::Read(path.into(), error))? as u64 > limit_mib << 20 {
        return Err(FileError::TooLarge(path.into(), limit_mib));
    }
    Ok(decode_text(&bytes))
}
