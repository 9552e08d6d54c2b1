//! The report of `dnsgauge lab run`.

use dnsgauge_lab::experiment::{self, Curve, Experiment, Kind, Results, built_in};
use dnsgauge_render::number::{count, decimal, percent};
use dnsgauge_render::{
    Cell, Chart, Document, Mark, Report, Row, Scale, Section, Series, Table, Unit,
};
use dnsgauge_statistics::{mean, standard_deviation};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
pub struct LabReport {
    experiment: Kind,
    /// Its name and version.
    resolver: String,
    settings: Experiment,
    results: Vec<Outcome>,
    curves: Vec<Curve>,
    #[serde(skip)]
    warnings: Vec<String>,
}

/// One quantity under one plan, over all repeats.
#[derive(Serialize)]
struct Outcome {
    plan: String,
    quantity: &'static str,
    #[serde(skip)]
    title: &'static str,
    basis: &'static str,
    mean: Option<f64>,
    deviation: Option<f64>,
    runs: Vec<f64>,
    /// The mean, as a multiple of that under `unsigned`.
    of_unsigned: Option<f64>,
    forecast: Option<f64>,
    /// The error of the forecast, as a share of the mean.
    error: Option<f64>,
    /// The largest such error of any repeat.
    worst_error: Option<f64>,
}

/// The error of a forecast, as a share of the measurement.
pub(super) fn error((forecast, measured): (f64, f64)) -> Option<f64> {
    if forecast == measured {
        Some(0.0)
    } else {
        (measured != 0.0).then(|| forecast / measured - 1.0)
    }
}

impl Outcome {
    fn new(experiment::Series { plan, quantity, runs, forecasts }: experiment::Series) -> Self {
        let errors: Option<Vec<f64>> =
            forecasts.iter().copied().zip(runs.iter().copied()).map(error).collect();
        Self {
            plan,
            quantity: quantity.key,
            title: quantity.title,
            basis: if quantity.is_inferred { "inferred" } else { "measured" },
            mean: mean(&runs),
            deviation: standard_deviation(&runs),
            forecast: mean(&forecasts),
            error: mean(&forecasts).zip(mean(&runs)).and_then(error),
            worst_error: errors
                .and_then(|all| all.into_iter().max_by(|a, b| a.abs().total_cmp(&b.abs()))),
            runs,
            of_unsigned: None,
        }
    }
}

impl LabReport {
    pub fn new(
        settings: Experiment,
        resolver: String,
        Results { series, curves, warnings }: Results,
    ) -> Self {
        let mut results = Vec::from_iter(series.into_iter().map(Outcome::new));
        let order = Vec::from_iter(results.iter().map(|it| it.quantity));
        results.sort_by_key(|it| order.iter().position(|&quantity| quantity == it.quantity));
        for same in results.chunk_by_mut(|a, b| a.quantity == b.quantity) {
            let plain = same
                .iter()
                .find(|it| it.plan == "unsigned")
                .and_then(|it| it.mean)
                .filter(|&it| it > 0.0);
            same.iter_mut()
                .for_each(|it| it.of_unsigned = it.mean.zip(plain).map(|it| it.0 / it.1));
        }
        Self { experiment: settings.kind, resolver, settings, results, curves, warnings }
    }

    fn note(&self) -> String {
        match self.experiment {
            Kind::CheckForecast => format!(
                "Forecasts are made from a capture under {}. Each repeat has zones and questions of its own, and the worst error is the largest of any repeat.",
                self.settings.from.as_deref().unwrap_or_default()
            ),
            Kind::Replay => "Forecasts are made from the capture. The lab's zones hold only the records that it showed.".into(),
            Kind::ValidationTime => format!("Each run asks for {} new names, one after another.", count(self.settings.queries as u64)),
            Kind::CpuStarvation => format!("Each run asks {} questions from a cold cache. In the SK-DNSSEC paper, queries for missing names lowered the rate of RSA-1024 by a fifth, and left those of plain DNS and SK-DNSSEC unchanged. The load generator and the servers share this machine's cores.", count(self.settings.queries as u64)),
            Kind::Compare => format!("Each zone has {} hosts. The round trip applies only when latency is measured. The load generator and the servers share this machine's cores.", count(self.settings.hosts as u64)),
            Kind::OutOfBand | Kind::Support | Kind::Consequences => String::new(),
            Kind::Calibrate => "The costs of a fallback and of a verification are inferred, as differences of measured CPU time.".into(),
        }
    }
}

fn chart(same: &[Outcome]) -> Chart {
    let bars = [
        Series::bars(same[0].basis, 1, same.iter().map(|it| it.mean)),
        Series::bars("forecast", 2, same.iter().map(|it| it.forecast)),
    ];
    let mut series = Vec::from_iter(bars.into_iter().filter(|it| !it.points.is_empty()));
    let runs =
        (0..).zip(same).flat_map(|(row, it)| it.runs.iter().map(move |&value| (value, row.into())));
    series.push(Series {
        name: "each repeat".into(),
        colour: 0,
        mark: Mark::Dots,
        points: runs.collect(),
    });
    Chart::bars(
        same[0].title,
        ("", Scale::Linear, Unit::Plain),
        same.iter().map(|it| &it.plan),
        series,
    )
}

/// One chart for each title, with a line for each plan.
fn curves(all: &[Curve]) -> impl Iterator<Item = Chart> {
    let firsts = all.iter().filter(move |curve| curve.plan == all[0].plan);
    firsts.map(move |first| {
        let lines = all.iter().filter(|curve| curve.title == first.title).enumerate();
        let line = |(colour, it): (_, &Curve)| Series {
            name: it.plan.clone(),
            colour,
            mark: Mark::Line,
            points: it.points.clone(),
        };
        let axis = |label: &str| (label.into(), Scale::default(), Unit::Plain);
        Chart {
            title: first.title.clone(),
            x: axis(first.x),
            y: axis(first.y),
            series: lines.map(line).collect(),
            ..Chart::default()
        }
    })
}

impl Report for LabReport {
    const SCHEMA: &'static str = "dnsgauge.lab.run/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let has_forecasts = self.results.iter().any(|it| it.forecast.is_some());
        let columns = if has_forecasts { 7 } else { 4 };
        let has_ratios = self.experiment == Kind::Compare;
        let signed = |share: f64| format!("{:+.1}%", share * 100.0);
        let quantities = self.results.chunk_by(|a, b| a.quantity == b.quantity);
        let rows = quantities.clone().flat_map(|same| same.iter().enumerate()).map(|(at, it)| {
            let mut cells =
                vec![Cell::text(if at == 0 { it.title } else { "" }), Cell::text(&it.plan)];
            cells.extend(
                [it.mean, it.deviation, it.forecast].map(|value| Cell::maybe(value, decimal)),
            );
            cells.extend([it.error, it.worst_error].map(|value| Cell::maybe(value, signed)));
            cells.truncate(columns);
            cells.extend(has_ratios.then(|| {
                Cell::number(it.of_unsigned.map(|it| format!("{it:.2}×")).unwrap_or_default())
            }));
            cells
        });
        let header = [
            "Quantity",
            "Plan",
            "In the lab",
            "Standard deviation",
            "Forecast",
            "Error",
            "Worst error",
        ];
        let Experiment { servers, rtt_ms, loss, repeats, .. } = self.settings;
        let servers = servers.title();
        let section = Section {
            text: vec![format!(
                "{} asked {servers}, with a round trip of {} ms and {} loss. Repeats: {repeats}.",
                self.resolver,
                decimal(rtt_ms),
                percent(loss)
            )],
            charts: quantities.map(chart).chain(curves(&self.curves)).collect(),
            tables: vec![Table::new(
                "",
                header[..columns].iter().copied().chain(has_ratios.then_some("Times unsigned")),
                rows,
            )],
            notes: vec![self.note()],
            ..Section::new("Results")
        };
        Document {
            title: format!("Lab: {}", built_in()[self.experiment as usize].0),
            sections: vec![section],
        }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |it: &Outcome| {
            vec![
                ("plan", json!(it.plan)),
                ("quantity", json!(it.quantity)),
                ("basis", json!(it.basis)),
                ("mean", json!(it.mean)),
                ("deviation", json!(it.deviation)),
                ("repeats", json!(it.runs.len())),
                ("of_unsigned", json!(it.of_unsigned)),
                ("forecast", json!(it.forecast)),
                ("error", json!(it.error)),
            ]
        };
        self.results.iter().map(row).collect()
    }
}
