//! Names in messages: decompressed, lower-cased and hashed.

use xxhash_rust::xxh3::xxh3_64;

/// RFC 1035 §2.3.4
const MAX_NAME_BYTES: usize = 255;

/// No name has more labels than this, so none needs more pointers.
const MAX_POINTERS: u8 = 127;

/// A name whose bytes lie in a batch.
#[derive(Clone, Copy, Debug, Default)]
pub struct Name {
    /// Equal for equal names. Profiles store it, so the hash must never change.
    pub key: u64,
    pub(super) start: u32,
    pub(super) length: u8,
    pub labels: u8,
}

/// The key of a name in lower-case wire form.
#[inline]
pub fn name_key(wire: &[u8]) -> u64 {
    xxh3_64(wire)
}

impl Name {
    /// Appends the name at `at` to `arena`, and returns it with the offset after it.
    #[inline]
    pub(super) fn read(
        message: &[u8],
        mut at: usize,
        arena: &mut Vec<u8>,
    ) -> Option<(Self, usize)> {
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
        if wire.len() > MAX_NAME_BYTES {
            return None;
        }
        // Length bytes are below 64, so this leaves them alone.
        wire.make_ascii_lowercase();
        let name =
            Self { key: name_key(wire), start: start as u32, length: wire.len() as u8, labels };
        Some((name, end.unwrap_or(at + 1)))
    }

    /// The lower-case wire form.
    #[inline]
    pub(super) fn wire(self, arena: &[u8]) -> &[u8] {
        &arena[self.start as usize..][..self.length.into()]
    }
}

/// The offset after the name at `at`, without following pointers.
#[inline]
pub(super) fn skip_name(message: &[u8], mut at: usize) -> Option<usize> {
    loop {
        match *message.get(at)? {
            0 => return Some(at + 1),
            length @ 1..=63 => at += usize::from(length) + 1,
            0xc0.. => return Some(at + 2),
            _ => return None,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn compression_and_case_do_not_change_a_name() {
        let mut arena = Vec::new();
        let (name, end) = Name::read(b"\x02NL\0\x03WwW\xc0\0", 4, &mut arena).unwrap();
        assert_eq!((name.wire(&arena), name.labels, end), (&b"\x03www\x02nl\0"[..], 2, 10));
        assert_eq!(name.key, name_key(b"\x03www\x02nl\0"));
    }

    #[test]
    fn loops_and_overlong_names_are_refused() {
        let long = [&[63; 64][..]; 4].concat().into_iter().chain([0]).collect::<Vec<u8>>();
        for message in [&b"\xc0\0"[..], b"\x01a\xc0\0", b"\x05ab", b"\x80", &long] {
            assert!(Name::read(message, 0, &mut Vec::new()).is_none());
        }
    }
}
