//! Infers which signatures a resolver verified, from what it received and what it told clients.
//!
//! A signed RRset costs the product of two factors: the probability that its zone is secure (`zones`),
//! and how often the software verifies such an RRset (`software_rules`). A resolver that validates on
//! demand, as Unbound does, adds two more: a client must have waited for the RRset (`waiting`), and
//! it must not be cached (`cache`).
//!
//! All captured resolvers share what is known about secure zones. The rest is kept for each.

mod arrival;
mod cache;
mod chance;
mod per_resolver;
mod software_rules;
mod waiting;
mod warmth;
mod zones;

use std::collections::BTreeSet;
use std::hash::{Hash, Hasher};
use std::mem::take;

use dnsgauge_profile::{
    Counter, Counts, Eviction, Indicator, KeyClass, KeyRole, Profile, Resolver, ResolverTraffic,
    Timestamp, Workload,
};
use dnsgauge_software::{ResolverSoftware, Verifying};
use dnsgauge_wire::Type;
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use self::arrival::{Arrival, Part};
use self::cache::{Cache, State};
use self::chance::Chance;
use self::per_resolver::{Evidence, Peaks};
use self::waiting::{Waiting, is_for_a_client};
use self::warmth::Warmth;
use self::zones::Zones;
use super::Response;
use super::resolvers::{AskerId, Group, MAX_ASKERS, ResolverFacts, ResolverTable};
use super::seconds::Seconds;
use crate::dns::Records;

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
    /// The software in view, with its rules.
    software: Vec<(Resolver, Verifying)>,
    left_out: BTreeSet<Resolver>,
    /// Whether any of those rules depends on what a resolver has cached.
    follows_cache: bool,
    waiting: Waiting,
    zones: Zones,
    cache: Cache,
    /// Levels, roles, algorithms and RSA sizes make fewer than 2^16 classes.
    work: IndexMap<Class, Workload, RandomState>,
    warmth: Warmth,
    /// By address, so that it stays right when addresses are grouped anew.
    work_of_askers: Vec<Workload>,
    /// This and `peaks` are indexed by the one address that represents each resolver.
    evidence: Vec<Evidence>,
    peaks: Vec<Peaks>,
    rrsets: u64,
    rrsets_of_unknown_zones: u64,
    handed_over: Counts<Indicator>,
}

impl Inference {
    pub fn new(left_out: &BTreeSet<Resolver>) -> Self {
        let in_view = Resolver::ALL.into_iter().filter(|it| !left_out.contains(it));
        let software = Vec::from_iter(in_view.map(|it| (it, ResolverSoftware::of(it).verifying)));
        Self {
            follows_cache: software.iter().any(|(_, rules)| rules.on_demand || !rules.repeated_ds),
            software,
            left_out: left_out.clone(),
            waiting: Waiting::new(),
            zones: Zones::default(),
            cache: Cache::default(),
            work: IndexMap::default(),
            warmth: Warmth::default(),
            work_of_askers: vec![Workload::default(); MAX_ASKERS],
            evidence: vec![Evidence::default(); MAX_ASKERS],
            peaks: vec![Peaks::default(); MAX_ASKERS],
            rrsets: 0,
            rrsets_of_unknown_zones: 0,
            handed_over: Counts::default(),
        }
    }

    /// Takes a response that a resolver received.
    #[inline]
    pub fn received(
        &mut self,
        response: &Response<'_>,
        asker: AskerId,
        resolvers: &ResolverTable,
        seconds: &mut Seconds,
    ) {
        let message = response.message;
        self.count_due(Some(message.time), resolvers, seconds);
        if message.question.is_none() {
            return;
        }
        self.zones.received(response);
        if message.rrsig_records > 0 {
            let resolver = resolvers.of(asker);
            if self.follows_cache && !resolver.started_cold && !resolver.is_proxy {
                self.warmth.received(response);
            }
            let signed = response.records.iter().filter(|set| set.signer.is_some());
            let arrivals = signed.filter_map(|set| {
                let class = self.work.entry(class_of(set));
                let (index, signatures) = (class.index() as u16, set.layout.signatures.total());
                class.or_default().signatures += u64::from(signatures);
                self.work_of_askers[asker.index()].signatures += u64::from(signatures);
                Arrival::of(set, response, index, asker)
            });
            let for_clients = self.waiting.add(response, asker, resolvers, arrivals);
            self.evidence[resolver.id.index()].client_answers += for_clients;
        }
    }

    /// Takes a response of `listener` to a client, which may have `waited` for servers.
    #[inline]
    pub fn answered(
        &mut self,
        response: &Response<'_>,
        waited: bool,
        listener: Option<AskerId>,
        resolvers: &ResolverTable,
    ) {
        self.zones.answered(response);
        if waited {
            self.waiting.answered(response, listener, resolvers, |arrival| {
                let evidence = &mut self.evidence[resolvers.of(arrival.asker).id.index()];
                evidence.client_answers_seen += u64::from(is_for_a_client(arrival));
                if response.message.is_authenticated() {
                    self.zones.authenticated(arrival.signer, response.message.kind);
                }
            });
        } else {
            self.waiting.served_from_cache(response, listener);
        }
    }

    /// Moves the work that is known by `now` into the Profile, or all if there is no time, and returns
    /// each resolver's part of it. The caches are kept.
    pub fn cut(
        &mut self,
        now: Option<Timestamp>,
        groups: Vec<Group>,
        resolvers: &ResolverTable,
        seconds: &mut Seconds,
        profile: &mut Profile,
    ) -> Vec<(Group, ResolverTraffic)> {
        self.count_due(now.map(|now| now.after(waiting::SKIPPED_DELAY)), resolvers, seconds);
        profile.reading.evictions.add(Eviction::SecureZones, take(&mut self.zones.evicted));
        profile.reading.evictions.add(Eviction::HeldRrsets, take(&mut self.cache.evicted));
        profile.verifications.indicators = self.take_indicators(&groups);
        profile.verifications.left_out.clone_from(&self.left_out);
        profile.verifications.by_key =
            self.work.iter_mut().map(|(key, work)| (key.0, take(work))).collect();
        let part = |group: Group| {
            let mut traffic =
                ResolverTraffic { features: group.features.clone(), ..Default::default() };
            for place in group.askers.iter().map(|asker| asker.index()) {
                let (work, peaks) =
                    (take(&mut self.work_of_askers[place]), self.peaks[place].take());
                traffic.merge(&ResolverTraffic { work, peaks, ..Default::default() });
            }
            (group, traffic)
        };
        groups.into_iter().map(part).collect()
    }

    fn take_indicators(&mut self, groups: &[Group]) -> Counts<Indicator> {
        let count = |is_so: &dyn Fn(ResolverFacts) -> bool| {
            groups.iter().filter(|group| is_so(group.resolver)).count() as u64
        };
        let evicts = |it: ResolverFacts| self.evidence[it.id.index()].eviction_share().is_some();
        let states = [
            (Indicator::Captures, count(&|_| true)),
            (Indicator::WarmCaptures, count(&|it| !it.started_cold && !it.is_proxy)),
            (Indicator::EvictingCaptures, count(&evicts)),
        ];
        let sum = |of: fn(&Evidence) -> u64| self.evidence.iter().map(of).sum();
        let totals = [
            (
                Indicator::SignsOfValidation,
                self.zones.key_fetches + self.zones.authenticated_answers,
            ),
            (Indicator::Rrsets, self.rrsets),
            (Indicator::RrsetsOfUnknownZones, self.rrsets_of_unknown_zones),
            (Indicator::ClientAnswers, sum(|it| it.client_answers)),
            (Indicator::ClientAnswersSeen, sum(|it| it.client_answers_seen)),
            (Indicator::Answers, sum(|it| it.answers)),
            (Indicator::EarlyRefetches, sum(|it| it.early_refetches)),
        ];
        let before = std::mem::replace(&mut self.handed_over, totals.into_iter().collect());
        let counts = totals
            .map(|(indicator, total)| (indicator, total.saturating_sub(before.get(indicator))));
        states.into_iter().chain(counts).collect()
    }

    #[inline]
    fn count_due(
        &mut self,
        now: Option<Timestamp>,
        resolvers: &ResolverTable,
        seconds: &mut Seconds,
    ) {
        while let Some(arrival) = self.waiting.take(now) {
            let resolver = resolvers.of(arrival.asker);
            if !resolver.is_proxy {
                self.count(&arrival, resolver, seconds);
            }
        }
    }

    fn count(&mut self, arrival: &Arrival, resolver: ResolverFacts, seconds: &mut Seconds) {
        self.rrsets += 1;
        let secure = match self.zones.security(arrival) {
            Some(Chance::NEVER) => return,
            Some(chance) => chance,
            None => {
                self.rrsets_of_unknown_zones += 1;
                self.zones.guess()
            }
        };
        let (mut on_demand, mut is_repeated_ds) = (Chance::ALWAYS, false);
        if self.follows_cache {
            let state = self.cache.state(arrival, resolver);
            on_demand = self.on_demand(arrival, resolver, state);
            if arrival.connection > 0 {
                on_demand.high = on_demand.high.max(self.high_with_own_cache(arrival, resolver));
            }
            is_repeated_ds =
                arrival.part == Part::ReferralDs && matches!(state, State::Held | State::Fresh);
        }
        let (mut work, counters) = (Workload::default(), seconds.at(arrival.time));
        for &(software, ref rules) in &self.software {
            let chance = secure * software_rules::verifications(rules, arrival);
            let uses_cache = rules.on_demand || is_repeated_ds && !rules.repeated_ds;
            work[software] = if uses_cache { chance * on_demand } else { chance }.span();
            counters[Counter::Verifications(software)] += work[software].estimate.0;
        }
        self.work[usize::from(arrival.class)] += work;
        self.work_of_askers[arrival.asker.index()] += work;
        self.peaks[resolver.id.index()].add(arrival.time, &work);
    }

    /// The upper bound of `on_demand` if the RRset's connection is a resolver of its own.
    #[cold]
    fn high_with_own_cache(&mut self, arrival: &Arrival, resolver: ResolverFacts) -> f32 {
        let identity = arrival.identity ^ u64::from(arrival.connection) << 48;
        let own = Arrival { identity, ..*arrival };
        let evidence = &self.evidence[resolver.id.index()];
        let state = self.cache.state(&own, resolver);
        let verified = state.needs_work(&own, evidence, self.warmth.held_before());
        if verified.estimate >= 0.5 {
            self.cache.verified(&own, resolver);
        }
        verified.high
    }

    /// The probability that a resolver which validates on demand verifies this RRset.
    #[inline]
    fn on_demand(&mut self, arrival: &Arrival, resolver: ResolverFacts, state: State) -> Chance {
        let evidence = &mut self.evidence[resolver.id.index()];
        // The resolver would have answered its own query from the cache, so this is a prefetch.
        let is_prefetch = state == State::Held && !arrival.part.is_incidental();
        let wanted = match arrival.awaited || is_prefetch || !arrival.may_be_a_probe() {
            true => Chance::ALWAYS,
            false => self.waiting.unseen_client(arrival, evidence),
        };
        let verified = wanted * state.needs_work(arrival, evidence, self.warmth.held_before());
        if verified.estimate >= 0.5 {
            self.cache.verified(arrival, resolver);
            if arrival.part == Part::Answer {
                evidence.answers += 1;
                evidence.early_refetches += u64::from(state == State::Fresh);
            }
        }
        verified
    }
}

#[inline]
fn class_of(set: &Records) -> Class {
    let role = if set.rtype == Type::DNSKEY { KeyRole::Ksk } else { KeyRole::Zsk };
    Class(KeyClass { zone: set.layout.signer, role, key: set.key_type })
}
