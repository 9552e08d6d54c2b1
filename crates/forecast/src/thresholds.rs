//! The values at which a verdict turns, and how users write them.

use serde::Serialize;

/// The values that a measure must exceed to call for caution, and to be critical.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Threshold {
    /// Above this, the verdict is caution.
    pub caution: f64,
    /// Above this, it is critical. Without it, this measure alone never is.
    pub critical: Option<f64>,
}

/// A threshold for each measure. By default, only what breaks is critical.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Thresholds {
    /// A share of exchanges.
    pub undeliverable: Threshold,
    /// A share of exchanges.
    pub fallbacks: Threshold,
    /// A share of exchanges.
    pub fragments: Threshold,
    /// A multiple of today's bytes.
    pub bandwidth: Threshold,
    /// A share of all cores, in the busiest second.
    pub cpu: Threshold,
    /// The traffic as a share of that at which a limit on connections is met.
    pub connections: Threshold,
    /// A share of the link's bandwidth, in the busiest second.
    pub link: Threshold,
    /// The share of lookups that newly fail for want of TCP, or at a cap of the software.
    pub failures: Threshold,
    /// The mean latency as a multiple of today's.
    pub latency: Threshold,
}

/// Text that sets no threshold.
#[derive(Debug, thiserror::Error)]
#[error(
    "threshold {0:?}: {1}; write NAME=CAUTION,CRITICAL, as in fallbacks=5%,25% or bandwidth=2,5"
)]
pub struct ThresholdError(String, &'static str);

impl Default for Thresholds {
    fn default() -> Self {
        let at_most_caution = |caution| Threshold { caution, critical: None };
        let failing = Threshold { caution: 0.0, critical: Some(0.001) };
        let of_a_limit = Threshold { caution: 0.5, critical: Some(1.0) };
        Self {
            undeliverable: failing,
            fallbacks: at_most_caution(0.05),
            fragments: at_most_caution(0.01),
            bandwidth: at_most_caution(2.0),
            cpu: of_a_limit,
            connections: of_a_limit,
            link: of_a_limit,
            failures: Threshold { caution: 0.0001, ..failing },
            latency: at_most_caution(1.5),
        }
    }
}

impl Thresholds {
    /// Changes one threshold, written as `fallbacks=5%,25%` or `bandwidth=2,5`.
    pub fn set(&mut self, text: &str) -> Result<(), ThresholdError> {
        let failed = |why| ThresholdError(text.into(), why);
        let (name, values) = text.split_once('=').ok_or_else(|| failed("it has no values"))?;
        let (threshold, is_share) = match name.trim().to_ascii_lowercase().as_str() {
            "undeliverable" => (&mut self.undeliverable, true),
            "fallbacks" => (&mut self.fallbacks, true),
            "fragments" => (&mut self.fragments, true),
            "bandwidth" => (&mut self.bandwidth, false),
            "cpu" => (&mut self.cpu, true),
            "connections" => (&mut self.connections, true),
            "link" => (&mut self.link, true),
            "failures" => (&mut self.failures, true),
            "latency" => (&mut self.latency, false),
            _ => {
                return Err(failed(
                    "the names are undeliverable, fallbacks, fragments, bandwidth, cpu, \
                     connections, link, failures and latency",
                ));
            }
        };
        let number = |text: &str| {
            let value = match text.trim().strip_suffix('%') {
                Some(percent) => percent.trim().parse::<f64>().map(|percent| percent / 100.0),
                None => text.trim().trim_end_matches(['x', '×']).parse(),
            };
            match value {
                Ok(value) if is_share && value > 1.0 => {
                    Err(failed("a share is at most 1, or 100%"))
                }
                Ok(value) if value.is_finite() && value >= 0.0 => Ok(value),
                _ => Err(failed("a value is not a number from 0 up")),
            }
        };
        let (caution, critical) =
            values.split_once(',').ok_or_else(|| failed("it needs two values"))?;
        let (caution, critical) = (number(caution)?, number(critical)?);
        if caution > critical {
            return Err(failed("the first value is above the second"));
        }
        *threshold = Threshold { caution, critical: Some(critical) };
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn thresholds_are_shares_percentages_or_factors() {
        let mut thresholds = Thresholds::default();
        thresholds.set("Fallbacks=10%, 0.5").unwrap();
        thresholds.set("bandwidth=3x,20").unwrap();
        assert_eq!(thresholds.fallbacks, Threshold { caution: 0.1, critical: Some(0.5) });
        assert_eq!(thresholds.bandwidth, Threshold { caution: 3.0, critical: Some(20.0) });
        for wrong in [
            "fallbacks",
            "fallbacks=5,25",
            "fallbacks=5%",
            "x=1,2",
            "bandwidth=5,2",
            "bandwidth=NaN,1",
        ] {
            assert!(thresholds.set(wrong).is_err(), "{wrong}");
        }
    }
}
