//! Writes rows as CSV or Parquet.

use std::io::{self, Write};

use dnsgauge_render::csv_text;

use super::cell::Cell;
use super::parquet;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Format {
    Parquet,
    Csv,
}

/// Takes one row.
pub type Sink<'a> = &'a mut dyn FnMut(Vec<Cell>) -> io::Result<()>;

/// Writes what `rows` passes to its sink. Each column has its name and an example of its cells.
pub fn write(
    format: Format,
    columns: &[(String, Cell)],
    out: &mut dyn Write,
    rows: impl FnOnce(Sink<'_>) -> io::Result<()>,
) -> io::Result<()> {
    if let Format::Parquet = format {
        let mut writer = parquet::Writer::new(columns, out)?;
        rows(&mut |row| writer.add(row))?;
        return writer.finish();
    }
    // The kind of an I/O error is kept, so that the caller can recognise a closed pipe.
    let plain = |error: csv::Error| match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        other => io::Error::other(format!("{other:?}")),
    };
    let mut writer = csv::Writer::from_writer(out);
    writer.write_record(columns.iter().map(|column| &column.0)).map_err(plain)?;
    rows(&mut |row| writer.write_record(row.into_iter().map(field)).map_err(plain))?;
    writer.flush()
}

fn field(cell: Cell) -> String {
    match cell {
        Cell::Time(time) => jiff::Timestamp::from_microsecond(time.micros() as i64)
            .map(|it| format!("{it:.6}"))
            .unwrap_or_default(),
        Cell::Text(text) => csv_text(&text.unwrap_or_default()),
        Cell::Number(number) => number.map(|it| it.to_string()).unwrap_or_default(),
        Cell::Real(number) => number.map(|it| it.to_string()).unwrap_or_default(),
        Cell::Flag(flag) => flag.to_string(),
        Cell::OptionalFlag(flag) => flag.map(|it| it.to_string()).unwrap_or_default(),
    }
}
