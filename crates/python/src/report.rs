//! A result in every form that the command writes.

use dnsgauge::cli::{hints, terminal::terminal};
use dnsgauge::details::render::{self, Report as _};
use dnsgauge::{Error, Report};
use pyo3::IntoPyObject;

/// It becomes a dict of plain text, so that results in Python can be pickled.
#[derive(IntoPyObject)]
pub struct Rendered {
    json: String,
    csv: String,
    html: String,
    summary: String,
    details: String,
    warnings: Vec<String>,
}

impl Rendered {
    pub fn new(result: &impl Report) -> Result<Self, Error> {
        let report = hints::report(result);
        let mut document = report.document();
        // A string must not hold colours just because standard output is a terminal.
        let tables = document.sections.iter_mut().flat_map(|section| &mut section.tables);
        tables.flat_map(|table| &mut table.rows).flatten().for_each(|cell| cell.tone = None);
        let details = terminal(&document, true);
        document.sections.truncate(1);
        Ok(Self {
            json: render::json(&report)?,
            csv: render::csv(&report)?,
            html: render::html(&report)?,
            summary: terminal(&document, true),
            details,
            warnings: report.warnings().iter().map(|it| render::printable(it)).collect(),
        })
    }
}
