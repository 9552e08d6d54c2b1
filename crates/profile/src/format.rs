//! The stored form of a Profile: one JSON object with a format name and a version.

use std::fmt;
use std::io::{Read, Write};

use serde::de::{Error as _, IgnoredAny, MapAccess, Visitor};
use serde::{Deserializer as _, Serialize};

use crate::profile::MAX_COUNT;
use crate::{Bytes, Layout, MAX_RRSETS, Profile};

/// The version that is written. Every earlier one must stay readable.
pub const VERSION: u32 = 2;

const FORMAT: &str = "dnsgauge-profile";

/// Why a stored Profile cannot be read.
#[derive(Debug, thiserror::Error)]
pub enum FormatError {
    /// A later release wrote it.
    #[error(
        "the Profile has version {0}, and this release reads up to {VERSION}; upgrade dnsgauge"
    )]
    Newer(u32),
    /// It is cut, altered or not a Profile.
    #[error("the Profile is damaged ({0}); save it again from its capture")]
    Damaged(String),
}

#[derive(Serialize)]
struct Envelope<'a> {
    format: &'static str,
    version: u32,
    profile: &'a Profile,
}

/// Reads an envelope in one pass, and keeps its version even if the rest cannot be read.
struct EnvelopeReader<'a> {
    version: &'a mut Option<u32>,
}

impl<'de> Visitor<'de> for EnvelopeReader<'_> {
    type Value = Profile;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("an object with a format, a version and a profile")
    }

    fn visit_map<M: MapAccess<'de>>(self, mut fields: M) -> Result<Profile, M::Error> {
        let (mut format, mut profile) = (String::new(), None);
        while let Some(key) = fields.next_key::<String>()? {
            match key.as_str() {
                "format" => format = fields.next_value()?,
                "version" => *self.version = Some(fields.next_value()?),
                "profile" => profile = Some(fields.next_value()?),
                _ => _ = fields.next_value::<IgnoredAny>()?,
            }
        }
        if format != FORMAT {
            return Err(M::Error::custom("its format has another name"));
        }
        self.version.ok_or_else(|| M::Error::missing_field("version"))?;
        profile.ok_or_else(|| M::Error::missing_field("profile"))
    }
}

/// Whether data that starts with these bytes claims to be a Profile.
pub fn looks_like_profile(start: &[u8]) -> bool {
    let label = format!("\"{FORMAT}\"");
    start.trim_ascii_start().starts_with(b"{")
        && start.windows(label.len()).take(64).any(|window| window == label.as_bytes())
}

impl Profile {
    /// Writes the stored form.
    pub fn write_json(&self, output: impl Write) -> std::io::Result<()> {
        let envelope = Envelope { format: FORMAT, version: VERSION, profile: self };
        Ok(serde_json::to_writer(output, &envelope)?)
    }

    /// Reads the stored form. A large one is never in memory as text, so `json` should be buffered.
    pub fn from_json(json: impl Read) -> Result<Self, FormatError> {
        let (mut version, mut parser) = (None, serde_json::Deserializer::from_reader(json));
        let read = parser.deserialize_map(EnvelopeReader { version: &mut version });
        if let Some(newer) = version.filter(|&version| version > VERSION) {
            return Err(FormatError::Newer(newer));
        }
        // Reading to the end also checks the sum of a compressed file.
        let read = read.and_then(|profile| parser.end().map(|()| profile));
        let mut profile = read.map_err(|error| FormatError::Damaged(error.to_string()))?;
        if version == Some(1) {
            profile.bytes_without_layouts = profile.bytes_of_split_exchanges();
        }
        profile.check().map_err(|why| FormatError::Damaged(why.into()))?;
        Ok(profile)
    }

    /// The difference between observed bytes and layouts, if truncated replies can account for it.
    fn bytes_of_split_exchanges(&self) -> i64 {
        let (observed, in_layouts) = (self.observed.response_bytes, self.layouts.total().bytes);
        let fallbacks =
            self.layouts.iter().filter(|(layout, _)| layout.head.delivery.is_fallback());
        let most = match observed > in_layouts {
            true => self.observed.responses_tc.saturating_mul(Bytes::MAX_MESSAGE.count()),
            false => fallbacks.map(|(_, tally)| tally.bytes).fold(0, u64::saturating_add),
        };
        let difference = observed.checked_signed_diff(in_layouts);
        difference.filter(|bytes| bytes.unsigned_abs() <= most).unwrap_or(0)
    }

    fn check(&self) -> Result<(), &'static str> {
        let possible = |layout: &Layout| {
            layout.rrsets.len() <= MAX_RRSETS
                && layout.head.padding <= layout.head.trailer
                && layout.size().max(layout.head.truncated) <= Bytes::MAX_MESSAGE
        };
        let zones = self.zones.iter().map(|row| &row.0.layout);
        let traced = self.service.trace.layouts();
        let mut layouts = self.layouts.iter().map(|row| row.0).chain(zones).chain(traced);
        if self.largest_count() > MAX_COUNT {
            Err("a count is impossibly large")
        } else if !layouts.all(possible) {
            Err("a layout is larger than any DNS message")
        } else if !self.servers.is_within_limits() {
            Err("its table of servers is impossibly large")
        } else if !self.service.is_consistent() {
            Err("its trace or its sample of requests is impossible")
        } else if self.layouts.total().bytes.checked_add_signed(self.bytes_without_layouts)
            != Some(self.observed.response_bytes)
        {
            Err("its layouts do not add up to its observed bytes")
        } else {
            Ok(())
        }
    }
}
