//! SQIsign at level I, as submitted to NIST's third round.

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;
use rand_core::OsRng;
use sqisign_rs::{Level1, PublicKey, Signature, SigningKey};

use super::interface::{Backend, PrivateFields, Sign, Verify, field, one_field};
use crate::error::KeyError;

pub struct SqiSign;

impl Backend for SqiSign {
    fn implementation(&self) -> String {
        "sqisign-rs 0.6".into()
    }

    fn generate(&self) -> Result<Box<dyn Sign>, KeyError> {
        Ok(Box::new(sqisign_rs::generate::<Level1>(&mut OsRng).1))
    }

    fn import(&self, fields: &PrivateFields, _: &[u8]) -> Result<Box<dyn Sign>, KeyError> {
        let key = SigningKey::<Level1>::from_bytes(field(fields, PRIVATE_KEY_FIELD)?);
        Ok(Box::new(key.map_err(|_| KeyError::Malformed)?))
    }

    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>> {
        let key = PublicKey::<Level1>::from_bytes(public_key).ok()?;
        Some(Box::new(move |message: &[u8], signature: &[u8]| {
            Signature::from_bytes(signature).is_ok_and(|it| key.verify(message, &it).is_ok())
        }))
    }
}

impl Sign for SigningKey<Level1> {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>> {
        Some(self.sign(message, &mut OsRng).ok()?.to_bytes().to_vec())
    }

    fn public_key(&self) -> Vec<u8> {
        self.public_key().to_bytes().to_vec()
    }

    fn fields(&self) -> Option<PrivateFields> {
        one_field(&self.to_bytes())
    }
}
