//! BIND's `$GENERATE START-STOP[/STEP] OWNER [TTL] [CLASS] TYPE DATA`.

use super::lexer::{Fault, Word};

const MAX_WIDTH: usize = 255;

/// Reads a range, and returns its numbers and their count.
pub fn range(word: Word<'_>) -> Result<(impl Iterator<Item = u32> + use<>, u64), Fault> {
    let parts = || {
        let text = std::str::from_utf8(word.text).ok()?;
        let (ends, step) = text.split_once('/').unwrap_or((text, "1"));
        let (start, stop) = ends.split_once('-')?;
        let (start, stop, step): (u32, u32, u32) =
            (start.parse().ok()?, stop.parse().ok()?, step.parse().ok()?);
        let count = u64::from(stop.checked_sub(start)?.checked_div(step)?) + 1;
        Some(((start..=stop).step_by(step as usize), count))
    };
    parts()
        .ok_or_else(|| word.fault("is not a range; write START-STOP or START-STOP/STEP, upwards"))
}

/// Appends a word with each `$` and `${OFFSET,WIDTH,BASE}` replaced.
pub fn expand(word: Word<'_>, number: u32, out: &mut Vec<u8>) -> Result<(), Fault> {
    let mut rest = word.text;
    loop {
        rest = match rest {
            [] => return Ok(()),
            [b'\\', escaped, rest @ ..] => {
                out.extend([b'\\', *escaped]);
                rest
            }
            [b'$', b'$', rest @ ..] => {
                out.extend(br"\$");
                rest
            }
            [b'$', b'{', rest @ ..] => {
                let end = rest.iter().position(|&byte| byte == b'}');
                let text = end.and_then(|end| Some((modified(&rest[..end], number)?, end)));
                let (text, end) = text.ok_or_else(|| {
                    word.fault("has a bad modifier; write ${OFFSET,WIDTH,BASE} with a base of d, o, x, X, n or N")
                })?;
                out.extend(text.bytes());
                &rest[end + 1..]
            }
            [b'$', rest @ ..] => {
                out.extend(number.to_string().bytes());
                rest
            }
            [byte, rest @ ..] => {
                out.push(*byte);
                rest
            }
        };
    }
}

fn modified(modifier: &[u8], number: u32) -> Option<String> {
    let mut parts = std::str::from_utf8(modifier).ok()?.split(',');
    let signed = i64::from(number) + i64::from(parts.next()?.parse::<i32>().ok()?);
    let width =
        parts.next().map_or(Some(0), |width| width.parse().ok().filter(|&it| it <= MAX_WIDTH))?;
    // As in BIND, a negative number wraps in all bases but ten.
    let (base, value) = (parts.next().unwrap_or("d"), signed as u32);
    let nibbles = |digits: String| {
        let mut text = Vec::from_iter(digits.chars().rev().map(String::from)).join(".");
        text.extend(".0".chars().cycle().take(width.saturating_sub(text.len())));
        text
    };
    let text = match base {
        "d" => format!("{signed:0width$}"),
        "o" => format!("{value:0width$o}"),
        "x" => format!("{value:0width$x}"),
        "X" => format!("{value:0width$X}"),
        "n" => nibbles(format!("{value:x}")),
        "N" => nibbles(format!("{value:X}")),
        _ => return None,
    };
    parts.next().is_none().then_some(text)
}
