//! Whether a resolver that starts with an empty cache gets through its first seconds.
//!
//! A warm capture does not show the exchanges of a start, so they are made up from what it does
//! show. Each distinct question of the clients is fetched. Each new domain first takes a referral
//! and, if it is signed, then its keys. Each falls back as often as its kind does under the plan.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_profile::{self as profile, Kind, Leg, Profile};
use serde::Serialize;

use super::job::{Job, Moment};
use super::machines::Machines;
use super::outgoing::{KnownDraws, Workload, pools};
use super::replay::replay;
use super::reusable::AnyShare;
use super::runs::{Runs, spread};
use crate::adoption::Adopters;
use crate::size::LegLayouts;
use crate::{Asking, LegForecast, SizeModel, ratio};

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

/// The probability of a fallback for a signed answer, a referral and a zone's keys.
#[derive(Clone, Copy)]
pub(super) struct Chances {
    answer: f64,
    referral: f64,
    keys: f64,
}

impl Chances {
    /// What goes straight to TCP needs a connection as surely as a fallback does.
    fn asked(self, asking: Asking) -> Self {
        let chance =
            |kind, of_fallback| match asking.skips_udp_for(kind, true) || asking.is_encrypted() {
                true => 1.0,
                false => of_fallback,
            };
        Self {
            answer: chance(Kind::Positive, self.answer),
            referral: chance(Kind::Referral, self.referral),
            keys: chance(Kind::Dnskey, self.keys),
        }
    }
}

/// What is the same under all plans.
pub(super) struct ColdStartModel<'a> {
    upstream: &'a LegLayouts<'a>,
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
    known_draws: KnownDraws,
}

impl<'a> ColdStartModel<'a> {
    pub fn new(
        profile: &'a Profile,
        upstream: &'a LegLayouts<'a>,
        runs: &Runs<'_>,
    ) -> Option<Self> {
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
            upstream,
            questions,
            parents,
            servers,
            hosts,
            signed,
            resolvers: run.resolvers.len(),
            is_forwarder,
            known_draws: runs.known_draws.clone(),
        })
    }

    /// `plan` has the upstream leg before any growth.
    pub fn forecast(
        &self,
        plan: (&LegForecast, &mut SizeModel<'_>, &AnyShare),
        machines: &Machines,
        growth: f64,
    ) -> ColdStart {
        let (workload, lookups) = self.under(plan, machines);
        let breaks_at_growth = Workload::breaks_at(std::slice::from_ref(&workload));
        let [low, share, high] = match breaks_at_growth.filter(|&at| at <= growth) {
            None => [0.0; 3],
            Some(_) => {
                let draw = workload.failing_draw(growth).unwrap_or(0);
                let fates = replay(&workload.jobs, &workload.rules, (growth, draw), false).fates;
                let failed =
                    lookups.iter().flatten().filter(|&&job| fates[job as usize].has_failed).count();
                let of_all = |count: usize| count as f64 / lookups.len() as f64;
                [of_all(failed), of_all(lookups.iter().flatten().count()), 1.0]
            }
        };
        ColdStart { share: Some(share), low: Some(low), high: Some(high), breaks_at_growth }
    }

    /// The slots that get a start through.
    pub fn slots_needed(
        &self,
        plan: (&LegForecast, &mut SizeModel<'_>, &AnyShare),
        machines: &Machines,
        growth: f64,
    ) -> Option<u32> {
        Workload::least_slots(&[self.under(plan, machines).0], growth)
    }

    fn under(
        &self,
        (upstream, sizes, any_share): (&LegForecast, &mut SizeModel<'_>, &AnyShare),
        machines: &Machines,
    ) -> (Workload, Vec<Option<u32>>) {
        let adopters = sizes.reach.adopters;
        let of_leg = |kind: Kind| {
            let found = upstream.kinds.iter().find(|it| it.name == kind.name());
            found.map_or([0; 2], |it| [it.tcp_fallbacks, it.exchanges])
        };
        let chances = match adopters {
            None => [self.chances(of_leg); 2],
            Some(_) => *any_share.chances.get_or_init(|| {
                [false, true].map(|waits| self.chances_if_all(sizes.for_zone(waits)))
            }),
        };
        let waiting = adopters.map(|it| self.waiting(it)).unwrap_or_default();
        let chances = chances.map(|it| it.asked(sizes.asking));
        self.workload(chances, (&waiting, upstream.has_ladders), machines)
    }

    /// `of_kind` gives the fallbacks and the exchanges of a kind.
    fn chances(&self, of_kind: impl Fn(Kind) -> [u64; 2]) -> Chances {
        let fallbacks = of_kind(Kind::Positive)[0] + of_kind(Kind::Negative)[0];
        let answer = ratio(fallbacks, self.signed.0).unwrap_or(0.0);
        let chance = |kind| ratio(of_kind(kind)[0], of_kind(kind)[1]).unwrap_or(answer);
        Chances { answer, referral: chance(Kind::Referral), keys: chance(Kind::Dnskey) }
    }

    /// The chances if every zone were treated as `sizes` now treats one.
    fn chances_if_all(&self, sizes: &mut SizeModel<'_>) -> Chances {
        let mut kinds: BTreeMap<Kind, [u64; 2]> = BTreeMap::new();
        self.upstream.for_all(|exchange, tally| {
            let [fallbacks, exchanges] = kinds.entry(exchange.layout.head.kind).or_default();
            *fallbacks += tally.count * u64::from(sizes.expected(exchange).fallback);
            *exchanges += tally.count;
        });
        self.chances(|kind| kinds.get(&kind).copied().unwrap_or_default())
    }

    /// The domains that have not adopted the plan. The moment names no zones, so its domains change
    /// in the same order until they have the adopters' share of the questions.
    fn waiting(&self, adopters: &Adopters<'_>) -> BTreeSet<u16> {
        let mut asked: BTreeMap<u16, usize> = BTreeMap::new();
        self.questions.questions.iter().for_each(|it| *asked.entry(it.1).or_default() += 1);
        let mut domains = Vec::from_iter(asked);
        domains.sort_by(|a, b| spread(a.0.into()).total_cmp(&spread(b.0.into())));
        if adopters.are_popular() {
            domains.sort_by_key(|it| Reverse(it.1));
        }
        let mut left = adopters.exchanges_share * self.questions.questions.len() as f64;
        let waiting = domains.into_iter().skip_while(|&(_, questions)| {
            left -= questions as f64;
            left > -0.5 * questions as f64
        });
        waiting.map(|it| it.0).collect()
    }

    /// The jobs of a start, and for each question its last job. The first chances are those of the
    /// domains that have changed, and the second those of the `waiting`.
    fn workload(
        &self,
        chances: [Chances; 2],
        (waiting, has_ladders): (&BTreeSet<u16>, bool),
        machines: &Machines,
    ) -> (Workload, Vec<Option<u32>>) {
        let Chances { answer, referral, keys } = chances[0];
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
            let Chances { answer, referral, keys } =
                chances[usize::from(waiting.contains(&domain))];
            let is_new = !domains.contains_key(&domain);
            let (addresses, is_signed) = *domains.entry(domain).or_insert_with(|| {
                (
                    [(); 2].map(|()| self.hosts[random.usize(..self.hosts.len())]),
                    random.f64() < self.signed.1,
                )
            });
            let mut own = || Some(addresses[random.usize(..2)]).map(|it| (it, self.servers[it]));
            let (first, second, parent) = (own(), own(), random.usize(..parents.len()));
            let answer = if is_new && has_ladders { keys.max(answer) } else { answer };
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
            let (pool, server_idle) = (random.usize(..rules.len()) as u32, f32::INFINITY);
            let due = Moment { arrives: time.seconds(), delay: 0.0 };
            let mut job = Job { due, rounds: 1, pool, server_idle, ..Job::default() };
            for (peer, chance, held_until) in steps {
                // Drawn for every step, so that all plans face the same start.
                let falls_back = random.f64() < chance;
                let Some((server, round_trip)) = peer else { continue };
                job.due.delay += round_trip;
                if falls_back {
                    jobs.push(Job { server: server as u32, round_trip, held_until, ..job });
                    (job.after, job.due.delay) = (Some(jobs.len() as u32 - 1), 0.0);
                }
            }
            lookups.push(job.after);
        }
        let seconds = self.questions.questions.last().map_or(0.0, |it| it.0.seconds()).max(1e-3);
        (Workload::new(jobs, rules, seconds, &self.known_draws), lookups)
    }
}
