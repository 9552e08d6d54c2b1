//! Infers which signatures a resolver verified, from what it received and what it told clients.
//!
//! Each signed RRset costs one verification, times the chance that its zone is secure (`zones`),
//! times what the resolver does with such an RRset (`traits`). For a lazy resolver, a client must
//! also have waited for it (`waiting`), and it must not be in the cache (`cache`).

mod arrival;
mod cache;
mod chance;
mod memory;
mod traits;
mod waiting;
mod zones;

use std::hash::{Hash, Hasher};
use std::mem::take;

use dnsgauge_profile::{
    Clue, Counter, Counts, Eviction, KeyClass, KeyRole, Kind, Profile, Resolver, Timestamp,
    Workload,
};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use self::arrival::Arrival;
use self::cache::{Cache, State};
use self::chance::Chance;
use self::traits::Traits;
use self::waiting::Waiting;
use self::zones::Zones;
use super::Response;
use super::seconds::Seconds;
use crate::dns::{Records, rtype};

#[derive(Eq, PartialEq)]
struct Class(KeyClass);

impl Hash for Class {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        let KeyClass { zone, role, key } = self.0;
        let flags = zone.level as u32 | u32::from(zone.chosen) << 2 | (role as u32) << 3;
        state.write_u32(flags << 24 | u32::from(key.algorithm) << 16 | u32::from(key.bits));
    }
}

pub struct Inference {
    waiting: Waiting,
    zones: Zones,
    cache: Cache,
    /// Levels, roles, algorithms and RSA sizes make fewer than 2^16 classes.
    work: IndexMap<Class, Workload, RandomState>,
    rrsets: u64,
    rrsets_of_unknown_zones: u64,
    handed_over: Counts<Clue>,
}

impl Inference {
    pub fn new() -> Self {
        Self {
            waiting: Waiting::new(),
            zones: Zones::default(),
            cache: Cache::default(),
            work: IndexMap::default(),
            rrsets: 0,
            rrsets_of_unknown_zones: 0,
            handed_over: Counts::default(),
        }
    }

    /// Takes a response that the resolver received.
    #[inline]
    pub fn received(&mut self, response: &Response<'_>, seconds: &mut Seconds) {
        let message = response.message;
        self.weigh_due(Some(message.time), seconds);
        let Some(question) = message.question else { return };
        self.cache
            .received(message.time, message.kind == Kind::Dnskey && question.name.labels == 0);
        self.zones.received(response);
        if message.rrsig_records > 0 {
            let signed = response.records.iter().filter(|set| set.signer.is_some());
            let arrivals = signed.filter_map(|set| {
                let class = self.work.entry(class_of(set));
                let index = class.index() as u16;
                class.or_default().signatures += u64::from(set.shape.signatures.total());
                Arrival::of(set, response, index)
            });
            self.waiting.add(response, arrivals);
        }
    }

    /// Takes a response to a client, which may have `waited` for servers.
    #[inline]
    pub fn answered(&mut self, response: &Response<'_>, waited: bool) {
        self.zones.answered(response);
        if waited {
            self.waiting.answered(response, |arrival| {
                if response.message.is_authenticated() {
                    self.zones.authenticated(arrival.signer, response.message.kind);
                }
            });
        } else {
            self.waiting.served_from_cache(response);
        }
    }

    /// Hands over the work that is known by `now`; without a time, all. The cache stays.
    pub fn cut(&mut self, now: Option<Timestamp>, seconds: &mut Seconds, profile: &mut Profile) {
        self.weigh_due(now.map(|now| now.after(waiting::HASTE)), seconds);
        profile.reading.evictions.add(Eviction::SecureZones, take(&mut self.zones.evicted));
        profile.reading.evictions.add(Eviction::HeldRrsets, take(&mut self.cache.evicted));
        let states = [
            (Clue::Captures, 1),
            (Clue::WarmCaptures, (!self.cache.started_cold()).into()),
            (Clue::EvictingCaptures, self.cache.eviction_share().is_some().into()),
        ];
        let totals = [
            (Clue::SignsOfValidation, self.zones.key_fetches + self.zones.authenticated_answers),
            (Clue::Rrsets, self.rrsets),
            (Clue::RrsetsOfUnknownZones, self.rrsets_of_unknown_zones),
            (Clue::ClientAnswers, self.waiting.client_answers),
            (Clue::ClientAnswersSeen, self.waiting.client_answers_seen),
            (Clue::Answers, self.cache.answers),
            (Clue::EarlyRefetches, self.cache.early_refetches),
        ];
        let before = std::mem::replace(&mut self.handed_over, totals.into_iter().collect());
        let counts = totals.map(|(clue, total)| (clue, total.saturating_sub(before.get(clue))));
        profile.verifications.clues = states.into_iter().chain(counts).collect();
        profile.verifications.by_key =
            self.work.iter_mut().map(|(key, work)| (key.0, take(work))).collect();
    }

    #[inline]
    fn weigh_due(&mut self, now: Option<Timestamp>, seconds: &mut Seconds) {
        while let Some(arrival) = self.waiting.take(now) {
            self.weigh(&arrival, seconds);
        }
    }

    fn weigh(&mut self, arrival: &Arrival, seconds: &mut Seconds) {
        self.rrsets += 1;
        let secure = match self.zones.security(arrival) {
            Some(Chance::NEVER) => return,
            Some(chance) => chance,
            None => {
                self.rrsets_of_unknown_zones += 1;
                self.zones.guess()
            }
        };
        let lazily = self.lazily(arrival);
        let (work, counters) =
            (&mut self.work[usize::from(arrival.class)], seconds.at(arrival.time));
        for resolver in Resolver::ALL {
            let traits = Traits::of(resolver);
            let chance = secure * traits.verifications(arrival);
            let span = if traits.is_lazy { chance * lazily } else { chance }.span();
            work[resolver] += span;
            counters[Counter::Verifications(resolver)] += span.estimate.0;
        }
    }

    /// The chance that a lazy resolver gets round to an RRset.
    #[inline]
    fn lazily(&mut self, arrival: &Arrival) -> Chance {
        let state = self.cache.state(arrival);
        // A probe would have been answered from the cache, so this one refreshes it for clients.
        let is_prefetch = state == State::Held && !arrival.part.is_incidental();
        let wanted = match arrival.awaited || is_prefetch || !arrival.may_be_a_probe() {
            true => Chance::ALWAYS,
            false => self.waiting.unseen_client(arrival),
        };
        let needs_work = self.cache.needs_work(arrival, state);
        if (wanted * needs_work).estimate >= 0.5 {
            self.cache.verified(arrival, state);
        }
        wanted * needs_work
    }
}

#[inline]
fn class_of(set: &Records) -> Class {
    let role = if set.rtype == rtype::DNSKEY { KeyRole::Ksk } else { KeyRole::Zsk };
    Class(KeyClass { zone: set.shape.signer, role, key: set.key_type })
}
