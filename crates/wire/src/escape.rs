//! The escapes of presentation format (RFC 1035 §5.1).

/// Takes one byte off some text, reading `\X` and `\DDD`.
pub fn unescape(text: &mut &[u8]) -> Result<u8, &'static str> {
    const BAD: &str = "has a bad escape; write \\ and a character, or \\000 to \\255";
    let (byte, length) = match **text {
        [b'\\', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
            let value = [a, b, c].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            (u8::try_from(value).map_err(|_| BAD)?, 4)
        }
        [] | [b'\\'] | [b'\\', b'0'..=b'9', ..] => return Err(BAD),
        [b'\\', byte, ..] => (byte, 2),
        [byte, ..] => (byte, 1),
    };
    *text = &text[length..];
    Ok(byte)
}

/// The bytes that some text stands for.
pub fn unescaped(mut text: &[u8]) -> Result<Vec<u8>, &'static str> {
    std::iter::from_fn(|| (!text.is_empty()).then(|| unescape(&mut text))).collect()
}
