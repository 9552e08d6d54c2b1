//! What a server's replies show of how it builds and truncates them.

use std::ops::{BitOr, BitOrAssign};

use serde::{Deserialize, Serialize};

/// Something that one reply can show about its server. Profiles store these numbers.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Behaviour {
    /// It answered RD with RA, so it is a resolver.
    Recursive = 0,
    /// In an NXDOMAIN response, the SOA follows all NSEC or NSEC3 records.
    SoaAfterProofs = 1,
    /// In an NXDOMAIN response, the SOA comes before them.
    SoaBeforeProofs = 2,
    /// In the answer or authority section, RRSIGs directly follow their RRset.
    InlineSignatures = 3,
    /// In the authority section, all RRSIGs follow all RRsets.
    AuthoritySignaturesLast = 4,
    /// In the additional section, RRSIGs directly follow their addresses.
    InlineAdditionalSignatures = 5,
    /// In the additional section, all RRSIGs follow all addresses.
    AdditionalSignaturesLast = 6,
    /// An RRSIG came before a record that it covers.
    ShuffledRecords = 7,
    /// It sent its zone's NS RRset beside an answer.
    SendsZoneServers = 8,
    /// It sent an answer without that RRset, although there was room.
    MinimalAnswers = 9,
    /// A truncated reply held records.
    FilledTruncation = 10,
    /// A truncated reply held an RRset without its RRSIGs.
    PartialTruncation = 11,
    /// A truncated reply was empty, although an RRset would have fitted.
    EmptyTruncation = 12,
    /// It set TC when the answer fitted and the zone's NS RRset did not.
    TruncatesForZoneServers = 13,
    /// It set TC when only additional records other than glue did not fit.
    TruncatesForAdditional = 14,
    /// It sent an empty truncated reply for an answer of up to 512 bytes, which fits any limit.
    RateLimits = 15,
    /// It did so for an answer of up to 1,232 bytes that fitted the limits that both sides stated.
    TruncatesBelow1232 = 16,
    /// It truncated a larger answer that fitted those limits.
    TruncatesBelowStatedLimit = 17,
    /// It sent over 512 bytes over UDP.
    SendsOver512 = 18,
    /// It sent over 1,232 bytes over UDP.
    SendsOver1232 = 19,
    /// That was also more than its OPT record stated.
    SendsOverStatedLimit = 20,
}

impl Behaviour {
    /// Every behaviour.
    pub const ALL: [Self; 21] = [
        Self::Recursive,
        Self::SoaAfterProofs,
        Self::SoaBeforeProofs,
        Self::InlineSignatures,
        Self::AuthoritySignaturesLast,
        Self::InlineAdditionalSignatures,
        Self::AdditionalSignaturesLast,
        Self::ShuffledRecords,
        Self::SendsZoneServers,
        Self::MinimalAnswers,
        Self::FilledTruncation,
        Self::PartialTruncation,
        Self::EmptyTruncation,
        Self::TruncatesForZoneServers,
        Self::TruncatesForAdditional,
        Self::RateLimits,
        Self::TruncatesBelow1232,
        Self::TruncatesBelowStatedLimit,
        Self::SendsOver512,
        Self::SendsOver1232,
        Self::SendsOverStatedLimit,
    ];

    /// The words used in reports.
    pub fn title(self) -> &'static str {
        match self {
            Self::Recursive => "recursion",
            Self::SoaAfterProofs => "the SOA after the denial records",
            Self::SoaBeforeProofs => "the SOA before the denial records",
            Self::InlineSignatures => "RRSIGs beside their RRsets",
            Self::AuthoritySignaturesLast => "RRSIGs at the end of the authority section",
            Self::InlineAdditionalSignatures => "RRSIGs beside additional addresses",
            Self::AdditionalSignaturesLast => "RRSIGs after all additional addresses",
            Self::ShuffledRecords => "shuffled records",
            Self::SendsZoneServers => "the NS RRset beside answers",
            Self::MinimalAnswers => "answers without the NS RRset",
            Self::FilledTruncation => "records in truncated replies",
            Self::PartialTruncation => "truncated replies that lack RRSIGs",
            Self::EmptyTruncation => "empty truncated replies",
            Self::TruncatesForZoneServers => "TC when the NS RRset does not fit",
            Self::TruncatesForAdditional => "TC when additional records do not fit",
            Self::RateLimits => "TC on answers that fit",
            Self::TruncatesBelow1232 => "TC on answers of up to 1,232 bytes",
            Self::TruncatesBelowStatedLimit => "TC on answers within its stated limit",
            Self::SendsOver512 => "datagrams of over 512 bytes",
            Self::SendsOver1232 => "datagrams of over 1,232 bytes",
            Self::SendsOverStatedLimit => "datagrams over its stated limit",
        }
    }
}

/// A set of behaviours.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub struct Behaviours(pub(crate) u32);

impl Behaviours {
    /// The set of these behaviours.
    pub const fn of(behaviours: &[Behaviour]) -> Self {
        match behaviours {
            [] => Self(0),
            [first, rest @ ..] => Self(1 << *first as u32 | Self::of(rest).0),
        }
    }

    /// Whether it holds `behaviour`.
    #[inline]
    pub fn has(self, behaviour: Behaviour) -> bool {
        self.0 >> behaviour as u32 & 1 == 1
    }

    /// Adds `behaviour` if it `is_shown`.
    #[inline]
    pub fn note(&mut self, behaviour: Behaviour, is_shown: bool) {
        self.0 |= u32::from(is_shown) << behaviour as u32;
    }

    /// Those that are not in `other`.
    #[inline]
    pub fn without(self, other: Self) -> Self {
        Self(self.0 & !other.0)
    }

    /// How many there are.
    #[inline]
    pub fn count(self) -> u32 {
        self.0.count_ones()
    }

    /// Each behaviour in the set.
    pub fn iter(self) -> impl Iterator<Item = Behaviour> {
        Behaviour::ALL.into_iter().filter(move |&behaviour| self.has(behaviour))
    }
}

impl BitOr for Behaviours {
    type Output = Self;
    #[inline]
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitOrAssign for Behaviours {
    #[inline]
    fn bitor_assign(&mut self, other: Self) {
        self.0 |= other.0;
    }
}
