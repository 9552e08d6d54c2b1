//! The folder of the files that a zone's references name.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use dnsgauge_files::{self as files, FileError};
use dnsgauge_out_of_band::chunks_as_zone_text;
use dnsgauge_zone::out_of_band::{MAX_KEY_BYTES, Reference, key_file_name};

use crate::error::Error;

/// The folder that goes with a signed zone unless another is named.
pub fn usual_folder(zone: &Path) -> Option<PathBuf> {
    (!files::is_dash(zone)).then(|| zone.with_added_extension("keys"))
}

/// Writes a key's file, and its chunks as zone text if a URL needs them.
pub fn write(folder: &Path, reference: &Reference, file: &[u8]) -> Result<(), Error> {
    fs::create_dir_all(folder).map_err(|error| FileError::Write(folder.into(), error))?;
    let (name, text) = (reference.file_name(), chunks_as_zone_text(reference, file));
    write_if_changed(&folder.join(&name), file)?;
    if text.is_empty() {
        return Ok(());
    }
    write_if_changed(&folder.join(format!("{name}.chunks")), text.as_bytes())
}

/// The zone that is being signed may include the chunks that an earlier run wrote.
fn write_if_changed(path: &Path, content: &[u8]) -> Result<(), Error> {
    let is_alike = fs::metadata(path).is_ok_and(|it| it.len() == content.len() as u64);
    if is_alike && fs::read(path).is_ok_and(|old| old == content) {
        return Ok(());
    }
    Ok(files::write(path, |out| out.write_all(content))?)
}

/// The files whose names have the form of a digest, whatever they hold.
pub fn read(folder: &Path) -> Result<BTreeMap<String, Vec<u8>>, Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| FileError::Read(folder.into(), error))?;
    let length = key_file_name(&[]).len();
    let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
    let names =
        names.filter(|it| it.len() == length && it.bytes().all(|it| it.is_ascii_alphanumeric()));
    let read = |name: String| {
        let (path, mut file) = (folder.join(&name), Vec::new());
        files::note_input(&path)?;
        let limit = u64::from(MAX_KEY_BYTES);
        match File::open(&path).and_then(|it| it.take(limit + 1).read_to_end(&mut file)) {
            Err(error) => Err(FileError::Read(path, error).into()),
            Ok(count) if count as u64 > limit => Err(FileError::TooLarge(path, limit >> 20).into()),
            Ok(_) => Ok((name, file)),
        }
    };
    names.map(read).collect()
}
