//! The lines of a stream of any length.

use std::io::{self, BufRead, BufReader, Read};

/// The rest of a longer line is dropped.
const MAX_LINE_BYTES: usize = 8192;

/// Shows each line that is not blank with its number. Lines end in LF, CRLF or CR.
pub fn for_each_line(source: impl Read, mut show: impl FnMut(usize, &str)) -> io::Result<()> {
    let mut source = BufReader::with_capacity(1 << 16, source);
    let (mut line, mut number, mut after_cr) = (Vec::new(), 1, false);
    loop {
        let bytes = source.fill_buf()?;
        let end = memchr::memchr2(b'\n', b'\r', bytes);
        let (part, ending) = (&bytes[..end.unwrap_or(bytes.len())], end.map(|at| bytes[at]));
        line.extend_from_slice(&part[..part.len().min(MAX_LINE_BYTES - line.len())]);
        let (is_last, taken) = (bytes.is_empty(), part.len() + usize::from(ending.is_some()));
        source.consume(taken);
        if ending.is_some() || is_last {
            if !line.trim_ascii().is_empty() {
                show(number, String::from_utf8_lossy(&line).trim());
            }
            number += usize::from(!(after_cr && line.is_empty() && ending == Some(b'\n')));
            after_cr = ending == Some(b'\r');
            line.clear();
        }
        if is_last {
            return Ok(());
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
}
