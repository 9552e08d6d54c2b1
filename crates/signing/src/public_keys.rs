//! From a DNSKEY record, or the file of an out-of-band key, to a key that can verify.

use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::out_of_band::Reference;

use crate::scheme::{PublicKey, Scheme};

/// Whether dnsgauge can verify with the algorithm of a key.
///
/// A malformed reference counts as a bad key of a supported algorithm, so that it makes a zone
/// bogus and not insecure.
pub fn is_supported(key: Dnskey<'_>) -> bool {
    key.algorithm().is_some_and(|algorithm| Scheme::of(&algorithm).is_ok())
        || key.claims_reference() && key.reference().is_none()
}

/// What a DNSKEY record gives a validator.
pub enum DecodedKey {
    /// A key that verifies signatures.
    Ready(PublicKey),
    /// A reference to a key that must be fetched first.
    OutOfBand(Reference),
    /// dnsgauge has no code for its algorithm.
    Unsupported,
    /// It is not a key of its algorithm, or not a zone key.
    Invalid,
}

impl DecodedKey {
    /// Decodes the key in a DNSKEY record.
    pub fn of(key: Dnskey<'_>) -> Self {
        match (key.algorithm().map(|algorithm| Scheme::of(&algorithm)), key.reference()) {
            _ if !key.is_zone_key() => Self::Invalid,
            (Some(Ok(_)), Some(reference)) => Self::OutOfBand(reference),
            (Some(Ok(scheme)), None) => {
                scheme.decode(key.public_key()).map_or(Self::Invalid, Self::Ready)
            }
            (_, None) if key.claims_reference() => Self::Invalid,
            (None | Some(Err(_)), _) => Self::Unsupported,
        }
    }
}

/// An out-of-band key that matched its reference. It is kept encoded, because some keys take a
/// hundred times as much memory once they are decoded.
pub struct FetchedKey {
    scheme: Scheme,
    field: Vec<u8>,
}

impl FetchedKey {
    /// Returns `None` unless the file has the length and digest of the reference, and holds a key.
    pub fn open(reference: &Reference, file: &[u8]) -> Option<Self> {
        let algorithm = reference.algorithm()?;
        let scheme = Scheme::of(&algorithm).ok()?;
        let key = Self { scheme, field: reference.key_in(file, &algorithm)? };
        key.decode().map(|_| key)
    }

    /// Decodes the key, so that it can verify.
    pub fn decode(&self) -> Option<PublicKey> {
        self.scheme.decode(&self.field).ok()
    }
}
