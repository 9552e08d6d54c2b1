//! The keys of SK-DNSSEC in a folder.

use std::fs;
use std::io;
use std::path::Path;

use dnsgauge_net::sk::{Keyring, StoredKey, Suite};
use dnsgauge_signing::KeyError;

use crate::error::{Error, Failure};
use crate::files;

const MAX_KEY_MIB: u64 = 1;

/// Reads every `.sk` file.
pub fn read_keyring(folder: &Path, allows_paper: bool) -> Result<Keyring, Error> {
    let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
    let entries = entries.map_err(|error| Failure::Open(folder.into(), error))?;
    let mut paths = Vec::from_iter(entries.iter().map(fs::DirEntry::path));
    paths.retain(|path| path.extension().is_some_and(|ending| ending == "sk"));
    paths.sort();
    let mut keyring = Keyring::default();
    for path in paths {
        let key = StoredKey::parse(&files::read_text(&path, MAX_KEY_MIB)?)
            .map_err(|error| Failure::about(&path, error))?;
        if key.suite() == Suite::Paper && !allows_paper {
            return Err(Failure::about(
                &path,
                "it is of the paper's suite, which is weak; to measure that, add --sk-paper-suite",
            ));
        }
        keyring.add(key).map_err(|error| Failure::about(&path, error))?;
    }
    Ok(keyring)
}

/// Writes the file of a key, and never over another. Returns its name.
pub fn write_sk_key(folder: &Path, key: &StoredKey) -> Result<String, Error> {
    let (name, text) = (key.file_name(), key.to_text().ok_or(KeyError::Library)?);
    files::write_new(&folder.join(&name), &text, 0o600)?;
    Ok(name)
}
