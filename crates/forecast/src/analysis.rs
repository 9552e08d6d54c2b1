//! Everything that one Profile says about a list of plans.

use std::collections::BTreeMap;

use dnsgauge_algorithms::{Catalogue, Host, Plan};
use dnsgauge_profile::{Bytes, Leg, PerLeg, Profile};
use rayon::prelude::*;
use serde::ser::{Error as _, SerializeMap as _};
use serde::{Serialize, Serializer};
use serde_json::Value;

use crate::assumptions::assumptions;
use crate::confidence::Evidence;
use crate::cpu::{self, CpuModel, OtherWork, Prices};
use crate::keys::{RIVAL, about_key_cache, about_key_sizes};
use crate::size::LegShapes;
use crate::{
    Basis, Comparison, Coverage, Cpu, HostInUse, Judgement, KeyFetches, LegForecast,
    ResolverSummary, ServerGroup, ServerRules, Settings, SizeModel, Thresholds, Traffic,
    Verifications, Warning, caveats, recognised_resolver,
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
    /// What the resolver verified, if one is in view.
    #[serde(serialize_with = "Verifications::serialize_known")]
    pub verifications: Option<Verifications>,
    /// Whose rules the answers are forecast by.
    pub servers: Vec<ServerGroup>,
    /// Each resolver in view, the busiest first.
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
    /// What makes the figures less sure.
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

/// What one plan would do.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Forecast {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The verdict and its cause.
    #[serde(flatten)]
    pub judgement: Judgement,
    /// The resolver's verifications, if one is in view.
    pub verifications: Option<u64>,
    /// What they and the fallbacks cost it.
    pub cpu: Cpu,
    /// For keys out of band, those that are fetched.
    pub key_fetches: Option<KeyFetches>,
    /// Each leg.
    #[serde(flatten, serialize_with = "serialize_legs")]
    pub legs: PerLeg<LegForecast>,
}

/// A leg whose responses were not captured keeps its keys, with null in place of every count.
fn serialize_legs<S: Serializer>(legs: &PerLeg<LegForecast>, to: S) -> Result<S::Ok, S::Error> {
    fn forget(value: &mut Value) {
        match value {
            Value::Object(fields) => fields.values_mut().for_each(forget),
            Value::Array(items) if !items.iter().any(Value::is_number) => items.clear(),
            Value::String(_) => {}
            other => *other = Value::Null,
        }
    }
    let mut map = to.serialize_map(Some(Leg::ALL.len()))?;
    for leg in Leg::ALL {
        if legs[leg].is_unknown {
            let mut value = serde_json::to_value(&legs[leg]).map_err(S::Error::custom)?;
            forget(&mut value);
            map.serialize_entry(leg.name(), &value)?;
        } else {
            map.serialize_entry(leg.name(), &legs[leg])?;
        }
    }
    map.end()
}

impl Analysis {
    /// Forecasts each plan.
    pub fn new(profile: &Profile, plans: &[Plan], host: &Host, settings: &Settings) -> Self {
        let Settings { scope, udp_limit, thresholds, resolver, cores, .. } = *settings;
        let (coverage, profile) = Coverage::scale(profile, settings.sample_rate);
        let profile = &*profile;
        let has_signatures = scope.has_signatures(profile);
        let traffic = Traffic::new(profile, coverage);
        let verifications =
            Verifications::with_coverage(profile, &coverage, resolver, &traffic.over_time);
        let if_inferred = verifications.as_ref().map(|_| &coverage);
        let resolvers =
            ResolverSummary::all(profile, resolver, settings.resolver_version, if_inferred);
        let resolver = resolver.or_else(|| recognised_resolver(profile));
        let servers = ServerRules::new(profile, settings, resolver);
        let shapes = PerLeg::from_fn(|leg| LegShapes::new(profile, leg, &servers));
        let mut cpu_model = verifications.as_ref().map(|today| CpuModel {
            profile,
            today,
            prices: Prices::new(host),
            cores,
            scope,
        });
        let legs_of = |plan: &Plan, udp_limit| {
            let model = SizeModel::new(plan, scope, udp_limit, servers);
            PerLeg::from_fn(|leg| {
                coverage.qualify(leg, LegForecast::new(profile, &shapes[leg], model.clone()))
            })
        };
        let inferred = verifications.as_ref();
        let mut forecast = |plan: &Plan, mut legs: PerLeg<LegForecast>| {
            let key_fetches = KeyFetches::new(profile, plan, scope);
            key_fetches.iter().for_each(|keys| legs.upstream.add_key_fetches(keys.estimate.bytes));
            let work = OtherWork {
                macs: legs.upstream.macs,
                fetches: key_fetches.as_ref().map(|it| it.estimate),
            };
            let mut cpu_of =
                |legs| cpu_model.as_mut().map(|model| model.forecast(plan, legs, work));
            let worst = PerLeg::from_fn(|leg| legs[leg].at_worst());
            let (verifications, cpu) = cpu_of(&legs).unzip();
            let (_, worst_cpu) = cpu_of(&worst).unzip();
            let changes = !matches!(plan, Plan::Current | Plan::Unsigned);
            let judgement = thresholds.judge(&worst, worst_cpu.as_ref(), changes, has_signatures);
            let cpu = cpu.unwrap_or_default();
            let evidence = Evidence {
                coverage: &coverage,
                thresholds: &thresholds,
                legs: &legs,
                cpu: &cpu,
                verifications: inferred,
            };
            let judgement = evidence.qualify(judgement);
            Forecast { plan: plan.to_string(), judgement, verifications, cpu, key_fetches, legs }
        };
        let legs: Vec<_> = plans.par_iter().map(|plan| legs_of(plan, udp_limit)).collect();
        let mut forecasts = Vec::from_iter(plans.iter().zip(legs).map(|it| forecast(it.0, it.1)));
        if let Some(rival) = Self::rival(plans).filter(|_| has_signatures) {
            let rival = forecast(&rival, legs_of(&rival, udp_limit));
            for (plan, it) in plans.iter().zip(&mut forecasts) {
                let comparison = Comparison::new(plan, it, &rival);
                it.key_fetches.iter_mut().for_each(|keys| keys.against_falcon = comparison.clone());
            }
        }
        let today = forecast(&Plan::Current, legs_of(&Plan::Current, None));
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
            caveats::about_servers(profile, groups, settings, shapes.upstream.hidden_slips),
            cpu_warnings,
            plans.iter().filter_map(about_key_sizes).collect(),
            analysis.forecasts.iter().filter_map(about_key_cache).collect(),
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
        let is_known = |it: &LegForecast| it.exchanges > 0 && !it.is_unknown;
        Leg::ALL.into_iter().filter(|&leg| is_known(&self.today.legs[leg])).collect()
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
