//! Keys, signatures and denial of existence (RFC 4033 to 4035, RFC 5155).

mod chain;
mod denial;
mod key_files;
mod keys;
mod rrsig;
mod signer;
mod verify;
mod zonemd;

pub use self::denial::{Denial, Nsec3, Nsec3Parameters};
pub use self::key_files::{KeyFileError, KeyFiles, Timing, file_prefix};
pub(crate) use self::keys::algorithm_number;
pub use self::keys::{Dnskey, Key, Role, Usable, keys_of};
pub(crate) use self::rrsig::header as rrsig_header;
pub use self::rrsig::{Rrsig, SignatureFault, Validity};
pub use self::signer::{SignError, Signer, Stripped, strip};
pub use self::verify::{Finding, Outcome, Verification, verify};
