//! Lays a report out as JSON or CSV.

use serde::Serialize;
use serde_json::Value;

use crate::error::{RenderError, failed};
use crate::report::Report;

/// The whole report as JSON, which starts with its schema and its warnings.
pub fn json<R: Report>(report: &R) -> Result<String, RenderError> {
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

/// The report's main figures as CSV, below a header.
pub fn csv(report: &impl Report) -> Result<String, RenderError> {
    let field = |value: &Value| match value {
        Value::Null => String::new(),
        Value::String(text) => csv_text(text),
        other => other.to_string(),
    };
    let (rows, mut writer) = (report.rows(), csv::Writer::from_writer(Vec::new()));
    if let Some(first) = rows.first() {
        writer.write_record(first.iter().map(|column| column.0)).map_err(failed)?;
    }
    for row in &rows {
        writer.write_record(row.iter().map(|column| field(&column.1))).map_err(failed)?;
    }
    String::from_utf8(writer.into_inner().map_err(failed)?).map_err(failed)
}

/// Text that a spreadsheet will not run as a formula.
pub fn csv_text(text: &str) -> String {
    let mark = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{mark}{}", printable(text))
}

/// Escapes control characters and changes of writing direction, which a display would obey.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => shown.extend(c.escape_default()),
            _ if c.is_control() => shown.extend(c.escape_default()),
            _ => shown.push(c),
        }
    }
    shown
}
