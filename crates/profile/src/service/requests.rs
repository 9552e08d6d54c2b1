//! What the resolvers' caches were asked for, for a sample of domains.
//!
//! A sample by hash keeps every request for the domains that it takes. A cache that is smaller by
//! the same factor then misses as often as the real one (Waldspurger et al., "Efficient MRC
//! Construction with SHARDS", FAST 2015).

use std::collections::{HashMap, HashSet};

use foldhash::fast::RandomState;
use serde::{Deserialize, Serialize, Serializer};

use crate::{Bytes, RrSet, Timestamp};

/// The sample is halved when it has more requests or RRsets than this.
const MAX_REQUESTS: usize = 60_000;
const MAX_RRSETS: usize = 24_000;

/// A hash of a name and a type. It stands for a question, or for an RRset.
#[derive(
    Clone, Copy, Debug, Default, Deserialize, Eq, Hash, Ord, PartialEq, PartialOrd, Serialize,
)]
pub struct CacheKey(pub u32);

impl CacheKey {
    /// The type under which the referral to a zone is kept. No record has it (RFC 6895 §3.1).
    pub const REFERRAL: u16 = 0;

    /// The key of a name, which is given by its hash, and a type.
    #[inline]
    pub fn of(name: u32, rtype: u16) -> Self {
        Self(name.wrapping_add(u32::from(rtype).wrapping_mul(0x9e37_79b9)))
    }
}

/// An RRset as a cache holds it.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct CachedRrSet {
    /// Whether a server was seen to send it. If not, a client's copy may lack the RRSIGs.
    #[serde(rename = "fetched")]
    pub is_fetched: bool,
    /// Its TTL in seconds.
    pub ttl: u32,
    /// Its sizes.
    #[serde(rename = "shape")]
    pub layout: RrSet,
}

/// What the response to one question puts into a cache.
#[derive(Clone, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Answer {
    /// Whether a server was seen to send it.
    #[serde(rename = "fetched")]
    pub is_fetched: bool,
    /// The hash of the name of the zone that answers it.
    pub zone: u32,
    /// The RRsets that a cache needs to answer it, and then those that came along.
    pub rrsets: Vec<CacheKey>,
    /// How many are needed.
    pub needed: u8,
}

/// Why a cache was asked for something.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "u16", into = "u16")]
pub enum RequestKind {
    /// The resolver fetched it.
    Fetch,
    /// So many clients got it in quick succession.
    Lookups(u16),
}

/// One use of a cache.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "RequestRow", into = "RequestRow")]
pub struct Request {
    /// A hash of one address of the resolver.
    pub resolver: u32,
    /// When it happened.
    pub time: Timestamp,
    /// Why.
    pub kind: RequestKind,
    /// What was asked for.
    pub question: CacheKey,
    /// The most halvings of the sample that its domain survives.
    pub level: u8,
}

/// The sample.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Requests {
    /// How often the sample was halved.
    pub level: u8,
    /// The requests. In a finished Profile they are sorted, so by resolver and then by time.
    pub log: Vec<Request>,
    /// The answer to each of their questions.
    #[serde(serialize_with = "in_order")]
    pub answers: HashMap<CacheKey, Answer, RandomState>,
    /// The RRsets of those answers.
    #[serde(serialize_with = "in_order")]
    pub rrsets: HashMap<CacheKey, CachedRrSet, RandomState>,
}

impl Requests {
    /// The most RRsets of an answer that are kept.
    pub const MAX_RRSETS_OF_AN_ANSWER: usize = 32;
    /// No domain survives more halvings.
    pub const MAX_LEVEL: u8 = 32;

    /// Halves the sample until it is within its limits. Returns whether it had to.
    #[inline]
    pub fn fit(&mut self) -> bool {
        let before = self.level;
        while self.log.len() > MAX_REQUESTS || self.rrsets.len() > MAX_RRSETS {
            self.thin_to(self.level + 1);
        }
        self.level > before
    }

    /// Drops the answers and RRsets that no request needs, and sorts the requests.
    pub fn finish(&mut self) {
        self.thin_to(self.level);
        self.log.sort_unstable();
    }

    /// Renames each resolver that `others` has at the same time, as it must be another machine.
    pub(crate) fn set_apart_from(&mut self, others: &Self) {
        let spans = Vec::from_iter(others.log.chunk_by(|a, b| a.resolver == b.resolver).map(span));
        for requests in self.log.chunk_by_mut(|a, b| a.resolver == b.resolver) {
            let (mut resolver, start, end) = span(requests);
            while spans.iter().any(|it| it.0 == resolver && it.1 < end && start < it.2) {
                resolver = resolver.wrapping_add(1);
            }
            requests.iter_mut().for_each(|request| request.resolver = resolver);
        }
    }

    /// Of two versions of an entry the greater stays, so that the order of merging does not matter.
    pub(super) fn merge(&mut self, other: &Self) {
        self.log.extend(&other.log);
        for (key, theirs) in &other.answers {
            if self.answers.get(key).is_none_or(|mine| theirs > mine) {
                self.answers.insert(*key, theirs.clone());
            }
        }
        for (&key, &theirs) in &other.rrsets {
            self.rrsets.entry(key).and_modify(|mine| *mine = theirs.max(*mine)).or_insert(theirs);
        }
        self.thin_to(self.level.max(other.level));
        self.fit();
        self.log.sort_unstable();
    }

    pub(super) fn is_bounded(&self) -> bool {
        let is_possible = |it: &Answer| {
            it.rrsets.len() <= Self::MAX_RRSETS_OF_AN_ANSWER
                && usize::from(it.needed) <= it.rrsets.len()
        };
        self.level <= Self::MAX_LEVEL + 1
            && self.log.len().max(self.answers.len()) <= MAX_REQUESTS
            && self.log.is_sorted()
            && self.log.iter().all(|it| it.level <= Self::MAX_LEVEL && it.time <= Timestamp::MAX)
            && self.answers.values().all(is_possible)
            && self.rrsets.len() <= MAX_RRSETS
            && self.rrsets.values().all(|it| it.layout.size() <= Bytes::MAX_MESSAGE)
    }

    #[cold]
    fn thin_to(&mut self, level: u8) {
        self.level = level;
        self.log.retain(|request| request.level >= level);
        let asked: HashSet<_, RandomState> = self.log.iter().map(|it| it.question).collect();
        self.answers.retain(|question, _| asked.contains(question));
        let used: HashSet<_, RandomState> =
            self.answers.values().flat_map(|it| &it.rrsets).collect();
        self.rrsets.retain(|key, _| used.contains(key));
    }
}

/// The resolver of some sorted requests, with their first and last time.
fn span(requests: &[Request]) -> (u32, Timestamp, Timestamp) {
    (requests[0].resolver, requests[0].time, requests[requests.len() - 1].time)
}

/// The same Profile must always give the same file.
fn in_order<V: Serialize, S: Serializer>(
    map: &HashMap<CacheKey, V, RandomState>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let mut rows = Vec::from_iter(map);
    rows.sort_unstable_by_key(|row| row.0);
    serializer.collect_map(rows)
}

impl From<u16> for RequestKind {
    fn from(lookups: u16) -> Self {
        if lookups == 0 { Self::Fetch } else { Self::Lookups(lookups) }
    }
}

impl From<RequestKind> for u16 {
    fn from(kind: RequestKind) -> Self {
        match kind {
            RequestKind::Fetch => 0,
            RequestKind::Lookups(count) => count,
        }
    }
}

type RequestRow = (u32, Timestamp, RequestKind, CacheKey, u8);

impl From<RequestRow> for Request {
    fn from((resolver, time, kind, question, level): RequestRow) -> Self {
        Self { resolver, time, kind, question, level }
    }
}

impl From<Request> for RequestRow {
    fn from(it: Request) -> Self {
        (it.resolver, it.time, it.kind, it.question, it.level)
    }
}
