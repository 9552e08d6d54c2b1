//! MAYO, with the parameters from before NIST's third round.

use std::marker::PhantomData;
use std::sync::OnceLock;

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use pq_mayo::{ExpandedSigningKey, KeyPair, MayoParameter, Signature, VerifyingKey};
use signature::{Signer, Verifier};

use super::interface::{Backend, PrivateFields, Sign, Verify, field, from_random_seed, one_field};
use crate::error::KeyError;

pub struct Mayo<P>(pub PhantomData<P>);

/// The key is expanded when it first signs.
struct Key<P: MayoParameter>(KeyPair<P>, OnceLock<ExpandedSigningKey<P>>);

impl<P: MayoParameter + Send + Sync + 'static> Backend for Mayo<P> {
    fn implementation(&self) -> String {
        "pq-mayo 0.6".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        from_random_seed(self, P::SK_SEED_BYTES)
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let pair = KeyPair::<P>::from_seed(field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(Key(pair.map_err(|_| KeyError::Malformed)?, OnceLock::new())))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let key = VerifyingKey::<P>::try_from(public_key).ok()?.expand();
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            Signature::try_from(signature)
                .is_ok_and(|it| Verifier::verify(&key, message, &it).is_ok())
        }))
    }
}

impl<P: MayoParameter + Send + Sync> Sign for Key<P> {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        let expanded = self.1.get_or_init(|| self.0.signing_key().expand());
        Some(expanded.try_sign(message).ok()?.as_ref().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        self.0.verifying_key().as_ref().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(self.0.signing_key().as_ref())
    }
}
