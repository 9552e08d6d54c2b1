//! One word for a plan, and what limits it.

use dnsgauge_profile::Leg;
use serde::Serialize;

use crate::Threshold;

/// How a service would fare under a plan.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Nothing comes near a limit.
    Ok,
    /// Over half of a limit is used, or latency, fallbacks or bytes are clearly worse.
    Caution,
    /// The capture shows too little to say.
    Unknown,
    /// Something is forecast to break, or a critical threshold of the user's is passed.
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
    /// The mean latency of lookups.
    Latency,
    /// The TCP slots of a resolver that starts with an empty cache.
    ColdStart,
    /// The bandwidth of the link.
    Link,
    /// The share of the cores in the busiest second.
    Cpu,
    /// Lookups that fail for want of TCP, or at a cap of the software.
    Failures,
    /// A limit on TCP connections.
    Connections,
    /// The share of exchanges that cannot be answered.
    Undeliverable,
    /// The capture shows that a limit is above its default, but not by how much.
    UnknownLimit,
    /// The verdict turns on how long clients hold a connection, which the capture does not show.
    UnseenConnections,
    /// The capture holds a resolver's clients, and not its own queries.
    UnseenUpstream,
    /// The resolver has collapsed in the capture, which therefore does not show its usual traffic.
    CollapsedCapture,
    /// A Profile of version 1 does not show what further fallbacks do.
    OldProfile,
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
    /// The software's name for that limit, if it has one.
    pub limiting_setting: Option<&'static str>,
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
            Self::Latency => "latency",
            Self::ColdStart => "cold start",
            Self::Link => "link",
            Self::Cpu => "CPU",
            Self::Failures => "failed lookups",
            Self::Connections => "connections",
            Self::UnknownLimit => "unknown limit",
            Self::UnseenConnections => "unseen connections",
            Self::UnseenUpstream => "no upstream leg",
            Self::CollapsedCapture => "collapsed capture",
            Self::OldProfile => "Profile of version 1",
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
            Some(value) if self.critical.is_some_and(|critical| value > critical) => {
                Verdict::Critical
            }
            Some(value) if value > self.caution => Verdict::Caution,
            _ => Verdict::Ok,
        }
    }
}

impl Judgement {
    pub(crate) fn of(verdict: Verdict, limit: Limit, leg: Option<Leg>) -> Self {
        Self { verdict, limited_by: Some(limit), limited_on: leg, limiting_setting: None }
    }

    pub(crate) fn unknown(cause: Limit) -> Self {
        Self::of(Verdict::Unknown, cause, None)
    }

    /// The worst finding. `is_idle` says that the plan has nothing to change, and `lacks_cost` that
    /// a resolver's CPU is unknown.
    pub(crate) fn worst(findings: &[Self], is_idle: bool, lacks_cost: bool) -> Self {
        let is_cut =
            |it: &Self| matches!(it.limited_by, Some(Limit::PartialAnswers | Limit::UnseenQueries));
        match findings.iter().max_by_key(|it| (it.verdict, it.limited_by)) {
            _ if is_idle && !findings.iter().any(is_cut) => Self::unknown(Limit::NoSignatures),
            Some(worst) => worst.clone(),
            None if lacks_cost => Self::unknown(Limit::UnknownCost),
            None => Self {
                verdict: Verdict::Ok,
                limited_by: None,
                limited_on: None,
                limiting_setting: None,
            },
        }
    }
}
