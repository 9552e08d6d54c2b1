//! Certificates and tickets.

use dnsgauge_wire::Name;

use crate::suite::{Random, Secret, Suite};

/// What a certificate says in the clear.
#[derive(Clone, Copy)]
pub struct Terms<'a> {
    /// The zone's cipher suite.
    pub suite: Suite,
    /// The ID of the master key that seals it.
    pub key_id: u32,
    /// When it becomes valid, in seconds since 1970.
    pub inception: u32,
    /// When it expires.
    pub expiration: u32,
    /// The resolver, by a random number that it got with its first certificate.
    pub holder: [u8; 8],
    /// The only zone that it is for, in lower case.
    pub zone: Name<'a>,
}

/// The terms, and a key that is sealed under a master key and bound to those terms.
#[derive(Clone, Copy)]
pub struct Certificate<'a> {
    /// The part that is not encrypted.
    pub terms: Terms<'a>,
    pub(crate) bytes: &'a [u8],
    pub(crate) clear: &'a [u8],
}

impl Terms<'_> {
    pub(crate) fn to_bytes(self) -> Vec<u8> {
        let numbers = [self.key_id, self.inception, self.expiration].map(u32::to_be_bytes);
        [&[self.suite as u8], numbers.as_flattened(), &self.holder, self.zone.wire()].concat()
    }
}

impl<'a> Certificate<'a> {
    /// Reads the certificate at the start of some bytes, and returns the rest too.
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

    pub(crate) fn open(self, master: &Secret) -> Option<Secret> {
        self.terms.suite.open(master, self.clear, &self.bytes[self.clear.len()..])
    }
}

/// A certificate, and the key that is sealed in it.
#[derive(Clone)]
pub struct Ticket {
    pub(crate) certificate: Vec<u8>,
    pub(crate) key: Secret,
}

impl Ticket {
    /// The terms of its certificate.
    pub fn terms(&self) -> Option<Terms<'_>> {
        Certificate::split(&self.certificate).map(|it| it.0.terms)
    }

    /// Appends the certificate, followed by the ticket's key sealed with `under`.
    pub(crate) fn grant(
        &self,
        suite: Suite,
        under: &Secret,
        random: Random,
        out: &mut Vec<u8>,
    ) -> Option<()> {
        out.extend_from_slice(&self.certificate);
        suite.seal(under, Certificate::split(&self.certificate)?.0.clear, &self.key, random, out)
    }
}
