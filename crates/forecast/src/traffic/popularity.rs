//! How exchanges spread over names.

use dnsgauge_profile::LegTraffic;
use dnsgauge_statistics::zipf_exponent;
use serde::Serialize;

const LISTED_NAMES: usize = 20;

/// The Zipf line is fitted to at most this many ranks, and needs at least that many.
const MOST_RANKS: usize = 1000;
const LEAST_RANKS: usize = 10;

/// Smaller counts are mostly chance, and would flatten the line.
const LEAST_COUNT: u64 = 3;

/// How exchanges spread over names.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Popularity {
    /// The number of distinct names.
    pub distinct: u64,
    /// Whether that number is exact; otherwise its standard error is 1.6%.
    pub distinct_is_exact: bool,
    /// The s of count ∝ rank^−s, if enough names repeat.
    pub zipf_exponent: Option<f64>,
    /// How many ranks it was fitted to.
    pub zipf_ranks: usize,
    /// How far the true count of a name may lie above the one listed.
    pub max_error: u64,
    /// The names in most exchanges.
    pub top: Vec<TopName>,
    /// The count at each rank whose count is well known, for charts.
    #[serde(skip)]
    pub by_rank: Vec<u64>,
}

/// A name and the exchanges that it was in.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct TopName {
    /// The name, with unusual bytes escaped.
    pub name: String,
    /// The least that its count can be.
    pub count: u64,
}

impl Popularity {
    pub(super) fn new(traffic: &LegTraffic) -> Option<Self> {
        let (names, max_error) = (&traffic.top_names.names, traffic.top_names.max_error);
        // The sketch takes the same amount from every name that it holds all along, so for the
        // popular ones the upper bound is nearly exact.
        let well_known = names.iter().take_while(|row| row.1 >= max_error);
        let by_rank: Vec<u64> = well_known.map(|row| row.1.saturating_add(max_error)).collect();
        let zipf_ranks =
            by_rank.iter().take(MOST_RANKS).take_while(|&&count| count >= LEAST_COUNT).count();
        let top = names.iter().take(LISTED_NAMES);
        (traffic.names.distinct() > 0).then(|| Self {
            distinct: traffic.names.distinct(),
            distinct_is_exact: traffic.names.is_exact(),
            zipf_exponent: (zipf_ranks >= LEAST_RANKS)
                .then(|| zipf_exponent(&by_rank[..zipf_ranks])),
            zipf_ranks,
            max_error,
            top: top
                .map(|(name, count)| TopName { name: name.to_string(), count: *count })
                .collect(),
            by_rank,
        })
    }
}
