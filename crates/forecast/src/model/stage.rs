//! One fitted line.

use dnsgauge_statistics::{LeastSquares, Z_95, median};
use serde::{Deserialize, Serialize};

use super::slopes::Slopes;

/// y = slope · x + intercept
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Line {
    /// What y gains for each x.
    pub slope: f64,
    /// y where x is zero.
    pub intercept: f64,
}

/// A Theil–Sen line.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Stage {
    /// The median slope of all pairs of points.
    pub slope: f64,
    /// The median of y − slope · x.
    pub intercept: f64,
    /// Its 95% confidence interval, which the papers do not give.
    pub interval: Option<StageInterval>,
}

/// How far a line may turn about the middle of its points, and how far it may shift there.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct StageInterval {
    /// The lowest and highest slope (Sen, 1968).
    pub slope: [f64; 2],
    /// The median x.
    pub pivot: f64,
    /// The lowest and highest y at the pivot.
    pub level: [f64; 2],
}

impl Line {
    /// y at x.
    pub fn at(self, x: f64) -> f64 {
        self.slope * x + self.intercept
    }

    /// The line that applies each of `lines` in turn.
    pub fn composed(lines: impl IntoIterator<Item = Self>) -> Self {
        lines.into_iter().fold(Self { slope: 1.0, intercept: 0.0 }, |first, then| Self {
            slope: then.slope * first.slope,
            intercept: then.at(first.intercept),
        })
    }

    /// The line of least squares, through points whose x are not all equal.
    pub(super) fn least_squares(points: &[(f64, f64)]) -> Self {
        let LeastSquares { slope, intercept, .. } = LeastSquares::fit(points);
        Self { slope, intercept }
    }
}

impl Stage {
    /// None if all x are equal.
    pub(super) fn fit(points: &[(f64, f64)]) -> Option<Self> {
        let mut slopes = Slopes::new(points);
        let last = slopes.pairs.checked_sub(1)?;
        let slope = slopes.nth(last / 2).midpoint(slopes.nth(slopes.pairs / 2));
        let sorted = |of: &dyn Fn(&(f64, f64)) -> f64| {
            let mut values: Vec<f64> = points.iter().map(of).collect();
            values.sort_unstable_by(f64::total_cmp);
            values
        };
        let (xs, ys, heights) =
            (sorted(&|p| p.0), sorted(&|p| p.1), sorted(&|p| p.1 - slope * p.0));

        // The variance of Kendall's statistic, less what ties take from it.
        let spread = |count: usize| (count * (count - 1)) as f64 * (2 * count + 5) as f64 / 18.0;
        let tied = |values: &[f64]| {
            values.chunk_by(|a, b| a == b).map(|run| spread(run.len())).sum::<f64>()
        };
        let reach = Z_95 * (spread(points.len()) - tied(&xs) - tied(&ys)).max(0.0).sqrt();
        let rank = |offset: f64| ((slopes.pairs as f64 + offset) / 2.0).round_ties_even() as u64;
        let ranks = [rank(-reach).saturating_sub(1), rank(reach).min(last)];

        // The interval of a median lies between two order statistics.
        let (count, pivot) = (points.len() as f64, median(&xs)?);
        let outside = ((count - Z_95 * count.sqrt()) / 2.0 - 0.5).max(0.0) as usize;
        let level = [outside, points.len() - 1 - outside].map(|at| heights[at] + slope * pivot);
        let interval = StageInterval { slope: ranks.map(|rank| slopes.nth(rank)), pivot, level };
        Some(Self { slope, intercept: median(&heights)?, interval: Some(interval) })
    }

    /// The line alone.
    pub fn line(self) -> Line {
        Line { slope: self.slope, intercept: self.intercept }
    }

    /// The lowest and highest slope.
    pub fn slopes(self) -> [f64; 2] {
        self.interval.map_or([self.slope; 2], |interval| interval.slope)
    }

    /// The lowest and highest y that the interval allows for any x between two.
    pub fn bounds(self, xs: [f64; 2]) -> [f64; 2] {
        let Some(StageInterval { slope, pivot, level }) = self.interval else {
            return extremes(xs.map(|x| self.line().at(x)));
        };
        let [low, high] = extremes(xs.iter().flat_map(|x| slope.map(|slope| slope * (x - pivot))));
        [level[0] + low, level[1] + high]
    }
}

/// The least and the greatest.
pub(super) fn extremes(values: impl IntoIterator<Item = f64>) -> [f64; 2] {
    let none = [f64::INFINITY, f64::NEG_INFINITY];
    values.into_iter().fold(none, |[low, high], value| [low.min(value), high.max(value)])
}
