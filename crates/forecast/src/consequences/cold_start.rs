//! Whether a resolver that starts with an empty cache gets through its first seconds.
//!
//! A warm capture does not show the exchanges of a start, so they are made up from what it does
//! show. Each distinct question of the clients is fetched. Each new domain first takes a referral
//! and, if it is signed, then its keys. Each falls back as often as its kind does under the plan.

use std::collections::BTreeMap;

use dnsgauge_profile::{self as profile, Kind, Leg, Profile};
use serde::Serialize;

use super::machines::Machines;
use super::outgoing::{Workload, pools};
use super::replay::{Job, replay};
use super::runs::Runs;
use crate::{LegForecast, ratio};

/// Fewer questions than this show nothing of a start.
const LEAST_QUESTIONS: usize = 20;

/// The lookups that fail if the resolver starts at the busiest moment of the capture.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize)]
pub struct ColdStart {
    /// The estimate, as a share of the lookups while it lasts.
    pub share: Option<f64>,
    /// The least.
    pub low: Option<f64>,
    /// The most.
    pub high: Option<f64>,
    /// The multiple of today's traffic from which a start fails.
    pub breaks_at_growth: Option<f64>,
}

impl ColdStart {
    /// A start is no easier than the captured traffic, which runs out of slots at `breaks_at_growth`
    /// and then loses these `shares`.
    pub(super) fn at_least(self, breaks_at_growth: Option<f64>, shares: [f64; 3]) -> Self {
        let [low, share, high] = shares;
        Self {
            share: self.share.map(|it| it.max(share)),
            low: self.low.map(|it| it.max(low)),
            high: self.high.map(|it| it.max(high)),
            breaks_at_growth: self
                .breaks_at_growth
                .into_iter()
                .chain(breaks_at_growth)
                .reduce(f64::min),
        }
    }
}

/// What is the same under all plans.
pub(super) struct ColdStartModel<'a> {
    questions: &'a profile::ColdStart,
    /// The round trips of the distinct servers that refer, and of those that answer.
    parents: Vec<f64>,
    servers: Vec<f64>,
    /// For each domain that was seen, the index of its server. Hosting companies serve many.
    hosts: Vec<usize>,
    /// The answers that are signed, as a count and as a share of all.
    signed: (u64, f64),
    /// How many resolvers share the questions.
    resolvers: usize,
    is_forwarder: bool,
}

impl<'a> ColdStartModel<'a> {
    pub fn new(profile: &'a Profile, runs: &Runs<'_>) -> Option<Self> {
        let questions = &profile.service.lookups.cold_start;
        let run = runs.all.iter().max_by_key(|run| run.outgoing().count())?;
        let distinct = |is_referral: bool| {
            let steps =
                run.outgoing().filter(|it| (it.layout.head.kind == Kind::Referral) == is_referral);
            let peers = steps.map(|it| (it.server, run.servers[it.server].round_trip));
            BTreeMap::from_iter(peers)
        };
        let (parents, servers) = (distinct(true), distinct(false));
        let keys = run.outgoing().filter(|it| it.layout.head.kind == Kind::Dnskey);
        let known = Vec::from_iter(servers.keys().copied());
        let mut hosts = Vec::from_iter(keys.filter_map(|it| known.binary_search(&it.server).ok()));
        if hosts.len() < LEAST_QUESTIONS {
            hosts = Vec::from_iter(0..known.len());
        }
        let [parents, servers] = [parents, servers].map(|it| Vec::from_iter(it.into_values()));
        let answers = profile.layouts.iter().filter(|(it, _)| {
            it.head.own_query && matches!(it.head.kind, Kind::Positive | Kind::Negative)
        });
        let signed =
            answers.clone().filter(|row| row.0.signatures() > 0).map(|row| row.1.count).sum();
        let signed = (signed, ratio(signed, answers.map(|row| row.1.count).sum())?);
        let is_forwarder = crate::Vantage::of(profile) == crate::Vantage::Forwarder;
        let is_known = questions.questions.len() >= LEAST_QUESTIONS && !servers.is_empty();
        is_known.then_some(Self {
            questions,
            parents,
            servers,
            hosts,
            signed,
            resolvers: run.resolvers.len(),
            is_forwarder,
        })
    }

    /// `upstream` is the leg under the plan, before any growth.
    pub fn forecast(&self, upstream: &LegForecast, machines: &Machines, growth: f64) -> ColdStart {
        let (workload, lookups) = self.workload(upstream, machines);
        let breaks_at_growth = Workload::breaks_at(std::slice::from_ref(&workload));
        let [low, share, high] = match breaks_at_growth.filter(|&at| at <= growth) {
            None => [0.0; 3],
            Some(_) => {
                let draw = workload.failing_draw(growth).unwrap_or(0);
                let fates = replay(&workload.jobs, &workload.rules, (growth, draw), false).fates;
                let failed = lookups.iter().flatten().filter(|&&job| fates[job].has_failed).count();
                let of_all = |count: usize| count as f64 / lookups.len() as f64;
                [of_all(failed), of_all(lookups.iter().flatten().count()), 1.0]
            }
        };
        ColdStart { share: Some(share), low: Some(low), high: Some(high), breaks_at_growth }
    }

    /// The jobs of a start, and for each question its last job.
    fn workload(
        &self,
        upstream: &LegForecast,
        machines: &Machines,
    ) -> (Workload, Vec<Option<usize>>) {
        let of_kind = |kind: Kind| upstream.kinds.iter().find(|it| it.name == kind.name());
        let fallbacks = |kind| of_kind(kind).map_or(0, |it| it.tcp_fallbacks);
        let answer = ratio(fallbacks(Kind::Positive) + fallbacks(Kind::Negative), self.signed.0)
            .unwrap_or(0.0);
        let chance = |kind| {
            of_kind(kind).and_then(|it| ratio(it.tcp_fallbacks, it.exchanges)).unwrap_or(answer)
        };
        let (referral, keys) = (chance(Kind::Referral), chance(Kind::Dnskey));
        let (rules, _) = pools(&vec![0; self.resolvers], machines);
        let (mut jobs, mut lookups, mut domains) = (Vec::new(), Vec::new(), BTreeMap::new());
        let mut random = fastrand::Rng::with_seed(Leg::Upstream as u64);
        let parents = if self.parents.is_empty() { &self.servers[..1] } else { &self.parents };
        // The first lookup takes priming, two referrals and its answer, and then the keys of the root
        // and a TLD. No other lookup can ask for its own keys before that.
        let exchange = |chance: f64| parents[0] * (1.0 + 2.0 * chance);
        let trusted = 2.0 * (exchange(answer) + exchange(referral) + exchange(keys)) + parents[0];
        let primed = exchange(answer) + exchange(referral);
        for &(time, domain) in &self.questions.questions {
            let is_new = !domains.contains_key(&domain);
            let (addresses, is_signed) = *domains.entry(domain).or_insert_with(|| {
                (
                    [(); 2].map(|()| self.hosts[random.usize(..self.hosts.len())]),
                    random.f64() < self.signed.1,
                )
            });
            let mut own = || Some(addresses[random.usize(..2)]).map(|it| (it, self.servers[it]));
            let (first, second, parent) = (own(), own(), random.usize(..parents.len()));
            let answer = if is_new && upstream.has_ladders { keys.max(answer) } else { answer };
            let steps = [
                (
                    Some((self.servers.len() + parent, parents[parent]))
                        .filter(|_| is_new && !self.is_forwarder),
                    referral,
                    primed,
                ),
                (first, if is_signed { answer } else { 0.0 }, primed),
                (second.filter(|_| is_new && is_signed), keys, trusted),
            ];
            let (pool, server_idle) = (random.usize(..rules.len()), f64::INFINITY);
            let mut job =
                Job { arrives: time.seconds(), rounds: 1.0, pool, server_idle, ..Job::default() };
            for (peer, chance, not_before) in steps {
                // Drawn for every step, so that all plans face the same start.
                let falls_back = random.f64() < chance;
                let Some((server, round_trip)) = peer else { continue };
                job.delay += round_trip;
                if falls_back {
                    jobs.push(Job { server, round_trip, not_before, ..job });
                    (job.after, job.delay) = (Some(jobs.len() - 1), 0.0);
                }
            }
            lookups.push(job.after);
        }
        let seconds = self.questions.questions.last().map_or(0.0, |it| it.0.seconds()).max(1e-3);
        (Workload { jobs, steps: Vec::new(), rules, seconds }, lookups)
    }
}
