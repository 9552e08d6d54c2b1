//! Tables as people and spreadsheets save them.

mod number;
mod rows;
mod time;

pub use self::number::Numbers;
pub use self::rows::{Column, Table};
pub use self::time::Times;
