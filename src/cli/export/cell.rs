//! The values of a row, whichever format it is written in.

use dnsgauge_profile::Timestamp;

/// One cell. All cells of a column are of the same kind.
pub enum Cell {
    Time(Timestamp),
    Text(Option<String>),
    Number(Option<i64>),
    Real(Option<f64>),
    Flag(bool),
    OptionalFlag(Option<bool>),
}
