//! BIND's `.key` and `.private` files.

use data_encoding::BASE64;
use dnsgauge_wire::{Name, Record, Type};
use dnsgauge_zone::dnssec::{Dnskey, Role};
use dnsgauge_zone::text::key_file::{PUBLIC_KEY, file_prefix, private_text, public_text};
use dnsgauge_zone::text::{NoIncludes, TextError, read_records};

use crate::backends::PrivateFields;
use crate::error::KeyError;
use crate::key::Key;
use crate::scheme::Scheme;

/// The two files of one key.
pub struct KeyFiles {
    /// The file name without its extension, such as `Kexample.+013+12345`.
    pub name: String,
    /// The text of the `.key` file.
    pub public: String,
    /// The text of the `.private` file.
    pub private: String,
}

/// Why the files hold no usable key.
#[derive(Debug, thiserror::Error)]
pub enum KeyFileError {
    /// The `.key` file is not valid zone text.
    #[error(transparent)]
    Text(TextError),
    /// The name of a file, and what else is wrong with it.
    #[error("{0}: {1}; restore the file, or move all files of this key out of the folder")]
    Other(String, String),
}

impl KeyFiles {
    /// The files of a key that is active from `now`.
    pub fn of(key: &Key, origin: Name<'_>, now: u32) -> Result<Self, KeyError> {
        let mut fields = key.private.fields()?;
        fields.extend(key.file.clone().map(|file| (PUBLIC_KEY.into(), file)));
        let private = private_text(&key.algorithm, &fields, now);
        let name = format!("{}{:03}+{:05}", file_prefix(origin), key.dnskey().number(), key.tag);
        let public = public_text(origin, key.role, &key.data, &key.algorithm.name);
        Ok(Self { name, public, private })
    }

    /// Whether this is a ZSK that dnsgauge made, judging by the comment that [`of`](Self::of)
    /// writes.
    pub fn is_zsk_of_a_plan(&self) -> bool {
        self.public.starts_with("; A zsk of ")
    }

    /// Reads the DNSKEY record, with a TTL of 0 if it has none. Returns `None` for the KEY record
    /// of SIG(0), whose files have similar names.
    pub fn dnskey(&self, origin: Name<'_>) -> Result<Option<Record>, KeyFileError> {
        let file = format!("{}.key", self.name);
        let records =
            read_records(&file, self.public.as_bytes(), Some(origin), Some(0), &mut NoIncludes);
        let mut records = records.map_err(KeyFileError::Text)?;
        records.retain(|record| record.owner.name() == origin);
        match records.iter().position(|it| it.rtype == Type::DNSKEY && it.data.len() >= 4) {
            Some(at) => Ok(Some(records.swap_remove(at))),
            None if records.iter().any(|record| record.rtype == Type::KEY) => Ok(None),
            None => Err(KeyFileError::Other(file, format!("it holds no DNSKEY of {origin}"))),
        }
    }

    /// The file to publish, if the key is out of band.
    pub fn hosted_file(&self) -> Option<Vec<u8>> {
        let line = self.lines().find(|line| line.1 == PUBLIC_KEY)?;
        BASE64.decode(line.2.replace(' ', "").as_bytes()).ok()
    }

    /// Reads the private key, and checks it against the data of its DNSKEY.
    pub fn key(&self, data: &[u8], role: Role) -> Result<Key, KeyFileError> {
        // Values that are not base64 are skipped. They are dates and labels, or damaged fields that
        // are then reported as missing.
        let decoded = |(_, name, value): (_, &str, &str)| {
            Some((name.into(), BASE64.decode(value.replace(' ', "").as_bytes()).ok()?))
        };
        let fields: PrivateFields = self.lines().filter_map(decoded).collect();
        let read = || {
            let dnskey = Dnskey::new(data).ok_or(KeyError::Malformed)?;
            let algorithm = dnskey
                .algorithm()
                .ok_or(KeyError::NoBackend(format!("algorithm {}", dnskey.number())))?;
            let (mut public, mut file) = (dnskey.public_key().to_vec(), None);
            if let Some(reference) = dnskey.reference() {
                let bytes =
                    file.insert(self.hosted_file().ok_or(KeyError::MissingField(PUBLIC_KEY))?);
                public = reference.key_in(bytes, &algorithm).ok_or(KeyError::Malformed)?;
            }
            let private = Scheme::of(&algorithm)?.import(&fields, &public)?;
            let (tag, data) = (dnskey.tag(), data.to_vec());
            Ok(Key { role, also_signs_keys: false, algorithm, tag, data, private, file })
        };
        read().map_err(|error: KeyError| self.failed(error.to_string()))
    }

    fn lines(&self) -> impl Iterator<Item = (usize, &str, &str)> {
        fields_of(&self.private)
    }

    fn failed(&self, cause: String) -> KeyFileError {
        KeyFileError::Other(format!("{}.private", self.name), cause)
    }
}

/// Lists the line number, name and value of each field in a `.private` or `.state` file.
pub(super) fn fields_of(text: &str) -> impl Iterator<Item = (usize, &str, &str)> {
    (1..).zip(text.lines()).filter_map(|(line, text)| {
        text.split_once(':').map(|(name, value)| (line, name.trim(), value.trim()))
    })
}
