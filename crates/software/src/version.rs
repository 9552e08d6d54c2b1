//! The version of a server or resolver, as a user states it.

use std::fmt;
use std::str::FromStr;

use serde::{Serialize, Serializer};

/// A version of software, such as 9.20 or 1.24.1.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Version([Option<u16>; 3]);

/// Text that is not a version.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} is no version; write up to three numbers, as in unbound:1.24 or bind:9.18.49")]
pub struct VersionError(String);

impl Version {
    /// One release, such as 9.20.23.
    pub const fn new(major: u16, minor: u16, patch: u16) -> Self {
        Self([Some(major), Some(minor), Some(patch)])
    }

    /// Whether it agrees with a major and minor version, in as many numbers as were stated.
    pub fn is_in_series(self, series: [u16; 2]) -> bool {
        self.0.iter().zip(series).all(|(stated, it)| stated.is_none_or(|stated| stated == it))
    }

    /// Whether it is older than `release`. A series such as 4.1 stands for its last release.
    pub(crate) fn is_before(self, release: [u16; 3]) -> bool {
        self.0.map(|number| number.unwrap_or(u16::MAX)) < release
    }
}

impl FromStr for Version {
    type Err = VersionError;

    fn from_str(text: &str) -> Result<Self, VersionError> {
        // A distribution appends its own revision, as in 1.17.1-2+deb12u4.
        let numbers = text.trim().split(['-', '+', '~']).next().unwrap_or_default();
        let numbers: Result<Vec<u16>, _> = numbers.split('.').map(str::parse).collect();
        let numbers = numbers.ok().filter(|numbers| numbers.len() <= 3);
        let numbers = numbers.ok_or_else(|| VersionError(text.into()))?;
        Ok(Self(std::array::from_fn(|at| numbers.get(at).copied())))
    }
}

impl fmt::Display for Version {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&Vec::from_iter(self.0.iter().flatten().map(u16::to_string)).join("."))
    }
}

impl Serialize for Version {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_is_up_to_three_numbers() {
        for (text, expected) in [("9", "9"), (" 1.24 ", "1.24"), ("1.17.1-2+deb12u4", "1.17.1")] {
            assert_eq!(text.parse::<Version>().unwrap().to_string(), expected);
        }
        for wrong in ["", "new", "1..2", "1.2.3.4", "70000"] {
            assert!(wrong.parse::<Version>().is_err(), "{wrong}");
        }
    }
}
