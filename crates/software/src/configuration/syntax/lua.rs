//! Knot Resolver's `kresd.conf`, which is a program in Lua.
//!
//! It is never run. A value is known if it is arithmetic on numbers and Knot Resolver's units, and is
//! set outside any condition, loop or function. Any other is recorded as not evaluated.

use super::Cursor;
use crate::configuration::error::Fault;
use crate::configuration::files::{Entry, Reader, Result};
use crate::configuration::settings::Key;

/// The units of `daemon/lua/sandbox.lua`, in bytes and milliseconds.
const UNITS: [(&str, f64); 9] = [
    ("kB", 1024.0),
    ("MB", 1024.0 * 1024.0),
    ("GB", 1024.0 * 1024.0 * 1024.0),
    ("sec", 1e3),
    ("second", 1e3),
    ("min", 60e3),
    ("minute", 60e3),
    ("hour", 3600e3),
    ("day", 86_400e3),
];

/// How deeply parentheses are followed.
const MAX_NESTING: u8 = 16;

const NOT_READ: &str = "the Lua that this loads is not read, so a limit that it changes is missed";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    /// A keyword, a number, or a name with its dots.
    Word(&'a str),
    Quoted(&'a str),
    Symbol(&'a str),
    /// A string or comment without an end.
    Unclosed,
    End,
}

pub(super) fn read(reader: &mut Reader, text: &str) -> Result {
    let (mut cursor, mut depth) = (Cursor::new(text), 0_usize);
    // As in `cache = { size = 10 * MB }`.
    let mut is_in_cache_table = false;
    loop {
        let (token, line) = next(&mut cursor);
        let is_conditional = depth > 0;
        let mut ahead = cursor;
        let after = next(&mut ahead).0;
        let mut keep = |name, only, value: Option<f64>| {
            let text = value.filter(|_| !is_conditional).map(|it| it.trunc().to_string());
            reader.keep(Entry { only, ..reader.entry(name, text.as_deref(), line) });
        };
        let is_set = after == Token::Symbol("=")
            || after == Token::Symbol("(") && peek(ahead) != Token::Symbol(")");
        match token {
            Token::End => return Ok(()),
            Token::Unclosed => {
                let fault = Fault::Syntax("a string or comment is not closed; add its end");
                return Err(reader.error(line, fault));
            }
            Token::Word("if" | "do" | "function" | "repeat") => depth += 1,
            Token::Word("end" | "until") => depth = depth.saturating_sub(1),
            Token::Word("cache") if is_set && peek(ahead) == Token::Symbol("{") => {
                is_in_cache_table = true
            }
            Token::Symbol("}") => is_in_cache_table = false,
            Token::Word(name @ ("cache.size" | "cache.open" | "size"))
                if is_set && (name != "size" || is_in_cache_table) =>
            {
                keep("cache.size", None, value(&mut ahead));
            }
            Token::Word("net.tcp_in_idle") if is_set => {
                keep("net.tcp_in_idle", None, value(&mut ahead));
            }
            Token::Word("net.tcp_pipeline") if is_set => {
                keep("net.tcp_pipeline", None, value(&mut ahead));
            }
            Token::Word("net.bufsize") if is_set => {
                let downstream = value(&mut ahead);
                let has_two = downstream.is_some() && next(&mut ahead).0 == Token::Symbol(",");
                let upstream = if has_two { value(&mut ahead) } else { downstream };
                keep("net.bufsize", Some(Key::ResponseUdpLimit), downstream);
                keep("net.bufsize", Some(Key::EdnsSize), upstream);
            }
            Token::Word("dofile") => match (after, next(&mut ahead).0, peek(ahead)) {
                (Token::Symbol("("), Token::Quoted(path), Token::Symbol(")"))
                | (Token::Quoted(path), ..)
                    if !is_conditional =>
                {
                    reader.include(path, line, &mut read)?;
                }
                _ => reader.note(line, NOT_READ),
            },
            Token::Word("loadfile" | "loadstring" | "require") => reader.note(line, NOT_READ),
            _ => {}
        }
    }
}

/// Evaluates a whole expression, and stops before what follows it.
fn value(cursor: &mut Cursor) -> Option<f64> {
    let value = sum(cursor, 0)?;
    match peek(*cursor) {
        Token::Word("and" | "or") => None,
        Token::Word(_) | Token::Symbol("," | ")" | ";" | "}") | Token::End => Some(value),
        _ => None,
    }
}

fn sum(cursor: &mut Cursor, nesting: u8) -> Option<f64> {
    let mut sum = product(cursor, nesting)?;
    while let Token::Symbol(sign @ ("+" | "-")) = peek(*cursor) {
        next(cursor);
        let term = product(cursor, nesting)?;
        sum += if sign == "+" { term } else { -term };
    }
    Some(sum)
}

fn product(cursor: &mut Cursor, nesting: u8) -> Option<f64> {
    let mut product = operand(cursor, nesting)?;
    while let Token::Symbol(operator @ ("*" | "/")) = peek(*cursor) {
        next(cursor);
        let factor = operand(cursor, nesting)?;
        product = if operator == "*" { product * factor } else { product / factor };
    }
    Some(product)
}

fn operand(cursor: &mut Cursor, nesting: u8) -> Option<f64> {
    match next(cursor).0 {
        Token::Word(word) if word.starts_with(|it: char| it.is_ascii_digit()) => word.parse().ok(),
        Token::Word(word) => UNITS.iter().find(|unit| unit.0 == word).map(|unit| unit.1),
        Token::Symbol("(") if nesting < MAX_NESTING => {
            sum(cursor, nesting + 1).filter(|_| next(cursor).0 == Token::Symbol(")"))
        }
        _ => None,
    }
}

fn peek(mut cursor: Cursor) -> Token {
    next(&mut cursor).0
}

/// Returns the next token and its line.
fn next<'a>(cursor: &mut Cursor<'a>) -> (Token<'a>, usize) {
    let is_in_word = |it: char| it.is_ascii_alphanumeric() || it == '_' || it == '.';
    loop {
        cursor.take_while(char::is_whitespace);
        let line = cursor.line;
        let is_comment = cursor.rest.starts_with("--");
        if is_comment {
            cursor.take(2);
        }
        let token = match (take_long_opening(cursor), cursor.rest.chars().next()) {
            (Some(end), _) => match cursor.take_until(&end) {
                Some(_) if is_comment => continue,
                text => text.map_or(Token::Unclosed, Token::Quoted),
            },
            _ if is_comment => {
                cursor.skip_line();
                continue;
            }
            (_, None) => Token::End,
            (_, Some('"' | '\'')) => {
                // A string runs over the end of a line only after a backslash.
                let is_whole = |text: &&str| !text.replace("\\\n", "").contains('\n');
                cursor.take_quoted().filter(is_whole).map_or(Token::Unclosed, Token::Quoted)
            }
            (_, Some(it)) if is_in_word(it) => Token::Word(cursor.take_while(is_in_word)),
            _ if cursor.rest.starts_with("==") => Token::Symbol(cursor.take(2)),
            (_, Some(it)) => Token::Symbol(cursor.take(it.len_utf8())),
        };
        return (token, line);
    }
}

/// Takes `[[` or one such as `[==[`, and returns what closes it.
fn take_long_opening(cursor: &mut Cursor) -> Option<String> {
    let inside = cursor.rest.strip_prefix('[')?;
    let rest = inside.trim_start_matches('=');
    let level = inside.len() - rest.len();
    rest.starts_with('[').then(|| {
        cursor.take(level + 2);
        format!("]{}]", "=".repeat(level))
    })
}
