//! What a back end implements, and helpers that several back ends share.

use dnsgauge_algorithms::PRIVATE_KEY_FIELD;

use crate::error::KeyError;

/// The fields of a private key, by their names in BIND's key files.
pub type PrivateFields = Vec<(String, Vec<u8>)>;

/// One algorithm, as a library implements it. Keys and signatures here have no prefix.
pub trait Backend: Send + Sync {
    /// The name of the library, for reports.
    fn implementation(&self) -> String;
    /// Generates a key from the system's randomness.
    fn generate(&self) -> Result<Box<dyn Sign>, KeyError>;
    /// Reads a private key from the fields of its key file.
    fn import(&self, fields: &PrivateFields, public_key: &[u8]) -> Result<Box<dyn Sign>, KeyError>;
    /// Reads a public key, or returns `None` if it is malformed.
    fn decode(&self, public_key: &[u8]) -> Option<Box<dyn Verify>>;
}

/// A private key.
pub trait Sign: Send + Sync {
    fn sign(&self, message: &[u8]) -> Option<Vec<u8>>;
    /// The public key, as a DNSKEY record holds it.
    fn public_key(&self) -> Vec<u8>;
    /// The fields that [`Backend::import`] reads.
    fn fields(&self) -> Option<PrivateFields>;
}

/// A public key.
pub trait Verify: Send + Sync {
    fn verify(&self, message: &[u8], signature: &[u8]) -> bool;
}

impl<F: Fn(&[u8], &[u8]) -> bool + Send + Sync> Verify for F {
    fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        self(message, signature)
    }
}

pub fn field<'a>(fields: &'a PrivateFields, name: &'static str) -> Result<&'a [u8], KeyError> {
    let found = fields.iter().find(|field| field.0.eq_ignore_ascii_case(name));
    found.map(|field| &field.1[..]).ok_or(KeyError::MissingField(name))
}

pub fn one_field(secret: &[u8]) -> Option<PrivateFields> {
    Some(vec![(PRIVATE_KEY_FIELD.into(), secret.to_vec())])
}

/// Generates a key of an algorithm whose private key is any `length` bytes.
pub fn from_random_seed(backend: &impl Backend, length: usize) -> Result<Box<dyn Sign>, KeyError> {
    backend.import(&vec![(PRIVATE_KEY_FIELD.into(), random(length)?)], &[])
}

pub fn random(length: usize) -> Result<Vec<u8>, KeyError> {
    let mut bytes = vec![0; length];
    aws_lc_rs::rand::fill(&mut bytes).map_err(|_| KeyError::Library)?;
    Ok(bytes)
}
