//! Packets that a tap lost in both directions, in a part of a capture that is too small to show in
//! its totals.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Pairing;
use crate::{Counter, Leg, Metric, PerLeg, Timeline, Timestamp};

/// A second has lost packets only if at least one in this many of its responses lacks its query.
const UNPAIRED_ONE_IN: u64 = 50;

/// A tap loses both directions alike. Stray responses come without as many unanswered queries.
const RESPONSES_PER_QUERY: u64 = 4;

/// Beyond this many seconds with losses, those with the least traffic are forgotten.
const MAX_SECONDS: usize = 4096;

/// A peak that is too low by less than this factor is within the error of the forecasts.
const TOLERANCE: f64 = 1.1;

/// What was found while one capture was read.
#[derive(Debug, Default)]
pub struct Losses {
    /// The sum of the files that are samples.
    pub(super) files: PerLeg<Pairing>,
    /// The sum of the stretches in which many queries and many responses are unpaired.
    pub(super) parts: PerLeg<Pairing>,
    seconds: BTreeMap<(Leg, u64), LossySecond>,
    /// The estimate of all responses that such seconds lack.
    responses: u64,
}

#[derive(Clone, Copy, Debug, Default)]
struct LossySecond {
    captured: u64,
    /// The most responses that it is likely to lack.
    missing: u64,
}

/// What the tap lost in some seconds of captures that are otherwise whole.
#[derive(Clone, Copy, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct BriefLoss {
    /// The estimated number of lost responses. A run of lost packets may have held more.
    pub responses: u64,
    /// Whether one of those seconds may have been busier than any that was captured.
    pub may_hide_peak: bool,
}

impl Losses {
    /// Takes all messages of one file.
    pub fn add_file(&mut self, legs: &PerLeg<Pairing>) {
        if Pairing::of_both(legs).is_thin_sample() {
            Leg::ALL.into_iter().for_each(|leg| self.files[leg].add(legs[leg]));
        }
    }

    /// Takes a stretch of one machine's traffic in which many queries and responses are unpaired.
    pub fn add_sampled_part(&mut self, leg: Leg, part: Pairing) {
        self.parts[leg].add(part);
    }

    /// Takes one second of one machine's traffic.
    pub fn add_second(&mut self, leg: Leg, second: u64, messages: Pairing) {
        let unpaired = messages.unpaired_responses();
        if !messages.lacks_both_directions()
            || unpaired < messages.responses / UNPAIRED_ONE_IN
            || messages.unpaired_queries() < unpaired / RESPONSES_PER_QUERY
        {
            return;
        }
        // A response keeps its query as often as a packet is kept, which gives the rate.
        let missing = |pairs: u64| unpaired.saturating_mul(messages.responses) / pairs.max(1);
        self.responses = self.responses.saturating_add(missing(messages.pairs));
        // By chance, the pairs may be two standard deviations too many.
        let fewest_pairs = messages.pairs.saturating_sub(2 * messages.pairs.isqrt());
        let known = self.seconds.entry((leg, second)).or_default();
        known.captured += messages.responses;
        known.missing = known.missing.saturating_add(missing(fewest_pairs));
        if self.seconds.len() > MAX_SECONDS {
            let mut seconds = Vec::from_iter(std::mem::take(&mut self.seconds));
            seconds.sort_by_key(|(_, it)| it.captured.saturating_add(it.missing));
            self.seconds = seconds.into_iter().skip(MAX_SECONDS / 2).collect();
        }
    }

    /// Compares the seconds that lost packets with the busiest of the same capture.
    pub(super) fn brief(&self, timeline: &Timeline, all: &PerLeg<Pairing>) -> BriefLoss {
        let may_hide = |leg: Leg, metric: Metric| {
            let counter = Counter::On(leg, metric);
            let peak = timeline.buckets().map(|it| it.max()[counter]).max().unwrap_or(0);
            // An even loss lowers all seconds alike, and is judged from the totals.
            let even = all[leg].responses as f64 / all[leg].pairs.max(1) as f64;
            let missing = |second| self.seconds.get(&(leg, second)).map_or(0, |it| it.missing);
            self.seconds.keys().filter(|it| it.0 == leg).any(|&(_, second)| {
                let [start, end] = [0, 999_999].map(|micros| Timestamp::new(second, micros));
                timeline.between(start, end).any(|bucket| {
                    // A burst may lie across two seconds of the clock.
                    let missing = missing(second) as f64 + missing(second + 1) as f64;
                    let captured = bucket.max()[Counter::On(leg, Metric::Responses)].max(1);
                    let whole = bucket.max()[counter] as f64 * (1.0 + missing / captured as f64);
                    whole > TOLERANCE * even.max(1.0) * peak as f64
                })
            })
        };
        let may_hide_peak = !self.seconds.is_empty()
            && Leg::ALL.into_iter().any(|leg| {
                may_hide(leg, Metric::Responses) || may_hide(leg, Metric::SignedResponses)
            });
        BriefLoss { responses: self.responses, may_hide_peak }
    }
}

impl BriefLoss {
    pub(super) fn merge(&mut self, other: Self) {
        self.responses = self.responses.saturating_add(other.responses);
        self.may_hide_peak |= other.may_hide_peak;
    }

    pub(super) fn is_none(&self) -> bool {
        *self == Self::default()
    }
}
