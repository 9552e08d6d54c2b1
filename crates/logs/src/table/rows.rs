//! Finds a table's header and delimiter, and walks its rows.

use csv::{ReaderBuilder, StringRecord};

use crate::{CellProblem, LineProblem, TextError};

const DELIMITERS: [u8; 5] = [b',', b';', b'\t', b'|', b' '];

/// Titles and notes may stand above the header, on up to this many lines.
const MAX_TITLE_LINES: usize = 100;

/// Words that mark a row as a total or a summary of the others.
const FOOTERS: [&str; 16] = [
    "total",
    "totals",
    "subtotal",
    "sum",
    "all",
    "overall",
    "mean",
    "average",
    "max",
    "totaal",
    "totale",
    "totalt",
    "gesamt",
    "insgesamt",
    "summe",
    "somme",
];

/// The names that a column may have, in lower case with `_` between words. Messages use the first.
pub type Column = &'static [&'static str];

/// Some columns of a table.
pub struct Table<'a> {
    /// From the header on.
    text: &'a str,
    pub(super) lines_above: usize,
    pub(super) delimiter: u8,
    header: StringRecord,
    /// Where each wanted column is.
    positions: Vec<usize>,
    /// Where the column is that names the rows, if that was asked for.
    names: Option<usize>,
}

/// The wanted cells of one row.
pub struct Row<'a> {
    table: &'a Table<'a>,
    record: &'a StringRecord,
    pub line: usize,
}

impl<'a> Table<'a> {
    /// Finds the header that has all the columns, in any order and letter case, among any others.
    ///
    /// None if no line has even two of them, so that the text is something else.
    pub fn find(text: &'a str, columns: &[Column]) -> Result<Option<Self>, TextError> {
        let (mut start, mut nearest) = (0, None);
        for (lines_above, line) in text.split_inclusive('\n').enumerate().take(MAX_TITLE_LINES) {
            for delimiter in DELIMITERS {
                let header = records(line, delimiter).into_records().next().and_then(Result::ok);
                let header = header.unwrap_or_default();
                let names: Vec<String> = header.iter().map(normalised).collect();
                let position = |column: &Column| {
                    column.iter().find_map(|it| names.iter().position(|name| name == it))
                };
                let positions: Vec<usize> = columns.iter().filter_map(position).collect();
                if let Some(lacking) = columns.iter().find(|column| position(column).is_none()) {
                    let is_nearer = positions.len() > nearest.map_or(1, |(found, _, _)| found);
                    nearest = if is_nearer {
                        Some((positions.len(), lines_above + 1, lacking[0]))
                    } else {
                        nearest
                    };
                } else if let Some(&twice) =
                    positions.iter().find(|&&at| names[at + 1..].contains(&names[at]))
                {
                    let heading = header[twice].into();
                    return Err(LineProblem::RepeatedColumn { heading }.at(lines_above + 1));
                } else {
                    return Ok(Some(Self {
                        text: &text[start..],
                        lines_above,
                        delimiter,
                        header,
                        positions,
                        names: None,
                    }));
                }
            }
            start += line.len();
        }
        let Some((_, line, missing)) = nearest else { return Ok(None) };
        let needed = columns.iter().map(|column| column[0]).collect();
        Err(LineProblem::MissingColumn { missing, needed }.at(line))
    }

    /// The name of a wanted column as it was written.
    pub fn heading(&self, column: usize) -> &str {
        &self.header[self.positions[column]]
    }

    /// Also takes the column that names the rows, and returns its number among the wanted ones.
    ///
    /// It has one of these headings, or else is the first column, unless that is taken.
    pub fn add_names(&mut self, headings: Column) -> Option<usize> {
        let position = |it: &&str| self.header.iter().position(|name| normalised(name) == *it);
        let position = headings.iter().find_map(position).unwrap_or(0);
        (!self.positions.contains(&position)).then(|| {
            self.positions.push(position);
            self.names = Some(position);
            self.positions.len() - 1
        })
    }

    /// Calls `show` for each row, except blank ones, comments, repeated headers and totals.
    pub fn for_each_row(
        &self,
        mut show: impl FnMut(Row<'_>) -> Result<(), TextError>,
    ) -> Result<(), TextError> {
        self.search(|row| show(row).map(|()| false)).map(drop)
    }

    /// Whether any of those rows passes a test.
    pub fn has_row(&self, mut is_wanted: impl FnMut(Row<'_>) -> bool) -> Result<bool, TextError> {
        self.search(|row| Ok(is_wanted(row)))
    }

    fn search(
        &self,
        mut is_wanted: impl FnMut(Row<'_>) -> Result<bool, TextError>,
    ) -> Result<bool, TextError> {
        let (mut reader, mut record) = (records(self.text, self.delimiter), StringRecord::new());
        let (mut counted, mut line) = (0, self.lines_above + 1);
        while reader.read_record(&mut record).map_err(|error| LineProblem::Csv(error).at(line))? {
            // The reader's own position is that of any blank lines before the record.
            let offset = record.position().map_or(0, |position| position.byte() as usize);
            let start = self.text.len() - self.text[offset..].trim_start_matches('\n').len();
            line += memchr::memchr_iter(b'\n', &self.text.as_bytes()[counted..start]).count();
            counted = start;

            let filled = record
                .iter()
                .enumerate()
                .filter(|cell| !cell.1.is_empty())
                .map(|cell| cell.0 + 1)
                .last();
            let first = record.iter().find(|cell| !cell.is_empty()).unwrap_or("#");
            let name = self.names.and_then(|at| record.get(at)).filter(|name| !name.is_empty());
            let is_footer = is_footer(first) || name.is_some_and(is_footer);
            let is_header = self.positions.iter().all(|&at| record.get(at) == self.header.get(at));
            if first.starts_with('#') || is_footer || is_header {
                continue;
            } else if filled > Some(self.header.len()) {
                let (cells, columns) = (record.len(), self.header.len());
                return Err(LineProblem::TooManyCells { cells, columns }.at(line));
            }
            if is_wanted(Row { table: self, record: &record, line })? {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

impl Row<'_> {
    pub fn cell(&self, column: usize) -> &str {
        self.record.get(self.table.positions[column]).unwrap_or_default()
    }

    pub fn error(&self, column: usize, problem: CellProblem) -> TextError {
        TextError::Cell {
            row: self.line,
            column: self.table.positions[column] + 1,
            heading: self.table.heading(column).into(),
            text: self.cell(column).into(),
            problem,
        }
    }
}

/// Whether a cell is like `Total:`, `Grand total` or `All TLDs`. With a dot before it, the word is a domain name.
fn is_footer(cell: &str) -> bool {
    let mut words = cell.split(|c: char| !c.is_alphanumeric() && c != '.');
    words.any(|word| FOOTERS.iter().any(|footer| word.eq_ignore_ascii_case(footer)))
}

fn records(text: &str, delimiter: u8) -> csv::Reader<&[u8]> {
    let mut builder = ReaderBuilder::new();
    builder.has_headers(false).flexible(true).trim(csv::Trim::All).delimiter(delimiter);
    builder.from_reader(text.as_bytes())
}

/// A heading in lower case, without its unit, and with `_` between its words.
fn normalised(heading: &str) -> String {
    let name = heading.split(['(', '[', '/']).next().unwrap_or_default().to_lowercase();
    let words = name.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
    let name = Vec::from_iter(words).join("_");
    name.strip_suffix("_per_second").map_or(name.clone(), Into::into)
}
