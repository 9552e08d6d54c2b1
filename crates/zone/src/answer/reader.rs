//! Reading the names and record data of a message, without their compression (RFC 1035 §4.1.4).

use std::ops::Range;

use crate::rdata::{Field, is_well_formed};
use crate::{Name, NameBuf, Type};

/// No name has more labels than this, so none needs more pointers.
const MAX_POINTERS: usize = 127;

/// The name at an offset, and the offset after it.
pub fn read_name(message: &[u8], at: usize) -> Option<(NameBuf, usize)> {
    let mut wire = Vec::with_capacity(64);
    let end = append_name(message, at, &mut wire)?;
    Some((Name::split(&wire)?.0.to_buf(), end))
}

/// The data of a record. None unless it has the fields of its type.
pub fn read_data(message: &[u8], rtype: Type, place: Range<usize>) -> Option<Box<[u8]>> {
    let (message, mut at) = (message.get(..place.end)?, place.start);
    let mut data = Vec::with_capacity(place.len() + 32);
    for field in rtype.fields() {
        // Old servers also compress names that they should not (RFC 3597 §4).
        if matches!(field, Field::CompressedName | Field::FoldedName | Field::ExactName) {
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
