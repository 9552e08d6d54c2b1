//! DNSKEY records, the roles of keys, and DS digests.

use dnsgauge_algorithms::{Algorithm, Catalogue, KeyScheme, PRIVATE_DNS, Plan};
use dnsgauge_wire::{Name, key_tag};
use serde::Serialize;
use sha1::Sha1;
use sha2::{Digest, Sha256, Sha384};

use crate::out_of_band::Reference;

/// The flags and the protocol of a DNSKEY record (RFC 4034 §2.1, RFC 5011 §7).
const ZONE_KEY: u16 = 0x0100;
const REVOKED: u16 = 0x0080;
const SECURE_ENTRY_POINT: u16 = 1;
const PROTOCOL: u8 = 3;

/// The digest types of DS and CDS records.
pub mod digest_type {
    /// RFC 4034
    pub const SHA1: u8 = 1;
    /// RFC 4509
    pub const SHA256: u8 = 2;
    /// RFC 6605
    pub const SHA384: u8 = 4;
}

/// What a key signs.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// A key-signing key signs the DNSKEY, CDS and CDNSKEY RRsets.
    Ksk,
    /// A zone-signing key signs all other RRsets.
    Zsk,
    /// A combined signing key signs everything.
    Csk,
}

impl Role {
    /// The word used in plans and reports.
    pub fn name(self) -> &'static str {
        ["ksk", "zsk", "csk"][self as usize]
    }

    /// Whether it signs the RRsets of keys, if `keys` is true, or else the other RRsets.
    pub fn signs(self, keys: bool) -> bool {
        self == Self::Csk || (self == Self::Ksk) == keys
    }
}

/// Lists the keys that a zone has under a plan.
pub fn keys_of(plan: &Plan) -> Vec<(Role, &Algorithm)> {
    let keys = plan.schemes().iter().flat_map(|scheme| match scheme {
        KeyScheme::Combined(algorithm) => vec![(Role::Csk, &**algorithm)],
        _ => vec![(Role::Ksk, scheme.ksk()), (Role::Zsk, scheme.zsk())],
    });
    keys.collect()
}

/// The data of a DNSKEY record.
#[derive(Clone, Copy, Debug)]
pub struct Dnskey<'a>(&'a [u8]);

impl<'a> Dnskey<'a> {
    /// Returns `None` if the data is too short.
    pub fn new(data: &'a [u8]) -> Option<Self> {
        (data.len() >= 4).then_some(Self(data))
    }

    /// Builds the data of the DNSKEY record for a zone key.
    pub fn data_of(role: Role, number: u8, public_key: &[u8]) -> Vec<u8> {
        let flags = ZONE_KEY | if role == Role::Zsk { 0 } else { SECURE_ENTRY_POINT };
        [&flags.to_be_bytes(), &[PROTOCOL, number], public_key].concat()
    }

    /// The whole RDATA.
    pub fn data(self) -> &'a [u8] {
        self.0
    }

    /// Whether the SEP flag is set, which marks a KSK.
    pub fn is_entry_point(self) -> bool {
        self.flags() & SECURE_ENTRY_POINT != 0
    }

    /// Whether its flags and protocol allow it to verify RRSIGs (RFC 4034 §2.1.1, §2.1.2).
    pub fn is_zone_key(self) -> bool {
        self.flags() & ZONE_KEY != 0 && self.0[2] == PROTOCOL
    }

    /// Whether the REVOKE flag is set (RFC 5011 §2.1).
    pub fn is_revoked(self) -> bool {
        self.flags() & REVOKED != 0
    }

    /// The data with the REVOKE flag set. It identifies a key before and after its revocation.
    pub fn revoked(self) -> Vec<u8> {
        [&(self.flags() | REVOKED).to_be_bytes(), &self.0[2..]].concat()
    }

    /// The algorithm number.
    pub fn number(self) -> u8 {
        self.0[3]
    }

    /// The public key field.
    pub fn public_key(self) -> &'a [u8] {
        &self.0[4..]
    }

    /// The key tag (RFC 4034 Appendix B).
    pub fn tag(self) -> u16 {
        key_tag(self.0)
    }

    /// The reference that the record holds in place of an out-of-band key.
    pub fn reference(self) -> Option<Reference> {
        self.claims_reference().then(|| Reference::read(self.public_key()))?
    }

    /// Whether the record is marked as holding a reference, even a malformed one.
    pub fn claims_reference(self) -> bool {
        self.number() == PRIVATE_DNS && Reference::is_claimed_by(self.public_key())
    }

    /// The key's row in the built-in catalogue.
    pub fn algorithm(self) -> Option<Algorithm> {
        if self.claims_reference() {
            return self.reference()?.algorithm();
        }
        let key = self.public_key();
        let exponent = key.first().map_or(0, |&length| 1 + usize::from(length));
        Catalogue::row_of_key(self.number(), key, key.len().saturating_sub(exponent) * 8)
    }

    /// Returns the data of the key's DS record (RFC 4034 §5.1), or `None` for an unknown digest
    /// type.
    pub fn ds(self, owner: Name<'_>, digest_type: u8) -> Option<Vec<u8>> {
        let hashed = [owner.to_lowercase().name().wire(), self.0].concat();
        let digest = match digest_type {
            digest_type::SHA1 => Sha1::digest(hashed).to_vec(),
            digest_type::SHA256 => Sha256::digest(hashed).to_vec(),
            digest_type::SHA384 => Sha384::digest(hashed).to_vec(),
            _ => return None,
        };
        Some([&self.tag().to_be_bytes(), &[self.number(), digest_type], &digest[..]].concat())
    }

    fn flags(self) -> u16 {
        u16::from_be_bytes([self.0[0], self.0[1]])
    }
}
