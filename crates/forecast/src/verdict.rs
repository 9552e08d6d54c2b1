//! One word for a plan, and what limits it.

use dnsgauge_profile::{Leg, PerLeg};
use serde::Serialize;

use crate::{Cpu, LegForecast, Threshold, Thresholds, ratio};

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

/// Something that can limit a plan. If two give the same verdict, the later in this list is named.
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

impl Judgement {
    pub(crate) fn unknown(cause: Limit) -> Self {
        Self { verdict: Verdict::Unknown, limited_by: Some(cause), limited_on: None }
    }

    /// Judges a plan by its worst measure. `changes` says whether the plan changes any algorithm, and
    /// `has_signatures` whether the capture has anything to change. Only a resolver has a `cpu`.
    pub(crate) fn new(
        thresholds: &Thresholds,
        legs: &PerLeg<LegForecast>,
        cpu: Option<&Cpu>,
        changes: bool,
        has_signatures: bool,
    ) -> Self {
        let mut findings = Vec::new();
        for leg in [Leg::Client, Leg::Upstream] {
            let forecast = &legs[leg];
            let share = |count| ratio(count, forecast.exchanges);
            let known = thresholds.fallbacks.judge(forecast.tcp_fallback_share);
            let possible = thresholds
                .fallbacks
                .judge(share(forecast.tcp_fallbacks + forecast.signs.may_fall_back));
            let partial = if changes && possible > known { Verdict::Unknown } else { Verdict::Ok };
            let by_edns_size = forecast.tcp_fallbacks + forecast.signs.fallbacks_by_edns_size;
            let turns_on_edns_sizes = thresholds.fallbacks.judge(share(by_edns_size)) > known;
            let judged = [
                (
                    if turns_on_edns_sizes { Verdict::Unknown } else { Verdict::Ok },
                    Limit::UnseenQueries,
                ),
                (thresholds.bandwidth.judge(forecast.bytes_factor), Limit::Bandwidth),
                (thresholds.fragments.judge(share(forecast.fragmented)), Limit::Fragments),
                (known, Limit::Fallbacks),
                (
                    thresholds.undeliverable.judge(share(forecast.undeliverable)),
                    Limit::Undeliverable,
                ),
                (partial, Limit::PartialAnswers),
            ];
            findings.extend(judged.map(|(verdict, limit)| (verdict, limit, Some(leg))));
        }
        findings
            .extend(cpu.map(|cpu| (thresholds.cpu.judge(cpu.judged_share()), Limit::Cpu, None)));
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
