//! Reads a zone file, one window of its text at a time, with the files that it includes.

use dnsgauge_wire::{Name, Record};
use memchr::{memchr_iter, memrchr2};

use super::entry::{Parser, Scope, check_nothing_lost, is_directive, name};
use super::lexer::{Fault, Lexer, Word};
use super::{generate, pieces};
use crate::packed::Records;

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: u32 = 10_000;
const MAX_GENERATED: u64 = 10_000_000;

/// Progress is reported after each window, and after this many generated records.
const PROGRESS_STEP: usize = 4096;

/// Appends up to a number of bytes of a file to a buffer. Fewer mean that the file has ended.
pub type MoreText<'a> = dyn FnMut(&mut Vec<u8>, usize) + 'a;

/// Opens the files that `$INCLUDE` names, and receives reports of progress.
pub trait Includes {
    /// Opens `path`, which the file `parent` includes. Returns its name and its text, or the reason
    /// why it cannot be read.
    ///
    /// The same file must always get the same name, because loops are found by name.
    fn open(&mut self, parent: &str, path: &str) -> Result<(String, Vec<u8>), String>;

    /// Reports progress. Both numbers count the bytes of the files that have been opened and the
    /// records that `$GENERATE` asks for, so the total can grow.
    fn progress(&mut self, _done: usize, _total: usize) {}
}

/// Refuses every `$INCLUDE`.
pub struct NoIncludes;

impl Includes for NoIncludes {
    fn open(&mut self, _: &str, _: &str) -> Result<(String, Vec<u8>), String> {
        Err("cannot be included here; put its records in place of this line".into())
    }
}

/// An error in zone text, with its position.
#[derive(Debug, thiserror::Error)]
#[error("{file}: line {line}, column {column}: {message}")]
pub struct TextError {
    file: String,
    line: usize,
    column: usize,
    message: String,
    needs_origin: bool,
}

impl TextError {
    /// Whether stating the origin of the zone would remedy the error.
    pub fn needs_origin(&self) -> bool {
        self.needs_origin
    }
}

struct Reader<'a> {
    includes: &'a mut dyn Includes,
    parser: Parser,
    /// How much text is held at once, and how much of that one core parses.
    window_bytes: usize,
    piece_bytes: usize,
    open_files: Vec<String>,
    included: u32,
    generated: u64,
    work_done: usize,
    work_total: usize,
}

/// The part of a file that is in memory. It starts at the start or the end of a line.
struct Window<'a> {
    file: &'a str,
    text: Vec<u8>,
    lines_before: usize,
    /// Whether the file ends with it.
    is_last: bool,
}

/// Reads all the records of a file. Records that come before any TTL get `ttl`, and are an error if
/// that is `None`.
pub fn read_records(
    file: &str,
    text: &[u8],
    origin: Option<Name<'_>>,
    ttl: Option<u32>,
    includes: &mut dyn Includes,
) -> Result<Vec<Record>, TextError> {
    read_packed(file, Vec::new(), &mut from_memory(text), origin, ttl, includes)
        .map(Records::unpack)
}

/// Like [`read_records`], on all cores, for a file that need not fit in memory. Its text is `start`
/// and then all that `more` gives.
pub fn read_packed(
    file: &str,
    start: Vec<u8>,
    more: &mut MoreText<'_>,
    origin: Option<Name<'_>>,
    ttl: Option<u32>,
    includes: &mut dyn Includes,
) -> Result<Records, TextError> {
    let mut reader = Reader::new(Parser::new(origin, ttl), includes);
    reader.file(file, start, more, Scope::new(origin.map(Name::to_buf)))?;
    Ok(reader.parser.records)
}

fn from_memory(mut text: &[u8]) -> impl FnMut(&mut Vec<u8>, usize) {
    move |buffer, bytes| {
        let next;
        (next, text) = text.split_at(bytes.min(text.len()));
        buffer.extend_from_slice(next);
    }
}

impl<'a> Reader<'a> {
    fn new(parser: Parser, includes: &'a mut dyn Includes) -> Self {
        Self {
            includes,
            parser,
            window_bytes: 4 << 20,
            piece_bytes: 128 << 10,
            open_files: Vec::new(),
            included: 0,
            generated: 0,
            work_done: 0,
            work_total: 0,
        }
    }

    fn file(
        &mut self,
        file: &str,
        start: Vec<u8>,
        more: &mut MoreText<'_>,
        mut scope: Scope,
    ) -> Result<(), TextError> {
        self.open_files.push(file.into());
        let mut window = Window { file, text: start, lines_before: 0, is_last: false };
        let mut counted = 0;
        while !window.is_last {
            // An entry that is longer than a window doubles it, so that it is not read too often.
            let held = window.text.len();
            let wanted = self.window_bytes.saturating_sub(held).max(held);
            more(&mut window.text, wanted);
            window.is_last = window.text.len() < held + wanted;
            self.work_total += window.text.len() - counted;
            if self.open_files.len() == 1 {
                self.parser.allow_text(window.text.len() - counted);
            }
            let done = self.window(&window, &mut scope)?;
            self.work_done += done;
            self.includes.progress(self.work_done, self.work_total);
            window.lines_before += window.lines_ended_before(done);
            window.text.drain(..done);
            counted = window.text.len();
        }
        self.open_files.pop();
        Ok(())
    }

    /// Reads the whole entries of a window, and returns where they end.
    fn window(&mut self, window: &Window<'_>, scope: &mut Scope) -> Result<usize, TextError> {
        let mut done = 0;
        for piece in pieces::parse(&window.text, self.piece_bytes, &self.parser, scope) {
            let range = piece.range.clone();
            done = self.entries(window, done, range.start, scope)?;
            if done < range.start {
                // The cut lies within an entry, such as one whose parenthesis is never closed.
                break;
            } else if piece.add_to(&mut self.parser, scope) {
                done = range.end;
            }
        }
        self.entries(window, done, window.text.len(), scope)
    }

    /// Reads the entries that are whole between two offsets, and returns where they end.
    fn entries(
        &mut self,
        window: &Window<'_>,
        start: usize,
        end: usize,
        scope: &mut Scope,
    ) -> Result<usize, TextError> {
        let (text, placed) = (&window.text[..end], |fault| window.error(fault));
        let may_go_on = !window.is_last || end < window.text.len();
        let (mut lexer, mut words) = (Lexer::starting_at(start, text), Vec::new());
        let is_ascii = text[start..].is_ascii();
        loop {
            let before = lexer.position();
            let starts_line = match lexer.entry(&mut words) {
                Ok(None) if !may_go_on || text.ends_with(b"\n") => return Ok(end),
                Ok(None) => return Ok(before),
                _ if may_go_on && lexer.position() >= end => return Ok(before),
                Ok(Some(starts_line)) => starts_line,
                Err(fault) => return Err(placed(fault)),
            };
            if !is_ascii {
                words.iter().try_for_each(check_nothing_lost).map_err(placed)?;
            }
            match words[..] {
                _ if !is_directive(&words) => {
                    self.parser.record(&words, starts_line, scope).map_err(placed)?;
                }
                [keyword, ..] if keyword.is("$INCLUDE") => {
                    let included = self.include(&words, window.file, scope);
                    let (name, text, scope) = included.map_err(placed)?;
                    self.file(&name, Vec::new(), &mut from_memory(&text), scope)?;
                }
                [keyword, range, _, _, _, ..] if keyword.is("$GENERATE") => {
                    self.generate(range, &words[2..], scope).map_err(placed)?;
                }
                _ => self.parser.setting(&words, scope).map_err(placed)?,
            }
        }
    }

    fn include(
        &mut self,
        words: &[Word<'_>],
        parent: &str,
        scope: &Scope,
    ) -> Result<(String, Vec<u8>, Scope), Fault> {
        let (path, origin) = match *words {
            [_, path] => (path, scope.origin.clone()),
            [_, path, origin] => (path, Some(name(origin, scope)?)),
            _ => {
                return Err(
                    words[0].fault("takes a file, and perhaps an origin; quote a name with spaces")
                );
            }
        };
        self.included += 1;
        if self.included > MAX_INCLUDES || self.open_files.len() > MAX_INCLUDE_DEPTH {
            let limits = format!("{MAX_INCLUDES} includes, {MAX_INCLUDE_DEPTH} deep");
            return Err(path.fault(&format!("passes the limit of {limits}; join some files")));
        }
        let written = path.unescaped()?;
        let opened = self.includes.open(parent, &String::from_utf8_lossy(&written));
        let (file, text) = opened.map_err(|why| path.fault(&why))?;
        if self.open_files.contains(&file) {
            return Err(
                path.fault("is being read already, so the includes form a loop; remove one")
            );
        }
        self.parser.spend(text.len(), path)?;
        Ok((file, text, Scope { origin, owner: scope.owner.clone() }))
    }

    fn generate(
        &mut self,
        range: Word<'_>,
        template: &[Word<'_>],
        scope: &Scope,
    ) -> Result<(), Fault> {
        let (numbers, count) = generate::range(range)?;
        self.generated += count;
        if self.generated > MAX_GENERATED {
            return Err(range.fault(&format!(
                "passes the limit of {MAX_GENERATED} generated records in a zone; narrow it"
            )));
        }
        self.work_total += count as usize;
        // Data of several words is written in quotes, which are not part of the data.
        let is_text = template.iter().any(|word| word.is("TXT") || word.is("SPF"));
        let is_wrapped =
            |at: usize| at + 1 == template.len() && !template[at - 1].is_quoted && !is_text;
        let (mut scope, mut line) = (scope.clone(), Vec::new());
        for number in numbers {
            self.work_done += 1;
            if self.work_done.is_multiple_of(PROGRESS_STEP) {
                self.includes.progress(self.work_done, self.work_total);
            }
            line.clear();
            for (at, &word) in template.iter().enumerate() {
                let quote = (word.is_quoted && !is_wrapped(at)).then_some(b'"');
                line.extend(quote);
                generate::expand(word, number, &mut line)?;
                line.extend(quote.into_iter().chain(*b" "));
            }
            let mut words = Vec::new();
            let made = Lexer::new(&line)
                .entry(&mut words)
                .and_then(|_| self.parser.record(&words, true, &mut scope));
            made.map_err(|fault| Fault {
                offset: range.offset,
                message: format!("for {number}, {}", fault.message),
                ..fault
            })?;
        }
        Ok(())
    }
}

impl Window<'_> {
    fn error(&self, Fault { offset, message, needs_origin }: Fault) -> TextError {
        let line_start = memrchr2(b'\n', b'\r', &self.text[..offset]).map_or(0, |at| at + 1);
        TextError {
            file: self.file.into(),
            line: self.lines_before + self.lines_ended_before(offset) + 1,
            column: offset - line_start + 1,
            message,
            needs_origin,
        }
    }

    /// A line ends with LF, with CR LF or with CR alone.
    fn lines_ended_before(&self, offset: usize) -> usize {
        let is_alone = |&at: &usize| self.text.get(at + 1) != Some(&b'\n');
        let before = &self.text[..offset];
        memchr_iter(b'\n', before).count() + memchr_iter(b'\r', before).filter(is_alone).count()
    }
}

#[cfg(test)]
mod tests {
    use fastrand::Rng;

    use super::*;

    /// Lines whose meaning depends on those before them, and that may be cut in the wrong place.
    const LINES: [&str; 20] = [
        "a A 192.0.2.1",
        "b 7 NS ns",
        "c.example. 8 IN MX 1 @",
        "d NS ns.example.",
        " TXT \"same ; owner (\"",
        "e TXT ( one\nf A 192.0.2.2\n$TTL 9\n)",
        "g TXT (\n two ) ; (",
        "h SOA a b 1 2 3 4 55",
        "i HTTPS 1 . alpn=\"h2\"",
        "j 0 ANY TSIG a",
        "k TXT \"\\\r\" \\\" é",
        "; a comment",
        "",
        "$ORIGIN Example.",
        "$ORIGIN example.",
        "$ORIGIN sub",
        " $TTL 5",
        "$TTL 6",
        "$GENERATE 1-2 l$ 11 A 192.0.2.$",
        "$INCLUDE other",
    ];
    const FAULTS: [&str; 6] = ["x A 1", "x TXT (", "x TXT \"a", ")", "x\0", "x TXT \u{fffd}"];

    struct Other;

    impl Includes for Other {
        fn open(&mut self, _: &str, _: &str) -> Result<(String, Vec<u8>), String> {
            Ok(("other".into(), b" 12 TXT included\n$ORIGIN other.\n$TTL 13\n".into()))
        }
    }

    fn read(text: &str, window_bytes: usize, piece_bytes: usize) -> String {
        let mut includes = Other;
        let reader = Reader::new(Parser::new(None, None), &mut includes);
        let mut reader = Reader { window_bytes, piece_bytes, ..reader };
        let scope = Scope::new(Some(Name::ROOT.to_buf()));
        let read = reader.file("zone", Vec::new(), &mut from_memory(text.as_bytes()), scope);
        format!("{:?}", read.map(|()| reader.parser.records.unpack()))
    }

    #[test]
    fn windows_and_pieces_change_no_record_and_no_error() {
        let (mut random, mut errors) = (Rng::with_seed(1), 0);
        for _ in 0..2000 {
            let (kinds, ending) = (random.usize(4..=20), ["\n", "\r\n", "\r"][random.usize(..3)]);
            let mut lines = vec![LINES[[1, 7][random.usize(..2)]]];
            lines.extend((0..40).map(|_| LINES[random.usize(..kinds)]));
            if random.bool() {
                lines.insert(random.usize(..=40), FAULTS[random.usize(..FAULTS.len())]);
            }
            let text = lines.join("\n").replace('\n', ending);
            let whole = read(&text, 1 << 20, 1 << 20);
            assert_eq!(read(&text, random.usize(1..600), random.usize(1..60)), whole, "{text}");
            errors += usize::from(whole.starts_with("Err"));
        }
        assert!((800..1200).contains(&errors), "{errors}");
    }
}
