//! Names in messages: decompressed, lower-cased and hashed.

use dnsgauge_profile::{NAME_BLOCK as BLOCK, name_key};
use xxhash_rust::xxh3::xxh3_64;

/// No name has more labels than this, so none needs more compression pointers.
const MAX_POINTERS: u8 = 127;

/// A name whose bytes lie in a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct BatchName {
    /// Equal for equal names. Profiles store it, so the hash must never change.
    pub key: u64,
    pub(super) start: u32,
    pub(super) length: u8,
    pub labels: u8,
}

impl BatchName {
    /// Appends the name at `at` to `arena`, and returns it with the offset after it.
    #[inline(always)]
    pub(super) fn read(message: &[u8], at: usize, arena: &mut Vec<u8>) -> Option<(Self, usize)> {
        Self::read_short(message, at, arena).or_else(|| Self::read_any(message, at, arena))
    }

    /// The usual case: no pointer, and a whole block to read.
    #[inline(always)]
    fn read_short(message: &[u8], at: usize, arena: &mut Vec<u8>) -> Option<(Self, usize)> {
        let source: &[u8; BLOCK] = message.get(at..)?.first_chunk()?;
        let (mut last, mut labels) = (0, 0);
        while let length @ 1.. = *source.get(last)? {
            last += usize::from(length) + 1;
            labels += 1;
        }
        // Length bytes are below 64, so lower-casing leaves them alone.
        let block = first_bytes(source, last, |byte| byte.to_ascii_lowercase())?;
        let start = arena.len();
        arena.extend_from_slice(&block);
        let name =
            Self { key: xxh3_64(&block), start: start as u32, length: last as u8 + 1, labels };
        Some((name, at + last + 1))
    }

    #[inline(never)]
    fn read_any(message: &[u8], mut at: usize, arena: &mut Vec<u8>) -> Option<(Self, usize)> {
        let start = arena.len();
        let (mut run, mut end, mut labels, mut pointers) = (at, None, 0u8, 0);
        loop {
            match *message.get(at)? {
                0 => break,
                length @ 1..=63 => {
                    at += usize::from(length) + 1;
                    labels = labels.checked_add(1)?;
                }
                high @ 0xc0.. if pointers < MAX_POINTERS => {
                    arena.extend_from_slice(&message[run..at]);
                    end.get_or_insert(at + 2);
                    at = usize::from(high & 0x3f) << 8 | usize::from(*message.get(at + 1)?);
                    run = at;
                    pointers += 1;
                }
                _ => return None,
            }
        }
        arena.extend_from_slice(&message[run..=at]);
        let wire = &mut arena[start..];
        let length = u8::try_from(wire.len()).ok()?;
        wire.make_ascii_lowercase();
        Some((
            Self { key: name_key(wire), start: start as u32, length, labels },
            end.unwrap_or(at + 1),
        ))
    }

    /// The key of the ancestor that takes so many bytes, which may be the name itself.
    #[inline]
    pub(super) fn key_of_ancestor(self, length: usize, arena: &[u8]) -> u64 {
        if length == usize::from(self.length) {
            return self.key;
        }
        let rest = &arena[self.start as usize + usize::from(self.length) - length..];
        let block = rest.first_chunk().and_then(|source| first_bytes(source, length, |byte| byte));
        block.map_or_else(|| name_key(&rest[..length]), |block| xxh3_64(&block))
    }

    /// The name itself, from the bytes of its batch.
    #[inline]
    pub(super) fn name(self, arena: &[u8]) -> dnsgauge_wire::Name<'_> {
        dnsgauge_wire::Name::from_checked_wire(self.wire(arena))
    }

    /// The lower-case wire form.
    #[inline]
    pub(super) fn wire(self, arena: &[u8]) -> &[u8] {
        &arena[self.start as usize..][..self.length.into()]
    }
}

/// The first bytes of a block after `change`, and then zeros. A mask is faster than a copy of varying
/// length.
#[inline(always)]
fn first_bytes(
    source: &[u8; BLOCK],
    count: usize,
    change: impl Fn(u8) -> u8,
) -> Option<[u8; BLOCK]> {
    const KEEP: [[u8; BLOCK]; 2] = [[0xff; BLOCK], [0; BLOCK]];
    let keep: &[u8; BLOCK] = KEEP.as_flattened()[BLOCK.checked_sub(count)?..].first_chunk()?;
    let mut block = *source;
    block.iter_mut().zip(keep).for_each(|(byte, keep)| *byte = change(*byte) & keep);
    Some(block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compression_and_case_do_not_change_a_name() {
        let mut arena = Vec::new();
        let (name, end) = BatchName::read(b"\x02NL\0\x03WwW\xc0\0", 4, &mut arena).unwrap();
        assert_eq!((name.wire(&arena), name.labels, end), (&b"\x03www\x02nl\0"[..], 2, 10));
        assert_eq!(name.key, name_key(b"\x03www\x02nl\0"));
    }

    #[test]
    fn short_and_long_names_get_the_same_key_by_either_path() {
        for length in 0..60 {
            let wire = [&[length + 1][..], &vec![b'X'; usize::from(length) + 1], &[0]].concat();
            let followed = [&wire[..], &[b'Y'; 40]].concat();
            for message in [&wire, &followed] {
                let mut arena = Vec::new();
                let (name, end) = BatchName::read(message, 0, &mut arena).unwrap();
                let lower = wire.to_ascii_lowercase();
                assert_eq!(
                    (name.wire(&arena), name.key, end),
                    (&lower[..], name_key(&lower), wire.len())
                );
                let child = [b"\x03www", &wire[..]].concat();
                let (child, _) = BatchName::read(&child, 0, &mut arena).unwrap();
                arena.extend(message);
                assert_eq!(child.key_of_ancestor(wire.len(), &arena), name.key);
            }
        }
    }

    #[test]
    fn loops_and_overlong_names_are_refused() {
        let long = [&[63; 64][..]; 4].concat().into_iter().chain([0]).collect::<Vec<u8>>();
        for message in [&b"\xc0\0"[..], b"\x01a\xc0\0", b"\x05ab", b"\x80", &long] {
            assert!(BatchName::read(message, 0, &mut Vec::new()).is_none());
        }
    }
}
