//! The report of `dnsgauge model home`.

use dnsgauge_forecast::model::{Capacity, HomeScenario};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{count, decimal, fine_percent};
use dnsgauge_render::{Cell, Document, Row, Section, Table, Unit};
use serde_json::json;

use crate::model::HomeForecast;
use crate::report::figures::chart_over;
use crate::report::{Report, safety};
use crate::warning::Warning;
use crate::words::machine;

impl HomeForecast {
    /// Each plan with each implementation of it, or with what is known if there is none.
    fn capacities(&self) -> impl Iterator<Item = (&HomeScenario, &Capacity)> {
        self.details.scenarios.iter().flat_map(|scenario| {
            let alone = scenario.implementations.is_empty().then_some(&scenario.capacity);
            scenario.implementations.iter().chain(alone).map(move |it| (scenario, it))
        })
    }
}

impl Report for HomeForecast {
    const SCHEMA: &'static str = "dnsgauge.model.home/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let home = &self.details;
        let rows = self.capacities().map(|(scenario, capacity)| {
            let cells = [
                Cell::text(capacity.implementation.clone().unwrap_or_default()),
                Cell::maybe(capacity.available_verifications_per_second, decimal),
                Cell::maybe(capacity.cpu_share, fine_percent),
                Cell::yes_or_no(capacity.feasible),
                Cell::text(capacity.source.map_or("", |source| source.name())),
                safety::cell(&scenario.safety),
            ];
            labelled(&scenario.plan, cells)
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
            "At worst, {} queries a second need {} verifications. They may take {} of one core of {}.",
            decimal(home.peak_queries_per_second),
            decimal(home.required_verifications_per_second),
            fine_percent(home.core_share),
            machine(&home.host),
        );
        let header = [
            "Plan",
            "Implementation",
            "Can verify a second",
            "Needs of a core",
            "Fast enough",
            "Rate from",
            safety::HEADING,
        ];
        let mut section = Section {
            text: seen.chain([need]).collect(),
            charts: charts.collect(),
            tables: vec![Table::new("", header, rows)],
            notes: vec!["The worst case assumes that nothing is cached, that every answer is signed, and that \
                 three signatures are verified for each answer.".into()],
            ..Section::new("Worst case")
        };
        let plans = Vec::from_iter(home.scenarios.iter().map(|it| (&it.plan[..], &it.safety)));
        safety::add_legend(&mut section, &plans);
        let sections = vec![section, safety::section(&plans)];
        Document { title: "Validation in a home".into(), sections }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |(scenario, capacity): (&HomeScenario, &Capacity)| {
            let row = vec![
                ("plan", json!(scenario.plan)),
                ("implementation", json!(capacity.implementation)),
                ("feasible", json!(capacity.feasible)),
                ("peak_queries_per_second", json!(self.details.peak_queries_per_second)),
                (
                    "required_verifications_per_second",
                    json!(self.details.required_verifications_per_second),
                ),
                (
                    "available_verifications_per_second",
                    json!(capacity.available_verifications_per_second),
                ),
                ("cpu_share", json!(capacity.cpu_share)),
            ];
            safety::with_columns(row, &scenario.safety)
        };
        self.capacities().map(row).collect()
    }
}
