//! Everything that one Profile says about a list of plans.

use std::collections::BTreeMap;

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_profile::{Bytes, Leg, PerLeg, Profile};
use rayon::prelude::*;
use serde::Serialize;

use crate::assumptions::assumptions;
use crate::cpu::{self, CpuModel, Prices};
use crate::forecast::Forecaster;
use crate::out_of_band::{RIVAL, about_key_sizes};
use crate::size::LegLayouts;
use crate::{
    Basis, Coverage, Forecast, HostInUse, ResolverSummary, ServerGroup, ServerRules, Settings,
    Thresholds, Traffic, Verifications, Warning, caveats, recognised_resolver,
};

/// Today's traffic, and what each plan would make of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Analysis {
    /// Counts of messages and records.
    pub observed: Observed,
    /// One forecast for each plan, in the order given.
    pub forecasts: Vec<Forecast>,
    /// The traffic as it was captured, in the form of a forecast.
    pub today: Forecast,
    /// What the resolver verified, if the capture is of one.
    #[serde(serialize_with = "Verifications::serialize_known")]
    pub verifications: Option<Verifications>,
    /// The server software by whose rules the answers are forecast.
    pub servers: Vec<ServerGroup>,
    /// Each captured resolver, the busiest first.
    pub resolvers: Vec<ResolverSummary>,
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

/// The counts of a Profile. Those of records are unknown if some were not stored.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[allow(missing_docs)]
pub struct Observed {
    pub queries: u64,
    pub responses: u64,
    pub responses_tcp: u64,
    pub responses_tc: u64,
    pub responses_with_rrsig: Option<u64>,
    pub rrsig_records: Option<u64>,
    pub dnskey_records: Option<u64>,
    pub response_bytes: u64,
}

impl Observed {
    fn of(profile: &Profile) -> Self {
        let (it, known) = (profile.observed, |count| (!profile.lacks_records()).then_some(count));
        Self {
            queries: it.queries,
            responses: it.responses,
            responses_tcp: it.responses_tcp,
            responses_tc: it.responses_tc,
            responses_with_rrsig: known(it.responses_with_rrsig),
            rrsig_records: known(it.rrsig_records),
            dnskey_records: known(it.dnskey_records),
            response_bytes: it.response_bytes,
        }
    }
}

/// The settings that forecasts were made with.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Applied {
    /// The zones that change; all, if there are none.
    pub only: Vec<String>,
    /// The UDP limit, if one was set.
    pub udp_limit: Option<Bytes>,
    /// What verdicts go by.
    pub thresholds: Thresholds,
}

impl Analysis {
    /// Forecasts each plan.
    pub fn new(profile: &Profile, plans: &[Plan], host: &Host, settings: &Settings) -> Self {
        let Settings { scope, udp_limit, thresholds, resolver, cores, .. } = *settings;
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
        let forecaster = Forecaster {
            profile,
            settings,
            coverage,
            servers,
            layouts: PerLeg::from_fn(|leg| LegLayouts::new(profile, leg, &servers)),
            verifications: verifications.as_ref(),
            has_signatures: scope.has_signatures(profile),
        };
        let mut cpu_model = verifications.as_ref().map(|today| CpuModel {
            profile,
            today,
            prices: Prices::new(host),
            cores,
            scope,
        });
        let mut finish = |(plan, legs)| forecaster.finish(plan, legs, &mut cpu_model);
        let sized = |plan| (plan, forecaster.legs(plan, udp_limit));
        let sizes: Vec<_> = plans.par_iter().map(sized).collect();
        let mut forecasts = Vec::from_iter(sizes.into_iter().map(&mut finish));
        let rival = Self::rival(plans).filter(|_| forecaster.has_signatures);
        if let Some(rival) = rival.as_ref().map(|rival| finish(sized(rival))) {
            forecasts.iter_mut().zip(plans).for_each(|(it, plan)| it.compare_with(plan, &rival));
        }
        let today = finish((&Plan::Current, forecaster.legs(&Plan::Current, None)));
        let hidden_slips = forecaster.layouts.upstream.hidden_slips;

        let mut cpu_warnings = match &cpu_model {
            Some(model) => [
                cpu::caveats::about_inference(profile, model.today),
                cpu::caveats::about_prices(&model.prices),
            ]
            .concat(),
            None => Vec::from_iter(cpu::caveats::about_absence(profile, &traffic)),
        };
        if forecasts.iter().chain([&today]).any(|forecast| forecast.cpu.is_lower_bound) {
            cpu_warnings.push(Warning::MissingFallbackCost { host: host.name.clone() });
        }
        let host =
            HostInUse::new(&cpu_model.map_or_else(|| Prices::new(host), |it| it.prices), cores);
        let levels = [(scope.root, "root"), (scope.tld, "tld")].into_iter().filter(|level| level.0);
        let chosen = profile.chosen_zones.iter().filter(|_| scope.chosen).map(ToString::to_string);
        let only = levels.map(|level| level.1.into()).chain(chosen).collect();
        let mut analysis = Self {
            observed: Observed::of(profile),
            forecasts,
            today,
            verifications,
            servers: ServerGroup::all(profile, &servers),
            resolvers,
            host,
            traffic,
            settings: Applied { only, udp_limit, thresholds },
            basis: BTreeMap::from(BASIS),
            assumptions: Vec::new(),
            warnings: Vec::new(),
        };
        if coverage.sample_rate.is_some() {
            analysis.basis.extend([("today", Basis::Estimated), ("traffic", Basis::Estimated)]);
        }
        let (groups, has_cpu) = (&analysis.servers[..], analysis.verifications.is_some());
        analysis.assumptions =
            assumptions(profile, plans, settings, (groups, &analysis.legs()), has_cpu);
        analysis.warnings = [
            caveats::about_traffic(profile, scope),
            caveats::about_plans(plans),
            Vec::from_iter(coverage.warning()),
            cpu::caveats::about_fleet(profile, &analysis.resolvers),
            caveats::about_servers(profile, groups, settings, hidden_slips),
            cpu_warnings,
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

const BASIS: [(&str, Basis); 20] = [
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
