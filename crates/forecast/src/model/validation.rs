//! Tests whether a line's residuals on held-out windows match those on the fitted windows.

use dnsgauge_statistics::{mean, standard_deviation};
use serde::Serialize;

/// The two-sample Kolmogorov–Smirnov coefficient at 5%, rounded as in the thesis.
const KS_COEFFICIENT: f64 = 1.36;

/// The test of a Model on its holdout. Without one, its outcome is unknown.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Validation {
    /// The largest gap between the two distributions of residuals.
    pub ks_statistic: Option<f64>,
    /// The largest gap that chance explains, at a significance level of 5%.
    pub critical_value: Option<f64>,
    /// Whether the gap is no larger.
    pub passed: Option<bool>,
    /// The windows that were fitted.
    pub fitted: Option<Residuals>,
    /// The windows that were held out.
    pub holdout: Option<Residuals>,
}

/// The observed verifications per second minus those that the composed line gives.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Residuals {
    /// How many there are.
    pub windows: usize,
    /// Their mean.
    pub mean: f64,
    /// Their sample standard deviation.
    pub deviation: f64,
    /// All of them, in order.
    #[serde(skip)]
    pub sorted: Vec<f64>,
}

impl Residuals {
    /// Residuals below `noise` count as zero, so that rounding cannot fail an exact line.
    pub(super) fn new(values: impl Iterator<Item = f64>, noise: f64) -> Option<Self> {
        let mut sorted: Vec<f64> = values.map(|v| if v.abs() < noise { 0.0 } else { v }).collect();
        sorted.sort_unstable_by(f64::total_cmp);
        let (mean, deviation) = (mean(&sorted)?, standard_deviation(&sorted)?);
        Some(Self { windows: sorted.len(), mean, deviation, sorted })
    }

    fn share_up_to(&self, value: f64) -> f64 {
        self.sorted.partition_point(|&other| other <= value) as f64 / self.windows as f64
    }
}

impl Validation {
    pub(super) fn new(fitted: Option<Residuals>, holdout: Option<Residuals>) -> Self {
        let test = fitted.as_ref().zip(holdout.as_ref()).map(|(a, b)| {
            let gaps =
                a.sorted.iter().chain(&b.sorted).map(|&at| a.share_up_to(at) - b.share_up_to(at));
            let (n, m) = (a.windows as f64, b.windows as f64);
            (gaps.map(f64::abs).fold(0.0, f64::max), KS_COEFFICIENT * ((n + m) / (n * m)).sqrt())
        });
        let (ks_statistic, critical_value) = test.unzip();
        let passed = test.map(|(statistic, critical)| statistic <= critical);
        Self { ks_statistic, critical_value, passed, fitted, holdout }
    }
}
