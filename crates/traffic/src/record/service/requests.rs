//! Logs what a resolver fetches and serves, for a sample of domains.

use std::time::Duration;

use dnsgauge_profile::{
    Answer, CacheKey, CachedRrSet, Kind, Purpose, Request, RequestKind, Requests, Timestamp,
};
use dnsgauge_wire::{Section, Type};

use super::Observation;
use super::domain::domain_of;
use crate::dns::{BatchName, Records};
use crate::record::latest::Latest;
use crate::record::resolvers::{AskerId, MAX_ASKERS};

/// Lookups that follow each other this closely are one request, as no cache forgets so fast.
const QUICK_SUCCESSION: Duration = Duration::from_millis(250);

pub struct RequestSampler {
    /// Until the cut, a request's resolver is the index of an asker.
    requests: Requests,
    /// The place in the log of the latest lookup of each question.
    latest: Latest<usize, { 1 << 12 }>,
}

impl RequestSampler {
    pub fn new() -> Self {
        Self { requests: Requests::default(), latest: Latest::new() }
    }

    /// Takes a whole response that a resolver got from a server.
    #[inline]
    pub fn fetched(&mut self, it: &Observation<'_>, resolver: AskerId) {
        let (message, records) = (it.response.message, it.response.records);
        let Some(question) = message.question else { return };
        let domain = domain_of(it.response.batch, question.name);
        let Some(level) = self.level_of(domain).filter(|_| is_cacheable(message.kind)) else {
            return;
        };
        let apex = records.iter().find(|set| matches!(set.rtype, Type::NS | Type::SOA));
        let signer = records.iter().find_map(|set| set.signer);
        let (key, zone) = match apex.filter(|_| message.kind == Kind::Referral) {
            Some(cut) => (CacheKey::of(hash(cut.owner), CacheKey::REFERRAL), signer),
            None => (key_of(question.name, question.rtype), signer.or(apex.map(|set| set.owner))),
        };
        // Of a referral, a resolver needs the servers and their addresses.
        let is_needed = |set: &Records| match set.layout.purpose() {
            purpose if message.kind == Kind::Referral => set.rtype == Type::NS || purpose.is_glue(),
            Purpose::Answer => set.owner.key == question.name.key || set.rtype == Type::DNAME,
            Purpose::Authority => true,
            _ => false,
        };
        self.learn(key, zone.map_or(domain as u32, hash), records, is_needed, true);
        self.log(key, message.time, RequestKind::Fetch, level, resolver);
    }

    /// Takes a response to a client. Each name in its chain of CNAMEs is a request of its own.
    #[inline]
    pub fn served(&mut self, it: &Observation<'_>, domain: u64, resolver: AskerId) {
        let (message, records) = (it.response.message, it.response.records);
        let Some(question) = message.question else { return };
        if !is_cacheable(message.kind) || message.is_truncated() {
            return;
        }
        let answers = records.iter().filter(|set| set.section == Section::Answer);
        let targets = answers.clone().map(|set| set.owner).filter(|it| it.key != question.name.key);
        let targets = targets.map(|name| (name, domain_of(it.response.batch, name)));
        for (name, domain) in [(question.name, domain)].into_iter().chain(targets) {
            let Some(level) = self.level_of(domain) else { continue };
            let key = key_of(name, question.rtype);
            if !self.requests.answers.contains_key(&key) {
                let is_negative = answers.clone().next().is_none();
                let is_needed = |set: &Records| match set.section {
                    Section::Answer => set.owner.key == name.key,
                    section => is_negative && section == Section::Authority,
                };
                self.learn(key, domain as u32, records, is_needed, false);
            }
            self.log(key, message.time, RequestKind::Lookups(1), level, resolver);
        }
    }

    /// Returns the sample since the last cut. `hashes` has the resolver of each asker that is one.
    pub fn cut(&mut self, hashes: &[Option<u32>; MAX_ASKERS]) -> Requests {
        let mut requests = std::mem::take(&mut self.requests);
        self.latest = Latest::new();
        requests.log.retain_mut(|request| {
            hashes[request.resolver as usize].inspect(|&hash| request.resolver = hash).is_some()
        });
        if requests.log.is_empty() {
            return Requests::default();
        }
        requests.finish();
        requests
    }

    /// The level of a domain, if the sample takes it.
    #[inline]
    fn level_of(&self, domain: u64) -> Option<u8> {
        let level = (domain.leading_zeros() as u8).min(Requests::MAX_LEVEL);
        (level >= self.requests.level).then_some(level)
    }

    fn learn(
        &mut self,
        question: CacheKey,
        zone: u32,
        records: &[Records],
        is_needed: impl Fn(&Records) -> bool,
        is_fetched: bool,
    ) {
        let needed = records.iter().filter(|set| is_needed(set));
        let is_negative = needed.clone().all(|set| set.section == Section::Authority)
            && needed.clone().any(|set| set.rtype == Type::SOA);
        // What comes along in a response to a client is in the cache for other reasons.
        let others = records.iter().filter(|set| is_fetched && !is_needed(set));
        let sets = needed.clone().chain(others).take(Requests::MAX_RRSETS_OF_AN_ANSWER);
        let rrsets = Vec::from_iter(sets.map(|set| {
            let key = key_of(set.owner, set.rtype);
            let seen = CachedRrSet { is_fetched, ttl: set.ttl, layout: set.layout };
            // A zone's own signed copy replaces the unsigned one from its parent.
            let worth = |it: &CachedRrSet| (it.is_fetched, it.layout.signatures.total(), it.ttl);
            let known = self.requests.rrsets.entry(key).or_insert(seen);
            if worth(&seen) > worth(known) {
                *known = seen;
            }
            key
        }));
        let needed = needed.count().min(rrsets.len()) as u8;
        let answer = Answer { is_fetched, is_negative, zone, rrsets, needed };
        self.requests.answers.insert(question, answer);
    }

    #[inline]
    fn log(
        &mut self,
        question: CacheKey,
        time: Timestamp,
        kind: RequestKind,
        level: u8,
        asker: AskerId,
    ) {
        let (log, resolver) = (&mut self.requests.log, asker.index() as u32);
        if kind != RequestKind::Fetch {
            let latest = self.latest.entry(u64::from(question.0) | u64::from(resolver) << 32);
            let is_same = |it: &&mut Request| {
                (it.question, it.resolver) == (question, resolver)
                    && time < it.time.after(QUICK_SUCCESSION)
            };
            if let Some(Request { kind: RequestKind::Lookups(count), .. }) =
                log.get_mut(*latest).filter(is_same)
            {
                return *count = count.saturating_add(1);
            }
            *latest = log.len();
        }
        log.push(Request { resolver, time, kind, question, level });
        self.requests.fit();
    }
}

#[inline]
fn is_cacheable(kind: Kind) -> bool {
    matches!(kind, Kind::Positive | Kind::Negative | Kind::Referral | Kind::Dnskey)
}

/// Half of the name's key is enough to tell a sample's entries apart.
#[inline]
fn hash(name: BatchName) -> u32 {
    name.key as u32
}

#[inline]
fn key_of(name: BatchName, rtype: Type) -> CacheKey {
    CacheKey::of(hash(name), rtype.0)
}
