//! What the checks of a zone report.

use dnsgauge_wire::{Name, Type};
use serde::Serialize;

/// A problem with one RRset, or a remark about it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Finding {
    /// The owner name of the RRset.
    pub name: String,
    /// The type of the RRset.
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
