//! What today's traffic shows, and what the models make of it. All plans start from this.

use std::time::Duration;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Counter, Delivery, Leg, PerLeg, Profile, Service};

use super::cache::CacheModel;
use super::cold_start::ColdStartModel;
use super::connections::Figures;
use super::incoming::Clients;
use super::latency::LatencyModel;
use super::machines::{LimitBasis, Machines};
use super::outgoing::{Replays, Workload};
use super::packets::PacketModel;
use super::runs::{Outcomes, Runs};
use super::{failures, habits};
use crate::size::LegLayouts;
use crate::{Coverage, LegForecast, ServerRules, Settings, SizeModel, ratio};

/// A resolver that is seen to cope can bear at least this multiple of its traffic.
const LEAST_ROOM: f64 = 1.1;

/// No limit held the connections down if a replay without one has at most this multiple of them open.
const UNHINDERED: f64 = 1.25;

/// A resolver copes today if a smaller share of its lookups, and of its retries, fails.
const HEALTHY: f64 = 0.05;

pub(super) struct Evidence<'a> {
    pub service: &'a Service,
    pub runs: Runs<'a>,
    /// How long the resolver leaves a connection idle, if that is not its software's default.
    pub learned_idle: Option<Duration>,
    /// How much more traffic the resolver is seen to bear than the replay allows it.
    pub leeway: f64,
    /// Whether its limit is above the default and was not reached, so that it may be any higher.
    pub has_spare_slots: bool,
    pub has_collapsed: bool,
    pub outcomes: Vec<Outcomes>,
    pub replays: Replays,
    pub clients: PerLeg<Clients>,
    /// Today's connections, as the model gives them and as they were measured.
    pub figures: PerLeg<(Figures, Option<Figures>)>,
    pub packets: PerLeg<PacketModel>,
    pub cache: Option<CacheModel>,
    pub latency: Option<LatencyModel<'a>>,
    pub cold_start: Option<ColdStartModel<'a>>,
}

/// The samples of a Profile, ready to be replayed. This needs no sizes of messages, and so is done
/// beside them.
pub(crate) struct Samples<'a> {
    service: &'a Service,
    runs: Runs<'a>,
    outcomes: Vec<Outcomes>,
    cache: Option<CacheModel>,
}

impl<'a> Samples<'a> {
    /// None if the Profile lacks them for some of its traffic.
    pub fn new(
        (profile, settings, coverage): (&'a Profile, &Settings, Coverage),
        machines: &Machines,
        servers: ServerRules<'a>,
    ) -> Option<Self> {
        let (service, runs) = (profile.whole_service()?, Runs::new(profile, machines, &servers));
        let (outcomes, _) =
            runs.outcomes(&mut SizeModel::new(&Plan::Current, settings.scope, None, servers), None);
        let totals = profile.timeline.totals();
        let lookups = totals[Counter::CacheHits].saturating_add(totals[Counter::CacheMisses]);
        let hits = ratio(totals[Counter::CacheHits], lookups).map(|share| (share, lookups as f64));
        let cache = has_both_legs(profile, coverage, machines)
            .then(|| CacheModel::new(&service.requests, machines, hits));
        Some(Self { service, runs, outcomes, cache: cache.flatten() })
    }
}

impl<'a> Evidence<'a> {
    pub fn new(
        (profile, coverage): (&'a Profile, Coverage),
        Samples { service, runs, outcomes, cache }: Samples<'a>,
        machines: &mut Machines,
        upstream: &'a LegLayouts<'a>,
        today: &PerLeg<LegForecast>,
    ) -> Self {
        let sample = coverage.factor();
        let (transport, is_whole) = (&service.transport, coverage.shows_cache_hits());
        let troubles = troubles(profile, &today.upstream);
        let is_healthy = is_whole && troubles == [false; 2];
        let learned_idle = machines
            .asks_upstream
            .then(|| habits::learn(machines, &runs, &outcomes, &transport.upstream, is_healthy));
        let (workloads, room) =
            (Workload::of_all(&runs, &outcomes, machines), machines.resolvers[0].outgoing);
        let breaks_at = Workload::breaks_at(&workloads)
            .filter(|_| is_healthy && room.basis != LimitBasis::Stated);
        let replay = |has_limits| Replays::new(&runs, &workloads, sample, has_limits);
        let most_open = UNHINDERED * transport.upstream.peak_open as f64;
        let unlimited = (room.basis == LimitBasis::AtLeast).then(|| replay(false));
        let unlimited = unlimited
            .filter(|it| transport.upstream.segments == 0 || it.figures.peak_open <= most_open);
        let has_spare_slots = unlimited.is_some();
        let replays = unlimited.unwrap_or_else(|| replay(breaks_at.is_none_or(|it| it > 1.0)));

        let together = runs.resolvers_together();
        machines.server.incoming.allow(if machines.asks_upstream {
            0
        } else {
            transport.upstream.peak_established
        });
        let seen = transport.client.peak_established.div_ceil(together as u64);
        machines.resolvers.iter_mut().for_each(|machine| machine.incoming.allow(seen));
        let clients = PerLeg::from_fn(|leg| {
            let (exchanges, count) = (
                today[leg].wire.tcp_exchanges / sample,
                if leg == Leg::Client { together } else { 1 },
            );
            Clients::new(leg, &transport[leg], exchanges as u64, machines.on(leg), count)
        });
        let figures = PerLeg::from_fn(|leg| {
            let model = match leg == Leg::Upstream && machines.asks_upstream {
                true => replays.figures,
                false => clients[leg].figures(&runs, &outcomes, &today[leg], sample),
            };
            (model, Figures::measured(&transport[leg], model.opened > 0.0, sample))
        });
        let room = &mut machines.server.incoming;
        if coverage.is_inferred && room.basis != LimitBasis::Stated {
            // Statistics may be of any number of machines, which together bear today's traffic.
            let open = figures.upstream.0.peak_open * LEAST_ROOM / f64::from(room.threads);
            room.each = room.each.map(|each| each.max(open.ceil() as u32));
            room.setting = room.setting.filter(|_| !machines.server.is_guessed);
            room.basis = LimitBasis::AtLeast;
        }
        let packets = PerLeg::from_fn(|leg| {
            let (model, measured) = figures[leg];
            let unanswered = if sample == 1.0 { profile.legs[leg].unanswered } else { 0 };
            PacketModel::new(
                &today[leg].wire,
                measured.unwrap_or(model).opened,
                measured.map(|_| &transport[leg]),
                unanswered,
            )
        });
        Self {
            service,
            learned_idle: learned_idle.flatten(),
            leeway: breaks_at.map_or(1.0, |growth| (LEAST_ROOM / growth).max(1.0)),
            has_spare_slots,
            has_collapsed: is_whole && troubles == [true; 2],
            replays,
            clients,
            figures,
            packets,
            cache,
            latency: LatencyModel::new(&service.lookups, &runs).filter(|_| is_whole),
            cold_start: has_both_legs(profile, coverage, machines)
                .then(|| ColdStartModel::new(profile, upstream, &runs))
                .flatten(),
            outcomes,
            runs,
        }
    }
}

/// The cache and a start both follow from the clients' lookups and the exchanges upstream.
fn has_both_legs(profile: &Profile, coverage: Coverage, machines: &Machines) -> bool {
    coverage.shows_cache_hits() && machines.asks_upstream && !profile.lacks_records()
}

/// A collapsed resolver leaves most truncated replies without a retry, and its clients get SERVFAIL.
/// Returns whether the capture shows each of these.
fn troubles(profile: &Profile, upstream: &LegForecast) -> [bool; 2] {
    let own = profile.layouts.iter().filter(|row| row.0.head.own_query);
    let unretried =
        own.filter(|row| row.0.head.delivery == Delivery::Truncated).map(|row| row.1.count);
    let unretried =
        ratio(unretried.sum(), upstream.exchanges).filter(|_| upstream.wire.tcp_exchanges > 0.0);
    [unretried, failures::measured(profile, Leg::Client)].map(|share| share >= Some(HEALTHY))
}
