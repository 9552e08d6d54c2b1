//! Zones against the examples of the RFCs, and against seeded random zones.

mod answers;
mod rollover;
mod sizes;
mod text;

use dnsgauge_wire::{NameBuf, Record};
use dnsgauge_zone::Zone;
use dnsgauge_zone::text::{NoIncludes, TextError, read_records};

fn name(text: &str) -> NameBuf {
    text.parse().expect("the test's name is valid")
}

/// Reads zone text below `example.`. A line may be indented, and still starts with its owner.
fn try_records(text: &str) -> Result<Vec<Record>, TextError> {
    let text = Vec::from_iter(text.lines().map(str::trim_start)).join("\n");
    read_records("test", text.as_bytes(), Some(name("example").name()), Some(3600), &mut NoIncludes)
}

fn records(text: &str) -> Vec<Record> {
    try_records(text).expect("the test's text is valid")
}

fn zone(text: &str) -> Zone {
    Zone::new(records(text), None).expect("the test's records form a zone").0
}
