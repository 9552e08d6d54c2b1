//! RSA with PKCS #1 v1.5 padding (RFC 3110, RFC 5702).
//!
//! This file calls AWS-LC's C interface. Its safe interface cannot sign with SHA-1 or with keys
//! below 2048 bits, and cannot verify below 1024 bits, but real zones and the RFCs' own examples
//! use such keys.
#![allow(unsafe_code)]

use std::ptr::{NonNull, null_mut};

use aws_lc_rs::digest;
use aws_lc_sys as sys;
use dnsgauge_algorithms::{Algorithm, RSA_PRIVATE_FIELDS};

use super::interface::{Backend, PrivateFields, Sign, Verify, field};
use crate::error::KeyError;

/// RFC 3110 §2 limits the exponent and the modulus to 4096 bits.
const MAX_NUMBER_BYTES: usize = 512;

#[derive(Clone, Copy)]
pub struct Rsa {
    bits: i32,
    hash: &'static digest::Algorithm,
    hash_id: i32,
}

impl Rsa {
    /// Returns `None` unless the row is RSA with a key size that can be generated.
    pub fn of(algorithm: &Algorithm) -> Option<Self> {
        let (hash, hash_id) = match algorithm.number? {
            5 | 7 => (&digest::SHA1_FOR_LEGACY_USE_ONLY, sys::NID_sha1),
            8 => (&digest::SHA256, sys::NID_sha256),
            10 => (&digest::SHA512, sys::NID_sha512),
            _ => return None,
        };
        Some(Self { bits: algorithm.usable_rsa_bits()? as i32, hash, hash_id })
    }
}

/// An owned BIGNUM.
struct Number(NonNull<sys::BIGNUM>);

impl Number {
    fn new(bytes: &[u8]) -> Option<Self> {
        // SAFETY: the pointer and length are those of a slice, and null asks for a new number.
        NonNull::new(unsafe { sys::BN_bin2bn(bytes.as_ptr(), bytes.len(), null_mut()) })
            .map(Self)
            .filter(|_| bytes.len() <= MAX_NUMBER_BYTES + 1)
    }
}

impl Drop for Number {
    fn drop(&mut self) {
        // SAFETY: it owns the number.
        unsafe { sys::BN_clear_free(self.0.as_ptr()) }
    }
}

/// An owned RSA key, which is not changed once it is made.
struct Key(NonNull<sys::RSA>, Rsa);

// SAFETY: AWS-LC documents that threads may share a key for signing and verifying.
unsafe impl Send for Key {}
// SAFETY: as above.
unsafe impl Sync for Key {}

impl Drop for Key {
    fn drop(&mut self) {
        // SAFETY: it owns the key.
        unsafe { sys::RSA_free(self.0.as_ptr()) }
    }
}

impl Key {
    fn part(&self, get: unsafe extern "C" fn(*const sys::RSA) -> *const sys::BIGNUM) -> Vec<u8> {
        // SAFETY: the key is alive and owns the number, and the buffer has the number's size.
        unsafe {
            let Some(number) = get(self.0.as_ptr()).as_ref() else { return Vec::new() };
            let mut bytes = vec![0; sys::BN_num_bytes(number) as usize];
            sys::BN_bn2bin(number, bytes.as_mut_ptr());
            bytes
        }
    }
}

impl Backend for Rsa {
    fn implementation(&self) -> String {
        super::aws_lc::implementation()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        aws_lc_rs::init();
        let exponent = Number::new(&[1, 0, 1]).ok_or(KeyError::Library)?;
        // SAFETY: it takes no arguments.
        let key = Key(NonNull::new(unsafe { sys::RSA_new() }).ok_or(KeyError::Library)?, *self);
        // SAFETY: both are alive, nobody else has the key, and the callback may be null.
        let made = unsafe {
            sys::RSA_generate_key_ex(key.0.as_ptr(), self.bits, exponent.0.as_ptr(), null_mut())
        };
        if made == 1 { Ok(Box::new(key)) } else { Err(KeyError::Library) }
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        aws_lc_rs::init();
        let number = |name| Number::new(field(fields, name)?).ok_or(KeyError::Malformed);
        let numbers = RSA_PRIVATE_FIELDS.into_iter().map(number).collect::<Result<Vec<_>, _>>()?;
        let [n, e, d, p, q, dp, dq, qi] = std::array::from_fn(|at| numbers[at].0.as_ptr());
        // SAFETY: the numbers are alive, and the library copies them.
        let key = unsafe { sys::RSA_new_private_key(n, e, d, p, q, dp, dq, qi) };
        Ok(Box::new(Key(NonNull::new(key).ok_or(KeyError::Malformed)?, *self)))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        aws_lc_rs::init();
        let (exponent, modulus) = match public_key {
            [0, high, low, rest @ ..] => {
                rest.split_at_checked(u16::from_be_bytes([*high, *low]).into())?
            }
            [length, rest @ ..] => rest.split_at_checked((*length).into())?,
            [] => return None,
        };
        let (exponent, modulus) = (Number::new(exponent)?, Number::new(modulus)?);
        // SAFETY: the numbers are alive, and the library copies them.
        let key =
            unsafe { sys::RSA_new_public_key_large_e(modulus.0.as_ptr(), exponent.0.as_ptr()) };
        Some(Box::new(Key(NonNull::new(key)?, *self)))
    }
}

impl Sign for Key {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let (key, digest) = (self.0.as_ptr(), digest::digest(self.1.hash, message));
        let (digest, mut length) = (digest.as_ref(), 0);
        // SAFETY: the key is alive, and the library writes at most `RSA_size` bytes.
        unsafe {
            let mut signature = vec![0; sys::RSA_size(key) as usize];
            let out = signature.as_mut_ptr();
            let done =
                sys::RSA_sign(self.1.hash_id, digest.as_ptr(), digest.len(), out, &mut length, key);
            (done == 1).then_some(signature)
        }
    }

    fn public_key(&self) -> Vec<u8> {
        let exponent = self.part(sys::RSA_get0_e);
        [vec![exponent.len() as u8], exponent, self.part(sys::RSA_get0_n)].concat()
    }

    fn fields(&self) -> Option<PrivateFields> {
        let parts = [
            sys::RSA_get0_n,
            sys::RSA_get0_e,
            sys::RSA_get0_d,
            sys::RSA_get0_p,
            sys::RSA_get0_q,
            sys::RSA_get0_dmp1,
            sys::RSA_get0_dmq1,
            sys::RSA_get0_iqmp,
        ];
        Some(
            RSA_PRIVATE_FIELDS
                .into_iter()
                .zip(parts)
                .map(|(name, get)| (name.into(), self.part(get)))
                .collect(),
        )
    }
}

impl Verify for Key {
    fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        let digest = digest::digest(self.1.hash, message);
        let (digest, key) = (digest.as_ref(), self.0.as_ptr());
        let (bytes, length) = (signature.as_ptr(), signature.len());
        // SAFETY: the key is alive, and the pointers and lengths are those of slices.
        unsafe {
            sys::RSA_verify(self.1.hash_id, digest.as_ptr(), digest.len(), bytes, length, key) == 1
        }
    }
}
