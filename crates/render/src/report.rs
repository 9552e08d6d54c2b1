//! What every report offers.

use serde::Serialize;
use serde_json::Value;

use crate::document::Document;

/// A result that can be shown in every format.
pub trait Report: Serialize {
    /// The name and version of its JSON.
    const SCHEMA: &'static str;

    /// The text of each warning about its figures.
    fn warnings(&self) -> &[String] {
        &[]
    }

    /// The report as people read it.
    fn document(&self) -> Document;

    /// Its main figures for a spreadsheet. Every row has the same columns.
    fn rows(&self) -> Vec<Row>;
}

/// The columns of one row of CSV. Null is an empty field.
pub type Row = Vec<(&'static str, Value)>;
