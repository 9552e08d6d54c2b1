//! The dated steps of a rollover. `dnsgauge_zone::rollover` has their order; this module adds the
//! zone's own figures, the dates and the words.

mod checks;
mod phases;
mod problems;
mod result;
mod schedule;
mod settings;
mod today;
mod words;

pub use self::problems::{RolloverError, RolloverWarning};
pub(crate) use self::result::RFC_3339;
pub use self::result::{
    Rollover, RolloverCheck, RolloverKey, RolloverStep, RolloverTiming, WaitPart, WorstPhase,
};
pub use self::settings::RolloverSettings;
pub(crate) use self::words::{listed, period};
