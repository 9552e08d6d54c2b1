//! The keys of SK-DNSSEC in a folder.

use std::fs;
use std::io;
use std::path::Path;

use dnsgauge_files::{self as files, FileError};
use dnsgauge_signing::KeyError;
use dnsgauge_sk::{Keyring, StoredKey, Suite};
use dnsgauge_wire::NameBuf;

use super::permissions;
use crate::error::Error;

const MAX_KEY_MIB: u64 = 1;

/// What the `.sk` files of a folder hold.
#[derive(Default)]
pub struct SkFolder {
    pub keyring: Keyring,
    pub files: Vec<SkFile>,
    /// About the files that others can read.
    pub warnings: Vec<String>,
}

/// What is public of one key file.
pub struct SkFile {
    pub name: String,
    pub zone: NameBuf,
    pub suite: Suite,
    /// The data of a bootstrap key's DNSKEY. A master key has none.
    pub dnskey: Option<Vec<u8>>,
}

impl SkFolder {
    pub fn read(folder: &Path, allows_paper: bool) -> Result<Self, Error> {
        let entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>);
        let entries = entries.map_err(|error| FileError::Read(folder.into(), error))?;
        let mut paths = Vec::from_iter(entries.iter().map(fs::DirEntry::path));
        paths.retain(|path| path.extension().is_some_and(|ending| ending == "sk"));
        paths.sort();
        let mut found = Self::default();
        for path in paths {
            let key = StoredKey::parse(&files::read_text(&path, MAX_KEY_MIB)?)
                .map_err(|error| Error::about(&path, error))?;
            if key.suite() == Suite::Paper && !allows_paper {
                return Err(Error::about(
                    &path,
                    "it is of the paper's suite, which is weak; to measure that, add --sk-paper-suite",
                ));
            }
            let name = path.file_name().unwrap_or_default().to_string_lossy().into_owned();
            found.files.push(SkFile::of(&key, name));
            found.warnings.extend(permissions::exposure(&path));
            found.keyring.add(key).map_err(|error| Error::about(&path, error))?;
        }
        Ok(found)
    }

    /// Writes the file of a new key into the folder that was read. It never replaces a file, and
    /// writes no key that does not go with the others.
    pub fn add(&mut self, folder: &Path, key: StoredKey) -> Result<SkFile, Error> {
        let is_first = self.keyring.bootstrap(key.zone()).is_none();
        let file = SkFile::of(&key, key.file_name(is_first));
        let text = key.to_text().ok_or(KeyError::Library)?;
        self.keyring.add(key).map_err(|error| Error::about(folder, error))?;
        files::write_new(&folder.join(&file.name), &text, 0o600)?;
        Ok(file)
    }
}

impl SkFile {
    fn of(key: &StoredKey, name: String) -> Self {
        let dnskey = match key {
            StoredKey::Master(_) => None,
            StoredKey::Bootstrap(key) => Some(key.dnskey()),
        };
        Self { name, zone: key.zone().to_buf(), suite: key.suite(), dnskey }
    }
}
