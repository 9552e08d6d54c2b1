//! UOV with compressed public keys. The library checks no lengths, so this file does.

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use rand_core::{OsRng, RngCore};

use super::interface::{Backend, PrivateFields, Sign, Verify, field, one_field};
use crate::error::KeyError;

pub struct Uov(pub fn() -> uov_rs::Uov);

struct Key {
    scheme: uov_rs::Uov,
    public: Vec<u8>,
    secret: Vec<u8>,
}

fn random_bytes(length: usize) -> Vec<u8> {
    let mut bytes = vec![0; length];
    OsRng.fill_bytes(&mut bytes);
    bytes
}

impl Backend for Uov {
    fn implementation(&self) -> String {
        "uov-rs 0.1 (reference code)".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        let scheme = self.0();
        let (public, secret) = scheme.keygen(&mut random_bytes);
        Ok(Box::new(Key { scheme, public, secret }))
    }

    fn import(&self, fields: &PrivateFields, public_key: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let (scheme, secret) = (self.0(), field(fields, PRIVATE_KEY_FIELD)?.to_vec());
        if secret.len() != scheme.params.sk_sz {
            return Err(KeyError::Malformed);
        }
        Ok(Box::new(Key { scheme, public: public_key.to_vec(), secret }))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let (scheme, key) = (self.0(), public_key.to_vec());
        if key.len() != scheme.params.pk_sz {
            return None;
        }
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            signature.len() == scheme.params.sig_sz && scheme.verify(signature, message, &key)
        }))
    }
}

impl Sign for Key {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.scheme.sign(message, &self.secret, &mut random_bytes))
    }

    fn public_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(&self.secret)
    }
}
