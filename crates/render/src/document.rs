//! A report as people read it, before it is laid out for a terminal or a browser.

use serde::Serialize;

use crate::chart::Chart;

/// The text, tables and charts of a report.
pub struct Document {
    /// The title of the whole report.
    pub title: String,
    /// The first section is the summary, and the others are details.
    pub sections: Vec<Section>,
}

/// One part of a report. Its fields are shown in this order.
#[derive(Default)]
pub struct Section {
    /// The heading.
    pub title: String,
    /// The opening paragraphs.
    pub text: Vec<String>,
    /// The charts, which a terminal leaves out.
    pub charts: Vec<Chart>,
    /// The tables. One without rows is left out.
    pub tables: Vec<Table>,
    /// The paragraphs that explain the tables.
    pub notes: Vec<String>,
}

/// A table of text.
#[derive(Serialize)]
pub struct Table {
    /// The caption, which may be empty.
    pub title: String,
    /// The column headings. Without any, each cell is a line that is never wrapped.
    pub header: Vec<String>,
    /// The cells of each row.
    pub rows: Vec<Vec<Cell>>,
}

/// Plain text, which each layout escapes.
#[derive(Clone, Default, Serialize)]
pub struct Cell {
    /// What the cell says.
    pub text: String,
    /// Whether it is aligned to the right.
    pub is_number: bool,
    /// Its colour, if it has one.
    pub tone: Option<Tone>,
}

/// The meaning of a colour.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    /// Green.
    Good,
    /// Yellow.
    Doubtful,
    /// Red.
    Bad,
    /// No colour, in a column whose other cells have one.
    Neutral,
}

/// A row that starts with a label.
pub fn labelled(label: &str, cells: impl IntoIterator<Item = Cell>) -> Vec<Cell> {
    [Cell::text(label)].into_iter().chain(cells).collect()
}

impl Document {
    /// Lines that are printed as they are, such as zone text.
    pub fn of_lines(title: &str, lines: impl IntoIterator<Item = String>) -> Self {
        let table = Table::new("", [""; 0], lines.into_iter().map(|line| vec![Cell::text(line)]));
        let section = Section { tables: vec![table], ..Section::new(title) };
        Self { title: title.into(), sections: vec![section] }
    }
}

impl Section {
    /// An empty section.
    pub fn new(title: impl Into<String>) -> Self {
        Self { title: title.into(), ..Self::default() }
    }
}

impl Table {
    /// A table with a caption, column headings and rows.
    pub fn new(
        title: impl Into<String>,
        header: impl IntoIterator<Item = impl Into<String>>,
        rows: impl IntoIterator<Item = Vec<Cell>>,
    ) -> Self {
        let header = header.into_iter().map(Into::into).collect();
        Self { title: title.into(), header, rows: rows.into_iter().collect() }
    }

    /// For each column, whether it is aligned to the right.
    pub fn number_columns(&self) -> Vec<bool> {
        let holds_number = |column| {
            self.rows.iter().any(|row| row.get(column).is_some_and(|c: &Cell| c.is_number))
        };
        (0..self.header.len()).map(holds_number).collect()
    }
}

impl Cell {
    /// A cell of words.
    pub fn text(text: impl Into<String>) -> Self {
        Self { text: text.into(), ..Self::default() }
    }

    /// A cell that holds a formatted number.
    pub fn number(text: impl Into<String>) -> Self {
        Self { is_number: true, ..Self::text(text) }
    }

    /// A number that may be unknown, which is never shown as zero.
    pub fn maybe<T>(value: Option<T>, format: impl Fn(T) -> String) -> Self {
        Self::number(value.map_or_else(|| "unknown".into(), format))
    }

    /// A green yes, a red no or a yellow unknown.
    pub fn yes_or_no(answer: Option<bool>) -> Self {
        match answer {
            Some(true) => Self::toned("yes", Tone::Good),
            Some(false) => Self::toned("no", Tone::Bad),
            None => Self::toned("unknown", Tone::Doubtful),
        }
    }

    /// A cell of words in colour.
    pub fn toned(text: impl Into<String>, tone: Tone) -> Self {
        Self { tone: Some(tone), ..Self::text(text) }
    }
}
