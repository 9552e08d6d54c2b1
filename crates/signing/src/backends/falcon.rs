//! Falcon 1.2 with padded signatures, as PQClean and liboqs have it.

use std::sync::{Mutex, PoisonError};

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use fn_dsa::{
    DOMAIN_NONE, HASH_ID_ORIGINAL_FALCON, KeyPairGenerator, KeyPairGeneratorStandard, SigningKey,
    SigningKeyStandard, VerifyingKey, VerifyingKeyStandard, sign_key_size, signature_size,
    vrfy_key_size,
};
use rand_core::OsRng;

use super::interface::{Backend, PrivateFields, Sign, Verify, field, one_field};
use crate::error::KeyError;

/// Falcon with a degree of two to this power.
pub struct Falcon(pub u32);

struct Key {
    secret: Vec<u8>,
    public: Vec<u8>,
    /// Signing uses a decoded key as scratch space, so each thread takes one from this pool.
    idle: Mutex<Vec<SigningKeyStandard>>,
}

impl Backend for Falcon {
    fn implementation(&self) -> String {
        "fn-dsa 0.3".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        let (mut secret, mut public) =
            (vec![0; sign_key_size(self.0)], vec![0; vrfy_key_size(self.0)]);
        KeyPairGeneratorStandard::default().keygen(self.0, &mut OsRng, &mut secret, &mut public);
        Ok(Box::new(Key { secret, public, idle: Mutex::default() }))
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let secret = field(fields, PRIVATE_KEY_FIELD)?.to_vec();
        let key = SigningKeyStandard::decode(&secret).filter(|key| key.get_logn() == self.0);
        let mut public = vec![0; vrfy_key_size(self.0)];
        key.ok_or(KeyError::Malformed)?.to_verifying_key(&mut public);
        Ok(Box::new(Key { secret, public, idle: Mutex::default() }))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let key = VerifyingKeyStandard::decode(public_key)
            .filter(|_| public_key.len() == vrfy_key_size(self.0))?;
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            key.verify(signature, &DOMAIN_NONE, &HASH_ID_ORIGINAL_FALCON, message)
        }))
    }
}

impl Sign for Key {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let idle = || self.idle.lock().unwrap_or_else(PoisonError::into_inner);
        let borrowed = idle().pop();
        let mut key = borrowed.or_else(|| SigningKeyStandard::decode(&self.secret))?;
        let mut signature = vec![0; signature_size(key.get_logn())];
        key.sign(&mut OsRng, &DOMAIN_NONE, &HASH_ID_ORIGINAL_FALCON, message, &mut signature);
        idle().push(key);
        Some(signature)
    }

    fn public_key(&self) -> Vec<u8> {
        self.public.clone()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(&self.secret)
    }
}
