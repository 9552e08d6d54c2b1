//! The report of `dnsgauge bench`.

use dnsgauge_algorithms::{Catalogue, Cost, Figure, Host, Operation, Status};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{decimal, factor, fine_percent};
use dnsgauge_render::{
    Cell, Chart, Document, Mark, Report, Row, Scale, Section, Series, Table, Unit,
};
use dnsgauge_signing::bench::{Load, Scaling};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
pub struct Benchmark {
    /// Without its costs, which are the results.
    #[serde(serialize_with = "without_costs")]
    pub host: Host,
    pub results: Vec<BenchmarkRow>,
    #[serde(skip)]
    pub warnings: Vec<String>,
}

#[derive(Serialize)]
pub struct BenchmarkRow {
    #[serde(flatten)]
    pub cost: Cost,
    keygen_per_second: Option<f64>,
    sign_per_second: Option<f64>,
    /// With key decoding, unless only `verify_kept` is known.
    verify_per_second: Option<f64>,
    verify_kept_per_second: Option<f64>,
    experimental: bool,
    pub scaling: Vec<Scaling>,
    pub load: Option<Load>,
}

fn without_costs<S: serde::Serializer>(host: &Host, serializer: S) -> Result<S::Ok, S::Error> {
    json!({ "name": host.name, "description": host.description, "tcp_fallback": host.tcp_fallback })
        .serialize(serializer)
}

impl Benchmark {
    pub fn new(host: Host) -> Self {
        Self { host, results: Vec::new(), warnings: Vec::new() }
    }

    pub fn to_host(&self) -> Host {
        Host {
            costs: self.results.iter().map(|row| row.cost.clone()).collect(),
            ..self.host.clone()
        }
    }
}

impl BenchmarkRow {
    pub fn new(cost: Cost) -> Self {
        let rate = |operation| cost.nearest(operation).map(|found| found.0.per_second);
        let row = Catalogue::builtin().find(&cost.algorithm);
        Self {
            keygen_per_second: rate(Operation::Keygen),
            sign_per_second: rate(Operation::Sign),
            verify_per_second: rate(Operation::Verify),
            verify_kept_per_second: rate(Operation::VerifyKept),
            experimental: row.is_ok_and(|row| row.status == Status::Experimental),
            cost,
            scaling: Vec::new(),
            load: None,
        }
    }
}

/// A mean, and its standard deviation as a share of it.
fn figure(figure: Option<Figure>) -> Cell {
    Cell::maybe(figure, |Figure { per_second, deviation, .. }| match deviation {
        Some(deviation) => {
            format!("{} ±{:.0}%", decimal(per_second), deviation / per_second * 100.0)
        }
        None => decimal(per_second),
    })
}

/// The rates of a Host.
pub(super) fn cost_table<'a>(costs: impl Iterator<Item = &'a Cost>) -> Table {
    let header = [
        "Algorithm",
        "Implementation",
        "New keys a second",
        "Signs a second",
        "Verifies a second",
        "With the key decoded",
        "Runs",
    ];
    let rows = costs.map(|cost| {
        let figures = Operation::ALL.map(|operation| cost.figure(operation));
        let runs = figures.iter().flatten().filter_map(|figure| figure.runs).max();
        let runs = Cell::maybe(runs, |runs| runs.to_string());
        let cells = [Cell::text(&cost.implementation)].into_iter().chain(figures.map(figure));
        labelled(&cost.algorithm, cells.chain([runs]))
    });
    Table::new("", header, rows)
}

pub(super) fn cost_columns(cost: &Cost) -> Row {
    let columns = [
        ["keygen_per_second", "keygen_deviation"],
        ["sign_per_second", "sign_deviation"],
        ["verify_per_second", "verify_deviation"],
        ["verify_kept_per_second", "verify_kept_deviation"],
    ];
    let mut row = vec![
        ("algorithm", json!(cost.algorithm)),
        ("implementation", json!(cost.implementation)),
        ("source", json!(cost.source)),
    ];
    for ([rate, deviation], operation) in columns.into_iter().zip(Operation::ALL) {
        let figure = cost.nearest(operation).map(|found| found.0);
        row.push((rate, json!(figure.map(|figure| figure.per_second))));
        row.push((deviation, json!(figure.and_then(|figure| figure.deviation))));
    }
    row.push(("verify_decodes_key", json!(cost.verify.is_some())));
    row.push(("runs", json!(cost.nearest(Operation::Verify).and_then(|found| found.0.runs))));
    row
}

pub(super) const RATES_NOTE: &str = "Rates are for one core, with the standard deviation of the runs. \
    Verifying includes decoding the key, as in a resolver. With the key already decoded, it is what `openssl speed` times.";

impl Report for Benchmark {
    const SCHEMA: &'static str = "dnsgauge.bench/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let experimental = self.results.iter().filter(|row| row.experimental);
        let experimental = Vec::from_iter(experimental.map(|row| row.cost.algorithm.as_str()));
        let mut section = Section {
            text: self.host.description.iter().cloned().collect(),
            charts: vec![self.rates_chart(), self.load_chart()],
            tables: vec![
                cost_table(self.results.iter().map(|row| &row.cost)),
                self.scaling_table(),
                self.load_table(),
                self.line_table(),
            ],
            notes: vec![RATES_NOTE.into()],
            ..Section::new("Rates")
        };
        if !experimental.is_empty() {
            section.notes.push(format!("These are experimental: {}.", experimental.join(", ")));
        }
        Document { title: "Signature benchmark".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |row: &BenchmarkRow| {
            let (most, load) = (row.scaling.iter().max_by_key(|it| it.threads), row.load.as_ref());
            let rate = |figure: Option<Figure>| json!(figure.map(|figure| figure.per_second));
            let more = [
                ("threads", json!(most.map(|most| most.threads))),
                ("threads_sign_per_second", rate(most.and_then(|most| most.sign))),
                ("threads_verify_per_second", rate(most.and_then(|most| most.verify))),
                ("load_slope", json!(load.and_then(|load| load.slope))),
                ("load_intercept", json!(load.and_then(|load| load.intercept))),
            ];
            [cost_columns(&row.cost), more.into()].concat()
        };
        self.results.iter().map(row).collect()
    }
}

impl Benchmark {
    fn loads(&self) -> impl Iterator<Item = (&str, &Load)> {
        self.results
            .iter()
            .filter_map(|row| Some((row.cost.algorithm.as_str(), row.load.as_ref()?)))
    }

    fn scaling_table(&self) -> Table {
        let rows = self.results.iter().flat_map(|row| {
            row.scaling.iter().map(|scaling| {
                let gain = |all: Option<Figure>, one: Option<Figure>| {
                    Cell::maybe(all.zip(one), |(all, one)| factor(all.per_second / one.per_second))
                };
                let cells = [
                    Cell::number(scaling.threads.to_string()),
                    figure(scaling.sign),
                    gain(scaling.sign, row.cost.sign),
                    figure(scaling.verify),
                    gain(scaling.verify, row.cost.verify),
                ];
                labelled(&row.cost.algorithm, cells)
            })
        });
        Table::new(
            "Across cores",
            [
                "Algorithm",
                "Threads",
                "Signs a second",
                "Times one thread",
                "Verifies a second",
                "Times one thread",
            ],
            rows,
        )
    }

    fn load_table(&self) -> Table {
        let rows = self.loads().flat_map(|(name, load)| {
            load.points.iter().map(move |point| {
                let cells =
                    [decimal(point.verifications_per_second), fine_percent(point.cpu_share)];
                labelled(name, cells.map(Cell::number))
            })
        });
        Table::new(
            "At a steady rate",
            ["Algorithm", "Verifications a second", "Share of one core"],
            rows,
        )
    }

    fn line_table(&self) -> Table {
        let rows = self.loads().map(|(name, load)| {
            let cells = [
                Cell::maybe(load.slope, |slope| fine_percent(slope * 1000.0)),
                Cell::maybe(load.intercept, fine_percent),
                Cell::maybe(load.r_squared, |share| format!("{share:.4}")),
                Cell::maybe(load.saturation_per_second, decimal),
            ];
            labelled(name, cells)
        });
        Table::new(
            "The straight line through those points",
            [
                "Algorithm",
                "CPU for each 1,000 a second",
                "CPU when idle",
                "Fit (R²)",
                "Rate that fills one core",
            ],
            rows,
        )
    }

    fn rates_chart(&self) -> Chart {
        let name = |row: &BenchmarkRow| match row.cost.is_openssl() {
            true => format!("{} {}", row.cost.algorithm, row.cost.implementation),
            false => row.cost.algorithm.clone(),
        };
        let rows = || self.results.iter();
        let series = [
            Series::bars("sign", 1, rows().map(|row| row.sign_per_second)),
            Series::bars("verify", 2, rows().map(|row| row.verify_per_second)),
        ];
        Chart::bars(
            "Rates on one core",
            ("per second", Scale::Log, Unit::Plain),
            rows().map(name),
            series,
        )
    }

    fn load_chart(&self) -> Chart {
        let series = (1..).zip(self.loads()).flat_map(|(colour, (name, load))| {
            let points = load.points.iter().map(|it| (it.verifications_per_second, it.cpu_share));
            let ends = load.intercept.zip(load.saturation_per_second);
            let line =
                ends.into_iter().flat_map(|(start, full)| [(0.0, start.max(0.0)), (full, 1.0)]);
            [
                Series { name: name.into(), colour, mark: Mark::Dots, points: points.collect() },
                Series { name: String::new(), colour, mark: Mark::Line, points: line.collect() },
            ]
        });
        Chart {
            title: "CPU at a steady rate".into(),
            x: ("verifications per second".into(), Scale::Linear, Unit::Plain),
            y: ("share of one core".into(), Scale::Linear, Unit::Share),
            series: series.collect(),
            limits: Vec::new(),
        }
    }
}
