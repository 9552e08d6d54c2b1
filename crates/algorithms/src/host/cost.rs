//! The rates and costs that a Host lists.

use dnsgauge_statistics::{mean, standard_deviation};
use serde::de::Error as _;
use serde::{Deserialize, Deserializer, Serialize};

use crate::algorithm::Algorithm;

/// No real rate or cost lies outside this range, and within it sums and ratios stay finite.
const PLAUSIBLE: std::ops::RangeInclusive<f64> = 1e-9..=1e9;

/// The rates of one implementation of one algorithm, on one core.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct Cost {
    /// The algorithm's name in the catalogue.
    pub algorithm: String,
    /// The size of the modulus, for RSA.
    #[serde(skip)]
    pub modulus_bits: Option<u32>,
    /// The library and its version.
    pub implementation: String,
    /// Where the figures come from.
    pub source: Source,
    /// The rate of generating key pairs.
    pub keygen: Option<Figure>,
    /// The rate of signing.
    pub sign: Option<Figure>,
    /// The rate of decoding a public key and verifying with it.
    pub verify: Option<Figure>,
    /// The rate of verifying with a key that is already decoded.
    pub verify_kept: Option<Figure>,
}

/// A rate, with its spread where that is known.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields, expecting = "a rate such as { per_second = 1234.5 }")]
pub struct Figure {
    /// The mean of the runs.
    #[serde(deserialize_with = "positive")]
    pub per_second: f64,
    /// The sample standard deviation of the runs.
    #[serde(default, deserialize_with = "deviation")]
    pub deviation: Option<f64>,
    /// How many runs there were.
    pub runs: Option<u32>,
}

/// The costs of one algorithm, in any unit that the Host's other relative costs share.
#[derive(Clone, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct RelativeCost {
    /// The algorithm's name in the catalogue.
    pub algorithm: String,
    /// The size of the modulus, for RSA.
    #[serde(skip)]
    pub modulus_bits: Option<u32>,
    /// Where the figures come from.
    pub source: Source,
    /// The cost of signing.
    #[serde(default, deserialize_with = "some_positive")]
    pub sign: Option<f64>,
    /// The cost of verifying.
    #[serde(default, deserialize_with = "some_positive")]
    pub verify: Option<f64>,
}

/// The extra CPU time that a resolver spends on one retry over TCP.
#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Serialize)]
#[serde(deny_unknown_fields)]
pub struct TcpCost {
    /// The time, in seconds of one core.
    #[serde(deserialize_with = "positive")]
    pub seconds: f64,
    /// Where the figure comes from.
    pub source: Source,
}

/// Where a figure comes from.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Source {
    /// dnsgauge measured it.
    Measured,
    /// It was read from saved `openssl speed` output.
    Imported,
    /// A paper gives it.
    Published,
    /// It is an assumption.
    Assumed,
}

/// What is timed.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Operation {
    /// Making a key pair.
    Keygen,
    /// Signing.
    Sign,
    /// Decoding a public key and verifying with it, as a resolver does.
    Verify,
    /// Verifying with a key that is already decoded, as `openssl speed` does.
    VerifyKept,
}

impl Cost {
    /// Returns a row without figures.
    pub fn new(algorithm: &Algorithm, implementation: &str, source: Source) -> Self {
        Self {
            algorithm: algorithm.name.clone(),
            modulus_bits: algorithm.modulus_bits,
            implementation: implementation.into(),
            source,
            keygen: None,
            sign: None,
            verify: None,
            verify_kept: None,
        }
    }

    /// The figure for exactly this operation.
    pub fn figure(&self, operation: Operation) -> Option<Figure> {
        match operation {
            Operation::Keygen => self.keygen,
            Operation::Sign => self.sign,
            Operation::Verify => self.verify,
            Operation::VerifyKept => self.verify_kept,
        }
    }

    /// The figure for this operation, to set it.
    pub fn figure_mut(&mut self, operation: Operation) -> &mut Option<Figure> {
        match operation {
            Operation::Keygen => &mut self.keygen,
            Operation::Sign => &mut self.sign,
            Operation::Verify => &mut self.verify,
            Operation::VerifyKept => &mut self.verify_kept,
        }
    }

    /// Returns the best figure for an operation, and the operation that it measures. If the cost
    /// with key decoding is unknown, the cost with a decoded key stands in.
    pub fn nearest(&self, operation: Operation) -> Option<(Figure, Operation)> {
        let found = match operation {
            Operation::Verify if self.verify.is_none() => Operation::VerifyKept,
            _ => operation,
        };
        Some((self.figure(found)?, found))
    }

    /// Whether this row applies to an algorithm. Any RSA row with the same key size does.
    pub fn is_of(&self, algorithm: &Algorithm) -> bool {
        stands_for(&self.algorithm, self.modulus_bits, algorithm)
    }

    /// Whether the implementation is OpenSSL, or LibreSSL, which takes its place on some systems.
    pub fn is_openssl(&self) -> bool {
        let name = self.implementation.to_ascii_lowercase();
        name.starts_with("openssl") || name.starts_with("libressl")
    }

    /// Whether the implementation is this library, in any version.
    pub(super) fn is_by(&self, library: &str) -> bool {
        let library = library.to_ascii_lowercase();
        self.implementation.to_ascii_lowercase().starts_with(&library)
            || (library == "openssl" && self.is_openssl())
    }

    /// Whether both rows apply to the same algorithms.
    pub(super) fn is_alternative_to(&self, other: &Self) -> bool {
        self.algorithm == other.algorithm
            || (self.modulus_bits.is_some() && self.modulus_bits == other.modulus_bits)
    }

    /// Whether the row has no figure.
    pub fn is_empty(&self) -> bool {
        Operation::ALL.iter().all(|&operation| self.figure(operation).is_none())
    }
}

impl Figure {
    /// Summarises the rates of some runs. Returns `None` if there are none, or one is implausible.
    pub fn of_runs(rates: &[f64]) -> Option<Self> {
        if !rates.iter().all(|rate| PLAUSIBLE.contains(rate)) {
            return None;
        }
        Some(Self {
            per_second: mean(rates)?,
            deviation: standard_deviation(rates),
            runs: u32::try_from(rates.len()).ok(),
        })
    }
}

impl RelativeCost {
    /// Returns a row for the same algorithm in which every rate is unknown.
    pub fn without_rates(&self) -> Cost {
        let Self { algorithm, modulus_bits, source, .. } = self.clone();
        let (implementation, keygen, sign, verify, verify_kept) = Default::default();
        Cost { algorithm, modulus_bits, implementation, source, keygen, sign, verify, verify_kept }
    }

    /// The cost of this operation.
    pub fn of(&self, operation: Operation) -> Option<f64> {
        match operation {
            Operation::Sign => self.sign,
            Operation::Verify => self.verify,
            Operation::Keygen | Operation::VerifyKept => None,
        }
    }
}

impl Source {
    /// The word used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Measured => "measured",
            Self::Imported => "imported",
            Self::Published => "published",
            Self::Assumed => "assumed",
        }
    }
}

impl Operation {
    /// Every operation, in the order of reports.
    pub const ALL: [Self; 4] = [Self::Keygen, Self::Sign, Self::Verify, Self::VerifyKept];

    /// The word used in files and reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Keygen => "keygen",
            Self::Sign => "sign",
            Self::Verify => "verify",
            Self::VerifyKept => "verify_kept",
        }
    }
}

/// Whether a row of costs applies to an algorithm. Any RSA row with the same key size does.
pub(super) fn stands_for(name: &str, modulus_bits: Option<u32>, algorithm: &Algorithm) -> bool {
    name == algorithm.name || (modulus_bits.is_some() && modulus_bits == algorithm.modulus_bits)
}

fn positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<f64, D::Error> {
    match f64::deserialize(deserializer)? {
        value if PLAUSIBLE.contains(&value) => Ok(value),
        value => Err(D::Error::custom(format!(
            "{value:?} is not a plausible figure; give one from 1e-9 to 1e9, or leave an unknown one out"
        ))),
    }
}

fn some_positive<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    positive(deserializer).map(Some)
}

fn deviation<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<f64>, D::Error> {
    match f64::deserialize(deserializer)? {
        value if (0.0..=*PLAUSIBLE.end()).contains(&value) => Ok(Some(value)),
        value => Err(D::Error::custom(format!("{value:?} is not a valid standard deviation"))),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_deviation_is_that_of_a_sample_and_unknown_for_one_run() {
        let figure = Figure::of_runs(&[10.0, 12.0, 14.0]).unwrap();
        assert_eq!((figure.per_second, figure.deviation, figure.runs), (12.0, Some(2.0), Some(3)));
        assert_eq!(Figure::of_runs(&[10.0]).unwrap().deviation, None);
        assert_eq!([&[][..], &[1.0, f64::INFINITY], &[0.0]].map(Figure::of_runs), [None; 3]);
    }
}
