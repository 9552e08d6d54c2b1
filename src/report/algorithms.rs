//! The report of `dnsgauge algorithms`.

use dnsgauge_algorithms::{Algorithm, Catalogue, NON_SIGNING, Status};
use serde::Serialize;
use serde_json::json;

use crate::render::number::count;
use crate::render::{Cell, Document, Report, Row, Section, Table, Tone};

#[derive(Serialize)]
pub struct AlgorithmList {
    algorithms: Vec<Algorithm>,
}

impl AlgorithmList {
    pub fn new(catalogue: &Catalogue) -> Self {
        Self { algorithms: catalogue.rows().to_vec() }
    }
}

impl Report for AlgorithmList {
    const SCHEMA: &'static str = "dnsgauge.algorithms/1";

    fn warnings(&self) -> &[String] {
        &[]
    }

    fn document(&self) -> Document {
        let row = |row: &Algorithm| {
            let number = row.number.map(|number| number.to_string());
            vec![
                Cell::text(format!("{}{}", row.name, if row.default { " *" } else { "" })),
                Cell::text(
                    number.into_iter().chain(row.prefix.clone()).collect::<Vec<_>>().join(" "),
                ),
                Cell::number(count(row.public_key_bytes)),
                Cell::number(count(row.signature_bytes)),
                Cell::text(&row.specification),
                match row.status {
                    Status::Broken => Cell::toned(row.status.name(), Tone::Bad),
                    status => Cell::text(status.name()),
                },
                Cell::text(
                    row.note
                        .as_ref()
                        .map_or(row.title.clone(), |note| format!("{}. {note}", row.title)),
                ),
            ]
        };
        let header = ["Name", "Number", "Key", "Signature", "Specification", "Status", "About"];
        let others = NON_SIGNING.map(|(number, mnemonic, _)| format!("{number} {mnemonic}"));
        let section = Section {
            tables: vec![Table::new("", header, self.algorithms.iter().map(row))],
            notes: vec![
                "Sizes are published ones, in bytes. Forecasts add the prefix of algorithm 253 to both.".into(),
                "* is forecast when no --plan is given. RSA takes other sizes too: rsa1536, rsasha512-4096.".into(),
                format!("The other IANA numbers name no signature algorithm: {}.", others.join(", ")),
            ],
            ..Section::new("Algorithms")
        };
        Document { title: "Algorithms".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |row: &Algorithm| {
            vec![
                ("name", json!(row.name)),
                ("title", json!(row.title)),
                ("number", json!(row.number)),
                ("mnemonic", json!(row.mnemonic)),
                ("prefix", json!(row.prefix)),
                ("public_key_bytes", json!(row.public_key_bytes)),
                ("signature_bytes", json!(row.signature_bytes)),
                ("specification", json!(row.specification)),
                ("status", json!(row.status)),
                ("post_quantum", json!(row.post_quantum)),
                ("default", json!(row.default)),
                ("note", json!(row.note)),
            ]
        };
        self.algorithms.iter().map(row).collect()
    }
}
