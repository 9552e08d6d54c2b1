//! The RRSIG record (RFC 4034 §3).

use crate::name::Name;
use crate::record::RrSet;

/// The size of the fields before the signer's name.
const FIXED_BYTES: usize = 18;

/// The validity period of new signatures. Times are in seconds since 1970.
#[derive(Clone, Copy, Debug)]
pub struct Validity {
    /// When the signatures become valid.
    pub inception: u32,
    /// When they expire.
    pub expiration: u32,
    /// Each signature expires up to this many seconds earlier, so that they do not all need
    /// renewing at once.
    pub jitter: u32,
}

/// Why a signature is not valid.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum SignatureFault {
    /// No key of the zone has its key tag and algorithm, or it names another zone as its signer.
    NoKey,
    /// Its inception is in the future.
    NotYetValid,
    /// Its expiration is in the past.
    Expired,
    /// It is not the key's signature over these records.
    Wrong,
}

/// The data of an RRSIG record.
#[derive(Clone, Copy, Debug)]
pub struct Rrsig<'a> {
    data: &'a [u8],
    fixed: &'a [u8; FIXED_BYTES],
    /// The zone that made the signature.
    pub signer: Name<'a>,
    /// The signature field.
    pub signature: &'a [u8],
}

impl<'a> Rrsig<'a> {
    /// Returns `None` if the data ends before the signature field.
    pub fn new(data: &'a [u8]) -> Option<Self> {
        let (fixed, rest) = data.split_first_chunk()?;
        Name::split(rest).map(|(signer, signature)| Self { data, fixed, signer, signature })
    }

    /// The whole RDATA.
    pub fn data(self) -> &'a [u8] {
        self.data
    }

    /// The algorithm number.
    pub fn number(self) -> u8 {
        self.fixed[2]
    }

    /// The number of labels in the name that was signed, not counting a leading `*`.
    pub fn labels(self) -> usize {
        self.fixed[3].into()
    }

    /// The TTL that was signed.
    pub fn original_ttl(self) -> u32 {
        self.word(4)
    }

    /// The key tag of the key that made the signature.
    pub fn tag(self) -> u16 {
        u16::from_be_bytes([self.fixed[16], self.fixed[17]])
    }

    /// Returns the number of seconds for which the signature stays valid. Times wrap around
    /// (RFC 1982).
    pub fn time_left(self, now: u32) -> Result<u32, SignatureFault> {
        let until = |at: usize| self.word(at).wrapping_sub(now) as i32;
        match (until(12), until(8)) {
            (_, ..0) => Err(SignatureFault::Expired),
            (1.., _) => Err(SignatureFault::NotYetValid),
            (_, left) => Ok(left as u32),
        }
    }

    /// Returns the bytes that the signature covers, if it belongs to this RRset. The RRset may have
    /// been expanded from a wildcard (RFC 4035 §5.3.2). Returns `None` if the RRSIG counts more
    /// labels than the owner has.
    pub fn signed_data(self, owner: Name<'_>, set: &RrSet) -> Option<Vec<u8>> {
        let dropped = owner.labels().checked_sub(self.labels())?;
        let wildcard =
            owner.ancestors().nth(dropped).filter(|_| dropped > 0).and_then(|it| it.child(b"*"));
        let mut data = [self.fixed, self.signer.to_lowercase().name().wire()].concat();
        set.write_canonical(
            wildcard.as_ref().map_or(owner, |it| it.name()),
            self.original_ttl(),
            &mut data,
        );
        Some(data)
    }

    fn word(self, at: usize) -> u32 {
        self.fixed[at..at + 4].iter().fold(0, |sum, &byte| sum << 8 | u32::from(byte))
    }
}

/// Returns the data of a new RRSIG record, up to its signature field.
pub fn rrsig_header(
    number: u8,
    tag: u16,
    signer: Name<'_>,
    owner: Name<'_>,
    set: &RrSet,
    validity: Validity,
) -> Vec<u8> {
    let mut data = Vec::with_capacity(256);
    data.extend(set.rtype.0.to_be_bytes());
    data.extend([number, (owner.labels() - usize::from(owner.is_wildcard())) as u8]);
    data.extend(
        [set.ttl, validity.expiration, validity.inception].map(u32::to_be_bytes).as_flattened(),
    );
    data.extend(tag.to_be_bytes());
    data.extend(signer.wire().iter().map(u8::to_ascii_lowercase));
    data
}
