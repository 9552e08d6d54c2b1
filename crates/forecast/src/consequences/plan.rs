//! The connections, the failures and the latency of one plan.

use std::time::Duration;

use dnsgauge_profile::{Delivery, Leg, PerLeg};

use super::cache::CacheEffect;
use super::connections::anchored;
use super::evidence::Evidence;
use super::failures::{self, Chains, Link, Loss};
use super::latency::Change;
use super::machines::LimitBasis;
use super::model::ServiceModel;
use super::outgoing::{Replays, Workload};
use super::runs::Outcomes;
use super::{Cause, Connections, Latency};
use crate::advice::{MOST_SPARE, ROOM, round_counts};
use crate::{LegForecast, ratio};

/// Within this factor of the traffic at which a resolver collapses, chance decides whether it does.
const CLIFF: f64 = 1.25;

/// The work on one plan.
pub(super) struct PlanForecast<'a> {
    pub model: &'a ServiceModel<'a>,
    pub evidence: &'a Evidence<'a>,
    /// The expected outcomes, and the worst that the servers' rules allow. Limits go by the worst.
    pub outcomes: &'a [Outcomes],
    pub worst: &'a [Outcomes],
    pub growth: f64,
    pub is_today: bool,
}

impl PlanForecast<'_> {
    fn chains(&self) -> Chains<'_> {
        Chains { profile: self.model.profile, runs: &self.evidence.runs, outcomes: self.outcomes }
    }

    /// Returns the replay that latency goes by, in which nothing fails.
    pub fn outgoing(&self, leg: &mut LegForecast, losses: &mut Vec<Loss>) -> Replays {
        let Evidence { runs, leeway, figures, has_spare_slots, .. } = self.evidence;
        let (machines, speed) = (&self.model.machines, leg.scale * self.model.coverage.factor());
        let expected = Workload::of_all(runs, self.outcomes, machines);
        let worst =
            (self.worst != self.outcomes).then(|| Workload::of_all(runs, self.worst, machines));
        let worst = worst.as_ref().unwrap_or(&expected);
        let breaking_speed = Workload::breaks_at(worst);
        let use_of_slots = breaking_speed.map_or(0.0, |it| speed / (it * leeway));
        // A limit that is only known to lie above today's peak must not cut the plan's down to that.
        let is_capped =
            !has_spare_slots || machines.resolvers[0].outgoing.basis == LimitBasis::Stated;
        let has_limits = is_capped && (use_of_slots >= 1.0 || *leeway == 1.0);
        let mut replays = Replays::new(runs, &expected, speed, has_limits);

        // Of several programs, the one that can run out of slots is named.
        let mut limited = machines.resolvers.iter().filter(|it| it.outgoing.each.is_some());
        let machine = limited.next().unwrap_or(&machines.resolvers[0]);
        let (today, measured) = figures.upstream;
        let together = if limited.count() + 1 == machines.resolvers.len() {
            runs.resolvers_together()
        } else {
            1
        };
        let limit = machine
            .outgoing
            .total()
            .filter(|_| is_capped)
            .map(|total| total.saturating_mul(together as u64));
        let mut figures = replays.figures.beyond(limit, today).anchored(today, measured);
        // In a collapse, connections are dropped faster than their handshakes end, and so pile up.
        let piled = if use_of_slots >= 1.0 { replays.figures.peak_open } else { 0.0 };
        let most = piled.max(measured.unwrap_or_default().peak_open);
        figures.peak_open =
            limit.map_or(figures.peak_open, |it| figures.peak_open.min((it as f64).max(most)));
        let breaks_at_growth = breaking_speed.map(|it| it * leeway * self.growth / speed);
        leg.connections = Connections::new(Some(figures), machine.outgoing, together)
            .breaking_at(breaks_at_growth, CLIFF);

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
            let (program, is_cliff) = (machine.limits.program, use_of_slots < CLIFF);
            let cause = match slots {
                0 => Cause::NoTcp { program, setting },
                _ => Cause::OutgoingSlots { program, setting, slots, is_cliff },
            };
            // Today's failures are counted in the capture.
            losses.push(Loss { cause, shares: if self.is_today { [0.0; 3] } else { shares } });
        }
        if replays.first_failure.is_some() {
            replays = Replays::new(runs, &expected, speed, false);
        }
        replays
    }

    /// The slots that leave room for twice the traffic, and for a start. `to_start` get that through.
    pub fn slots_needed(&self, leg: &LegForecast, to_start: Option<u32>) -> Option<u32> {
        let Evidence { runs, leeway, .. } = self.evidence;
        let machines = &self.model.machines;
        let workloads = Workload::of_all(runs, self.worst, machines);
        let speed = leg.scale * self.model.coverage.factor() / leeway;
        let ample = Workload::least_slots(&workloads, ROOM * speed).max(to_start)?;
        if leg.connections.breaks_at_growth.is_none_or(|at| at > self.growth) {
            return Some(ample);
        }
        // Each slot takes a socket and memory, so the advice stays near what ends the collapse.
        let most = MOST_SPARE * Workload::least_slots(&workloads, speed)?;
        round_counts().take_while(|&count| count <= ample.min(most)).last()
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
        // Lookups that need TCP fail at once. Other signed ones fail if their keys are not cached,
        // which is taken to be so for half of them.
        let upstream =
            |test: fn(&Link<'_>) -> bool| chains.share_with(|it| it.step.is_outgoing && test(it));
        let lacks_keys =
            chains.share_with(|it| it.outcome.needs_tcp() && it.step.keys_of.is_some()) > 0.0;
        let needing_tcp = upstream(|it| it.outcome.needs_tcp());
        let signed =
            if lacks_keys { upstream(|it| it.step.layout.is_dnssec()) } else { needing_tcp };
        let estimate = from_then_on
            * ((needing_tcp + signed) / 2.0 / misses.unwrap_or(1.0).max(1e-9)).min(1.0);
        // Resolvers of other software carry on.
        let affected = self.model.machines.share_that_can_collapse();
        [failed, (estimate * affected).max(failed), (from_then_on * affected).max(failed)]
    }

    pub fn incoming(&self, side: Leg, leg: &mut LegForecast, losses: &mut Vec<Loss>) {
        let Evidence { runs, clients, figures, .. } = self.evidence;
        let (clients, (today, measured)) =
            (clients[side].at(self.model.machines.on(side)), figures[side]);
        let speed = leg.scale * self.model.coverage.factor();
        let figures = clients.figures(runs, self.outcomes, leg, speed).anchored(today, measured);
        let (worst, room) =
            (clients.openings(runs, self.worst), self.model.machines.on(side).incoming);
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
            may_break_at_growth: longest.and_then(|hold| breaks_at(Some(hold))),
            ..Connections::new(
                Some(figures),
                room,
                if side == Leg::Client { runs.resolvers_together() } else { 1 },
            )
        }
        .breaking_at(breaks_at(None), clients.chance());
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
    pub fn other_losses(&self, legs: &PerLeg<LegForecast>, losses: &mut Vec<Loss>) -> [f64; 2] {
        let (model, chains, mut added) = (self.model, self.chains(), Vec::new());
        let undeliverable = || chains.share_with(|it| it.outcome.undeliverable);
        let has_undeliverable = model.machines.asks_upstream && legs.upstream.undeliverable > 0;
        losses.extend(model.undeliverable(legs, has_undeliverable.then(undeliverable)));
        if model.machines.asks_upstream {
            let refused = chains.share_with(|it| {
                it.step.is_outgoing
                    && it.run.servers[it.step.server].traced.refuses_tcp
                    && it.outcome.needs_tcp()
                    && it.step.layout.head.delivery == Delivery::Udp
            });
            // The zone may have another server, which the capture does not tie to this one.
            added.push(Loss { cause: Cause::ServersWithoutTcp, shares: [0.0, refused, refused] });
            let limits = &model.machines.resolvers[0].limits;
            if let Some(bytes) = limits.bytes_per_lookup.value {
                let share = chains.share(|links| {
                    let upstream = links.filter(|it| it.step.is_outgoing);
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
        let [today, more] =
            failures::clients_without_tcp(&transport.retries, has_tcp, more, exchanges);
        let upstream: f64 = added.iter().map(|it| it.shares[1]).sum();
        losses.extend(added);
        // In a part of the traffic, a retry may simply be missing.
        if model.measured_failures().is_none() {
            return [upstream; 2];
        }
        let unseen = if has_tcp || today.shares[2] == 0.0 { 0.0 } else { more.shares[2] };
        let shares = std::array::from_fn(|end| today.shares[end] + more.shares[end]);
        losses.push(Loss { shares, ..today });
        [upstream + more.shares[1], upstream + more.shares[1].max(unseen)]
    }

    pub fn latency(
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
                    outcomes: [&evidence.outcomes, self.outcomes],
                    replays: [&evidence.replays, replays],
                    verifying,
                    refetches: cache.map(|it| it.refetches).unwrap_or_default(),
                },
            ),
        }
    }
}
