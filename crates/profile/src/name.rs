//! Domain names as a Profile stores them.

use std::fmt;
use std::str::FromStr;

use dnsgauge_wire::{Name, NameBuf, NameError};
use serde::{Deserialize, Serialize};

/// A [`Name`] in lower case, which is stored as text.
///
/// It sorts by its bytes and not in canonical order, because stored Profiles and reports list
/// names that way.
#[derive(Clone, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct DomainName(Vec<u8>);

impl DomainName {
    /// Takes a valid name in lower-case, uncompressed wire format.
    pub fn from_wire(wire: &[u8]) -> Self {
        Self(wire.to_vec())
    }

    /// Replaces the name by another in the same format, and keeps the allocation.
    pub fn set_wire(&mut self, wire: &[u8]) {
        self.0.clear();
        self.0.extend_from_slice(wire);
    }

    /// The name.
    #[inline]
    pub fn name(&self) -> Name<'_> {
        Name::from_checked_wire(&self.0)
    }

    /// The name in wire format.
    pub fn wire(&self) -> &[u8] {
        &self.0
    }

    /// Shortens a reverse name in wire format to that of its /24 or /48, so that it identifies no
    /// host. Any other name is returned unchanged.
    ///
    /// The reverse tree need not end the name, as a stub may append a suffix from its search list.
    pub fn without_host(wire: &[u8]) -> &[u8] {
        let (name, mut dropped) = (Name::from_checked_wire(wire), 0);
        for (labels_before, rest) in name.ancestors().map(Name::wire).enumerate() {
            let labels_of_network = match rest {
                [7, b'i', ..] if rest.starts_with(b"\x07in-addr\x04arpa") => 3,
                // Old stubs still ask in ip6.int, which RFC 4159 retired.
                [3, b'i', b'p', b'6', tree @ ..]
                    if tree.starts_with(b"\x04arpa") || tree.starts_with(b"\x03int") =>
                {
                    12
                }
                _ => continue,
            };
            dropped = dropped.max(labels_before.saturating_sub(labels_of_network));
        }
        name.ancestors().nth(dropped).map_or(wire, Name::wire)
    }
}

impl Default for DomainName {
    /// The root.
    fn default() -> Self {
        Self(vec![0])
    }
}

impl fmt::Display for DomainName {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.name().fmt(f)
    }
}

impl FromStr for DomainName {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if !text.is_ascii() {
            return Err("write an international name in its xn-- form");
        }
        match NameBuf::parse(text.as_bytes(), None) {
            Ok(name) => Ok(Self(name.name().wire().to_ascii_lowercase())),
            Err(NameError::Relative | NameError::Empty) => Err("write the name with its final dot"),
            Err(error) => Err(error.description()),
        }
    }
}

impl From<DomainName> for String {
    fn from(name: DomainName) -> Self {
        name.to_string()
    }
}

impl TryFrom<String> for DomainName {
    type Error = &'static str;
    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn hostile_bytes_become_escapes_and_come_back() {
        let name = DomainName::from_wire(b"\x06<b>\x1b.\0\x02nl\0");
        assert_eq!(name.to_string(), r"\060b\062\027\046\000.nl.");
        assert_eq!(name.to_string().parse(), Ok(name));
    }

    #[test]
    fn bad_names_are_refused() {
        let long = format!("{}.", "a".repeat(64));
        for text in ["", "nl", "a..", ".a.", r"\300.", "é.", &long, &"abc.".repeat(64)] {
            assert!(text.parse::<DomainName>().is_err(), "{text}");
        }
    }
}
