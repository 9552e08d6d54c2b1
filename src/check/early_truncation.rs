//! Why a server truncates answers that fit the size which both ends advertise.

use dnsgauge_profile::{Behaviour, Behaviours, Bytes};
use dnsgauge_survey::{Answer, Sample};

/// The cause, as far as one address's responses show it.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(super) enum EarlyTruncation {
    /// It keeps to a UDP limit of its own, which lies between these sizes.
    Limit([Bytes; 2]),
    /// It also sends larger answers whole, so a rate limit truncated some of ours.
    RateLimit,
}

impl EarlyTruncation {
    /// `fitted` are the answers that were truncated although they would have fitted.
    ///
    /// None if there are none, or if the limit is 512 bytes, which the size model knows already.
    pub fn of<'a>(
        sample: &Sample,
        fitted: impl Iterator<Item = &'a Answer>,
        behaviours: Behaviours,
    ) -> Option<Self> {
        let least = Bytes::of(fitted.filter_map(Answer::whole).map(|it| it.message.len()).min()?);
        let sent = sample.answers.iter().chain(&sample.probes).map(|it| it.udp.message.len());
        let largest = Bytes::of(sent.max()?).max(Bytes::CLASSIC_UDP);
        if least <= largest {
            return Some(Self::RateLimit);
        }
        behaviours.has(Behaviour::SendsOver512).then_some(Self::Limit([largest, least - Bytes(1)]))
    }
}
