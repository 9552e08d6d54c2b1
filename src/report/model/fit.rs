//! The report of `dnsgauge model fit`.

use dnsgauge_forecast::model::{Fit, FittedStage, Line, STAGES, Split};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{count, decimal};
use dnsgauge_render::{Cell, Chart, Document, Mark, Row, Scale, Section, Series, Table, Unit};
use serde_json::json;

use super::{between, in_words};
use crate::model::ModelFit;
use crate::report::Report;
use crate::warning::Warning;

/// More dots than this only make the page large.
const MAX_DOTS: usize = 1000;

impl Report for ModelFit {
    const SCHEMA: &'static str = "dnsgauge.model.fit/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let fit = &self.details;
        let header = [
            "Stage",
            "Slope",
            "95% interval",
            "Intercept",
            "95% interval",
            "Slope by least squares",
            "Intercept by least squares",
        ];
        let rows = stages(fit).map(|stage| {
            let cells = [
                decimal(stage.line.slope),
                between(stage.slope_interval, decimal),
                decimal(stage.line.intercept),
                between(stage.intercept_interval, decimal),
                decimal(stage.least_squares.slope),
                decimal(stage.least_squares.intercept),
            ];
            labelled(&title(stage), cells.map(Cell::number))
        });
        let parts = [("fitted", &fit.validation.fitted), ("held out", &fit.validation.holdout)];
        let parts = parts.into_iter().filter_map(|(name, part)| Some((name, part.as_ref()?)));
        let residuals = parts.clone().map(|(name, part)| {
            labelled(
                name,
                [count(part.windows as u64), decimal(part.mean), decimal(part.deviation)]
                    .map(Cell::number),
            )
        });
        let ecdfs = (1..).zip(parts).map(|(colour, (name, part))| Series {
            name: name.into(),
            colour,
            mark: Mark::Steps,
            points: (1..)
                .zip(&part.sorted)
                .map(|(rank, &at)| (at, f64::from(rank) / part.windows as f64))
                .collect(),
        });
        let mut charts: Vec<_> =
            (0..4).map(|at| scatter(fit, &fit.stages[at], at, at + 1)).collect();
        charts.push(scatter(fit, &fit.composed, 0, 4));
        charts.push(Chart {
            title: "Errors of the model in single windows".into(),
            x: ("verifications per second".into(), Scale::Linear, Unit::Plain),
            y: ("cumulative share".into(), Scale::Linear, Unit::Share),
            series: ecdfs.collect(),
            limits: Vec::new(),
        });
        let length =
            fit.window_seconds.map(|seconds| format!(" of {seconds} s")).unwrap_or_default();
        let section = Section {
            text: vec![
                format!(
                    "This resolver makes {}. That line is fitted to {} windows{length}, whose \
                     verifications are {}.",
                    in_words(fit.composed.line),
                    count(fit.windows as u64),
                    fit.basis.name(),
                ),
                verdict(fit),
            ],
            charts,
            tables: vec![
                Table::new("The straight line of each stage, and of all four together", header, rows),
                Table::new("Errors in single windows, in verifications a second", ["Windows", "Count", "Mean", "Standard deviation"], residuals),
            ],
            notes: vec![
                "All quantities are upstream, and per second. Each line gives the second from the \
                 first: times the slope, plus the intercept. It is fitted by the method of Theil and \
                 Sen, which a few outliers cannot pull away. Least squares are for comparison."
                    .into(),
            ],
            ..Section::new("Fit")
        };
        Document { title: "Verification model".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let fit = &self.details;
        let row = |stage: &FittedStage| {
            vec![
                ("stage", json!(stage.name)),
                ("from", json!(stage.from)),
                ("slope", json!(stage.line.slope)),
                ("intercept", json!(stage.line.intercept)),
                ("slope_low", json!(stage.slope_interval[0])),
                ("slope_high", json!(stage.slope_interval[1])),
                ("intercept_low", json!(stage.intercept_interval[0])),
                ("intercept_high", json!(stage.intercept_interval[1])),
                ("least_squares_slope", json!(stage.least_squares.slope)),
                ("least_squares_intercept", json!(stage.least_squares.intercept)),
                ("basis", json!(fit.basis)),
                ("ks_statistic", json!(fit.validation.ks_statistic)),
                ("critical_value", json!(fit.validation.critical_value)),
                ("passed", json!(fit.validation.passed)),
            ]
        };
        stages(fit).map(row).collect()
    }
}

fn stages(fit: &Fit) -> impl Iterator<Item = &FittedStage> {
    fit.stages.iter().chain([&fit.composed])
}

/// `responses to signed responses`
fn title(stage: &FittedStage) -> String {
    let name = |symbol| STAGES.iter().find(|it| it.0 == symbol).map_or(symbol, |it| it.1);
    format!("{} to {}", name(stage.from), name(stage.name)).replace('_', " ")
}

fn verdict(fit: &Fit) -> String {
    let test = &fit.validation;
    let Some((statistic, critical)) = test.ks_statistic.zip(test.critical_value) else {
        return "The model is not tested, because no window was held out of the fit.".into();
    };
    format!(
        "The model {} its test on {} windows, which were held out of the fit. The difference \
         between their errors and the others' is {}, and may be up to {} (Kolmogorov–Smirnov).",
        if test.passed == Some(true) { "passes" } else { "FAILS" },
        if fit.settings.split == Split::Time { "the last" } else { "random" },
        decimal(statistic),
        decimal(critical),
    )
}

fn scatter(fit: &Fit, stage: &FittedStage, from: usize, to: usize) -> Chart {
    let xs = || fit.rates.iter().flatten().map(|rates| rates.per_second[from]);
    let ends = [xs().fold(f64::MAX, f64::min), xs().fold(0.0, f64::max)];
    let line = |name: &str, colour, line: Line| Series {
        name: name.into(),
        colour,
        mark: Mark::Line,
        points: ends.map(|x| (x, line.at(x))).into(),
    };
    let dots = [("fitted", 1), ("held out", 2)]
        .into_iter()
        .zip(&fit.rates)
        .filter(|part| !part.1.is_empty());
    let dots = dots.map(|((name, colour), rates)| Series {
        name: name.into(),
        colour,
        mark: Mark::Dots,
        points: (rates.iter().step_by(fit.windows.div_ceil(MAX_DOTS)))
            .map(|rates| (rates.per_second[from], rates.per_second[to]))
            .collect(),
    });
    let label = |at: usize| {
        (format!("{} per second", STAGES[at].1.replace('_', " ")), Scale::Linear, Unit::Plain)
    };
    let lines = [
        line("the model (Theil–Sen)", 0, stage.line),
        line("least squares", 3, stage.least_squares),
    ];
    Chart {
        title: format!("From {}", title(stage)),
        x: label(from),
        y: label(to),
        series: lines.into_iter().chain(dots).collect(),
        limits: Vec::new(),
    }
}
