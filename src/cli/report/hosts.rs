//! The reports of `dnsgauge hosts`.

use std::collections::BTreeSet;

use dnsgauge::hosts;
use dnsgauge_algorithms::{Catalogue, Cost, Host, Operation, Rate};
use dnsgauge_render::labelled;
use dnsgauge_render::number::{decimal, factor};
use dnsgauge_render::{Cell, Document, Report, Row, Section, Table};
use serde::Serialize;
use serde_json::json;

use super::bench::{RATES_NOTE, cost_columns, cost_table};

#[derive(Serialize)]
pub struct HostList {
    pub hosts: Vec<Host>,
}

impl Report for HostList {
    const SCHEMA: &'static str = "dnsgauge.hosts/1";

    fn document(&self) -> Document {
        let section = match &self.hosts[..] {
            [host] => details(host),
            hosts => {
                let rows = hosts.iter().map(|host| {
                    labelled(&host.name, [Cell::text(host.description.clone().unwrap_or_default())])
                });
                Section {
                    tables: vec![Table::new("", ["Host", "About"], rows)],
                    notes: vec!["Name one to see its costs, or two to compare them.".into()],
                    ..Section::new("Hosts")
                }
            }
        };
        Document { title: "Hosts".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let mut rows = Vec::new();
        for host in &self.hosts {
            let relative =
                host.relative_costs.iter().map(|it| (it.without_rates(), it.sign, it.verify));
            let rates = host.costs.iter().map(|cost| (cost.clone(), None, None));
            rows.extend(rates.chain(relative).map(|(cost, sign, verify): (Cost, _, _)| {
                let relative =
                    vec![("relative_sign", json!(sign)), ("relative_verify", json!(verify))];
                [vec![("host", json!(host.name))], cost_columns(&cost), relative].concat()
            }));
        }
        rows
    }
}

fn details(host: &Host) -> Section {
    let relative = host.relative_costs.iter().map(|cost| {
        labelled(&cost.algorithm, [cost.sign, cost.verify].map(|cost| Cell::maybe(cost, decimal)))
    });
    let sources = host.costs.iter().map(|cost| cost.source);
    let sources =
        BTreeSet::from_iter(sources.chain(host.relative_costs.iter().map(|it| it.source)));
    let sources = Vec::from_iter(sources.into_iter().map(|source| source.name())).join(" or ");
    let notes = (!host.costs.is_empty()).then(|| RATES_NOTE.into()).into_iter();
    Section {
        text: host.description.iter().cloned().collect(),
        tables: vec![
            cost_table(host.costs.iter()),
            Table::new("Relative costs", ["Algorithm", "Sign", "Verify"], relative),
        ],
        notes: notes
            .chain([format!(
                "These costs are {sources}. {}",
                hosts::fallback_cost(host.tcp_fallback)
            )])
            .collect(),
        ..Section::new(&host.name)
    }
}

/// The rates that forecasts would take from each of two Hosts.
#[derive(Serialize)]
pub struct Comparison {
    host: String,
    base: String,
    ratios: Vec<Ratios>,
    #[serde(skip)]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Ratios {
    algorithm: String,
    sign: Ratio,
    verify: Ratio,
}

#[derive(Serialize)]
struct Ratio {
    host: Option<Rate>,
    base: Option<Rate>,
    ratio: Option<f64>,
}

impl Comparison {
    pub fn new(host: &Host, base: &Host, catalogue: &Catalogue) -> Self {
        let mut seen = BTreeSet::new();
        let costs =
            host.costs.iter().chain(&base.costs).filter(|cost| seen.insert(&cost.algorithm));
        let row = |cost: &Cost| {
            let rate = |host: &Host, operation| match catalogue.find(&cost.algorithm) {
                Ok(algorithm) => host.rate(operation, &algorithm),
                Err(_) => host.rate_by_name(operation, &cost.algorithm, None),
            };
            let [sign, verify] = [Operation::Sign, Operation::Verify].map(|operation| {
                let (host, base) = (rate(host, operation), rate(base, operation));
                let ratio =
                    host.as_ref().zip(base.as_ref()).map(|(a, b)| a.per_second / b.per_second);
                Ratio { host, base, ratio }
            });
            Ratios { algorithm: cost.algorithm.clone(), sign, verify }
        };
        let ratios: Vec<_> = costs.map(row).collect();
        let relative = [host, base].into_iter().filter(|host| host.is_relative());
        let mut warnings = Vec::from_iter(relative.map(|host| {
            format!(
                "host {} has only relative costs, which cannot be compared with another host's",
                host.name
            )
        }));
        let is_uneven = |row: &Ratios| matches!((&row.verify.host, &row.verify.base), (Some(a), Some(b)) if a.key_kept != b.key_kept);
        if ratios.iter().any(is_uneven) {
            warnings
                .push("some ratios compare a kept key, which is decoded once, with one that is decoded each time".into());
        }
        Self { host: host.name.clone(), base: base.name.clone(), ratios, warnings }
    }
}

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

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let rows = self.ratios.iter().map(|row| {
            labelled(&row.algorithm, row.verify.cells().into_iter().chain(row.sign.cells()))
        });
        let header = ["Algorithm", "Verify/s", "Base", "Ratio", "Sign/s", "Base", "Ratio"];
        let section = Section {
            text: vec![format!("{} against the base {}, on one core.", self.host, self.base)],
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
