//! What SK-DNSSEC and keys out of band cost a resolver beside its verifications.
//!
//! A Host has no rates for this work, so it is assumed as a multiple of the Host's P-256
//! verification. docs/research/sk.md and docs/research/out-of-band.md give the measurements behind
//! the multiples.

use dnsgauge_profile::KeyType;

use super::Prices;

/// ECDSA P-256 (RFC 6605).
pub const UNIT_OF_WORK: KeyType = KeyType { algorithm: 13, bits: 0 };

/// HMAC-SHA-256 over a query and its reply.
const MAC: f64 = 1.0 / 100.0;

/// A connection, a key exchange, a chain of two certificates and the server's own signature.
const HTTPS_CONNECTION: f64 = 6.0;

/// Receiving, decrypting and hashing a key.
const KEY_BYTE: f64 = 1.0 / 50_000.0;

/// That work over a whole capture.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OtherWork {
    pub macs: u64,
    pub key_fetches: u64,
    pub key_bytes: u64,
}

impl OtherWork {
    /// In the unit of the Host's costs; unknown if there is some, and the Host lacks P-256.
    pub(crate) fn cost(self, prices: &mut Prices<'_>) -> Option<f64> {
        let fetching =
            self.key_fetches as f64 * HTTPS_CONNECTION + self.key_bytes as f64 * KEY_BYTE;
        match self.macs as f64 * MAC + fetching {
            0.0 => Some(0.0),
            units => Some(units * prices.of_key(UNIT_OF_WORK)?),
        }
    }
}
