//! Numbers with a decimal point or comma, and any grouping of thousands.

use super::rows::{Row, Table};
use crate::{CellProblem, LineProblem, TextError};

const MISSING: [&str; 8] = ["", "-", "na", "n/a", "#n/a", "nan", "null", "none"];

/// Larger numbers are no rates or counts, and their squares would overflow.
const MAX: f64 = 1e19;

/// How one table writes its numbers.
#[derive(Clone, Copy)]
pub struct Numbers {
    /// None if the table does not show it.
    decimal_mark: Option<char>,
}

impl Numbers {
    /// Finds the decimal mark. One number that can be read only one way settles it for the table.
    pub fn of(
        table: &Table<'_>,
        columns: impl Iterator<Item = usize> + Clone,
    ) -> Result<Self, TextError> {
        columns.clone().try_for_each(|column| refuse_empty(table, column))?;
        let (mut sure, mut marks) = (None, [0; 3]);
        table.for_each_row(|row| {
            for cell in
                columns.clone().map(|column| row.cell(column)).filter(|cell| !is_missing(cell))
            {
                sure = sure.or_else(|| sure_mark(cell));
                marks[cell
                    .matches(['.', ','])
                    .next_back()
                    .map_or(0, |mark| 1 + usize::from(mark == ","))] += 1;
            }
            Ok(())
        })?;
        let likely = match (table.delimiter, marks) {
            // Grouping leaves small numbers without a mark, and a fixed format does not.
            (b',', [_, _, 0]) | (_, [0, _, 0]) => Some('.'),
            (b';', [0, 0, _]) => Some(','),
            _ => None,
        };
        Ok(Self { decimal_mark: sure.or(likely) })
    }

    /// The number in a cell, which is at least zero. None if the cell is empty or says so.
    pub fn read(self, row: &Row<'_>, column: usize) -> Result<Option<f64>, TextError> {
        let cell = row.cell(column);
        if is_missing(cell) {
            return Ok(None);
        }
        let text = bare(cell);
        let mark = match self.decimal_mark {
            None if text.contains(['.', ',']) && text.starts_with(|c: char| c.is_ascii_digit()) => {
                return Err(row.error(column, CellProblem::AmbiguousMark));
            }
            mark => mark.unwrap_or('.'),
        };
        let (whole, fraction) = text.split_once(mark).unwrap_or((&text, ""));
        let group = if mark == '.' { ',' } else { '.' };
        let is_grouped_well = !whole.contains(group) || is_grouped(whole, group);
        let plain = match fraction {
            "" => whole.replace(group, ""),
            _ => format!("{}.{fraction}", whole.replace(group, "")),
        };
        match plain.parse::<f64>() {
            Ok(number @ 0.0..=MAX) if is_grouped_well => Ok(Some(number + 0.0)),
            Ok(..0.0) => Err(row.error(column, CellProblem::Negative)),
            _ => Err(row.error(column, CellProblem::NotANumber { decimal_mark: mark })),
        }
    }
}

/// An empty cell is a gap, but a column of them would leave nothing of the table.
fn refuse_empty(table: &Table<'_>, column: usize) -> Result<(), TextError> {
    let mut has_rows = false;
    let has_value = table.has_row(|row| {
        has_rows = true;
        !is_missing(row.cell(column))
    })?;
    let problem = match (has_rows, has_value) {
        (_, true) => return Ok(()),
        (true, false) => LineProblem::EmptyColumn { heading: table.heading(column).into() },
        (false, false) => LineProblem::NoRows,
    };
    Err(problem.at(table.lines_above + 1))
}

fn is_missing(cell: &str) -> bool {
    MISSING.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// A cell without `%`, spaces and the other separators that cannot be a decimal mark.
fn bare(cell: &str) -> String {
    let is_ignored = |c: char| c.is_whitespace() || matches!(c, '\'' | '’' | '_');
    cell.trim_end_matches('%').replace(is_ignored, "")
}

fn is_grouped(digits: &str, mark: char) -> bool {
    let mut groups = digits.split(mark);
    groups.next().is_some_and(|first| (1..=3).contains(&first.len()) && !first.starts_with('0'))
        && groups.all(|group| group.len() == 3)
}

/// The decimal mark, if this cell alone proves which it is.
fn sure_mark(cell: &str) -> Option<char> {
    let last = cell.chars().rfind(|c| matches!(c, '.' | ','))?;
    let other = if last == '.' { ',' } else { '.' };
    let is_number = bare(cell).replace(['.', ','], "").parse::<f64>().is_ok();
    match cell.matches(last).count() {
        _ if !is_number => None,
        1 if cell.contains([other, ' ', '\'']) || !is_grouped(&bare(cell), last) => Some(last),
        1 => None,
        _ => Some(other),
    }
}
