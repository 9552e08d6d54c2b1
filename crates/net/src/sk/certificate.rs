//! Symmetric certificates.

use dnsgauge_wire::Name;

use super::{Secret, Suite};

/// What a certificate says in the clear.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// That of its zone.
    pub suite: Suite,
    /// Which of the zone's master keys seals it.
    pub key_id: u32,
    /// When it becomes valid, in seconds since 1970.
    pub inception: u32,
    /// When it ends.
    pub expiration: u32,
    /// The resolver, by a random number that it got with its first certificate.
    pub holder: [u8; 8],
    /// The only zone that it is for, in lower case.
    pub zone: Name<'a>,
}

/// Terms, and a key that is sealed with them.
#[derive(Clone, Copy)]
pub struct Certificate<'a> {
    /// What it says.
    pub terms: Terms<'a>,
    pub(super) bytes: &'a [u8],
    pub(super) clear: &'a [u8],
}

impl Terms<'_> {
    pub(super) fn to_bytes(self) -> Vec<u8> {
        let numbers = [self.key_id, self.inception, self.expiration].map(u32::to_be_bytes);
        [&[self.suite as u8], numbers.as_flattened(), &self.holder, self.zone.wire()].concat()
    }
}

impl<'a> Certificate<'a> {
    /// The one that some bytes start with, and the rest of them.
    pub fn split(all: &'a [u8]) -> Option<(Self, &'a [u8])> {
        let (&suite, rest) = all.split_first()?;
        let (numbers, rest) = rest.split_first_chunk::<12>()?;
        let (&holder, rest) = rest.split_first_chunk()?;
        let ((zone, rest), suite) = (Name::split(rest)?, Suite::of(suite)?);
        let [key_id, inception, expiration] =
            [0, 1, 2].map(|at| u32::from_be_bytes(numbers.as_chunks().0[at]));
        let clear = &all[..all.len() - rest.len()];
        let (bytes, rest) = all.split_at_checked(clear.len() + suite.sealed_bytes())?;
        let terms = Terms { suite, key_id, inception, expiration, holder, zone };
        Some((Self { terms, bytes, clear }, rest))
    }

    pub(super) fn open(self, master: &Secret) -> Option<Secret> {
        self.terms.suite.open(master, self.clear, &self.bytes[self.clear.len()..])
    }
}
