//! The results of testing a resolver.

use serde::Serialize;

use super::judge::Outcome;

/// What a resolver did.
#[derive(Debug, Serialize)]
pub struct Findings {
    /// Each case.
    pub results: Vec<Finding>,
    /// The EDNS buffer size in the resolver's own responses.
    pub client_edns_size: Option<u16>,
    /// Whether it answers over TCP.
    pub client_tcp: Option<bool>,
    /// Whether it accepts an answer whose ML-DSA signature was removed. Unknown unless it validates
    /// ML-DSA.
    pub can_be_downgraded: Option<bool>,
    /// Caveats about these findings.
    #[serde(skip)]
    pub warnings: Vec<String>,
}

/// What it did with one case.
#[derive(Debug, Serialize)]
pub struct Finding {
    /// The case.
    pub algorithm: String,
    /// The outcome.
    pub outcome: Outcome,
    /// The evidence for the outcome.
    pub reason: String,
    /// The EDNS buffer size that it advertised to the campaign's server, or 0 without EDNS.
    pub edns_size: Option<u16>,
    /// Whether it reached that server over TCP.
    pub tcp: Option<bool>,
    /// How long the answer for the valid name took, if one came.
    pub seconds: Option<f64>,
    /// `true` if the valid name got an answer, `false` for SERVFAIL, and otherwise `None`.
    #[serde(skip)]
    pub(super) accepted_valid: Option<bool>,
}

impl Finding {
    pub(super) fn new(algorithm: String, (outcome, reason): (Outcome, String)) -> Self {
        Self {
            algorithm,
            outcome,
            reason,
            edns_size: None,
            tcp: None,
            seconds: None,
            accepted_valid: None,
        }
    }
}
