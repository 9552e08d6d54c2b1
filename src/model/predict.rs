//! Predicting verifications and CPU as queries and deployment grow.

use std::path::Path;

use dnsgauge_forecast::model::{self, Model, Order, Question};
use serde::Serialize;

use super::deployment::Deployment;
use super::prices::host_and_plans;
use crate::analyzer::{Analyzer, DEFAULT_HOST};
use crate::error::{Error, check_range};
use crate::setting::Setting;
use crate::source::Source;
use crate::warning::Warning;

/// Room for the most responses that a Model keeps, each with the most RRsets.
const MAX_MODEL_MIB: u64 = 64;

/// The future that a Model is asked about. The default is today's peak.
#[derive(Clone, Debug)]
pub struct PredictSettings {
    /// Today's upstream queries per second. The default is the Model's peak.
    pub queries_per_second: Option<f64>,
    /// Those queries are multiplied by this.
    pub growth: f64,
    /// How much is signed.
    pub signed: Signed,
    /// Which domains are signed first.
    pub order: Order,
    /// The share of domains that are signed today. The default is Hageman's 1.685% to 3%.
    pub deployment_today: Option<f64>,
}

impl Default for PredictSettings {
    fn default() -> Self {
        Self {
            queries_per_second: None,
            growth: 1.0,
            signed: Signed::Today,
            order: Order::Uniform,
            deployment_today: None,
        }
    }
}

/// How much of the DNS is signed in a prediction.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub enum Signed {
    /// As much as when the Model was fitted.
    Today,
    /// This share of responses.
    Responses(f64),
    /// This share of domains.
    Domains(f64),
    /// The share of domains that a table of TLDs gives. Its warnings pass to the prediction.
    Estimate(Deployment),
}

/// The verifications, the CPU and the highest query rate under each plan.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Prediction {
    /// The Model, and a scenario for each plan.
    #[serde(flatten)]
    pub details: model::Prediction,
    /// The caveats about these figures.
    #[serde(skip)]
    pub warnings: Vec<Warning>,
}

impl Analyzer {
    /// Reads a saved Model. A path that is the name of a bundled Model gives that Model.
    pub fn load_model(&self, model: impl Into<Source>) -> Result<Model, Error> {
        let source = model.into();
        if let Some(model) = source.path().and_then(Path::to_str).and_then(Model::bundled) {
            return Ok(model);
        } else if let Some(path) = source.path().filter(|it| matches!(it.try_exists(), Ok(false))) {
            return Err(Error::UnknownModel(path.into()));
        }
        let text = source.read_to_string(&self.monitor, MAX_MODEL_MIB)?;
        Model::parse(&text).map_err(|error| source.error(error))
    }

    /// Predicts a resolver's load under each plan, on the analyzer's Host and cores.
    ///
    /// If no plan was named, each usual algorithm that the Host has a cost for is compared.
    pub fn predict(&self, model: &Model, settings: &PredictSettings) -> Result<Prediction, Error> {
        self.check_plans_have_signatures()?;
        let question = settings.question(self.cores.unwrap_or(1.0))?;
        let in_use = model.algorithms.keys().filter_map(|name| self.catalogue.find(name).ok());
        let (host, plans) = host_and_plans(self, DEFAULT_HOST, in_use.collect())?;
        let details = model::Prediction::new(model.clone(), &host, &plans, question)
            .ok_or_else(|| Error::NoPopularity(model.name.clone()))?;
        let mut warnings = Vec::from_iter(details.warnings.iter().cloned().map(Warning::Model));
        if let Signed::Estimate(estimate) = &settings.signed {
            warnings.extend_from_slice(&estimate.warnings);
        }
        self.monitor.check()?;
        Ok(Prediction { details, warnings })
    }
}

impl PredictSettings {
    fn question(&self, cores: f64) -> Result<Question, Error> {
        let share = |setting, share| check_range(setting, share, 0.0..=1.0).map(|()| share);
        check_range(Setting::Queries, self.queries_per_second, 0.0..=1e12)?;
        check_range(Setting::Growth, self.growth, 0.0..=1e6)?;
        check_range(Setting::DeploymentToday, self.deployment_today, 0.0..=1.0)?;
        Ok(Question {
            queries: self.queries_per_second,
            growth: self.growth,
            signed: match &self.signed {
                Signed::Today => model::Signed::Today,
                Signed::Responses(it) => {
                    model::Signed::Responses(share(Setting::SignedShare, *it)?)
                }
                Signed::Domains(it) => model::Signed::Domains(share(Setting::Deployment, *it)?),
                Signed::Estimate(estimate) => model::Signed::Domains(estimate.details.deployment),
            },
            order: self.order,
            deployment_today: self.deployment_today,
            cores,
        })
    }
}
