//! Everything that one Profile says about a list of plans.

use std::collections::BTreeMap;
use std::sync::{Mutex, PoisonError};

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_profile::{Bytes, Leg, PerLeg, Profile};
use dnsgauge_software::SettingError;
use serde::Serialize;

use crate::adoption::{Adopters, Queue, Reach};
use crate::advice::decide;
use crate::assumptions::assumptions;
use crate::consequences::{Machines, Samples, ServiceModel, candidate_programs};
use crate::cpu::{self, BusySeconds, CpuModel, Prices, SignatureCosts};
use crate::forecast::{Forecaster, Sizes};
use crate::out_of_band::{RIVAL, about_key_sizes};
use crate::side_by_side::side_by_side;
use crate::size::{LegLayouts, Sending};
use crate::sweep::Sweeper;
use crate::{
    AdoptedZones, Asking, Basis, Coverage, Forecast, HostInUse, LimitInUse, LinkRate,
    ResolverSummary, ServerGroup, ServerRules, Settings, Sweep, Thresholds, Traffic, Vantage,
    Verifications, Warning, caveats, recognised_resolver,
};

/// Today's traffic, and what each plan would make of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Analysis {
    /// Counts of messages and records.
    pub observed: Observed,
    /// One forecast for each plan, in the order given.
    pub forecasts: Vec<Forecast>,
    /// The index of the forecast that a report begins with.
    #[serde(skip)]
    pub focus: Option<usize>,
    /// The traffic as it was captured, in the form of a forecast.
    pub today: Forecast,
    /// One plan at many values of a setting, if that was asked for.
    pub sweep: Option<Sweep>,
    /// What the resolver verified, if the capture is of one.
    #[serde(serialize_with = "Verifications::serialize_known")]
    pub verifications: Option<Verifications>,
    /// The server software by whose rules the answers are forecast.
    pub servers: Vec<ServerGroup>,
    /// Each captured resolver, the busiest first.
    pub resolvers: Vec<ResolverSummary>,
    /// The software's limits that the forecasts go by.
    pub limits: Vec<LimitInUse>,
    /// The machine that CPU shares are of.
    pub host: HostInUse,
    /// What was asked and answered.
    pub traffic: Traffic,
    /// The settings that the forecasts were made with.
    pub settings: Applied,
    /// Where the figures under each key come from. A longer key overrides a shorter one.
    pub basis: BTreeMap<&'static str, Basis>,
    /// What the forecasts take for granted.
    pub assumptions: Vec<String>,
    /// What makes the figures less certain.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// The counts of a Profile. Those of records are unknown if some were not stored, and statistics
/// count only messages.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Observed {
    pub queries: Option<u64>,
    pub responses: u64,
    pub responses_tcp: u64,
    pub responses_tc: Option<u64>,
    pub responses_with_rrsig: Option<u64>,
    pub rrsig_records: Option<u64>,
    pub dnskey_records: Option<u64>,
    pub response_bytes: Option<u64>,
}

impl Observed {
    fn of(profile: &Profile) -> Self {
        let (it, captured) =
            (profile.observed, |count| profile.inferred.is_none().then_some(count));
        let known = |count| captured(count).filter(|_| !profile.lacks_records());
        Self {
            queries: profile
                .inferred
                .as_ref()
                .is_none_or(|it| it.has_queries)
                .then_some(it.queries),
            responses: it.responses,
            responses_tcp: it.responses_tcp,
            responses_tc: captured(it.responses_tc),
            responses_with_rrsig: known(it.responses_with_rrsig),
            rrsig_records: known(it.rrsig_records),
            dnskey_records: known(it.dnskey_records),
            response_bytes: captured(it.response_bytes),
        }
    }
}

/// The settings that forecasts were made with.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Applied {
    /// The zones that change; all, if there are none.
    pub only: Vec<String>,
    /// The share of those that change, unless they all do.
    pub adoption: Option<AdoptedZones>,
    /// The UDP limit, if one was set.
    pub udp_limit: Option<Bytes>,
    /// How resolvers ask under the plans.
    #[serde(flatten)]
    pub asking: Asking,
    /// What verdicts go by.
    pub thresholds: Thresholds,
    /// The multiple of today's traffic that the plans meet.
    pub growth: f64,
    /// The bandwidth that was stated.
    pub link_bits_per_second: Option<LinkRate>,
}

impl Analysis {
    /// Forecasts each plan.
    pub fn new(profile: &Profile, plans: &[Plan], host: &Host, settings: &Settings) -> Self {
        let Settings { scope, thresholds, resolver, growth, .. } = *settings;
        let (coverage, profile) = Coverage::scale(profile, settings.sample_rate);
        let profile = &*profile;
        let traffic = Traffic::new(profile, coverage);
        let verifications =
            Verifications::with_coverage(profile, &coverage, resolver, &traffic.over_time);
        let if_inferred = verifications.as_ref().map(|_| &coverage);
        let resolvers =
            ResolverSummary::all(profile, resolver, settings.resolver_version, if_inferred);

        let resolver = resolver.or_else(|| recognised_resolver(profile));
        let servers = ServerRules::new(profile, settings, resolver);
        let groups = ServerGroup::all(profile, &servers);
        let machines = Machines::new(profile, settings, &groups);
        let ((sizes, messages_today), samples) = rayon::join(
            || {
                let of_leg = |leg| LegLayouts::new(profile, leg, &servers, &coverage);
                let layouts = PerLeg::from_fn(of_leg);
                let sizes = Sizes { profile, settings, coverage, servers, layouts };
                let messages = sizes.messages(&Plan::Current, scope.into(), Sending::default());
                (sizes, messages)
            },
            || Samples::new((profile, settings, coverage), &machines, servers),
        );
        let service = ServiceModel::new(
            (profile, settings, coverage),
            machines,
            (samples, &sizes.layouts.upstream),
            &messages_today.legs,
        );

        let machine = service.machines.on(Leg::Upstream);
        let slowness = Host::bundled("reference").and_then(|it| host.slowness(&it));
        let host = &host.preferring(machine.costs[0].library.name());
        let stated_threads = machine.limits.threads.is_stated.then_some(machine.threads.into());
        let cores =
            settings.cores.into_iter().chain(stated_threads).reduce(f64::min).unwrap_or(1.0);
        let prices = Mutex::new(Prices::new(host));
        let is_server = traffic.vantage == Vantage::Authoritative && coverage.shows(Leg::Upstream);
        let stated_fallback = host.stated_tcp_fallback();
        let has_cpu = verifications.is_some() || is_server;
        let seconds = has_cpu.then(|| BusySeconds::new(profile, verifications.as_ref()));
        let cpu = seconds.as_ref().map(|seconds| CpuModel {
            profile,
            seconds,
            machines: &service.machines,
            signatures: verifications.as_ref().map(|today| SignatureCosts {
                profile,
                today,
                prices: &prices,
                reach: scope.into(),
            }),
            stated_fallback: stated_fallback.map(|cost| cost.seconds),
            slowness: slowness.unwrap_or(1.0),
            cores,
            are_cores_each: settings.cores.is_none(),
            is_assumed: settings.cores.is_none() && !settings.is_host_stated,
        });
        let udp_limit = settings.udp_limit.or_else(|| service.machines.stated_udp_limit(profile));
        let (is_minimal, asking) = (machine.limits.minimal_responses.value, settings.asking);
        let forecaster = Forecaster {
            sizes: &sizes,
            service: &service,
            cpu,
            verifications: verifications.as_ref(),
            sending: Sending { udp_limit, is_minimal, asking, skips_remedies: false },
            has_signatures: scope.has_signatures(profile),
            reach: scope.into(),
            growth,
            vantage: traffic.vantage,
        };
        let (today, queue) = rayon::join(
            || forecaster.today(&messages_today),
            || Queue::if_needed(profile, settings),
        );
        // The plans need the memory of its outcomes.
        drop(messages_today);
        let adopters = Adopters::if_some(profile, queue.as_ref(), settings.adoption.share);
        let forecaster = forecaster.within(Reach::stated(settings, adopters.as_ref()));
        let planned = service.with_connections(asking.connections);
        let forecaster = Forecaster { service: &planned, ..forecaster };
        let focus = Self::focus(plans);
        let decide = |(index, plan)| decide(forecaster, plan, &today, Some(index) == focus);
        let mut forecasts = side_by_side(plans.iter().enumerate(), decide);
        let rival = Self::rival(plans).filter(|_| forecaster.has_signatures);
        if let Some(rival) = rival.as_ref().map(|rival| forecaster.forecast(rival, &today)) {
            forecasts.iter_mut().zip(plans).for_each(|(it, plan)| it.compare_with(plan, &rival));
        }
        for (it, plan) in forecasts.iter_mut().zip(plans) {
            let other = |plan: &Plan| forecaster.forecast(plan, &today);
            it.ladders =
                crate::LadderUse::new((profile, forecaster.reach.scope), (plan, it), other);
        }
        let sweep = settings.sweep.as_ref().map(|&(axis, ref plan)| {
            let stated = forecasts.iter().zip(plans).find(|it| it.1 == plan).map(|it| it.0);
            let sending = Sending { skips_remedies: true, ..forecaster.sending };
            Sweeper {
                axis,
                plan,
                forecaster: Forecaster { sending, ..forecaster },
                queue: queue.as_ref(),
                today: &today,
                messages: Default::default(),
                outcomes: Default::default(),
                any_share: Default::default(),
            }
            .run(stated)
        });
        let adoption = queue.as_ref().map(|it| it.summary(settings.adoption.share));
        let hidden_slips = sizes.layouts.upstream.unproven_slips();

        let prices = prices.lock().unwrap_or_else(PoisonError::into_inner);
        let cpu_warnings = match &verifications {
            Some(today) => {
                [cpu::caveats::about_inference(profile, today), cpu::caveats::about_prices(&prices)]
                    .concat()
            }
            None => Vec::from_iter(cpu::caveats::about_absence(profile, &traffic)),
        };
        let host = HostInUse {
            tcp_fallback: stated_fallback,
            software: has_cpu.then_some(machine.limits.program),
            software_cost_factor: slowness.filter(|_| has_cpu),
            ..HostInUse::new(&prices, cores)
        };
        let levels = [(scope.root, "root"), (scope.tld, "tld")].into_iter().filter(|level| level.0);
        let chosen = profile.chosen_zones.iter().filter(|_| scope.chosen).map(ToString::to_string);
        let only = levels.map(|level| level.1.into()).chain(chosen).collect();
        let mut analysis = Self {
            observed: Observed::of(profile),
            forecasts,
            focus,
            today,
            sweep,
            verifications: verifications.clone(),
            servers: groups,
            resolvers,
            limits: Vec::new(),
            host,
            traffic,
            settings: Applied {
                only,
                adoption: adoption.filter(|it| it.adoption.share < 1.0),
                udp_limit,
                asking,
                thresholds,
                growth,
                link_bits_per_second: settings.link,
            },
            basis: BTreeMap::from(BASIS),
            assumptions: Vec::new(),
            warnings: Vec::new(),
        };
        analysis.basis.extend(settings.sweep.as_ref().map(|_| ("sweep", Basis::Inferred)));
        if coverage.sample_rate.is_some() {
            analysis.basis.extend([("today", Basis::Estimated), ("traffic", Basis::Estimated)]);
        }
        let (groups, legs) = (&analysis.servers[..], analysis.legs());
        analysis.limits = service.limits(&legs);
        analysis.basis.extend(service.basis());
        analysis.basis.extend(profile.inferred.iter().flat_map(|_| crate::Statistics::BASIS));
        let applied = &Settings { udp_limit, ..settings.clone() };
        analysis.assumptions =
            assumptions(profile, plans, applied, (groups, &legs), &analysis.host);
        analysis.assumptions.extend(service.assumptions());
        analysis.assumptions.extend(asking.assumption(service.machines.asks_upstream));
        analysis.assumptions.extend(settings.configuration.notes());
        analysis.warnings = [
            caveats::about_traffic(profile, scope),
            caveats::about_plans(plans),
            crate::about_ladders(profile, plans, scope),
            Vec::from_iter(coverage.warning()),
            cpu::caveats::about_fleet(profile, &analysis.resolvers),
            caveats::about_servers(profile, groups, settings, hidden_slips),
            analysis.forecasts.iter().filter_map(caveats::about_new_drops).collect(),
            cpu_warnings,
            service.warnings(),
            plans.iter().filter_map(about_key_sizes).collect(),
            analysis
                .forecasts
                .iter()
                .filter_map(|it| it.key_fetches.as_ref()?.warning(&it.plan))
                .collect(),
        ]
        .concat();
        analysis
    }

    /// Fails if the stated configuration is of other software than the capture.
    pub fn check(profile: &Profile, settings: &Settings) -> Result<(), SettingError> {
        if settings.configuration.programs().is_empty() || profile.observed.responses == 0 {
            return Ok(());
        }
        let resolver = settings.resolver.or_else(|| recognised_resolver(profile));
        let groups = ServerGroup::all(profile, &ServerRules::new(profile, settings, resolver));
        settings.configuration.check(&candidate_programs(profile, settings, &groups))
    }

    /// The plan that matters: ML-DSA-44 if it is among several, and otherwise the first that changes
    /// anything.
    pub fn focus(plans: &[Plan]) -> Option<usize> {
        let usual = plans.iter().position(|plan| plan.to_string() == "mldsa44");
        let first = plans.iter().position(|plan| *plan != Plan::Current);
        usual.or(first).or((!plans.is_empty()).then_some(0))
    }

    /// The plan that those with keys out of band are compared with, if there are any.
    pub fn rival(plans: &[Plan]) -> Option<Plan> {
        let is_needed = plans.iter().any(Plan::has_keys_out_of_band);
        is_needed.then(|| Plan::parse(RIVAL, &Catalogue::builtin()).ok())?
    }

    /// The legs that have exchanges, and whose responses were captured.
    pub fn legs(&self) -> Vec<Leg> {
        let has_only_queries = self.traffic.coverage.has_only_queries;
        let is_known = |&leg: &Leg| self.today.legs[leg].exchanges > 0 && !has_only_queries[leg];
        Leg::ALL.into_iter().filter(is_known).collect()
    }
}

const BASIS: [(&str, Basis); 27] = [
    ("today.breaks_at_growth", Basis::Inferred),
    ("today.first_limit", Basis::Inferred),
    ("today.safety", Basis::Inferred),
    ("today.cache", Basis::Inferred),
    ("today.failures.causes", Basis::Inferred),
    ("today.failures.cold_start", Basis::Inferred),
    ("today.link_share", Basis::Estimated),
    ("observed", Basis::Measured),
    ("today", Basis::Measured),
    ("today.upstream.remedies", Basis::Inferred),
    ("today.client.remedies", Basis::Inferred),
    ("today.verifications", Basis::Inferred),
    ("today.cpu", Basis::Inferred),
    ("verifications", Basis::Inferred),
    ("servers", Basis::Inferred),
    ("resolvers", Basis::Inferred),
    ("traffic.vantage", Basis::Inferred),
    ("traffic.servers", Basis::Inferred),
    ("traffic", Basis::Measured),
    ("traffic.resolver_in_view", Basis::Inferred),
    ("traffic.cache.hit_ratio", Basis::Inferred),
    ("traffic.over_time.cache_hit_ratio", Basis::Inferred),
    ("traffic.upstream.names", Basis::Estimated),
    ("traffic.client.names", Basis::Estimated),
    ("traffic.upstream.ttls", Basis::Estimated),
    ("traffic.client.ttls", Basis::Estimated),
    ("forecasts", Basis::Inferred),
];
