//! The stored form of a key, which is TOML.

use data_encoding::BASE64;
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::text::key_file::file_prefix;
use serde::{Deserialize, Serialize};
use zeroize::Zeroizing;

use crate::bootstrap::BootstrapKey;
use crate::keyring::{MasterKey, StoredKey};
use crate::suite::{Secret, Suite};

const SCHEMA: &str = "dnsgauge.sk-key/1";
const REMEDY: &str = "restore the file, or move it out of the folder";

/// Why a key file cannot be read.
#[derive(Debug, thiserror::Error)]
#[allow(missing_docs)]
pub enum KeyFileError {
    #[error("line {line}: it is not in the format of a key file; {REMEDY}")]
    Syntax { line: usize },
    #[error("its schema is not {SCHEMA:?}, which this release reads; upgrade dnsgauge")]
    UnknownSchema,
    #[error("its zone is not a domain name; {REMEDY}")]
    BadZoneName,
    #[error("it holds no whole key; {REMEDY}")]
    IncompleteKey,
}

#[derive(Deserialize)]
struct Version {
    schema: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Fields {
    schema: String,
    zone: String,
    suite: Suite,
    master: Option<Master>,
    bootstrap: Option<Bootstrap>,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Master {
    id: u32,
    activate: u32,
    overlap: u32,
    secret: String,
}

#[derive(Deserialize, Serialize)]
#[serde(deny_unknown_fields)]
struct Bootstrap {
    public: String,
    secret: String,
}

impl StoredKey {
    /// The name of its file, such as `Kexample.+master+0000012345.sk`. Each bootstrap key after the
    /// first has its key tag in the name.
    pub fn file_name(&self, is_first_bootstrap_key: bool) -> String {
        match self {
            Self::Master(key) => format!("{}master+{:010}.sk", file_prefix(self.zone()), key.id),
            Self::Bootstrap(_) if is_first_bootstrap_key => {
                format!("{}bootstrap.sk", file_prefix(self.zone()))
            }
            Self::Bootstrap(key) => {
                let tag = Dnskey::new(&key.dnskey()).map_or(0, Dnskey::tag);
                format!("{}bootstrap+{tag:05}.sk", file_prefix(self.zone()))
            }
        }
    }

    /// The text of its file.
    pub fn to_text(&self) -> Option<String> {
        let (zone, suite) = (self.zone().to_string(), self.suite());
        let mut fields =
            Fields { schema: SCHEMA.into(), zone, suite, master: None, bootstrap: None };
        match self {
            &Self::Master(MasterKey { id, activate, overlap, ref secret, .. }) => {
                fields.master =
                    Some(Master { id, activate, overlap, secret: BASE64.encode(&secret.0) });
            }
            Self::Bootstrap(key) => {
                let (public, secret) = (BASE64.encode(&key.public), BASE64.encode(&key.private));
                fields.bootstrap = Some(Bootstrap { public, secret });
            }
        }
        toml::to_string(&fields).ok()
    }

    /// Reads the text of a key file. The TOML parser's messages are not passed on, since they may
    /// quote the secret.
    pub fn parse(text: &str) -> Result<Self, KeyFileError> {
        let unreadable = |error: toml::de::Error| {
            let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
            KeyFileError::Syntax { line: 1 + before.matches('\n').count() }
        };
        if toml::from_str::<Version>(text).map_err(unreadable)?.schema != SCHEMA {
            return Err(KeyFileError::UnknownSchema);
        }
        let Fields { zone, suite, master, bootstrap, .. } =
            toml::from_str(text).map_err(unreadable)?;
        let zone = zone.parse::<NameBuf>().map_err(|_| KeyFileError::BadZoneName)?;
        let decode = |text: &str| BASE64.decode(text.trim().as_bytes()).ok().map(Zeroizing::new);
        let key = || match (master, bootstrap) {
            (Some(Master { id, activate, overlap, secret }), None) => {
                let (zone, secret) = (zone.name().to_lowercase(), Secret::of(&decode(&secret)?)?);
                Some(Self::Master(MasterKey { zone, suite, id, activate, overlap, secret }))
            }
            (None, Some(Bootstrap { public, secret })) => {
                BootstrapKey::new(zone, suite, decode(&public)?.to_vec(), decode(&secret)?)
                    .map(Self::Bootstrap)
            }
            _ => None,
        };
        key().ok_or(KeyFileError::IncompleteKey)
    }
}
