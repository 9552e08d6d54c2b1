//! PowerDNS's `pdns.conf`, and the Recursor's `recursor.conf` before YAML (`pdns/arguments.cc`).

use crate::configuration::error::Fault;
use crate::configuration::files::{Reader, Result};
use crate::configuration::settings::is_same_name;

pub(super) fn read(reader: &mut Reader, text: &str) -> Result {
    // The folder is read after the whole main file, and its files include no others.
    let Some((folder, line)) = read_one(reader, text)? else { return Ok(()) };
    let pattern = format!("{}/*.conf", folder.trim_end_matches('/'));
    reader.include(&pattern, line, &mut |reader, text| read_one(reader, text).map(drop))
}

/// Returns the file's `include-dir`, and its line.
fn read_one(reader: &mut Reader, text: &str) -> Result<Option<(String, usize)>> {
    let mut folder = None;
    let mut lines = text.lines().map(str::trim_end).zip(1..);
    while let Some((first, line)) = lines.next() {
        let mut whole = first.to_owned();
        while whole.ends_with('\\') {
            whole.pop();
            whole.push_str(lines.next().map_or("", |next| next.0));
        }
        let statement = without_comment(&whole).trim();
        let (name, value) = statement.split_at(statement.find(['=', ':', ' ']).unwrap_or(0));
        let value = value.trim_start().trim_start_matches([':', '+', '=']);
        let value = value.trim().trim_end_matches(';').trim_matches(['"', '\'']);
        let name = if name.is_empty() { statement } else { name.trim_end_matches('+').trim() };
        if let Some(setting) = reader.see(name) {
            if statement.contains("+=") {
                let fault = "`+=` adds to a list, but this setting is one number; write `=`";
                return Err(reader.error(line, Fault::Syntax(fault)));
            }
            reader.keep(reader.entry(setting, Some(value), line));
        } else if is_same_name(name, "include-dir") {
            folder = (!value.is_empty()).then(|| (value.to_owned(), line));
        }
    }
    Ok(folder)
}

/// A `#` within a word, as in a password, starts no comment.
fn without_comment(line: &str) -> &str {
    match line.split_once('#') {
        Some((before, _)) if before.is_empty() || before.ends_with(char::is_whitespace) => before,
        _ => line,
    }
}
