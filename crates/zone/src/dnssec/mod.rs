//! The parts of DNSSEC that need no signing code (RFC 4033 to 4035, RFC 5155).

mod denial;
mod keys;
mod parent_records;
mod strip;

pub use self::denial::{Denial, DenialError, Hash, Nsec3, Nsec3Parameters, has_nsec, listed_types};
pub(crate) use self::denial::{HASHED_LABEL_BYTES, hashed_owner, nsec_set};
pub use self::keys::{Dnskey, Role, digest_type, keys_of};
pub use self::parent_records::ParentRecord;
pub use self::strip::{Stripped, strip};
