//! The two levels of YAML mappings that a report has.
//!
//! Only the parser's events are used, so aliases are never expanded and cannot exhaust memory.

use saphyr_parser::{Event, Parser};

use super::error::{ReportError, ReportProblem};

/// One key of a mapping, with its value.
pub(super) struct Entry {
    pub key: String,
    pub value: Value,
    pub line: usize,
}

pub(super) enum Value {
    /// Null, an empty string, or an empty list.
    Empty,
    Text(String),
    Mapping(Vec<Entry>),
    /// A list, an alias, or a mapping below the second level.
    Other,
}

/// A list or a mapping that has begun and not ended.
struct Open {
    is_mapping: bool,
    line: usize,
    is_empty: bool,
    /// The key whose value is awaited, with its line.
    key: Option<(String, usize)>,
    entries: Vec<Entry>,
}

/// Passes each document to `read`, with its first line.
pub(super) fn for_each_document(
    text: &str,
    mut read: impl FnMut(Value, usize) -> Result<(), ReportError>,
) -> Result<(), ReportError> {
    let mut open: Vec<Open> = Vec::new();
    for event in Parser::new_from_str(text) {
        let (event, span) = event
            .map_err(|error| ReportProblem::Yaml(error.info().into()).at(error.marker().line()))?;
        let mut line = span.start.line();
        let value = match event {
            Event::Scalar(text, ..) => match text.trim() {
                "" | "~" | "null" | "Null" | "NULL" => Value::Empty,
                text => Value::Text(text.into()),
            },
            Event::Alias(_) => Value::Other,
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                open.push(Open {
                    is_mapping,
                    line,
                    is_empty: true,
                    key: None,
                    entries: Vec::new(),
                });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                let Some(ended) = open.pop() else { continue };
                line = ended.line;
                match ended {
                    Open { is_empty: true, .. } => Value::Empty,
                    Open { is_mapping: true, .. } if open.len() < 2 => {
                        Value::Mapping(ended.entries)
                    }
                    _ => Value::Other,
                }
            }
            _ => continue,
        };
        match open.last_mut() {
            Some(parent) => parent.add(value, line),
            None => read(value, line)?,
        }
    }
    Ok(())
}

impl Open {
    fn add(&mut self, node: Value, line: usize) {
        self.is_empty = false;
        match (self.key.take(), node) {
            _ if !self.is_mapping => {}
            (Some((key, line)), value) => self.entries.push(Entry { key, value, line }),
            (None, Value::Text(key)) => self.key = Some((key.to_ascii_lowercase(), line)),
            (None, _) => self.key = Some((String::new(), line)),
        }
    }
}
