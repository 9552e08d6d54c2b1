//! The report of `dnsgauge probe resolver`.

use dnsgauge_probe::client::{Finding, Findings, Outcome};
use dnsgauge_render::number::{count, decimal};
use dnsgauge_render::{Cell, Document, Report, Row, Section, Table, Tone};
use serde::Serialize;
use serde_json::json;

use super::{ABOUT_CASES, test_title};

#[derive(Serialize)]
pub struct ResolverReport {
    pub resolver: String,
    #[serde(flatten)]
    pub findings: Findings,
}

fn yes_or_no(answer: Option<bool>) -> &'static str {
    answer.map_or("unknown", |it| if it { "yes" } else { "no" })
}

impl Report for ResolverReport {
    const SCHEMA: &'static str = "dnsgauge.probe.resolver/1";

    fn warnings(&self) -> &[String] {
        &self.findings.warnings
    }

    fn document(&self) -> Document {
        let row = |it: &Finding| {
            let (outcome, tone) = match it.outcome {
                Outcome::Validates => (it.outcome.name(), Tone::Good),
                Outcome::Insecure => ("not validated", Tone::Doubtful),
                Outcome::Fails | Outcome::Unreachable => (it.outcome.name(), Tone::Bad),
            };
            vec![
                Cell::text(test_title(&it.algorithm)),
                Cell::toned(outcome, tone),
                Cell::maybe(it.edns_size, count),
                Cell::text(yes_or_no(it.tcp)),
                Cell::maybe(it.seconds, |it| decimal(it * 1000.0)),
                Cell::text(&it.reason),
            ]
        };
        let Findings { results, client_edns_size, client_tcp, .. } = &self.findings;
        let size = client_edns_size.map_or("unknown".into(), count);
        let section = Section {
            text: vec![format!(
                "In each test, the resolver at {} was asked for one name with a valid signature and one \
                 with a bad signature. Its EDNS buffer size for clients: {size}. It takes TCP: {}.",
                self.resolver,
                yes_or_no(*client_tcp)
            )],
            tables: vec![Table::new(
                "",
                ["Test", "Outcome", "EDNS size", "Used TCP", "Time, in ms", "Reason"],
                results.iter().map(row),
            )],
            notes: vec![format!(
                "A resolver that does not validate an algorithm treats such a zone as unsigned (RFC 4035 \
                 §5.2 calls that insecure): its names resolve, without protection. The EDNS size and \
                 TCP are what the probe's server saw, and the time is for the valid name. {ABOUT_CASES}"
            )],
            ..Section::new("Results")
        };
        Document { title: "Resolver probe".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |it: &Finding| {
            vec![
                ("algorithm", json!(it.algorithm)),
                ("outcome", json!(it.outcome)),
                ("reason", json!(it.reason)),
                ("edns_size", json!(it.edns_size)),
                ("tcp", json!(it.tcp)),
                ("seconds", json!(it.seconds)),
            ]
        };
        self.findings.results.iter().map(row).collect()
    }
}
