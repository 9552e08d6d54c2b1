//! The lines of a stream of any length.

use std::io::{self, BufRead, BufReader, Read};

use crate::{LineProblem, TextError};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 8192;

/// A crash or a rotation leaves a run of zeros in a log, so lines up to this long are tolerated.
const MAX_SKIPPED_LINE_MIB: usize = 256;

/// Input that goes on for this long without a wanted line is not the right log, or never ends.
const MAX_UNWANTED_LINES: usize = 5_000_000;
const MAX_UNWANTED_MIB: usize = 1024;
const MAX_UNWANTED_BINARY_LINES: usize = 1000;

/// Calls `show` with the number and text of each line that is not blank. Lines end in LF, CRLF or CR.
pub fn for_each_line(source: impl Read, mut show: impl FnMut(usize, &str)) -> io::Result<()> {
    let mut lines = Lines::new(source);
    let as_io = |error| match error {
        TextError::Read(error) => error,
        other => io::Error::other(other),
    };
    while let Some(Line { number, bytes, .. }) = lines.next().map_err(as_io)? {
        if !bytes.is_empty() {
            show(number, String::from_utf8_lossy(bytes).trim());
        }
    }
    Ok(())
}

/// Like [`for_each_line`], for a log in which few lines matter. `show` says whether a line did,
/// and `wanted` is what messages call such a line.
pub(crate) fn search_log(
    source: impl Read,
    wanted: &'static str,
    mut show: impl FnMut(usize, &str) -> Result<bool, TextError>,
) -> Result<(), TextError> {
    let (mut lines, mut last_wanted) = (Lines::new(source), 0);
    let (mut unwanted_bytes, mut binary_lines) = (0, 0);
    while let Some(Line { number, bytes, length }) = lines.next()? {
        if !bytes.is_empty() && show(number, String::from_utf8_lossy(bytes).trim())? {
            (last_wanted, unwanted_bytes, binary_lines) = (number, 0, 0);
            continue;
        }
        unwanted_bytes += length;
        binary_lines += usize::from(memchr::memchr(0, bytes).is_some());
        let problem = if binary_lines > MAX_UNWANTED_BINARY_LINES {
            LineProblem::Binary
        } else if number - last_wanted > MAX_UNWANTED_LINES
            || unwanted_bytes > MAX_UNWANTED_MIB << 20
        {
            let (limit_lines, limit_mib) = (MAX_UNWANTED_LINES, MAX_UNWANTED_MIB);
            LineProblem::NothingWanted { wanted, limit_lines, limit_mib }
        } else {
            continue;
        };
        return Err(problem.at(last_wanted + 1));
    }
    Ok(())
}

struct Line<'a> {
    number: usize,
    /// Its start, without the white space around it.
    bytes: &'a [u8],
    /// The bytes of the whole line.
    length: usize,
}

struct Lines<R> {
    source: BufReader<R>,
    line: Vec<u8>,
    number: usize,
    is_after_cr: bool,
}

impl<R: Read> Lines<R> {
    fn new(source: R) -> Self {
        let source = BufReader::with_capacity(1 << 16, source);
        Self { source, line: Vec::new(), number: 0, is_after_cr: false }
    }

    fn next(&mut self) -> Result<Option<Line<'_>>, TextError> {
        if self.is_after_cr && self.source.fill_buf()?.starts_with(b"\n") {
            self.source.consume(1);
        }
        self.line.clear();
        self.number += 1;
        let mut length = 0;
        loop {
            let bytes = self.source.fill_buf()?;
            let end = memchr::memchr2(b'\n', b'\r', bytes);
            let (part, is_last) = (&bytes[..end.unwrap_or(bytes.len())], bytes.is_empty());
            self.line.extend_from_slice(&part[..part.len().min(MAX_LINE_BYTES - self.line.len())]);
            self.is_after_cr = end.is_some_and(|at| bytes[at] == b'\r');
            let taken = part.len() + usize::from(end.is_some());
            self.source.consume(taken);
            length += taken;
            if length > MAX_SKIPPED_LINE_MIB << 20 {
                return Err(TextError::EndlessLine {
                    line: self.number,
                    limit_mib: MAX_SKIPPED_LINE_MIB,
                });
            } else if end.is_some() || is_last {
                let line = Line { number: self.number, bytes: self.line.trim_ascii(), length };
                return Ok((length > 0).then_some(line));
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_line_ending_counts_once() {
        let mut lines = Vec::new();
        for_each_line(&b"a\r\n\r\nb\rc\n\nd"[..], |at, line| lines.push(format!("{at}{line}")))
            .unwrap();
        assert_eq!(lines, ["1a", "3b", "4c", "6d"]);
    }

    #[test]
    fn an_endless_input_is_refused() {
        let search = |source: &mut dyn Read| {
            search_log(source, "query", |_, line| Ok(line == "q")).unwrap_err().to_string()
        };
        assert!(search(&mut io::repeat(0)).contains("line 1 does not end"));
        assert!(for_each_line(io::repeat(b'a'), |_, _| ()).is_err());
        let blank = search(&mut b"x\nq\n".chain(io::repeat(b'\n')));
        assert!(blank.starts_with("line 3: no query follows"), "{blank}");
        assert!(search(&mut &b"\0\n".repeat(2000)[..]).contains("binary data"));
    }
}
