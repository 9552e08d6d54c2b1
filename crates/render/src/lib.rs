//! Lays any report out as JSON, CSV or HTML. Each format escapes text in one place.
//!
//! This crate knows nothing of DNS, files or terminals.

mod axis;
mod chart;
mod document;
mod error;
mod html;
pub mod number;
mod report;
mod text;

pub use self::axis::{Scale, Unit};
pub use self::chart::{Chart, Mark, SHADES, Series};
pub use self::document::{COLUMN_GAP, Cell, Document, LINE_WIDTH, Section, Table, Tone, labelled};
pub use self::error::RenderError;
pub use self::html::html;
pub use self::report::{Report, Row};
pub use self::text::{csv, csv_text, json, printable};
