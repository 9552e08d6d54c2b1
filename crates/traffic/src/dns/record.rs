//! The fields that all resource records share (RFC 1035 §4.1.3).

use dnsgauge_wire::{Type, skip_name};

/// Type, class, TTL and RDLENGTH.
const RECORD_FIELDS: usize = 10;

/// One resource record, of which the end of the data may be missing.
pub(super) struct Record<'a> {
    pub start: usize,
    pub rtype: Type,
    pub class: u16,
    pub ttl: u32,
    pub data: &'a [u8],
    pub data_start: usize,
    pub end: usize,
}

impl<'a> Record<'a> {
    #[inline(always)]
    pub(super) fn at(start: usize, wire: &'a [u8], sent: usize) -> Option<Self> {
        let name_end = skip_name(wire, start)?;
        let (fields, rest) = wire.get(name_end..)?.split_first_chunk::<RECORD_FIELDS>()?;
        let word = |at: usize| u16::from_be_bytes([fields[at], fields[at + 1]]);
        let (data_start, length) = (name_end + RECORD_FIELDS, usize::from(word(8)));
        (data_start + length <= sent).then(|| Self {
            start,
            rtype: Type(word(0)),
            class: word(2),
            ttl: u32::from(word(4)) << 16 | u32::from(word(6)),
            data: &rest[..length.min(rest.len())],
            data_start,
            end: data_start + length,
        })
    }
}
