//! BIND's `named.conf`.

use super::{Cursor, OPEN_QUOTE};
use crate::configuration::error::Fault;
use crate::configuration::files::{Entry, Reader, Result};
use crate::configuration::recognise::is_among;
use crate::configuration::settings;
use crate::program::Program;

const TOP_LEVEL: &str = "options include view zone acl key logging controls server masters primaries \
    remote-servers parental-agents statistics-channels trust-anchors managed-keys trusted-keys \
    dnssec-policy key-store tls http template plugin dlz dyndb";

/// The settings that a view can have, each with the default that its value is compared with, and
/// whether it matters only where the view recurses.
const OF_VIEWS: [(&str, u64, bool); 3] = [
    ("max-cache-size", u64::MAX, true),
    ("edns-udp-size", 1232, true),
    ("max-udp-size", 1232, false),
];

/// No statement that is read has more words.
const MAX_WORDS: usize = 8;

const NO_SEMICOLON: &str = "the statement before this one does not end; add its semicolon";
const NO_END_OF_INCLUDE: &str = "this include does not end; add its semicolon";

#[derive(Clone, Copy, PartialEq)]
enum Token<'a> {
    Word(&'a str),
    Quoted(&'a str),
    Open,
    Close,
    Semicolon,
    End,
}

/// What a statement is directly inside of.
#[derive(Clone, Copy, PartialEq)]
enum Block {
    /// The top level. It counts as `options`, so that a file which is included there can be read.
    Top,
    Options,
    /// The last of `Scopes::views`.
    View,
    Other,
}

#[derive(Default)]
struct Scope {
    recurses: Option<bool>,
    entries: Vec<Entry>,
}

#[derive(Default)]
struct Scopes {
    options: Scope,
    views: Vec<Scope>,
}

/// Whether the first statement is one of BIND's.
pub(in crate::configuration) fn starts_like_it(text: &str) -> bool {
    let mut cursor = Cursor::new(text);
    let Ok((Token::Word(first), _)) = next(&mut cursor) else { return false };
    let is_known =
        is_among(first, TOP_LEVEL) || settings::named(Program::Bind, first).next().is_some();
    let goes_on = match next(&mut cursor) {
        Ok((Token::Word(word), _)) => !word.starts_with(['=', ':', '(', '+']),
        Ok((token, _)) => matches!(token, Token::Open | Token::Quoted(_)),
        Err(_) => true,
    };
    is_known && goes_on && text.contains([';', '{'])
}

pub(super) fn read(reader: &mut Reader, text: &str) -> Result {
    let mut scopes = Scopes::default();
    read_in(reader, text, Block::Top, &mut scopes)?;
    scopes.options.entries.iter().for_each(|entry| reader.keep(entry.clone()));
    // A capture does not show which view answered, so the view with the least room stands for all.
    for (name, default, needs_recursion) in OF_VIEWS {
        let recurses = |view: &Scope| view.recurses.or(scopes.options.recurses).unwrap_or(true);
        let mut sizes = Vec::new();
        for view in scopes.views.iter().filter(|view| !needs_recursion || recurses(view)) {
            let entry =
                view.entries.iter().chain(&scopes.options.entries).find(|it| it.name == name);
            let values = entry.map(|it| it.values(&[Program::Bind])).transpose()?;
            let size = values.and_then(|it| it.into_iter().next()?.value.ok()?);
            sizes.push((size.unwrap_or(default), entry));
        }
        let Some(&(least, entry)) = sizes.iter().min_by_key(|it| it.0) else { continue };
        entry.into_iter().for_each(|entry| reader.keep(entry.clone()));
        if sizes.iter().any(|it| it.0 != least) {
            reader.note_whole(format!("The views differ in {name}; the smallest is used for all."));
        }
    }
    Ok(())
}

fn read_in(reader: &mut Reader, text: &str, outer: Block, scopes: &mut Scopes) -> Result {
    let mut cursor = Cursor::new(text);
    // The innermost block that is read, the line where it opens, and the others open inside it.
    let (mut block, mut opened_at, mut depth) = (outer, 0, 0_usize);
    let (mut words, mut starts_at) = (Vec::new(), 0);
    loop {
        let (token, line) = next(&mut cursor).map_err(|(line, it)| reader.error(line, it))?;
        let here = if depth > 0 { Block::Other } else { block };
        match token {
            Token::Word(word) | Token::Quoted(word) => {
                let starts_statement = token == Token::Word(word)
                    && here != Block::Other
                    && (reader.see(word).is_some()
                        || words == ["}"] && is_among(word, "options view include"));
                if words.is_empty() {
                    starts_at = line;
                } else if starts_statement {
                    return Err(reader.error(line, Fault::Syntax(NO_SEMICOLON)));
                }
                if words.len() < MAX_WORDS {
                    words.push(word);
                }
                continue;
            }
            Token::Open => {
                if depth == 0 && block == outer {
                    opened_at = line;
                }
                match (here, kind_of(&words)) {
                    (Block::Top, Block::Options) => block = Block::Options,
                    (Block::Top, Block::View) => {
                        block = Block::View;
                        scopes.views.push(Scope::default());
                    }
                    _ => depth += 1,
                }
                words.clear();
                continue;
            }
            Token::Close | Token::Semicolon | Token::End => {
                statement(reader, &words, starts_at, here, scopes)?;
                words.clear();
            }
        }
        let is_open = depth > 0 || block != outer;
        match token {
            Token::Close if !is_open => {
                let fault = Fault::Syntax("this brace closes nothing; remove it, or add the `{`");
                return Err(reader.error(line, fault));
            }
            Token::Close => {
                block = if depth == 0 { outer } else { block };
                depth = depth.saturating_sub(1);
                // The statement that the block is part of goes on until its semicolon.
                words.push("}");
            }
            Token::End if is_open => {
                let fault = Fault::Syntax("this block is not closed; add the `};` that it lacks");
                return Err(reader.error(opened_at, fault));
            }
            Token::End => return Ok(()),
            _ => {}
        }
    }
}

fn kind_of(words: &[&str]) -> Block {
    match words {
        [word] if is_among(word, "options") => Block::Options,
        [word, _] if is_among(word, "view") => Block::View,
        [word, _, class] if is_among(word, "view") && is_among(class, "in") => Block::View,
        _ => Block::Other,
    }
}

fn statement(
    reader: &mut Reader,
    words: &[&str],
    line: usize,
    block: Block,
    scopes: &mut Scopes,
) -> Result {
    // An include in another block, such as that of a secret key, can hold no limit and is not opened.
    let scope = match block {
        Block::Top | Block::Options => Some(&mut scopes.options),
        Block::View => scopes.views.last_mut(),
        Block::Other => None,
    };
    let (Some(scope), [name, values @ ..]) = (scope, words) else { return Ok(()) };
    let value = values.first().copied().unwrap_or_default();
    match name.to_ascii_lowercase().as_str() {
        "include" if values.len() > 1 => Err(reader.error(line, Fault::Syntax(NO_END_OF_INCLUDE))),
        "include" => {
            reader.include(value, line, &mut |reader, text| read_in(reader, text, block, scopes))
        }
        other => {
            match (other, reader.see(name)) {
                ("directory", _) => reader.change_directory(value),
                ("recursion", _) => scope.recurses = Some(is_among(value, "yes true 1")),
                (_, Some(name)) => {
                    scope.entries.retain(|it| it.name != name);
                    scope.entries.push(reader.entry(name, Some(&values.join(" ")), line));
                }
                _ => {}
            }
            Ok(())
        }
    }
}

/// Returns the next token and its line, or a fault and its line.
fn next<'a>(cursor: &mut Cursor<'a>) -> std::result::Result<(Token<'a>, usize), (usize, Fault)> {
    loop {
        cursor.take_while(char::is_whitespace);
        let line = cursor.line;
        let token = match cursor.rest.as_bytes() {
            [] => Token::End,
            [b'#', ..] | [b'/', b'/', ..] => {
                cursor.skip_line();
                continue;
            }
            [b'/', b'*', ..] => {
                cursor.take(2);
                let fault = Fault::Syntax("this comment is not closed; add its `*/`");
                cursor.take_until("*/").ok_or((line, fault))?;
                continue;
            }
            [b'"', ..] => {
                Token::Quoted(cursor.take_quoted().ok_or((line, Fault::Syntax(OPEN_QUOTE)))?)
            }
            [b'{' | b'}' | b';', ..] => match cursor.take(1) {
                "{" => Token::Open,
                "}" => Token::Close,
                _ => Token::Semicolon,
            },
            _ => {
                let rest = cursor.rest;
                let ends_word = |&(at, it): &(usize, char)| {
                    it.is_whitespace()
                        || "{};\"#".contains(it)
                        || it == '/' && rest[at + 1..].starts_with(['/', '*'])
                };
                let end = rest.char_indices().find(ends_word).map_or(rest.len(), |it| it.0);
                Token::Word(cursor.take(end))
            }
        };
        return Ok((token, line));
    }
}
