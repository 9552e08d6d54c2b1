//! The axis of a chart: its range, its ticks and their labels.

use std::ops::Range;

use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, Ranged, ValueFormatter};

use super::number;

const LEAST_ON_LOG: f64 = 0.01;

/// How values are spread along an axis.
#[derive(Clone, Default)]
pub enum Scale {
    /// From zero.
    #[default]
    Linear,
    /// By powers of ten. Zero is drawn at the lower end.
    Log,
    /// One row for each name, the first on top. Row `n` lies at `n`.
    Names(Vec<String>),
}

/// How the values on an axis are written.
#[derive(Clone, Copy, Default)]
pub enum Unit {
    /// As numbers, with an SI prefix.
    #[default]
    Plain,
    /// As percentages, where 1 is 100%.
    Share,
}

#[derive(Clone)]
pub(super) struct Axis {
    scale: Scale,
    unit: Unit,
    range: Range<f64>,
    ticks: Vec<f64>,
}

impl Axis {
    /// An axis that holds all `values`.
    pub fn new(scale: Scale, unit: Unit, values: impl Iterator<Item = f64>) -> Self {
        let is_log = matches!(scale, Scale::Log);
        let finite = values.filter(|&value| value.is_finite() && (value > 0.0 || !is_log));
        let (low, high) =
            finite.fold((f64::MAX, f64::MIN), |(low, high), v| (low.min(v), high.max(v)));
        let (range, ticks) = match &scale {
            Scale::Names(names) => {
                (names.len() as f64 - 0.5..-0.5, (0..names.len()).map(|n| n as f64).collect())
            }
            Scale::Log => {
                let first =
                    if low > high { 0 } else { low.max(LEAST_ON_LOG).log10().floor() as i32 };
                let last = (high.max(LEAST_ON_LOG).log10().ceil() as i32).max(first + 1);
                let ticks = (first..=last).step_by((last - first) as usize / 8 + 1);
                (
                    10f64.powi(first)..10f64.powi(last),
                    ticks.map(|power| 10f64.powi(power)).collect(),
                )
            }
            Scale::Linear => {
                let (low, high) = (low.min(0.0), if high > 0.0 { high } else { 1.0 });
                let least = (high - low) / 6.0;
                let decade = 10f64.powf(least.log10().floor());
                let step = [1.0, 2.0, 5.0].map(|m| m * decade).into_iter().find(|&s| s >= least);
                let step = step.unwrap_or(10.0 * decade);
                let (first, last) =
                    ((low / step).floor() as i32, (high / step - 1e-9).ceil() as i32);
                let at = |index: i32| f64::from(index) * step;
                (at(first)..at(last), (first..=last).map(at).collect())
            }
        };
        Self { scale, unit, range, ticks }
    }

    /// The width of the longest label, in characters.
    pub fn label_width(&self) -> usize {
        self.ticks.iter().map(|tick| self.format_ext(tick).chars().count()).max().unwrap_or(0)
    }
}

impl Ranged for Axis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, value: &f64, (start, end): (i32, i32)) -> i32 {
        let place = |value: f64| {
            if matches!(self.scale, Scale::Log) { value.max(LEAST_ON_LOG).log10() } else { value }
        };
        let share = (place(*value) - place(self.range.start))
            / (place(self.range.end) - place(self.range.start));
        start + (share.clamp(0.0, 1.0) * f64::from(end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, hint: Hint) -> Vec<f64> {
        if hint.weight().allow_light_points() { Vec::new() } else { self.ticks.clone() }
    }

    fn range(&self) -> Range<f64> {
        self.range.clone()
    }
}

impl ValueFormatter<f64> for Axis {
    fn format_ext(&self, value: &f64) -> String {
        match (&self.scale, self.unit) {
            (Scale::Names(names), _) => names.get(*value as usize).cloned().unwrap_or_default(),
            (_, Unit::Share) => number::decimal(value * 100.0) + "%",
            (_, Unit::Plain) => {
                let (digits, prefix) = number::with_prefix(*value);
                digits + prefix
            }
        }
    }
}
