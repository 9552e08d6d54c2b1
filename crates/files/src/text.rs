//! Decodes text files in the encodings that editors save them in.

/// Decodes UTF-8, or the encoding that a byte-order mark names. Every line ending becomes `\n`, and
/// a no-break space becomes a space.
///
/// Invalid bytes become U+FFFD, which is harmless in a comment and an error in a name or a number.
/// Zone files are not decoded this way, because any byte in them can be data.
pub fn decode_text(bytes: &[u8]) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    text.replace("\r\n", "\n").replace('\r', "\n").replace('\u{a0}', " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_encoding_gives_the_same_text() {
        for bytes in [
            &b"a \xc3\xa9\n"[..],
            b"\xef\xbb\xbfa \xc3\xa9\r\n",
            b"a\xc2\xa0\xc3\xa9\r",
            b"\xff\xfea\0 \0\xe9\0\r\0\n\0",
            b"\xfe\xff\0a\0 \0\xe9\0\n",
        ] {
            assert_eq!(decode_text(bytes), "a é\n");
        }
    }

    #[test]
    fn one_stray_byte_changes_nothing_around_it() {
        assert_eq!(decode_text(b"\xc3\xa9 \xe9 1"), "é \u{fffd} 1");
    }
}
