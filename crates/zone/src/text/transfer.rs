//! Recognises the dump of a zone transfer that did not complete.
//!
//! A transfer starts and ends with the SOA (RFC 5936 §2.2). Tools report failures in comments, so
//! without this check a part of a zone would be taken for the whole.

/// The lines in which dig, kdig and drill report a failure, with `*` for what varies. They are spelt
/// out so that a person's comment with some of the same words is not taken for one.
const FAILURES: [&str; 19] = [
    "; Transfer failed.",
    "; Transfer failed.*start with SOA answer.",
    ";; communications error to *#*: *",
    ";; communications error: *",
    ";; connection timed out",
    ";; connection timed out; no servers could be reached",
    ";; Connection to *#* failed: *",
    ";; no servers could be reached",
    ";; Got bad packet: *",
    ";; ERROR: failed to query server *",
    ";; ERROR: server replied with error *",
    ";; ERROR: *@*(*)*",
    ";; WARNING: can't receive reply from *@*",
    ";; WARNING: can't connect to *@*",
    ";; WARNING: response timeout for *@*",
    ";; WARNING: malformed reply packet*",
    "dig: *",
    "Error: *",
    "Error in AXFR*",
];

/// Longer lines are cut to this before they are compared or shown.
const MAX_LINE_BYTES: usize = 1024;

/// Why a dump does not hold the whole zone.
#[derive(Debug, thiserror::Error)]
pub enum TransferError {
    /// The tool reported a failure on this line.
    #[error(
        "line {0}: the zone transfer broke off or failed ({1:?}), so records are missing; transfer \
         the zone again"
    )]
    Failed(usize, String),
    /// The transfer that starts on this line has no closing SOA.
    #[error(
        "line {0}: the zone transfer that starts here broke off, as it has no closing SOA; \
         transfer the zone again, or if you removed that SOA yourself, remove this line too"
    )]
    Unfinished(usize),
    /// The transfer that starts on this line is an IXFR.
    #[error(
        "line {0}: this is an incremental transfer (IXFR), which holds changes and not the whole \
         zone; transfer it with AXFR"
    )]
    Incremental(usize),
    /// The text is the output of `host`, which is not in zone file format.
    #[error(
        "this is the output of `host`, which is not zone text; transfer the zone with `dig AXFR`"
    )]
    FromHost,
}

/// A transfer, or the new attempt that a tool may make after a failure.
struct Attempt {
    line: usize,
    /// The report of the failure that came before it.
    failure: Option<String>,
    is_incremental: bool,
    /// This is 2, or 1 with dig's `+onesoa`.
    soas_expected: usize,
    soas: usize,
    /// Whether dig has counted its records, which it does only after the last.
    has_summary: bool,
}

/// Fails if the text is the output of dig, kdig or drill for an incomplete transfer.
pub fn check_transfer(text: &[u8]) -> Result<(), TransferError> {
    TransferCheck::new(text).finish()
}

/// Does what [`check_transfer`] does, for a text that comes in parts.
pub struct TransferCheck {
    is_from_host: bool,
    ending: u8,
    attempt: Option<Attempt>,
    lines: usize,
    /// The start of a line whose end is in a later part.
    unfinished: Vec<u8>,
}

impl TransferCheck {
    /// Reads the first part, which shows how lines end.
    pub fn new(start: &[u8]) -> Self {
        let mut check = Self {
            is_from_host: start.starts_with(b"Trying \"")
                || start.starts_with(b"Using domain server:"),
            ending: if start.contains(&b'\n') || !start.contains(&b'\r') { b'\n' } else { b'\r' },
            attempt: None,
            lines: 0,
            unfinished: Vec::new(),
        };
        check.read(start);
        check
    }

    /// Reads the next part.
    pub fn read(&mut self, text: &[u8]) {
        let mut start = 0;
        for end in memchr::memchr_iter(self.ending, text) {
            if self.unfinished.is_empty() {
                self.line(&text[start..end]);
            } else {
                let line = [&std::mem::take(&mut self.unfinished), &text[..end]].concat();
                self.line(&line);
            }
            start = end + 1;
        }
        let room = (4 * MAX_LINE_BYTES).saturating_sub(self.unfinished.len());
        self.unfinished.extend(text[start..].iter().take(room));
    }

    /// The result, once all parts are read.
    pub fn finish(mut self) -> Result<(), TransferError> {
        if self.is_from_host {
            return Err(TransferError::FromHost);
        }
        let last = std::mem::take(&mut self.unfinished);
        self.line(&last);
        self.attempt.map_or(Ok(()), Attempt::finish)
    }

    fn line(&mut self, line: &[u8]) {
        self.lines += 1;
        let (number, attempt) = (self.lines, &mut self.attempt);
        if !is_remark(line) {
            attempt.iter_mut().for_each(|it| it.soas += usize::from(is_soa(line)));
            return;
        }
        let line = String::from_utf8_lossy(line[..line.len().min(MAX_LINE_BYTES)].trim_ascii());
        let remark = line.to_ascii_lowercase();
        if FAILURES.iter().any(|pattern| fits(&line, pattern)) {
            *attempt = Some(Attempt::after_failure(attempt.take(), number, &line));
        } else if let Some(announced) = Attempt::of_heading(number, &remark) {
            *attempt = Some(announced);
        } else if let Some(announced) = Attempt::of_question(number, &remark) {
            // The question may come again in each message of one transfer.
            attempt.get_or_insert(announced);
        } else if remark.starts_with(";; xfr size:") {
            attempt.iter_mut().for_each(|it| it.has_summary = true);
        }
    }
}

impl Attempt {
    fn new(line: usize) -> Self {
        Self {
            line,
            failure: None,
            is_incremental: false,
            soas_expected: 2,
            soas: 0,
            has_summary: false,
        }
    }

    /// Recognises the start of a transfer from dig's command line, or from kdig's first line.
    fn of_heading(line: usize, remark: &str) -> Option<Self> {
        match Vec::from_iter(remark.split_ascii_whitespace())[..] {
            [";", "<<>>", "dig", ref arguments @ ..] => Self::asking(line, arguments),
            [";;", rtype, "for", zone] if zone.ends_with('.') => Self::asking(line, &[rtype]),
            _ => None,
        }
    }

    fn of_question(line: usize, remark: &str) -> Option<Self> {
        match Vec::from_iter(remark.trim_start_matches(';').split_ascii_whitespace())[..] {
            [zone, "in", rtype] if zone.ends_with('.') => Self::asking(line, &[rtype]),
            _ => None,
        }
    }

    /// Starts an attempt if one of the words asks for a transfer.
    fn asking(line: usize, words: &[&str]) -> Option<Self> {
        let is_incremental = words.iter().any(|it| *it == "ixfr" || it.starts_with("ixfr="));
        let is_whole = words.iter().any(|it| ["axfr", "-taxfr"].contains(it));
        let soas_expected = if words.contains(&"+onesoa") { 1 } else { 2 };
        (is_whole || is_incremental).then(|| Self {
            is_incremental,
            soas_expected,
            ..Self::new(line)
        })
    }

    fn after_failure(before: Option<Self>, line: usize, report: &str) -> Self {
        match before {
            // Of several reports in a row, the first gives the cause.
            Some(before) if before.failure.is_some() && before.soas == 0 => before,
            before => Self {
                line,
                failure: Some(report.trim_start_matches([';', ' ']).into()),
                soas: 0,
                has_summary: false,
                ..before.unwrap_or(Self::new(line))
            },
        }
    }

    fn finish(self) -> Result<(), TransferError> {
        // A server may answer IXFR with the whole zone, which then has two SOAs (RFC 1995 §4).
        let is_whole = match self.is_incremental {
            true => self.soas == 2,
            false => self.soas >= self.soas_expected || self.has_summary && self.soas > 0,
        };
        match self.failure {
            _ if is_whole => Ok(()),
            Some(report) => Err(TransferError::Failed(self.line, report)),
            None if self.is_incremental => Err(TransferError::Incremental(self.line)),
            None => Err(TransferError::Unfinished(self.line)),
        }
    }
}

/// Whether all of a text fits a pattern, in which `*` stands for any text.
fn fits(text: &str, pattern: &str) -> bool {
    let Some((start, rest)) = pattern.split_once('*') else { return text == pattern };
    let (middle, end) = rest.rsplit_once('*').unwrap_or(("", rest));
    let inner = text.strip_prefix(start).and_then(|text| text.strip_suffix(end));
    let after =
        |text| middle.split('*').try_fold(text, |text, part| Some(str::split_once(text, part)?.1));
    inner.and_then(after).is_some()
}

/// Whether a line is a comment, or a message that came from standard error.
fn is_remark(line: &[u8]) -> bool {
    line.starts_with(b";")
        || [&b"dig: "[..], b"Error: ", b"Error in AXFR"].iter().any(|it| line.starts_with(it))
}

fn is_soa(line: &[u8]) -> bool {
    let after_owner = line.split(u8::is_ascii_whitespace).skip(1);
    let mut words = after_owner.filter(|word| word.first().is_some_and(|it| !it.is_ascii_digit()));
    let rtype = words.find(|word| !word.eq_ignore_ascii_case(b"IN"));
    rtype.is_some_and(|word| word.eq_ignore_ascii_case(b"SOA"))
}
