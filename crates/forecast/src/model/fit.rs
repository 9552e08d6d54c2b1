//! Fitting a Model, and testing it.

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{Counter, KeyRole, Leg, Level, Metric, Profile, Rates};
use serde::Serialize;

use super::stage::extremes;
use super::validation::Residuals;
use super::warning::ModelWarning;
use super::{
    KskShare, Line, Model, ModelBasis, PopularityCurve, Responses, Stage, Validation, Windows,
};
use crate::{Verifications, algorithm_of};

/// The thesis's symbol for each quantity, and its column in a table.
pub const STAGES: [(&str, &str); 5] = [
    ("Q", "queries"),
    ("R", "responses"),
    ("Rs", "signed_responses"),
    ("S", "signatures"),
    ("Sv", "verifications"),
];

/// With fewer windows in either part, the test could never fail.
const LEAST_FITTED: usize = 5;
const LEAST_HELD_OUT: usize = 3;

/// With fewer windows than this, intervals are wide and the test is weak.
const FEW: usize = 30;

/// Which windows are held out.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Split {
    /// The last windows.
    Time,
    /// Randomly chosen windows, as in the thesis.
    Random,
}

/// How a Model is tested.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FitSettings {
    /// The share of windows that is held out, from 0 to below 1.
    pub holdout: f64,
    /// Which windows are held out.
    pub split: Split,
    /// The seed of a random split.
    pub seed: u64,
}

/// Data that gives no Model.
#[derive(Debug, thiserror::Error)]
pub enum FitError {
    /// There are too few windows.
    #[error(
        "too few windows: {0}, where a fit needs {LEAST_FITTED} and its test {LEAST_HELD_OUT} more; \
         give more data, use shorter windows, or hold none out"
    )]
    TooFew(usize),
    /// A stage's input never varies. The fields are its column and its rate.
    #[error(
        "{0} is constant at {1} a second, so no line can be fitted; give data in which the load varies"
    )]
    Constant(&'static str, f64),
}

/// A Model, with the details of its fit and its test.
#[derive(Clone, Debug, Serialize)]
pub struct Fit {
    /// Responses, signed responses, signatures and verifications, each from the one before.
    pub stages: Vec<FittedStage>,
    /// Verifications from queries.
    pub composed: FittedStage,
    /// The test on the holdout.
    pub validation: Validation,
    /// Whether the verifications were counted or inferred.
    pub basis: ModelBasis,
    /// How many windows there are.
    pub windows: usize,
    /// The length of each.
    pub window_seconds: Option<u64>,
    /// How they were split.
    pub settings: FitSettings,
    /// The Model, which can be saved.
    #[serde(skip)]
    pub model: Model,
    /// The windows that were fitted, and those that were held out.
    #[serde(skip)]
    pub rates: [Vec<Rates>; 2],
    /// What makes the Model less sure.
    #[serde(skip)]
    pub warnings: Vec<ModelWarning>,
}

/// One stage, fitted by Theil–Sen and by least squares.
#[derive(Clone, Debug, Serialize)]
pub struct FittedStage {
    /// The symbol of its output.
    pub name: &'static str,
    /// The symbol of its input.
    pub from: &'static str,
    /// The Theil–Sen line, which the Model uses.
    #[serde(flatten)]
    pub line: Line,
    /// The 95% interval of its slope.
    pub slope_interval: [f64; 2],
    /// The 95% interval of its intercept.
    pub intercept_interval: [f64; 2],
    /// The least-squares line, for comparison. Outliers affect it more.
    pub least_squares: Line,
}

impl Fit {
    /// Fits the four stages to all but the holdout, and tests their composed line on that.
    pub fn new(
        windows: Windows,
        basis: ModelBasis,
        settings: FitSettings,
    ) -> Result<Self, FitError> {
        let Windows { rates: all, seconds, mut warnings } = windows;
        let rates = split(&all, settings)?;
        let points = |at: usize| {
            Vec::from_iter(rates[0].iter().map(|it| (it.per_second[at], it.per_second[at + 1])))
        };
        let stages = std::thread::scope(|scope| {
            let threads = [0, 1, 2, 3].map(|at| scope.spawn(move || Stage::fit(&points(at))));
            threads.map(|thread| {
                thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
            })
        });
        let [Some(r), Some(rs), Some(s), Some(sv)] = stages else {
            let at = stages.iter().position(Option::is_none).unwrap_or_default();
            return Err(FitError::Constant(STAGES[at].1, rates[0][0].per_second[at]));
        };
        let stages = [r, rs, s, sv];
        let squares = [0, 1, 2, 3].map(|at| Line::least_squares(&points(at)));
        let composed = FittedStage::new(0, &stages, &squares);

        let range = |at: usize| extremes(all.iter().map(|row| row.per_second[at]));
        let [fitted, holdout] = rates.each_ref().map(|rates| {
            let residuals =
                rates.iter().map(|it| it.per_second[4] - composed.line.at(it.per_second[0]));
            Residuals::new(residuals, 1e-11 * range(4)[1])
        });
        let validation = Validation::new(fitted, holdout);
        let model = Model {
            schema: super::file::schema(),
            name: "fitted".into(),
            description: None,
            basis,
            window_seconds: seconds,
            passed_validation: validation.passed,
            residual_deviation: validation.fitted.as_ref().map(|residuals| residuals.deviation),
            least_queries_per_second: Some(range(0)[0]),
            peak_queries_per_second: range(0)[1],
            peak_verifications_per_second: range(4)[1],
            ksk_share: None,
            algorithms: Default::default(),
            popularity: None,
            stages,
            responses: None,
        };
        warnings.extend(model.caveats());
        if all.len() < FEW {
            warnings.push(ModelWarning::FewWindows { count: all.len() });
        }
        if settings.split == Split::Random && validation.passed == Some(true) {
            warnings.push(ModelWarning::RandomSplit);
        }
        Ok(Self {
            stages: (0..4)
                .map(|at| FittedStage::new(at, &stages[at..=at], &squares[at..=at]))
                .collect(),
            composed,
            validation,
            basis,
            windows: all.len(),
            window_seconds: seconds,
            settings,
            model,
            rates,
            warnings,
        })
    }

    /// Adds to the Model what only traffic shows: its keys, the popularity of its names and the
    /// sizes of its responses.
    pub fn add_traffic(&mut self, profile: &Profile, today: Option<&Verifications>) {
        self.model.popularity = PopularityCurve::of(profile);
        let Some(today) = today else { return };
        let total = today.of(&profile.verifications.total());
        self.model.responses = Responses::of(profile, today, self.correction(profile, total));
        let (catalogue, mut ksk) = (Catalogue::builtin(), KskShare { all: 0.0, below_tlds: 0.0 });
        let shares = profile
            .verifications
            .by_key
            .iter()
            .map(|(class, work)| (class, today.of(work) / total));
        for (class, share) in shares.filter(|row| row.1 > 0.0) {
            let name = algorithm_of(class.key, &catalogue).map(|algorithm| algorithm.name);
            let name = name.unwrap_or_else(|| format!("algorithm {}", class.key.algorithm));
            *self.model.algorithms.entry(name).or_default() += share;
            if class.role == KeyRole::Ksk {
                ksk.all += share;
                ksk.below_tlds += if class.zone.level == Level::Lower { share } else { 0.0 };
            }
            self.model.ksk_share = Some(ksk);
        }
    }

    /// The ratio of counted to inferred verifications. The busiest seconds are always inferred,
    /// since counts may be coarser than a second, and this scales them.
    fn correction(&self, profile: &Profile, inferred: f64) -> f64 {
        let sum = |at: usize| self.rates.iter().flatten().map(|it| it.per_second[at]).sum::<f64>();
        let queries = profile.timeline.totals()[Counter::On(Leg::Upstream, Metric::Queries)];
        let ratio = sum(4) / sum(0) * queries as f64 / inferred;
        if self.basis == ModelBasis::Counted && ratio.is_finite() { ratio } else { 1.0 }
    }
}

impl FittedStage {
    /// Consecutive stages as one, starting at the quantity `from`.
    fn new(from: usize, stages: &[Stage], squares: &[Line]) -> Self {
        let product = |so_far: [f64; 2], stage: &Stage| {
            extremes(so_far.iter().flat_map(|a| stage.slopes().map(|b| a * b)))
        };
        Self {
            name: STAGES[from + stages.len()].0,
            from: STAGES[from].0,
            line: Line::composed(stages.iter().map(|stage| stage.line())),
            slope_interval: stages.iter().fold([1.0; 2], product),
            intercept_interval: stages.iter().fold([0.0; 2], |xs, stage| stage.bounds(xs)),
            least_squares: Line::composed(squares.iter().copied()),
        }
    }
}

fn split(all: &[Rates], settings: FitSettings) -> Result<[Vec<Rates>; 2], FitError> {
    let count = (all.len() as f64 * (1.0 - settings.holdout)).round() as usize;
    if count < LEAST_FITTED || settings.holdout > 0.0 && all.len() - count < LEAST_HELD_OUT {
        return Err(FitError::TooFew(all.len()));
    }
    let mut fitted = all.to_vec();
    if settings.split == Split::Random {
        fastrand::Rng::with_seed(settings.seed).shuffle(&mut fitted);
    }
    let holdout = fitted.split_off(count);
    Ok([fitted, holdout])
}
