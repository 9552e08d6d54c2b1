//! Tells the start of a DNS message from other bytes.

use dnsgauge_wire::{HEADER_BYTES, Type, read_u16, skip_name};

/// Looking further would make searching a stream quadratic, and adds no certainty that matters.
const RECORDS_CHECKED: usize = 4;

/// Whether a message of `length` bytes with one question starts here. Returns `None` if more bytes
/// are needed to tell.
pub fn looks_like_dns(data: &[u8], length: usize) -> Option<bool> {
    if length < HEADER_BYTES {
        return Some(false);
    }
    let data = &data[..length.min(data.len())];
    let header: &[u8; HEADER_BYTES] = data.first_chunk()?;
    let count = |at: usize| usize::from(u16::from_be_bytes([header[at], header[at + 1]]));
    let least = HEADER_BYTES + 5 + 11 * (count(6) + count(8) + count(10));
    if !matches!(header[2] >> 3 & 15, 0 | 4 | 5) || count(4) != 1 || length < least {
        return Some(false);
    }
    let mut at = HEADER_BYTES;
    loop {
        match data.get(at..).unwrap_or_default() {
            // The classes IN, CH, HS and ANY. Multicast DNS uses the top bit.
            [0, _, _, high, low, ..] => {
                return Some(high & 0x7f == 0 && matches!(low, 1 | 3 | 4 | 255));
            }
            [label @ 1..=63, ..] if at < HEADER_BYTES + 255 => at += usize::from(*label) + 1,
            [] | [0, ..] if data.len() < length => return None,
            _ => return Some(false),
        }
    }
}

/// A stricter test, for when every offset is tried: the first records must make sense too.
///
/// The end of one record and the name of the next can pass for a header and a question.
pub fn surely_is_dns(data: &[u8], length: usize) -> Option<bool> {
    if !looks_like_dns(data, length)? {
        return Some(false);
    }
    let data = &data[..length.min(data.len())];
    let count = |at: usize| usize::from(u16::from_be_bytes([data[at], data[at + 1]]));
    let records = count(6) + count(8) + count(10);
    let mut at = skip_name(data, HEADER_BYTES)? + 4;
    for _ in 0..records.min(RECORDS_CHECKED) {
        match record_at(data, at).filter(|&(.., end)| end <= length) {
            Some((Type::OPT, _, end) | (_, 1 | 3 | 254 | 255, end)) => at = end,
            // The longest name and the record's fields may not have arrived yet.
            None if data.len() < length.min(at + 255 + 10) => return None,
            _ => return Some(false),
        }
    }
    Some(records > RECORDS_CHECKED || at == length)
}

/// Returns the type, the class and the end of a record. Its data need not have arrived.
fn record_at(data: &[u8], start: usize) -> Option<(Type, u16, usize)> {
    let at = skip_name(data, start)?;
    let [rtype, class, length] = [0, 2, 8].map(|field| read_u16(data, at + field));
    Some((Type(rtype?), class?, at + 10 + usize::from(length?)))
}
