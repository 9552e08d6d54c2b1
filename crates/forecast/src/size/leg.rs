//! The totals of one plan on one leg.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Bytes, Counter, Counters, Delivery, Layout, Leg, Metric, Profile, Tally};
use serde::Serialize;

use super::drops::{allow_for_drops, allow_for_other_limits};
use super::exchanges::{Alike, LegLayouts, may_be_a_slip};
use super::outcome::{exchanges, is_fragmented};
use super::ranges::{Ranges, Sums, Unseen};
use super::resize::resized;
use super::{Impact, OnTheWire, Outcome, Remedy, Saving, SizeModel, sk};
use crate::{Connections, Distribution, Rate, SizeSummary, difference, ratio};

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
    ) -> Self {
        let (leg, unseen) = (layouts.leg, unseen(layouts, &model));
        let (mut ranges, mut others, mut ended) = (Ranges::default(), Vec::new(), 0);
        let mut bytes_of_a_slip = Bytes(0);
        let by_zone = layouts.within(model.reach);
        let limits = layouts.limits.under(&layouts.exchanges, &mut model);
        let limited = limits.as_ref().and_then(|it| it.expected.apply(&by_zone, &model));
        let alikes = limited.as_deref().unwrap_or(&by_zone);
        let forecast = |&Alike { layout, tally, cause, waits }| {
            others.clear();
            let outcome = model.for_zone(waits).forecast(layout, cause, Some(&mut others));
            ranges.add((layout, tally), &outcome, &others, unseen);
            let ends = !outcome.fallback && others.iter().all(|other| !other.1.fallback);
            if ends && may_be_a_slip(layout) {
                ended += tally.count;
                let added =
                    layout.head.truncated + outcome.complete - outcome.udp.unwrap_or_default();
                bytes_of_a_slip = bytes_of_a_slip.max(added);
            }
            Row { layout, tally, outcome, waits }
        };
        let rows: Vec<Row<'_>> = alikes.iter().map(forecast).collect();
        ranges.add_slips(layouts.hidden_slips.min(ended), bytes_of_a_slip);
        if layouts.dropped > 0 && rows.iter().any(|row| row.outcome.changed) {
            allow_for_drops(&mut ranges, &rows, layouts.dropped, &model);
        }
        if let Some(limits) = &limits {
            allow_for_other_limits(&mut ranges, &rows, (limits, &by_zone), &mut model);
        }
        let new_drops = limits.map(|it| (it.expected.more_drops as u64, it.expected.margin()));
        let sum = |of: &dyn Fn(&Row<'_>) -> u64| rows.iter().map(of).fold(0, u64::saturating_add);
        let count = |wanted: &dyn Fn(&Row<'_>) -> bool| -> u64 {
            rows.iter().filter(|row| wanted(row)).map(Row::exchanges).sum()
        };
        let sizes = |wanted: fn(Delivery) -> bool| {
            let rows = rows.iter().filter(|row| wanted(row.layout.head.delivery));
            rows.map(|row| (row.outcome.complete.0, row.exchanges()))
                .collect::<Distribution>()
                .into_sizes()
        };
        let (total, fragmented) = totals(rows.iter().copied());
        let chances = Chances([0, 1, 2].map(|class| {
            let falling = count(&|row| row.class() == class && row.outcome.fallback);
            ratio(falling, count(&|row| row.class() == class)).unwrap_or(0.0)
        }));
        let today_bytes = layouts.exchanges.iter().map(|alike| alike.tally.bytes).sum();
        let is_measured =
            rows.iter().all(|row| !row.outcome.changed) && !profile.timeline.has_estimated_maxima();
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
        let today = TodaysBytes {
            responses: today_bytes,
            queries: (layouts.exchanges.iter())
                .map(|alike| Outcome::observed(alike.layout).query_bytes(alike.tally))
                .fold(0, u64::saturating_add),
        };
        let query_bytes = sum(&|row| row.outcome.query_bytes(row.tally));
        let symmetric = |row: &Row<'_>| {
            sk::options(row.layout, model.plan, model.reach.scope_if(row.waits)).unwrap_or_default()
        };
        let macs = sum(&|row| symmetric(row).macs * row.tally.count);
        let requests = sum(&|row| symmetric(row).request.count().saturating_mul(row.tally.count));
        let total_bytes = total.response_bytes.saturating_add(query_bytes).saturating_add(requests);
        let total_bytes_factor = today.factor(total_bytes);
        let mut wire = OnTheWire::default();
        rows.iter().for_each(|row| wire.add(row.layout, row.tally, &row.outcome));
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
            amplification: amplification(&rows),
            lower_bounds: count(&|row| row.layout.head.is_lower_bound()),
            sizes: sizes(|_| true),
            sizes_udp_today: sizes(|delivery| {
                matches!(delivery, Delivery::Udp | Delivery::Truncated)
            }),
            sizes_tcp_today: sizes(|delivery| {
                matches!(delivery, Delivery::Tcp | Delivery::Retried)
            }),
            kinds: kinds(&rows, &layouts.exchanges),
            zones: layouts.zones.worst(&mut model),
            remedies: savings(alikes, &total, &model),
            signs: Signs {
                new_drops: new_drops.filter(|(more, margin)| more > margin).map_or(0, |it| it.0),
                fallbacks_by_edns_size: ranges.fallbacks_by_edns_size,
                may_fall_back: count(&|row| {
                    row.layout.head.partial && row.outcome.udp.is_some() && !row.outcome.fallback
                }),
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

#[derive(Clone, Copy)]
pub(super) struct Row<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub outcome: Outcome,
    pub waits: bool,
}

impl Row<'_> {
    pub fn exchanges(&self) -> u64 {
        exchanges(self.layout, self.tally)
    }

    /// Its index in [`Chances`].
    fn class(&self) -> usize {
        match self.layout.head.delivery {
            Delivery::Truncated | Delivery::Retried => 0,
            Delivery::Udp if self.layout.signatures() > 0 => 1,
            Delivery::Udp | Delivery::Tcp => 2,
        }
    }
}

/// Answers that were not captured whole are taken to change as those that were.
fn unseen(layouts: &LegLayouts<'_>, model: &SizeModel<'_>) -> Unseen {
    let rrsets = layouts.exchanges.iter().flat_map(|alike| &alike.layout.rrsets);
    let mut changes = rrsets
        .filter(|set| set.is_dnssec())
        .map(|set| resized(set, model.plan, model.scope).size().cmp(&set.size()));
    let shows_none = changes.clone().next().is_none() && !matches!(model.plan, Plan::Current);
    Unseen {
        may_shrink: model.udp_limit > Some(Bytes::DEFAULT_UDP)
            || changes.clone().any(Ordering::is_lt),
        may_grow: shows_none && *model.plan != Plan::Unsigned || changes.any(Ordering::is_gt),
    }
}

/// The sum of all rows, and how many datagrams are fragmented.
pub(super) fn totals<'a>(rows: impl Iterator<Item = Row<'a>>) -> (Impact, u64) {
    let (mut total, mut fragmented) = (Impact::default(), 0);
    for row in rows {
        total.add(&row.outcome, row.tally, row.exchanges());
        if is_fragmented(row.layout, &row.outcome) {
            fragmented += row.tally.count;
        }
    }
    (total, fragmented)
}

fn kinds(rows: &[Row<'_>], today: &[Alike<'_>]) -> Vec<Impact> {
    let mut kinds: BTreeMap<&str, Impact> = BTreeMap::new();
    for row in rows {
        kinds.entry(row.layout.head.kind.name()).or_default().add(
            &row.outcome,
            row.tally,
            row.exchanges(),
        );
    }
    // A rate limit may leave the rows with other exchanges than today's.
    kinds.values_mut().for_each(|it| it.added_bytes = difference(it.response_bytes, 0));
    for Alike { layout, tally, .. } in today {
        let kind = kinds.entry(layout.head.kind.name()).or_default();
        kind.added_bytes = kind.added_bytes.saturating_sub_unsigned(tally.bytes);
    }
    let mut kinds: Vec<_> =
        kinds.into_iter().map(|(name, impact)| Impact { name: name.into(), ..impact }).collect();
    kinds.sort_by_key(Impact::rank);
    kinds
}

fn savings(alikes: &[Alike<'_>], without: &Impact, model: &SizeModel<'_>) -> Vec<Saving> {
    let is_a_change =
        |remedy: &Remedy| remedy.udp_limit().is_none_or(|limit| Some(limit) > model.udp_limit);
    let saving = |remedy| {
        let mut model = model.with(remedy);
        let row = |&Alike { layout, tally, cause, waits }| Row {
            layout,
            tally,
            outcome: model.for_zone(waits).expected(layout, cause),
            waits,
        };
        let (with, fragmented) = totals(alikes.iter().map(row));
        Saving {
            remedy,
            tcp_fallbacks_saved: difference(without.tcp_fallbacks, with.tcp_fallbacks),
            response_bytes_saved: difference(without.response_bytes, with.response_bytes),
            fragmented,
        }
    };
    Remedy::ALL.into_iter().filter(is_a_change).map(saving).filter(Saving::helps).collect()
}

fn amplification(rows: &[Row<'_>]) -> Option<Amplification> {
    let (mut asked, mut sent, mut max) = (0u128, 0u128, 0.0f64);
    for row in rows {
        if let (Some(query @ Bytes(1..)), Some(reply)) = (row.layout.head.query, row.outcome.udp) {
            asked += u128::from(query.0) * u128::from(row.tally.count);
            sent += u128::from(reply.0) * u128::from(row.tally.count);
            max = max.max(f64::from(reply.0) / f64::from(query.0));
        }
    }
    (asked > 0).then(|| Amplification { mean: sent as f64 / asked as f64, max })
}
