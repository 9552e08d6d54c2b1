//! The report that compares two Hosts.

use dnsgauge_algorithms::Rate;
use dnsgauge_render::number::{decimal, factor};
use dnsgauge_render::{Cell, Document, Row, Section, Table, labelled};
use serde_json::json;

use crate::hosts::{Comparison, Ratio, Ratios};
use crate::report::Report;
use crate::warning::Warning;

impl Ratio {
    fn figures(&self) -> [Option<f64>; 3] {
        let rate = |rate: &Option<Rate>| rate.as_ref().map(|rate| rate.per_second);
        [rate(&self.host), rate(&self.base), self.ratio]
    }

    fn cells(&self) -> [Cell; 3] {
        let [host, base, ratio] = self.figures();
        [Cell::maybe(host, decimal), Cell::maybe(base, decimal), Cell::maybe(ratio, factor)]
    }
}

impl Report for Comparison {
    const SCHEMA: &'static str = "dnsgauge.hosts.comparison/1";

    fn typed_warnings(&self) -> &[Warning] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let rows = self.ratios.iter().map(|row| {
            labelled(&row.algorithm, row.verify.cells().into_iter().chain(row.sign.cells()))
        });
        let header = [
            "Algorithm",
            "Verifies a second",
            "The base verifies",
            "Times as fast",
            "Signs a second",
            "The base signs",
            "Times as fast",
        ];
        let section = Section {
            text: vec![format!(
                "One core of {}, against one of {} as the base.",
                self.host, self.base
            )],
            tables: vec![Table::new("", header, rows)],
            ..Section::new("Ratios")
        };
        Document { title: "Two hosts".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let columns = [
            "verify_per_second",
            "base_verify_per_second",
            "verify_ratio",
            "sign_per_second",
            "base_sign_per_second",
            "sign_ratio",
        ];
        let row = |row: &Ratios| {
            let figures = row.verify.figures().into_iter().chain(row.sign.figures());
            let figures = columns.into_iter().zip(figures.map(|figure| json!(figure)));
            [("algorithm", json!(row.algorithm))].into_iter().chain(figures).collect()
        };
        self.ratios.iter().map(row).collect()
    }
}
