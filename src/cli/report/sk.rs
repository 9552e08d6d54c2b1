//! The report of `dnsgauge sk keygen`, `roll` and `ds`.

use dnsgauge_render::{Document, Report, Row};
use dnsgauge_sk::Suite;
use dnsgauge_wire::{Name, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::dnssec::digest_type::SHA256;
use dnsgauge_zone::text::{format_time, record_without_ttl};
use serde::Serialize;
use serde_json::json;

use crate::keys::SkFile;

#[derive(Serialize)]
pub struct SkReport {
    origin: String,
    keys: Vec<KeyRow>,
    #[serde(skip)]
    warnings: Vec<String>,
}

#[derive(Serialize)]
struct KeyRow {
    role: &'static str,
    suite: Suite,
    file: String,
    /// Seconds since 1970, for a key that replaces another.
    activate: Option<u32>,
    overlap_ends: Option<u32>,
    ds: Option<String>,
}

impl SkReport {
    pub fn new(origin: Name<'_>, warnings: Vec<String>) -> Self {
        Self { origin: origin.to_string(), keys: Vec::new(), warnings }
    }

    /// Adds a key. `change` has the start and the overlap of a master key that replaces another.
    pub fn add(&mut self, file: SkFile, change: Option<(u32, u32)>) {
        let SkFile { name, zone, suite, dnskey } = file;
        let ds = dnskey.as_deref().and_then(Dnskey::new).and_then(|it| it.ds(zone.name(), SHA256));
        if suite == Suite::Paper && self.keys.is_empty() {
            self.warnings.push("the paper's suite is weak, and for measurement only".into());
        }
        self.keys.push(KeyRow {
            role: if dnskey.is_some() { "bootstrap" } else { "master" },
            suite,
            file: name,
            activate: change.map(|(start, _)| start),
            overlap_ends: change.map(|(start, overlap)| start.saturating_add(overlap)),
            ds: ds.map(|ds| record_without_ttl(zone.name(), Type::DS, &ds)),
        });
    }
}

impl Report for SkReport {
    const SCHEMA: &'static str = "dnsgauge.sk.keys/1";

    fn warnings(&self) -> &[String] {
        &self.warnings
    }

    /// All but the DS record is a comment, so that the output is a trust anchor.
    fn document(&self) -> Document {
        let lines = self.keys.iter().flat_map(|key| {
            let times = key.activate.zip(key.overlap_ends).map(|(start, end)| {
                format!(
                    "; It starts at {} UTC, and the key before it ends at {}.",
                    format_time(start),
                    format_time(end)
                )
            });
            [
                Some(format!("; {} key of {}, in {}", key.role, self.origin, key.file)),
                times,
                key.ds.clone(),
            ]
        });
        Document::of_lines("Keys", lines.flatten())
    }

    fn rows(&self) -> Vec<Row> {
        let row = |key: &KeyRow| {
            vec![
                ("role", json!(key.role)),
                ("suite", json!(key.suite)),
                ("file", json!(key.file)),
                ("activate", json!(key.activate)),
                ("overlap_ends", json!(key.overlap_ends)),
                ("ds", json!(key.ds)),
            ]
        };
        self.keys.iter().map(row).collect()
    }
}
