//! Rows as Parquet, a group at a time.

use std::io::{self, Write};
use std::sync::Arc;

use parquet::basic::Compression;
use parquet::column::writer::ColumnWriter;
use parquet::data_type::ByteArray;
use parquet::errors::ParquetError;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;

use super::cell::Cell;

const GROUP_ROWS: usize = 1 << 16;

pub struct Writer<'a> {
    /// Its bytes are passed on after each group, as the library needs a sink that is `Send`.
    file: SerializedFileWriter<Vec<u8>>,
    out: &'a mut dyn Write,
    columns: Vec<Column>,
    rows: usize,
}

/// A column uses those lists that its kind needs.
#[derive(Default)]
struct Column {
    numbers: Vec<i64>,
    reals: Vec<f64>,
    flags: Vec<bool>,
    texts: Vec<ByteArray>,
    /// 1 for each value, and 0 for each null.
    levels: Vec<i16>,
}

impl<'a> Writer<'a> {
    pub fn new(columns: &[(String, Cell)], out: &'a mut dyn Write) -> io::Result<Self> {
        let field = |(name, example): &(String, Cell)| match example {
            Cell::Time(_) => format!("required int64 {name} (TIMESTAMP(MICROS,true));"),
            Cell::Text(_) => format!("optional binary {name} (STRING);"),
            Cell::Number(_) => format!("optional int64 {name};"),
            Cell::Real(_) => format!("optional double {name};"),
            Cell::Flag(_) => format!("required boolean {name};"),
            Cell::OptionalFlag(_) => format!("optional boolean {name};"),
        };
        let schema = parse_message_type(&format!(
            "message exchange {{ {} }}",
            String::from_iter(columns.iter().map(field))
        ))?;
        let properties = WriterProperties::builder().set_compression(Compression::SNAPPY).build();
        let file = SerializedFileWriter::new(Vec::new(), Arc::new(schema), Arc::new(properties))?;
        Ok(Self {
            file,
            out,
            columns: columns.iter().map(|_| Column::default()).collect(),
            rows: 0,
        })
    }

    pub fn add(&mut self, row: Vec<Cell>) -> io::Result<()> {
        for (column, cell) in self.columns.iter_mut().zip(row) {
            match cell {
                Cell::Time(time) => column.numbers.push(time.micros() as i64),
                Cell::Number(number) => {
                    column.levels.push(number.is_some().into());
                    column.numbers.extend(number);
                }
                Cell::Real(number) => {
                    column.levels.push(number.is_some().into());
                    column.reals.extend(number);
                }
                Cell::Flag(flag) => column.flags.push(flag),
                Cell::OptionalFlag(flag) => {
                    column.levels.push(flag.is_some().into());
                    column.flags.extend(flag);
                }
                Cell::Text(text) => {
                    column.levels.push(text.is_some().into());
                    column.texts.extend(text.map(|it| it.into_bytes().into()));
                }
            }
        }
        self.rows += 1;
        if self.rows == GROUP_ROWS { self.write_group() } else { Ok(()) }
    }

    pub fn finish(mut self) -> io::Result<()> {
        if self.rows > 0 {
            self.write_group()?;
        }
        self.out.write_all(&self.file.into_inner()?)
    }

    fn write_group(&mut self) -> io::Result<()> {
        let mut group = self.file.next_row_group()?;
        for column in self.columns.iter_mut().map(std::mem::take) {
            let Some(mut writer) = group.next_column()? else { break };
            let levels = Some(&column.levels[..]).filter(|it| !it.is_empty());
            match writer.untyped() {
                ColumnWriter::Int64ColumnWriter(it) => {
                    it.write_batch(&column.numbers, levels, None)
                }
                ColumnWriter::BoolColumnWriter(it) => it.write_batch(&column.flags, levels, None),
                ColumnWriter::DoubleColumnWriter(it) => it.write_batch(&column.reals, levels, None),
                ColumnWriter::ByteArrayColumnWriter(it) => {
                    it.write_batch(&column.texts, levels, None)
                }
                _ => Err(ParquetError::General("a column has an unexpected type".into())),
            }?;
            writer.close()?;
        }
        group.close()?;
        self.rows = 0;
        self.out.write_all(&std::mem::take(self.file.inner_mut()))
    }
}
