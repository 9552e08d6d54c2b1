//! The totals of one plan on one leg.

use std::collections::BTreeMap;

use dnsgauge_profile::{
    Bytes, Counter, Counters, Delivery, Kind, Leg, Metric, Profile, Shape, Tally,
};
use serde::Serialize;

use super::fit::limit;
use super::{Hurt, Outcome, Remedy, Saving, SizeModel, ZoneIndex};
use crate::{Basis, Distribution, SizeSummary, difference, ratio};

/// The largest UDP payloads that fit an MTU of 1500 bytes, over IPv4 and IPv6.
const UNFRAGMENTED: [Bytes; 2] = [Bytes(1500 - 20 - 8), Bytes(1500 - 40 - 8)];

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
    /// Fallbacks as a share of exchanges.
    pub tcp_fallback_share: Option<f64>,
    /// Fallbacks over time.
    pub tcp_fallbacks_per_second: Rate,
    /// Replies over UDP that an MTU of 1500 bytes splits.
    pub fragmented: u64,
    /// Bandwidth, without IP, UDP and TCP framing.
    pub response_bytes_per_second: Rate,
    /// Bytes as a multiple of today's.
    pub bytes_factor: Option<f64>,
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
    pub kinds: Vec<Hurt>,
    /// The zones that are hurt most.
    pub zones: Vec<Hurt>,
    /// What each change of configuration would save.
    pub remedies: Vec<Saving>,
    #[serde(skip)]
    pub(crate) signs: Signs,
    #[serde(skip)]
    chances: Chances,
}

/// Something per second.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Rate {
    /// Over the whole capture.
    pub mean: f64,
    /// In the busiest second.
    pub peak: f64,
    /// Whether the peak was counted, or scaled from what was.
    pub peak_basis: Basis,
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
    /// They were read only in part, and stay on UDP as far as is known.
    pub may_fall_back: u64,
    /// They shrink, and were so full that optional records may have been left out.
    pub may_refill: u64,
}

/// The chance of a fallback for an exchange that today is truncated, signed over UDP, or neither.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
struct Chances([f64; 3]);

impl LegForecast {
    pub(crate) fn new(
        profile: &Profile,
        leg: Leg,
        zones: &ZoneIndex<'_>,
        mut model: SizeModel<'_>,
    ) -> Self {
        let shapes = profile.shapes.iter().filter(|row| row.0.head.leg == leg);
        let rows: Vec<Row<'_>> = shapes
            .map(|(shape, tally)| Row { shape, tally, outcome: model.outcome(shape) })
            .collect();
        let count = |wanted: &dyn Fn(&Row<'_>) -> bool| -> u64 {
            rows.iter().filter(|row| wanted(row)).map(Row::exchanges).sum()
        };
        let sizes = |wanted: fn(Delivery) -> bool| {
            let rows = rows.iter().filter(|row| wanted(row.shape.head.delivery));
            rows.map(|row| (row.outcome.complete.0, row.exchanges()))
                .collect::<Distribution>()
                .into_sizes()
        };
        let (total, fragmented) = totals(rows.iter().copied());
        let chances = Chances([0, 1, 2].map(|class| {
            let falling = count(&|row| row.class() == class && row.outcome.fallback);
            ratio(falling, count(&|row| row.class() == class)).unwrap_or(0.0)
        }));
        let today_bytes = rows.iter().map(|row| row.tally.bytes).sum();
        let is_measured =
            rows.iter().all(|row| !row.outcome.changed) && !profile.timeline.has_estimated_maxima();
        let rate = |total: u64, in_second: &dyn Fn(&Counters) -> f64| {
            let mean = total as f64 / profile.timeline.seconds();
            let peak = profile
                .timeline
                .buckets()
                .map(|bucket| in_second(bucket.max()))
                .fold(mean, f64::max);
            Rate {
                mean,
                peak,
                peak_basis: if is_measured { Basis::Measured } else { Basis::Estimated },
            }
        };
        // Added bytes come with signatures, so they are spread over time as those are.
        let signatures = profile.timeline.totals()[Counter::On(leg, Metric::Signatures)];
        let (driver, whole) = match signatures {
            0 => (Metric::ResponseBytes, today_bytes),
            _ => (Metric::Signatures, signatures),
        };
        let added_each = total.added_bytes as f64 / whole.max(1) as f64;
        Self {
            exchanges: total.exchanges,
            tcp_fallbacks: total.tcp_fallbacks,
            undeliverable: total.undeliverable,
            response_bytes: total.response_bytes,
            tcp_fallback_share: ratio(total.tcp_fallbacks, total.exchanges),
            tcp_fallbacks_per_second: rate(total.tcp_fallbacks, &|second| {
                chances.fallbacks(leg, second)
            }),
            fragmented,
            response_bytes_per_second: rate(total.response_bytes, &|second| {
                let on = |metric| second[Counter::On(leg, metric)] as f64;
                on(Metric::ResponseBytes) + added_each * on(driver)
            }),
            bytes_factor: ratio(total.response_bytes, today_bytes),
            amplification: amplification(&rows),
            lower_bounds: count(&|row| {
                row.shape.head.partial || row.shape.head.delivery == Delivery::Truncated
            }),
            sizes: sizes(|_| true),
            sizes_udp_today: sizes(|delivery| {
                matches!(delivery, Delivery::Udp | Delivery::Truncated)
            }),
            sizes_tcp_today: sizes(|delivery| {
                matches!(delivery, Delivery::Tcp | Delivery::Retried)
            }),
            kinds: kinds(&rows),
            zones: zones.worst(&mut model),
            remedies: savings(&rows, &total, &model),
            signs: Signs {
                may_fall_back: count(&|row| {
                    row.shape.head.partial && row.outcome.udp.is_some() && !row.outcome.fallback
                }),
                may_refill: count(&|row| row.may_refill()),
            },
            chances,
        }
    }

    /// The fallbacks that are expected among the exchanges that these counters cover.
    pub fn fallbacks_among(&self, leg: Leg, counters: &Counters) -> f64 {
        self.chances.fallbacks(leg, counters)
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
struct Row<'a> {
    shape: &'a Shape,
    tally: Tally,
    outcome: Outcome,
}

impl Row<'_> {
    fn exchanges(&self) -> u64 {
        exchanges(self.shape, self.tally)
    }

    /// Its place in [`Chances`].
    fn class(&self) -> usize {
        match self.shape.head.delivery {
            Delivery::Truncated | Delivery::Retried => 0,
            Delivery::Udp if self.shape.signatures() > 0 => 1,
            Delivery::Udp | Delivery::Tcp => 2,
        }
    }

    /// Whether it shrinks, and today has no room for one more RRset as large as its smallest
    /// signed one.
    fn may_refill(&self) -> bool {
        let signed = self.shape.rrsets.iter().filter(|set| set.signatures.total() > 0);
        let smallest = signed.map(|set| set.size()).min().unwrap_or_default();
        self.shape.head.delivery == Delivery::Udp
            && self.shape.head.kind != Kind::Denial
            && self.outcome.complete < self.shape.size()
            && self.shape.size() + smallest > limit(self.shape, None)
    }
}

/// The later messages of a transfer are no exchanges of their own.
pub(crate) fn exchanges(shape: &Shape, tally: Tally) -> u64 {
    if shape.head.kind == Kind::TransferPart { 0 } else { tally.count }
}

/// The sum of all rows, and how many datagrams are fragmented.
fn totals<'a>(rows: impl Iterator<Item = Row<'a>>) -> (Hurt, u64) {
    let (mut total, mut fragmented) = (Hurt::default(), 0);
    for row in rows {
        total.add(&row.outcome, row.tally, row.exchanges());
        if row.outcome.udp > Some(UNFRAGMENTED[usize::from(row.shape.head.ipv6)]) {
            fragmented += row.tally.count;
        }
    }
    (total, fragmented)
}

fn kinds(rows: &[Row<'_>]) -> Vec<Hurt> {
    let mut kinds: BTreeMap<&str, Hurt> = BTreeMap::new();
    for row in rows {
        kinds.entry(row.shape.head.kind.name()).or_default().add(
            &row.outcome,
            row.tally,
            row.exchanges(),
        );
    }
    let mut kinds: Vec<_> =
        kinds.into_iter().map(|(name, hurt)| Hurt { name: name.into(), ..hurt }).collect();
    kinds.sort_by_key(Hurt::rank);
    kinds
}

fn savings(rows: &[Row<'_>], without: &Hurt, model: &SizeModel<'_>) -> Vec<Saving> {
    let is_a_change =
        |remedy: &Remedy| remedy.udp_limit().is_none_or(|limit| Some(limit) > model.udp_limit());
    let saving = |remedy| {
        let mut model = model.with(remedy);
        let (with, fragmented) =
            totals(rows.iter().map(|&row| Row { outcome: model.outcome(row.shape), ..row }));
        Saving {
            remedy,
            tcp_fallbacks_saved: difference(without.tcp_fallbacks, with.tcp_fallbacks),
            response_bytes_saved: difference(without.response_bytes, with.response_bytes),
            fragmented,
        }
    };
    Remedy::ALL.into_iter().filter(|_| !rows.is_empty()).filter(is_a_change).map(saving).collect()
}

fn amplification(rows: &[Row<'_>]) -> Option<Amplification> {
    let (mut asked, mut sent, mut max) = (0u128, 0u128, 0.0f64);
    for row in rows {
        if let (Some(query @ Bytes(1..)), Some(reply)) = (row.shape.head.query, row.outcome.udp) {
            asked += u128::from(query.0) * u128::from(row.tally.count);
            sent += u128::from(reply.0) * u128::from(row.tally.count);
            max = max.max(f64::from(reply.0) / f64::from(query.0));
        }
    }
    (asked > 0).then(|| Amplification { mean: sent as f64 / asked as f64, max })
}
