//! What the checks of a zone report.

use dnsgauge_wire::{Name, Type};
use serde::Serialize;

/// Something about one RRset.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// Its name.
    pub name: String,
    /// Its type.
    #[serde(rename = "type")]
    pub rtype: String,
    /// What was found.
    pub problem: String,
    /// Whether the file of an out-of-band key is missing.
    #[serde(skip)]
    pub needs_key_file: bool,
}

impl Finding {
    pub(super) fn new(name: Name<'_>, rtype: Type, problem: String) -> Self {
        Self { name: name.to_string(), rtype: rtype.to_string(), problem, needs_key_file: false }
    }
}
