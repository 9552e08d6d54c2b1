//! The list and the details of `dnsgauge hosts`.

use std::collections::BTreeSet;

use dnsgauge::hosts;
use dnsgauge_algorithms::{Cost, Host};
use dnsgauge_render::labelled;
use dnsgauge_render::number::decimal;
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
            Table::new("Costs relative to each other", ["Algorithm", "Sign", "Verify"], relative),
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
