//! The report of `dnsgauge model home`.

use dnsgauge_forecast::model::{Capacity, Home};
use dnsgauge_profile::{Counter, Leg, Metric, Timeline};
use serde::Serialize;
use serde_json::json;

use crate::render::number::{count, decimal, fine_percent};
use crate::render::{Cell, Document, Report, Row, Section, Table, Unit};
use crate::report::plans::labelled;
use crate::report::traffic::chart_over;

#[derive(Serialize)]
pub struct HomeReport {
    #[serde(flatten)]
    pub home: Home,
    pub seen: Option<Queries>,
}

/// The queries of a capture or a log.
#[derive(Serialize)]
pub struct Queries {
    queries: u64,
    #[serde(skip)]
    pub peak: u64,
    /// As the input writes it, to within the width of a bucket.
    busiest_second: String,
    lines_not_understood: Option<u64>,
    /// The length of each window, with its mean and its busiest second.
    #[serde(skip)]
    windows: Vec<(u64, [f64; 2])>,
}

impl Queries {
    pub fn new(
        timeline: &Timeline,
        leg: Leg,
        written: impl Fn(u64) -> String,
        lines_not_understood: Option<u64>,
    ) -> Self {
        let counter = Counter::On(leg, Metric::Queries);
        let busiest = timeline.buckets().rev().max_by_key(|bucket| bucket.max()[counter]);
        let windows = dnsgauge_forecast::windows(timeline);
        let mut peaks = vec![0; windows.len()];
        for bucket in timeline.buckets() {
            let at = windows.partition_point(|window| window.start <= bucket.first.second()) - 1;
            peaks[at] = bucket.max()[counter].max(peaks[at]);
        }
        Self {
            queries: timeline.totals()[counter],
            peak: busiest.map_or(0, |bucket| bucket.max()[counter]),
            busiest_second: match (
                written(busiest.map_or(0, |bucket| bucket.first.second())),
                timeline.width(),
            ) {
                (start, ..=1) => start,
                (start, width) => format!("{start} or up to {} s later", width - 1),
            },
            lines_not_understood,
            windows: (windows.iter().zip(peaks))
                .map(|(window, peak)| {
                    (window.seconds, [window.legs[leg].queries_per_second, peak as f64])
                })
                .collect(),
        }
    }
}

impl HomeReport {
    /// Each plan with each implementation of it, or with what is known if there is none.
    fn capacities(&self) -> impl Iterator<Item = (&str, &Capacity)> {
        self.home.scenarios.iter().flat_map(|scenario| {
            let alone = scenario.implementations.is_empty().then_some(&scenario.capacity);
            scenario.implementations.iter().chain(alone).map(|it| (scenario.plan.as_str(), it))
        })
    }
}

impl Report for HomeReport {
    const SCHEMA: &'static str = "dnsgauge.model.home/1";

    fn warnings(&self) -> &[String] {
        &self.home.warnings
    }

    fn document(&self) -> Document {
        let home = &self.home;
        let rows = self.capacities().map(|(plan, capacity)| {
            let cells = [
                Cell::text(capacity.implementation.clone().unwrap_or_default()),
                Cell::maybe(capacity.available_verifications_per_second, decimal),
                Cell::maybe(capacity.cpu_share, fine_percent),
                Cell::yes_or_no(capacity.feasible),
                Cell::text(capacity.source.map_or("", |source| source.name())),
            ];
            labelled(plan, cells)
        });
        let seen = self.seen.iter().map(|seen| {
            format!(
                "Of {} queries, {} came in the busiest second, at {}.",
                count(seen.queries),
                count(seen.peak),
                seen.busiest_second
            )
        });
        let charts = self.seen.iter().map(|seen| {
            let line = |at: usize| seen.windows.iter().map(|window| Some(window.1[at])).collect();
            let lines = [("mean", 0, line(0)), ("busiest second", 1, line(1))];
            let lengths = Vec::from_iter(seen.windows.iter().map(|window| window.0));
            chart_over(&lengths, "Queries", ("per second", Unit::Plain), lines.into_iter())
        });
        let need = format!(
            "At worst, {} queries a second need {} verifications. Host {} may give {} of a core to them.",
            decimal(home.peak_queries_per_second),
            decimal(home.required_verifications_per_second),
            home.host,
            fine_percent(home.core_share),
        );
        let header = [
            "Plan",
            "Implementation",
            "Available verify/s",
            "Share of core",
            "Feasible",
            "Rate is",
        ];
        let section = Section {
            text: seen.chain([need]).collect(),
            charts: charts.collect(),
            tables: vec![Table::new("", header, rows)],
            notes: vec!["The worst case assumes no cache, every answer signed, and three signatures verified for each.".into()],
            ..Section::new("Worst case")
        };
        Document { title: "Validation in a home".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |(plan, capacity): (&str, &Capacity)| {
            vec![
                ("plan", json!(plan)),
                ("implementation", json!(capacity.implementation)),
                ("feasible", json!(capacity.feasible)),
                ("peak_queries_per_second", json!(self.home.peak_queries_per_second)),
                (
                    "required_verifications_per_second",
                    json!(self.home.required_verifications_per_second),
                ),
                (
                    "available_verifications_per_second",
                    json!(capacity.available_verifications_per_second),
                ),
                ("cpu_share", json!(capacity.cpu_share)),
            ]
        };
        self.capacities().map(row).collect()
    }
}
