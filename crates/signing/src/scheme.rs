//! Key generation, signing and verification, behind one interface.
//!
//! Keys and signatures are in the form of the DNSKEY and RRSIG fields, prefix included. Every
//! primitive comes from a library.

use dnsgauge_algorithms::{Algorithm, OUT_OF_BAND_PREFIX};
use dnsgauge_wire::{Name, RrSet, Rrsig};

use crate::backends::{self, Backend, PrivateFields, Sign, Verify};
use crate::error::KeyError;

/// The library that implements an algorithm, if one does.
pub fn implementation(algorithm: &Algorithm) -> Option<String> {
    backends::of(algorithm).map(|backend| backend.implementation())
}

/// A key that signs. Threads can share it.
pub struct PrivateKey {
    prefix: Vec<u8>,
    key: Box<dyn Sign>,
}

/// A decoded public key.
pub struct PublicKey {
    prefix: Vec<u8>,
    key: Box<dyn Verify>,
}

/// The implementation of one algorithm.
pub struct Scheme {
    prefix: Vec<u8>,
    backend: Box<dyn Backend>,
}

impl Scheme {
    /// Finds the implementation of a row of the catalogue.
    pub fn of(algorithm: &Algorithm) -> Result<Self, KeyError> {
        let backend = backends::of(algorithm);
        let backend = backend.ok_or_else(|| KeyError::NoBackend(algorithm.name.clone()))?;
        let prefix = algorithm.is_out_of_band().then(|| OUT_OF_BAND_PREFIX.into());
        Ok(Self { prefix: prefix.unwrap_or_else(|| algorithm.prefix_wire()), backend })
    }

    /// Makes a key from the system's randomness.
    pub fn generate(&self) -> Result<PrivateKey, KeyError> {
        Ok(PrivateKey { prefix: self.prefix.clone(), key: self.backend.generate()? })
    }

    /// Reads a private key, and checks that `public_key` belongs to it.
    pub fn import(
        &self,
        fields: &PrivateFields,
        public_key: &[u8],
    ) -> Result<PrivateKey, KeyError> {
        let bare = public_key.strip_prefix(&self.prefix[..]).ok_or(KeyError::Malformed)?;
        let key =
            PrivateKey { prefix: self.prefix.clone(), key: self.backend.import(fields, bare)? };
        let is_pair = self.decode(public_key)?.verify(b"", &key.sign(b"")?);
        is_pair.then_some(key).ok_or(KeyError::Malformed)
    }

    /// Reads the public key field of a DNSKEY record. An RSA key may have any size.
    pub fn decode(&self, public_key: &[u8]) -> Result<PublicKey, KeyError> {
        let bare = public_key.strip_prefix(&self.prefix[..]).ok_or(KeyError::Malformed)?;
        let key = self.backend.decode(bare).ok_or(KeyError::Malformed)?;
        Ok(PublicKey { prefix: self.prefix.clone(), key })
    }
}

impl PrivateKey {
    /// Signs a message, and returns the signature field of the RRSIG record.
    pub fn sign(&self, message: &[u8]) -> Result<Vec<u8>, KeyError> {
        let signature = self.key.sign(message).ok_or(KeyError::Library)?;
        Ok(if self.prefix.is_empty() { signature } else { [&self.prefix[..], &signature].concat() })
    }

    /// The public key field of its DNSKEY record.
    pub fn public_key(&self) -> Vec<u8> {
        [&self.prefix[..], &self.key.public_key()].concat()
    }

    /// The fields of its `.private` file.
    pub fn fields(&self) -> Result<PrivateFields, KeyError> {
        self.key.fields().ok_or(KeyError::Library)
    }
}

impl PublicKey {
    /// Whether `signature` is this key's over `message`.
    pub fn verify(&self, message: &[u8], signature: &[u8]) -> bool {
        signature.strip_prefix(&self.prefix[..]).is_some_and(|bare| self.key.verify(message, bare))
    }

    /// Whether an RRSIG is this key's signature over an RRset, which may come from a wildcard.
    pub fn verify_rrsig(&self, rrsig: Rrsig<'_>, owner: Name<'_>, set: &RrSet) -> bool {
        rrsig.signed_data(owner, set).is_some_and(|data| self.verify(&data, rrsig.signature))
    }
}
