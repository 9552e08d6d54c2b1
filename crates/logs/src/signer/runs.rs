//! What the readers of all signers' logs share.

use dnsgauge_profile::SignerRun;

pub const MAX_RUNS: usize = 1_000_000;

/// The program whose lines a run was read from.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum SignerLogFormat {
    /// `dnssec-signzone -t`.
    Bind,
    /// Knot DNS.
    Knot,
    /// OpenDNSSEC's signer.
    OpenDnssec,
}

pub type Runs = Vec<(SignerLogFormat, SignerRun)>;

pub fn zone_name(text: &str) -> String {
    format!("{}.", text.trim_end_matches('.').to_ascii_lowercase())
}

pub fn number_after(text: &str, label: &str) -> Option<f64> {
    let rest = text.split_once(label)?.1.trim_start();
    let digits = rest.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
    digits.parse().ok().filter(|&number| number < 1e15)
}
