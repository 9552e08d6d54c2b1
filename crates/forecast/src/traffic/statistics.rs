//! What is said of traffic that is known only from statistics.

use std::collections::BTreeMap;

use dnsgauge_profile::{Bytes, Inferred, Profile};
use serde::Serialize;

use crate::Basis;

/// The statistics that a forecast was made from, and how a zone's answers explain them.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Statistics {
    /// The services whose counts are added up.
    pub services: Vec<String>,
    /// The zones whose answers explain them.
    pub zones: Vec<String>,
    /// The largest UDP response that the servers are taken to send today.
    pub udp_limit: Bytes,
    /// Whether the sizes show that limit. If not, it may be higher.
    pub is_udp_limit_shown: bool,
    /// The share of responses that the mix does not account for.
    pub unexplained_share: f64,
    /// Each kind of answer, the commonest first.
    pub mix: Vec<KindOfAnswer>,
}

/// One kind of answer in the mix.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KindOfAnswer {
    /// Its name, as in the `kinds` of a forecast.
    pub name: &'static str,
    /// Its share of all exchanges.
    pub share: f64,
    /// The part of that share whose responses have RRSIGs.
    pub signed_share: f64,
}

impl Statistics {
    /// Where the figures come from, in place of what holds for a capture.
    pub(crate) const BASIS: [(&'static str, Basis); 15] = [
        ("today", Basis::Inferred),
        ("today.link_share", Basis::Assumed),
        ("today.upstream.connections.peak_open", Basis::Assumed),
        ("today.upstream.connections.peak_per_second", Basis::Assumed),
        ("traffic", Basis::Inferred),
        ("traffic.start", Basis::Measured),
        ("traffic.end", Basis::Measured),
        ("traffic.seconds", Basis::Measured),
        ("traffic.statistics.services", Basis::Measured),
        ("traffic.upstream.queries", Basis::Measured),
        ("traffic.upstream.responses", Basis::Measured),
        ("traffic.upstream.rcodes", Basis::Measured),
        ("servers", Basis::Assumed),
        ("limits", Basis::Assumed),
        ("today.cpu", Basis::Inferred),
    ];

    pub(super) fn new(profile: &Profile, inferred: &Inferred) -> Self {
        let all = profile.layouts.total().count.max(1) as f64;
        let mut kinds: BTreeMap<&str, [u64; 2]> = BTreeMap::new();
        for (layout, tally) in profile.layouts.iter() {
            let [exchanges, signed] = kinds.entry(layout.head.kind.name()).or_default();
            *exchanges += tally.count;
            *signed += if layout.signatures() > 0 { tally.count } else { 0 };
        }
        let mut mix = Vec::from_iter(kinds.into_iter().map(|(name, [exchanges, signed])| {
            KindOfAnswer { name, share: exchanges as f64 / all, signed_share: signed as f64 / all }
        }));
        mix.sort_by(|a, b| b.share.total_cmp(&a.share));
        Self {
            services: inferred.services.clone(),
            zones: inferred.zones.iter().map(ToString::to_string).collect(),
            udp_limit: inferred.udp_limit,
            is_udp_limit_shown: inferred.is_udp_limit_shown,
            unexplained_share: inferred.unexplained_share,
            mix,
        }
    }
}
