//! The times of a table's rows.

use jiff::civil::{Date, Time};

use super::rows::{Row, Table};
use crate::clock::{Moment, month, time_of_day};
use crate::{CellProblem, TextError};

/// Spreadsheets count days from 1900. These are 1982 to 2064, and the start of 1970.
const SERIAL_DAYS: std::ops::Range<f64> = 30_000.0..60_000.0;
const SERIAL_1970: f64 = 25_569.0;

/// How one column writes its times.
#[derive(Clone, Copy)]
pub struct Times {
    column: usize,
    /// Whether 01/02 is in February. None if the column does not show it.
    day_first: Option<bool>,
    is_serial: bool,
}

impl Times {
    pub fn of(table: &Table<'_>, column: usize) -> Result<Self, TextError> {
        let mut times = Self { column, day_first: None, is_serial: true };
        let (mut first, mut changing, mut has_fraction) = (None, [false; 2], false);
        table.for_each_row(|row| {
            let number = number(row.cell(column));
            times.is_serial &= number.is_some_and(|days| SERIAL_DAYS.contains(&days));
            has_fraction |= number.is_some_and(|days| (days * 1000.0).fract() > 1e-4);
            if let Some(([a, b, _], _)) = parts(row.cell(column)).filter(|it| it.0[0].len() <= 2)
                && let (Ok(a), Ok(b)) = (a.parse::<u8>(), b.parse::<u8>())
            {
                times.day_first = times.day_first.or((a > 12 || b > 12).then_some(a > 12));
                let (first_a, first_b) = *first.get_or_insert((a, b));
                changing = [changing[0] || a != first_a, changing[1] || b != first_b];
            }
            Ok(())
        })?;
        times.is_serial &= has_fraction;
        // Rows are minutes apart, so where only one of the two changes, it is the day.
        times.day_first = times.day_first.or(match changing {
            [true, true] => None,
            [a, b] => Some(a || !b),
        });
        Ok(times)
    }

    /// Seconds since 1970.
    pub fn read(self, row: &Row<'_>) -> Result<f64, TextError> {
        let cell = row.cell(self.column);
        let moment = match number(cell) {
            Some(days) if self.is_serial => return Ok(((days - SERIAL_1970) * 86_400.0).round()),
            Some(number) => Some(Moment::epoch(number)),
            None if self.day_first.is_none()
                && parts(cell).is_some_and(|it| it.0[0].len() <= 2) =>
            {
                return Err(row.error(self.column, CellProblem::AmbiguousDate));
            }
            None => Moment::iso(cell).or_else(|| self.written(cell)),
        };
        moment
            .map(|moment| moment.seconds)
            .ok_or_else(|| row.error(self.column, CellProblem::NotATime))
    }

    fn written(self, cell: &str) -> Option<Moment> {
        let ([a, b, c], time) = parts(cell)?;
        let [year, month_text, day] = match self.day_first {
            _ if a.len() == 4 && month(a).is_none() => [a, b, c],
            _ if month(a).is_some() => [c, a, b],
            Some(false) if month(b).is_none() => [c, a, b],
            _ => [c, b, a],
        };
        let year = year.parse::<i16>().ok().map(|year| if year < 100 { year + 2000 } else { year });
        let date =
            Date::new(year?, month(month_text).or(month_text.parse().ok())?, day.parse().ok()?);
        let time = if time.is_empty() { Time::midnight() } else { time_of_day(time)? };
        Moment::of(date.ok()?, time, None)
    }
}

/// A time as a number. A single mark in it is a decimal mark, and three group its thousands.
fn number(cell: &str) -> Option<f64> {
    let is_mark = |c: char| matches!(c, '.' | ',' | ' ' | '\'');
    let text = match cell.matches(is_mark).count() {
        0 | 1 => cell.replace(',', "."),
        3 if cell.split(is_mark).skip(1).all(|group| group.len() == 3) => cell.replace(is_mark, ""),
        _ => return None,
    };
    text.parse().ok().filter(|number| (0.0..1e19).contains(number))
}

/// The three parts of a date, and what follows them.
fn parts(cell: &str) -> Option<([&str; 3], &str)> {
    let is_mark = |c: char| matches!(c, '/' | '.' | '-' | ' ' | ',');
    let mut rest = cell;
    let date = [(); 3].map(|()| {
        let (part, after) = rest.split_once(is_mark).unwrap_or((rest, ""));
        rest = after.trim_start_matches(is_mark);
        part
    });
    (!date[2].is_empty() && number(cell).is_none()).then_some((date, rest))
}
