//! Judges each measure of a plan by itself. The verdict is the worst of these findings.

use dnsgauge_profile::{Leg, PerLeg};
use serde::Serialize;

use crate::consequences::{Cause, Connections, Consequences, LimitBasis};
use crate::{Cpu, Judgement, LegForecast, Limit, Thresholds, Verdict, ratio};

/// Nobody notices a mean latency that grows by fewer milliseconds, whatever multiple that is.
const LEAST_ADDED_LATENCY: f64 = 2.0;

/// The limit that is met first as the traffic grows.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct FirstLimit {
    /// What it limits.
    pub limit: Limit,
    /// The leg that it is on, if it is about one.
    pub leg: Option<Leg>,
    /// The software's name for it.
    pub setting: Option<&'static str>,
    /// Whether the real limit may be higher than the one that was taken.
    pub is_lower_bound: bool,
}

/// All that is measured of one plan. The legs and the CPU are at the worse end of their ranges.
pub(crate) struct Measures<'a> {
    pub thresholds: &'a Thresholds,
    pub legs: &'a PerLeg<LegForecast>,
    pub cpu: Option<&'a Cpu>,
    /// Today's share of the cores, if it shows that the machine has more than it was taken to have.
    pub cpu_seen: Option<f64>,
    pub consequences: &'a Consequences,
    pub today_latency: Option<f64>,
    pub link_share: Option<f64>,
    pub is_link_stated: bool,
    pub growth: f64,
    /// Whether the plan changes any algorithm.
    pub changes: bool,
}

impl Measures<'_> {
    /// The least factor by which the real machine is less busy than the assumed one.
    pub fn cpu_relief(&self) -> f64 {
        self.cpu.zip(self.cpu_seen).map_or(1.0, |(cpu, seen)| cpu.relief_by(seen))
    }

    /// One finding for each measure that is not `ok`.
    pub fn findings(&self) -> Vec<Judgement> {
        let (limits, it) = (self.thresholds, self.consequences);
        let mut findings =
            Vec::from_iter(Leg::ALL.into_iter().rev().flat_map(|leg| self.of_leg(leg)));
        let latency = it.latency.mean.zip(self.today_latency);
        let latency = latency.filter(|(plan, today)| plan - today > LEAST_ADDED_LATENCY);
        let [failing, may_fail] = it.added_failures.map(|share| limits.failures.judge(Some(share)));
        let cpu = self.cpu.and_then(Cpu::judged_share).map(|share| share / self.cpu_relief());
        let cpu = match self.cpu_seen {
            None => (limits.cpu.judge(cpu), Limit::Cpu),
            // The machine may be just large enough for today, or have any room beyond that.
            Some(_) => (unknown_if(limits.cpu.judge(cpu) != Verdict::Ok), Limit::UnknownLimit),
        };
        let lacks_link_share = it.lacks_evidence && self.is_link_stated;
        let others = [
            (limits.latency.judge(latency.map(|(plan, today)| plan / today)), Limit::Latency),
            (limits.link.judge(self.link_share), Limit::Link),
            (failing.max(may_fail.min(Verdict::Caution)), Limit::Failures),
            (unknown_if(it.is_unknown || lacks_link_share), Limit::OldProfile),
            (unknown_if(it.lacks_upstream), Limit::UnseenUpstream),
            cpu,
        ];
        findings.extend(others.map(|(verdict, limit)| Judgement::of(verdict, limit, None)));
        findings.extend(it.failures.causes.iter().filter_map(|cause| {
            let &Cause::ColdStart { setting, .. } = cause else { return None };
            let finding = Judgement::of(Verdict::Caution, Limit::ColdStart, None);
            Some(Judgement { limiting_setting: Some(setting), ..finding })
        }));
        findings.retain(|finding| finding.verdict != Verdict::Ok);
        findings
    }

    /// The multiple of today's traffic at which the first limit is met. It is zero if lookups fail
    /// at any load, and unknown if a limit is.
    pub fn first_limit(&self) -> Option<(f64, FirstLimit)> {
        let first = |limit, leg| FirstLimit { limit, leg, setting: None, is_lower_bound: false };
        let is_fatal = |it: &Judgement| {
            it.verdict == Verdict::Critical
                && matches!(it.limited_by, Some(Limit::Undeliverable | Limit::Failures))
        };
        if let Some(fatal) =
            self.findings().into_iter().filter(is_fatal).max_by_key(|it| it.limited_by)
        {
            return Some((0.0, first(fatal.limited_by?, fatal.limited_on)));
        } else if self.consequences.lacks_evidence || self.consequences.lacks_upstream {
            return None;
        }
        let connections = Leg::ALL.into_iter().filter_map(|leg| {
            let Connections { breaks_at_growth, may_break_at_growth, setting, limit_basis, .. } =
                self.legs[leg].connections;
            // Clients may hold their connections for longer than is assumed.
            let passed = breaks_at_growth.filter(|&at| at <= self.growth);
            let at_least = passed.or(may_break_at_growth).or(breaks_at_growth);
            let is_lower_bound =
                limit_basis == Some(LimitBasis::AtLeast) || at_least != breaks_at_growth;
            Some((
                at_least?,
                FirstLimit { setting, is_lower_bound, ..first(Limit::Connections, Some(leg)) },
            ))
        });
        let cpu = self.cpu.and_then(|cpu| cpu.headroom).map(|headroom| {
            let limit =
                FirstLimit { is_lower_bound: self.cpu_seen.is_some(), ..first(Limit::Cpu, None) };
            (headroom * self.cpu_seen.unwrap_or(1.0), limit)
        });
        let link = self
            .link_share
            .filter(|&it| it > 0.0)
            .map(|share| (self.growth / share, first(Limit::Link, None)));
        let least = connections.chain(cpu).chain(link).min_by(|a, b| a.0.total_cmp(&b.0));
        // A cost that is not known may be the first limit, unless another is passed already.
        least.filter(|it| cpu.is_some() || it.0 <= self.growth)
    }

    fn of_leg(&self, leg: Leg) -> Vec<Judgement> {
        let (limits, forecast) = (self.thresholds, &self.legs[leg]);
        let share = |count| ratio(count, forecast.exchanges);
        let known = limits.fallbacks.judge(forecast.tcp_fallback_share);
        // Fallbacks that the capture hides matter if they change the finding, or would double the load.
        let matter = |hidden: u64| {
            let possible =
                limits.fallbacks.judge(share(forecast.tcp_fallbacks.saturating_add(hidden)));
            possible > known || possible != Verdict::Ok && hidden > forecast.tcp_fallbacks
        };
        let judged = [
            (unknown_if(matter(forecast.signs.fallbacks_by_edns_size)), Limit::UnseenQueries),
            (
                unknown_if(self.changes && matter(forecast.signs.may_fall_back)),
                Limit::PartialAnswers,
            ),
            (limits.bandwidth.judge(forecast.bytes_factor), Limit::Bandwidth),
            (limits.fragments.judge(share(forecast.fragmented)), Limit::Fragments),
            (known, Limit::Fallbacks),
            (limits.undeliverable.judge(share(forecast.undeliverable)), Limit::Undeliverable),
        ];
        let mut findings =
            Vec::from(judged.map(|(verdict, limit)| Judgement::of(verdict, limit, Some(leg))));
        let connections = &forecast.connections;
        // The limit is passed at the growth that was found, and not only above it.
        let judge =
            |at: Option<f64>| limits.connections.judge(at.map(|at| (self.growth / at).next_up()));
        let (verdict, limit) = match judge(connections.breaks_at_growth) {
            verdict if connections.limit_basis == Some(LimitBasis::AtLeast) => {
                (unknown_if(verdict == Verdict::Critical), Limit::UnknownLimit)
            }
            Verdict::Ok | Verdict::Caution
                if judge(connections.may_break_at_growth) == Verdict::Critical =>
            {
                (Verdict::Unknown, Limit::UnseenConnections)
            }
            verdict => (verdict, Limit::Connections),
        };
        findings.push(Judgement {
            limiting_setting: connections.setting,
            ..Judgement::of(verdict, limit, Some(leg))
        });
        findings
    }
}

fn unknown_if(is_in_doubt: bool) -> Verdict {
    if is_in_doubt { Verdict::Unknown } else { Verdict::Ok }
}
