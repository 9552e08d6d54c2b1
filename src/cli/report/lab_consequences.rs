//! The report of `dnsgauge lab run consequences`.

use dnsgauge::details::forecast::Verdict;
use dnsgauge_lab::experiment::{COLLAPSE_SHARE, Experiment, Kind, RampStep};
use dnsgauge_render::number::{count, decimal, percent};
use dnsgauge_render::{
    Cell, Chart, Document, Report, Row, Scale, Section, Series, Table, Unit, labelled,
};
use serde::Serialize;
use serde_json::json;

use super::lab::error;

#[derive(Serialize)]
pub struct ConsequenceReport {
    experiment: Kind,
    /// Its name and version.
    resolver: String,
    settings: Experiment,
    /// Whether every verdict agrees, and every figure that is judged is within its tolerance.
    is_within_tolerance: bool,
    results: Vec<Comparison>,
    #[serde(skip)]
    warnings: Vec<String>,
}

/// One run under one plan, beside its forecast.
#[derive(Serialize)]
pub struct Comparison {
    pub plan: String,
    pub seed: u64,
    /// Whether the forecast was made from this run's capture.
    pub is_captured: bool,
    /// Whether the zones had signatures of ECDSA P-256, padded to the plan's sizes.
    pub is_padded: bool,
    pub lookups: usize,
    /// The responses that had AD.
    pub authenticated: usize,
    pub has_collapsed: bool,
    pub verdict: Verdict,
    /// The forecast's sentences on why lookups fail.
    pub causes: Vec<String>,
    /// The resolver's name for the limit that decides the verdict.
    pub limiting_setting: Option<&'static str>,
    /// Whether the verdict is critical exactly if the resolver collapsed, where the lab can tell.
    pub verdict_agrees: Option<bool>,
    pub checks: Vec<Check>,
    pub ramp: Option<Ramp>,
}

/// The rate at which the resolver collapsed, beside the forecast one.
#[derive(Serialize)]
pub struct Ramp {
    pub steps: Vec<RampStep>,
    pub highest_carried: Option<f64>,
    pub lowest_collapsed: Option<f64>,
    #[serde(flatten)]
    pub check: Check,
}

/// A quantity's key in JSON, and its title.
pub type Quantity = (&'static str, &'static str);

/// How far a forecast may be from the measurement.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tolerance {
    /// A share of the measurement.
    Share(f64),
    /// A factor in either direction.
    Factor(f64),
}

/// One figure, as measured and as forecast.
#[derive(Serialize)]
pub struct Check {
    quantity: &'static str,
    #[serde(skip)]
    title: &'static str,
    measured: Option<f64>,
    forecast: Option<f64>,
    /// The error of the forecast, as a share of the measurement.
    error: Option<f64>,
    tolerance: Option<Tolerance>,
    /// It is `None` if the figure is not judged, or was not measured.
    pub within: Option<bool>,
}

impl Check {
    pub fn new(
        (quantity, title): Quantity,
        measured: Option<f64>,
        forecast: Option<f64>,
        tolerance: Option<Tolerance>,
    ) -> Self {
        let error = forecast.zip(measured).and_then(error);
        let within = tolerance.filter(|_| measured.is_some()).map(|tolerance| {
            error.is_some_and(|error| match tolerance {
                Tolerance::Share(share) => error.abs() <= share,
                Tolerance::Factor(factor) => (factor.recip()..=factor).contains(&(1.0 + error)),
            })
        });
        Self { quantity, title, measured, forecast, error, tolerance, within }
    }

    pub fn leave_unjudged(&mut self) {
        (self.tolerance, self.within) = (None, None);
    }

    fn cells(&self) -> Vec<Cell> {
        let number = |value: f64| match self.quantity.ends_with("_share") {
            true => percent(value),
            false => decimal(value),
        };
        let error = self.error.map(|share| format!("{:+.1}%", share * 100.0));
        let tolerance = self.tolerance.map(|tolerance| match tolerance {
            Tolerance::Share(share) => format!("{}%", decimal(share * 100.0)),
            Tolerance::Factor(factor) => format!("{}×", decimal(factor)),
        });
        let within = self.tolerance.map(|_| Cell::yes_or_no(self.within));
        let figures = [self.measured, self.forecast].map(|value| Cell::maybe(value, number));
        let texts = [error, tolerance].map(|text| Cell::number(text.unwrap_or_default()));
        labelled(self.title, figures.into_iter().chain(texts).chain([within.unwrap_or_default()]))
    }
}

impl Comparison {
    fn all_checks(&self) -> impl Iterator<Item = &Check> {
        self.checks.iter().chain(self.ramp.iter().map(|ramp| &ramp.check))
    }

    /// The outcome of everything that is judged.
    fn outcomes(&self) -> impl Iterator<Item = bool> {
        self.all_checks().filter_map(|check| check.within).chain(self.verdict_agrees)
    }

    fn title(&self, shows_seed: bool) -> String {
        let how = match (self.is_captured, self.is_padded) {
            (true, _) => ", as captured",
            (_, true) => ", imitated by padding",
            _ => "",
        };
        let seed = if shows_seed { format!(", seed {}", self.seed) } else { String::new() };
        format!("{}{how}{seed}", self.plan)
    }

    fn table(&self, shows_seed: bool) -> Table {
        let state = if self.has_collapsed { "collapsed" } else { "healthy" };
        let mut verdict =
            labelled("Verdict", [state, self.verdict.name(), "", ""].map(Cell::number));
        verdict.push(Cell::yes_or_no(self.verdict_agrees));
        let header = ["Quantity", "In the lab", "Forecast", "Error", "Error allowed", "Passes"];
        let rows = [verdict].into_iter().chain(self.all_checks().map(Check::cells));
        Table::new(self.title(shows_seed), header, rows)
    }

    fn chart(&self, shows_seed: bool) -> Chart {
        let judged = Vec::from_iter(self.all_checks().filter(|it| it.tolerance.is_some()));
        let ratios = judged.iter().map(|it| it.error.map(|error| 1.0 + error));
        Chart {
            limits: vec![(1.0, "in the lab".into())],
            ..Chart::bars(
                self.title(shows_seed),
                ("forecast, as a multiple of the measurement", Scale::Linear, Unit::Plain),
                judged.iter().map(|it| it.title),
                [Series::bars("forecast", 2, ratios)],
            )
        }
    }

    fn notes(&self, resolver: &str) -> Vec<String> {
        let (plan, mut notes) = (&self.plan, Vec::new());
        if self.is_padded {
            notes.push(format!(
                "{resolver} does not validate {plan}, so the zones were signed with ecdsap256 and \
                 padded to the sizes of {plan}. The sizes are real, and the cost of verifying is \
                 not: the added CPU is compared at the cost of ecdsap256. {} of {} responses had AD.",
                count(self.authenticated as u64),
                count(self.lookups as u64)
            ));
        }
        if self.has_collapsed && !self.is_captured {
            notes.push(format!(
                "Under {plan} the resolver collapsed: over {}% of its lookups failed. It then repeats \
                 and abandons its work, so its other figures are not judged.",
                decimal(COLLAPSE_SHARE * 100.0)
            ));
        }
        notes.extend(self.causes.iter().map(|it| format!("The forecast for {plan} says: {it}.")));
        notes.extend(self.ramp.iter().map(|ramp| {
            let step =
                |it: &RampStep| format!("{} at {}", percent(it.failed_share), decimal(it.rate));
            format!(
                "Failed lookups in the ramp of {plan}, by queries a second: {}.",
                Vec::from_iter(ramp.steps.iter().map(step)).join(", ")
            )
        }));
        notes
    }
}

impl ConsequenceReport {
    pub fn new(
        settings: Experiment,
        resolver: String,
        results: Vec<Comparison>,
        warnings: Vec<String>,
    ) -> Self {
        let is_within_tolerance = results.iter().flat_map(Comparison::outcomes).all(|it| it);
        let experiment = settings.kind;
        Self { experiment, resolver, settings, is_within_tolerance, results, warnings }
    }

    fn summary(&self) -> Vec<String> {
        let Experiment { servers, rtt_ms, loss, queries, zones, load, .. } = &self.settings;
        let set = Vec::from_iter(load.iter().flat_map(|it| &it.set).map(ToString::to_string));
        let set = if set.is_empty() { "its default limits".into() } else { set.join(", ") };
        let outcomes = Vec::from_iter(self.results.iter().flat_map(Comparison::outcomes));
        vec![
            format!(
                "{}, with {set} and an empty cache, got {} queries for {} zones at {} a second. It \
                 asked {}, with a round trip of {} ms and {} loss.",
                self.resolver,
                count(*queries as u64),
                count(*zones as u64),
                decimal(load.as_ref().map_or(0.0, |it| it.rate)),
                servers.title(),
                decimal(*rtt_ms),
                percent(*loss)
            ),
            format!(
                "The forecast, made from the capture under ecdsap256 alone, passes {} of {} checks.",
                outcomes.iter().filter(|&&it| it).count(),
                outcomes.len()
            ),
        ]
    }
}

impl Report for ConsequenceReport {
    const SCHEMA: &'static str = "dnsgauge.lab.consequences/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let shows_seed = self.settings.repeats > 1;
        let charts = self.results.iter().map(|it| it.chart(shows_seed));
        let section = Section {
            text: self.summary(),
            charts: charts.filter(|it| it.series.iter().any(|it| !it.points.is_empty())).collect(),
            tables: self.results.iter().map(|it| it.table(shows_seed)).collect(),
            notes: self.results.iter().flat_map(|it| it.notes(&self.resolver)).collect(),
            ..Section::new("Results")
        };
        Document { title: "Lab: consequences".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |run: &Comparison, check: &Check| {
            vec![
                ("plan", json!(run.plan)),
                ("seed", json!(run.seed)),
                ("is_padded", json!(run.is_padded)),
                ("has_collapsed", json!(run.has_collapsed)),
                ("verdict", json!(run.verdict)),
                ("quantity", json!(check.quantity)),
                ("measured", json!(check.measured)),
                ("forecast", json!(check.forecast)),
                ("error", json!(check.error)),
                ("within", json!(check.within)),
            ]
        };
        let rows = self.results.iter().map(|run| run.all_checks().map(move |it| row(run, it)));
        rows.flatten().collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_forecast_that_is_unknown_or_too_far_off_fails_its_check() {
        let within = |measured, forecast, tolerance| {
            Check::new(("key", "Title"), measured, forecast, Some(tolerance)).within
        };
        let (share, factor) = (Tolerance::Share(0.2), Tolerance::Factor(1.5));
        assert_eq!(within(Some(100.0), Some(81.0), share), Some(true));
        assert_eq!(within(Some(100.0), Some(121.0), share), Some(false));
        assert_eq!(within(Some(100.0), Some(67.0), factor), Some(true));
        assert_eq!(within(Some(100.0), Some(66.0), factor), Some(false));
        assert_eq!(within(Some(0.0), Some(0.0), share), Some(true));
        assert_eq!(within(Some(0.0), Some(1.0), share), Some(false));
        assert_eq!(within(Some(100.0), None, share), Some(false));
        assert_eq!(within(None, Some(100.0), share), None);
    }
}
