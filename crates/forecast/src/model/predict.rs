//! What a Model says of more queries, more signed zones and other algorithms.

use dnsgauge_algorithms::{Host, KeyScheme, Plan};
use serde::Serialize;

use super::mix::Mix;
use super::stage::{Z_95, extremes};
use super::{Line, Model, ModelBasis};
use crate::HostInUse;
use crate::cpu::{Prices, doubts};

/// Beyond this many times the data's range, a line is far from what was seen.
const FAR: f64 = 2.0;

const DEPLOYMENTS: [f64; 9] = [0.0, 0.01, 0.03, 0.06, 0.1, 0.25, 0.5, 0.75, 1.0];

/// Which domains are signed first.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Order {
    /// Any, so that the share of signed responses is the deployment.
    Uniform,
    /// The most popular, which is the worst case.
    Popular,
}

/// How much is signed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Signed {
    /// As much as in the Model.
    Today,
    /// This share of responses.
    Responses(f64),
    /// This share of domains.
    Domains(f64),
}

/// A future to predict.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Question {
    /// Today's upstream queries per second; the Model's peak if none.
    pub queries: Option<f64>,
    /// What they are multiplied by.
    pub growth: f64,
    /// How much is signed.
    pub signed: Signed,
    /// Which domains those are.
    pub order: Order,
    /// How many cores there are.
    pub cores: f64,
}

/// The lowest and the highest value.
pub type Interval = [f64; 2];

/// One future under several plans.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// One for each plan.
    pub scenarios: Vec<Scenario>,
    /// The upstream queries that they are for.
    pub queries_per_second: f64,
    /// The share of responses that are signed.
    pub signed_share: f64,
    /// The share of domains that are signed, if that was the question.
    pub deployment: Option<f64>,
    /// Which domains are signed first.
    pub order: Order,
    /// Verifications from queries, at that share.
    pub line: Line,
    /// What the intervals are of.
    pub interval_basis: &'static str,
    /// What combined keys below the TLDs save, by the thesis's reckoning.
    pub combined_key: CombinedKey,
    /// The Model.
    pub model: Model,
    /// The machine.
    pub host: HostInUse,
    /// What makes the figures less sure.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// The verifications of KSKs below the TLDs.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct CombinedKey {
    /// Their share of all.
    pub share: f64,
    /// Their rate at the Model's peak.
    pub verifications_per_second_at_peak: f64,
}

/// What one plan would cost.
#[derive(Clone, Debug, Serialize)]
pub struct Scenario {
    /// The plan, in its canonical form.
    pub plan: String,
    /// The resolver's verifications.
    pub verifications_per_second: f64,
    /// Their share of all cores.
    pub cpu_share: Option<f64>,
    /// The upstream queries at which they fill all cores.
    pub max_queries_per_second: Option<f64>,
    /// That as a multiple of today's.
    pub max_growth: Option<f64>,
    /// The verifications that fill all cores.
    pub max_verifications_per_second: Option<f64>,
    /// The interval of the verifications.
    pub verifications_interval: Interval,
    /// The interval of their share.
    pub cpu_share_interval: Option<Interval>,
    /// The interval of the tipping point. It has no upper end if the slope may be zero.
    pub max_queries_interval: [Option<f64>; 2],
    /// The verifications of the busiest window that the Model saw.
    pub peak_today_verifications_per_second: f64,
    /// Their share of all cores.
    pub peak_today_cpu_share: Option<f64>,
    /// From nothing signed to everything, in each order that the Model allows.
    pub by_deployment: Vec<AtDeployment>,
    /// The Model's verifications that fill all cores.
    #[serde(skip)]
    capacity: Option<f64>,
}

/// One plan with a share of domains signed.
#[derive(Clone, Copy, Debug, Serialize)]
pub struct AtDeployment {
    /// Which are signed first.
    pub order: Order,
    /// The share of domains.
    pub deployment: f64,
    /// The share of responses.
    pub signed_share: f64,
    /// The resolver's verifications.
    pub verifications_per_second: f64,
    /// Their share of all cores.
    pub cpu_share: Option<f64>,
    /// The upstream queries at which they fill all cores.
    pub max_queries_per_second: Option<f64>,
}

impl Model {
    /// The share of responses that are signed. None for `Popular` without a curve.
    pub fn signed_share(&self, deployment: f64, order: Order) -> Option<f64> {
        match order {
            Order::Uniform => Some(deployment),
            Order::Popular => Some(self.popularity.as_ref()?.at(deployment)),
        }
    }

    /// The interval of verifications in one window.
    fn interval(&self, queries: f64, signed_share: Option<f64>) -> Interval {
        let [low, high] = if self.basis == ModelBasis::Published {
            let published = Self::bundled_names().into_iter().filter_map(Self::bundled);
            let lines =
                published.map(|other| other.line(signed_share)).chain([self.line(signed_share)]);
            extremes(lines.map(|line| line.at(queries)))
        } else {
            let stages = self.stages_with(signed_share);
            let [low, high] = stages.iter().fold([queries; 2], |xs, stage| stage.bounds(xs));
            let scatter = Z_95 * self.residual_deviation.unwrap_or(0.0);
            [low - scatter, high + scatter]
        };
        [low.max(0.0), high.max(0.0)]
    }

    /// The queries at which one end of the interval reaches `capacity`. It bends, so this bisects.
    fn reaches(&self, capacity: f64, end: usize, signed_share: Option<f64>) -> Option<f64> {
        let is_over = |queries| self.interval(queries, signed_share)[end] >= capacity;
        let (mut low, mut high) =
            (0.0, (0..60).map(|power| 2f64.powi(power)).find(|&q| is_over(q))?);
        for _ in 0..40 {
            let middle = f64::midpoint(low, high);
            *(if is_over(middle) { &mut high } else { &mut low }) = middle;
        }
        Some(high)
    }
}

impl Scenario {
    /// The upstream queries at which the plan fills all cores, on a line of the Model.
    pub fn limit(&self, line: Line) -> Option<f64> {
        limit(self.capacity, line)
    }
}

fn limit(capacity: Option<f64>, line: Line) -> Option<f64> {
    capacity
        .filter(|_| line.slope > 0.0)
        .map(|most| ((most - line.intercept) / line.slope).max(0.0))
}

impl Prediction {
    /// None if the most popular domains are to be signed first, and the Model has no curve.
    pub fn new(model: Model, host: &Host, plans: &[Plan], question: Question) -> Option<Self> {
        let Question { growth, signed, order, cores, .. } = question;
        model.signed_share(0.0, order)?;
        let (share, deployment) = match signed {
            Signed::Today => (None, None),
            Signed::Responses(share) => (Some(share), None),
            Signed::Domains(domains) => (model.signed_share(domains, order), Some(domains)),
        };
        let today = question.queries.unwrap_or(model.peak_queries_per_second);
        let (queries, line, mut prices) = (today * growth, model.line(share), Prices::new(host));
        let scenario = |plan: &Plan| {
            let Mix { kept, seconds } = model.mix(plan, &mut prices);
            let cpu = |verifications: f64| seconds.map(|each| verifications * each / cores);
            let most = seconds.filter(|&each| each > 0.0).map(|each| cores / each);
            let capacity = most.map(|most| most / kept);
            let at = |order, deployment| {
                let signed_share = model.signed_share(deployment, order)?;
                let line = model.line(Some(signed_share));
                let verifications_per_second = kept * line.at(queries).max(0.0);
                Some(AtDeployment {
                    order,
                    deployment,
                    signed_share,
                    verifications_per_second,
                    cpu_share: cpu(verifications_per_second),
                    max_queries_per_second: limit(capacity, line),
                })
            };
            let verifications_per_second = kept * line.at(queries).max(0.0);
            let [low, high] = model.interval(queries, share).map(|end| kept * end);
            let peak = kept * model.peak_verifications_per_second;
            Scenario {
                plan: plan.to_string(),
                verifications_per_second,
                cpu_share: cpu(verifications_per_second),
                max_queries_per_second: limit(capacity, line),
                max_growth: limit(capacity, line).filter(|_| today > 0.0).map(|most| most / today),
                max_verifications_per_second: most,
                verifications_interval: [low, high],
                cpu_share_interval: cpu(low).zip(cpu(high)).map(Into::into),
                max_queries_interval: [1, 0].map(|end| model.reaches(capacity?, end, share)),
                peak_today_verifications_per_second: peak,
                peak_today_cpu_share: cpu(peak),
                by_deployment: ([Order::Uniform, Order::Popular].into_iter())
                    .flat_map(|order| DEPLOYMENTS.map(|deployment| at(order, deployment)))
                    .flatten()
                    .collect(),
                capacity,
            }
        };
        let scenarios = plans.iter().map(scenario).collect();
        let saved = model.ksk_share_or_published().below_tlds;
        let mut prediction = Self {
            scenarios,
            queries_per_second: queries,
            signed_share: share.unwrap_or(model.stages[1].slope),
            deployment,
            order,
            line,
            interval_basis: match model.basis {
                ModelBasis::Published => "the span of the thesis's three resolvers",
                _ => "the 95% intervals of all stages together, and the scatter of single windows",
            },
            combined_key: CombinedKey {
                share: saved,
                verifications_per_second_at_peak: saved * model.peak_verifications_per_second,
            },
            warnings: model.doubts(),
            host: HostInUse::new(&prices, cores),
            model,
        };
        prediction.add_doubts(plans);
        prediction.warnings.extend(doubts::about_prices(&prices));
        Some(prediction)
    }

    fn add_doubts(&mut self, plans: &[Plan]) {
        let (model, queries) = (&self.model, self.queries_per_second);
        let peak = model.peak_queries_per_second;
        let schemes = || plans.iter().flat_map(Plan::schemes);
        let far = self.scenarios.iter().filter(|it| it.max_queries_per_second > Some(FAR * peak));
        let far = Vec::from_iter(far.map(|scenario| scenario.plan.as_str()));
        let doubts = [
            (
                queries > FAR * peak || model.least_queries_per_second > Some(FAR * queries),
                format!(
                    "{queries:.0} queries a second is far outside the model's data, whose peak is \
                     {peak:.0}; this extrapolates, and a cache behaves differently at other loads"
                ),
            ),
            (
                !far.is_empty(),
                format!("the tipping point of {} lies beyond twice the model's peak, so take it as a rough guide", far.join(", ")),
            ),
            (
                self.signed_share > FAR * model.stages[1].slope,
                format!(
                    "the model saw {:.0}% of responses signed, and its other stages are assumed to \
                     hold at {:.0}%",
                    model.stages[1].slope * 100.0,
                    self.signed_share * 100.0
                ),
            ),
            (self.line.at(queries) < 0.0, "the line falls below zero here, and is shown as zero".into()),
            (
                schemes().any(|scheme| matches!(scheme, KeyScheme::Combined(_))),
                "csk plans save every KSK verification below the TLDs, as the thesis reckons; that \
                 is an upper bound, since real resolvers verify a DNSKEY set of one key too"
                    .into(),
            ),
            (
                model.ksk_share.is_none() && schemes().any(|it| !matches!(it, KeyScheme::Single(_))),
                "the model has no KSK share of its own, so the thesis's is assumed".into(),
            ),
            (
                model.algorithms.is_empty() && plans.contains(&Plan::Current),
                "the model does not say which algorithms are in use, so the CPU of `current` is unknown".into(),
            ),
        ];
        self.warnings.extend(doubts.into_iter().filter(|doubt| doubt.0).map(|doubt| doubt.1));
    }
}
