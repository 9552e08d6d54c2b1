//! Each captured resolver: its software, and what it verified.

use std::collections::BTreeSet;

use dnsgauge_profile::{CapturedResolver, Profile, QueryFeature, Resolver};
use dnsgauge_software::{Recognition, ResolverSoftware, Version};
use serde::Serialize;

use super::range::{Range, Rules, Uncertainty};
use crate::{Coverage, Warning};

/// How a resolver's software is known.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum SoftwareBasis {
    /// The user named it.
    Stated,
    /// Its queries fit one software best.
    Recognised,
    /// They fit several, or there are too few of them.
    Unknown,
}

/// One captured resolver.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ResolverSummary {
    /// Its software, unless that is unknown.
    pub software: Option<Resolver>,
    /// The version, if the user named one.
    pub version: Option<Version>,
    /// How the software is known.
    pub software_basis: SoftwareBasis,
    /// The software that its queries fit best, whatever was named.
    pub candidates: BTreeSet<Resolver>,
    /// What its queries show, such as "sets CD".
    pub evidence: Vec<&'static str>,
    /// Whether it passes most of its queries on to another resolver.
    pub is_forwarder: Option<bool>,
    /// Whether it is a forwarder that does not validate.
    #[serde(skip)]
    pub is_proxy: bool,
    /// Its upstream exchanges.
    pub exchanges: u64,
    /// What it verified, if that is known.
    pub verifications: Option<u64>,
    /// The fewest and the most that the evidence allows.
    pub verifications_range: Option<[u64; 2]>,
    /// Its mean rate.
    pub verifications_per_second: Option<f64>,
    /// Those of its busiest second.
    pub peak_verifications_per_second: Option<f64>,
    /// Whether it stands for Profiles of version 1.
    #[serde(skip)]
    pub(crate) is_from_version_1: bool,
}

impl ResolverSummary {
    /// A row for each resolver, the busiest first. Verifications are unknown without `coverage`.
    pub(crate) fn all(
        profile: &Profile,
        named: Option<Resolver>,
        version: Option<Version>,
        coverage: Option<&Coverage>,
    ) -> Vec<Self> {
        let uncertainty = coverage.map(|coverage| Uncertainty::of(profile, coverage));
        let summary = |resolver: CapturedResolver| {
            let (traffic, rules) = (&resolver.traffic, Rules::of(&resolver, named));
            let Recognition { candidates, features, is_forwarder } =
                Recognition::of(&traffic.features);
            let range =
                uncertainty.map(|uncertainty| Range::of(&traffic.work, &rules, uncertainty).0);
            let mean = range.map(|range| range.estimate as f64 / resolver.seconds);
            let peak = traffic.peaks[rules.applied as usize].count();
            let is_proxy = Recognition::is_proxy(&traffic.features);
            Self {
                software: (rules.possible.len() == 1).then_some(rules.applied),
                version,
                software_basis: match (named, candidates.len()) {
                    (Some(_), _) => SoftwareBasis::Stated,
                    (None, 1) => SoftwareBasis::Recognised,
                    (None, _) => SoftwareBasis::Unknown,
                },
                candidates,
                evidence: features,
                is_forwarder: (!resolver.is_from_version_1).then_some(is_forwarder),
                is_proxy,
                exchanges: traffic.features.get(QueryFeature::Exchanges),
                verifications: range.map(|range| range.estimate),
                verifications_range: range.map(|range| [range.low, range.high]),
                verifications_per_second: mean,
                peak_verifications_per_second: (mean.zip(coverage))
                    .map(|(mean, coverage)| mean.max(peak * coverage.factor())),
                is_from_version_1: resolver.is_from_version_1,
            }
        };
        profile.resolvers().into_iter().map(summary).collect()
    }

    /// Says so if the user named other software than its queries show, or a version that was not
    /// measured.
    pub(crate) fn warning(&self) -> Option<Warning> {
        let named = self.software.filter(|_| self.software_basis == SoftwareBasis::Stated)?;
        let measured = ResolverSoftware::of(named).measured_version;
        if !self.candidates.contains(&named) {
            let (candidates, evidence) = (self.candidate_titles(), self.evidence.clone());
            return Some(Warning::ResolverContradicted { stated: named, candidates, evidence });
        }
        let version = self.version.filter(|version| !version.is_in_series(measured))?;
        let [major, minor] = measured;
        let (measured, stated) = (format!("{major}.{minor}"), version.to_string());
        Some(Warning::VersionNotMeasured { resolver: named, measured, stated })
    }

    /// The candidates, as "BIND or PowerDNS Recursor".
    pub fn candidate_titles(&self) -> String {
        Vec::from_iter(self.candidates.iter().map(|it| it.title())).join(" or ")
    }
}

/// The software of the resolver that is busiest, if it is known. Its clients are most of all.
pub fn recognised_resolver(profile: &Profile) -> Option<Resolver> {
    let rules = Rules::of(profile.resolvers().first()?, None);
    (rules.possible.len() == 1).then_some(rules.applied)
}
