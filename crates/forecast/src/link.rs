//! The bandwidth that a service has, and how users write it.

use std::str::FromStr;

use serde::Serialize;

/// The bits per second that a link carries in each direction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct LinkRate(pub f64);

/// Text that is no rate.
#[derive(Debug, thiserror::Error)]
#[error("{0:?} {1}; write bits per second, as in 100M, 1Gbit/s or 2.5Gbps")]
pub struct LinkRateError(String, &'static str);

const PREFIXES: [(&str, f64); 5] = [("", 1.0), ("k", 1e3), ("m", 1e6), ("g", 1e9), ("t", 1e12)];
const UNITS: [&str; 9] = ["", "b", "bit", "bits", "bps", "b/s", "bit/s", "bits/s", "bitps"];

impl FromStr for LinkRate {
    type Err = LinkRateError;

    fn from_str(text: &str) -> Result<Self, LinkRateError> {
        let failed = |why| LinkRateError(text.into(), why);
        let end = text.rfind(|it: char| it.is_ascii_digit()).map_or(0, |last| last + 1);
        let (number, unit) = (text[..end].trim().parse::<f64>(), text[end..].trim());
        // Only its letter case tells MB/s from Mb/s.
        if unit.ends_with('B') || unit.contains("B/") || unit.contains("Bp") {
            return Err(failed("may mean bytes"));
        }
        let unit = unit.to_ascii_lowercase();
        let fits =
            |it: &(&str, f64)| unit.strip_prefix(it.0).is_some_and(|rest| UNITS.contains(&rest));
        let rate =
            number.ok().zip(PREFIXES.into_iter().find(fits)).ok_or_else(|| failed("is no rate"))?;
        let rate = rate.0 * rate.1.1;
        (1e3..=1e15)
            .contains(&rate)
            .then_some(Self(rate))
            .ok_or_else(|| failed("is not from 1k to 1000T"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rates_are_read_as_people_write_them() {
        for text in [
            "1G",
            "1g",
            " 1 Gbit/s",
            "1Gbps",
            "1000Mb/s",
            "1000 mbit",
            "1e9",
            "1000000000",
            "0.001T",
        ] {
            assert_eq!(text.parse().ok(), Some(LinkRate(1e9)), "{text}");
        }
        for (text, why) in [
            ("100MB/s", "bytes"),
            ("100", "from 1k"),
            ("fast", "no rate"),
            ("1,5G", "no rate"),
            ("-1G", "from 1k"),
            ("", "no rate"),
        ] {
            assert!(text.parse::<LinkRate>().unwrap_err().to_string().contains(why), "{text}");
        }
    }
}
