//! SK-DNSSEC (Curtmola, Del Sorbo and Ateniese, 2005): DNSSEC with MACs in place of signatures.
//!
//! Each zone shares a *master key* with its parent. In a referral, the parent gives the resolver a
//! *ticket* for the child: a fresh key, and a *certificate* in which that key is sealed under the
//! child's master key. The resolver sends the certificate with each query. The child opens it and
//! authenticates its response with the key inside, so it keeps no state for any resolver.
//!
//! The root, and any zone whose parent uses signatures, publishes a *bootstrap key*. A resolver
//! gets its first ticket by sending a *request* that is encrypted to that key.
//!
//! docs/research/sk-format.md specifies the bytes. This crate knows nothing of sockets, files or
//! the clock. The server and the resolver each call it from a module named `sk`.

mod bootstrap;
mod certificate;
mod client;
mod key_file;
mod keyring;
mod lease;
mod option;
mod protection;
mod server;
mod suite;

pub use self::bootstrap::{BootstrapKey, bootstrap_suite};
pub use self::certificate::{Certificate, Terms, Ticket};
pub use self::client::{ChildStatus, Credential};
pub use self::key_file::KeyFileError;
pub use self::keyring::{KeyConflict, Keyring, MasterKey, StoredKey};
pub use self::lease::{Lease, SkCut};
pub use self::option::Nonce;
pub use self::protection::{Child, Protection};
pub use self::server::{Session, SkAnswer, SkServer, ZoneIsSigned};
pub use self::suite::{MAC_BYTES, Random, Secret, Suite};
