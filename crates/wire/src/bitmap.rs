//! The type bitmaps of NSEC and NSEC3 (RFC 4034 §4.1.2).

use crate::types::Type;

/// Appends the bitmap that lists these types.
pub fn bitmap(types: impl IntoIterator<Item = Type>, out: &mut Vec<u8>) {
    let mut types: Vec<[u8; 2]> = types.into_iter().map(|rtype| rtype.0.to_be_bytes()).collect();
    types.sort_unstable();
    for window in types.chunk_by(|a, b| a[0] == b[0]) {
        let (start, length) = (out.len() + 2, window[window.len() - 1][1] / 8 + 1);
        out.extend([window[0][0], length]);
        out.resize(start + usize::from(length), 0);
        window.iter().for_each(|[_, low]| out[start + usize::from(low / 8)] |= 0x80 >> (low % 8));
    }
}

/// Lists the types in a bitmap. A window that is cut short ends the list.
pub fn types_in(mut bitmap: &[u8]) -> impl Iterator<Item = Type> {
    let windows = std::iter::from_fn(move || {
        let (&[high, length], rest) = bitmap.split_first_chunk()?;
        let bits;
        (bits, bitmap) = rest.split_at_checked(length.into())?;
        Some((high, bits))
    });
    windows.flat_map(|(high, bits)| {
        let is_set = move |&low: &usize| bits[low / 8] & 0x80 >> (low % 8) != 0;
        (0..bits.len().min(32) * 8)
            .filter(is_set)
            .map(move |low| Type(u16::from_be_bytes([high, low as u8])))
    })
}
