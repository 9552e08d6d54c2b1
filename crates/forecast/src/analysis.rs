//! Everything that one Profile says about a list of plans.

use std::collections::BTreeMap;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Leg, Observed, PerLeg, Profile, RrSet};
use serde::Serialize;

use crate::size::ZoneIndex;
use crate::{
    Basis, Judgement, LegForecast, Scope, SizeModel, Thresholds, Traffic, Truncation, warnings,
};

/// The choices that can be made after a capture was read.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The zones that change.
    pub scope: Scope,
    /// Replaces the UDP limits that were observed.
    pub udp_limit: Option<Bytes>,
    /// What verdicts go by.
    pub thresholds: Thresholds,
}

/// Today's traffic, and what each plan would make of it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Analysis {
    /// Counts of messages and records.
    pub observed: Observed,
    /// One forecast for each plan, in the order given.
    pub forecasts: Vec<Forecast>,
    /// The traffic as it was captured, in the form of a forecast.
    pub today: Forecast,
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
    pub warnings: Vec<String>,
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
    /// Each leg.
    #[serde(flatten)]
    pub legs: PerLeg<LegForecast>,
}

impl Analysis {
    /// Forecasts each plan.
    pub fn new(profile: &Profile, plans: &[Plan], settings: &Settings) -> Self {
        let Settings { scope, udp_limit, thresholds } = *settings;
        let zones = PerLeg::from_fn(|leg| ZoneIndex::new(profile, leg));
        let truncation = PerLeg::from_fn(|leg| Truncation::observed(profile, leg));
        let in_scope = |set: &RrSet| {
            set.is_dnssec() && (scope.covers(set.signer) || scope.covers(set.subject))
        };
        let has_signatures =
            profile.shapes.iter().any(|(shape, _)| shape.rrsets.iter().any(in_scope));
        let forecast = |plan: &Plan, udp_limit| {
            let legs = PerLeg::from_fn(|leg| {
                let model =
                    SizeModel::new(plan, scope, udp_limit, truncation[leg].unwrap_or_default());
                LegForecast::new(profile, leg, &zones[leg], model)
            });
            let judgement = thresholds.judge(&legs, !plan.schemes().is_empty(), has_signatures);
            Forecast { plan: plan.to_string(), judgement, legs }
        };
        let levels = [(scope.root, "root"), (scope.tld, "tld")].into_iter().filter(|level| level.0);
        let chosen = profile.chosen_zones.iter().filter(|_| scope.chosen).map(ToString::to_string);
        let only = levels.map(|level| level.1.into()).chain(chosen).collect();
        let mut analysis = Self {
            observed: profile.observed,
            forecasts: plans.iter().map(|plan| forecast(plan, udp_limit)).collect(),
            today: forecast(&Plan::Current, None),
            traffic: Traffic::new(profile),
            settings: Applied { only, udp_limit, thresholds },
            basis: BTreeMap::from(BASIS),
            assumptions: Vec::new(),
            warnings: Vec::new(),
        };
        analysis.assumptions = warnings::assumptions(profile, &analysis, truncation);
        analysis.warnings = warnings::warnings(profile, plans, &analysis, has_signatures);
        analysis
    }

    /// The legs that have exchanges.
    pub fn legs(&self) -> Vec<Leg> {
        Leg::ALL.into_iter().filter(|&leg| self.today.legs[leg].exchanges > 0).collect()
    }
}

const BASIS: [(&str, Basis); 13] = [
    ("observed", Basis::Measured),
    ("today", Basis::Measured),
    ("today.upstream.remedies", Basis::Inferred),
    ("today.client.remedies", Basis::Inferred),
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
