//! The reference that a DNSKEY record holds in place of an out-of-band key.
//!
//! This is all that zones and forecasts need to know of such keys. Hosting and fetching them is the
//! job of `dnsgauge_out_of_band`. docs/research/out-of-band-format.md specifies the format.

use std::net::IpAddr;

use data_encoding::BASE32_NOPAD;
use dnsgauge_algorithms::{Algorithm, Catalogue, OUT_OF_BAND_PREFIX, PRIVATE_DNS};
use dnsgauge_wire::Name;
use sha2::{Digest, Sha256};

const VERSION: u8 = 1;

/// The most locations of one key.
pub const MAX_LOCATIONS: usize = 8;
/// The most address hints of one location.
pub const MAX_HINTS: usize = 4;
/// The longest URL of a folder, which leaves room for a file's name in 255 bytes.
pub const MAX_FOLDER_BYTES: usize = 200;
/// The largest file that is made, served or fetched.
pub const MAX_KEY_BYTES: u32 = 1 << 20;

/// A reference to a key that is kept outside the DNSKEY record.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Reference {
    /// The number of the real algorithm, and after 253 its prefix.
    algorithm: Vec<u8>,
    /// The size of the file.
    pub length: u32,
    digest: [u8; 32],
    /// Where the file is, in the order to try.
    pub locations: Vec<Location>,
}

/// The URL of a key file, or of a folder of key files.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Location {
    /// The URL, in printable ASCII.
    pub url: String,
    /// Addresses of the URL's host, which save a lookup.
    pub hints: Vec<IpAddr>,
}

/// Where new keys are published.
#[derive(Clone, Debug, Default)]
pub struct Hosting {
    /// Each key gets a file in each of these folders.
    pub folders: Vec<Location>,
    /// Files are padded to this size, to try keys that no real algorithm has.
    pub padded_to: u32,
}

/// The name of the file that holds these bytes: their digest, in a form that also fits a label.
pub fn key_file_name(file: &[u8]) -> String {
    name_of(&Sha256::digest(file))
}

fn name_of(digest: &[u8]) -> String {
    BASE32_NOPAD.encode(digest).to_ascii_lowercase()
}

impl Hosting {
    /// The bytes that the locations of one key take in its reference.
    pub fn location_bytes(&self) -> u32 {
        let mut field = Vec::new();
        self.locations(&[0; 32]).iter().for_each(|location| location.write(&mut field));
        field.len() as u32
    }

    fn locations(&self, digest: &[u8]) -> Vec<Location> {
        let location = |folder: &Location| Location {
            url: format!("{}/{}", folder.url.trim_end_matches('/'), name_of(digest)),
            hints: folder.hints.clone(),
        };
        self.folders.iter().map(location).collect()
    }
}

impl Location {
    fn read(rest: &mut &[u8]) -> Option<Self> {
        let url =
            counted(rest).filter(|it| !it.is_empty() && it.iter().all(u8::is_ascii_graphic))?;
        let count = usize::from(*rest.split_off_first()?);
        let hints = (0..count).map(|_| {
            let bytes = counted(rest).filter(|_| count <= MAX_HINTS)?;
            let v4 = <[u8; 4]>::try_from(bytes).map(IpAddr::from);
            v4.or(<[u8; 16]>::try_from(bytes).map(IpAddr::from)).ok()
        });
        Some(Self { hints: hints.collect::<Option<_>>()?, url: str::from_utf8(url).ok()?.into() })
    }

    /// Appends its wire form.
    pub fn write(&self, field: &mut Vec<u8>) {
        field.push(self.url.len() as u8);
        field.extend(self.url.bytes());
        field.push(self.hints.len() as u8);
        for hint in &self.hints {
            match hint {
                IpAddr::V4(address) => field.extend([4].into_iter().chain(address.octets())),
                IpAddr::V6(address) => field.extend([16].into_iter().chain(address.octets())),
            }
        }
    }
}

fn counted<'a>(rest: &mut &'a [u8]) -> Option<&'a [u8]> {
    let length = usize::from(*rest.split_off_first()?);
    rest.split_off(..length)
}

impl Reference {
    /// Makes the reference to a key file. Returns `None` for an algorithm without a number.
    pub fn to(file: &[u8], algorithm: &Algorithm, hosting: &Hosting) -> Option<Self> {
        let digest: [u8; 32] = Sha256::digest(file).into();
        Some(Self {
            algorithm: [vec![algorithm.number?], algorithm.prefix_wire()].concat(),
            length: file.len().try_into().ok()?,
            locations: hosting.locations(&digest),
            digest,
        })
    }

    /// Whether the public key field of algorithm 253 claims to be a reference of this version.
    pub(crate) fn is_claimed_by(field: &[u8]) -> bool {
        let parts = field.split_at_checked(OUT_OF_BAND_PREFIX.len());
        parts.is_some_and(|(prefix, rest)| {
            prefix.eq_ignore_ascii_case(OUT_OF_BAND_PREFIX) && rest.first() == Some(&VERSION)
        })
    }

    /// Reads a DNSKEY's public key field. Returns `None` unless it is a well-formed reference.
    pub fn read(field: &[u8]) -> Option<Self> {
        let mut rest =
            field.get(OUT_OF_BAND_PREFIX.len() + 1..).filter(|_| Self::is_claimed_by(field))?;
        let prefix_bytes = match rest.split_first()? {
            (&PRIVATE_DNS, after) => Name::split(after)?.0.wire().len(),
            _ => 0,
        };
        let algorithm = rest.split_off(..1 + prefix_bytes)?.to_vec();
        let length = u32::from_be_bytes(rest.split_off(..4)?.try_into().ok()?);
        let digest = rest.split_off(..32)?.try_into().ok()?;
        let count = usize::from(*rest.split_off_first()?);
        let locations = (0..count).map(|_| Location::read(&mut rest)).collect::<Option<_>>()?;
        let is_whole = rest.is_empty() && length > 0 && (1..=MAX_LOCATIONS).contains(&count);
        is_whole.then_some(Self { algorithm, length, digest, locations })
    }

    /// Writes the public key field of its DNSKEY record.
    pub fn field(&self) -> Vec<u8> {
        let mut field = [OUT_OF_BAND_PREFIX, &[VERSION], &self.identity()].concat();
        field.push(self.locations.len() as u8);
        self.locations.iter().for_each(|location| location.write(&mut field));
        field
    }

    /// Bytes that identify the key, whatever its locations are.
    pub fn identity(&self) -> Vec<u8> {
        [&self.algorithm[..], &self.length.to_be_bytes(), &self.digest].concat()
    }

    /// The name of the key's file.
    pub fn file_name(&self) -> String {
        name_of(&self.digest)
    }

    /// Its row of the catalogue, with the size of this reference.
    pub fn algorithm(&self) -> Option<Algorithm> {
        // An RSA key is taken to have the usual exponent of three bytes.
        let bits = (self.length as usize).saturating_sub(4) * 8;
        let row = Catalogue::row_of_key(self.algorithm[0], &self.algorithm[1..], bits)?;
        Some(Algorithm { reference_bytes: Some(self.field().len() as u32), ..row })
    }

    /// Checks a file against the reference, and returns its key in the form that back ends read.
    pub fn key_in(&self, file: &[u8], algorithm: &Algorithm) -> Option<Vec<u8>> {
        let is_it = file.len() == self.length as usize && Sha256::digest(file)[..] == self.digest;
        let key = match algorithm.modulus_bits {
            Some(_) => file,
            None => file.get(..algorithm.public_key_bytes as usize)?,
        };
        is_it.then(|| [OUT_OF_BAND_PREFIX, key].concat())
    }
}
