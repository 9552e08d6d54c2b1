//! The values at which a verdict turns, and how users write them.

use serde::Serialize;

/// The values that a measure must exceed to call for caution, and to be critical.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Threshold {
    /// Above this, the verdict is caution.
    pub caution: f64,
    /// Above this, it is critical.
    pub critical: f64,
}

/// A threshold for each measure. All but `cpu` apply to each leg by itself.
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
}

/// Text that sets no threshold.
#[derive(Debug, thiserror::Error)]
#[error(
    "threshold {0:?}: {1}; write NAME=CAUTION,CRITICAL, as in fallbacks=5%,25% or bandwidth=2,5"
)]
pub struct ThresholdError(String, &'static str);

impl Default for Thresholds {
    fn default() -> Self {
        Self {
            undeliverable: Threshold { caution: 0.0, critical: 0.001 },
            fallbacks: Threshold { caution: 0.05, critical: 0.25 },
            fragments: Threshold { caution: 0.01, critical: 0.1 },
            bandwidth: Threshold { caution: 2.0, critical: 10.0 },
            cpu: Threshold { caution: 0.5, critical: 1.0 },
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
            _ => {
                return Err(failed(
                    "the names are undeliverable, fallbacks, fragments, bandwidth and cpu",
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
        *threshold = Threshold { caution, critical };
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
        assert_eq!(thresholds.fallbacks, Threshold { caution: 0.1, critical: 0.5 });
        assert_eq!(thresholds.bandwidth, Threshold { caution: 3.0, critical: 20.0 });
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
