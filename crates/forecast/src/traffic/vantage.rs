//! Where a capture was taken.

use dnsgauge_profile::{Counter, Indicator, Leg, Metric, Profile, QueryFeature};
use dnsgauge_software::Recognition;
use serde::Serialize;

/// A leg with no more than one message in this many is stray traffic, such as a server's own lookups.
const STRAY_ONE_IN: u64 = 100;

/// Whose traffic a capture holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Vantage {
    /// Resolvers, of which at least one asks authoritative servers.
    Resolver,
    /// Resolvers that all pass their queries on to another.
    Forwarder,
    /// Authoritative servers.
    Authoritative,
    /// Stubs and their resolver, without its own queries.
    Clients,
    /// More than one of these.
    Mixed,
}

impl Vantage {
    pub(crate) fn of(profile: &Profile) -> Self {
        let totals = profile.timeline.totals();
        let on = |leg, metric| totals[Counter::On(leg, metric)];
        let [upstream, client] = [Leg::Upstream, Leg::Client]
            .map(|leg| on(leg, Metric::Queries) + on(leg, Metric::Responses));
        let resolvers = profile.resolvers();
        let features = || resolvers.iter().map(|it| &it.traffic.features);
        let own = features().map(|it| it.get(QueryFeature::Exchanges)).fold(0, u64::saturating_add);
        let is_mixed = profile.verifications.indicators.get(Indicator::MixedCaptures) > 0
            || own < on(Leg::Upstream, Metric::Exchanges) / 2;
        if resolvers.is_empty() || own == 0 {
            match on(Leg::Upstream, Metric::Responses) {
                _ if client <= upstream / STRAY_ONE_IN => Self::Authoritative,
                _ if upstream <= client / STRAY_ONE_IN => Self::Clients,
                // Answers to clients and queries to servers are what a resolver sends.
                0 => Self::Resolver,
                _ => Self::Mixed,
            }
        } else if is_mixed {
            Self::Mixed
        } else if features().all(|it| Recognition::of(it).is_forwarder) {
            Self::Forwarder
        } else {
            Self::Resolver
        }
    }
}
