//! One row of the catalogue.

use serde::{Deserialize, Serialize};

use crate::{Ladder, LadderMode};

/// The algorithm number whose keys and signatures start with a domain name (RFC 4034 §A.1.1).
pub const PRIVATE_DNS: u8 = 253;

/// The start of the key and signature fields for an out-of-band key: `oob.` in wire format.
pub const OUT_OF_BAND_PREFIX: &[u8] = b"\x03oob\0";

/// The size of a reference's version, algorithm, length, digest and count of locations.
const REFERENCE_FIELDS_BYTES: u32 = 1 + 1 + 4 + 32 + 1;

/// The size that forecasts assume for a reference's locations: one URL of 76 bytes, with one IPv4
/// and one IPv6 address.
pub const ASSUMED_LOCATION_BYTES: u32 = 1 + 76 + 1 + 5 + 17;

/// The largest key or signature that a row may have.
const MAX_FIELD_BYTES: u32 = 10_000_000;

/// The parts of an RSA private key, by their names in BIND's key files.
pub const RSA_PRIVATE_FIELDS: [&str; 8] = [
    "Modulus",
    "PublicExponent",
    "PrivateExponent",
    "Prime1",
    "Prime2",
    "Exponent1",
    "Exponent2",
    "Coefficient",
];

/// The only field of a private key that is not RSA (RFC 6605 §6.1, RFC 8080 §6).
pub const PRIVATE_KEY_FIELD: &str = "PrivateKey";

/// A signature algorithm with one set of parameters.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Algorithm {
    /// The lower-case name that plans use.
    pub name: String,
    /// The name that reports show.
    #[serde(default)]
    pub title: String,
    /// Other names that plans accept.
    #[serde(default)]
    pub aliases: Vec<String>,
    /// The DNSSEC algorithm number.
    pub number: Option<u8>,
    /// The IANA mnemonic.
    pub mnemonic: Option<String>,
    /// The domain name that starts each key and signature of algorithm 253.
    pub prefix: Option<String>,
    /// The size of the modulus, for RSA.
    pub modulus_bits: Option<u32>,
    /// The size of a public key, without the prefix.
    pub public_key_bytes: u32,
    /// The size of a signature, without the prefix.
    pub signature_bytes: u32,
    /// The size of a private key in its key file. For RSA it follows from the modulus.
    #[serde(skip_serializing)]
    pub private_key_bytes: Option<u32>,
    /// The version of the specification that the sizes come from.
    #[serde(default = "user_defined")]
    pub specification: String,
    /// How far the algorithm can be relied on.
    #[serde(default)]
    pub status: Status,
    /// Whether it was designed to resist quantum computers.
    #[serde(default)]
    pub post_quantum: bool,
    /// Whether it is forecast when no plan is named. Broken algorithms never are.
    #[serde(default = "yes")]
    pub default: bool,
    /// Anything else that a user should know.
    pub note: Option<String>,
    /// For keys that are out of band, the size of the reference that a DNSKEY holds in their place.
    #[serde(skip)]
    pub reference_bytes: Option<u32>,
    /// The size of a hash in Merkle tree ladder mode, if the algorithm has such a mode.
    #[serde(skip_serializing)]
    pub ladder_hash_bytes: Option<u32>,
    /// If it is used in that mode, the model that gives its signatures their sizes.
    #[serde(skip)]
    pub ladders: Option<LadderMode>,
}

/// How far an algorithm can be relied on.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    /// Published as an RFC or a FIPS.
    Standard,
    /// Chosen for a standard that may still change it.
    Candidate,
    /// Still under evaluation.
    #[default]
    Experimental,
    /// Too weak for new keys.
    Deprecated,
    /// Replaced by a later version, or dropped.
    Superseded,
    /// A published attack forges signatures, or takes it below the security that it claims.
    Broken,
}

impl Status {
    /// The word used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Standard => "standard",
            Self::Candidate => "candidate",
            Self::Experimental => "experimental",
            Self::Deprecated => "deprecated",
            Self::Superseded => "superseded",
            Self::Broken => "broken",
        }
    }
}

impl Algorithm {
    /// The size of the public key field of a DNSKEY record.
    pub fn dnskey_field_bytes(&self) -> u32 {
        self.reference_bytes.unwrap_or(self.prefix_bytes() + self.public_key_bytes)
    }

    /// The size of the signature field of an RRSIG record. With ladders, it is that of a key which
    /// signs one RRset, as a KSK does.
    pub fn rrsig_field_bytes(&self) -> u32 {
        if let Some(mode) = self.ladders {
            return mode.full_bytes(Ladder::of(1));
        }
        let prefix = self.reference_bytes.map(|_| OUT_OF_BAND_PREFIX.len() as u32);
        prefix.unwrap_or(self.prefix_bytes()) + self.signature_bytes
    }

    /// The name and size of each part of a private key, if they are known.
    pub fn private_key_fields(&self) -> Option<Vec<(&'static str, usize)>> {
        let Some(bits) = self.usable_rsa_bits() else {
            return Some(vec![(PRIVATE_KEY_FIELD, self.private_key_bytes? as usize)]);
        };
        let (whole, half) = (bits as usize / 8, bits as usize / 16);
        let sizes = [whole, 3, whole, half, half, half, half, half];
        Some(RSA_PRIVATE_FIELDS.into_iter().zip(sizes).collect())
    }

    /// The size of the modulus, if this is RSA with SHA-1 or SHA-2 and keys of that size can be
    /// generated. AWS-LC silently rounds other sizes down.
    pub fn usable_rsa_bits(&self) -> Option<u32> {
        let bits = self.modulus_bits?;
        let is_usable = matches!(self.number, Some(5 | 7 | 8 | 10))
            && (1024..=4096).contains(&bits)
            && bits.is_multiple_of(128)
            && [self.signature_bytes, self.public_key_bytes] == [bits / 8, bits / 8 + 4];
        is_usable.then_some(bits)
    }

    /// Returns this algorithm with its keys out of band. The locations take `location_bytes` in
    /// each reference.
    pub fn out_of_band(self, location_bytes: u32) -> Self {
        let head = OUT_OF_BAND_PREFIX.len() as u32 + REFERENCE_FIELDS_BYTES + self.prefix_bytes();
        Self { reference_bytes: Some(head + location_bytes), ..self }
    }

    /// Whether its DNSKEY records hold references.
    pub fn is_out_of_band(&self) -> bool {
        self.reference_bytes.is_some()
    }

    /// The number in its DNSKEY and RRSIG records. Ladders will have their own, which is not assigned.
    pub fn number_in_records(&self) -> Option<u8> {
        let own = self.number.filter(|_| self.ladders.is_none());
        if self.is_out_of_band() { Some(PRIVATE_DNS) } else { own }
    }

    /// Whether a validator treats the two as the same algorithm, whatever their key sizes.
    pub fn is_like(&self, other: &Self) -> bool {
        (self.number, &self.prefix, self.is_out_of_band(), self.ladders.is_some())
            == (other.number, &other.prefix, other.is_out_of_band(), other.ladders.is_some())
    }

    /// The prefix in wire format, which is empty unless the algorithm is number 253.
    pub fn prefix_wire(&self) -> Vec<u8> {
        let labels = self.prefix.iter().flat_map(|prefix| prefix.split('.'));
        labels.flat_map(|label| [label.len() as u8].into_iter().chain(label.bytes())).collect()
    }

    /// The size of the prefix in wire format, which has a length byte for each dot and one for the
    /// root.
    fn prefix_bytes(&self) -> u32 {
        let prefix = self.prefix.as_ref().filter(|_| self.ladders.is_none());
        prefix.map_or(0, |prefix| prefix.len() as u32 + 1)
    }

    /// Fills in what a row may leave out, or says what is wrong with it.
    pub(crate) fn checked(mut self) -> Result<Self, String> {
        self.name = self.name.trim().to_ascii_lowercase();
        for name in self.aliases.iter().chain([&self.name]) {
            let starts_well = name.starts_with(|c: char| c.is_ascii_alphabetic());
            if !starts_well || name.len() > 40 || !name.chars().all(is_name_character) {
                return Err(format!(
                    "the name {name:?} cannot be written in a plan; use up to 40 letters, digits, \
                     `-` and `_`, starting with a letter"
                ));
            }
        }
        for (field, bytes) in [
            ("public_key_bytes", self.public_key_bytes),
            ("signature_bytes", self.signature_bytes),
            ("private_key_bytes", self.private_key_bytes.unwrap_or(1)),
        ] {
            if !(1..=MAX_FIELD_BYTES).contains(&bytes) {
                return Err(format!("{field} is {bytes}; give a size from 1 to {MAX_FIELD_BYTES}"));
            }
        }
        if let Some(bytes) = self.ladder_hash_bytes.filter(|bytes| !(16..=64).contains(bytes)) {
            return Err(format!("ladder_hash_bytes is {bytes}; give a size from 16 to 64"));
        }
        if let Some(prefix) = &mut self.prefix {
            if !prefix.ends_with('.') {
                prefix.push('.');
            }
            let is_label = |label: &str| {
                (1..=63).contains(&label.len()) && label.chars().all(is_name_character)
            };
            if prefix.len() > 254 || !prefix.split_terminator('.').all(is_label) {
                return Err(format!(
                    "the prefix {prefix:?} is not a domain name; write one like \"f.\""
                ));
            }
            if prefix.eq_ignore_ascii_case("oob.") {
                return Err("the prefix \"oob.\" marks keys out of band; choose another".into());
            }
            if *self.number.get_or_insert(PRIVATE_DNS) != PRIVATE_DNS {
                return Err("only algorithm 253 has a prefix; remove `number` or `prefix`".into());
            }
        } else if self.number == Some(PRIVATE_DNS) {
            return Err("algorithm 253 needs a prefix; add one like prefix = \"f.\"".into());
        }
        if self.title.is_empty() {
            self.title.clone_from(&self.name);
        }
        self.default &= self.status != Status::Broken;
        Ok(self)
    }
}

fn is_name_character(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '-' || c == '_'
}

fn user_defined() -> String {
    "user-defined".into()
}

fn yes() -> bool {
    true
}
