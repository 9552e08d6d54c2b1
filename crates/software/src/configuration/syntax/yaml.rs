//! The YAML of PowerDNS Recursor 5 and of Knot Resolver 6.
//!
//! Only the parser's events are used, so aliases are never expanded and cannot exhaust memory.

use std::collections::HashMap;

use saphyr_parser::{Event, Parser};

use crate::configuration::error::Fault;
use crate::configuration::files::{Reader, Result};
use crate::configuration::recognise::is_among;
use crate::configuration::settings::is_same_name;

/// The mappings that have settings which are read.
const SECTIONS: &str =
    "incoming outgoing recursor recordcache cache network network.edns-buffer-size";

/// No setting that is read lies deeper.
const MAX_KEYS: usize = 3;

/// A sequence or mapping that has begun and not ended.
enum Open {
    Sequence,
    /// With the key whose value is awaited, or `None` if a key is.
    Mapping(Option<String>),
}

pub(super) fn read(reader: &mut Reader, text: &str) -> Result {
    let Some((folder, line)) = read_one(reader, text)? else { return Ok(()) };
    let pattern = format!("{}/*.yml", folder.trim_end_matches('/'));
    reader.include(&pattern, line, &mut |reader, text| read_one(reader, text).map(drop))
}

/// Returns the Recursor's `include_dir`, and its line.
fn read_one(reader: &mut Reader, text: &str) -> Result<Option<(String, usize)>> {
    let (mut open, mut anchors, mut folder) = (Vec::new(), HashMap::new(), None);
    for event in Parser::new_from_str(text) {
        let (event, span) = event.map_err(|error| {
            reader.error(error.marker().line(), Fault::Yaml(error.info().into()))
        })?;
        let line = span.start.line();
        let path = path_of(&open);
        // The text of the node that ends here. A mapping or a sequence has none.
        let scalar = match event {
            Event::Scalar(text, _, anchor, _) => {
                if anchor != 0 {
                    anchors.insert(anchor, text.clone());
                }
                Some(text)
            }
            Event::Alias(anchor) => {
                let merged_into = path.as_deref().map(|it| it.trim_end_matches(".<<"));
                if merged_into.is_some_and(|it| it == "<<" || is_among(it, SECTIONS)) {
                    let fault = "an alias for a whole section is not followed; write it out";
                    return Err(reader.error(line, Fault::Syntax(fault)));
                }
                anchors.get(&anchor).cloned()
            }
            Event::MappingStart(..) | Event::SequenceStart(..) => {
                let is_mapping = matches!(event, Event::MappingStart(..));
                if let Some(name) = path.and_then(|path| reader.see(&path)) {
                    // Keeping it without a value has it refused as any other bad value is.
                    reader.keep(reader.entry(name, Some(""), line));
                }
                open.push(if is_mapping { Open::Mapping(None) } else { Open::Sequence });
                continue;
            }
            Event::MappingEnd | Event::SequenceEnd => {
                open.pop();
                None
            }
            _ => continue,
        };
        if let (Some(path), Some(text)) = (&path, &scalar) {
            if let Some(name) = reader.see(path) {
                reader.keep(reader.entry(name, Some(text), line));
            } else if is_same_name(path, "recursor.include_dir") {
                folder = (!text.is_empty()).then(|| (text.to_string(), line));
            } else if is_among(path, "lua.script lua.script-file") {
                reader.note(line, "this Lua is not read, so a limit that it changes is missed");
            }
        }
        if let Some(Open::Mapping(key)) = open.last_mut() {
            let shortened = |text: &str| text.chars().take(64).collect();
            *key = key.is_none().then(|| shortened(scalar.as_deref().unwrap_or_default()));
        }
    }
    Ok(folder)
}

/// The keys that lead to the next node, such as `cache.size-max`, if it is a mapping's value.
fn path_of(open: &[Open]) -> Option<String> {
    if open.is_empty() || open.len() > MAX_KEYS {
        return None;
    }
    let keys = open.iter().map(|it| match it {
        Open::Mapping(key) => key.as_deref(),
        Open::Sequence => None,
    });
    Some(keys.collect::<Option<Vec<_>>>()?.join("."))
}
