//! Text files as editors really save them.

/// Decodes UTF-8 or UTF-16, drops a byte-order mark, and turns every line ending into `\n`.
///
/// Anything else is read as Latin-1, which keeps the ASCII that carries the meaning.
pub fn decode_text(bytes: &[u8]) -> String {
    let utf16 = |body: &[u8], unit: fn([u8; 2]) -> u16| {
        let units: Vec<u16> = body.as_chunks::<2>().0.iter().copied().map(unit).collect();
        String::from_utf16_lossy(&units)
    };
    let text = match bytes {
        [0xff, 0xfe, body @ ..] => utf16(body, u16::from_le_bytes),
        [0xfe, 0xff, body @ ..] => utf16(body, u16::from_be_bytes),
        [0xef, 0xbb, 0xbf, body @ ..] | body => match std::str::from_utf8(body) {
            Ok(text) => text.to_owned(),
            Err(_) => body.iter().copied().map(char::from).collect(),
        },
    };
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

/// The line and column of a byte, both counted from one.
pub fn position(text: &str, offset: usize) -> (usize, usize) {
    let before = text.get(..offset).unwrap_or(text);
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    (before.matches('\n').count() + 1, column)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        for bytes in [
            &b"a \xc3\xa9\n"[..],
            b"\xef\xbb\xbfa \xc3\xa9\r\n",
            b"a\xa0\xe9\r",
            b"\xff\xfea\0 \0\xe9\0\r\0\n\0",
            b"\xfe\xff\0a\0 \0\xe9\0\n",
        ] {
            assert_eq!(decode_text(bytes), "a é\n");
        }
    }
}
