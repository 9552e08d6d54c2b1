//! The keys that sign a zone.

use dnsgauge_algorithms::{Algorithm, OUT_OF_BAND_PREFIX, Plan};
use dnsgauge_wire::{Name, RrSet, Type, Validity, key_tag, rrsig_header};
use dnsgauge_zone::dnssec::{Dnskey, Role, keys_of};
use dnsgauge_zone::out_of_band::{Hosting, Reference};

use crate::error::{KeyError, SignError};
use crate::scheme::{PrivateKey, Scheme};

/// A key that signs a zone.
pub struct Key {
    /// What it signs.
    pub role: Role,
    /// Whether it signs the DNSKEY RRset even as a ZSK, as `dnssec-signzone` does by default.
    pub also_signs_keys: bool,
    /// Its algorithm.
    pub algorithm: Algorithm,
    pub(crate) data: Vec<u8>,
    pub(crate) tag: u16,
    pub(crate) private: PrivateKey,
    /// The file to publish, if it is out of band.
    pub file: Option<Vec<u8>>,
}

impl Key {
    /// Generates a key. `hosting` is used only for an out-of-band key.
    pub fn generate(
        role: Role,
        algorithm: &Algorithm,
        hosting: &Hosting,
    ) -> Result<Self, SignError> {
        let scheme = Scheme::of(algorithm)?;
        let unnumbered = || KeyError::NoBackend(algorithm.name.clone());
        let number = algorithm.number_in_records().ok_or_else(unnumbered)?;
        if algorithm.dnskey_field_bytes() + 4 > u16::MAX.into() {
            return Err(SignError::KeyTooLarge(algorithm.name.clone()));
        } else if algorithm.is_out_of_band() && hosting.folders.is_empty() {
            return Err(SignError::NoKeyUrl);
        }
        let private = scheme.generate()?;
        let (mut field, mut file) = (private.public_key(), None);
        if algorithm.is_out_of_band() {
            let mut key = field.split_off(OUT_OF_BAND_PREFIX.len());
            // An RSA key is not padded, because nothing would mark its end.
            if algorithm.modulus_bits.is_none() {
                key.resize(key.len().max(hosting.padded_to as usize), 0);
            }
            field = Reference::to(&key, algorithm, hosting).ok_or_else(unnumbered)?.field();
            file = Some(key);
        }
        let data = Dnskey::data_of(role, number, &field);
        Ok(Self {
            role,
            also_signs_keys: false,
            algorithm: algorithm.clone(),
            tag: key_tag(&data),
            data,
            private,
            file,
        })
    }

    /// Makes the keys of a plan, with tags that differ from each other and from those `taken`.
    pub fn generate_all(
        plan: &Plan,
        taken: &[u16],
        hosting: &Hosting,
    ) -> Result<Vec<Self>, SignError> {
        let mut keys: Vec<Self> = Vec::new();
        for (role, algorithm) in keys_of(plan) {
            let is_free =
                |new: &Self| !taken.contains(&new.tag) && keys.iter().all(|key| key.tag != new.tag);
            let mut tries =
                std::iter::repeat_with(|| Self::generate(role, algorithm, hosting)).take(100);
            keys.push(
                tries
                    .find(|made| made.as_ref().map_or(true, is_free))
                    .ok_or(KeyError::Library)??,
            );
        }
        Ok(keys)
    }

    /// Whether it signs an RRset. A revoked key signs only the DNSKEY RRset (RFC 5011 §2.1).
    pub fn signs(&self, rtype: Type, is_at_apex: bool) -> bool {
        let is_of_keys = is_at_apex && rtype.is_signed_by_ksk();
        if self.dnskey().is_revoked() {
            return is_at_apex && rtype == Type::DNSKEY;
        }
        self.role.signs(is_of_keys) || is_of_keys && self.also_signs_keys
    }

    /// Its DNSKEY record.
    pub fn dnskey(&self) -> Dnskey<'_> {
        Dnskey::new(&self.data).expect("a key is made only from a whole DNSKEY")
    }

    /// Signs an RRset, and returns the data of the RRSIG record.
    pub fn sign(
        &self,
        signer: Name<'_>,
        owner: Name<'_>,
        set: &RrSet,
        validity: Validity,
    ) -> Result<Vec<u8>, KeyError> {
        let mut data = rrsig_header(self.dnskey().number(), self.tag, signer, owner, set, validity);
        let length = data.len();
        set.write_canonical(owner, set.ttl, &mut data);
        let signature = self.private.sign(&data)?;
        data.truncate(length);
        data.extend(signature);
        Ok(data)
    }
}
