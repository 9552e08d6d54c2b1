//! The result of validation.

use dnsgauge_wire::ExtendedError;

/// The security status of some data (RFC 4035 §4.3).
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Security {
    Secure,
    Insecure(Option<ExtendedError>),
    Bogus(ExtendedError),
}

impl Security {
    /// The status of an answer that consists of both parts.
    pub fn and(self, other: Self) -> Self {
        match (self, other) {
            (Self::Bogus(_), _) | (_, Self::Secure) => self,
            (Self::Insecure(Some(_)), Self::Insecure(_)) => self,
            _ => other,
        }
    }
}
