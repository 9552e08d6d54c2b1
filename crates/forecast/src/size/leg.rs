//! The totals of one plan on one leg.

use std::cmp::Ordering;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Counter, Counters, Leg, Metric, Profile};
use serde::Serialize;

use super::drops::{Row, allow_for_drops, allow_for_other_limits};
use super::exchanges::{Alike, LegLayouts};
use super::known::{KnownOutcomes, Outcomes};
use super::ranges::{Sums, Unseen};
use super::resize::resized;
use super::totals::Totals;
use super::{Explained, Impact, OnTheWire, Saving, SizeModel};
use crate::{Connections, Rate, SizeSummary, difference, ratio};

/// What a plan does to one leg.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LegForecast {
    /// Questions with their final answers.
    pub exchanges: u64,
    /// Exchanges whose reply over UDP is truncated.
    pub tcp_fallbacks: u64,
    /// Exchanges whose required RRsets exceed 65,535 bytes.
    pub undeliverable: u64,
    /// The bytes of all replies, truncated ones and retries alike.
    pub response_bytes: u64,
    /// The fewest and the most fallbacks that the capture allows.
    pub tcp_fallbacks_range: [u64; 2],
    /// The range of the bytes of replies. The true figure can be higher if `lower_bounds` is not 0.
    pub response_bytes_range: [u64; 2],
    /// The bytes of the queries that get these replies.
    pub query_bytes: u64,
    /// Queries and replies together, with any requests for certificates and key fetches.
    pub total_bytes: u64,
    /// Fallbacks as a share of exchanges.
    pub tcp_fallback_share: Option<f64>,
    /// Fallbacks over time.
    pub tcp_fallbacks_per_second: Rate,
    /// Replies over UDP that an MTU of 1500 bytes splits.
    pub fragmented: u64,
    /// Bandwidth, without IP, UDP and TCP framing.
    pub response_bytes_per_second: Rate,
    /// IP packets in both directions, with those of TCP that carry no data.
    pub packets: Option<u64>,
    /// The same over time.
    pub packets_per_second: Rate,
    /// The bandwidth towards the clients of this leg, with IP, UDP and TCP headers.
    pub bits_per_second: Rate,
    /// Its TCP connections.
    pub connections: Connections,
    /// The bytes of replies as a multiple of today's. For a plan that also changes queries or
    /// fetches keys, it is `total_bytes_factor`.
    pub bytes_factor: Option<f64>,
    /// `total_bytes` as a multiple of today's.
    pub total_bytes_factor: Option<f64>,
    /// Bytes sent over UDP for each byte of query, where queries were seen.
    pub amplification: Option<Amplification>,
    /// Exchanges of which only a part was seen, so that their sizes are lower bounds.
    pub lower_bounds: u64,
    /// The sizes of complete answers.
    pub sizes: Option<SizeSummary>,
    /// The same, for exchanges that end over UDP today.
    pub sizes_udp_today: Option<SizeSummary>,
    /// The same, for exchanges that end over TCP today.
    pub sizes_tcp_today: Option<SizeSummary>,
    /// Each kind of answer, the worst first.
    pub kinds: Vec<Impact>,
    /// The zones that are affected most.
    pub zones: Vec<Impact>,
    /// The changes of configuration that would help, and what each would save.
    pub remedies: Vec<Saving>,
    #[serde(skip)]
    pub(crate) signs: Signs,
    #[serde(skip)]
    chances: Chances,
    /// The totals under the worst rules that the servers may follow.
    #[serde(skip)]
    pub(crate) worst: Sums,
    #[serde(skip)]
    pub(super) today: TodaysBytes,
    #[serde(skip)]
    pub(crate) wire: OnTheWire,
    /// The multiple of the captured exchanges that these totals are of.
    #[serde(skip)]
    pub(crate) scale: f64,
    /// The resolver's work under SK-DNSSEC, in MACs.
    #[serde(skip)]
    pub macs: u64,
    /// Whether a zone's first answer brings a ladder, and so is as large as its keys.
    #[serde(skip)]
    pub(crate) has_ladders: bool,
    /// Whether the capture has this leg's queries without their responses. A plan's figures are then
    /// unknown, and null in JSON.
    #[serde(skip)]
    pub is_unknown: bool,
}

/// Today's bytes, which the factors are relative to.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct TodaysBytes {
    pub responses: u64,
    pub queries: u64,
}

/// Bytes of reply over UDP for each byte of query.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Amplification {
    /// Over all exchanges.
    pub mean: f64,
    /// In the worst one.
    pub max: f64,
}

/// Counts of exchanges that make a forecast less sure.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct Signs {
    /// Answers that were read only in part, and stay on UDP as far as is known.
    pub may_fall_back: u64,
    /// Answers whose queries were not captured, and that fall back if the EDNS buffer size was small.
    pub fallbacks_by_edns_size: u64,
    /// Queries that a rate limit drops only under the plan, if they are more than chance.
    pub new_drops: u64,
}

/// The probability of a fallback under the plan, for three classes of exchange: truncated today,
/// signed and sent over UDP, and all others.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Chances([f64; 3]);

impl LegForecast {
    pub(crate) fn new(
        profile: &Profile,
        layouts: &LegLayouts<'_>,
        mut model: SizeModel<'_>,
        known: Option<&KnownOutcomes>,
    ) -> Self {
        let leg = layouts.leg;
        let (totals, new_drops) = add_up(layouts, &mut model, known);
        let Totals { all: ref total, ranges, fragmented, wire, query_bytes, macs, .. } = totals;
        let chances = Chances(totals.classes.map(|[some, all]| ratio(some, all).unwrap_or(0.0)));
        let today_bytes = layouts.response_bytes.values().sum();
        let is_measured = !totals.is_changed && !profile.timeline.has_estimated_maxima();
        let rate = |total: u64, in_second: &dyn Fn(&Counters) -> f64| {
            Rate::new(profile, total, in_second, is_measured)
        };
        // Added bytes come with signatures, so they are spread over time as those are.
        let signatures = profile.timeline.totals()[Counter::On(leg, Metric::Signatures)];
        let (driver, whole) = match signatures {
            0 => (Metric::ResponseBytes, today_bytes),
            _ => (Metric::Signatures, signatures),
        };
        let added_each = difference(total.response_bytes, today_bytes) as f64 / whole.max(1) as f64;
        let today = TodaysBytes { responses: today_bytes, queries: layouts.query_bytes };
        let total_bytes =
            total.response_bytes.saturating_add(query_bytes).saturating_add(totals.request_bytes);
        let total_bytes_factor = today.factor(total_bytes);
        let [sizes, sizes_udp_today, sizes_tcp_today] = totals.sizes();
        Self {
            packets: None,
            packets_per_second: Rate::UNKNOWN,
            bits_per_second: Rate::UNKNOWN,
            connections: Connections::default(),
            wire,
            scale: 1.0,
            exchanges: total.exchanges,
            tcp_fallbacks: total.tcp_fallbacks,
            undeliverable: total.undeliverable,
            response_bytes: total.response_bytes,
            tcp_fallbacks_range: [ranges.low.tcp_fallbacks, ranges.high.tcp_fallbacks],
            response_bytes_range: [ranges.low.response_bytes, ranges.high.response_bytes],
            query_bytes,
            total_bytes,
            tcp_fallback_share: ratio(total.tcp_fallbacks, total.exchanges),
            tcp_fallbacks_per_second: rate(total.tcp_fallbacks, &|second| {
                chances.fallbacks(leg, second)
            }),
            fragmented,
            response_bytes_per_second: rate(total.response_bytes, &|second| {
                let on = |metric| second[Counter::On(leg, metric)] as f64;
                on(Metric::ResponseBytes) + added_each * on(driver)
            }),
            bytes_factor: match macs {
                0 => ratio(total.response_bytes, today_bytes),
                _ => total_bytes_factor,
            },
            total_bytes_factor,
            amplification: totals.amplification(),
            lower_bounds: totals.lower_bounds,
            sizes,
            sizes_udp_today,
            sizes_tcp_today,
            kinds: totals.kinds(&layouts.response_bytes),
            zones: match known {
                Some(known) => layouts.zones.worst(model.reach, &known.by_zone),
                None => layouts.zones.worst(model.reach, &layouts.zones.outcomes(&mut model)),
            },
            remedies: totals.savings(),
            signs: Signs {
                new_drops,
                fallbacks_by_edns_size: ranges.fallbacks_by_edns_size,
                may_fall_back: totals.may_fall_back,
            },
            chances,
            worst: ranges.worst,
            today,
            macs,
            has_ladders: model.plan.ladders().is_some(),
            is_unknown: false,
        }
    }

    /// Counts the bytes of fetching keys out of band in both multiples.
    pub(crate) fn add_key_fetches(&mut self, bytes: u64) {
        self.total_bytes = self.total_bytes.saturating_add(bytes);
        self.total_bytes_factor = self.today.factor(self.total_bytes);
        self.bytes_factor = self.total_bytes_factor;
    }

    /// The figures that a verdict goes by: the worse end, where the servers' rules are not known.
    pub(crate) fn at_worst(&self) -> Self {
        let Sums { tcp_fallbacks, undeliverable, fragmented, response_bytes } = self.worst;
        Self {
            tcp_fallbacks,
            tcp_fallback_share: ratio(tcp_fallbacks, self.exchanges),
            undeliverable,
            fragmented,
            response_bytes,
            bytes_factor: self.bytes_factor_at(response_bytes),
            ..self.clone()
        }
    }

    /// `bytes_factor` at each end of `response_bytes_range`.
    pub fn bytes_factor_range(&self) -> Option<[f64; 2]> {
        let [low, high] = self.response_bytes_range.map(|bytes| self.bytes_factor_at(bytes));
        Some([low?, high?])
    }

    fn bytes_factor_at(&self, response_bytes: u64) -> Option<f64> {
        let whole = match self.bytes_factor == self.total_bytes_factor {
            true => self.today.responses.saturating_add(self.today.queries),
            false => self.today.responses,
        };
        Some(
            self.bytes_factor?
                + difference(response_bytes, self.response_bytes) as f64 / whole as f64,
        )
    }

    /// The fallbacks that are expected among the exchanges that these counters cover.
    pub fn fallbacks_among(&self, leg: Leg, counters: &Counters) -> f64 {
        self.chances.fallbacks(leg, counters) * self.scale
    }
}

impl TodaysBytes {
    fn factor(self, total: u64) -> Option<f64> {
        ratio(total, self.responses.saturating_add(self.queries))
    }
}

impl Chances {
    fn fallbacks(self, leg: Leg, counters: &Counters) -> f64 {
        let on = |metric| counters[Counter::On(leg, metric)];
        let (truncated, signed) = (on(Metric::Fallbacks), on(Metric::SignedOverUdp));
        let classes = [truncated, signed, on(Metric::Exchanges).saturating_sub(truncated + signed)];
        classes.iter().zip(self.0).map(|(&count, chance)| count as f64 * chance).sum()
    }
}

/// Forecasts every exchange. Also returns the queries that a rate limit drops only under the plan.
fn add_up<'a>(
    layouts: &LegLayouts<'a>,
    model: &mut SizeModel<'_>,
    known: Option<&KnownOutcomes>,
) -> (Totals, u64) {
    let (unseen, reach) = (unseen(layouts, model), model.reach);
    let limits = layouts.limits.under(&layouts.exchanges, model);
    let mut by_zone = Vec::new();
    if limits.is_some() {
        layouts.for_each(reach, |alike, _, _| by_zone.push(alike));
    }
    let limited = limits.as_ref().and_then(|it| it.expected.apply(&by_zone, model));
    let (mut totals, mut rows) = (Totals::default(), Vec::new());
    let needs_rows = layouts.dropped > 0 || limits.is_some();
    let mut add = |model: &mut SizeModel<'_>,
                   alike: Alike<'a>,
                   exchange: &Explained<'_>,
                   known: Option<Outcomes<'_>>| {
        let Alike { layout, tally, waits, .. } = alike;
        let outcome = totals.add((exchange, tally), model.for_zone(waits), known, unseen);
        if needs_rows {
            rows.push(Row { layout, tally, outcome });
        }
    };
    match limited {
        None => layouts.for_each(reach, |alike, exchange, index| {
            add(model, alike, exchange, known.map(|it| it.of(index, alike.waits)))
        }),
        Some(alikes) => alikes.into_iter().for_each(|alike| {
            let exchange = model.explain(alike.layout, alike.cause);
            add(model, alike, &exchange, None);
        }),
    }
    totals.ranges.add_slips(layouts.hidden_slips.min(totals.ended_slips), totals.bytes_of_a_slip);
    if layouts.dropped > 0 && totals.is_changed {
        allow_for_drops(&mut totals.ranges, &rows, layouts.dropped, model);
    }
    let Some(limits) = limits else { return (totals, 0) };
    allow_for_other_limits(&mut totals.ranges, &rows, (&limits, &by_zone), model);
    let more = limits.expected.more_drops as u64;
    (totals, if more > limits.expected.margin() { more } else { 0 })
}

/// Answers that were not captured whole are taken to change as those that were.
fn unseen(layouts: &LegLayouts<'_>, model: &SizeModel<'_>) -> Unseen {
    let change = |set| resized(set, model.plan, model.scope).size().cmp(&set.size());
    let mut changes = layouts.dnssec_rrsets.iter().copied().map(change);
    let shows_none = changes.clone().next().is_none() && !matches!(model.plan, Plan::Current);
    Unseen {
        may_shrink: model.udp_limit > Some(Bytes::DEFAULT_UDP)
            || changes.clone().any(Ordering::is_lt),
        may_grow: shows_none && *model.plan != Plan::Unsigned || changes.any(Ordering::is_gt),
    }
}
