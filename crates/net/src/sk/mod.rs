//! SK-DNSSEC (Curtmola, Del Sorbo and Ateniese, 2005). docs/sk-format.md specifies the bytes.

mod bootstrap;
mod certificate;
mod client;
mod file;
mod keyring;
mod suite;

pub use self::bootstrap::{BootstrapKey, is_bootstrap_key};
pub use self::certificate::{Certificate, Terms};
pub use self::client::{Credential, Ticket, Word};
pub use self::file::StoredKey;
pub use self::keyring::{Keyring, MasterKey};
pub use self::suite::{MAC_BYTES, Secret, Suite};

/// From the range for experiments (RFC 6891 §9).
pub const OPTION: u16 = 65_053;

/// Fills bytes that nobody can guess.
pub type Random = fn(&mut [u8]);

/// What makes each query's MAC its own.
pub type Nonce = [u8; 16];

/// The first byte of the option.
pub(crate) mod kind {
    pub const CERTIFICATE: u8 = 1;
    pub const REQUEST: u8 = 2;
    pub const REPLY: u8 = 3;
}

/// The second byte of a reply's option.
pub(crate) mod status {
    pub const NO_CUT: u8 = 0;
    pub const PLAIN_CHILD: u8 = 1;
    pub const GRANT: u8 = 2;
}
