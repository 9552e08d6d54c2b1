//! Facts about keys and signatures.

use dnsgauge_profile::{Bytes, KeyType};

/// An RSA signature is as long as its modulus (RFC 3110 §3), so either gives the key size.
pub(super) fn key_type(algorithm: u8, modulus: Bytes) -> KeyType {
    let is_rsa = matches!(algorithm, 1 | 5 | 7 | 8 | 10);
    KeyType { algorithm, bits: if is_rsa && modulus.0 <= 512 { modulus.0 as u16 * 8 } else { 0 } }
}

/// The bytes of an RSA key before its modulus (RFC 3110 §2).
pub(super) fn exponent_bytes(key: &[u8]) -> Bytes {
    match key {
        [0, high, low, ..] => Bytes(3 + u32::from(u16::from_be_bytes([*high, *low]))),
        [length, ..] => Bytes(1 + u32::from(*length)),
        [] => Bytes(4),
    }
}

/// The algorithms of the records, and of the RRSIGs, of each RRset of one message.
#[derive(Default)]
pub struct Algorithms(Vec<[u32; 2]>);

impl Algorithms {
    pub fn clear(&mut self) {
        self.0.clear();
    }

    /// Notes an algorithm, and returns how many the RRset has beyond its first. One bit for each is
    /// enough, as no two assigned numbers are equal modulo 32.
    #[inline]
    pub fn note(&mut self, set: usize, of_signature: bool, number: u8) -> u8 {
        self.0.resize(self.0.len().max(set + 1), [0; 2]);
        let seen = &mut self.0[set][usize::from(of_signature)];
        *seen |= 1 << (number % 32);
        seen.count_ones() as u8 - 1
    }
}
