//! Records and RRsets of class IN.

use crate::name::{Name, NameBuf};
use crate::rdata::canonical;
use crate::types::Type;

/// The size of the type, class, TTL and RDLENGTH of a record (RFC 1035 §4.1.3).
pub const RECORD_FIELDS_BYTES: usize = 10;

/// One resource record.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct Record {
    /// The owner name.
    pub owner: NameBuf,
    /// The type.
    pub rtype: Type,
    /// The TTL, in seconds.
    pub ttl: u32,
    /// The RDATA. It is uncompressed, and has at most 65,535 bytes.
    pub data: Box<[u8]>,
}

/// The records of one type at one name. RRSIGs form a separate set for each type that they cover.
#[derive(Clone, Debug, Eq, PartialEq)]
pub struct RrSet {
    /// The type of the records.
    pub rtype: Type,
    /// The TTL, in seconds.
    pub ttl: u32,
    /// Each record's length in two bytes and then its data, in canonical order.
    data: Box<[u8]>,
}

/// The type of a record, and for an RRSIG the type that it covers.
fn kind(rtype: Type, data: &[u8]) -> (Type, Type) {
    match data {
        [high, low, ..] if rtype == Type::RRSIG => (rtype, Type(u16::from_be_bytes([*high, *low]))),
        _ => (rtype, Type(0)),
    }
}

impl Record {
    /// The type, and for an RRSIG the type that it covers. Records of one name belong to the same
    /// RRset if this is equal.
    pub fn kind(&self) -> (Type, Type) {
        kind(self.rtype, &self.data)
    }
}

impl RrSet {
    /// Sorts the records and drops duplicates (RFC 4034 §6.3).
    pub fn new(rtype: Type, ttl: u32, records: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Self {
        let mut records: Vec<_> = records.into_iter().collect();
        if records.len() > 1 {
            records.sort_by(|a, b| canonical(rtype, a.as_ref()).cmp(&canonical(rtype, b.as_ref())));
            records.dedup_by(|a, b| canonical(rtype, a.as_ref()) == canonical(rtype, b.as_ref()));
        }
        let mut data = Vec::with_capacity(records.iter().map(|it| 2 + it.as_ref().len()).sum());
        for record in records.iter().map(AsRef::as_ref) {
            data.extend((record.len() as u16).to_be_bytes());
            data.extend_from_slice(record);
        }
        Self { rtype, ttl, data: data.into() }
    }

    /// The data of each record.
    pub fn records(&self) -> impl Iterator<Item = &[u8]> + Clone {
        let mut rest = &self.data[..];
        std::iter::from_fn(move || {
            let (length, after) = rest.split_first_chunk()?;
            let record;
            (record, rest) = after.split_at(u16::from_be_bytes(*length).into());
            Some(record)
        })
    }

    /// The data of the first record.
    pub fn first(&self) -> &[u8] {
        self.records().next().unwrap_or_default()
    }

    /// The name at the start of the first record, as in a CNAME.
    pub fn target(&self) -> Option<Name<'_>> {
        Name::split(self.first()).map(|parts| parts.0)
    }

    /// The type, and for RRSIGs the type that they cover.
    pub fn kind(&self) -> (Type, Type) {
        kind(self.rtype, self.first())
    }

    /// For an SOA, the time for which a negative response may be cached (RFC 2308 §5, RFC 9077).
    pub fn negative_ttl(&self) -> u32 {
        self.first().last_chunk().map_or(0, |&minimum| u32::from_be_bytes(minimum)).min(self.ttl)
    }

    /// Appends the records in canonical form (RFC 4034 §6.2).
    pub fn write_canonical(&self, owner: Name<'_>, ttl: u32, out: &mut Vec<u8>) {
        for record in self.records() {
            out.extend(owner.wire().iter().map(u8::to_ascii_lowercase));
            out.extend([self.rtype.0.to_be_bytes(), [0, 1]].as_flattened());
            out.extend(ttl.to_be_bytes());
            out.extend((record.len() as u16).to_be_bytes());
            out.extend_from_slice(&canonical(self.rtype, record));
        }
    }

    /// The size of the records without compression.
    pub fn wire_bytes(&self, owner: Name<'_>) -> usize {
        self.data.len() + self.records().count() * (owner.wire().len() + 8)
    }
}
