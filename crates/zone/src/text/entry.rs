//! Reads one entry of a zone file: `$ORIGIN`, `$TTL`, or a record with its owner, TTL and type.

use dnsgauge_wire::{Name, NameBuf, Type};

use super::data_reader::DataReader;
use super::fields::read_data;
use super::lexer::{Fault, Word};
use super::providers;
use super::values::parse_period;
use crate::packed::{PackedRecord, Records};

const MAX_RECORDS: usize = 200_000_000;

/// The most bytes of data that includes and `$GENERATE` may add beyond those of the first file.
const MAX_ADDED_BYTES: usize = 2 << 30;

/// No text gives more than this many bytes of data for each of its own.
const MAX_GROWTH: usize = 64;

/// The largest TTL (RFC 2181 §8).
const MAX_TTL: u32 = i32::MAX as u32;

/// U+FFFD, which a decoder or an editor puts in place of bytes that it could not read.
const LOST_CHARACTER: &[u8] = "\u{fffd}".as_bytes();

/// The current origin and owner. Changes to them end with the included file that makes them
/// (RFC 1035 §5.1).
#[derive(Clone)]
pub(super) struct Scope {
    pub origin: Option<NameBuf>,
    /// The owner in wire format, which is empty before the first.
    pub owner: Vec<u8>,
}

/// Collects the records of a zone, across all its files.
#[derive(Default)]
pub(super) struct Parser {
    /// The name of the zone, if the caller knows it.
    given_origin: Option<NameBuf>,
    /// The TTL from `$TTL` (RFC 2308 §4), or else the MINIMUM of an SOA that comes before any TTL.
    pub default_ttl: Option<u32>,
    last_ttl: Option<u32>,
    /// Whether there may have been an earlier TTL, which this parser has not seen.
    is_of_piece: bool,
    pub records: Records,
    count: usize,
    bytes_spent: usize,
    bytes_allowed: usize,
    /// The data of the last record, whose memory is used again.
    data: Vec<u8>,
}

impl Scope {
    pub fn new(origin: Option<NameBuf>) -> Self {
        Self { origin, owner: Vec::new() }
    }
}

impl Parser {
    /// Records that come before any TTL get `ttl`, and are an error if that is `None`.
    pub fn new(origin: Option<Name<'_>>, ttl: Option<u32>) -> Self {
        let given_origin = origin.map(Name::to_buf);
        Self { given_origin, last_ttl: ttl, bytes_allowed: MAX_ADDED_BYTES, ..Self::default() }
    }

    /// A parser for text further on. It fails on a record that needs the TTL of an earlier one.
    pub fn for_piece(&self) -> Self {
        Self {
            given_origin: self.given_origin.clone(),
            default_ttl: self.default_ttl,
            is_of_piece: true,
            bytes_allowed: self.bytes_allowed,
            ..Self::default()
        }
    }

    /// Goes on from the end of a piece, unless its records pass a limit.
    pub fn append(&mut self, piece: Self) -> bool {
        let (count, spent) = (self.count + piece.count, self.bytes_spent + piece.bytes_spent);
        let fits = count < MAX_RECORDS && spent <= self.bytes_allowed;
        if fits {
            (self.count, self.bytes_spent) = (count, spent);
            (self.default_ttl, self.last_ttl) =
                (piece.default_ttl, piece.last_ttl.or(self.last_ttl));
            self.records.append(piece.records);
        }
        fits
    }

    /// Allows for the records of this many more bytes of the first file.
    pub fn allow_text(&mut self, bytes: usize) {
        self.bytes_allowed = self.bytes_allowed.saturating_add(bytes.saturating_mul(MAX_GROWTH));
    }

    /// Reads any directive but a well-formed `$INCLUDE` or `$GENERATE`.
    pub fn setting(&mut self, words: &[Word<'_>], scope: &mut Scope) -> Result<(), Fault> {
        match *words {
            [keyword, origin] if keyword.is("$ORIGIN") => scope.origin = Some(name(origin, scope)?),
            [keyword, value] if keyword.is("$TTL") => self.default_ttl = Some(ttl(value)?),
            // BIND puts this in its dumps.
            [keyword, _] if keyword.is("$DATE") => {}
            _ => {
                let forms =
                    "$ORIGIN NAME, $TTL TIME, $INCLUDE FILE or $GENERATE RANGE OWNER TYPE DATA";
                return Err(words[0].fault(&format!("is not understood; write {forms}")));
            }
        }
        Ok(())
    }

    /// Reads a record, which has an owner if its first word `starts_line`.
    pub fn record(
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
            scope.owner = self.apex(first, scope)?.name().wire().into();
        } else if starts_line {
            scope.owner.clear();
            first.append_name(scope.origin.as_ref().map(NameBuf::name), &mut scope.owner)?;
        }
        if rtype == Type::TSIG {
            // The TSIG signed the zone transfer that this text was dumped from.
            return Ok(());
        } else if rtype.is_meta() {
            return Err(last.fault("is a type that no zone can hold; remove the record"));
        }
        let origin = scope.origin.as_ref().map(NameBuf::name);
        let mut out = std::mem::take(&mut self.data);
        out.clear();
        let data = read_data(DataReader { words: rest, last, origin, out }, rtype)?;
        let has_no_ttl = written_ttl.or(self.default_ttl).or(self.last_ttl).is_none();
        if rtype == Type::SOA && has_no_ttl && !self.is_of_piece {
            self.default_ttl =
                data.last_chunk().map(|&minimum| u32::from_be_bytes(minimum).min(MAX_TTL));
        }
        self.last_ttl = written_ttl.or(self.last_ttl);
        let ttl = written_ttl.or(self.default_ttl).or(self.last_ttl);
        let ttl = ttl.ok_or_else(|| {
            first.fault("has no TTL, and none came before; add a $TTL line above it")
        })?;
        let owner =
            (!scope.owner.is_empty()).then(|| Name::from_checked_wire(&scope.owner)).or(origin);
        let owner = owner.ok_or_else(|| {
            first.fault("has no owner, and none came before; start the line with a name")
        })?;
        self.spend(data.len(), first)?;
        self.records.push(owner, PackedRecord { rtype, ttl, data: &data });
        (self.count, self.data) = (self.count + 1, data);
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

    /// Counts bytes towards the limit, and fails at this word if it is passed.
    pub fn spend(&mut self, bytes: usize, word: Word<'_>) -> Result<(), Fault> {
        self.bytes_spent = self.bytes_spent.saturating_add(bytes);
        if self.bytes_spent > self.bytes_allowed || self.count >= MAX_RECORDS {
            return Err(word.fault(&format!(
                "passes the limit of {MAX_RECORDS} records, or of 2 GiB that is included or generated"
            )));
        }
        Ok(())
    }
}

pub(super) fn is_directive(words: &[Word<'_>]) -> bool {
    words[0].text.starts_with(b"$") && (!words[0].is_quoted || words[0].is("$INCLUDE"))
}

pub(super) fn name(word: Word<'_>, scope: &Scope) -> Result<NameBuf, Fault> {
    word.name(scope.origin.as_ref().map(NameBuf::name))
}

pub(super) fn check_nothing_lost(word: &Word<'_>) -> Result<(), Fault> {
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
