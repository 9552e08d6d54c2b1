//! Today's traffic, in the terms that operators use.

mod coverage;
pub mod mnemonics;
mod popularity;
mod rate;
mod statistics;
mod vantage;
mod windows;

use dnsgauge_algorithms::Catalogue;
use dnsgauge_profile::{
    Counter, Counters, Counts, Damage, Delivery, Eviction, KeyType, Layout, Leg, LegTraffic,
    Metric, PerLeg, Profile,
};
use serde::Serialize;
use std::collections::BTreeMap;

pub(crate) use self::coverage::SAMPLING_ERRORS;
pub use self::coverage::{Coverage, Gap};
pub(crate) use self::mnemonics::key_type;
pub use self::popularity::Popularity;
pub use self::rate::Rate;
pub use self::statistics::{KindOfAnswer, Statistics};
pub use self::vantage::Vantage;
use self::windows::hit_ratio;
pub use self::windows::{Window, windows};
use crate::size::exchanges;
use crate::{Distribution, SizeSummary, ratio};

/// How many of the commonest TTLs are listed.
const COMMON_TTLS: usize = 10;

/// What the capture shows today.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Traffic {
    /// All packets, DNS or not. Statistics do not count them.
    pub packets: Option<u64>,
    /// Those of them that were left out as duplicates.
    pub duplicates: Option<u64>,
    /// The first message, in seconds since 1970.
    pub start: f64,
    /// The last message, in seconds since 1970.
    pub end: f64,
    /// The time that was captured. Means are over it, or for several servers over the time of each.
    pub seconds: f64,
    /// Whether the capture is of a resolver, with its upstream leg.
    pub resolver_in_view: bool,
    /// Whose traffic it is.
    pub vantage: Vantage,
    /// How many servers were captured apart, whose rates add up. A Profile of version 1 does not say.
    pub servers: Option<usize>,
    /// The statistics that it is inferred from, unless it was captured.
    pub statistics: Option<Statistics>,
    /// Whether it holds all packets.
    pub coverage: Coverage,
    /// Packets and messages that could not be read whole, by cause.
    pub damaged: BTreeMap<Damage, u64>,
    /// Entries that full tables lost, by table.
    pub evicted: BTreeMap<Eviction, u64>,
    /// How the resolver's cache fared, if both its legs were captured.
    pub cache: Option<Cache>,
    /// Each leg.
    #[serde(flatten)]
    pub legs: PerLeg<LegSummary>,
    /// Rates over time.
    pub over_time: Vec<Window>,
}

/// How a resolver's cache fared.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Cache {
    /// The share of client exchanges that waited for nothing upstream.
    pub hit_ratio: f64,
    /// The resolver's queries for each of its clients'.
    pub upstream_queries_per_client_query: Option<f64>,
}

/// One value of some field, and how common it is.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Share {
    /// The value.
    pub name: String,
    /// How often it was seen.
    pub count: u64,
    /// Its share of all values.
    pub share: f64,
}

/// What one leg shows today.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LegSummary {
    /// Query messages, unless statistics leave them out.
    pub queries: Option<u64>,
    /// Response messages.
    pub responses: u64,
    /// Queries that no response was matched to.
    pub unanswered_queries: Option<u64>,
    /// Queries with the DO bit.
    pub dnssec_ok_queries: u64,
    /// Responses with an RRSIG.
    pub signed_responses: u64,
    /// The queries of the busiest second.
    pub peak_queries_per_second: Option<u64>,
    /// The mean number of RRSIGs in a signed response.
    pub signatures_per_signed_response: Option<f64>,
    /// Signed exchanges by their number of RRSIGs.
    pub signature_counts: Vec<Share>,
    /// Queries by type.
    pub query_types: Vec<Share>,
    /// Responses by rcode.
    pub rcodes: Vec<Share>,
    /// Exchanges by how they travelled.
    pub transports: Vec<Share>,
    /// Queries by their EDNS buffer size.
    pub edns_sizes: Vec<Share>,
    /// RRSIG records by algorithm and key size.
    pub signature_algorithms: Vec<Share>,
    /// DNSKEY records by algorithm and key size.
    pub key_algorithms: Vec<Share>,
    /// The sizes of final answers.
    pub sizes: Option<SizeSummary>,
    /// The same without the key and signature fields.
    pub sizes_without_keys_and_signatures: Option<SizeSummary>,
    /// The TTLs of distinct RRsets.
    pub ttls: Option<TtlSummary>,
    /// How exchanges spread over names.
    pub names: Option<Popularity>,
}

/// The highest TTL of each distinct RRset, in seconds.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TtlSummary {
    /// The number of distinct RRsets.
    pub rrsets: u64,
    /// How many of them the figures are taken from.
    pub sampled: u64,
    /// The 10th percentile.
    pub p10: u32,
    /// The median.
    pub p50: u32,
    /// The 90th percentile.
    pub p90: u32,
    /// The commonest values in the sample.
    pub common: Vec<Share>,
    /// The sample, for charts.
    #[serde(skip)]
    pub distribution: Distribution,
}

impl Traffic {
    pub(crate) fn new(profile: &Profile, coverage: Coverage) -> Self {
        let (timeline, totals) = (&profile.timeline, profile.timeline.totals());
        let epoch = |time: Option<dnsgauge_profile::Timestamp>| {
            time.unwrap_or_default().micros() as f64 / 1e6
        };
        let queries = |leg| totals[Counter::On(leg, Metric::Queries)];
        let catalogue = Catalogue::builtin();
        let mut over_time = windows(timeline);
        if !coverage.shows_cache_hits() {
            over_time.iter_mut().for_each(|window| window.cache_hit_ratio = None);
        }
        Self {
            packets: if_captured(profile, profile.reading.packets),
            duplicates: if_captured(profile, profile.reading.duplicates),
            start: epoch(timeline.stretches().first().map(|stretch| stretch.0)),
            end: epoch(timeline.buckets().next_back().map(|bucket| bucket.last)),
            seconds: timeline.seconds(),
            resolver_in_view: profile.has_resolver(),
            vantage: Vantage::of(profile),
            servers: profile.server_count(),
            statistics: profile.inferred.as_ref().map(|it| Statistics::new(profile, it)),
            coverage,
            damaged: profile.reading.damage.iter().collect(),
            evicted: profile.reading.evictions.iter().collect(),
            cache: hit_ratio(&totals).filter(|_| coverage.shows_cache_hits()).map(|hit_ratio| {
                Cache {
                    hit_ratio,
                    upstream_queries_per_client_query: ratio(
                        queries(Leg::Upstream),
                        queries(Leg::Client),
                    ),
                }
            }),
            legs: PerLeg::from_fn(|leg| LegSummary::new(profile, leg, &totals, &catalogue)),
            over_time,
        }
    }
}

impl LegSummary {
    fn new(profile: &Profile, leg: Leg, totals: &Counters, catalogue: &Catalogue) -> Self {
        let traffic = &profile.legs[leg];
        let total = |metric| totals[Counter::On(leg, metric)];
        let layouts = profile.layouts.iter().filter(|row| row.0.head.leg == leg);
        let layouts = layouts.map(|(layout, tally)| (layout, exchanges(layout, tally)));
        let by = |measure: fn(&Layout) -> u32| -> Distribution {
            layouts.clone().map(|(layout, count)| (measure(layout), count)).collect()
        };
        let deliveries: Counts<Delivery> =
            layouts.clone().map(|(layout, n)| (layout.head.delivery, n)).collect();
        let algorithms = |counts: &Counts<KeyType>| {
            shares(counts.iter(), |key| mnemonics::key_type(key, catalogue))
        };
        let without_edns = total(Metric::Queries).saturating_sub(traffic.edns_sizes.total());
        let edns_sizes = traffic.edns_sizes.iter().map(|(size, count)| (Some(size), count));
        let queries = Counter::On(leg, Metric::Queries);
        let peak = profile.per_second(totals[queries] as f64, &|it| it[queries] as f64).peak;
        let has_queries = profile.inferred.as_ref().is_none_or(|it| it.has_queries);
        Self {
            queries: has_queries.then_some(totals[queries]),
            responses: total(Metric::Responses),
            unanswered_queries: if_captured(profile, traffic.unanswered),
            dnssec_ok_queries: traffic.dnssec_ok,
            signed_responses: total(Metric::SignedResponses),
            peak_queries_per_second: if_captured(profile, peak.round() as u64),
            signatures_per_signed_response: ratio(
                total(Metric::Signatures),
                total(Metric::SignedResponses),
            ),
            signature_counts: shares(
                by(Layout::signatures).weights().filter(|row| row.0 > 0),
                |n| n.to_string(),
            ),
            query_types: shares(traffic.query_types.iter(), mnemonics::rtype),
            rcodes: shares(traffic.rcodes.iter(), mnemonics::rcode),
            transports: shares(deliveries.iter(), |delivery| mnemonics::delivery(delivery).into()),
            edns_sizes: shares(
                edns_sizes.chain(if_captured(profile, (None, without_edns))),
                |size| size.map_or("none".into(), |size| size.to_string()),
            ),
            signature_algorithms: algorithms(&traffic.signatures),
            key_algorithms: algorithms(&traffic.keys),
            sizes: by(|layout| layout.size().0).into_sizes(),
            sizes_without_keys_and_signatures: by(|layout| {
                (layout.size()
                    - layout.rrsets.iter().map(|set| set.key_fields + set.signature_fields).sum())
                .0
            })
            .into_sizes(),
            ttls: TtlSummary::new(traffic),
            names: Popularity::new(traffic),
        }
    }
}

impl TtlSummary {
    fn new(traffic: &LegTraffic) -> Option<Self> {
        let distribution: Distribution =
            traffic.ttls.values().into_iter().map(|ttl| (ttl as u32, 1)).collect();
        let mut common = shares(distribution.weights(), |ttl| ttl.to_string());
        common.truncate(COMMON_TTLS);
        Some(Self {
            rrsets: traffic.ttls.distinct(),
            sampled: distribution.count(),
            p10: distribution.percentile(10)?,
            p50: distribution.percentile(50)?,
            p90: distribution.percentile(90)?,
            common,
            distribution,
        })
    }
}

/// What statistics do not show is unknown.
fn if_captured<T>(profile: &Profile, value: T) -> Option<T> {
    profile.inferred.is_none().then_some(value)
}

/// Names the values that occur, the commonest first.
fn shares<K>(counts: impl Iterator<Item = (K, u64)>, name: impl Fn(K) -> String) -> Vec<Share> {
    let mut counts: Vec<_> = counts.filter(|row| row.1 > 0).collect();
    counts.sort_by_key(|row| std::cmp::Reverse(row.1));
    let total: f64 = counts.iter().map(|row| row.1 as f64).sum();
    counts
        .into_iter()
        .map(|(key, count)| Share { name: name(key), count, share: count as f64 / total })
        .collect()
}
