//! ECDSA (RFC 6605), Ed25519 (RFC 8080) and ML-DSA (FIPS 204, pure, with an empty context).

use aws_lc_rs::encoding::{AsBigEndian, EcPrivateKeyBin};
use aws_lc_rs::rand::SystemRandom;
use aws_lc_rs::signature::{
    self as lc, EcdsaKeyPair, EcdsaSigningAlgorithm, EcdsaVerificationAlgorithm, Ed25519KeyPair,
    KeyPair, ParsedPublicKey, PqdsaKeyPair, PqdsaSigningAlgorithm, PqdsaVerificationAlgorithm,
    VerificationAlgorithm,
};
use dnsgauge_algorithms::PRIVATE_KEY_FIELD;

use super::interface::{Backend, PrivateFields, Sign, Verify, field, from_random_seed, one_field};
use crate::error::KeyError;

/// SEC 1 starts an uncompressed point with this byte, which DNSSEC leaves out (RFC 6605 §4).
const UNCOMPRESSED: u8 = 4;

const SEED_BYTES: usize = 32;

pub fn implementation() -> String {
    format!("AWS-LC {}", aws_lc_rs::awslc_version().trim_start_matches("AWS-LC "))
}

/// The library also takes DER, which a DNSKEY never holds, so callers check the length.
fn decode(algorithm: &'static dyn VerificationAlgorithm, key: &[u8]) -> Option<Box<dyn Verify>> {
    let key = ParsedPublicKey::new(algorithm, key).ok()?;
    Some(Box::new(move |message: &[u8], signature: &[u8]| {
        key.verify_sig(message, signature).is_ok()
    }))
}

pub struct Ecdsa {
    signing: &'static EcdsaSigningAlgorithm,
    verifying: &'static EcdsaVerificationAlgorithm,
    scalar_bytes: usize,
}

pub const P256: Ecdsa = Ecdsa {
    signing: &lc::ECDSA_P256_SHA256_FIXED_SIGNING,
    verifying: &lc::ECDSA_P256_SHA256_FIXED,
    scalar_bytes: 32,
};

pub const P384: Ecdsa = Ecdsa {
    signing: &lc::ECDSA_P384_SHA384_FIXED_SIGNING,
    verifying: &lc::ECDSA_P384_SHA384_FIXED,
    scalar_bytes: 48,
};

impl Backend for Ecdsa {
    fn implementation(&self) -> String {
        implementation()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        Ok(Box::new(EcdsaKeyPair::generate(self.signing).map_err(|_| KeyError::Library)?))
    }

    fn import(&self, fields: &PrivateFields, public_key: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        // BIND drops leading zeros.
        let scalar = field(fields, PRIVATE_KEY_FIELD)?;
        let scalar = [&vec![0; self.scalar_bytes.saturating_sub(scalar.len())], scalar].concat();
        let point = [&[UNCOMPRESSED], public_key].concat();
        let pair = EcdsaKeyPair::from_private_key_and_public_key(self.signing, &scalar, &point);
        Ok(Box::new(pair.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        decode(self.verifying, &[&[UNCOMPRESSED], public_key].concat())
    }
}

impl Sign for EcdsaKeyPair {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.sign(&SystemRandom::new(), message).ok()?.as_ref().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        KeyPair::public_key(self).as_ref()[1..].to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        let scalar: EcPrivateKeyBin<'_> = self.private_key().as_be_bytes().ok()?;
        one_field(scalar.as_ref())
    }
}

pub struct Ed25519;

impl Backend for Ed25519 {
    fn implementation(&self) -> String {
        implementation()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        from_random_seed(self, SEED_BYTES)
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let pair = Ed25519KeyPair::from_seed_unchecked(field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(pair.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        decode(&lc::ED25519, public_key).filter(|_| public_key.len() == lc::ED25519_PUBLIC_KEY_LEN)
    }
}

impl Sign for Ed25519KeyPair {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.try_sign(message).ok()?.as_ref().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        KeyPair::public_key(self).as_ref().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(self.seed().ok()?.as_be_bytes().ok()?.as_ref())
    }
}

pub struct MlDsa(pub &'static PqdsaSigningAlgorithm, pub &'static PqdsaVerificationAlgorithm);

impl Backend for MlDsa {
    fn implementation(&self) -> String {
        implementation()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        from_random_seed(self, SEED_BYTES)
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let pair = PqdsaKeyPair::from_seed(self.0, field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(pair.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        decode(self.1, public_key).filter(|_| public_key.len() == self.0.public_key_len())
    }
}

impl Sign for PqdsaKeyPair {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let mut signature = vec![0; self.algorithm().signature_len()];
        self.sign(message, &mut signature).ok().map(|_| signature)
    }

    fn public_key(&self) -> Vec<u8> {
        KeyPair::public_key(self).as_ref().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(self.seed().ok()?.as_ref())
    }
}
