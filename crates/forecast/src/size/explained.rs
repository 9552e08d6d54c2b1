//! All that a size forecast finds out about an exchange before it looks at a plan.
//!
//! This is most of the work, so it is done once for all plans, remedies and points of a sweep.

use std::borrow::Cow;

use dnsgauge_profile::{Bytes, Content, Delivery, Layout, Purpose, QuestionType, RrSet};
use dnsgauge_software::Part;
use smallvec::SmallVec;

use super::optional::{self, Learned};
use super::outcome::{Case, Outcome};
use super::rules::{Cause, Explanation, Limits, ServerRules, part};

/// An exchange, with the rules and limits that would give today's reply.
pub(crate) struct Explained<'a> {
    pub layout: &'a Layout,
    pub(super) cause: Cause,
    pub(super) observed: Outcome,
    /// Today's UDP limit, and the largest reply that the asker takes.
    pub(super) limit: Bytes,
    pub(super) accepted: Bytes,
    /// Its RRsets, with any that only a fuller response showed.
    pub(super) rrsets: Cow<'a, [RrSet]>,
    /// What the estimate follows, and what else the capture allows.
    pub(super) likeliest: Option<Explanation>,
    pub(super) others: Box<[(Case, Explanation)]>,
    pub(super) fuller: Option<Box<Fuller>>,
    pub(super) has_minimal_setting: bool,
    /// Whether minimal responses, and compact denial, would take anything out.
    pub(super) has_extras: bool,
    pub(super) has_proofs: bool,
    pub(super) is_signed: bool,
}

/// The same answer with optional records that it may lack, although no response showed them.
#[derive(PartialEq)]
pub(super) struct Fuller {
    pub rrsets: Vec<RrSet>,
    pub ways: Vec<Explanation>,
}

impl<'a> Explained<'a> {
    pub fn new(layout: &'a Layout, servers: &ServerRules<'_>) -> Self {
        Self::with_cause(layout, servers.cause(layout), servers)
    }

    pub(super) fn with_cause(layout: &'a Layout, cause: Cause, servers: &ServerRules<'_>) -> Self {
        let head = &layout.head;
        let Limits { expected: limit, other: other_limit, .. } = servers.limits(layout);
        let learned = Learned::new(layout, servers.optional_records(head), limit);
        let mut rrsets = Vec::new();
        optional::restore(layout, learned, &mut rrsets);
        let parts_of =
            |rrsets: &[RrSet]| SmallVec::<[Part; 16]>::from_iter(rrsets.iter().map(part));
        let today = parts_of(&rrsets);
        let mut ways = servers.explanations(layout, &today, cause);
        let (likeliest, mut others) = (ways.next(), SmallVec::<[_; 8]>::new());
        // Rules differ in what they require, and so agree on an answer that has nothing optional.
        let is_plain = head.question_type != QuestionType::Any
            && today.iter().all(|part| !part.purpose.is_optional());
        let acts_like = |a: Explanation, b: Explanation| {
            a.limit == b.limit
                && (a.rules == b.rules || is_plain && a.rules.truncation == b.rules.truncation)
        };
        if let Some(first) = likeliest {
            let limits = other_limits(layout, limit, other_limit);
            let with_limits = limits.map(|(case, limit)| (case, Explanation { limit, ..first }));
            for (case, way) in with_limits.chain(ways.map(|way| (Case::Alternative, way))) {
                let is_it =
                    |known: &(Case, Explanation)| known.0 == case && acts_like(known.1, way);
                if !acts_like(first, way) && !others.iter().any(is_it) {
                    others.push((case, way));
                }
            }
        }
        let own = match rrsets == layout.rrsets {
            true => Cow::Borrowed(&layout.rrsets[..]),
            false => Cow::Owned(rrsets.clone()),
        };
        let may_be_fuller =
            optional::add_unseen(layout, learned, servers.behaviours(head), &mut rrsets);
        let fuller = may_be_fuller.then(|| {
            let today = parts_of(&rrsets);
            let has_servers = today.iter().any(|part| part.purpose == Purpose::ZoneServers);
            let ways = servers.explanations(layout, &today, cause);
            let ways = ways.filter(|way| way.rules.zone_servers.is_some() || !has_servers);
            Box::new(Fuller { rrsets, ways: ways.collect() })
        });
        let is_extra = |it: &Part| matches!(it.purpose, Purpose::ZoneServers | Purpose::Additional);
        Self {
            layout,
            cause,
            observed: Outcome::observed(layout),
            limit,
            accepted: head.edns_size.map_or(Bytes::MAX_MESSAGE, |it| it.max(layout.udp_limit())),
            likeliest,
            others: others.into_boxed_slice(),
            fuller,
            has_minimal_setting: servers.candidates(head).first().rules.has_minimal_setting,
            has_extras: today.iter().any(is_extra),
            has_proofs: own.iter().any(|set| set.content == Content::Denial),
            is_signed: layout.signatures() > 0,
            rrsets: own,
        }
    }

    /// Whether the expected outcome may differ between two UDP limits that are stated or not.
    #[inline]
    pub(super) fn tells_apart(&self, [a, b]: [Option<Bytes>; 2]) -> bool {
        let mut todays = [self.limit].into_iter().chain(self.likeliest.map(|way| way.limit));
        todays.any(|today| self.limit_with(a, today) != self.limit_with(b, today))
    }

    /// The largest reply that may be sent over UDP, given today's.
    ///
    /// A limit that the user sets replaces the server's. It also replaces the EDNS buffer size of the
    /// operator's own resolver, unless that was 512 or less. Other clients keep their buffer size.
    #[inline]
    pub(super) fn limit_with(&self, stated: Option<Bytes>, today: Bytes) -> Bytes {
        match stated {
            None => today,
            Some(limit) if self.layout.head.own_query && self.accepted > Bytes::CLASSIC_UDP => {
                limit
            }
            Some(limit) => self.accepted.min(limit),
        }
    }
}

/// The UDP limits besides the `expected` one that may have applied.
fn other_limits(
    layout: &Layout,
    expected: Bytes,
    other: Option<Bytes>,
) -> impl Iterator<Item = (Case, Bytes)> {
    let head = &layout.head;
    // A larger limit is ruled out if today's truncated answer would have fitted it.
    let is_possible =
        |&other: &Bytes| other < expected || !head.delivery.is_fallback() || layout.size() > other;
    let is_query_unseen = head.edns_size.is_none() && head.delivery != Delivery::Tcp;
    let least = is_query_unseen.then(|| (Case::SmallestEdnsSize, layout.sure_udp_limit()));
    other.filter(is_possible).map(|limit| (Case::Alternative, limit)).into_iter().chain(least)
}
