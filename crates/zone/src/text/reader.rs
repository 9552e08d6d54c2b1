//! Reads a zone file: its directives, and the owner, TTL, class and type of each record.

use dnsgauge_wire::{Name, NameBuf, Record, Type};

use super::data_reader::DataReader;
use super::fields::read_data;
use super::lexer::{Fault, Lexer, Word};
use super::values::parse_period;
use super::{generate, providers};

const MAX_INCLUDE_DEPTH: usize = 16;
const MAX_INCLUDES: u32 = 10_000;
const MAX_GENERATED: u64 = 10_000_000;
const MAX_RECORDS: usize = 200_000_000;

/// The most bytes of data that includes and `$GENERATE` may add beyond those of the first file.
const MAX_ADDED_BYTES: usize = 2 << 30;

/// The largest TTL (RFC 2181 §8).
const MAX_TTL: u32 = i32::MAX as u32;

/// Progress is reported after this many records.
const PROGRESS_STEP: usize = 4096;

/// U+FFFD, which a decoder or an editor puts in place of bytes that it could not read.
const LOST_CHARACTER: &[u8] = "\u{fffd}".as_bytes();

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

/// The current origin and owner. Changes to them end with the included file that makes them
/// (RFC 1035 §5.1).
#[derive(Clone)]
struct Scope {
    origin: Option<NameBuf>,
    owner: Option<NameBuf>,
}

struct Reader<'a> {
    includes: &'a mut dyn Includes,
    /// The name of the zone, if the caller knows it.
    given_origin: Option<NameBuf>,
    records: Vec<Record>,
    /// The TTL from `$TTL` (RFC 2308 §4), or else the MINIMUM of an SOA that comes before any TTL.
    default_ttl: Option<u32>,
    last_ttl: Option<u32>,
    open_files: Vec<String>,
    included: u32,
    generated: u64,
    bytes_left: usize,
    work_done: usize,
    work_total: usize,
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
    let mut reader = Reader {
        includes,
        given_origin: origin.map(Name::to_buf),
        records: Vec::new(),
        default_ttl: None,
        last_ttl: ttl,
        open_files: Vec::new(),
        included: 0,
        generated: 0,
        bytes_left: MAX_ADDED_BYTES.saturating_add(text.len().saturating_mul(64)),
        work_done: 0,
        work_total: 0,
    };
    reader.file(file, text, Scope { origin: origin.map(Name::to_buf), owner: None })?;
    Ok(reader.records)
}

impl Reader<'_> {
    fn file(&mut self, file: &str, text: &[u8], mut scope: Scope) -> Result<(), TextError> {
        let placed = |Fault { offset, message, needs_origin }| {
            let before = &text[..offset];
            let is_end =
                |at: usize| before[at] == b'\n' || before[at] == b'\r' && text[at + 1] != b'\n';
            let (ends, last) =
                (0..offset).filter(|&at| is_end(at)).fold((0, 0), |sum, at| (sum.0 + 1, at + 1));
            TextError {
                file: file.into(),
                line: ends + 1,
                column: offset - last + 1,
                message,
                needs_origin,
            }
        };
        self.open_files.push(file.into());
        let (mut lexer, mut words) = (Lexer::new(text), Vec::new());
        let (is_ascii, mut position) = (text.is_ascii(), 0);
        self.work_total += text.len();
        while let Some(starts_line) = lexer.entry(&mut words).map_err(placed)? {
            self.work_done += lexer.position() - position;
            position = lexer.position();
            if !is_ascii {
                words.iter().try_for_each(check_nothing_lost).map_err(placed)?;
            }
            if words[0].is("$INCLUDE") {
                let (name, text, scope) = self.include(&words, file, &scope).map_err(placed)?;
                self.file(&name, &text, scope)?;
            } else if words[0].text.starts_with(b"$") && !words[0].is_quoted {
                self.directive(&words, &mut scope).map_err(placed)?;
            } else {
                self.record(&words, starts_line, &mut scope).map_err(placed)?;
            }
        }
        self.open_files.pop();
        Ok(())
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
        self.spend(text.len(), path)?;
        Ok((file, text, Scope { origin, owner: scope.owner.clone() }))
    }

    fn directive(&mut self, words: &[Word<'_>], scope: &mut Scope) -> Result<(), Fault> {
        match *words {
            [keyword, origin] if keyword.is("$ORIGIN") => scope.origin = Some(name(origin, scope)?),
            [keyword, value] if keyword.is("$TTL") => self.default_ttl = Some(ttl(value)?),
            // BIND puts this in its dumps.
            [keyword, _] if keyword.is("$DATE") => {}
            [keyword, range, _, _, _, ..] if keyword.is("$GENERATE") => {
                self.generate(range, &words[2..], scope)?
            }
            _ => {
                let forms =
                    "$ORIGIN NAME, $TTL TIME, $INCLUDE FILE or $GENERATE RANGE OWNER TYPE DATA";
                return Err(words[0].fault(&format!("is not understood; write {forms}")));
            }
        }
        Ok(())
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
                .and_then(|_| self.record(&words, true, &mut scope));
            made.map_err(|fault| Fault {
                offset: range.offset,
                message: format!("for {number}, {}", fault.message),
                ..fault
            })?;
        }
        Ok(())
    }

    fn record(
        &mut self,
        words: &[Word<'_>],
        starts_line: bool,
        scope: &mut Scope,
    ) -> Result<(), Fault> {
        let Some(&first) = words.first() else { return Ok(()) };
        let (mut rest, mut written_ttl, mut last) =
            (&words[usize::from(starts_line)..], None, first);
        let rtype = loop {
            last = *rest
                .split_off_first()
                .ok_or_else(|| last.fault("is followed by no type; add one and its data"))?;
            if last.text.first().is_some_and(u8::is_ascii_digit) && written_ttl.is_none() {
                written_ttl = Some(ttl(last)?);
            } else if providers::is_age(last) {
                continue;
            } else if ["CH", "HS", "CHAOS"].iter().any(|class| last.is(class)) {
                return Err(
                    last.fault("is another class than IN, which alone is read; remove the record")
                );
            } else if !(last.is("IN")
                || last.is("CLASS1")
                || last.is("ANY") && rest.first().is_some_and(|it| it.is("TSIG")))
            {
                break Type::parse(last.text)
                    .ok_or_else(|| providers::unknown_type(last, rest, starts_line))?;
            }
        };
        if starts_line && rtype == Type::SOA {
            scope.owner = Some(self.apex(first, scope)?);
        } else if starts_line {
            scope.owner = Some(name(first, scope)?);
        }
        if rtype == Type::TSIG {
            // The TSIG signed the zone transfer that this text was dumped from.
            return Ok(());
        } else if rtype.is_meta() {
            return Err(last.fault("is a type that no zone can hold; remove the record"));
        }
        let origin = scope.origin.as_ref().map(NameBuf::name);
        let data = read_data(DataReader { words: rest, last, origin, out: Vec::new() }, rtype)?;
        if rtype == Type::SOA && written_ttl.or(self.default_ttl).or(self.last_ttl).is_none() {
            self.default_ttl =
                data.last_chunk().map(|&minimum| u32::from_be_bytes(minimum).min(MAX_TTL));
        }
        self.last_ttl = written_ttl.or(self.last_ttl);
        let ttl = written_ttl.or(self.default_ttl).or(self.last_ttl);
        let ttl = ttl.ok_or_else(|| {
            first.fault("has no TTL, and none came before; add a $TTL line above it")
        })?;
        let owner = scope.owner.clone().or_else(|| scope.origin.clone());
        let owner = owner.ok_or_else(|| {
            first.fault("has no owner, and none came before; start the line with a name")
        })?;
        self.spend(data.len(), first)?;
        self.records.push(Record { owner, rtype, ttl, data });
        if self.records.len().is_multiple_of(PROGRESS_STEP) {
            self.includes.progress(self.work_done, self.work_total);
        }
        Ok(())
    }

    /// Reads the owner of an SOA. Some providers export it in full but without its final dot. That
    /// can be recognised if there is no origin to append, or if the name equals the origin.
    fn apex(&self, word: Word<'_>, scope: &Scope) -> Result<NameBuf, Fault> {
        let as_written = name(word, scope);
        let in_full = NameBuf::parse(word.text, Some(Name::ROOT)).ok().filter(|_| !word.is("@"));
        let Some(in_full) = in_full.filter(|it| as_written.as_ref().ok() != Some(it)) else {
            return as_written;
        };
        match (&self.given_origin, &scope.origin) {
            (Some(given), _) if *given == in_full => Ok(in_full),
            (None, None) => Ok(in_full),
            (None, Some(origin)) if *origin == in_full && origin.name().labels() > 1 => Ok(in_full),
            // `com` under `$ORIGIN com.` may well mean the zone com.com.
            (None, Some(origin)) if *origin == in_full => Err(Fault {
                needs_origin: true,
                ..word.fault(&format!(
                    "owns the SOA and lacks its final dot, so the zone may be {origin} or \
                 {origin}{origin}; write the name in full with its dot, or state the origin"
                ))
            }),
            _ => as_written,
        }
    }

    fn spend(&mut self, bytes: usize, word: Word<'_>) -> Result<(), Fault> {
        let left = self.bytes_left.checked_sub(bytes).filter(|_| self.records.len() < MAX_RECORDS);
        self.bytes_left = left.ok_or_else(|| {
            word.fault(&format!("passes the limit of {MAX_RECORDS} records, or of 2 GiB that is included or generated"))
        })?;
        Ok(())
    }
}

fn name(word: Word<'_>, scope: &Scope) -> Result<NameBuf, Fault> {
    word.name(scope.origin.as_ref().map(NameBuf::name))
}

fn check_nothing_lost(word: &Word<'_>) -> Result<(), Fault> {
    if word.text.windows(LOST_CHARACTER.len()).any(|bytes| bytes == LOST_CHARACTER) {
        return Err(word.fault(
            "holds U+FFFD, the mark of a character that was lost between encodings; restore it, or \
             write its octets as \\DDD",
        ));
    }
    Ok(())
}

fn ttl(word: Word<'_>) -> Result<u32, Fault> {
    let seconds = parse_period(word.text).filter(|&seconds| seconds <= MAX_TTL);
    seconds.ok_or_else(|| {
        word.fault("is not a TTL; write up to 2147483647 seconds, or a time like 1h30m")
    })
}
