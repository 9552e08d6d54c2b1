//! Ed448 (RFC 8080).

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use ed448_goldilocks::{Signature, SigningKey, VerifyingKey};

use super::interface::{Backend, PrivateFields, Sign, Verify, field, from_random_seed, one_field};
use crate::error::KeyError;

const SEED_BYTES: usize = 57;

pub struct Ed448;

impl Backend for Ed448 {
    fn implementation(&self) -> String {
        "ed448-goldilocks 0.14".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        from_random_seed(self, SEED_BYTES)
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let key = SigningKey::try_from(field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(key.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let key = VerifyingKey::from_bytes(public_key.try_into().ok()?).ok()?;
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            Signature::try_from(signature).is_ok_and(|it| key.verify_raw(&it, message).is_ok())
        }))
    }
}

impl Sign for SigningKey {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.sign_raw(message).to_bytes().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        self.verifying_key().to_bytes().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(self.as_bytes())
    }
}
