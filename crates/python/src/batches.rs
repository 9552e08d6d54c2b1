//! The rows of an export as Arrow batches, with the types that its Parquet file has.

use std::sync::Arc;

use arrow_array::builder::{
    BooleanBuilder, Float64Builder, Int64Builder, StringBuilder, TimestampMicrosecondBuilder,
};
use arrow_array::{ArrayRef, RecordBatch};
use arrow_schema::{ArrowError, Field, Schema, SchemaRef};
use dnsgauge::cli::export::Cell;

/// Gathers rows until they are taken as a batch.
pub struct Batches {
    schema: SchemaRef,
    columns: Vec<Column>,
    rows: usize,
}

enum Column {
    Time(TimestampMicrosecondBuilder),
    Text(StringBuilder),
    Number(Int64Builder),
    Real(Float64Builder),
    Flag(BooleanBuilder),
}

impl Batches {
    /// Each column has its name and an example of its cells.
    pub fn new(columns: &[(String, Cell)]) -> Self {
        let field = |(name, example): &(String, Cell)| {
            let is_nullable = !matches!(example, Cell::Time(_) | Cell::Flag(_));
            Field::new(name, Column::new(example).take().data_type().clone(), is_nullable)
        };
        Self {
            schema: Schema::new(Vec::from_iter(columns.iter().map(field))).into(),
            columns: columns.iter().map(|column| Column::new(&column.1)).collect(),
            rows: 0,
        }
    }

    pub fn schema(&self) -> SchemaRef {
        self.schema.clone()
    }

    /// The rows that have not been taken yet.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn add(&mut self, row: Vec<Cell>) {
        self.columns.iter_mut().zip(row).for_each(|(column, cell)| column.add(cell));
        self.rows += 1;
    }

    pub fn take(&mut self) -> Result<RecordBatch, ArrowError> {
        self.rows = 0;
        RecordBatch::try_new(self.schema(), self.columns.iter_mut().map(Column::take).collect())
    }
}

impl Column {
    fn new(example: &Cell) -> Self {
        match example {
            Cell::Time(_) => Self::Time(TimestampMicrosecondBuilder::new().with_timezone("UTC")),
            Cell::Text(_) => Self::Text(StringBuilder::new()),
            Cell::Number(_) => Self::Number(Int64Builder::new()),
            Cell::Real(_) => Self::Real(Float64Builder::new()),
            Cell::Flag(_) | Cell::OptionalFlag(_) => Self::Flag(BooleanBuilder::new()),
        }
    }

    fn add(&mut self, cell: Cell) {
        match (self, cell) {
            (Self::Time(column), Cell::Time(time)) => column.append_value(time.micros() as i64),
            (Self::Text(column), Cell::Text(text)) => column.append_option(text),
            (Self::Number(column), Cell::Number(number)) => column.append_option(number),
            (Self::Real(column), Cell::Real(number)) => column.append_option(number),
            (Self::Flag(column), Cell::Flag(flag)) => column.append_value(flag),
            (Self::Flag(column), Cell::OptionalFlag(flag)) => column.append_option(flag),
            _ => unreachable!("all cells of a column are of the same kind"),
        }
    }

    fn take(&mut self) -> ArrayRef {
        match self {
            Self::Time(column) => Arc::new(column.finish()),
            Self::Text(column) => Arc::new(column.finish()),
            Self::Number(column) => Arc::new(column.finish()),
            Self::Real(column) => Arc::new(column.finish()),
            Self::Flag(column) => Arc::new(column.finish()),
        }
    }
}
