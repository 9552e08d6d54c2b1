//! Whether a small machine can validate for a home, by Blaauwendraad's worst case (2017).

use dnsgauge_algorithms::{Host, Operation, Plan, Safety, Source};
use serde::Serialize;

use super::warning::ModelWarning;
use crate::cpu::{Prices, caveats};

/// Nothing is cached, every answer is signed, and each has three signatures that are all verified.
const VERIFICATIONS_PER_QUERY: f64 = 3.0;

/// Whether a Host can validate a home's busiest second.
#[derive(Clone, Debug, Serialize)]
pub struct Home {
    /// The queries of the busiest second.
    pub peak_queries_per_second: f64,
    /// The verifications of the worst case, which are three for each query.
    pub required_verifications_per_second: f64,
    /// One for each plan.
    pub scenarios: Vec<HomeScenario>,
    /// The name of the Host.
    pub host: String,
    /// The share of one core that validation may take.
    pub core_share: f64,
    /// What makes the figures less sure.
    #[serde(skip)]
    pub warnings: Vec<ModelWarning>,
}

/// One plan, with the implementation that forecasts take from the Host.
#[derive(Clone, Debug, Serialize)]
pub struct HomeScenario {
    /// The plan, in its canonical form.
    pub plan: String,
    /// How that implementation fares.
    #[serde(flatten)]
    pub capacity: Capacity,
    /// How every implementation of the plan's slowest algorithm fares.
    pub implementations: Vec<Capacity>,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
}

/// The capacity of one implementation. Every field is unknown if the Host lacks the algorithm.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Capacity {
    /// Whether the worst case fits in the share of a core.
    pub feasible: Option<bool>,
    /// The library.
    pub implementation: Option<String>,
    /// Where its rate comes from.
    pub source: Option<Source>,
    /// The verifications that fit in that share.
    pub available_verifications_per_second: Option<f64>,
    /// The share of one core that the worst case takes.
    pub cpu_share: Option<f64>,
}

impl Home {
    /// Judges each plan by its slowest algorithm.
    pub fn new(peak: f64, host: &Host, plans: &[Plan], core_share: f64) -> Self {
        let (required, mut prices) = (VERIFICATIONS_PER_QUERY * peak, Prices::new(host));
        let capacity = |per_second: f64, implementation: Option<&String>, source| Capacity {
            feasible: Some(required <= per_second * core_share),
            implementation: implementation.cloned(),
            source,
            available_verifications_per_second: Some(per_second * core_share)
                .filter(|it| it.is_finite()),
            cpu_share: Some(required / per_second),
        };
        let scenario = |plan: &Plan| {
            let mut scenario = HomeScenario {
                plan: plan.to_string(),
                capacity: Capacity::default(),
                implementations: Vec::new(),
                safety: Safety::of(plan),
            };
            let priced: Option<Vec<_>> =
                plan.algorithms().map(|it| Some((it, prices.of(it)?))).collect();
            let priced = priced.filter(|_| !host.is_relative()).into_iter().flatten();
            if let Some((dearest, seconds)) = priced.max_by(|a, b| a.1.total_cmp(&b.1)) {
                scenario.capacity = match host.verify_rate(dearest) {
                    Some(rate) => {
                        capacity(rate.per_second, Some(&rate.implementation), Some(rate.source))
                    }
                    None => capacity(1.0 / seconds, None, None),
                };
                let costs = host.costs.iter().filter(|cost| cost.is_of(dearest));
                scenario.implementations.extend(costs.filter_map(|cost| {
                    let rate = cost.nearest(Operation::Verify)?.0.per_second;
                    Some(capacity(rate, Some(&cost.implementation), Some(cost.source)))
                }));
            } else if *plan == Plan::Unsigned {
                scenario.capacity = capacity(f64::INFINITY, None, None);
            }
            scenario
        };
        let scenarios = plans.iter().map(scenario).collect();
        let mut warnings =
            Vec::from_iter(caveats::about_prices(&prices).into_iter().map(ModelWarning::Costs));
        if plans.contains(&Plan::Current) {
            warnings.push(ModelWarning::CurrentHasNoWorstCase);
        }
        Self {
            peak_queries_per_second: peak,
            required_verifications_per_second: required,
            scenarios,
            host: host.name.clone(),
            core_share,
            warnings,
        }
    }
}
