//! Turns any report into a table, JSON, CSV or HTML. Each format escapes text in one place.

mod axis;
mod chart;
mod document;
mod html;
pub mod number;
mod terminal;

use serde::Serialize;
use serde_json::Value;

pub use self::axis::{Scale, Unit};
pub use self::chart::{Chart, Mark, SHADES, Series};
pub use self::document::{Cell, Document, Section, Table, Tone};
pub use self::html::html;
pub use self::terminal::{printable, terminal};
use crate::error::{Error, Failure};

/// The result of a command.
pub trait Report: Serialize {
    /// The name and version of its JSON.
    const SCHEMA: &'static str;

    /// What makes its figures less sure.
    fn warnings(&self) -> &[String];

    /// The report as people read it.
    fn document(&self) -> Document;

    /// Its main figures for a spreadsheet. Every row has the same columns.
    fn rows(&self) -> Vec<Row>;
}

/// The columns of one row of CSV. Null is an empty field.
pub type Row = Vec<(&'static str, Value)>;

pub fn json<R: Report>(report: &R) -> Result<String, Error> {
    #[derive(Serialize)]
    struct Envelope<'a, R> {
        schema: &'static str,
        warnings: &'a [String],
        #[serde(flatten)]
        report: &'a R,
    }
    let envelope = Envelope { schema: R::SCHEMA, warnings: report.warnings(), report };
    Ok(serde_json::to_string_pretty(&envelope).map_err(failed)? + "\n")
}

/// Text that a spreadsheet will not run as a formula.
pub fn csv_text(text: &str) -> String {
    let mark = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{mark}{}", printable(text))
}

pub fn csv(rows: &[Row]) -> Result<String, Error> {
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => csv_text(text),
        other => other.to_string(),
    };
    let mut writer = csv::Writer::from_writer(Vec::new());
    if let Some(first) = rows.first() {
        writer.write_record(first.iter().map(|column| column.0)).map_err(failed)?;
    }
    for row in rows {
        writer.write_record(row.iter().map(|column| field(&column.1))).map_err(failed)?;
    }
    String::from_utf8(writer.into_inner().map_err(failed)?).map_err(failed)
}

fn failed(error: impl std::fmt::Display) -> Error {
    Failure::Render(error.to_string()).into()
}
