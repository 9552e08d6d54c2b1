//! What a Model predicts for more queries, more signed zones and other algorithms.

use dnsgauge_algorithms::{Catalogue, Host, KeyScheme, Plan, Safety};
use dnsgauge_statistics::Z_95;
use serde::Serialize;

use super::deployment::PUBLISHED_DEPLOYMENT;
use super::load::Load;
use super::stage::extremes;
use super::warning::{ModelWarning, NoFallbacks};
use super::{Line, Model, ModelBasis, Order};
use crate::HostInUse;
use crate::cpu::{Prices, caveats};

/// A prediction beyond this multiple of the data's range draws a warning.
const FAR: f64 = 2.0;

const DEPLOYMENTS: [f64; 9] = [0.0, 0.01, 0.03, 0.06, 0.1, 0.25, 0.5, 0.75, 1.0];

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

/// The load and the deployment to predict for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Question {
    /// Today's upstream queries per second; the Model's peak if none.
    pub queries: Option<f64>,
    /// The factor by which the queries grow.
    pub growth: f64,
    /// How much is signed.
    pub signed: Signed,
    /// Which domains are signed first.
    pub order: Order,
    /// The share of domains that is signed today; the thesis's if none.
    pub deployment_today: Option<f64>,
    /// How many cores there are.
    pub cores: f64,
}

/// The lowest and the highest value.
pub type Interval = [f64; 2];

/// The answer to a [`Question`], for several plans.
#[derive(Clone, Debug, Serialize)]
pub struct Prediction {
    /// One for each plan.
    pub scenarios: Vec<Scenario>,
    /// Whether their CPU counts TCP fallbacks, which takes a Model with responses and a Host with
    /// their cost. Otherwise it is that of verifications alone.
    pub counts_tcp_fallbacks: bool,
    /// Whether their CPU is that of the busiest span of one second, wherever it begins.
    pub counts_bursts: bool,
    /// The upstream queries that they are for.
    pub queries_per_second: f64,
    /// The share of responses that are signed.
    pub signed_share: f64,
    /// The share of domains that are signed, if that was the question.
    pub deployment: Option<f64>,
    /// The share of domains that is taken to be signed today.
    pub deployment_today: Interval,
    /// Which domains are signed first.
    pub order: Order,
    /// Verifications from queries, at that share.
    pub line: Line,
    /// What the intervals cover, in words.
    pub interval_basis: &'static str,
    /// The most that combined keys below the TLDs could save, which no scenario counts on.
    pub combined_key: CombinedKey,
    /// The Model, without its responses.
    pub model: Model,
    /// The machine.
    pub host: HostInUse,
    /// What makes the figures less sure.
    #[serde(skip)]
    pub warnings: Vec<ModelWarning>,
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
    /// Its TCP fallbacks on both legs, if the Model holds responses.
    pub tcp_fallbacks_per_second: Option<f64>,
    /// The share of all cores that both take, in the busiest second if the Model knows that.
    pub cpu_share: Option<f64>,
    /// The upstream queries at which they fill all cores.
    pub max_queries_per_second: Option<f64>,
    /// That rate as a multiple of today's.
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
    /// The share of all cores that they take, with the fallbacks of that window.
    pub peak_today_cpu_share: Option<f64>,
    /// From nothing signed to everything, in each order that the Model allows.
    pub by_deployment: Vec<AtDeployment>,
    /// What the plan protects against, and who validates it.
    pub safety: Safety,
    #[serde(skip)]
    load: Load,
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
    /// The share of all cores that they and the fallbacks take.
    pub cpu_share: Option<f64>,
    /// The upstream queries at which they fill all cores.
    pub max_queries_per_second: Option<f64>,
}

impl Model {
    /// The safety of the algorithms that it saw. It names RSA by size alone, as `rsa2048`, and an
    /// algorithm that the catalogue lacks as `algorithm 99`.
    fn safety(&self) -> Safety {
        let catalogue = Catalogue::builtin();
        let number = |name: &String| {
            let is_rsa = name.strip_prefix("rsa").is_some_and(|bits| bits.parse::<u16>().is_ok());
            let stated = name.strip_prefix("algorithm ").and_then(|it| it.parse().ok());
            stated.or(is_rsa.then_some(8)).or_else(|| catalogue.find(name).ok()?.number)
        };
        let numbers: Option<Vec<u8>> = self.algorithms.keys().map(number).collect();
        let numbers = numbers.unwrap_or_default();
        match numbers.contains(&8) {
            true => Safety::of_numbers(numbers)
                .with_remark("A Model does not record RSA's hash, which is taken to be SHA-256."),
            false => Safety::of_numbers(numbers),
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
}

impl Scenario {
    /// The upstream queries at which the plan fills all cores, with a share of responses signed.
    pub fn limit(&self, model: &Model, signed_share: Option<f64>) -> Option<f64> {
        let line = model.line(signed_share);
        self.load.limit(|queries| line.at(queries), signed_share)
    }

    /// `share` is that of signed responses, if it is not the Model's own.
    fn new(plan: &Plan, load: Load, model: &Model, question: Question, share: Option<f64>) -> Self {
        let today = question.queries.unwrap_or(model.peak_queries_per_second);
        let queries = today * question.growth;
        let limit = |share| {
            let line = model.line(share);
            load.limit(|queries| line.at(queries), share)
        };
        let at_deployment = |order, deployment| {
            let signed_share = model.signed_share(deployment, order, question.deployed())?;
            let on_line = model.line(Some(signed_share)).at(queries);
            Some(AtDeployment {
                order,
                deployment,
                signed_share,
                verifications_per_second: load.verifications(on_line),
                cpu_share: load.cpu_share(queries, on_line, Some(signed_share)),
                max_queries_per_second: limit(Some(signed_share)),
            })
        };
        let (on_line, interval) = (model.line(share).at(queries), model.interval(queries, share));
        // The low end of the CPU interval assumes traffic without bursts.
        let least_cpu =
            |queries| load.window_share(queries, model.interval(queries, share)[0], share);
        let most_cpu = load.cpu_share(queries, interval[1], share);
        let peak = model.peak_verifications_per_second;
        Self {
            plan: plan.to_string(),
            verifications_per_second: load.verifications(on_line),
            tcp_fallbacks_per_second: load.fallbacks(queries, share),
            cpu_share: load.cpu_share(queries, on_line, share),
            max_queries_per_second: limit(share),
            max_growth: limit(share).filter(|_| today > 0.0).map(|most| most / today),
            max_verifications_per_second: (load.verification_share)
                .filter(|&each| each > 0.0)
                .map(f64::recip),
            verifications_interval: interval.map(|end| load.verifications(end)),
            cpu_share_interval: least_cpu(queries).zip(most_cpu).map(Into::into),
            max_queries_interval: [
                load.limit(|queries| model.interval(queries, share)[1], share),
                Load::filled_at(least_cpu),
            ],
            peak_today_verifications_per_second: load.verifications(peak),
            peak_today_cpu_share: load.window_share(model.peak_queries_per_second, peak, None),
            by_deployment: ([Order::Uniform, Order::Popular].into_iter())
                .flat_map(|order| DEPLOYMENTS.map(|deployment| at_deployment(order, deployment)))
                .flatten()
                .collect(),
            safety: Safety::of_or(plan, &model.safety()),
            load,
        }
    }
}

impl Question {
    /// The range in which today's share of signed domains lies.
    fn deployed(&self) -> Interval {
        self.deployment_today.map_or(PUBLISHED_DEPLOYMENT, |share| [share; 2])
    }
}

impl Prediction {
    /// None if the most popular domains are to be signed first, and the Model has no curve.
    pub fn new(mut model: Model, host: &Host, plans: &[Plan], question: Question) -> Option<Self> {
        let Question { growth, signed, order, cores, .. } = question;
        let share_at = |deployment| model.signed_share(deployment, order, question.deployed());
        share_at(0.0)?;
        let (share, deployment) = match signed {
            Signed::Today => (None, None),
            Signed::Responses(share) => (Some(share), None),
            Signed::Domains(domains) => (share_at(domains), Some(domains)),
        };
        let fallbacks = model.responses.as_ref().map(|responses| responses.under(plans, host));
        let mut prices = Prices::new(host);
        let scenarios = Vec::from_iter(plans.iter().enumerate().map(|(at, plan)| {
            let fallbacks = fallbacks.as_ref().map(|of_plans| of_plans[at].clone());
            let load = Load::new(&model, plan, fallbacks, &mut prices, cores);
            Scenario::new(plan, load, &model, question, share)
        }));
        let counts_bursts = model.responses.take().is_some_and(|responses| responses.has_bursts);
        let saved = model.ksk_share_or_published().below_tlds;
        let mut prediction = Self {
            scenarios,
            counts_tcp_fallbacks: fallbacks.is_some() && host.tcp_fallback.is_some(),
            counts_bursts,
            queries_per_second: question.queries.unwrap_or(model.peak_queries_per_second) * growth,
            signed_share: share.unwrap_or(model.stages[1].slope),
            deployment,
            deployment_today: question.deployed(),
            order,
            line: model.line(share),
            interval_basis: match model.basis {
                ModelBasis::Published => "the span of the thesis's three resolvers",
                _ => "the 95% intervals of all stages together, and the scatter of single windows",
            },
            combined_key: CombinedKey {
                share: saved,
                verifications_per_second_at_peak: saved * model.peak_verifications_per_second,
            },
            warnings: model.caveats(),
            host: HostInUse::new(&prices, cores),
            model,
        };
        prediction.add_caveats(plans, question);
        prediction
            .warnings
            .extend(caveats::about_prices(&prices).into_iter().map(ModelWarning::Costs));
        Some(prediction)
    }

    /// Why the CPU figures leave out TCP fallbacks, if they do.
    pub fn why_no_fallbacks(&self) -> Option<NoFallbacks> {
        let knows_fallbacks = self.scenarios.iter().any(|it| it.tcp_fallbacks_per_second.is_some());
        (!self.counts_tcp_fallbacks).then(|| match self.model.basis {
            _ if knows_fallbacks => NoFallbacks::HostLacksCost { host: self.host.name.clone() },
            ModelBasis::Published => NoFallbacks::PublishedModel,
            _ => NoFallbacks::ModelLacksResponses,
        })
    }

    fn add_caveats(&mut self, plans: &[Plan], question: Question) {
        use ModelWarning::*;
        let (model, queries) = (&self.model, self.queries_per_second);
        let peak = model.peak_queries_per_second;
        let (fitted, predicted) = (model.stages[1].slope, self.signed_share);
        let far = self.scenarios.iter().filter(|it| it.max_queries_per_second > Some(FAR * peak));
        let far = Vec::from_iter(far.map(|scenario| scenario.plan.clone()));
        let is_outside =
            queries > FAR * peak || model.least_queries_per_second > Some(FAR * queries);
        let assumes_deployment = self.deployment.is_some_and(|domains| domains < 1.0)
            && question.deployment_today.is_none()
            && model.basis != ModelBasis::Published;
        let splits_keys =
            plans.iter().flat_map(Plan::schemes).any(|it| matches!(it, KeyScheme::Split { .. }));
        let caveats = [
            (!self.counts_bursts && model.basis != ModelBasis::Published, BurstsUnknown),
            (is_outside, QueriesExtrapolated { queries, peak }),
            (!far.is_empty(), TippingPointExtrapolated { plans: far }),
            (predicted > FAR * fitted, SignedShareExtrapolated { fitted, predicted }),
            (self.line.at(queries) < 0.0, BelowZero),
            (assumes_deployment, DeploymentAssumed),
            (model.ksk_share.is_none() && splits_keys, KskShareAssumed),
            (model.algorithms.is_empty() && plans.contains(&Plan::Current), AlgorithmsUnknown),
        ];
        self.warnings.extend(self.why_no_fallbacks().map(FallbacksNotCounted));
        self.warnings.extend(caveats.into_iter().filter(|it| it.0).map(|it| it.1));
    }
}
