//! A sample of what busy client prefixes asked a server over UDP, query by query.
//!
//! A rate limit works on each prefix's responses of each second, which a histogram cannot show. An
//! excerpt does not say which prefix it is of.

use serde::{Deserialize, Serialize};

use crate::{Bytes, Kind, Layout, Timestamp};

/// Keeps the sums of a damaged Profile within 64 bits.
const MAX_WEIGHT: f64 = 1e9;

/// A priority sample (Duffield, Lund and Thorup, 2007), in which busier prefixes are kept more often.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Excerpts {
    kept: Vec<Excerpt>,
    /// The lowest rank that found no room. None if every excerpt was kept.
    cutoff: Option<u64>,
    /// The responses in all excerpts, including those that were not kept.
    responses: u64,
}

/// Consecutive queries from one prefix to one server.
#[derive(Clone, Debug, Default, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
pub struct Excerpt {
    /// When it begins.
    pub start: Timestamp,
    /// The key of the server in the table of servers.
    pub server: u32,
    /// The responses a second that the prefix got when it began.
    pub rate: u32,
    /// Whether the prefix was already busy before.
    pub is_continued: bool,
    /// The queries, in order of time.
    pub queries: Vec<ExcerptQuery>,
}

/// One query over UDP. Its hashes are short, as they need only differ within an excerpt.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(from = "QueryRow", into = "QueryRow")]
pub struct ExcerptQuery {
    /// Its second, counted from that in which the excerpt begins.
    pub second: u8,
    /// A hash of its question.
    pub question: u16,
    /// A hash of its type, its parent name, its DO bit, and whether it allows more than 512 bytes.
    pub form: u16,
    /// What came back over UDP.
    pub fate: Fate,
    /// Its answer, unless no response showed any of it.
    pub answer: Option<BucketedAnswer>,
}

/// What came back for a query over UDP.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Fate {
    /// A whole response, or a truncated one with records.
    Answered,
    /// A truncated response without records.
    Empty,
    /// Nothing.
    Dropped,
}

/// An answer, with the buckets in which a rate limit may count it.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub struct BucketedAnswer {
    /// Which layouts it may have.
    pub class: AnswerClass,
    /// A hash of its kind, and of its name, delegation or zone.
    pub bucket: u16,
    /// The same, for a server that goes by what is left after it has truncated all records away.
    pub bucket_if_empty: u16,
}

/// What the layouts share whose first RRset fits a datagram under the same plans.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub struct AnswerClass {
    /// The [`Kind`], and for a negative response its number of RRsets.
    kind: u8,
    /// The RRSIGs of the whole answer.
    signatures: u8,
    first_rrset: u16,
    /// The bytes that the UDP limit leaves for records.
    room: u16,
}

impl AnswerClass {
    /// The class of a layout.
    #[inline]
    pub fn of(layout: &Layout) -> Self {
        let (head, first) = (&layout.head, layout.rrsets.first().copied().unwrap_or_default());
        let short = |size: Bytes| u16::try_from(size.0).unwrap_or(u16::MAX);
        let proofs = if head.kind == Kind::Negative { layout.rrsets.len().min(15) } else { 0 };
        let limit = head.edns_size.unwrap_or(Bytes::MAX_MESSAGE).min(head.server_limit);
        Self {
            kind: (head.kind as u8) << 4 | proofs as u8,
            signatures: u8::try_from(layout.signatures()).unwrap_or(u8::MAX),
            first_rrset: short(first.size()),
            room: short(limit - head.empty_reply()),
        }
    }

    /// Whether the first RRset fits today, so that size is no reason for an empty response.
    pub fn has_room(self) -> bool {
        self.first_rrset <= self.room
    }

    /// A wider class, which keeps the kind, the number of RRSIGs, and whether it has room.
    pub fn widened(self) -> Self {
        Self { first_rrset: (!self.has_room()).into(), room: 0, ..self }
    }
}

impl Excerpt {
    /// The most queries in an excerpt.
    pub const MAX_QUERIES: usize = 8192;

    /// Its place in the sample. Lower is better.
    pub fn rank(&self) -> u64 {
        fastrand::Rng::with_seed(self.start.micros()).u64(..) / u64::from(self.rate.max(1))
    }

    fn size(&self) -> usize {
        Excerpts::OVERHEAD + self.queries.len()
    }
}

impl Excerpts {
    /// The most queries in all excerpts together.
    pub const ROOM: usize = 3 * Excerpt::MAX_QUERIES + 3 * Self::OVERHEAD;
    /// Each excerpt takes the room of this many queries more than it has.
    pub const OVERHEAD: usize = 32;

    /// A sample of these excerpts, where those from the rank `cutoff` on were left out already.
    pub fn new(mut kept: Vec<Excerpt>, mut cutoff: Option<u64>, responses: u64) -> Self {
        kept.sort_unstable_by(|a, b| (a.rank(), a).cmp(&(b.rank(), b)));
        let mut filled = 0;
        let overflows = |excerpt: &&Excerpt| {
            filled += excerpt.size();
            filled > Self::ROOM
        };
        cutoff = cutoff.into_iter().chain(kept.iter().find(overflows).map(Excerpt::rank)).min();
        kept.retain(|excerpt| cutoff.is_none_or(|cutoff| excerpt.rank() < cutoff));
        Self { kept, cutoff, responses }
    }

    /// Each excerpt, with the number of excerpts that it stands for.
    pub fn iter(&self) -> impl Iterator<Item = (&Excerpt, f64)> {
        let chance = |excerpt: &Excerpt, cutoff: u64| {
            cutoff.max(1) as f64 * f64::from(excerpt.rate.max(1)) / u64::MAX as f64
        };
        let weight =
            move |it| self.cutoff.map_or(1.0, |cutoff| chance(it, cutoff).recip().max(1.0));
        // Few excerpts fit, so their weights alone would miss the total by far.
        let responses =
            |it: &Excerpt| it.queries.iter().filter(|it| it.fate != Fate::Dropped).count();
        let sum: f64 = self.kept.iter().map(|it| weight(it) * responses(it) as f64).sum();
        let scale = if self.is_whole() { 1.0 } else { self.responses as f64 / sum.max(1.0) };
        self.kept.iter().map(move |excerpt| (excerpt, (weight(excerpt) * scale).min(MAX_WEIGHT)))
    }

    /// Whether every excerpt was kept.
    pub fn is_whole(&self) -> bool {
        self.cutoff.is_none()
    }

    /// Follows the table of servers when its keys are salted.
    pub(crate) fn salt_servers(&mut self, salt: u32) {
        self.kept.iter_mut().for_each(|excerpt| excerpt.server ^= salt);
    }

    pub(super) fn merge(&mut self, other: &Self) {
        self.kept.extend_from_slice(&other.kept);
        let cutoff = self.cutoff.into_iter().chain(other.cutoff).min();
        *self = Self::new(
            std::mem::take(&mut self.kept),
            cutoff,
            self.responses.saturating_add(other.responses),
        );
    }

    pub(super) fn is_bounded(&self) -> bool {
        self.kept.iter().map(Excerpt::size).sum::<usize>() <= Self::ROOM
    }
}

/// Rows are stored as arrays, since field names would be most of them.
type QueryRow = (u8, u16, u16, Fate, Option<(u8, u8, u16, u16, u16, u16)>);

impl From<QueryRow> for ExcerptQuery {
    fn from((second, question, form, fate, answer): QueryRow) -> Self {
        let answer =
            answer.map(|(kind, signatures, first_rrset, room, bucket, bucket_if_empty)| {
                let class = AnswerClass { kind, signatures, first_rrset, room };
                BucketedAnswer { class, bucket, bucket_if_empty }
            });
        Self { second, question, form, fate, answer }
    }
}

impl From<ExcerptQuery> for QueryRow {
    fn from(it: ExcerptQuery) -> Self {
        let answer = it.answer.map(|BucketedAnswer { class, bucket, bucket_if_empty }| {
            (class.kind, class.signatures, class.first_rrset, class.room, bucket, bucket_if_empty)
        });
        (it.second, it.question, it.form, it.fate, answer)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_order_of_merging_gives_one_bounded_sample_that_stands_for_all_queries() {
        let mut random = fastrand::Rng::with_seed(15);
        let query =
            ExcerptQuery { second: 0, question: 0, form: 0, fate: Fate::Empty, answer: None };
        let mut parts = Vec::from_iter((0..2000).map(|second| {
            let rate = random.u32(10..100);
            let (start, queries) = (Timestamp::new(second, 0), vec![query; rate as usize]);
            Excerpts::new(
                vec![Excerpt { start, rate, queries, ..Excerpt::default() }],
                None,
                rate.into(),
            )
        }));
        let sum = |parts: &[Excerpts]| {
            let mut sum = Excerpts::default();
            parts.iter().for_each(|part| sum.merge(part));
            sum
        };
        let queries = |sample: &Excerpts| -> f64 {
            sample.iter().map(|(it, weight)| it.queries.len() as f64 * weight).sum()
        };
        let (in_order, all) = (sum(&parts), parts.iter().map(queries).sum::<f64>());
        assert!(in_order.is_bounded() && !in_order.is_whole());
        assert!((queries(&in_order) / all - 1.0).abs() < 1e-9);
        random.shuffle(&mut parts);
        assert_eq!(sum(&Vec::from_iter(parts.chunks(700).map(sum))), in_order);
    }
}
