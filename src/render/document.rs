//! A report as people read it, before it is laid out for a terminal or a browser.

use serde::Serialize;

use super::Chart;

/// The first section is the first screen; the others are details.
pub struct Document {
    pub title: String,
    pub sections: Vec<Section>,
}

/// Shown in this order: text, charts, tables, notes.
#[derive(Default)]
pub struct Section {
    pub title: String,
    pub text: Vec<String>,
    /// Terminals leave these out.
    pub charts: Vec<Chart>,
    pub tables: Vec<Table>,
    pub notes: Vec<String>,
}

#[derive(Serialize)]
pub struct Table {
    pub title: String,
    /// Without one, each cell is a line that is never wrapped.
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
}

/// Plain text, which each layout escapes.
#[derive(Clone, Default, Serialize)]
pub struct Cell {
    pub text: String,
    pub is_number: bool,
    pub tone: Option<Tone>,
}

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Doubtful,
    Bad,
}

impl Section {
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl Table {
    pub fn new(
        title: impl Into<String>,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { title: title.into(), header, rows: rows.into_iter().collect() }
    }

    /// For each column, whether it is set flush right.
    pub fn number_columns(&self) -> Vec<bool> {
        let holds_number = |column| {
            self.rows.iter().any(|row| row.get(column).is_some_and(|c: &Cell| c.is_number))
        };
        (0..self.header.len()).map(holds_number).collect()
    }
}

impl Cell {
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    pub fn number(text: impl Into<String>) -> Self {
        Self { is_number: true, ..Self::text(text) }
    }

    /// A number that may be unknown, which is never shown as zero.
    pub fn maybe<T>(value: Option<T>, format: impl Fn(T) -> String) -> Self {
        Self::number(value.map_or_else(|| "unknown".into(), format))
    }

    /// Yes is good.
    pub fn yes_or_no(answer: Option<bool>) -> Self {
        match answer {
            Some(true) => Self::toned("yes", Tone::Good),
            Some(false) => Self::toned("no", Tone::Bad),
            None => Self::toned("unknown", Tone::Doubtful),
        }
    }

    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self { tone: Some(tone), ..Self::text(text) }
    }
}
