//! Comparing the rates of two Hosts.

use std::collections::BTreeSet;

use dnsgauge_algorithms::{Catalogue, Cost, Host, Operation, Rate};
use serde::Serialize;

use crate::warning::Warning;

/// The rates that forecasts would take from each of two Hosts.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Comparison {
    /// The name of the first Host.
    pub host: String,
    /// The name of the Host that it is compared with.
    pub base: String,
    /// One row for each algorithm that either has a rate for.
    pub ratios: Vec<Ratios>,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

/// How two Hosts compare on one algorithm.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ratios {
    /// The name of the algorithm.
    pub algorithm: String,
    /// The rates of signing.
    pub sign: Ratio,
    /// The rates of verifying.
    pub verify: Ratio,
}

/// How two Hosts compare on one operation.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Ratio {
    /// The rate of the first Host.
    pub host: Option<Rate>,
    /// The rate of the base.
    pub base: Option<Rate>,
    /// The first rate divided by the second.
    pub ratio: Option<f64>,
}

impl Comparison {
    /// Compares `host` with `base`.
    pub fn new(host: &Host, base: &Host, catalogue: &Catalogue) -> Self {
        let mut seen = BTreeSet::new();
        let costs =
            host.costs.iter().chain(&base.costs).filter(|cost| seen.insert(&cost.algorithm));
        let row = |cost: &Cost| {
            let rate = |host: &Host, operation| match catalogue.find(&cost.algorithm) {
                Ok(algorithm) => host.rate(operation, &algorithm),
                Err(_) => host.rate_by_name(operation, &cost.algorithm, None),
            };
            let [sign, verify] = [Operation::Sign, Operation::Verify].map(|operation| {
                let (host, base) = (rate(host, operation), rate(base, operation));
                let ratio =
                    host.as_ref().zip(base.as_ref()).map(|(a, b)| a.per_second / b.per_second);
                Ratio { host, base, ratio }
            });
            Ratios { algorithm: cost.algorithm.clone(), sign, verify }
        };
        let ratios: Vec<_> = costs.map(row).collect();
        let relative = [host, base].into_iter().filter(|host| host.is_relative());
        let mut warnings =
            Vec::from_iter(relative.map(|it| Warning::OnlyRelativeCosts { host: it.name.clone() }));
        let is_uneven = |Ratios { verify, .. }: &Ratios| {
            verify
                .host
                .as_ref()
                .zip(verify.base.as_ref())
                .is_some_and(|(a, b)| a.key_kept != b.key_kept)
        };
        warnings.extend(ratios.iter().any(is_uneven).then_some(Warning::UnevenKeyDecoding));
        Self { host: host.name.clone(), base: base.name.clone(), ratios, warnings }
    }
}
