//! Parses a window of zone text on all cores.
//!
//! What a line means depends on all before it. So the window is cut where a line seems to start a
//! record, and each piece is parsed on a guess of the origin and the TTL that hold there. The reader
//! keeps a piece only if the guess proves right. It parses any other itself, so results and errors
//! are always those of reading from start to end.

use std::ops::Range;

use dnsgauge_wire::NameBuf;
use memchr::{memchr_iter, memmem, memrchr_iter};
use rayon::prelude::*;

use super::entry::{Parser, Scope, check_nothing_lost, is_directive};
use super::lexer::Lexer;
use crate::packed::Records;

/// A part of a window, parsed on a guess.
pub(super) struct Piece {
    pub range: Range<usize>,
    origin: Option<NameBuf>,
    default_ttl: Option<u32>,
    /// The state at its end, unless it has an error or needs more than the guess.
    parsed: Option<(Parser, Scope)>,
}

/// Parses all of a window but its first and last lines, in pieces of about `bytes`. `parser` and
/// `scope` are the state at the start of the window.
pub(super) fn parse(text: &[u8], bytes: usize, parser: &Parser, scope: &Scope) -> Vec<Piece> {
    let (mut guess, mut scope, mut passed) = (parser.for_piece(), scope.clone(), 0);
    let mut pieces = Vec::from_iter(ranges(text, bytes).map(|range| {
        let mut words = Vec::new();
        let skipped = &text[passed..range.start];
        for at in [0].into_iter().chain(memmem::find_iter(skipped, b"\n$").map(|at| at + 1)) {
            let line = skipped[at..].split(|&byte| byte == b'\n').next().unwrap_or_default();
            if let Ok(Some(_)) = Lexer::new(line).entry(&mut words) {
                _ = guess.setting(&words, &mut scope);
            }
        }
        passed = range.start;
        let (origin, default_ttl) = (scope.origin.clone(), guess.default_ttl);
        Piece { range, origin, default_ttl, parsed: None }
    }));
    pieces.par_iter_mut().for_each(|piece| piece.parsed = piece.parse(text, parser));
    pieces
}

/// Cuts the text before lines that start with an owner.
fn ranges(text: &[u8], bytes: usize) -> impl Iterator<Item = Range<usize>> {
    let is_cut = |&at: &usize| text.get(at).is_some_and(u8::is_ascii_alphanumeric);
    let is_long = text.len() >= 2 * bytes;
    let last = memrchr_iter(b'\n', text).map(|at| at + 1).find(is_cut).filter(|_| is_long);
    let next = move |from: usize| {
        let rest = text.get(from..last?)?;
        memchr_iter(b'\n', rest).map(|at| from + at + 1).find(is_cut)
    };
    let mut start = next(0);
    std::iter::from_fn(move || {
        let range = start?..next(start? + bytes).or(last)?;
        start = Some(range.end);
        (!range.is_empty()).then_some(range)
    })
}

impl Piece {
    /// Adds its records to those of the reader, which has come to its start, if the guess was right.
    pub fn add_to(self, parser: &mut Parser, scope: &mut Scope) -> bool {
        // Letter case counts, as names keep it.
        let [guessed, real] = [&self.origin, &scope.origin].map(Option::as_ref);
        let is_right = guessed.map(|it| it.name().wire()) == real.map(|it| it.name().wire())
            && self.default_ttl == parser.default_ttl;
        let Some((piece, at_end)) = self.parsed.filter(|_| is_right) else { return false };
        let is_added = parser.append(piece);
        if is_added {
            *scope = at_end;
        }
        is_added
    }

    fn parse(&self, window: &[u8], parser: &Parser) -> Option<(Parser, Scope)> {
        let text = &window[self.range.clone()];
        let (mut parser, mut scope) = (parser.for_piece(), Scope::new(self.origin.clone()));
        parser.default_ttl = self.default_ttl;
        parser.records = Records::with_room();
        let (mut lexer, mut words, is_ascii) = (Lexer::new(text), Vec::new(), text.is_ascii());
        while let Some(starts_line) = lexer.entry(&mut words).ok()? {
            if !is_ascii {
                words.iter().try_for_each(check_nothing_lost).ok()?;
            }
            match is_directive(&words) {
                true => parser.setting(&words, &mut scope).ok()?,
                false => parser.record(&words, starts_line, &mut scope).ok()?,
            }
        }
        parser.records = parser.records.finish();
        Some((parser, scope))
    }
}
