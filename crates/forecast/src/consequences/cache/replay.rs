//! Replays the sample of requests against a cache of any size, with entries of any size.

use dnsgauge_profile::{CacheKey, CachedRrSet, RequestKind, Requests, ZoneId};
use dnsgauge_wire::Type;
use foldhash::HashMap;

use super::lru::Lru;
use super::restarts;

/// A fetch is early if the answer was older than this many seconds, and had a tenth of its TTL and
/// this many seconds left. Races between threads and prefetching cause the others.
const RACE: f64 = 1.0;
const MARGIN: f64 = 3.0;

/// The most levels of referrals and keys that one miss leads to.
const MAX_DEPTH: usize = 3;

/// The working set is measured at this many moments.
const MOMENTS: usize = 16;

/// What a cache must hold to answer one question.
struct Question {
    entries: Vec<usize>,
    needed: usize,
    ttl: f64,
    /// The questions for the referral to its zone, and for the keys that verify it. An unsigned
    /// answer needs the proof that its zone has no DS instead.
    referral: Option<usize>,
    keys: Option<usize>,
    is_signed: bool,
}

#[derive(Clone, Copy)]
pub(super) struct Use {
    /// In seconds.
    pub time: f64,
    pub question: usize,
    /// How many clients got the answer. It is zero for a fetch.
    pub lookups: f64,
}

/// The sample, with numbers in place of hashes.
pub(super) struct Sample {
    /// The first entries of the cache.
    pub rrsets: Vec<CachedRrSet>,
    /// The zone of each: the signer of a response that a server sent it in.
    pub zones: Vec<Option<ZoneId>>,
    /// The entries that follow: negative responses that hold copies of these RRsets.
    pub copies: Vec<Vec<usize>>,
    /// The TTL of every entry, in seconds.
    ttls: Vec<f64>,
    questions: Vec<Question>,
    /// The requests of each resolver, from one start to the next.
    pub logs: Vec<Log>,
    /// How many domains each of its own stands for.
    pub weight: f64,
}

pub(super) struct Log(Vec<Use>);

/// One resolver's cache under one plan.
#[derive(Clone, Copy)]
pub(super) struct CacheRules<'a> {
    pub sizes: &'a [f64],
    /// In the bytes of the whole cache, and not of the sample.
    pub capacity: f64,
    /// An answer whose RRsets take more is not cached.
    pub largest_answer: f64,
    /// Whether the keys that verify an answer must be in this cache too.
    pub holds_keys: bool,
    /// The seconds before a hit protects an entry from eviction again.
    pub reorders_after: f64,
}

/// The counts of a replay.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Misses {
    /// All exchanges with servers.
    pub exchanges: f64,
    /// The lookups of clients that waited for one.
    pub lookups: f64,
    /// The exchanges that fetched a lost referral again, and a zone's lost keys.
    pub referrals: f64,
    pub keys: f64,
    /// Misses of answers that had not expired, and how many of those really were fetched then.
    pub evicted: f64,
    pub evicted_and_fetched: f64,
    /// Real fetches of answers well before they expired.
    pub early_fetches: f64,
}

struct Replay<'a> {
    sample: &'a Sample,
    rules: CacheRules<'a>,
    cache: Lru<'a>,
    /// When the answer to each question was last stored in the replay, and fetched in the capture.
    stored: Vec<Option<f64>>,
    fetched: Vec<Option<f64>>,
    misses: Misses,
}

impl Sample {
    /// The requests of the resolvers that are `wanted`, by the hashes of their addresses.
    pub fn new(requests: &Requests, wanted: impl Fn(u32) -> bool, copies_denials: bool) -> Self {
        fn numbered<V>(map: &HashMap<CacheKey, V>) -> (Vec<&V>, HashMap<CacheKey, usize>) {
            let mut rows = Vec::from_iter(map);
            rows.sort_unstable_by_key(|row| row.0);
            (
                rows.iter().map(|row| row.1).collect(),
                rows.iter().map(|row| *row.0).zip(0..).collect(),
            )
        }
        let (entries, entry_at) = numbered(&requests.rrsets);
        let (answers, question_at) = numbered(&requests.answers);
        let (mut ttls, mut copies) =
            (Vec::from_iter(entries.iter().map(|it| f64::from(it.ttl))), Vec::new());
        let questions = Vec::from_iter(answers.iter().enumerate().map(|(index, answer)| {
            let find = |keys: &[CacheKey]| {
                Vec::from_iter(keys.iter().filter_map(|key| entry_at.get(key).copied()))
            };
            let needed = find(&answer.rrsets[..answer.needed.into()]);
            let of_zone = |rtype| {
                question_at
                    .get(&CacheKey::of(answer.zone, rtype))
                    .copied()
                    .filter(|&it| it != index)
            };
            let is_signed = needed.iter().any(|&it| entries[it].layout.signatures.total() > 0);
            let mut question = Question {
                entries: find(&answer.rrsets),
                needed: needed.len(),
                ttl: needed.iter().map(|&it| entries[it].ttl).min().unwrap_or(0).into(),
                referral: of_zone(CacheKey::REFERRAL),
                keys: of_zone(if is_signed { Type::DNSKEY.0 } else { Type::DS.0 }),
                is_signed,
            };
            if copies_denials && answer.is_negative && answer.is_fetched {
                (question.entries, question.needed) = (vec![ttls.len()], 1);
                ttls.push(question.ttl);
                copies.push(needed);
            }
            question
        }));
        let mut zones = vec![None; entries.len()];
        for answer in answers.iter().filter(|it| it.is_fetched) {
            let own = answer.rrsets.iter().filter_map(|key| entry_at.get(key));
            own.for_each(|&entry| zones[entry] = Some(ZoneId(answer.zone)));
        }
        let logs = requests.log.chunk_by(|a, b| a.resolver == b.resolver);
        let logs = logs.filter(|log| wanted(log[0].resolver)).flat_map(|log| {
            let uses = log.iter().filter_map(|it| {
                let lookups =
                    if let RequestKind::Lookups(count) = it.kind { count.into() } else { 0.0 };
                let time = log[0].time.distance(it.time).as_secs_f64();
                Some(Use { time, question: *question_at.get(&it.question)?, lookups })
            });
            let uses = Vec::from_iter(uses);
            let parts = restarts::split(&uses, |it, age| questions[it].is_fresh_at(age));
            Vec::from_iter(parts.into_iter().map(|part| Log(part.to_vec())))
        });
        let logs = logs.collect();
        let (rrsets, weight) =
            (entries.into_iter().copied().collect(), f64::from(requests.level).exp2());
        Self { rrsets, zones, copies, ttls, questions, logs, weight }
    }

    /// Without its clients a resolver shows only its misses, so such a log is left out.
    pub fn replay(&self, rules: CacheRules<'_>) -> Misses {
        let (cache, never) =
            (Lru::new(rules.sizes, rules.reorders_after), vec![None; self.questions.len()]);
        let mut it = Replay {
            sample: self,
            rules,
            cache,
            stored: never.clone(),
            fetched: never,
            misses: Misses::default(),
        };
        for Log(uses) in self.logs.iter().filter(|log| log.has_both_legs()) {
            it.cache.reset(rules.capacity / self.weight);
            it.stored.fill(None);
            it.fetched.fill(None);
            uses.iter().for_each(|request| it.request(request));
        }
        it.misses
    }

    /// The bytes of the entries that have not expired, at even steps through a log.
    pub fn working_set(&self, Log(uses): &Log, sizes: &[f64]) -> Vec<f64> {
        let mut expiry = vec![f64::NEG_INFINITY; sizes.len()];
        let at_end_of = |part: &[Use]| {
            for request in part {
                let question = &self.questions[request.question];
                let is_fetch = request.lookups == 0.0;
                for &entry in &question.entries
                    [..if is_fetch { question.entries.len() } else { question.needed }]
                {
                    let until = &mut expiry[entry];
                    if is_fetch || *until < request.time {
                        *until = request.time + self.ttls[entry];
                    }
                }
            }
            let now = part.last().map_or(0.0, |it| it.time);
            let live = expiry.iter().zip(sizes).filter(|it| *it.0 >= now).map(|it| *it.1 as u64);
            live.sum::<u64>() as f64 * self.weight
        };
        uses.chunks(uses.len().div_ceil(MOMENTS).max(1)).map(at_end_of).collect()
    }
}

impl Question {
    /// Whether only the loss of an answer of this age explains that it is fetched again.
    fn is_fresh_at(&self, age: f64) -> bool {
        age > RACE && age + MARGIN < 0.9 * self.ttl
    }
}

impl Log {
    /// Whether it holds both what clients got and what the resolver fetched.
    fn has_both_legs(&self) -> bool {
        [true, false].map(|is_fetch| self.0.iter().any(|it| (it.lookups == 0.0) == is_fetch))
            == [true; 2]
    }
}

impl Replay<'_> {
    fn request(&mut self, &Use { time, question, lookups }: &Use) {
        let (it, is_fetch) = (&self.sample.questions[question], lookups == 0.0);
        let is_fresh = |since: f64| it.is_fresh_at(time - since);
        let is_early = is_fetch && self.fetched[question].replace(time).is_some_and(is_fresh);
        self.misses.early_fetches += f64::from(u8::from(is_early));
        let Some(stored) = self.stored[question] else {
            // A client that gets what was never fetched gets it from before the capture began.
            return if is_fetch {
                self.fetch(question, time, 0, true)
            } else {
                self.store(question, time)
            };
        };
        let (age, is_held) = (time - stored, self.holds(question));
        let is_fresh = is_fresh(stored);
        if self.is_too_large(question) {
            // The first of these lookups is the one that a fetch just before was for.
            let count = if is_fetch { 1.0 } else { lookups - f64::from(u8::from(age < 0.05)) };
            self.misses.exchanges += count;
            self.misses.lookups += count;
            self.stored[question] = Some(if is_fetch { time } else { f64::NEG_INFINITY });
        } else if is_held && (age <= it.ttl || !is_fetch && age <= RACE) {
            it.entries[..it.needed].iter().for_each(|&entry| self.cache.hit(entry, time));
        } else {
            self.misses.evicted += f64::from(u8::from(is_fresh));
            self.misses.evicted_and_fetched += f64::from(u8::from(is_fresh && is_fetch));
            self.fetch(question, time, 0, true);
        }
    }

    fn fetch(&mut self, question: usize, time: f64, depth: usize, is_asked: bool) {
        let it = &self.sample.questions[question];
        let keys = it.keys.filter(|_| self.rules.holds_keys);
        let signers = keys.filter(|_| it.is_signed);
        for other in [it.referral, keys].into_iter().flatten().filter(|_| depth < MAX_DEPTH) {
            let it = &self.sample.questions[other];
            if self.stored[other].is_none() || self.is_too_large(other) && depth > 0 {
                // It is yet to be fetched in the capture, and counts then.
            } else if self.holds(other) {
                it.entries[..it.needed].iter().for_each(|&entry| self.cache.hit(entry, time));
            } else {
                let Misses { keys, referrals, .. } = &mut self.misses;
                *(if signers == Some(other) { keys } else { referrals }) += 1.0;
                self.fetch(other, time, depth + 1, false);
            }
        }
        self.misses.exchanges += 1.0;
        self.misses.lookups += f64::from(u8::from(is_asked));
        self.store(question, time);
    }

    fn store(&mut self, question: usize, time: f64) {
        self.stored[question] = Some(time);
        if !self.is_too_large(question) {
            self.sample.questions[question]
                .entries
                .iter()
                .for_each(|&entry| self.cache.store(entry, time));
        }
    }

    fn holds(&self, question: usize) -> bool {
        let it = &self.sample.questions[question];
        it.entries[..it.needed].iter().all(|&entry| self.cache.holds(entry))
    }

    fn is_too_large(&self, question: usize) -> bool {
        let it = &self.sample.questions[question];
        self.rules.largest_answer.is_finite()
            && it.entries[..it.needed].iter().map(|&it| self.rules.sizes[it]).sum::<f64>()
                > self.rules.largest_answer
    }
}
