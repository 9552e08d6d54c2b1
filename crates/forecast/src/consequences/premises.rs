//! What the consequences rest on: limits, assumptions, and what the capture does not show.

use dnsgauge_profile::{Leg, PerLeg};

use super::cache::CacheModel;
use super::latency::LatencyModel;
use super::machines::{LimitBasis, LimitInUse};
use super::model::ServiceModel;
use super::runs::ASSUMED_ROUND_TRIP;
use crate::{Basis, Warning};

impl ServiceModel<'_> {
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
            let idle = limits.reuse.filter(|_| self.machines.asks_upstream).map(|it| it.max_idle);
            let idle = idle.filter(|it| it.value.is_some());
            // Threads matter where they multiply a limit, or were stated in place of the cores.
            let threads = limits.threads.value.filter(|_| {
                limits.threads.is_stated || limits.incoming.is_per_thread || idle.is_some()
            });
            let basis = stated_or(limits.threads.is_stated, LimitBasis::Default);
            let mut own = vec![machine.row(limits.threads.setting, threads.map(u64::from), basis)];
            let outgoing = Some(machine.outgoing).filter(|_| self.machines.asks_upstream);
            let rooms = outgoing.into_iter().chain([machine.incoming]);
            own.extend(rooms.map(|it| machine.row(it.setting, it.each.map(u64::from), it.basis)));
            let cache =
                self.evidence.as_ref().and_then(|it| it.cache.as_ref()?.limit(limits.program));
            own.extend(
                cache.map(|(bytes, basis)| machine.row(limits.cache_bytes.setting, bytes, basis)),
            );
            own.extend(
                [limits.largest_cache_entry, limits.bytes_per_lookup].into_iter().chain(idle).map(
                    |it| {
                        machine.row(
                            it.setting,
                            it.value.map(u64::from),
                            stated_or(it.is_stated, LimitBasis::Default),
                        )
                    },
                ),
            );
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
            upstream: (
                ["today.upstream.connections", "today.upstream.packets"],
                [
                    "today.upstream.packets_per_second",
                    "today.upstream.bits_per_second",
                    "today.upstream.connections.breaks_at_growth",
                    "today.upstream.connections.breaks_at_growth_range",
                ],
            ),
            client: (
                ["today.client.connections", "today.client.packets"],
                [
                    "today.client.packets_per_second",
                    "today.client.bits_per_second",
                    "today.client.connections.breaks_at_growth",
                    "today.client.connections.breaks_at_growth_range",
                ],
            ),
        };
        let of_leg = |leg: Leg| {
            let is_measured = self.evidence.as_ref().is_some_and(|it| it.figures[leg].1.is_some());
            let (measurable, always_inferred) = keys[leg];
            measurable.into_iter().filter(move |_| !is_measured).chain(always_inferred)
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
                Warning::RoundTripsAssumed { seconds: ASSUMED_ROUND_TRIP },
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
                "The input leaves the software open, so limits and costs are those of {}, which \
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
                Leg::Upstream => "The input shows too few connections, so each is taken to last 0.1 s, and at \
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
}
