//! What the answers for a validly and a badly signed name say of a resolver.

use std::fmt;

use dnsgauge_wire::Rcode;
use serde::Serialize;

/// What a resolver does with one case.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// It answers for the valid name, and refuses the other.
    Validates,
    /// It answers for both.
    Insecure,
    /// It is reachable, and does neither of these.
    Fails,
    /// It does not answer for an unsigned name.
    Unreachable,
}

impl Outcome {
    /// The word used in reports.
    pub fn name(self) -> &'static str {
        ["validates", "insecure", "fails", "unreachable"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Answer {
    /// An answer, and whether it has AD.
    Data(bool),
    Empty,
    Error(Rcode),
    /// No response, and why.
    Nothing(String),
}

impl fmt::Display for Answer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Data(_) => f.write_str("an answer"),
            Self::Empty => f.write_str("an empty answer"),
            Self::Error(Rcode::SERVFAIL) => f.write_str("SERVFAIL"),
            Self::Error(Rcode::NXDOMAIN) => f.write_str("NXDOMAIN"),
            Self::Error(Rcode::REFUSED) => f.write_str("REFUSED"),
            Self::Error(rcode) => write!(f, "rcode {}", rcode.0),
            Self::Nothing(cause) => write!(f, "no response ({cause})"),
        }
    }
}

/// Judges a resolver by its answers for the two names. The closures are called only if needed.
///
/// `was_checked` says whether a SERVFAIL came from validation: the bad name has an answer with CD,
/// or the server saw a fetch of its keys that shows support.
pub fn judge(
    good: &Answer,
    bad: impl FnOnce() -> Answer,
    was_checked: impl FnOnce() -> bool,
) -> (Outcome, String) {
    let &Answer::Data(has_ad) = good else {
        return (Outcome::Fails, format!("the valid name got {good}"));
    };
    let (outcome, reason) = match bad() {
        Answer::Data(_) if has_ad => {
            (Outcome::Insecure, "it sets AD, and yet accepts a bad signature")
        }
        Answer::Data(_) => {
            (Outcome::Insecure, "it treats the zone as unsigned, and so accepts a bad signature")
        }
        Answer::Error(Rcode::SERVFAIL) if has_ad => {
            (Outcome::Validates, "AD for a valid signature, SERVFAIL for a bad one")
        }
        Answer::Error(Rcode::SERVFAIL) if was_checked() => {
            (Outcome::Validates, "SERVFAIL for a bad signature, though no AD for a valid one")
        }
        bad => {
            return (
                Outcome::Fails,
                format!("the badly signed name got {bad}, which shows no validation"),
            );
        }
    };
    (outcome, reason.into())
}

#[cfg(test)]
mod tests {
    use super::Answer::*;
    use super::*;

    #[test]
    fn only_a_refusal_with_evidence_is_validation() {
        let (failed, unused_key) = (|| Error(Rcode::SERVFAIL), || Nothing("timed out".into()));
        for (good, bad, was_checked, expected) in [
            (Data(true), failed(), false, Outcome::Validates),
            (Data(false), failed(), true, Outcome::Validates),
            (Data(false), failed(), false, Outcome::Fails),
            (Data(true), unused_key(), true, Outcome::Fails),
            (Data(true), Error(Rcode::NXDOMAIN), true, Outcome::Fails),
            (Data(true), Data(false), true, Outcome::Insecure),
            (unused_key(), failed(), true, Outcome::Fails),
            (Empty, Empty, true, Outcome::Fails),
        ] {
            assert_eq!(judge(&good, || bad.clone(), || was_checked).0, expected, "{good} {bad}");
        }
    }
}
