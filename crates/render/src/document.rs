//! A report as people read it, before it is laid out for a terminal or a browser.

use serde::Serialize;

use crate::chart::Chart;

/// The characters in a line of plain text.
pub const LINE_WIDTH: usize = 100;

/// The characters between two columns of plain text.
pub const COLUMN_GAP: usize = 2;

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

    /// Leaves out the columns with these headings, in this order, until the rest fit a line of plain
    /// text with only their headings wrapped. If the rows' labels must be wrapped whatever is left
    /// out, fewer columns need to go.
    pub fn without_as_needed<'a>(mut self, headings: impl IntoIterator<Item = &'a str>) -> Self {
        let position = |heading| self.header.iter().position(|it| it == heading);
        let spare = Vec::from_iter(headings.into_iter().filter_map(position));
        let fewest = |wraps_labels| {
            let fits = |&count: &usize| self.width(&spare[..count], wraps_labels) <= LINE_WIDTH;
            (0..=spare.len()).find(fits)
        };
        let count = fewest(false).or_else(|| fewest(true)).unwrap_or(spare.len());
        for at in (0..self.header.len()).rev().filter(|at| spare[..count].contains(at)) {
            self.header.remove(at);
            self.rows.iter_mut().filter(|row| at < row.len()).for_each(|row| _ = row.remove(at));
        }
        self
    }

    /// The characters in a line without some columns. A label is wrapped after a comma.
    fn width(&self, without: &[usize], wraps_labels: bool) -> usize {
        let kept = self.header.iter().enumerate().filter(|it| !without.contains(&it.0));
        let widths = kept.map(|(at, heading)| {
            let cells = self.rows.iter().filter_map(|row| row.get(at));
            let is_break = |c: char| wraps_labels && at == 0 && c == ',';
            let lines = cells.flat_map(|cell| cell.text.split_inclusive(is_break));
            lines.chain(heading.split(' ')).map(|text| text.chars().count()).max().unwrap_or(0)
        });
        widths.map(|width| width + COLUMN_GAP).sum::<usize>().saturating_sub(COLUMN_GAP)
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

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn columns_are_left_out_only_if_that_helps() {
        let kept = |label: &str| {
            let row = labelled(label, [60, 10, 10].map(|width| Cell::number("1".repeat(width))));
            Table::new("", ["a", "b", "c", "d"], [row]).without_as_needed(["d", "d"]).header.len()
        };
        let labels = ["short".into(), "x".repeat(20), "xxxxxxxxx,".repeat(4)];
        assert_eq!(labels.map(|label| kept(&label)), [4, 3, 4]);
    }
}
