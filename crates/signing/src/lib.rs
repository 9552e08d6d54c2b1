//! Everything that needs signing code: the back ends, keys and their files, the zone signer, the
//! zone verifier, and the benchmark of the back ends.
//!
//! Every cryptographic primitive comes from a library. `backends/mod.rs` says which library
//! implements which row of the catalogue.

mod apex_keys;
mod backends;
pub mod bench;
mod error;
mod key;
mod key_files;
mod key_timing;
mod public_keys;
mod scheme;
mod signer;
mod verify;
mod zonemd;

pub use apex_keys::{ApexKeys, KnownKey};
pub use backends::PrivateFields;
pub use error::{KeyError, SignError};
pub use key::Key;
pub use key_files::{KeyFileError, KeyFiles};
pub use key_timing::{KeyUse, Timing};
pub use public_keys::{DecodedKey, FetchedKey, is_supported};
pub use scheme::{PrivateKey, PublicKey, Scheme, implementation};
pub use signer::Signer;
pub use verify::{
    Finding, Outcome, Verification, check_parent_records, verify, verify_with_progress,
};
