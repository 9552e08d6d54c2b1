//! SLH-DSA (FIPS 205): pure, with an empty context, and deterministic.

use std::marker::PhantomData;

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use signature::{Signer, Verifier};
use slh_dsa::{ParameterSet, Signature, SigningKey, VerifyingKey};

use super::interface::{Backend, PrivateFields, Sign, Verify, field, one_field, random};
use crate::error::KeyError;

/// The `n` of the 128-bit parameter sets.
const SEED_BYTES: usize = 16;

pub struct SlhDsa<P>(pub PhantomData<P>);

impl<P: ParameterSet + Send + Sync + 'static> Backend for SlhDsa<P> {
    fn implementation(&self) -> String {
        "slh-dsa 0.2".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        let seed = || random(SEED_BYTES);
        Ok(Box::new(SigningKey::<P>::slh_keygen_internal(&seed()?, &seed()?, &seed()?)))
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let key = SigningKey::<P>::try_from(field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(key.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let key = VerifyingKey::<P>::try_from(public_key).ok()?;
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            Signature::try_from(signature)
                .is_ok_and(|it| Verifier::verify(&key, message, &it).is_ok())
        }))
    }
}

impl<P: ParameterSet + Send + Sync> Sign for SigningKey<P> {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.try_sign(message).ok()?.to_bytes().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        self.as_ref().to_bytes().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(&self.to_bytes())
    }
}
