//! Records what busy client prefixes ask a server over UDP, for the replay of a rate limit.

use std::collections::HashMap;
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    AnswerClass, BucketedAnswer, Bytes, Content, Delivery, Excerpt, ExcerptQuery, Excerpts, Fate,
    Kind, Layout, Micros, Timestamp,
};
use dnsgauge_wire::{Rcode, Section, Type};
use foldhash::fast::RandomState;
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::Response;
use super::exchanges::FirstTry;
use super::latest::Latest;
use super::servers::key_of;
use crate::dns::{Question, Records};
use crate::pairing::Query;

/// A prefix is busy once it gets this many responses within a second.
const BUSY: u32 = 10;

/// An excerpt ends after this long, or with the second in which it reaches this many responses.
const MAX_LENGTH: Duration = Duration::from_secs(32);
const ENOUGH_RESPONSES: u32 = Excerpt::MAX_QUERIES as u32 / 2;

/// A query is known to be unanswered at most this long after it was sent.
const DROPS_SHOW_AFTER: Duration = Duration::from_secs(30);

/// The responses that a prefix got in its latest second.
#[derive(Clone, Copy, Default)]
struct Pace {
    second: u32,
    responses: u32,
}

/// The current excerpt of a busy prefix, whether it is in the sample or not.
#[derive(Clone, Copy, Default)]
struct Turn {
    start: Timestamp,
    latest: Timestamp,
    responses: u32,
    is_kept: bool,
}

/// An excerpt that may still get retries and dropped queries.
struct Draft {
    /// Its queries are filled in at the end.
    excerpt: Excerpt,
    end: Timestamp,
    /// Each with its time since the start.
    queries: Vec<(Micros, ExcerptQuery)>,
}

pub struct ExcerptRecorder {
    paces: Latest<Pace, 4096>,
    turns: Latest<Turn, 2048>,
    /// By prefix and server, the oldest first.
    drafts: HashMap<u64, Vec<Draft>, RandomState>,
    filled: usize,
    cutoff: Option<u64>,
    /// The responses to busy prefixes since the last cut.
    responses: u64,
}

impl ExcerptRecorder {
    pub fn new() -> Self {
        let (paces, turns) = (Latest::new(), Latest::new());
        Self { paces, turns, drafts: HashMap::default(), filled: 0, cutoff: None, responses: 0 }
    }

    /// Adds a response, with its layout and the truncated reply that it is the retry of.
    #[inline]
    pub fn response(&mut self, response: &Response<'_>, layout: &Layout, first: Option<FirstTry>) {
        let message = response.message;
        let Some(asked) = message.question.filter(|asked| is_wanted(Some(asked.rtype))) else {
            return;
        };
        let key = prefix_key(message.client, message.server);
        if let Some(first) = first {
            let Some(draft) = self.draft(key, first.answered) else { return };
            if let Some(query) = draft.find(first.answered, asked.check as u16) {
                query.answer = Some(bucketed(response, asked, layout));
            }
        } else if let Some(query) = response.query.filter(|_| !message.over_tcp)
            && self.is_sampled(key, message.server, message.time)
        {
            let is_empty = layout.head.delivery == Delivery::Truncated && layout.rrsets.is_empty();
            let answer = (!is_empty).then(|| bucketed(response, asked, layout));
            let fate = if is_empty { Fate::Empty } else { Fate::Answered };
            self.add(key, message.time, ExcerptQuery { answer, ..row(query, fate) });
        }
    }

    pub fn unanswered(&mut self, client: Address, server: Address, query: &Query) {
        if is_wanted(query.rtype) {
            let copies = query.copies.min(ENOUGH_RESPONSES);
            let key = prefix_key(client, server);
            (0..copies).for_each(|_| self.add(key, query.time, row(query, Fate::Dropped)));
        }
    }

    /// Takes out the excerpts that are complete by `now`, or all if there is no time.
    pub fn cut(&mut self, now: Option<Timestamp>) -> Excerpts {
        let had_room = self.filled < Excerpts::ROOM / 2;
        let is_complete =
            |it: &mut Draft| now.is_none_or(|now| it.end.after(DROPS_SHOW_AFTER) < now);
        let mut complete = Vec::new();
        for draft in self.drafts.values_mut().flat_map(|all| all.extract_if(.., is_complete)) {
            self.filled -= draft.size();
            complete.push(draft.finish());
        }
        self.drafts.retain(|_, drafts| !drafts.is_empty());
        let excerpts = Excerpts::new(complete, self.cutoff, std::mem::take(&mut self.responses));
        if had_room {
            // Live traffic may have calmed down.
            self.cutoff = self.cutoff.and_then(|cutoff| cutoff.max(1).checked_mul(2));
        }
        excerpts
    }

    /// Counts a response to a prefix, and returns whether it belongs to an excerpt of the sample.
    #[inline]
    fn is_sampled(&mut self, key: u64, server: Address, time: Timestamp) -> bool {
        let (mut rate, mut is_continued) = (BUSY, false);
        if let Some(turn) = self.turns.get_mut(key) {
            let is_full = turn.responses >= Excerpt::MAX_QUERIES as u32
                || turn.responses >= ENOUGH_RESPONSES && time.second() > turn.latest.second();
            if !is_full && time < turn.start.after(MAX_LENGTH) {
                (turn.latest, turn.responses) = (time, turn.responses + 1);
                self.responses += 1;
                return turn.is_kept;
            }
            let seconds = turn.start.distance(time).as_secs_f64().max(1e-3);
            rate = (f64::from(turn.responses) / seconds) as u32;
            is_continued = rate >= BUSY && time.second() <= turn.latest.second() + 1;
        }
        if !is_continued {
            let (pace, second) = (self.paces.entry(key), time.second() as u32);
            let before = if pace.second == second { pace.responses } else { 0 };
            *pace = Pace { second, responses: before.saturating_add(1) };
            if pace.responses < BUSY {
                return false;
            }
        }
        let (server, rate) = (key_of(server), rate.max(BUSY));
        self.open(key, Excerpt { start: time, server, rate, is_continued, queries: Vec::new() })
    }

    /// Begins the next excerpt of a prefix, and returns whether it is in the sample.
    #[cold]
    fn open(&mut self, key: u64, excerpt: Excerpt) -> bool {
        let start = excerpt.start;
        self.responses += 1;
        let is_kept = self.cutoff.is_none_or(|cutoff| excerpt.rank() < cutoff);
        self.turns.insert(key, Turn { start, latest: start, responses: 1, is_kept });
        if let Some(earlier) = self.draft(key, start) {
            earlier.end = start;
        }
        if is_kept {
            let draft = Draft { excerpt, end: start.after(MAX_LENGTH), queries: Vec::new() };
            self.filled += draft.size();
            self.drafts.entry(key).or_default().push(draft);
        }
        is_kept
    }

    fn draft(&mut self, key: u64, time: Timestamp) -> Option<&mut Draft> {
        let mut drafts = self.drafts.get_mut(&key)?.iter_mut();
        drafts.rfind(|draft| (draft.excerpt.start..draft.end).contains(&time))
    }

    fn add(&mut self, key: u64, time: Timestamp, query: ExcerptQuery) {
        let draft = self.draft(key, time).filter(|it| it.queries.len() < 2 * Excerpt::MAX_QUERIES);
        let Some(draft) = draft else { return };
        let start = draft.excerpt.start;
        let second = (time.second() - start.second()) as u8;
        if draft.queries.len() == draft.queries.capacity() {
            // Doubling would leave up to half of the memory unused.
            draft.queries.reserve_exact(Excerpts::OVERHEAD + draft.queries.len() / 4);
        }
        draft.queries.push((Micros::between(start, time), ExcerptQuery { second, ..query }));
        self.filled += 1;
        while self.filled > Excerpts::ROOM {
            self.drop_the_last_in_rank();
        }
    }

    #[cold]
    fn drop_the_last_in_rank(&mut self) {
        let last = self.drafts.values().flatten().map(|draft| draft.excerpt.rank()).max();
        self.drafts.retain(|_, drafts| {
            drafts.retain(|draft| Some(draft.excerpt.rank()) < last);
            !drafts.is_empty()
        });
        self.filled = self.drafts.values().flatten().map(Draft::size).sum();
        self.cutoff = last;
    }
}

impl Draft {
    fn size(&self) -> usize {
        Excerpts::OVERHEAD + self.queries.len()
    }

    /// The query whose response came at `time`. A retry comes soon, so the search starts at the end.
    fn find(&mut self, time: Timestamp, question: u16) -> Option<&mut ExcerptQuery> {
        let time = Micros::between(self.excerpt.start, time);
        let found = self.queries.iter_mut().rfind(|it| it.0 == time && it.1.question == question);
        found.map(|it| &mut it.1)
    }

    fn finish(mut self) -> Excerpt {
        self.queries.sort_unstable();
        let queries = self.queries.iter().map(|it| it.1).collect();
        Excerpt { queries, ..self.excerpt }
    }
}

/// Servers may truncate ANY whatever its size, and transfers use TCP.
fn is_wanted(rtype: Option<Type>) -> bool {
    !matches!(rtype, None | Some(Type::ANY | Type::AXFR))
}

/// Rate limits take an IPv4 /24 together. An IPv6 address is only a hash here, and stands alone.
#[inline]
fn prefix_key(client: Address, server: Address) -> u64 {
    let prefix = if client.is_ipv6() { client.0 } else { client.0 >> 8 };
    xxh3_64_with_seed(&prefix.to_le_bytes(), server.0)
}

fn short_hash(name: u64, kind: u64) -> u16 {
    xxh3_64_with_seed(&name.to_le_bytes(), kind) as u16
}

fn row(query: &Query, fate: Fate) -> ExcerptQuery {
    let has_do = query.edns.is_some_and(|edns| edns.dnssec_ok);
    let is_large = query.edns.is_some_and(|edns| Bytes(edns.size.into()) > Bytes::CLASSIC_UDP);
    let form = short_hash(query.siblings.into(), u64::from(has_do) << 1 | u64::from(is_large));
    ExcerptQuery { second: 0, question: query.question as u16, form, fate, answer: None }
}

/// The kinds of response that NSD limits apart (`rrl_classify` in its rrl.c).
#[derive(Clone, Copy)]
enum Bucket {
    NxDomain,
    Error,
    Referral,
    Rrsig,
    Wildcard,
    NoData,
    Dnskey,
    Positive,
}

fn bucketed(response: &Response<'_>, asked: Question, layout: &Layout) -> BucketedAnswer {
    let Response { message, records, .. } = *response;
    let in_authority = |wanted: &dyn Fn(&Records) -> bool| {
        records.iter().find(|set| set.section == Section::Authority && wanted(set))
    };
    let apex = in_authority(&|set| matches!(set.rtype, Type::SOA | Type::NS)).map(|set| set.owner);
    // An unsigned answer that is too large for UDP is mostly the DNSKEY RRset, at the apex.
    let zone = apex.or_else(|| records.iter().find_map(|set| set.signer)).unwrap_or(asked.name).key;
    let has_answer = records.first().is_some_and(|set| set.section == Section::Answer);
    let has_proof = || in_authority(&|set| set.layout.content == Content::Denial).is_some();
    let (bucket, name) = match message.kind {
        _ if message.rcode == Rcode::NXDOMAIN.0 => (Bucket::NxDomain, zone),
        _ if message.rcode != 0 => (Bucket::Error, 0),
        Kind::Referral => (Bucket::Referral, zone),
        // It finds the delegation before it sees that the parent answers for the DS.
        _ if asked.rtype == Type::DS => (Bucket::Referral, asked.name.key),
        _ if asked.rtype == Type::RRSIG => (Bucket::Rrsig, asked.name.key),
        Kind::Positive if has_proof() => (Bucket::Wildcard, zone),
        _ if !has_answer => (Bucket::NoData, zone),
        _ if asked.rtype == Type::DNSKEY => (Bucket::Dnskey, asked.name.key),
        _ => (Bucket::Positive, asked.name.key),
    };
    let if_empty = match bucket {
        Bucket::Dnskey | Bucket::Positive => short_hash(zone, Bucket::NoData as u64),
        _ => short_hash(name, bucket as u64),
    };
    BucketedAnswer {
        class: AnswerClass::of(layout),
        bucket: short_hash(name, bucket as u64),
        bucket_if_empty: if_empty,
    }
}
