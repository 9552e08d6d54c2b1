//! Learns from today's traffic what all plans share, and forecasts each plan's consequences.

use std::time::Duration;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Counter, Delivery, Leg, Metric, PerLeg, Profile, Service};

use super::cache::{CacheEffect, CacheModel};
use super::cold_start::ColdStartModel;
use super::connections::{Figures, anchored};
use super::failures::{self, Chains, Loss};
use super::incoming::Clients;
use super::latency::{Change, LatencyModel};
use super::machines::{LimitBasis, LimitInUse, Machines};
use super::outgoing::{self, Replays, Workload};
use super::packets::PacketModel;
use super::runs::{Outcomes, Runs};
use super::{CacheUse, Cause, ColdStart, Connections, Failures, Latency};
use crate::{Basis, Coverage, LegForecast, ServerRules, Settings, SizeModel, Warning, ratio};

/// Within this factor of the traffic at which a resolver collapses, chance decides whether it does.
const CLIFF: f64 = 1.25;

/// A resolver copes today if a smaller share of its lookups, and of its retries, fails.
const HEALTHY: f64 = 0.05;

/// The consequences of one plan, beside those that its legs hold.
#[derive(Default)]
pub(crate) struct Consequences {
    pub latency: Latency,
    pub failures: Failures,
    pub cache: CacheUse,
    /// The share of lookups that newly fail at any load: the estimate, and the most that is seen.
    pub added_failures: [f64; 2],
    /// The bits of the busiest second, in the busier direction.
    pub peak_bits_per_second: Option<f64>,
    /// Whether a Profile of version 1 hides what the plan does to connections.
    pub is_unknown: bool,
}

/// What the consequences of all plans are worked out from.
pub(crate) struct ServiceModel<'a> {
    profile: &'a Profile,
    settings: &'a Settings,
    coverage: Coverage,
    pub machines: Machines,
    /// The leg on which clients ask.
    asked: Leg,
    today_fallbacks: PerLeg<u64>,
    /// None if a Profile of version 1 is part of the traffic.
    evidence: Option<Evidence<'a>>,
}

struct Evidence<'a> {
    service: &'a Service,
    runs: Runs<'a>,
    /// For each run, how long each of its servers leaves a connection idle.
    idle_times: Vec<Vec<f64>>,
    learned_idle: Option<Duration>,
    /// How much more traffic the resolver is seen to bear than the replay allows it.
    leeway: f64,
    outcomes: Vec<Outcomes>,
    replays: Replays,
    clients: PerLeg<Clients>,
    /// Today's connections, as the model gives them and as they were measured.
    figures: PerLeg<(Figures, Option<Figures>)>,
    packets: PerLeg<PacketModel>,
    cache: Option<CacheModel>,
    latency: Option<LatencyModel<'a>>,
    cold_start: Option<ColdStartModel<'a>>,
}

impl<'a> ServiceModel<'a> {
    /// `today` has the legs as they were captured.
    pub fn new(
        (profile, settings, coverage): (&'a Profile, &'a Settings, Coverage),
        mut machines: Machines,
        servers: ServerRules<'a>,
        today: &PerLeg<LegForecast>,
    ) -> Self {
        let has_clients = today.client.exchanges > 0 || machines.asks_upstream;
        let asked = if has_clients
            && (machines.asks_upstream || today.client.exchanges > today.upstream.exchanges)
        {
            Leg::Client
        } else {
            Leg::Upstream
        };
        let evidence = profile.whole_service().map(|service| {
            Evidence::new((profile, settings, coverage), service, &mut machines, servers, today)
        });
        let today_fallbacks = PerLeg::from_fn(|leg| today[leg].tcp_fallbacks);
        Self { profile, settings, coverage, machines, asked, today_fallbacks, evidence }
    }

    /// Scales the legs for growth and for further misses, and gives them their connections and
    /// packets. `verifying` is the time that the plan adds to verifying each signed answer.
    pub fn forecast(
        &self,
        (plan, mut sizes): (&Plan, SizeModel<'_>),
        is_today: bool,
        legs: &mut PerLeg<LegForecast>,
        verifying: f64,
    ) -> Consequences {
        let growth = if is_today { 1.0 } else { self.settings.growth };
        let Some(evidence) = &self.evidence else {
            Leg::ALL.into_iter().for_each(|leg| legs[leg].grow(growth, 1.0));
            let adds = |leg: Leg| legs[leg].tcp_fallbacks_range[1] > self.today_fallbacks[leg];
            let is_unknown = Leg::ALL.into_iter().any(adds);
            let measured = self.measured_failures().filter(|_| !is_unknown);
            let losses = Vec::from_iter(self.undeliverable(legs, None));
            let failures = Failures::new(measured, &losses, ColdStart::default());
            return Consequences { failures, is_unknown, ..Consequences::default() };
        };
        let cold_start = evidence
            .cold_start
            .as_ref()
            .map(|it| it.forecast(&legs.upstream, &self.machines, growth));
        let cache = evidence.cache.as_ref().map(|cache| cache.forecast(plan, is_today));
        let refetches = cache.and_then(|it| it.summary.exchanges_factor).unwrap_or(1.0);
        legs.upstream.grow(growth, refetches);
        legs.upstream.widen(cache.map_or(1.0, |it| it.factor_at_most / refetches));
        legs.client.grow(growth, 1.0);

        let (outcomes, worst) = evidence.runs.outcomes(&mut sizes);
        let forecast = PlanForecast { model: self, evidence, outcomes, worst, growth, is_today };
        let mut losses = Vec::new();
        let replays =
            self.machines.asks_upstream.then(|| forecast.outgoing(&mut legs.upstream, &mut losses));
        for leg in Leg::ALL.into_iter().filter(|&leg| leg == Leg::Client || replays.is_none()) {
            forecast.incoming(leg, &mut legs[leg], &mut losses);
        }
        let is_over_limit = losses.iter().any(|loss| loss.shares[1] > 0.0);
        if losses.iter().all(|it| !matches!(it.cause, Cause::OutgoingSlots { .. })) {
            losses.extend(self.cold_start_loss(cold_start));
        }
        let added_failures = forecast.other_losses(legs, &mut losses);
        let latency = forecast.latency(replays.as_ref(), cache, verifying);
        Consequences {
            latency: Latency {
                is_lower_bound: latency.mean.is_some()
                    && !is_today
                    && (is_over_limit || plan.has_keys_out_of_band()),
                ..latency
            },
            failures: Failures::new(
                self.measured_failures(),
                &losses,
                cold_start.unwrap_or_default(),
            ),
            cache: cache.map(|it| it.summary).unwrap_or_default(),
            added_failures,
            peak_bits_per_second: self.add_packets(evidence, legs),
            is_unknown: false,
        }
    }

    /// The limits that the forecasts go by.
    pub fn limits(&self, legs: &[Leg]) -> Vec<LimitInUse> {
        let mut rows = Vec::new();
        let is_server = !self.machines.asks_upstream && legs.contains(&Leg::Upstream);
        let is_resolver = self.machines.asks_upstream || legs.contains(&Leg::Client);
        let resolvers = self.machines.resolvers.iter().filter(|_| is_resolver);
        for machine in resolvers.chain(is_server.then_some(&self.machines.server)) {
            let (limits, stated_or) =
                (
                    &machine.limits,
                    |is_stated, other| if is_stated { LimitBasis::Stated } else { other },
                );
            let is_default = limits.threads.value == Some(machine.threads);
            let threads = stated_or(
                limits.threads.is_stated,
                if is_default { LimitBasis::Default } else { LimitBasis::Inferred },
            );
            let mut own =
                vec![machine.row(limits.threads.setting, Some(machine.threads.into()), threads)];
            let outgoing = Some(machine.outgoing).filter(|_| self.machines.asks_upstream);
            let rooms = outgoing.into_iter().chain([machine.incoming]);
            own.extend(rooms.map(|it| machine.row(it.setting, it.each.map(u64::from), it.basis)));
            let cache =
                self.evidence.as_ref().and_then(|it| it.cache.as_ref()?.limit(limits.program));
            own.extend(
                cache.map(|(bytes, basis)| machine.row(limits.cache_bytes.setting, bytes, basis)),
            );
            own.extend([limits.largest_cache_entry, limits.bytes_per_lookup].map(|it| {
                machine.row(
                    it.setting,
                    it.value.map(u64::from),
                    stated_or(it.is_stated, LimitBasis::Default),
                )
            }));
            for row in own.into_iter().flatten() {
                if !rows.contains(&row) {
                    rows.push(row);
                }
            }
        }
        rows
    }

    /// The keys of today's figures that are not measured in this capture, or never are.
    pub fn basis(&self) -> Vec<(&'static str, Basis)> {
        let keys = PerLeg {
            upstream: [
                "today.upstream.connections",
                "today.upstream.packets",
                "today.upstream.packets_per_second",
                "today.upstream.bits_per_second",
                "today.upstream.connections.breaks_at_growth",
            ],
            client: [
                "today.client.connections",
                "today.client.packets",
                "today.client.packets_per_second",
                "today.client.bits_per_second",
                "today.client.connections.breaks_at_growth",
            ],
        };
        let of_leg = |leg: Leg| {
            let is_measured = self.evidence.as_ref().is_some_and(|it| it.figures[leg].1.is_some());
            keys[leg].into_iter().skip(if is_measured { 2 } else { 0 })
        };
        Leg::ALL.into_iter().flat_map(of_leg).map(|key| (key, Basis::Inferred)).collect()
    }

    /// What the capture does not show of the consequences.
    pub fn warnings(&self) -> Vec<Warning> {
        let Some(evidence) = &self.evidence else {
            return vec![Warning::Version1LacksConsequences];
        };
        let is_growing = evidence.cache.as_ref().is_some_and(CacheModel::is_growing);
        let warnings = [
            (is_growing, Warning::WorkingSetUnseen),
            (
                evidence.runs.lacks_round_trips,
                Warning::RoundTripsAssumed { seconds: super::runs::ASSUMED_ROUND_TRIP },
            ),
        ];
        warnings.into_iter().filter(|it| it.0).map(|it| it.1).collect()
    }

    /// What the consequences take for granted, in sentences.
    pub fn assumptions(&self) -> Vec<String> {
        let (Some(evidence), mut sentences) = (&self.evidence, Vec::new()) else {
            return Vec::new();
        };
        let machine = self.machines.on(Leg::Upstream);
        if machine.is_guessed {
            sentences.push(format!(
                "The capture leaves the software open, so limits and costs are those of {}, which \
                 fares worst.",
                machine.limits.program.title()
            ));
        }
        sentences.extend(evidence.learned_idle.map(|idle| match idle.as_secs() {
            0 => "The resolver opens a connection for each fallback, as the capture shows.".into(),
            idle => format!(
                "The resolver reuses a connection for about {idle} s, as the capture shows."
            ),
        }));
        if evidence.clients[self.asked].is_assumed {
            sentences.push(match self.asked {
                Leg::Client => "The capture shows too few connections of clients, so each is taken to last 20 ms.",
                Leg::Upstream => "The capture shows too few connections, so each is taken to last 0.1 s, and at \
                    most until the server closes it.",
            }.into());
        }
        if evidence.latency.as_ref().is_some_and(LatencyModel::assumes_client_round_trip) {
            sentences.push(
                "No client is seen to retry over TCP, so a retry is taken to add 20 ms.".into(),
            );
        }
        sentences
    }

    fn measured_failures(&self) -> Option<f64> {
        let is_shown = self.coverage.gap.is_none() && self.coverage.sample_rate.is_none();
        failures::measured(self.profile, self.asked).filter(|_| is_shown)
    }

    fn undeliverable(&self, legs: &PerLeg<LegForecast>, of_chains: Option<f64>) -> Option<Loss> {
        let scope = self.settings.scope;
        let changes_top = scope == Default::default() || scope.root || scope.tld;
        failures::undeliverable(
            [&legs.upstream, &legs.client],
            of_chains,
            self.machines.asks_upstream,
            changes_top,
        )
    }

    /// A start that fails changes no share of the captured lookups, but is named among the causes.
    fn cold_start_loss(&self, cold_start: Option<ColdStart>) -> Option<Loss> {
        let machine = &self.machines.resolvers[0];
        let room = Some(machine.outgoing).filter(|it| it.basis != LimitBasis::AtLeast)?;
        let cause = Cause::ColdStart {
            program: machine.limits.program,
            setting: room.setting?,
            slots: room.total()?,
        };
        (cold_start?.high? > 0.0).then_some(Loss { cause, shares: [0.0; 3] })
    }

    /// Returns the bits of the busiest second. A resolver receives what servers send and sends what
    /// clients receive.
    fn add_packets(&self, evidence: &Evidence<'_>, legs: &mut PerLeg<LegForecast>) -> Option<f64> {
        let bits = PerLeg::from_fn(|leg| evidence.packets[leg].add_to(&mut legs[leg]));
        for leg in Leg::ALL {
            // The peaks of machines that were captured apart add up, as their other rates do.
            let (rate, it) = (legs[leg].tcp_fallbacks_per_second, &mut legs[leg].connections);
            let fleet = rate.peak.zip(rate.mean).zip(it.mean_per_second).filter(|it| it.0.1 > 0.0);
            if let Some(((peak, mean), opened)) =
                fleet.filter(|_| self.profile.server_count() > Some(1))
            {
                it.peak_per_second = it.peak_per_second.map(|own| own.max(opened * peak / mean));
            }
            if !self.coverage.shows(leg) {
                *it = Connections { opened: None, peak_per_second: None, peak_open: None, ..*it };
                legs[leg].packets = None;
            }
        }
        let ([fetched, asked], [sent, received]) = (bits.upstream?, bits.client?);
        Some(match self.machines.asks_upstream {
            true => (fetched + received).max(asked + sent),
            false => (fetched + sent).max(asked + received),
        })
    }
}

impl<'a> Evidence<'a> {
    fn new(
        (profile, settings, coverage): (&'a Profile, &Settings, Coverage),
        service: &'a Service,
        machines: &mut Machines,
        servers: ServerRules<'a>,
        today: &PerLeg<LegForecast>,
    ) -> Self {
        let (runs, sample) = (Runs::new(&service.trace, machines), coverage.factor());
        let (outcomes, _) =
            runs.outcomes(&mut SizeModel::new(&Plan::Current, settings.scope, None, servers));
        let idle_times =
            Vec::from_iter(runs.all.iter().map(|run| outgoing::idle_times(run, &servers)));
        let of_today = |machines: &Machines| workloads(&runs, &outcomes, &idle_times, machines);
        let (transport, is_whole) = (&service.transport, coverage.shows_cache_hits());
        let is_healthy = is_whole && is_healthy(profile, &today.upstream);
        let learned_idle = machines
            .asks_upstream
            .then(|| outgoing::learn(machines, &runs, of_today, &transport.upstream, is_healthy));
        let (workloads, room) = (of_today(machines), machines.resolvers[0].outgoing);
        let breaks_at = Workload::breaks_at(&workloads)
            .filter(|_| is_healthy && room.basis != LimitBasis::Stated);
        let replays = Replays::new(&runs, &workloads, sample, !is_healthy || breaks_at > Some(1.0));

        let together = resolvers_together(&runs);
        machines.server.incoming.allow(if machines.asks_upstream {
            0
        } else {
            transport.upstream.peak_established
        });
        let seen = transport.client.peak_established.div_ceil(together as u64);
        machines.resolvers.iter_mut().for_each(|machine| machine.incoming.allow(seen));
        let clients = PerLeg::from_fn(|leg| {
            let (exchanges, count) = (
                today[leg].wire.tcp_exchanges / sample,
                if leg == Leg::Client { together } else { 1 },
            );
            Clients::new(leg, &transport[leg], exchanges as u64, machines.on(leg), count)
        });
        let figures = PerLeg::from_fn(|leg| {
            let model = match leg == Leg::Upstream && machines.asks_upstream {
                true => replays.figures,
                false => incoming_figures(&clients[leg], &runs, &outcomes, &today[leg], sample),
            };
            (model, Figures::measured(&transport[leg], model.opened > 0.0, sample))
        });
        let packets = PerLeg::from_fn(|leg| {
            let (model, measured) = figures[leg];
            let unanswered = if sample == 1.0 { profile.legs[leg].unanswered } else { 0 };
            PacketModel::new(
                &today[leg].wire,
                measured.unwrap_or(model).opened,
                measured.map(|_| &transport[leg]),
                unanswered,
            )
        });
        let totals = profile.timeline.totals();
        let lookups = totals[Counter::CacheHits].saturating_add(totals[Counter::CacheMisses]);
        let hits = ratio(totals[Counter::CacheHits], lookups).map(|share| (share, lookups as f64));
        let loss = ratio(
            transport.upstream.lost_queries,
            totals[Counter::On(Leg::Upstream, Metric::Queries)],
        );
        // A plan's latency and a start both follow from the exchanges upstream.
        let has_both_legs = is_whole && machines.asks_upstream && !profile.lacks_records();
        Self {
            service,
            idle_times,
            learned_idle: learned_idle.flatten(),
            leeway: breaks_at.map_or(1.0, |growth| (CLIFF.sqrt() / growth).max(1.0)),
            replays,
            clients,
            figures,
            packets,
            cache: has_both_legs
                .then(|| CacheModel::new(&service.requests, machines, settings.scope, hits))
                .flatten(),
            latency: LatencyModel::new(&service.lookups, &runs, loss.unwrap_or(0.0))
                .filter(|_| is_whole),
            cold_start: has_both_legs.then(|| ColdStartModel::new(profile, &runs)).flatten(),
            outcomes,
            runs,
        }
    }
}

fn workloads(
    runs: &Runs<'_>,
    outcomes: &[Outcomes],
    idle_times: &[Vec<f64>],
    machines: &Machines,
) -> Vec<Workload> {
    let each = runs.all.iter().zip(outcomes).zip(idle_times);
    each.map(|((run, outcomes), idle_times)| Workload::new(run, outcomes, idle_times, machines))
        .collect()
}

/// The most resolvers that were captured together.
fn resolvers_together(runs: &Runs<'_>) -> usize {
    runs.all.iter().map(|run| run.resolvers.len()).max().unwrap_or(1)
}

fn incoming_figures(
    clients: &Clients,
    runs: &Runs<'_>,
    outcomes: &[Outcomes],
    leg: &LegForecast,
    speed: f64,
) -> Figures {
    let peaks = clients.peaks(&clients.openings(runs, outcomes), speed, None);
    Figures { opened: leg.wire.tcp_exchanges * clients.opened_each, ..peaks }
}

/// A collapsed resolver leaves most truncated replies without a retry, and its clients get SERVFAIL.
fn is_healthy(profile: &Profile, upstream: &LegForecast) -> bool {
    let own = profile.layouts.iter().filter(|row| row.0.head.own_query);
    let unretried =
        own.filter(|row| row.0.head.delivery == Delivery::Truncated).map(|row| row.1.count);
    let unretried =
        ratio(unretried.sum(), upstream.exchanges).filter(|_| upstream.wire.tcp_exchanges > 0.0);
    unretried < Some(HEALTHY) && failures::measured(profile, Leg::Client) < Some(HEALTHY)
}

/// The work on one plan.
struct PlanForecast<'a> {
    model: &'a ServiceModel<'a>,
    evidence: &'a Evidence<'a>,
    /// The expected outcomes, and the worst that the servers' rules allow. Limits go by the worst.
    outcomes: Vec<Outcomes>,
    worst: Vec<Outcomes>,
    growth: f64,
    is_today: bool,
}

impl PlanForecast<'_> {
    fn chains(&self) -> Chains<'_> {
        Chains { profile: self.model.profile, runs: &self.evidence.runs, outcomes: &self.outcomes }
    }

    /// Returns the replay that latency goes by, in which nothing fails.
    fn outgoing(&self, leg: &mut LegForecast, losses: &mut Vec<Loss>) -> Replays {
        let Evidence { runs, idle_times, leeway, figures, .. } = self.evidence;
        let (machines, speed) = (&self.model.machines, leg.scale * self.model.coverage.factor());
        let expected = workloads(runs, &self.outcomes, idle_times, machines);
        let worst = (self.worst != self.outcomes)
            .then(|| workloads(runs, &self.worst, idle_times, machines));
        let worst = worst.as_ref().unwrap_or(&expected);
        let breaking_speed = Workload::breaks_at(worst);
        let use_of_slots = breaking_speed.map_or(0.0, |it| speed / (it * leeway));
        let mut replays =
            Replays::new(runs, &expected, speed, use_of_slots >= 1.0 || *leeway == 1.0);

        // Of several programs, the one that can run out of slots is named.
        let mut limited = machines.resolvers.iter().filter(|it| it.outgoing.each.is_some());
        let machine = limited.next().unwrap_or(&machines.resolvers[0]);
        let (today, measured) = figures.upstream;
        let mut figures = replays.figures.anchored(today, measured);
        let together = if limited.count() + 1 == machines.resolvers.len() {
            resolvers_together(runs)
        } else {
            1
        };
        let limit = machine.outgoing.total().map(|total| total * together as u64);
        let most = [replays.figures, measured.unwrap_or_default()].map(|it| it.peak_open);
        figures.peak_open = limit.map_or(figures.peak_open, |it| {
            figures.peak_open.min((it as f64).max(most[0]).max(most[1]))
        });
        let breaks_at_growth = breaking_speed.map(|it| it * leeway * self.growth / speed);
        leg.connections = Connections {
            breaks_at_growth,
            ..Connections::new(Some(figures), machine.outgoing, together)
        };

        if let Some((setting, slots)) = machine.outgoing.setting.zip(machine.outgoing.total())
            && use_of_slots >= CLIFF.recip()
        {
            let collapsed =
                Replays::new(runs, worst, speed.max(breaking_speed.unwrap_or(speed)), true);
            let [low, estimate, high] = self.collapse(&collapsed);
            let is_sure = use_of_slots >= CLIFF
                && !machine.is_guessed
                && machine.outgoing.basis != LimitBasis::AtLeast;
            let shares = [
                if is_sure { low } else { 0.0 },
                if use_of_slots >= 1.0 { estimate } else { 0.0 },
                high,
            ];
            let cause = Cause::OutgoingSlots {
                program: machine.limits.program,
                setting,
                slots,
                is_cliff: use_of_slots < CLIFF,
            };
            // Today's failures are counted in the capture.
            losses.push(Loss { cause, shares: if self.is_today { [0.0; 3] } else { shares } });
        }
        if replays.first_failure.is_some() {
            replays = Replays::new(runs, &expected, speed, false);
        }
        replays
    }

    /// The lookups that fail in a collapse. The replay knows only today's exchanges, and so gives the
    /// least. In truth nothing that needs TCP is cached any more, and the resolver does not recover.
    fn collapse(&self, replays: &Replays) -> [f64; 3] {
        let (profile, chains) = (self.model.profile, self.chains());
        let failed = chains
            .share_with(|it| replays.fates[it.place.0][it.place.1].is_some_and(|it| it.has_failed));
        let from_then_on = replays.first_failure.map_or(1.0, |(run, step)| {
            let run = &self.evidence.runs.all[run];
            failures::share_from(
                profile,
                run.start.after(Duration::from_secs_f64(run.steps[step].asked.max(0.0))),
            )
        });
        let lookups = &self.evidence.service.lookups;
        let misses = ratio(
            lookups.misses.count(),
            lookups.misses.count().saturating_add(lookups.hits.count()),
        );
        let needing_tcp =
            chains.share_with(|it| it.step.layout.head.own_query && it.outcome.fallback);
        let estimate =
            (from_then_on * needing_tcp / misses.unwrap_or(1.0).max(1e-9)).min(from_then_on);
        [failed, estimate.max(failed), from_then_on.max(failed)]
    }

    fn incoming(&self, side: Leg, leg: &mut LegForecast, losses: &mut Vec<Loss>) {
        let Evidence { runs, clients, figures, .. } = self.evidence;
        let (clients, (today, measured)) = (&clients[side], figures[side]);
        let speed = leg.scale * self.model.coverage.factor();
        let figures =
            incoming_figures(clients, runs, &self.outcomes, leg, speed).anchored(today, measured);
        let (worst, room) =
            (clients.openings(runs, &self.worst), self.model.machines.on(side).incoming);
        let anchor = measured.map(|it| [today.peak_open, it.peak_open]);
        let breaks_at = |hold| {
            Some(
                clients.breaks_at(&worst, hold, anchor.filter(|_| hold.is_none()))? * self.growth
                    / speed,
            )
        };
        let longest = clients.longest_hold.filter(|_| measured.is_none() || !self.is_today);
        leg.connections = Connections {
            peak_open_at_most: longest
                .map(|hold| clients.peaks(&worst, speed, Some(hold)).peak_open.round() as u64),
            breaks_at_growth: breaks_at(None),
            may_break_at_growth: longest.and_then(|hold| breaks_at(Some(hold))),
            ..Connections::new(
                Some(figures),
                room,
                if side == Leg::Client { resolvers_together(runs) } else { 1 },
            )
        };
        let Some(slots) = leg.connections.limit.filter(|_| !self.is_today) else { return };
        if leg.connections.breaks_at_growth.is_some_and(|at| at <= self.growth)
            && room.basis != LimitBasis::AtLeast
        {
            let open = clients.peaks(&worst, speed, None).peak_open;
            let needed = anchor
                .map_or(open, |[model, seen]| anchored(open, model, seen))
                .max(slots as f64 + 1.0);
            // The kernel queues a few, so all may get through. At worst, none does while it is full.
            let over_tcp = leg.wire.tcp_exchanges / leg.wire.exchanges.max(1.0);
            let shares = [0.0, over_tcp * (1.0 - slots as f64 / needed), over_tcp];
            let cause = Cause::IncomingSlots {
                setting: room.setting,
                slots,
                needed: needed.round() as u64,
            };
            losses.push(Loss { cause, shares });
        }
    }

    /// Adds the causes that do not depend on the load. Returns the share of lookups that they add
    /// beside undeliverable answers: the estimate, and the most that is seen and not only possible.
    fn other_losses(&self, legs: &PerLeg<LegForecast>, losses: &mut Vec<Loss>) -> [f64; 2] {
        let (model, chains, mut added) = (self.model, self.chains(), Vec::new());
        let undeliverable = || chains.share_with(|it| it.outcome.undeliverable);
        let has_undeliverable = model.machines.asks_upstream && legs.upstream.undeliverable > 0;
        losses.extend(model.undeliverable(legs, has_undeliverable.then(undeliverable)));
        if model.machines.asks_upstream {
            let refused = chains.share_with(|it| {
                let is_new = it.outcome.fallback && !it.step.layout.head.delivery.is_fallback();
                is_new
                    && it.step.layout.head.own_query
                    && it.run.servers[it.step.server].traced.refuses_tcp
            });
            // The zone may have another server, which the capture does not tie to this one.
            added.push(Loss { cause: Cause::ServersWithoutTcp, shares: [0.0, refused, refused] });
            let limits = &model.machines.resolvers[0].limits;
            if let Some(bytes) = limits.bytes_per_lookup.value {
                let share = chains.share(|links| {
                    let upstream = links.filter(|it| it.step.layout.head.own_query);
                    upstream.map(|it| it.outcome.complete.count()).sum::<u64>() > bytes.into()
                });
                let (program, setting) = (limits.program, limits.bytes_per_lookup.setting);
                added.push(Loss {
                    cause: Cause::BytesPerLookup { program, setting, bytes },
                    shares: [0.0, share, share],
                });
            }
        }
        let (leg, transport) = (&legs[model.asked], &self.evidence.service.transport[model.asked]);
        let (exchanges, fallbacks) =
            (leg.exchanges as f64 / leg.scale, leg.tcp_fallbacks as f64 / leg.scale);
        let more = (fallbacks - model.today_fallbacks[model.asked] as f64).max(0.0);
        let has_tcp = transport.segments > 0 || model.profile.observed.responses_tcp > 0;
        let mut unseen = 0.0;
        if model.measured_failures().is_some() {
            let [today, more] =
                failures::clients_without_tcp(&transport.retries, has_tcp, more, exchanges);
            unseen = if has_tcp || today.shares[2] == 0.0 { 0.0 } else { more.shares[2] };
            let shares = std::array::from_fn(|end| today.shares[end] + more.shares[end]);
            losses.push(Loss { shares, ..today });
            let estimate = more.shares[1] + added.iter().map(|it| it.shares[1]).sum::<f64>();
            losses.extend(added);
            return [estimate, estimate.max(unseen)];
        }
        let estimate: f64 = added.iter().map(|it| it.shares[1]).sum();
        losses.extend(added);
        [estimate, estimate.max(unseen)]
    }

    fn latency(
        &self,
        replays: Option<&Replays>,
        cache: Option<CacheEffect>,
        verifying: f64,
    ) -> Latency {
        let (evidence, Some(latency)) = (self.evidence, &self.evidence.latency) else {
            return Latency::default();
        };
        match replays {
            _ if self.is_today => latency.today(),
            // What a plan does upstream cannot be seen from the clients' side.
            None => Latency::default(),
            Some(replays) => latency.under(
                &evidence.runs,
                &Change {
                    outcomes: [&evidence.outcomes, &self.outcomes],
                    replays: [&evidence.replays, replays],
                    verifying,
                    new_misses: cache.map_or(0.0, |it| it.new_misses),
                },
            ),
        }
    }
}
