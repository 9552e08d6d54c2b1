//! The escapes of presentation format (RFC 1035 §5.1).

/// A backslash that is followed neither by a character nor by a number from 000 to 255.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct BadEscape;

impl BadEscape {
    /// What is wrong, in words that follow the quoted text.
    pub const DESCRIPTION: &str = r"has a bad escape; write \ and a character, or \000 to \255";
}

/// Returns the bytes that some text stands for, with each `\X` and `\DDD` decoded.
pub fn unescaped(mut text: &[u8]) -> Result<Vec<u8>, BadEscape> {
    std::iter::from_fn(|| (!text.is_empty()).then(|| take_byte(&mut text))).collect()
}

/// Removes one character or escape from the start of the text, and returns its value.
pub fn take_byte(text: &mut &[u8]) -> Result<u8, BadEscape> {
    let (byte, length) = match **text {
        [b'\\', a @ b'0'..=b'9', b @ b'0'..=b'9', c @ b'0'..=b'9', ..] => {
            let value = [a, b, c].iter().fold(0, |sum, digit| sum * 10 + u32::from(digit - b'0'));
            (u8::try_from(value).map_err(|_| BadEscape)?, 4)
        }
        [] | [b'\\'] | [b'\\', b'0'..=b'9', ..] => return Err(BadEscape),
        [b'\\', byte, ..] => (byte, 2),
        [byte, ..] => (byte, 1),
    };
    *text = &text[length..];
    Ok(byte)
}
