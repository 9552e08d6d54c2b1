//! One word for a plan, and what limits it.

use dnsgauge_profile::{Leg, PerLeg};
use serde::Serialize;

use crate::{Cpu, LegForecast, ratio};

/// How a service would fare under a plan.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// No threshold is passed.
    Ok,
    /// A threshold for caution is passed.
    Caution,
    /// The capture shows too little to say.
    Unknown,
    /// A critical threshold is passed.
    Critical,
}

/// Something that can limit a plan. Of two that are equally bad, the later is named.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Limit {
    /// Bytes as a multiple of today's.
    Bandwidth,
    /// The share of exchanges whose reply is fragmented.
    Fragments,
    /// The share of exchanges that fall back to TCP.
    Fallbacks,
    /// The share of the resolver's CPU in the busiest second.
    Cpu,
    /// The share of exchanges that cannot be answered.
    Undeliverable,
    /// The Host lacks a cost, so the CPU share is unknown.
    UnknownCost,
    /// The verdict turns on the EDNS sizes of queries that were not captured.
    UnseenQueries,
    /// Too many answers were captured only in part.
    PartialAnswers,
    /// No answer in scope is signed, so the plan has nothing to change.
    NoSignatures,
    /// The capture holds too few exchanges.
    FewExchanges,
    /// The capture holds only some of the packets.
    SampledCapture,
    /// The capture lacks the responses of a leg, or all queries.
    OneWayCapture,
}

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

/// A verdict with its cause.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Judgement {
    /// The verdict.
    pub verdict: Verdict,
    /// What decides it, unless all is well.
    pub limited_by: Option<Limit>,
    /// The leg on which that happens, if it is about one.
    pub limited_on: Option<Leg>,
}

impl Judgement {
    pub(crate) fn unknown(cause: Limit) -> Self {
        Self { verdict: Verdict::Unknown, limited_by: Some(cause), limited_on: None }
    }
}

impl Verdict {
    /// The word used in reports.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Caution => "caution",
            Self::Unknown => "unknown",
            Self::Critical => "critical",
        }
    }
}

impl Limit {
    /// The words used in reports.
    pub fn title(self) -> &'static str {
        match self {
            Self::Bandwidth => "bandwidth",
            Self::Fragments => "fragments",
            Self::Fallbacks => "TCP",
            Self::Cpu => "CPU",
            Self::Undeliverable => "undeliverable",
            Self::UnknownCost => "no CPU cost",
            Self::UnseenQueries => "unseen queries",
            Self::PartialAnswers => "cut answers",
            Self::NoSignatures => "no signatures",
            Self::FewExchanges => "few exchanges",
            Self::SampledCapture => "sampled capture",
            Self::OneWayCapture => "one-way capture",
        }
    }
}

impl Threshold {
    pub(crate) fn judge(self, value: Option<f64>) -> Verdict {
        match value {
            Some(value) if value > self.critical => Verdict::Critical,
            Some(value) if value > self.caution => Verdict::Caution,
            _ => Verdict::Ok,
        }
    }
}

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

    /// Judges a plan. `changes` says whether it is another plan than today's, and `has_signatures`
    /// whether the capture shows anything that it could change. Only a resolver has a `cpu`.
    pub(crate) fn judge(
        &self,
        legs: &PerLeg<LegForecast>,
        cpu: Option<&Cpu>,
        changes: bool,
        has_signatures: bool,
    ) -> Judgement {
        let mut findings = Vec::new();
        for leg in [Leg::Client, Leg::Upstream] {
            let forecast = &legs[leg];
            let share = |count| ratio(count, forecast.exchanges);
            let known = self.fallbacks.judge(forecast.tcp_fallback_share);
            let possible =
                self.fallbacks.judge(share(forecast.tcp_fallbacks + forecast.signs.may_fall_back));
            let partial = if changes && possible > known { Verdict::Unknown } else { Verdict::Ok };
            let by_offer = forecast.tcp_fallbacks + forecast.signs.fallbacks_by_offer;
            let turns_on_offers = self.fallbacks.judge(share(by_offer)) > known;
            let judged = [
                (
                    if turns_on_offers { Verdict::Unknown } else { Verdict::Ok },
                    Limit::UnseenQueries,
                ),
                (self.bandwidth.judge(forecast.bytes_factor), Limit::Bandwidth),
                (self.fragments.judge(share(forecast.fragmented)), Limit::Fragments),
                (known, Limit::Fallbacks),
                (self.undeliverable.judge(share(forecast.undeliverable)), Limit::Undeliverable),
                (partial, Limit::PartialAnswers),
            ];
            findings.extend(judged.map(|(verdict, limit)| (verdict, limit, Some(leg))));
        }
        findings.extend(cpu.map(|cpu| (self.cpu.judge(cpu.judged_share()), Limit::Cpu, None)));
        let has_answers = legs.upstream.exchanges + legs.client.exchanges > 0;
        let is_cut = findings.iter().any(|finding| finding.0 == Verdict::Unknown);
        if !has_answers || changes && !has_signatures && !is_cut {
            findings = vec![(Verdict::Unknown, Limit::NoSignatures, None)];
        }
        match findings.into_iter().max_by_key(|&(verdict, limit, _)| (verdict, limit)) {
            None | Some((Verdict::Ok, ..)) if cpu.is_some_and(|cpu| cpu.peak_share.is_none()) => {
                Judgement::unknown(Limit::UnknownCost)
            }
            None | Some((Verdict::Ok, ..)) => {
                Judgement { verdict: Verdict::Ok, limited_by: None, limited_on: None }
            }
            Some((verdict, limit, leg)) => {
                Judgement { verdict, limited_by: Some(limit), limited_on: leg }
            }
        }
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
