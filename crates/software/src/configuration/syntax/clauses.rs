//! `unbound.conf`, `nsd.conf` and `knot.conf`.
//!
//! The first two ignore line ends and indentation. The last looks like YAML, but may repeat keys and
//! has values such as `[ ::@53 ]`, which YAML refuses. So all three are read as a row of words.

use super::{Cursor, OPEN_QUOTE};
use crate::configuration::error::Fault;
use crate::configuration::files::{Reader, Result};
use crate::configuration::recognise::{is_among, is_in_name};

/// The clauses of Unbound and NSD that end `server:`.
const OTHER_CLAUSES: &str = "stub-zone forward-zone auth-zone rpz view remote-control python dynlib \
    dnstap dnscrypt cachedb ipset zone pattern key tls-auth verify";

#[derive(Clone, Copy, PartialEq)]
enum Clause {
    /// Also before the first clause, so that a file which is meant to be included can be read.
    Server,
    /// Knot DNS's `xdp:`, whose `tcp-max-clients` is not that of `server:`.
    Xdp,
    Other,
}

pub(super) fn read(reader: &mut Reader, text: &str) -> Result {
    read_in(reader, text, &mut Clause::Server)
}

fn read_in(reader: &mut Reader, text: &str, clause: &mut Clause) -> Result {
    let mut cursor = Cursor::new(text);
    loop {
        skip_blanks(&mut cursor);
        if cursor.rest.is_empty() {
            return Ok(());
        }
        let line = cursor.line;
        let Some(keyword) = take_keyword(&mut cursor) else {
            let starts_line = text[..text.len() - cursor.rest.len()]
                .trim_end_matches([' ', '\t'])
                .ends_with('\n');
            let word = take_word(reader, &mut cursor)?;
            if starts_line && reader.see(word.split('=').next().unwrap_or(word)).is_some() {
                let fault = Fault::Syntax("this setting lacks its colon; write `name: value`");
                return Err(reader.error(line, fault));
            }
            continue;
        };
        let setting = reader.see(keyword);
        match keyword.to_ascii_lowercase().as_str() {
            "server" => *clause = Clause::Server,
            "xdp" => *clause = Clause::Xdp,
            _ if is_among(keyword, OTHER_CLAUSES) => *clause = Clause::Other,
            "include" => {
                let pattern = take_value(reader, &mut cursor)?;
                reader.include(pattern, line, &mut |reader, text| read_in(reader, text, clause))?;
            }
            "include-toplevel" => {
                let pattern = take_value(reader, &mut cursor)?;
                reader.include(pattern, line, &mut read)?;
                *clause = Clause::Server;
            }
            "directory" => {
                let directory = take_value(reader, &mut cursor)?;
                reader.change_directory(directory);
            }
            _ => {
                let value = take_value(reader, &mut cursor)?;
                match (setting, *clause) {
                    (Some(name), Clause::Server) => {
                        let value = value.split('#').next().map(|it| it.trim_end_matches(';'));
                        let value = with_unit(value.unwrap_or_default(), cursor);
                        reader.keep(reader.entry(name, Some(&value), line));
                    }
                    (Some(_), Clause::Other) => {
                        let fault = "this setting is in the wrong clause; put `server:` above it";
                        return Err(reader.error(line, Fault::Syntax(fault)));
                    }
                    _ => {}
                }
            }
        }
    }
}

/// Adds the next word of the line unless it is a keyword, so that `4 m` is not taken for 4 bytes.
fn with_unit(value: &str, mut cursor: Cursor) -> String {
    let line = cursor.line;
    skip_blanks(&mut cursor);
    if cursor.line > line || take_keyword(&mut cursor).is_some() {
        return value.into();
    }
    format!("{value} {}", cursor.take_while(|it| !it.is_whitespace()).trim_end_matches(';'))
}

fn skip_blanks(cursor: &mut Cursor) {
    cursor.take_while(char::is_whitespace);
    while cursor.rest.starts_with('#') {
        cursor.skip_line();
        cursor.take_while(char::is_whitespace);
    }
}

/// Takes a name and its colon, if that is what comes next.
fn take_keyword<'a>(cursor: &mut Cursor<'a>) -> Option<&'a str> {
    let mut ahead = *cursor;
    let name = ahead.take_while(is_in_name);
    ahead.take_while(|it| it == ' ' || it == '\t');
    if !name.starts_with(|it: char| it.is_ascii_alphabetic()) || !ahead.rest.starts_with(':') {
        return None;
    }
    ahead.take(1);
    *cursor = ahead;
    Some(name)
}

/// Takes the word after a keyword. On the same line even `fe80::1` is one; a later keyword is not.
fn take_value<'a>(reader: &Reader, cursor: &mut Cursor<'a>) -> Result<&'a str> {
    let line = cursor.line;
    skip_blanks(cursor);
    if cursor.line > line && take_keyword(&mut { *cursor }).is_some() {
        return Ok("");
    }
    take_word(reader, cursor)
}

fn take_word<'a>(reader: &Reader, cursor: &mut Cursor<'a>) -> Result<&'a str> {
    if !cursor.rest.starts_with(['"', '\'']) {
        return Ok(cursor.take_while(|it| !it.is_whitespace()));
    }
    let line = cursor.line;
    let word = cursor.take_quoted().filter(|word| !word.contains('\n'));
    word.ok_or_else(|| reader.error(line, Fault::Syntax(OPEN_QUOTE)))
}
