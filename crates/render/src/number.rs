//! Numbers as people read them. Nothing that is above zero is ever shown as zero.

/// `1,234,567`
pub fn count(value: impl Into<i128>) -> String {
    let value: i128 = value.into();
    let digits = value.unsigned_abs().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    format!("{}{}", if value < 0 { "-" } else { "" }, groups.join(","))
}

/// Three significant digits, or all of the whole part.
pub fn decimal(value: f64) -> String {
    if value == 0.0 || !value.is_finite() {
        return value.abs().to_string();
    } else if value.abs() >= 99.95 {
        return count(value.round() as i128);
    }
    let places = (2.0 - value.abs().log10().floor()) as usize;
    format!("{value:.places$}").trim_end_matches('0').trim_end_matches('.').into()
}

/// `48.1%`
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        0.0 => "0%".into(),
        percent if percent > 0.0 && percent < 0.05 => "<0.1%".into(),
        percent if (99.95..100.0).contains(&percent) => ">99.9%".into(),
        percent => format!("{percent:.1}%"),
    }
}

/// `0.0312%`, for shares that are often tiny.
pub fn fine_percent(share: f64) -> String {
    decimal(share * 100.0) + "%"
}

/// `10.8×`
pub fn factor(value: f64) -> String {
    format!("{}×", decimal(value))
}

/// `one core`, `2.5 cores`
pub fn cores(cores: f64) -> String {
    if cores == 1.0 { "one core".into() } else { format!("{} cores", decimal(cores)) }
}

/// `1.23 MB`
pub fn bytes(value: f64) -> String {
    scaled(value, "B")
}

/// `9.84 Mbit/s`, from bytes per second.
pub fn bandwidth(bytes_per_second: f64) -> String {
    scaled(bytes_per_second * 8.0, "bit/s")
}

/// `52 s`, `3.5 h`
pub fn duration(seconds: f64) -> String {
    let units = [(172_800.0, 86_400.0, "days"), (7200.0, 3600.0, "h"), (600.0, 60.0, "min")];
    let (_, size, unit) =
        units.into_iter().find(|unit| seconds >= unit.0).unwrap_or((0.0, 1.0, "s"));
    format!("{} {unit}", decimal(seconds / size))
}

/// `2026-12-25 10:45:04 UTC`, from seconds since 1970.
pub fn moment(seconds: f64) -> String {
    let time = jiff::Timestamp::from_second(seconds as i64);
    time.map_or_else(|_| "an unknown time".into(), |time| time.strftime("%F %T UTC").to_string())
}

/// A value with the SI prefix that suits it.
pub fn with_prefix(value: f64) -> (String, &'static str) {
    let prefixes = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1e3, "k")];
    let (size, prefix) =
        prefixes.into_iter().find(|p| value.abs() >= p.0 * 0.9995).unwrap_or((1.0, ""));
    (decimal(value / size), prefix)
}

fn scaled(value: f64, unit: &str) -> String {
    let (number, prefix) = with_prefix(value);
    format!("{number} {prefix}{unit}")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn numbers_are_rounded_for_reading() {
        assert_eq!([count(-1_234_567), count(999), count(0)], ["-1,234,567", "999", "0"]);
        assert_eq!(
            [10.0, 99.96, 1234.5, 0.000_123_4, 9.999].map(decimal),
            ["10", "100", "1,235", "0.000123", "10"]
        );
        assert_eq!(
            [bytes(999_600.0), bandwidth(1250.0), duration(9000.0)],
            ["1 MB", "10 kbit/s", "2.5 h"]
        );
        assert_eq!(moment(1_798_193_045.6), "2026-12-25 10:04:05 UTC");
    }

    #[test]
    fn a_share_is_never_rounded_to_none_or_all() {
        assert_eq!(
            [0.0, 1e-9, 0.4806, 0.999_99, 1.0].map(percent),
            ["0%", "<0.1%", "48.1%", ">99.9%", "100.0%"]
        );
    }
}
