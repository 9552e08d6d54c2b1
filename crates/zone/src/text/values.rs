//! Periods, times and quoted strings in zone text.

use std::fmt::Write;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::Offset;

/// Reads seconds, such as `3600` or `1h30m`.
pub fn parse_period(text: &[u8]) -> Option<u32> {
    let (mut total, mut number) = (0u32, None::<u32>);
    for byte in text {
        let unit = match byte.to_ascii_lowercase() {
            digit @ b'0'..=b'9' => {
                number =
                    Some(number.unwrap_or(0).checked_mul(10)?.checked_add((digit - b'0').into())?);
                continue;
            }
            b's' => 1,
            b'm' => 60,
            b'h' => 3600,
            b'd' => 86_400,
            b'w' => 604_800,
            _ => return None,
        };
        total = total.checked_add(number.take()?.checked_mul(unit)?)?;
    }
    total.checked_add(number.unwrap_or(0)).filter(|_| !text.is_empty())
}

/// Reads YYYYMMDDHHMMSS in UTC, or seconds since 1970, modulo 2^32 (RFC 4034 §3.1.5).
pub fn parse_time(text: &[u8]) -> Option<u32> {
    let text = std::str::from_utf8(text).ok()?;
    if text.len() != 14 {
        return text.parse().ok();
    }
    let time = Offset::UTC.to_timestamp(DateTime::strptime("%Y%m%d%H%M%S", text).ok()?).ok()?;
    Some(time.as_second() as u32)
}

/// Writes a time as YYYYMMDDHHMMSS in UTC.
pub fn format_time(seconds: u32) -> String {
    let time = Offset::UTC.to_datetime(Timestamp::from_second(seconds.into()).unwrap_or_default());
    let parts = [time.month(), time.day(), time.hour(), time.minute(), time.second()];
    parts.iter().fold(i64::from(time.year()), |sum, &part| sum * 100 + i64::from(part)).to_string()
}

/// Writes a character string in quotes, with the escapes of RFC 1035 §5.1.
pub(super) fn quoted(bytes: &[u8]) -> String {
    let mut text = String::from('"');
    for &byte in bytes {
        match byte {
            b'"' | b'\\' => text.extend(['\\', byte.into()]),
            b' '..=b'~' => text.push(byte.into()),
            _ => _ = write!(text, "\\{byte:03}"),
        }
    }
    text + "\""
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn periods_take_units_and_refuse_overflow() {
        let read = |text: &str| parse_period(text.as_bytes());
        assert_eq!(["1D", "1h30m", "1w1", "0"].map(read), [86_400, 5400, 604_801, 0].map(Some));
        assert_eq!(["", "h", "1y", "-1", "4294967296", "9999w"].map(read), [None; 6]);
    }

    #[test]
    fn a_time_has_two_forms() {
        assert_eq!(
            [parse_time(b"20150819220000"), parse_time(b"1440021600")],
            [Some(1_440_021_600); 2]
        );
        assert_eq!(
            (format_time(1_440_021_600), parse_time(b"20151319220000")),
            ("20150819220000".into(), None)
        );
    }
}
