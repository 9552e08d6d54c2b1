//! The public key under which a resolver asks for its first certificate.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::kem::{DecapsulationKey, EncapsulationKey, ML_KEM_768};
use aws_lc_rs::rsa::{
    KeySize, Pkcs1PrivateDecryptingKey, Pkcs1PublicEncryptingKey, PrivateDecryptingKey,
    PublicEncryptingKey,
};
use dnsgauge_wire::NameBuf;
use dnsgauge_zone::dnssec::{Dnskey, Role};
use sha2::{Digest, Sha256};
use zeroize::Zeroizing;

use crate::suite::{Random, Secret, Suite};

/// A private algorithm starts its keys with a name (RFC 4034 §A.1.1). This is `sk.`.
const PRIVATE: u8 = 253;
const PREFIX: &[u8] = b"\x02sk\0";

/// Identifies a bootstrap key in a request. Key tags collide too easily for that.
pub(crate) type BootstrapId = [u8; 8];

/// The key pair of the root, or of a zone whose parent uses signatures.
pub struct BootstrapKey {
    /// The zone's name, in lower case.
    pub zone: NameBuf,
    /// The cipher suite.
    pub suite: Suite,
    pub(crate) id: BootstrapId,
    pub(crate) public: Vec<u8>,
    pub(crate) private: Zeroizing<Vec<u8>>,
    decoded: Decoded,
}

enum Decoded {
    Kem(DecapsulationKey),
    Rsa(Pkcs1PrivateDecryptingKey),
}

impl BootstrapKey {
    /// Generates a key pair from the system's randomness.
    pub fn generate(zone: NameBuf, suite: Suite) -> Option<Self> {
        let (public, private) = if suite == Suite::Modern {
            let key = DecapsulationKey::generate(&ML_KEM_768).ok()?;
            let public = key.encapsulation_key().ok()?.key_bytes().ok()?;
            (public.as_ref().to_vec(), key.key_bytes().ok()?.as_ref().to_vec())
        } else {
            let key = PrivateDecryptingKey::generate(KeySize::Rsa2048).ok()?;
            (
                key.public_key().as_der().ok()?.as_ref().to_vec(),
                key.as_der().ok()?.as_ref().to_vec(),
            )
        };
        Self::new(zone, suite, public, private.into())
    }

    /// Returns `None` unless the public and the private key belong together.
    pub(crate) fn new(
        zone: NameBuf,
        suite: Suite,
        public: Vec<u8>,
        private: Zeroizing<Vec<u8>>,
    ) -> Option<Self> {
        let decoded = if suite == Suite::Modern {
            Decoded::Kem(DecapsulationKey::new(&ML_KEM_768, &private).ok()?)
        } else {
            Decoded::Rsa(
                Pkcs1PrivateDecryptingKey::new(PrivateDecryptingKey::from_pkcs8(&private).ok()?)
                    .ok()?,
            )
        };
        let id = id_of(&dnskey_of(suite, &public))?;
        let key = Self { zone: zone.name().to_lowercase(), suite, id, public, private, decoded };
        let (_, sent, ciphertext) = encapsulate(&key.dnskey())?;
        (key.decapsulate(&ciphertext, |bytes| bytes.fill(0))?.0 == sent.0).then_some(key)
    }

    /// The data of its DNSKEY record.
    pub fn dnskey(&self) -> Vec<u8> {
        dnskey_of(self.suite, &self.public)
    }

    /// Decrypts the temporary key in a request.
    pub(crate) fn decapsulate(&self, ciphertext: &[u8], random: Random) -> Option<Secret> {
        match &self.decoded {
            Decoded::Kem(key) => Secret::of(key.decapsulate(ciphertext.into()).ok()?.as_ref()),
            // Bad padding is answered like any other request, to avoid a padding oracle
            // (RFC 3218 §2.3.2).
            Decoded::Rsa(key) => {
                let (mut room, other) =
                    (Zeroizing::new(vec![0; key.min_output_size()]), Secret::new(random));
                let found = key.decrypt(ciphertext, &mut room).ok().and_then(|it| Secret::of(it));
                (ciphertext.len() == key.key_size_bytes()).then_some(found.unwrap_or(other))
            }
        }
    }
}

fn dnskey_of(suite: Suite, public: &[u8]) -> Vec<u8> {
    Dnskey::data_of(Role::Csk, PRIVATE, &[PREFIX, &[suite as u8], public].concat())
}

pub(crate) fn id_of(dnskey: &[u8]) -> Option<BootstrapId> {
    Sha256::digest(dnskey).first_chunk().copied()
}

/// Returns the suite of a DNSKEY if it is a bootstrap key.
pub fn bootstrap_suite(key: Dnskey<'_>) -> Option<Suite> {
    Suite::of(*key.public_key().strip_prefix(PREFIX).filter(|_| key.number() == PRIVATE)?.first()?)
}

/// Makes a temporary key, and a ciphertext of it that only the bootstrap key's owner can open.
pub(crate) fn encapsulate(dnskey: &[u8]) -> Option<(Suite, Secret, Vec<u8>)> {
    let dnskey = Dnskey::new(dnskey)?;
    let (suite, public) = (bootstrap_suite(dnskey)?, &dnskey.public_key()[PREFIX.len() + 1..]);
    if suite == Suite::Modern {
        let (ciphertext, secret) =
            EncapsulationKey::new(&ML_KEM_768, public).ok()?.encapsulate().ok()?;
        return Some((suite, Secret::of(secret.as_ref())?, ciphertext.as_ref().into()));
    }
    let key = Pkcs1PublicEncryptingKey::new(PublicEncryptingKey::from_der(public).ok()?).ok()?;
    let (mut secret, mut ciphertext) = (Secret([0; _]), vec![0; key.ciphertext_size()]);
    aws_lc_rs::rand::fill(&mut secret.0).ok()?;
    key.encrypt(&secret.0, &mut ciphertext).ok()?;
    Some((suite, secret, ciphertext))
}
