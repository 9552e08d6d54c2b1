//! Rates over time, at a resolution that a chart can show.

use std::collections::BTreeMap;

use dnsgauge_profile::{Counter, Counters, Metric, PerLeg, Timeline};
use serde::Serialize;

use crate::ratio;

const MAX_WINDOWS: usize = 400;

/// Window lengths in seconds; those that are no multiple of the buckets' width are passed over.
const LENGTHS: [u64; 16] = [
    1,
    2,
    4,
    10,
    24,
    60,
    120,
    600,
    1800,
    3600,
    21_600,
    86_400,
    604_800,
    2_592_000,
    31_536_000,
    315_360_000,
];

/// One stretch of time.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Window {
    /// Its start, in seconds since 1970.
    pub start: u64,
    /// How many of its seconds were captured.
    pub seconds: u64,
    /// The rates of each leg.
    #[serde(flatten)]
    pub legs: PerLeg<Rates>,
    /// The inferred share of client exchanges that waited for nothing upstream.
    pub cache_hit_ratio: Option<f64>,
    /// The totals that the rates come from.
    #[serde(skip)]
    pub totals: Counters,
}

/// The means of one leg in one window.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Rates {
    /// Query messages.
    pub queries_per_second: f64,
    /// Response messages.
    pub responses_per_second: f64,
    /// Responses with an RRSIG.
    pub signed_responses_per_second: f64,
    /// Truncated replies.
    pub tcp_fallbacks_per_second: f64,
    /// Bytes of responses.
    pub response_bytes_per_second: f64,
    /// The mean number of RRSIGs in a signed response.
    pub signatures_per_signed_response: Option<f64>,
}

/// The rates of a timeline in at most 400 windows.
pub fn windows(timeline: &Timeline) -> Vec<Window> {
    let stretches = timeline.stretches();
    let spans = |length: u64| {
        stretches.iter().flat_map(move |(first, last)| {
            let (first, end) = (first.second(), last.second() + 1);
            (first / length..end.div_ceil(length)).map(move |index| {
                let start = index * length;
                (start, end.min(start + length) - first.max(start))
            })
        })
    };
    let is_coarse_enough = |&length: &u64| {
        let mut last = None;
        let mut distinct = spans(length).filter(|span| last.replace(span.0) != Some(span.0));
        length.is_multiple_of(timeline.width()) && distinct.nth(MAX_WINDOWS).is_none()
    };
    let length = LENGTHS.into_iter().find(is_coarse_enough).unwrap_or(LENGTHS[LENGTHS.len() - 1]);

    let mut sums: BTreeMap<u64, (u64, Counters)> = BTreeMap::new();
    spans(length).for_each(|(start, seconds)| sums.entry(start).or_default().0 += seconds);
    for bucket in timeline.buckets() {
        // What was left over from an earlier interval has no window.
        let start = bucket.first.second() / length * length;
        sums.entry(start).and_modify(|(_, totals)| totals.add(&bucket.sum));
    }
    sums.into_iter().map(|(start, (seconds, totals))| window(start, seconds, totals)).collect()
}

fn window(start: u64, seconds: u64, totals: Counters) -> Window {
    let legs = PerLeg::from_fn(|leg| {
        let total = |metric| totals[Counter::On(leg, metric)];
        let rate = |metric| total(metric) as f64 / seconds as f64;
        Rates {
            queries_per_second: rate(Metric::Queries),
            responses_per_second: rate(Metric::Responses),
            signed_responses_per_second: rate(Metric::SignedResponses),
            tcp_fallbacks_per_second: rate(Metric::Fallbacks),
            response_bytes_per_second: rate(Metric::ResponseBytes),
            signatures_per_signed_response: ratio(
                total(Metric::Signatures),
                total(Metric::SignedResponses),
            ),
        }
    });
    Window { start, seconds, legs, cache_hit_ratio: hit_ratio(&totals), totals }
}

pub(super) fn hit_ratio(counters: &Counters) -> Option<f64> {
    let hits = counters[Counter::CacheHits];
    ratio(hits, hits + counters[Counter::CacheMisses])
}
