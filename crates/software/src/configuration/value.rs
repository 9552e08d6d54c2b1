//! The units in which programs write their settings.

/// Times are in milliseconds, and sizes in bytes. `None` is no limit, or one that the machine sets.
pub(crate) type Value = Option<u64>;

/// The largest count, or time in milliseconds, that is taken.
const MAX: u64 = u32::MAX as u64;

/// How a setting's value is written, and how its program bounds it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Unit {
    /// A whole number, from this one up.
    Count(u64),
    /// A whole number, where 0 is no limit.
    CountOrNone,
    /// A whole number above 0, or `auto` for one on each core.
    CountOrAuto,
    /// `yes` is 1, and `no` is 0.
    Switch,
    /// A number of ticks. The program raises or lowers it to its bounds.
    Time { tick_ms: u64, min_ms: u64, max_ms: u64 },
    /// Milliseconds, where 0 is no limit.
    TimeOrNone,
    /// Bytes.
    Size,
    /// BIND's `max-cache-size`, which is 2 MB at least.
    BindCacheSize,
    /// The size of a UDP message. The program lowers it to this maximum.
    UdpSize(u64),
}

impl Unit {
    pub const MILLISECONDS: Self = Self::Time { tick_ms: 1, min_ms: 0, max_ms: MAX };
    pub const SECONDS: Self = Self::Time { tick_ms: 1000, min_ms: 0, max_ms: MAX };

    /// Returns `None` if the text is no value in this unit.
    pub fn parse(self, text: &str) -> Option<Value> {
        let text = text.trim().to_ascii_lowercase();
        let count = || text.parse::<u32>().ok().map(u64::from);
        let unless_zero = |number: u64| (number > 0).then_some(number);
        match self {
            Self::Count(min) => count().filter(|&count| count >= min).map(Some),
            Self::CountOrNone => count().map(unless_zero),
            Self::Switch => match text.as_str() {
                "yes" | "true" | "1" => Some(Some(1)),
                // BIND's other values of minimal-responses still send addresses.
                "no" | "false" | "0" | "no-auth" | "no-auth-recursive" => Some(Some(0)),
                _ => None,
            },
            Self::CountOrAuto if text == "auto" => Some(None),
            Self::CountOrAuto => Self::Count(1).parse(&text),
            Self::Time { tick_ms, min_ms, max_ms } => {
                milliseconds(&text, tick_ms).map(|ms| Some(ms.clamp(min_ms, max_ms)))
            }
            Self::TimeOrNone => milliseconds(&text, 1).map(|ms| unless_zero(ms.min(MAX))),
            Self::Size => bytes(&text).map(Some),
            Self::BindCacheSize => match (text.as_str(), text.strip_suffix('%')) {
                ("unlimited" | "default", _) => Some(None),
                (_, Some(percent)) => percent.trim().parse::<u32>().ok().map(|_| None),
                _ => bytes(&text).map(|size| unless_zero(size).map(|size| size.max(2 << 20))),
            },
            // Less than 512 counts as 512 (RFC 6891 §6.2.3).
            Self::UdpSize(max) => {
                bytes(&text).and_then(unless_zero).map(|size| Some(size.clamp(512, max)))
            }
        }
    }

    /// What to write, for an error message.
    pub fn expected(self) -> &'static str {
        match self {
            Self::Count(0) => "a whole number, such as 100",
            Self::Count(_) => "a whole number above 0",
            Self::CountOrNone => "a whole number, or 0 for no limit",
            Self::Switch => "yes or no",
            Self::CountOrAuto => "a whole number above 0, or auto",
            Self::Time { tick_ms: 1000, .. } => "whole seconds, such as 10",
            Self::Time { tick_ms: 100, .. } => "tenths of a second, such as 300",
            Self::Time { .. } | Self::TimeOrNone => "whole milliseconds, such as 10000",
            Self::Size => "a whole number of bytes, or one such as 512k, 100m or 2g",
            Self::BindCacheSize => "a size such as 512m, a share such as 50%, unlimited or default",
            Self::UdpSize(_) => "a number of bytes, such as 1232",
        }
    }
}

/// All these programs count in powers of 1,024.
fn bytes(text: &str) -> Option<u64> {
    let (number, unit) = split_unit(text)?;
    let shift = match unit {
        "" | "b" => 0,
        "k" | "kb" | "kib" => 10,
        "m" | "mb" | "mib" => 20,
        "g" | "gb" | "gib" => 30,
        _ => return None,
    };
    number.checked_mul(1 << shift)
}

fn milliseconds(text: &str, tick_ms: u64) -> Option<u64> {
    let (number, unit) = split_unit(text)?;
    number.checked_mul(match unit {
        "" => tick_ms,
        "ms" => 1,
        "s" | "sec" => 1000,
        "m" | "min" => 60_000,
        "h" => 3_600_000,
        "d" => 86_400_000,
        _ => return None,
    })
}

/// Splits `4m`, `4 m` or Knot Resolver's `4 * MB`.
fn split_unit(text: &str) -> Option<(u64, &str)> {
    let unit = text.trim_start_matches(|it: char| it.is_ascii_digit());
    let number = text.strip_suffix(unit)?.parse().ok()?;
    let unit = unit.trim_start();
    let factor = unit.strip_prefix('*').map(str::trim_start).filter(|it| !it.is_empty());
    Some((number, factor.unwrap_or(unit)))
}
