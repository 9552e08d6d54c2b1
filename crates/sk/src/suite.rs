//! The two cipher suites, and how each seals keys and makes MACs.

use aws_lc_rs::aead::{AES_256_GCM, Aad, LessSafeKey, Nonce, UnboundKey};
use aws_lc_rs::cipher::{
    AES_128, DecryptingKey, DecryptionContext, EncryptingKey, EncryptionContext, UnboundCipherKey,
};
use aws_lc_rs::constant_time::verify_slices_are_equal;
use dnsgauge_wire::Name;
use hkdf::Hkdf;
use hmac::{Hmac, KeyInit, Mac};
use md5::Md5;
use serde::{Deserialize, Serialize};
use sha2::Sha256;
use zeroize::{Zeroize, Zeroizing};

/// A function that fills a buffer with unpredictable bytes.
pub type Random = fn(&mut [u8]);

/// The size of a MAC. HMAC-SHA-256 is truncated to it, as RFC 2104 §5 allows.
pub const MAC_BYTES: usize = 16;

const SECRET_BYTES: usize = 32;
const SALT_BYTES: usize = 24;
const IV_BYTES: usize = 16;
const HKDF_INFO: &[u8] = b"dnsgauge sk 1";

/// No name starts with this byte, so the MAC of a sealed key can never pass for that of a message.
const SEAL_LABEL: &[u8] = &[0xff];

/// A master key, or one that a resolver shares with a zone. It has no `Debug`, so no log can hold it.
#[derive(Clone)]
pub struct Secret(pub(crate) [u8; SECRET_BYTES]);

impl Secret {
    /// Generates a secret.
    pub fn new(random: Random) -> Self {
        let mut secret = Self([0; SECRET_BYTES]);
        random(&mut secret.0);
        secret
    }

    pub(crate) fn of(bytes: &[u8]) -> Option<Self> {
        bytes.try_into().ok().map(Self)
    }
}

impl Drop for Secret {
    fn drop(&mut self) {
        self.0.zeroize();
    }
}

/// A cipher suite.
#[derive(Clone, Copy, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Suite {
    /// AES-256-GCM, HMAC-SHA-256 and ML-KEM-768.
    Modern = 1,
    /// AES-128-CBC, HMAC-MD5 and RSA, for measurement only.
    Paper = 2,
}

impl Suite {
    pub(crate) fn of(number: u8) -> Option<Self> {
        [Self::Modern, Self::Paper].into_iter().find(|&suite| suite as u8 == number)
    }

    pub(crate) fn sealed_bytes(self) -> usize {
        SECRET_BYTES + MAC_BYTES + if self == Self::Modern { SALT_BYTES } else { IV_BYTES }
    }

    /// Appends `key`, encrypted with `under` and bound to `terms`.
    pub(crate) fn seal(
        self,
        under: &Secret,
        terms: &[u8],
        key: &Secret,
        random: Random,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        let start = out.len();
        out.resize(start + self.sealed_bytes(), 0);
        let (fresh, body) =
            out[start..].split_at_mut(self.sealed_bytes() - SECRET_BYTES - MAC_BYTES);
        random(fresh);
        let (hidden, tag) = body.split_at_mut(SECRET_BYTES);
        hidden.copy_from_slice(&key.0);
        if self == Self::Modern {
            let made = subkey(under, fresh)?.seal_in_place_separate_tag(
                only_nonce(),
                Aad::from(terms),
                hidden,
            );
            tag.copy_from_slice(made.ok()?.as_ref());
        } else {
            tag.copy_from_slice(&self.mac(under, &[SEAL_LABEL, terms, &key.0])?);
            let iv = EncryptionContext::Iv128((&*fresh).try_into().ok()?);
            EncryptingKey::cbc(first_half(under)?).ok()?.less_safe_encrypt(body, iv).ok()?;
        }
        Some(())
    }

    /// Returns `None` unless the key was sealed with `under`, and bound to these terms.
    pub(crate) fn open(self, under: &Secret, terms: &[u8], sealed: &[u8]) -> Option<Secret> {
        let (fresh, body) = sealed.split_last_chunk::<{ SECRET_BYTES + MAC_BYTES }>()?;
        let mut body = Zeroizing::new(*body);
        if self == Self::Modern {
            subkey(under, fresh)?.open_in_place(only_nonce(), Aad::from(terms), &mut *body).ok()?;
        } else {
            let iv = DecryptionContext::Iv128(fresh.try_into().ok()?);
            DecryptingKey::cbc(first_half(under)?).ok()?.decrypt(&mut *body, iv).ok()?;
            let (key, tag) = body.split_at(SECRET_BYTES);
            verify_slices_are_equal(tag, &self.mac(under, &[SEAL_LABEL, terms, key])?).ok()?;
        }
        Secret::of(&body[..SECRET_BYTES])
    }

    /// Fills in the MAC at the end of a response. The zone's name must be in lower case.
    pub(crate) fn sign(
        self,
        key: &Secret,
        zone: Name<'_>,
        query: &[u8],
        response: &mut [u8],
    ) -> Option<()> {
        let (covered, mac) = response.split_last_chunk_mut()?;
        *mac = self.message_mac(key, zone, query, covered)?;
        Some(())
    }

    pub(crate) fn verify(
        self,
        key: &Secret,
        zone: Name<'_>,
        query: &[u8],
        response: &[u8],
    ) -> Option<()> {
        let (covered, mac) = response.split_last_chunk::<MAC_BYTES>()?;
        verify_slices_are_equal(mac, &self.message_mac(key, zone, query, covered)?).ok()
    }

    /// The query contains the nonce. Covering all of it also reveals any change to its flags or its
    /// EDNS buffer size.
    fn message_mac(
        self,
        key: &Secret,
        zone: Name<'_>,
        query: &[u8],
        response: &[u8],
    ) -> Option<[u8; MAC_BYTES]> {
        self.mac(key, &[zone.wire(), &(query.len() as u16).to_be_bytes(), query, response])
    }

    fn mac(self, key: &Secret, parts: &[&[u8]]) -> Option<[u8; MAC_BYTES]> {
        fn over<M: KeyInit + Mac>(key: &[u8], parts: &[&[u8]]) -> Option<[u8; MAC_BYTES]> {
            let mut mac = M::new_from_slice(key).ok()?;
            parts.iter().for_each(|part| mac.update(part));
            mac.finalize().into_bytes().first_chunk().copied()
        }
        match self {
            Self::Modern => over::<Hmac<Sha256>>(&key.0, parts),
            Self::Paper => over::<Hmac<Md5>>(&key.0[SECRET_BYTES / 2..], parts),
        }
    }
}

/// Random nonces under one key are good for 2^32 messages (NIST SP 800-38D §8.3), which a busy
/// server sends in a day. So each seal has a key of its own.
fn subkey(under: &Secret, salt: &[u8]) -> Option<LessSafeKey> {
    let mut key = Secret([0; SECRET_BYTES]);
    Hkdf::<Sha256>::new(Some(salt), &under.0).expand(HKDF_INFO, &mut key.0).ok()?;
    UnboundKey::new(&AES_256_GCM, &key.0).ok().map(LessSafeKey::new)
}

fn only_nonce() -> Nonce {
    Nonce::assume_unique_for_key([0; 12])
}

/// The paper's keys are pairs: one half encrypts, and the other makes MACs.
fn first_half(key: &Secret) -> Option<UnboundCipherKey> {
    UnboundCipherKey::new(&AES_128, &key.0[..SECRET_BYTES / 2]).ok()
}
