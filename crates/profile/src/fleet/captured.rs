//! Which machines a Profile is of, and what each one's captures hold.

use std::collections::{BTreeSet, HashMap};

use super::identity::machines;
use super::pairing::Pairings;
use super::servers::ServerTraffic;
use super::{BriefLoss, CapturedResolver, Identity, Losses, Pairing, ResolverTraffic};
use crate::{
    Counter, Kind, Metric, PerLeg, Profile, QueryFeature, Resolver, Thousandths, Workload,
};

impl Profile {
    /// Says that all of this traffic is one capture of one server, and what that was found to lack.
    pub fn set_server(&mut self, identity: Identity, losses: Losses) {
        if self.timeline.buckets().next().is_some() {
            let pairings = Pairings::of(self.pairing(), &losses, &self.timeline);
            self.fleet.servers = [(identity, ServerTraffic::of(&self.timeline, pairings))].into();
        }
    }

    /// How all of the traffic pairs up.
    pub fn pairing(&self) -> PerLeg<Pairing> {
        let totals = self.timeline.totals();
        let mut legs = PerLeg::from_fn(|leg| Pairing {
            queries: totals[Counter::On(leg, Metric::Queries)],
            responses: totals[Counter::On(leg, Metric::Responses)],
            ..Pairing::default()
        });
        for (layout, tally) in self.layouts.iter() {
            let leg = &mut legs[layout.head.leg];
            if layout.head.kind == Kind::TransferPart {
                leg.responses = leg.responses.saturating_sub(tally.count);
            } else if layout.head.own_query {
                leg.own_exchanges += tally.count;
            }
        }
        PerLeg::from_fn(|leg| {
            let answered = legs[leg].queries.saturating_sub(self.legs[leg].unanswered);
            Pairing { pairs: answered.min(legs[leg].responses), ..legs[leg] }
        })
    }

    /// The same for each server in two parts: the captures that look sampled, and the others.
    pub fn pairings_of_parts(&self) -> Vec<[PerLeg<Pairing>; 2]> {
        let servers = self.fleet.machines().into_iter().map(|server| server.traffic.pairings);
        servers.map(|it| [it.thin, it.others]).collect()
    }

    /// What the taps lost in single seconds.
    pub fn brief_loss(&self) -> BriefLoss {
        let mut sum = BriefLoss::default();
        self.fleet.servers.values().for_each(|server| sum.merge(server.pairings.brief_loss));
        sum
    }

    /// The resolvers that the traffic is of, the busiest first.
    pub fn resolvers(&self) -> Vec<CapturedResolver> {
        let servers = self.fleet.servers(&self.timeline);
        let mut seconds_of = HashMap::new();
        for server in servers.iter().filter(|_| servers.len() > 1) {
            let keys = server.identities.iter().flat_map(|identity| identity.keys());
            seconds_of.extend(keys.map(|key| (key, server.traffic.seconds())));
        }
        let all_seconds = self.timeline.seconds();
        let rows = Vec::from_iter(&self.fleet.resolvers);
        let mut resolvers = Vec::new();
        for indices in machines(rows.iter().map(|row| &row.0.identity)) {
            let rows = Vec::from_iter(indices.into_iter().map(|index| rows[index]));
            let mut keys = rows.iter().flat_map(|row| row.0.identity.keys());
            let seconds = keys.find_map(|key| seconds_of.get(&key).copied()).unwrap_or(all_seconds);
            let addresses = rows.iter().flat_map(|row| row.0.identity.keys());
            let addresses = Vec::from_iter(addresses.map(|(_, hash)| hash));
            let programs = BTreeSet::from_iter(rows.iter().filter_map(|row| row.0.software));
            let programs = Vec::from_iter(programs);
            let mut parts = vec![ResolverTraffic::default(); programs.len().max(1)];
            for (key, traffic) in rows {
                let index = programs.iter().position(|&it| Some(it) == key.software);
                parts[index.unwrap_or(0)].merge(traffic);
            }
            let captured = |traffic| CapturedResolver {
                traffic,
                seconds,
                is_from_version_1: false,
                addresses: addresses.clone(),
            };
            resolvers.extend(parts.into_iter().map(captured));
        }
        resolvers
            .sort_by_key(|it| std::cmp::Reverse(it.traffic.features.get(QueryFeature::Exchanges)));
        let rest = self.work_of_version_1(&resolvers);
        resolvers.extend(rest.map(|traffic| CapturedResolver {
            traffic,
            seconds: all_seconds,
            is_from_version_1: true,
            addresses: Vec::new(),
        }));
        resolvers
    }

    /// The verifications and exchanges that no row accounts for.
    fn work_of_version_1(&self, known: &[CapturedResolver]) -> Option<ResolverTraffic> {
        let mut work = self.verifications.total();
        known.iter().for_each(|it| work -= it.traffic.work);
        let is_alone = known.is_empty() && self.has_resolver() && self.server_count().is_none();
        if work == Workload::default() && !is_alone {
            return None;
        }
        let own = self.layouts.iter().filter(|row| row.0.head.own_query).map(|row| row.1.count);
        let counted = known.iter().map(|it| it.traffic.features.get(QueryFeature::Exchanges));
        let exchanges = counted.fold(own.sum(), u64::saturating_sub);
        let peak = |resolver| {
            let counter = Counter::Verifications(resolver);
            Thousandths(self.timeline.buckets().map(|it| it.max()[counter]).max().unwrap_or(0))
        };
        let features = [(QueryFeature::Exchanges, exchanges)].into_iter().collect();
        Some(ResolverTraffic { features, work, peaks: Resolver::ALL.map(peak) })
    }
}
