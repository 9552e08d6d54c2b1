//! Reads names and record data from a message, and undoes their compression (RFC 1035 §4.1.4).

use std::ops::Range;

use crate::name::{Name, NameBuf};
use crate::rdata::{Field, is_well_formed};
use crate::types::Type;

/// No name has more labels than this, so none needs more pointers.
const MAX_POINTERS: usize = 127;

/// Reads the big-endian number at an offset.
#[inline]
pub fn read_u16(message: &[u8], at: usize) -> Option<u16> {
    message.get(at..)?.first_chunk().copied().map(u16::from_be_bytes)
}

/// The fields of a record after its owner.
pub struct RecordHeader {
    pub rtype: Type,
    pub class: u16,
    pub ttl: u32,
    pub data: std::ops::Range<usize>,
}

impl RecordHeader {
    pub fn at(message: &[u8], at: usize) -> Option<Self> {
        let [rtype, class, high, low, length] =
            [0, 2, 4, 6, 8].map(|by| read_u16(message, at + by));
        let data = at + 10..at + 10 + usize::from(length?);
        let ttl = u32::from(high?) << 16 | u32::from(low?);
        message.get(data.clone())?;
        Some(Self { rtype: Type(rtype?), class: class?, ttl, data })
    }
}

/// Returns the offset after the name at `at`, without following a pointer.
#[inline]
pub fn skip_name(message: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match *message.get(at)? {
            0 => return Some(at + 1),
            length @ 1..=63 => at += usize::from(length) + 1,
            0xc0.. => return Some(at + 2),
            _ => return None,
        }
    }
}

/// Returns the name at an offset, and the offset after it.
pub fn read_name(message: &[u8], at: usize) -> Option<(NameBuf, usize)> {
    let mut wire = Vec::with_capacity(64);
    let end = append_name(message, at, &mut wire)?;
    Some((Name::split(&wire)?.0.to_buf(), end))
}

/// Returns the uncompressed data of a record, or `None` if it lacks the fields of its type.
pub fn read_data(message: &[u8], rtype: Type, range: Range<usize>) -> Option<Box<[u8]>> {
    let (message, mut at) = (message.get(..range.end)?, range.start);
    let mut data = Vec::with_capacity(range.len() + 32);
    for field in rtype.fields() {
        // Old servers also compress names that they should not (RFC 3597 §4).
        if matches!(field, Field::CompressedName | Field::CaseInsensitiveName | Field::ExactName) {
            at = append_name(message, at, &mut data)?;
        } else {
            let bytes = message.get(at..at + field.length(message.get(at..)?)?)?;
            data.extend_from_slice(bytes);
            at += bytes.len();
        }
    }
    data.extend_from_slice(message.get(at..)?);
    (data.len() <= u16::MAX.into() && is_well_formed(rtype, &data)).then(|| data.into())
}

fn append_name(message: &[u8], mut at: usize, out: &mut Vec<u8>) -> Option<usize> {
    let (start, mut end, mut pointers) = (out.len(), None, 0);
    while out.len() - start < 255 {
        match *message.get(at)? {
            0 => {
                out.push(0);
                return Some(end.unwrap_or(at + 1));
            }
            length @ 1..=63 => {
                out.extend_from_slice(message.get(at..=at + usize::from(length))?);
                at += usize::from(length) + 1;
            }
            high @ 0xc0.. if pointers < MAX_POINTERS => {
                end.get_or_insert(at + 2);
                at = usize::from(high & 0x3f) << 8 | usize::from(*message.get(at + 1)?);
                pointers += 1;
            }
            _ => return None,
        }
    }
    None
}
