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
}

impl Finding {
    pub(super) fn new(name: Name<'_>, rtype: Type, problem: String) -> Self {
        Self { name: name.to_string(), rtype: rtype.to_string(), problem }
    }
}
