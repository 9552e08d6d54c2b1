//! What a forecast changes about how answers are asked for and sent, besides their signatures.

use dnsgauge_profile::{Bytes, Layout};

use super::Outcome;
use crate::Asking;

/// The default changes nothing.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Sending {
    /// Replaces the UDP limits that were observed.
    pub udp_limit: Option<Bytes>,
    /// Whether servers that have such a setting send minimal responses.
    pub is_minimal: bool,
    pub asking: Asking,
    /// Only advice and the plans' own rows need the remedies weighed.
    pub skips_remedies: bool,
}

impl Asking {
    /// What becomes of an exchange if it is asked for in this way. One whose whole answer was never
    /// seen stays as it is.
    #[inline]
    pub(super) fn apply(self, layout: &Layout, outcome: Outcome) -> Outcome {
        if self == Self::default() {
            return outcome;
        }
        let is_whole = outcome.udp.is_some() && (outcome.tcp.is_some() || !outcome.fallback);
        if !is_whole || !self.skips_udp(layout) {
            return outcome;
        }
        let tcp = outcome.tcp.or(Some(outcome.complete.min(Bytes::MAX_MESSAGE)));
        Outcome { udp: None, tcp, fallback: false, changed: true, ..outcome }
    }
}
