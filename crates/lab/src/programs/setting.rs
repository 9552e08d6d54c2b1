//! A setting that the user gives to an installed resolver.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

/// `NAME=VALUE`, with the name that the resolver's own configuration uses.
#[derive(Clone, Debug, Deserialize, Eq, PartialEq, Serialize)]
#[serde(into = "String", try_from = "String")]
pub struct ResolverSetting {
    pub(crate) name: String,
    value: String,
}

impl ResolverSetting {
    pub(super) fn for_unbound(&self) -> String {
        format!("{}: {}\n", self.name, self.value)
    }

    pub(super) fn for_bind(&self) -> String {
        format!("{} {}; ", self.name, self.value)
    }

    /// A line of Lua. Only the cache's size is assigned, since assigning to a name that Knot
    /// Resolver does not know would pass without an error. The other settings are functions.
    pub(super) fn for_knot(&self) -> String {
        if self.name != "cache.size" {
            return format!("{}({})", self.name, self.value);
        }
        let lower = self.value.to_ascii_lowercase();
        let size =
            [("k", "kB"), ("m", "MB"), ("g", "GB")].into_iter().find_map(|(suffix, unit)| {
                let number: u64 = lower.trim_end_matches('b').strip_suffix(suffix)?.parse().ok()?;
                Some(format!("{number} * {unit}"))
            });
        format!("{} = {}", self.name, size.as_ref().unwrap_or(&self.value))
    }
}

impl FromStr for ResolverSetting {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        // Any other character could end the setting, and start another.
        let is_word = |word: &str| {
            word.starts_with(|c: char| c.is_ascii_alphanumeric())
                && word.chars().all(|c| c.is_ascii_alphanumeric() || "-_.%".contains(c))
        };
        match text.split_once('=').map(|(name, value)| (name.trim(), value.trim())) {
            Some((name, value)) if is_word(name) && is_word(value) => {
                Ok(Self { name: name.into(), value: value.into() })
            }
            _ => Err("write NAME=VALUE with one word on each side, as in outgoing-num-tcp=100"),
        }
    }
}

impl fmt::Display for ResolverSetting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}={}", self.name, self.value)
    }
}

impl TryFrom<String> for ResolverSetting {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        text.parse()
    }
}

impl From<ResolverSetting> for String {
    fn from(setting: ResolverSetting) -> Self {
        setting.to_string()
    }
}
