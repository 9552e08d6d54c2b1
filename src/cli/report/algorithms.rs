//! The report of `dnsgauge algorithms`.

use dnsgauge_algorithms::{Algorithm, Catalogue, NON_SIGNING, Status};
use dnsgauge_render::number::count;
use dnsgauge_render::{Cell, Document, Report, Row, Section, Table, Tone};
use serde::Serialize;
use serde_json::json;

#[derive(Serialize)]
pub struct AlgorithmList {
    algorithms: Vec<Listed>,
}

#[derive(Serialize)]
struct Listed {
    #[serde(flatten)]
    row: Algorithm,
    /// The built-in code, if there is any.
    implementation: Option<String>,
}

impl AlgorithmList {
    pub fn new(catalogue: &Catalogue) -> Self {
        let listed = |row: &Algorithm| Listed {
            row: row.clone(),
            implementation: dnsgauge_signing::implementation(row),
        };
        Self { algorithms: catalogue.rows().iter().map(listed).collect() }
    }
}

impl Report for AlgorithmList {
    const SCHEMA: &'static str = "dnsgauge.algorithms/1";

    fn document(&self) -> Document {
        let row = |Listed { row, implementation }: &Listed| {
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
                Cell::text(if implementation.is_some() { "yes" } else { "" }),
                Cell::text(
                    row.note
                        .as_ref()
                        .map_or(row.title.clone(), |note| format!("{}. {note}", row.title)),
                ),
            ]
        };
        let header =
            ["Name", "Number", "Key", "Signature", "Specification", "Status", "Can sign", "About"];
        let others = NON_SIGNING.map(|(number, mnemonic, _)| format!("{number} {mnemonic}"));
        let section = Section {
            tables: vec![Table::new("", header, self.algorithms.iter().map(row))],
            notes: vec![
                "Sizes are the published ones, in bytes. For algorithm 253, forecasts add its prefix to both.".into(),
                "* marks what is forecast when no --plan is given. RSA takes other sizes too, as in rsa1536 or rsasha512-4096.".into(),
                "dnsgauge forecasts sizes for every algorithm. Those that it can sign, it can also time and verify.".into(),
                format!("The other IANA numbers name no signature algorithm: {}.", others.join(", ")),
            ],
            ..Section::new("Algorithms")
        };
        Document { title: "Algorithms".into(), sections: vec![section] }
    }

    fn rows(&self) -> Vec<Row> {
        let row = |Listed { row, implementation }: &Listed| {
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
                ("implementation", json!(implementation)),
            ]
        };
        self.algorithms.iter().map(row).collect()
    }
}
