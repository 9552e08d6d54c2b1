//! What marks a Profile as worked out from statistics, and not read from traffic.

use crate::{Bytes, DomainName, Layout, Tally};

/// The origin of a Profile whose layouts are a mix of a zone's answers that explains a histogram.
///
/// Such a Profile is a conclusion and not evidence, so it is neither stored nor merged.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Inferred {
    /// The services that the statistics are of.
    pub services: Vec<String>,
    /// The zones whose answers explain them.
    pub zones: Vec<DomainName>,
    /// The signed RRsets of the largest of them.
    pub signed_rrsets: u64,
    /// Whether the statistics count the queries.
    pub has_queries: bool,
    /// Whether they tell IPv4 from IPv6.
    pub has_families: bool,
    /// The server that was named, as its row's name. The mix depends on it.
    pub server: Option<&'static str>,
    /// The largest UDP response that the servers are taken to send today.
    pub udp_limit: Bytes,
    /// Whether the sizes show that limit. If not, it may be higher.
    pub is_udp_limit_shown: bool,
    /// The share of responses that the mix does not account for.
    pub unexplained_share: f64,
    /// The exchanges under other assumptions that explain the statistics too.
    pub other_mixes: Vec<Vec<(Layout, Tally)>>,
}

impl Inferred {
    /// The busiest second is assumed to have this multiple of the mean rate of the busiest period.
    pub const PEAK_FACTOR: f64 = 2.0;

    /// The share of IPv6 where none is reported. It is about that at the root.
    pub const IPV6_SHARE: f64 = 0.25;
}
