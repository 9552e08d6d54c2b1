//! The report of `dnsgauge zone verify`.

use dnsgauge::ZoneFacts;
use dnsgauge_render::labelled;
use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Document, Report, Row, Section, Table};
use dnsgauge_signing::{Finding, Outcome, Verification};
use dnsgauge_zone::Zone;
use dnsgauge_zone::text::format_time;
use serde::Serialize;
use serde_json::json;

/// How many findings the table shows, and how many JSON and CSV hold.
const SHOWN: usize = 20;
const LISTED: usize = 10_000;

#[derive(Serialize)]
pub struct VerifyReport {
    outcome: Outcome,
    zone: ZoneFacts,
    at: String,
    signatures: Vec<Signatures>,
    chains_to_parent: Option<bool>,
    zonemd_matches: Option<bool>,
    problem_count: usize,
    problems: Vec<Finding>,
    unchecked_count: usize,
    unchecked: Vec<Finding>,
    #[serde(skip)]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct Signatures {
    algorithm: u8,
    valid: u64,
    invalid: u64,
    unchecked: u64,
}

impl VerifyReport {
    pub fn new(zone: &Zone, found: Verification, now: u32, mut warnings: Vec<String>) -> Self {
        if let [first, ..] = &found.remarks[..] {
            let Finding { name, rtype, problem, .. } = first;
            warnings.push(format!("RRsets that validators accept with a flaw: {}; the first is {name} {rtype}, as {problem}", found.remarks.len()));
        }
        let counts = found.signatures.iter();
        Self {
            outcome: found.outcome(),
            zone: ZoneFacts::of(zone),
            at: format_time(now),
            signatures: counts
                .map(|(&algorithm, &[valid, invalid, unchecked])| Signatures {
                    algorithm,
                    valid,
                    invalid,
                    unchecked,
                })
                .collect(),
            chains_to_parent: found.chains_to_parent,
            zonemd_matches: found.digest_matches,
            problem_count: found.problems.len(),
            problems: found.problems.into_iter().take(LISTED).collect(),
            unchecked_count: found.unchecked.len(),
            unchecked: found.unchecked.into_iter().take(LISTED).collect(),
            warnings,
        }
    }
}

impl Report for VerifyReport {
    const SCHEMA: &'static str = "dnsgauge.zone.verify/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    fn document(&self) -> Document {
        let outcome = match self.outcome {
            Outcome::Valid => "is valid",
            Outcome::CannotCheck => "shows no fault, but dnsgauge cannot check all of it",
            Outcome::Unsigned => "is not signed",
            Outcome::Bogus => "is bogus",
        };
        let mut text = vec![format!(
            "At {}, the zone {} with its {} records {outcome}.",
            self.at,
            self.zone.origin,
            count(self.zone.records)
        )];
        text.extend(
            (self.chains_to_parent == Some(true)).then(|| "The DS leads to its keys.".into()),
        );
        text.extend((self.zonemd_matches == Some(true)).then(|| "Its ZONEMD matches.".into()));
        let signatures = self.signatures.iter().map(|row| {
            labelled(
                &row.algorithm.to_string(),
                [row.valid, row.invalid, row.unchecked].map(count).map(Cell::number),
            )
        });
        let findings = |title: &str, all: usize, findings: &[Finding]| {
            let rows = findings
                .iter()
                .take(SHOWN)
                .map(|it| labelled(&it.name, [&it.rtype, &it.problem].map(Cell::text)));
            let part = if all > SHOWN {
                format!(", of which these are the first {SHOWN}")
            } else {
                String::new()
            };
            Table::new(
                format!("{title}: {}{part}", count(all as u64)),
                ["Name", "Type", "Why"],
                rows,
            )
        };
        let tables = vec![
            Table::new(
                "Signatures",
                ["Algorithm number", "Valid", "Not valid", "Unchecked"],
                signatures,
            ),
            findings("Problems", self.problem_count, &self.problems),
            findings("Not checked", self.unchecked_count, &self.unchecked),
        ];
        Document {
            title: "Zone check".into(),
            sections: vec![Section { text, tables, ..Section::new("Result") }],
        }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |finding: Option<&Finding>| {
            vec![
                ("origin", json!(self.zone.origin)),
                ("outcome", json!(self.outcome)),
                ("name", json!(finding.map(|it| &it.name))),
                ("type", json!(finding.map(|it| &it.rtype))),
                ("problem", json!(finding.map(|it| &it.problem))),
            ]
        };
        let rows = Vec::from_iter(self.problems.iter().chain(&self.unchecked).map(Some).map(row));
        if rows.is_empty() { vec![row(None)] } else { rows }
    }
}
