//! A reader for each syntax. Each finds the settings and includes, and skips all else.

mod assignments;
mod clauses;
mod lua;
pub(super) mod named;
mod yaml;

use super::files::{Reader, Result};
use super::recognise::Syntax;

const OPEN_QUOTE: &str = "a quote is not closed; add the closing quote";

pub(super) fn read(syntax: Syntax, reader: &mut Reader, text: &str) -> Result {
    match syntax {
        Syntax::Clauses => clauses::read(reader, text),
        Syntax::Named => named::read(reader, text),
        Syntax::Assignments => assignments::read(reader, text),
        Syntax::Yaml => yaml::read(reader, text),
        Syntax::Lua => lua::read(reader, text),
    }
}

/// The text that is still to be read, and the number of its first line.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    line: usize,
}

impl<'a> Cursor<'a> {
    fn new(text: &'a str) -> Self {
        Self { rest: text, line: 1 }
    }

    /// Takes so many bytes, which must end with a whole character.
    fn take(&mut self, bytes: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(bytes).unwrap_or((self.rest, ""));
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }

    fn take_while(&mut self, is_taken: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|it| !is_taken(it)).unwrap_or(self.rest.len()))
    }

    fn skip_line(&mut self) {
        self.take_while(|it| it != '\n');
    }

    /// Takes the text before `end`, and skips `end`.
    fn take_until(&mut self, end: &str) -> Option<&'a str> {
        let taken = self.take(self.rest.find(end)?);
        self.take(end.len());
        Some(taken)
    }

    /// Takes a string from its opening quote, and returns what is between the quotes.
    fn take_quoted(&mut self) -> Option<&'a str> {
        let quote = self.take(1).chars().next()?;
        let mut is_escaped = false;
        let end = self.rest.find(|it| {
            let is_end = it == quote && !is_escaped;
            is_escaped = it == '\\' && !is_escaped;
            is_end
        })?;
        let text = self.take(end);
        self.take(1);
        Some(text)
    }
}
