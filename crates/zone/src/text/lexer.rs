//! Splits zone text into entries, and each entry into words. An entry is a record or a directive.

use std::str::FromStr;

use dnsgauge_wire::{BadEscape, Name, NameBuf, NameError, unescaped};

/// No record needs more words, as its data has at most 65,535 bytes.
const MAX_WORDS: usize = 200_000;

/// An error at a byte offset in the text.
#[derive(Debug)]
pub struct Fault {
    pub offset: usize,
    pub message: String,
    /// Whether stating the origin of the zone would remedy it.
    pub needs_origin: bool,
}

impl Fault {
    fn new(offset: usize, message: impl Into<String>) -> Self {
        Self { offset, message: message.into(), needs_origin: false }
    }
}

/// A word. Its quotes are removed, and its escapes are not yet decoded.
#[derive(Clone, Copy, Debug)]
pub struct Word<'a> {
    pub text: &'a [u8],
    pub offset: usize,
    pub is_quoted: bool,
}

impl Word<'_> {
    /// Returns an error that quotes this word and continues with `message`.
    pub fn fault(self, message: &str) -> Fault {
        let shown = String::from_utf8_lossy(&self.text[..self.text.len().min(60)]);
        Fault::new(self.offset, format!("{shown:?} {message}"))
    }

    pub fn name(self, origin: Option<Name<'_>>) -> Result<NameBuf, Fault> {
        NameBuf::parse(self.text, origin).map_err(|error| Fault {
            needs_origin: error == NameError::Relative,
            ..self.fault(error.description())
        })
    }

    /// Appends the name in wire format. A name without escapes needs no memory of its own.
    pub fn append_name(self, origin: Option<Name<'_>>, out: &mut Vec<u8>) -> Result<(), Fault> {
        let start = out.len();
        if append_plain_name(self.text, origin, out).is_none() {
            out.truncate(start);
            out.extend_from_slice(self.name(origin)?.name().wire());
        }
        Ok(())
    }

    pub fn unescaped(self) -> Result<Vec<u8>, Fault> {
        unescaped(self.text).map_err(|BadEscape| self.fault(BadEscape::DESCRIPTION))
    }

    /// Reads a number, or a mnemonic from a table.
    pub fn number_or_mnemonic(self, table: &[(&str, u16)]) -> Option<u16> {
        self.parse().or_else(|| table.iter().find(|(name, _)| self.is(name)).map(|row| row.1))
    }

    pub fn is(self, keyword: &str) -> bool {
        self.text.eq_ignore_ascii_case(keyword.as_bytes())
    }

    pub fn parse<T: FromStr>(self) -> Option<T> {
        std::str::from_utf8(self.text).ok()?.parse().ok()
    }
}

/// Copies a name and turns its dots into lengths. Returns `None` for all that is unusual or wrong.
fn append_plain_name(text: &[u8], origin: Option<Name<'_>>, out: &mut Vec<u8>) -> Option<()> {
    if text.is_empty() || text == b"@" {
        return None;
    }
    let start = out.len();
    out.push(0);
    out.extend_from_slice(text);
    let (wire, mut label) = (&mut out[start..], 0);
    let length = |bytes: usize| (1..=63).contains(&bytes).then_some(bytes as u8);
    for (at, &byte) in text.iter().enumerate() {
        if byte == b'.' {
            wire[label] = length(at - label)?;
            label = at + 1;
        } else if byte == b'\\' {
            return None;
        }
    }
    if label == text.len() {
        wire[label] = 0;
    } else {
        wire[label] = length(text.len() - label)?;
        out.extend_from_slice(origin?.wire());
    }
    (out.len() - start <= 255).then_some(())
}

/// The bytes that may end a word, or change how it is read.
const IS_SPECIAL: [bool; 256] = {
    let (special, mut table, mut at) = (b" \t\n\r;()\"\0\x1a\x1b\\=", [false; 256], 0);
    while at < special.len() {
        table[special[at] as usize] = true;
        at += 1;
    }
    table
};

pub struct Lexer<'a> {
    text: &'a [u8],
    at: usize,
}

impl<'a> Lexer<'a> {
    pub fn new(text: &'a [u8]) -> Self {
        Self::starting_at(0, text)
    }

    /// A lexer that begins at the start or the end of a line.
    pub fn starting_at(at: usize, text: &'a [u8]) -> Self {
        Self { text, at }
    }

    /// How many bytes have been read.
    pub fn position(&self) -> usize {
        self.at
    }

    /// Reads the next entry into `words`, and returns whether it starts in the first column.
    /// Returns `None` at the end of the text.
    pub fn entry(&mut self, words: &mut Vec<Word<'a>>) -> Result<Option<bool>, Fault> {
        let fault = |offset, message: &str| Err(Fault::new(offset, message));
        let (mut line_start, mut open, mut depth) = (self.at, 0, 0);
        words.clear();
        loop {
            let offset = self.at;
            match self.text.get(offset) {
                None | Some(b'\n' | b'\r') if depth == 0 && words.len() > MAX_WORDS => {
                    let message = format!(
                        "this record has more than the limit of {MAX_WORDS} words; put each \
                         record on a line of its own"
                    );
                    return fault(words[0].offset, &message);
                }
                None | Some(b'\n' | b'\r') if depth == 0 && !words.is_empty() => {
                    return Ok(Some(words[0].offset == line_start));
                }
                None if depth == 0 => return Ok(None),
                None => return fault(open, "this record never ends; close its parenthesis"),
                Some(b'\n' | b'\r') if words.is_empty() => line_start = offset + 1,
                // DOS editors end a file with 0x1a.
                Some(b' ' | b'\t' | b'\n' | b'\r' | 0x0c | 0x1a) => {}
                Some(b';') => {
                    let rest = self.text[offset..].iter();
                    self.at += rest.take_while(|byte| !matches!(byte, b'\n' | b'\r')).count() - 1;
                }
                Some(b'(') => (open, depth) = (if depth == 0 { offset } else { open }, depth + 1),
                Some(b')') if depth == 0 => {
                    return fault(offset, "this parenthesis closes nothing; remove it");
                }
                Some(b')') => depth -= 1,
                Some(0) => {
                    return fault(
                        offset,
                        "this is binary data, not zone text; convert a raw zone with named-compilezone",
                    );
                }
                Some(0x1b) if self.text.get(offset + 1) == Some(&b'[') => {
                    return fault(
                        offset,
                        "this is a terminal's colour code; save the text without",
                    );
                }
                Some(_) => {
                    // Reading goes on past the limit, because only the end of the entry shows
                    // whether the real error is a missing parenthesis.
                    let word = self.word()?;
                    if words.len() <= MAX_WORDS {
                        words.push(word);
                    }
                    continue;
                }
            }
            self.at += 1;
        }
    }

    fn word(&mut self) -> Result<Word<'a>, Fault> {
        let offset = self.at;
        if self.text[offset] == b'"' {
            self.pass_quoted()?;
            return Ok(Word { text: &self.text[offset + 1..self.at - 1], offset, is_quoted: true });
        }
        loop {
            let rest = &self.text[self.at..];
            self.at +=
                rest.iter().position(|&it| IS_SPECIAL[usize::from(it)]).unwrap_or(rest.len());
            match self.text[self.at..] {
                [b'\\', next, ..] if !matches!(next, b'\n' | b'\r') => self.at += 2,
                // The value of a service parameter may be quoted (RFC 9460 §2.1).
                [b'=', b'"', ..] => {
                    self.at += 1;
                    self.pass_quoted()?;
                }
                []
                | [0x1b, b'[', ..]
                | [b' ' | b'\t' | b'\n' | b'\r' | b';' | b'(' | b')' | b'"' | 0 | 0x1a, ..] => {
                    return Ok(Word {
                        text: &self.text[offset..self.at],
                        offset,
                        is_quoted: false,
                    });
                }
                _ => self.at += 1,
            }
        }
    }

    fn pass_quoted(&mut self) -> Result<(), Fault> {
        let offset = self.at;
        self.at += 1;
        loop {
            match self.text[self.at..] {
                [b'\\', _, ..] => self.at += 2,
                [b'"', ..] => break,
                [] | [b'\n' | b'\r', ..] => {
                    return Err(Fault::new(
                        offset,
                        "this quote is not closed on its line; close it",
                    ));
                }
                _ => self.at += 1,
            }
        }
        self.at += 1;
        Ok(())
    }
}
