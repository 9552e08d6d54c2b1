//! Which software the servers in a capture were taken for, and why.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use dnsgauge_profile::{Behaviour, Behaviours, Delivery, Leg, Profile};
use dnsgauge_software::{Candidates, Program, Truncation};
use serde::Serialize;

use super::ServerRules;
use super::outcome::exchanges;
use super::rules::Cause;
use crate::Warning;

/// A server with a smaller share of the exchanges is not the one that the user named.
const STRAY_ONE_IN: u64 = 20;

/// The servers on one leg that are forecast by the same rules.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct ServerGroup {
    /// The leg on which they answer.
    pub leg: Leg,
    /// Their software, if only one agrees with their replies.
    pub software: Option<&'static str>,
    /// All software that they may be. The estimates follow the first, and ranges span all.
    pub candidates: Vec<&'static str>,
    /// Whether the user named it.
    pub is_stated: bool,
    /// What their replies showed.
    pub evidence: Vec<&'static str>,
    /// Their exchanges that are truncated, or that a plan would change.
    pub exchanges: u64,
    /// Those that were truncated by a rate limit, as far as their retries prove it.
    pub rate_limited: u64,
    #[serde(skip)]
    rows: Candidates,
    #[serde(skip)]
    behaviours: Behaviours,
}

impl ServerGroup {
    /// The groups of a Profile, by leg and with the busiest first.
    pub(crate) fn all(profile: &Profile, servers: &ServerRules<'_>) -> Vec<Self> {
        let mut sums: BTreeMap<(Leg, bool, Candidates), (Behaviours, u64, u64)> = BTreeMap::new();
        let mut by_behaviours: BTreeMap<_, u64> = BTreeMap::new();
        for (layout, tally) in profile.layouts.iter() {
            let head = &layout.head;
            let has_server = head.server != Default::default()
                || layout.is_dnssec() && head.delivery != Delivery::Tcp;
            if has_server {
                let key = (head.leg, servers.stated(head).is_some(), servers.candidates(head));
                let (behaviours, count, rate_limited) = sums.entry(key).or_default();
                *behaviours |= servers.behaviours(head);
                *by_behaviours.entry((key, servers.behaviours(head))).or_default() += tally.count;
                *count += exchanges(layout, tally);
                *rate_limited +=
                    if servers.cause(layout) == Cause::RateLimit { tally.count } else { 0 };
            }
        }
        let groups = sums.into_iter().map(|((leg, is_stated, rows), sum)| {
            let (mut behaviours, exchanges, rate_limited) = sum;
            if is_stated {
                // A server's capture may hold a few lookups of its own, which others answer.
                let own = by_behaviours.iter().filter(|((key, _), count)| {
                    *key == (leg, is_stated, rows) && **count > exchanges / STRAY_ONE_IN
                });
                behaviours =
                    own.fold(Behaviours::default(), |all, ((_, behaviours), _)| all | *behaviours);
            }
            let candidates = Vec::from_iter(rows.iter().map(|row| row.name));
            let is_one = candidates.len() == 1 && rows.first().version.is_some();
            Self {
                leg,
                software: is_one.then_some(rows.first().name),
                candidates,
                is_stated,
                evidence: Candidates::evidence(behaviours).iter().map(Behaviour::title).collect(),
                exchanges,
                rate_limited,
                rows,
                behaviours,
            }
        });
        let mut groups = Vec::from_iter(groups);
        groups.sort_by_key(|group| (group.leg, Reverse(group.exchanges)));
        groups
    }

    /// Their software in words, such as `BIND or PowerDNS`.
    pub fn title(&self) -> String {
        let mut rows = Vec::from_iter(self.rows.iter());
        rows.sort_by_key(|row| row.version.is_none());
        match &Vec::from_iter(rows.iter().map(|row| row.title))[..] {
            [all_but_last @ .., last] if !all_but_last.is_empty() => {
                format!("{} or {last}", all_but_last.join(", "))
            }
            only => only.concat(),
        }
    }

    /// The known programs among their candidates.
    pub(crate) fn programs(&self) -> Vec<Program> {
        let mut programs = Vec::from_iter(self.rows.iter().filter_map(Program::of_server));
        programs.sort_unstable();
        programs.dedup();
        programs
    }

    /// What the forecast takes their truncated replies to hold.
    pub(crate) fn about_truncation(&self) -> String {
        let holds = match self.rows.first().rules.truncation {
            Truncation::WholeRrsets => "keep the RRsets that fit",
            Truncation::WhatFitted => "keep the records that fit",
            Truncation::Empty => "are empty",
        };
        format!("Most truncated replies on the {} leg {holds}.", self.leg.name())
    }

    /// Says so if the replies contradict the software that the user named.
    pub(crate) fn about_contradiction(&self) -> Option<Warning> {
        let stated = self.rows.first();
        let against = Candidates::evidence(self.behaviours).without(stated.behaviours);
        (self.is_stated && against.count() > 0).then(|| Warning::ServerContradicted {
            stated: stated.title,
            evidence: against.iter().map(Behaviour::title).collect(),
        })
    }
}
