//! The keys of one zone in a folder.

use std::collections::BTreeSet;
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use dnsgauge_files::{self as files, FileError};
use dnsgauge_signing::{Key, KeyFiles, Timing};
use dnsgauge_wire::{Name, NameBuf, Record};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::text::key_file::file_prefix;

use crate::error::Error;

/// UOV's private keys are the largest, at half of this.
const MAX_KEY_MIB: u64 = 1;

pub struct KeyFolder {
    pub(super) path: PathBuf,
    pub(super) origin: NameBuf,
    pub(super) keys: Vec<Stored>,
    /// Files whose names start like those of the zone's keys, and end differently.
    pub(super) misnamed: Vec<String>,
}

/// What the files of one key hold.
pub(super) struct Stored {
    pub files: KeyFiles,
    pub record: Record,
    pub timing: Timing,
}

impl KeyFolder {
    pub fn open(path: &Path, origin: Name<'_>) -> Result<Self, Error> {
        let failed = |error| Error::from(FileError::Read(path.into(), error));
        let entries =
            fs::read_dir(path).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(failed)?;
        let prefix = file_prefix(origin).to_ascii_lowercase();
        let names = entries.iter().filter_map(|entry| entry.file_name().into_string().ok());
        let names =
            BTreeSet::from_iter(names.filter(|it| it.to_ascii_lowercase().starts_with(&prefix)));
        let stems =
            names.iter().filter_map(|it| it.strip_suffix(".key").or(it.strip_suffix(".private")));
        let (mut keys, mut misnamed) = (Vec::new(), Vec::new());
        for stem in BTreeSet::from_iter(stems) {
            let name = path.join(stem).display().to_string();
            if !is_algorithm_and_tag(&stem[prefix.len().min(stem.len())..]) {
                misnamed.push(name);
                continue;
            }
            let read = |ending: &str| {
                let file = format!("{stem}.{ending}");
                let text = || files::read_text(&path.join(&file), MAX_KEY_MIB);
                names.contains(&file).then(text).transpose()
            };
            super::permissions::warn_if_exposed(&path.join(format!("{stem}.private")));
            let files = match (read("key")?, read("private")?) {
                (Some(public), Some(private)) => KeyFiles { name, public, private },
                (Some(_), _) => return Err(half_a_key(&name, "key", "private")),
                (None, _) => return Err(half_a_key(&name, "private", "key")),
            };
            if let Some(record) = files.dnskey(origin)? {
                let timing = Timing::read(&files.name, &files.private, read("state")?.as_deref());
                keys.push(Stored { timing: timing?, files, record });
            }
        }
        Ok(Self { path: path.into(), origin: origin.to_buf(), keys, misnamed })
    }

    /// The tags of its keys.
    pub fn tags(&self) -> Vec<u16> {
        self.keys.iter().filter_map(|key| Dnskey::new(&key.record.data)).map(Dnskey::tag).collect()
    }

    /// Writes the two files of a key without replacing any file. Returns their name.
    pub fn add(&self, key: &Key, now: u32) -> Result<String, Error> {
        let KeyFiles { name, public, private } = KeyFiles::of(key, self.origin.name(), now)?;
        let path = |ending| self.path.join(format!("{name}.{ending}"));
        files::write_all_new(&[
            (&path("private"), &private, 0o600),
            (&path("key"), &public, 0o644),
        ])?;
        Ok(name)
    }
}

/// Whether the end of a name is like `013+12345`. BIND ignores any other, such as a backup's.
fn is_algorithm_and_tag(text: &str) -> bool {
    let is_number = |it: &str, digits| it.len() == digits && it.bytes().all(|b| b.is_ascii_digit());
    text.split_once('+').is_some_and(|(number, tag)| is_number(number, 3) && is_number(tag, 5))
}

fn half_a_key(name: &str, present: &str, missing: &str) -> Error {
    let fault = format!(
        "it is missing, and its .{present} file is here; restore it, or move that file out of the \
         folder (to publish a key that signs elsewhere, put its DNSKEY record in the zone)"
    );
    Error::about(format!("{name}.{missing}").as_ref(), fault)
}
