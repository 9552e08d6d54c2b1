//! The verdict on a plan for a zone. It is `critical` only where something breaks.

use dnsgauge_forecast::{self as inner, Threshold};
use dnsgauge_zone::sizes::{AnswerSizes, ZoneSizes};
use serde::{Serialize, Serializer};

use super::result::ZonePlanForecast;
use crate::analysis::Verdict;

/// What decides the verdict on a zone.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ZoneLimit {
    /// An answer fits no DNS message. It may be the DNSKEY answer during a rollover.
    Undeliverable,
    /// Signing the zone takes much of the time for which its signatures are valid.
    SigningTime,
    /// Signatures move ordinary answers to TCP.
    Fallbacks,
}

/// What a signed zone shows about how fast it must be signed.
#[derive(Clone, Copy)]
pub(super) struct SigningLimit {
    pub validity_seconds: f64,
    /// The signing time with today's keys, if the machine is only assumed.
    pub assumed_seconds_today: Option<f64>,
}

/// The worst finding, which is the first of them if several are as bad.
pub(super) fn judge(
    forecast: &ZonePlanForecast,
    signing: Option<SigningLimit>,
    fallbacks: Threshold,
) -> (Verdict, Option<ZoneLimit>) {
    let sizes = &forecast.sizes;
    let is_lost = undeliverable(sizes).is_some()
        || sizes.dnskey_answers.iter().any(|phase| !phase.deliverable);
    let seconds = forecast.measured_seconds.or(forecast.cost.signing_seconds);
    let of_signing = signing.zip(seconds).map(|(limit, seconds)| limit.judge(seconds));
    // The DNSKEY answer is left out, as a resolver asks for it only once in each TTL.
    let moved = sizes.answers.iter().map(|it| it.share_moved_to_tcp).fold(0.0, f64::max);
    let findings = [
        (if is_lost { Verdict::Critical } else { Verdict::Ok }, ZoneLimit::Undeliverable),
        (of_signing.unwrap_or(Verdict::Ok), ZoneLimit::SigningTime),
        (against(fallbacks, moved), ZoneLimit::Fallbacks),
    ];
    let worst = findings.into_iter().rev().max_by_key(|finding| ranked(finding.0));
    let worst = worst.filter(|finding| finding.0 != Verdict::Ok);
    worst.map_or((Verdict::Ok, None), |(verdict, limit)| (verdict, Some(limit)))
}

/// The first kind of answer that fits no message, for any kind of resolver.
pub(crate) fn undeliverable(sizes: &ZoneSizes) -> Option<&AnswerSizes> {
    let of_ladders = sizes.ladder.iter().flat_map(|it| [&it.not_held, &it.without_sigtag]);
    sizes.answers.iter().chain(of_ladders.flatten()).find(|it| it.share_undeliverable > 0.0)
}

/// The verdict as the forecast of traffic has it, which has a name and sorts from best to worst.
pub(crate) fn ranked(verdict: Verdict) -> inner::Verdict {
    match verdict {
        Verdict::Ok => inner::Verdict::Ok,
        Verdict::Caution => inner::Verdict::Caution,
        Verdict::Unknown => inner::Verdict::Unknown,
        Verdict::Critical => inner::Verdict::Critical,
    }
}

pub(super) fn serialize<S: Serializer>(verdict: &Verdict, to: S) -> Result<S::Ok, S::Error> {
    ranked(*verdict).serialize(to)
}

impl SigningLimit {
    /// Every signature must be made again before it expires.
    fn judge(self, seconds: f64) -> Verdict {
        match self.assumed_seconds_today.filter(|&today| today > self.validity_seconds) {
            // The zone is signed, so its signer is faster than assumed, by an unknown factor.
            Some(today) if seconds > today => Verdict::Unknown,
            Some(_) => Verdict::Ok,
            None => {
                let threshold = Threshold { caution: 0.5, critical: Some(1.0) };
                against(threshold, seconds / self.validity_seconds)
            }
        }
    }
}

fn against(threshold: Threshold, value: f64) -> Verdict {
    match threshold.critical {
        Some(critical) if value > critical => Verdict::Critical,
        _ if value > threshold.caution => Verdict::Caution,
        _ => Verdict::Ok,
    }
}
