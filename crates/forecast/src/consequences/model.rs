//! Learns from today's traffic what all plans share, and forecasts each plan's consequences.

use std::sync::Arc;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Leg, PerLeg, Profile};
use dnsgauge_software::{Change, Program};

use super::evidence::{Evidence, Samples};
use super::failures::{self, Loss};
use super::machines::{LimitBasis, Machines};
use super::plan::PlanForecast;
use super::reusable::Reusable;
use super::{CacheUse, Cause, ColdStart, Connections, Failures, Latency};
use crate::size::LegLayouts;
use crate::{Coverage, LegForecast, Persistence, Settings, SizeModel, Vantage};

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
    /// Whether a Profile of version 1 is part of the traffic, and whether that hides what the plan
    /// does to connections.
    pub lacks_evidence: bool,
    pub is_unknown: bool,
    /// Whether the plan acts on a resolver whose own queries were not captured.
    pub lacks_upstream: bool,
}

/// What the consequences of all plans are worked out from.
#[derive(Clone)]
pub(crate) struct ServiceModel<'a> {
    pub(super) profile: &'a Profile,
    settings: &'a Settings,
    pub(super) coverage: Coverage,
    pub machines: Machines,
    /// The leg on which clients ask.
    pub(super) asked: Leg,
    pub(super) today_fallbacks: PerLeg<u64>,
    /// None if a Profile of version 1 is part of the traffic.
    pub(super) evidence: Option<Arc<Evidence<'a>>>,
}

impl<'a> ServiceModel<'a> {
    /// `today` has the legs as they were captured.
    pub fn new(
        (profile, settings, coverage): (&'a Profile, &'a Settings, Coverage),
        mut machines: Machines,
        (samples, upstream): (Option<Samples<'a>>, &'a LegLayouts<'a>),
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
        let evidence = samples.map(|samples| {
            Arc::new(Evidence::new((profile, coverage), samples, &mut machines, upstream, today))
        });
        let today_fallbacks = PerLeg::from_fn(|leg| today[leg].tcp_fallbacks);
        Self { profile, settings, coverage, machines, asked, today_fallbacks, evidence }
    }

    /// The same service with one limit of a program changed. What is known of today stays.
    pub fn with_change(&self, program: Program, change: Change) -> Self {
        let mut changed = self.clone();
        changed.machines.change(program, change);
        changed
    }

    /// The same service with other connections to servers.
    pub fn with_connections(&self, persistence: Option<Persistence>) -> Self {
        let mut changed = self.clone();
        changed.machines.persistence = persistence;
        changed
    }

    /// Scales the legs for growth and for further misses, and gives them their connections and
    /// packets. `verifying` is the time that the plan adds to verifying each signed answer.
    pub fn forecast(
        &self,
        (plan, mut sizes, growth): (&Plan, SizeModel<'_>, f64),
        is_today: bool,
        (legs, reusable): (&mut PerLeg<LegForecast>, &Reusable),
        verifying: f64,
    ) -> Consequences {
        let lacks_upstream = !matches!(plan, Plan::Current | Plan::Unsigned)
            && Vantage::of(self.profile) == Vantage::Clients;
        let measured = self.measured_failures().filter(|_| !lacks_upstream);
        let Some(evidence) = &self.evidence else {
            Leg::ALL.into_iter().for_each(|leg| legs[leg].grow(growth, 1.0));
            let adds = |leg: Leg| legs[leg].tcp_fallbacks_range[1] > self.today_fallbacks[leg];
            let is_unknown = Leg::ALL.into_iter().any(adds);
            let measured = measured.filter(|_| !is_unknown);
            let losses = Vec::from_iter(self.undeliverable(legs, None));
            let failures = Failures::new(measured, &losses, ColdStart::default());
            return Consequences {
                failures,
                lacks_evidence: true,
                is_unknown,
                lacks_upstream,
                ..Consequences::default()
            };
        };
        let cold_start = evidence.cold_start.as_ref().map(|it| {
            it.forecast((&legs.upstream, &mut sizes, &reusable.any_share()), &self.machines, growth)
        });
        let cache = *reusable.cache.get_or_init(|| {
            Some(evidence.cache.as_ref()?.forecast((plan, sizes.reach), &self.machines, is_today))
        });
        let refetches = cache.and_then(|it| it.summary.exchanges_factor).unwrap_or(1.0);
        legs.upstream.grow(growth, refetches);
        legs.upstream.widen(cache.map_or(1.0, |it| it.factor_at_most / refetches));
        legs.client.grow(growth, 1.0);

        let (outcomes, worst) = reusable.outcomes(&evidence.runs, &mut sizes);
        let forecast = PlanForecast { model: self, evidence, outcomes, worst, growth, is_today };
        let mut losses = Vec::new();
        let replays =
            self.machines.asks_upstream.then(|| forecast.outgoing(&mut legs.upstream, &mut losses));
        for leg in Leg::ALL.into_iter().filter(|&leg| leg == Leg::Client || replays.is_none()) {
            forecast.incoming(leg, &mut legs[leg], &mut losses);
        }
        let is_over_limit = losses.iter().any(|loss| loss.shares[1] > 0.0);
        let collapse = losses.iter().find(|it| matches!(it.cause, Cause::OutgoingSlots { .. }));
        let cold_start = cold_start.map(|it| {
            let shares = collapse.map_or([0.0; 3], |it| it.shares);
            it.at_least(legs.upstream.connections.breaks_at_growth, shares)
        });
        if collapse.is_none() {
            losses.extend(self.cold_start_loss(cold_start));
        }
        let mut added_failures = forecast.other_losses(legs, &mut losses);
        if evidence.has_collapsed {
            // Those that were measured are the failures of this collapse.
            let is_collapse = |it: &&mut Loss| matches!(it.cause, Cause::OutgoingSlots { .. });
            losses.iter_mut().filter(is_collapse).for_each(|it| it.shares[..2].fill(0.0));
            added_failures = added_failures.map(|it| it.max(measured.unwrap_or(0.0)));
        }
        let latency = forecast.latency(replays.as_ref(), cache, verifying);
        Consequences {
            latency: Latency {
                is_lower_bound: latency.mean.is_some()
                    && !is_today
                    && (is_over_limit || plan.has_keys_out_of_band()),
                ..latency
            },
            failures: Failures::new(measured, &losses, cold_start.unwrap_or_default()),
            cache: cache.map(|it| it.summary).unwrap_or_default(),
            added_failures,
            peak_bits_per_second: self.add_packets(evidence, legs),
            lacks_upstream,
            ..Consequences::default()
        }
    }

    /// The slots for asking servers that each thread should have. `upstream` is that leg before its
    /// consequences, and with them.
    pub fn slots_needed(
        &self,
        (mut sizes, growth): (SizeModel<'_>, f64),
        upstream: [&LegForecast; 2],
        reusable: &Reusable,
    ) -> Option<u32> {
        let evidence = self.evidence.as_deref()?;
        let to_start = evidence.cold_start.as_ref().and_then(|it| {
            it.slots_needed(
                (upstream[0], &mut sizes, &reusable.any_share()),
                &self.machines,
                growth,
            )
        });
        let (outcomes, worst) = reusable.outcomes(&evidence.runs, &mut sizes);
        PlanForecast { model: self, evidence, outcomes, worst, growth, is_today: false }
            .slots_needed(upstream[1], to_start)
    }

    /// Whether the resolver has collapsed in the capture.
    pub fn has_collapsed(&self) -> bool {
        self.evidence.as_ref().is_some_and(|it| it.has_collapsed)
    }

    pub(super) fn measured_failures(&self) -> Option<f64> {
        let is_shown = self.coverage.gap.is_none() && self.coverage.sample_rate.is_none();
        failures::measured(self.profile, self.asked)
            .filter(|_| is_shown && !self.coverage.is_inferred)
    }

    pub(super) fn undeliverable(
        &self,
        legs: &PerLeg<LegForecast>,
        of_chains: Option<f64>,
    ) -> Option<Loss> {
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
