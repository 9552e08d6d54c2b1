//! The signature verifications that a resolver is inferred to have made.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::{AddAssign, Index, IndexMut, SubAssign};

use serde::{Deserialize, Serialize};

use crate::{Counts, ZoneClass};

/// A validating resolver whose rules are known.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Resolver {
    /// Unbound.
    Unbound,
    /// BIND.
    Bind,
    /// Knot Resolver.
    Knot,
    /// PowerDNS Recursor.
    Pdns,
}

impl Resolver {
    /// All four.
    pub const ALL: [Self; 4] = [Self::Unbound, Self::Bind, Self::Knot, Self::Pdns];

    /// The word used in flags and files.
    pub fn name(self) -> &'static str {
        ["unbound", "bind", "knot", "pdns"][self as usize]
    }

    /// The name that people use.
    pub fn title(self) -> &'static str {
        ["Unbound", "BIND", "Knot Resolver", "PowerDNS Recursor"][self as usize]
    }
}

/// An expected number of verifications, in thousandths so that sums are exact in any order.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Thousandths(pub u64);

impl Thousandths {
    /// The nearest to `count`.
    #[inline]
    pub fn of(count: f32) -> Self {
        Self(((count * 1000.0 + 0.5) as u32).into())
    }

    /// The number of verifications.
    pub fn count(self) -> f64 {
        self.0 as f64 / 1000.0
    }
}

impl AddAssign for Thousandths {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.0 = self.0.saturating_add(other.0);
    }
}

/// Which of a zone's keys made a signature.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum KeyRole {
    /// It signs the DNSKEY set.
    Ksk,
    /// It signs everything else.
    Zsk,
}

/// A DNSSEC algorithm as seen on the wire.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct KeyType {
    /// The algorithm number.
    pub algorithm: u8,
    /// The size of an RSA modulus of up to 4096 bits, rounded up to whole bytes; otherwise 0.
    pub bits: u16,
}

/// What the cost of a verification depends on: the key, and whether a plan changes its zone.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct KeyClass {
    /// Its zone.
    pub zone: ZoneClass,
    /// Its role.
    pub role: KeyRole,
    /// Its algorithm and size.
    pub key: KeyType,
}

/// An estimate of verifications, with its lower and upper bound.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Span {
    /// If no RRset was verified of which the capture leaves that open.
    pub low: Thousandths,
    /// If each of those counts with its probability.
    pub estimate: Thousandths,
    /// If all of them were verified.
    pub high: Thousandths,
}

impl AddAssign for Span {
    #[inline]
    fn add_assign(&mut self, other: Self) {
        self.low += other.low;
        self.estimate += other.estimate;
        self.high += other.high;
    }
}

/// The work that the signatures of one class of key caused.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Workload {
    /// The RRSIGs that the resolver received.
    pub signatures: u64,
    /// In the order of [`Resolver::ALL`].
    verifications: [Span; 4],
}

impl AddAssign for Workload {
    fn add_assign(&mut self, other: Self) {
        self.signatures = self.signatures.saturating_add(other.signatures);
        Resolver::ALL.into_iter().for_each(|resolver| self[resolver] += other[resolver]);
    }
}

impl SubAssign for Workload {
    fn sub_assign(&mut self, other: Self) {
        let less = |a: Thousandths, b: Thousandths| Thousandths(a.0.saturating_sub(b.0));
        self.signatures = self.signatures.saturating_sub(other.signatures);
        for (mine, theirs) in self.verifications.iter_mut().zip(other.verifications) {
            mine.low = less(mine.low, theirs.low);
            mine.estimate = less(mine.estimate, theirs.estimate);
            mine.high = less(mine.high, theirs.high);
        }
    }
}

impl Index<Resolver> for Workload {
    type Output = Span;
    fn index(&self, resolver: Resolver) -> &Span {
        &self.verifications[resolver as usize]
    }
}

impl IndexMut<Resolver> for Workload {
    fn index_mut(&mut self, resolver: Resolver) -> &mut Span {
        &mut self.verifications[resolver as usize]
    }
}

/// A count that shows how far the inferred verifications can be trusted.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Indicator {
    /// Captures of a resolver, each of which started with an unknown cache.
    Captures,
    /// Those in which the cache was already filled.
    WarmCaptures,
    /// Those whose cache lost entries early.
    EvictingCaptures,
    /// Captures in which a resolver's queries could not be told from those of others.
    MixedCaptures,
    /// Fetched DNSKEY sets, and answers to clients with AD set.
    SignsOfValidation,
    /// Signed RRsets that a resolver may have verified.
    Rrsets,
    /// Those of zones that were not seen to be secure or insecure.
    RrsetsOfUnknownZones,
    /// Signed answers of a type that only clients ask for.
    ClientAnswers,
    /// Those that were seen on their way to a client.
    ClientAnswersSeen,
    /// Signed answers that could have been in the cache.
    Answers,
    /// Those that were fetched again well within their TTL.
    EarlyRefetches,
}

/// What each resolver would have verified.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Verifications {
    /// The work, by class of key.
    pub by_key: BTreeMap<KeyClass, Workload>,
    /// The evidence behind it.
    pub indicators: Counts<Indicator>,
    /// The software whose rules were not applied to all of the traffic. Its work is unknown here, in
    /// the timeline and in the fleet, so such a Profile is never saved.
    pub left_out: BTreeSet<Resolver>,
}

impl Verifications {
    /// The work of all keys together.
    pub fn total(&self) -> Workload {
        let mut total = Workload::default();
        self.by_key.values().for_each(|&workload| total += workload);
        total
    }

    /// Adds the work and the evidence of `other`.
    pub fn merge(&mut self, other: &Self) {
        for (&class, &workload) in &other.by_key {
            *self.by_key.entry(class).or_default() += workload;
        }
        self.indicators.merge(&other.indicators);
        self.left_out.extend(&other.left_out);
    }
}

#[derive(Deserialize, Serialize)]
struct Stored {
    by_key: Vec<(KeyClass, Workload)>,
    #[serde(rename = "clues")]
    indicators: Counts<Indicator>,
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    left_out: BTreeSet<Resolver>,
}

impl From<Stored> for Verifications {
    fn from(Stored { by_key, indicators, left_out }: Stored) -> Self {
        Self { by_key: by_key.into_iter().collect(), indicators, left_out }
    }
}

impl From<Verifications> for Stored {
    fn from(Verifications { by_key, indicators, left_out }: Verifications) -> Self {
        Self { by_key: by_key.into_iter().collect(), indicators, left_out }
    }
}
