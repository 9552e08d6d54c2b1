//! What is known of the servers that answered, and of the optional records that they send.
//!
//! Layouts refer to these tables by key. What one capture learns late, or another capture learns,
//! therefore still reaches every layout when Profiles are merged.

use std::collections::BTreeMap;
use std::mem::take;
use std::num::NonZeroU64;

use serde::{Deserialize, Serialize};

use crate::{Behaviours, Bytes, RrSet};

/// The server of an exchange.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum ServerKey {
    /// A server in the table, identified by a hash of its address.
    Listed(u32),
    /// Any server with these behaviours. A resolver asks far more servers than the table holds.
    Unlisted(Behaviours),
}

impl ServerKey {
    pub(crate) fn salted(self, salt: u32) -> Self {
        match self {
            Self::Listed(key) => Self::Listed(key ^ salt),
            unlisted => unlisted,
        }
    }
}

impl Default for ServerKey {
    fn default() -> Self {
        Self::Unlisted(Behaviours::default())
    }
}

/// Identifies the responses of one server that come with the same optional records: the referrals
/// to one zone, the answers with one MX, SRV or NS RRset, or the ordinary answers of one zone.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize)]
pub struct OptionalKey(pub NonZeroU64);

impl OptionalKey {
    pub(crate) fn salted(self, salt: u32) -> Self {
        NonZeroU64::new(self.0.get() ^ u64::from(salt)).map_or(self, Self)
    }
}

/// The optional records of the fullest response with one [`OptionalKey`].
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct OptionalRecords {
    /// Whether the response had room for more, so that no RRset is missing.
    pub is_complete: bool,
    /// Whether the response was signed. If not, it cannot show which RRsets have RRSIGs.
    pub is_signed: bool,
    /// The zone's NS RRset, glue and other additional records, in order.
    pub rrsets: Vec<RrSet>,
}

/// How much a response shows of its optional records. More is greater. The number of RRsets counts
/// first, because a response that seemed to have room may have met a limit that was not yet known.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct Fullness {
    rrsets: usize,
    is_complete: bool,
    is_signed: bool,
    size: Bytes,
}

impl Fullness {
    /// The fullness of a response with these optional RRsets.
    #[inline]
    pub fn of<'a>(
        is_complete: bool,
        is_signed: bool,
        rrsets: impl Iterator<Item = &'a RrSet>,
    ) -> Self {
        let (rrsets, size) = rrsets.fold((0, Bytes(0)), |sum, set| (sum.0 + 1, sum.1 + set.size()));
        Self { rrsets, is_complete, is_signed, size }
    }
}

impl OptionalRecords {
    /// The most RRsets that are kept: the glue of 13 servers, and a few more.
    pub const MAX_RRSETS: usize = 32;

    /// How much of the optional records this list shows.
    pub fn fullness(&self) -> Fullness {
        Fullness::of(self.is_complete, self.is_signed, self.rrsets.iter())
    }
}

/// The tables of servers and of their optional records.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Servers {
    /// The behaviours of each listed server.
    pub listed: BTreeMap<u32, Behaviours>,
    /// The optional records that some responses may have lacked.
    pub optional: BTreeMap<OptionalKey, OptionalRecords>,
}

impl Servers {
    /// The most servers that a merged Profile lists.
    pub const MAX_LISTED: usize = 1024;
    /// The most lists of optional records.
    pub const MAX_OPTIONAL: usize = 16_384;

    /// The behaviours of a server.
    pub fn behaviours(&self, server: ServerKey) -> Behaviours {
        match server {
            ServerKey::Listed(key) => self.listed.get(&key).copied().unwrap_or_default(),
            ServerKey::Unlisted(behaviours) => behaviours,
        }
    }

    /// Adds the tables of `other`, and returns the servers that no longer fit. The lowest keys stay,
    /// so that the order of merging does not matter.
    pub(crate) fn merge(&mut self, other: &Self) -> BTreeMap<u32, Behaviours> {
        for (&key, &behaviours) in &other.listed {
            *self.listed.entry(key).or_default() |= behaviours;
        }
        for (&key, theirs) in &other.optional {
            let mine = self.optional.entry(key).or_insert_with(|| theirs.clone());
            if (theirs.fullness(), theirs) > (mine.fullness(), mine) {
                mine.clone_from(theirs);
            }
            if self.optional.len() > Self::MAX_OPTIONAL {
                self.optional.pop_last();
            }
        }
        let first_excess = self.listed.keys().nth(Self::MAX_LISTED).copied();
        first_excess.map(|key| self.listed.split_off(&key)).unwrap_or_default()
    }

    /// Changes all keys if a server has other behaviours in `others`, and returns the salt. The salt
    /// depends only on the behaviours, so sites that behave alike still share their keys.
    pub(crate) fn set_apart_from(&mut self, others: &Self) -> Option<u32> {
        let differs = |(key, behaviours): &(&u32, &Behaviours)| {
            others.listed.get(key).is_some_and(|it| it != *behaviours)
        };
        let (_, behaviours) = self.listed.iter().find(differs)?;
        // The multiplier is odd, so that different behaviours give different salts.
        let salt = (!behaviours.0).wrapping_mul(0x9e37_79b9);
        self.listed =
            take(&mut self.listed).into_iter().map(|(key, it)| (key ^ salt, it)).collect();
        self.optional =
            take(&mut self.optional).into_iter().map(|(key, it)| (key.salted(salt), it)).collect();
        Some(salt)
    }

    pub(crate) fn is_within_limits(&self) -> bool {
        let is_possible = |list: &OptionalRecords| {
            list.rrsets.len() <= OptionalRecords::MAX_RRSETS
                && list.fullness().size <= Bytes::MAX_MESSAGE
        };
        self.listed.len() <= Self::MAX_LISTED
            && self.optional.len() <= Self::MAX_OPTIONAL
            && self.optional.values().all(is_possible)
    }
}
