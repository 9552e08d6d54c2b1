//! Joins the stretches of a trace into unbroken runs, which can be replayed.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use dnsgauge_profile::{
    Content, Counter, Delivery, Kind, Layout, Leg, Level, Metric, Micros, PerLeg, Profile, Stretch,
    Timestamp, TracedLookup, TracedServer, ZoneId,
};
use dnsgauge_software::{Configuration, Limits, Program};
use dnsgauge_statistics::median;
use foldhash::HashMap;
use rayon::prelude::*;

use super::Machines;
use super::cuts::{self, Cut, Pauses};
use super::outgoing::KnownDraws;
use super::reusable::AnyShare;
use crate::size::Explained;
use crate::{Outcome, ServerRules, SizeModel, ratio};

/// A stretch continues a run that ended this shortly before it, as a rotated file does.
const MAX_PAUSE: Duration = Duration::from_secs(1);

/// The round trip to a server where the capture shows none at all, in seconds.
pub(super) const ASSUMED_ROUND_TRIP: f64 = 0.03;

/// A larger share of unanswered queries is the work of rate limits or outages, and not of loss.
const MAX_LOSS: f64 = 0.05;

/// Exchanges whose zone is not known adopt a plan in so many turns.
const TURNS: usize = 64;

/// Spreads indexes evenly from 0 to 1, as the multiples of the golden ratio do, so that a share of
/// them can be picked without chance.
pub(crate) fn spread(index: usize) -> f64 {
    (index as f64 * 0.618_033_988_749_895 + 0.5).fract()
}

/// One exchange of a run. Times are in seconds.
#[derive(Clone, Copy)]
pub(super) struct Step<'a> {
    pub layout: &'a Layout,
    /// These repeat its layout, which every replay would otherwise have to fetch from memory.
    pub leg: Leg,
    pub kind: Kind,
    pub is_outgoing: bool,
    pub is_signed: bool,
    /// For a fetch of keys, the level of their zone.
    pub keys_of: Option<Level>,
    /// The index of its [`Shape`] among those of the run.
    pub shape: usize,
    /// When it was asked, from the start of the run.
    pub asked: f64,
    /// The time to its first response, and from there to the response to its retry.
    pub first_try: f64,
    pub retry: f64,
    pub server: usize,
    /// The index of its resolver in [`Run::resolvers`].
    pub resolver: usize,
    pub after: Option<usize>,
    /// If it may continue a chain from before its stretch, how long that chain is taken to have run.
    pub hidden_age: Option<f32>,
    /// Whether it belongs to the trace's random sample.
    pub is_sampled: bool,
}

impl Step<'_> {
    pub fn fetches_signed_answer(&self) -> bool {
        self.is_outgoing && self.is_signed && matches!(self.kind, Kind::Positive | Kind::Negative)
    }

    pub fn refers_to_unsigned_zone(&self) -> bool {
        self.kind == Kind::Referral && self.layout.rrsets.iter().all(|it| it.content != Content::Ds)
    }
}

/// What the exchanges that every plan treats alike have in common.
#[derive(Clone, Copy, Eq, Hash, PartialEq)]
struct Shape {
    /// The index of their layout among those of the run.
    layout: usize,
    zone: Option<ZoneId>,
    turn: usize,
}

/// A server of a run.
#[derive(Clone, Copy)]
pub(super) struct Peer {
    pub traced: TracedServer,
    /// The shortest that it took to respond.
    pub round_trip: f64,
    /// How long it leaves a connection idle, if its software is known.
    pub idle: f64,
}

impl Peer {
    /// The round trip at the time of an exchange. One that took far longer than the shortest waited
    /// for the server itself, as for a forwarder's own lookup, which its retry does not repeat.
    pub fn round_trip_at(&self, step: &Step<'_>) -> f64 {
        step.first_try.clamp(self.round_trip, 1.5 * self.round_trip + 0.005)
    }
}

/// Stretches of one capture that follow each other.
pub(super) struct Run<'a> {
    pub start: Timestamp,
    end: Timestamp,
    /// Whether nothing was captured before it.
    pub is_first: bool,
    addresses: &'a [u32],
    /// The index in [`Machines::resolvers`] of each of its resolvers. There is always one.
    pub resolvers: Vec<usize>,
    pub servers: Vec<Peer>,
    by_key: HashMap<u32, usize>,
    layouts: Vec<Explained<'a>>,
    shapes: Vec<Shape>,
    pub steps: Vec<Step<'a>>,
    /// The first step of each stretch that has no links to the one before.
    seams: Vec<usize>,
    pub pauses: Pauses,
    /// The lookups of the random sample, each with the index that its chain counts from.
    pub lookups: Vec<(&'a TracedLookup, usize)>,
}

/// The outcome of each shape of a run under one plan. The expected and the worst are shared if equal.
pub(super) type Outcomes = Arc<Vec<Outcome>>;

/// The expected and the worst outcome of each layout of a run, for a zone that has changed and for one
/// that waits.
pub(super) type OutcomesOfLayouts = Vec<[OnceLock<(Outcome, Outcome)>; 2]>;

/// All runs of a trace.
pub(super) struct Runs<'a> {
    pub all: Vec<Run<'a>>,
    /// How many exchanges of each leg one of the random sample stands for.
    pub weight: PerLeg<f64>,
    /// Whether the round trips to servers are assumed.
    pub lacks_round_trips: bool,
    /// The share of round trips to servers that lose a packet.
    pub loss: f64,
    pub known_draws: KnownDraws,
}

impl<'a> Runs<'a> {
    pub fn new(profile: &'a Profile, machines: &Machines, rules: &ServerRules<'_>) -> Self {
        let trace = &profile.service.trace;
        let mut all: Vec<Run<'a>> = Vec::new();
        for (stretch, is_sampled) in trace.stretches() {
            let continues = |run: &Run<'_>| {
                run.addresses == stretch.resolvers
                    && (run.end..=run.end.after(MAX_PAUSE)).contains(&stretch.start)
            };
            let index = all.iter().position(continues).unwrap_or_else(|| {
                all.push(Run::at(stretch, machines));
                all.len() - 1
            });
            all[index].extend(stretch, is_sampled, rules);
        }
        let peers = || all.iter().flat_map(|run| run.outgoing().map(|it| run.servers[it.server]));
        let mut known = Vec::from_iter(peers().map(|it| it.round_trip).filter(|it| it.is_finite()));
        known.sort_unstable_by(f64::total_cmp);
        let lacks_round_trips = known.is_empty() && peers().next().is_some();
        let usual = median(&known).unwrap_or(ASSUMED_ROUND_TRIP);
        for peer in all.iter_mut().flat_map(|run| &mut run.servers) {
            peer.round_trip = Some(peer.round_trip).filter(|it| it.is_finite()).unwrap_or(usual);
        }
        let weight = PerLeg::from_fn(|leg| {
            let steps = all.iter().flat_map(|run| &run.steps);
            let sampled = steps.filter(|it| it.is_sampled && it.leg == leg).count();
            trace.exchanges[leg] as f64 / sampled.max(1) as f64
        });
        for run in &mut all {
            run.find_idle_times(rules);
            run.pauses = cuts::mend(&mut run.steps, &run.seams, &run.servers);
        }
        let queries = profile.timeline.totals()[Counter::On(Leg::Upstream, Metric::Queries)];
        let loss = ratio(profile.service.transport.upstream.lost_queries, queries).unwrap_or(0.0);
        Self {
            all,
            weight,
            lacks_round_trips,
            loss: loss.min(MAX_LOSS),
            known_draws: KnownDraws::default(),
        }
    }

    /// The most resolvers that were captured together.
    pub fn resolvers_together(&self) -> usize {
        self.all.iter().map(|run| run.resolvers.len()).max().unwrap_or(1)
    }

    /// The expected outcomes in each run, and the worst that the servers' rules allow.
    pub fn outcomes(
        &self,
        model: &mut SizeModel<'_>,
        any_share: Option<&AnyShare>,
    ) -> (Vec<Outcomes>, Vec<Outcomes>) {
        let unknown = |run: &Run<'_>| vec![Default::default(); run.layouts.len()];
        let of_all = || self.all.iter().map(unknown).collect();
        let shared = any_share.map(|it| it.outcomes.get_or_init(of_all));
        let of_run = |(place, run): (usize, &Run<'_>)| {
            // Unless they are shared, only one run's are in memory at a time.
            let known = shared.map_or_else(|| Cow::Owned(unknown(run)), |it| Cow::from(&it[place]));
            let of_shape = |&Shape { layout: index, zone, turn }| {
                let exchange = &run.layouts[index];
                let waits = model.reach.waits(exchange.layout, zone, turn);
                *known[index][usize::from(waits)]
                    .get_or_init(|| model.for_zone(waits).expected_and_worst(exchange))
            };
            let (expected, worst): (Vec<_>, Vec<_>) = run.shapes.iter().map(of_shape).unzip();
            let expected = Arc::new(expected);
            (expected.clone(), if worst == *expected { expected } else { Arc::new(worst) })
        };
        self.all.iter().enumerate().map(of_run).unzip()
    }
}

impl<'a> Run<'a> {
    /// Its length in seconds. A lone exchange has no rate, so it counts as a second.
    pub fn seconds(&self) -> f64 {
        let seconds = self.start.distance(self.end).as_secs_f64() + self.pauses.within;
        if self.steps.len() < 100 { seconds.max(1.0) } else { seconds.max(1e-3) }
    }

    /// The round trip that a step saves if it no longer tries UDP first.
    pub fn skipped_try(&self, step: &Step<'_>, outcome: &Outcome) -> f64 {
        let skips = outcome.udp.is_none() && outcome.tcp.is_some();
        if skips { self.servers[step.server].round_trip_at(step).min(step.first_try) } else { 0.0 }
    }

    /// The exchanges in which a captured resolver asked.
    pub fn outgoing(&self) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(|step| step.is_outgoing)
    }

    /// The exchanges of a leg in which the captured machine was asked.
    pub fn incoming(&self, leg: Leg) -> impl Iterator<Item = &Step<'a>> {
        self.steps.iter().filter(move |it| it.leg == leg && !it.is_outgoing)
    }

    /// Each server is taken to run with its software's default.
    fn find_idle_times(&mut self, rules: &ServerRules<'_>) {
        let idle = |it| Limits::of(it, None, &Configuration::default()).incoming_idle.value;
        let known = Program::SERVERS.map(|it| (Some(it), idle(it).as_secs_f64()));
        let mut is_done = vec![false; self.servers.len()];
        for step in self.steps.iter().filter(|it| it.is_outgoing && it.layout.is_dnssec()) {
            if !std::mem::replace(&mut is_done[step.server], true) {
                let program = rules.program(&step.layout.head);
                self.servers[step.server].idle =
                    known.iter().find(|it| it.0 == program).map_or(f64::INFINITY, |it| it.1);
            }
        }
    }

    fn at(first: &'a Stretch, machines: &Machines) -> Self {
        let mut resolvers =
            Vec::from_iter(first.resolvers.iter().map(|&it| machines.resolver_at(it)));
        resolvers.resize(resolvers.len().max(1), 0);
        let (servers, by_key, layouts, steps, lookups) = Default::default();
        let (start, end, is_first, addresses) =
            (first.start, first.end, first.is_first, &first.resolvers);
        Self {
            start,
            end,
            is_first,
            addresses,
            resolvers,
            servers,
            by_key,
            layouts,
            shapes: Vec::new(),
            steps,
            seams: Vec::new(),
            pauses: Pauses::default(),
            lookups,
        }
    }

    fn extend(&mut self, stretch: &'a Stretch, is_sampled: bool, rules: &ServerRules<'_>) {
        let offset = self.start.distance(stretch.start).as_secs_f64();
        let (first_step, first_layout) = (self.steps.len(), self.layouts.len());
        let servers = Vec::from_iter(stretch.servers.iter().map(|&traced| {
            let index = *self.by_key.entry(traced.key).or_insert_with(|| {
                self.servers.push(Peer { traced, round_trip: f64::INFINITY, idle: f64::INFINITY });
                self.servers.len() - 1
            });
            // What is known later counts.
            self.servers[index].traced.refuses_tcp = traced.refuses_tcp;
            index
        }));
        let mut shapes = HashMap::default();
        self.steps.reserve_exact(stretch.exchanges.len());
        let cut = Cut::at_start_of(stretch);
        let is_seamless = first_step > 0 && !stretch.is_first && stretch.start == self.end;
        self.seams.extend((!is_seamless).then_some(first_step));
        for exchange in &stretch.exchanges {
            let (layout, server) = (
                &stretch.layouts[usize::from(exchange.layout)],
                servers[usize::from(exchange.server)],
            );
            let first_try = exchange.round_trip.map(Micros::seconds);
            let peer = &mut self.servers[server];
            peer.round_trip = peer.round_trip.min(first_try.unwrap_or(f64::INFINITY));
            let first_try = first_try.unwrap_or(0.0);
            let is_tcp = layout.head.delivery == Delivery::Tcp;
            // A DS RRset also follows the child zone, which the trace does not name.
            let is_named = exchange.zone.is_some()
                && layout.rrsets.iter().all(|set| set.content != Content::Ds);
            let turn = if is_named || !layout.is_dnssec() { 0 } else { self.steps.len() % TURNS };
            let shape = Shape {
                layout: first_layout + usize::from(exchange.layout),
                zone: exchange.zone,
                turn,
            };
            let shape = *shapes.entry(shape).or_insert_with(|| {
                self.shapes.push(shape);
                self.shapes.len() - 1
            });
            let keys = layout.rrsets.first().filter(|_| layout.head.kind == Kind::Dnskey);
            let is_cut = !is_seamless && layout.head.own_query && cut.may_hide_cause_of(exchange);
            self.steps.push(Step {
                layout,
                leg: layout.head.leg,
                kind: layout.head.kind,
                is_outgoing: layout.head.own_query,
                is_signed: layout.signatures() > 0,
                keys_of: keys.map(|set| set.signer.level),
                shape,
                asked: offset + cut.asked(exchange),
                first_try: if is_tcp { 0.0 } else { first_try },
                retry: if is_tcp { first_try } else { exchange.retry.seconds() },
                server,
                resolver: exchange.resolver.into(),
                after: exchange.after.map(|after| first_step + usize::from(after)),
                hidden_age: is_cut.then_some(0.0),
                is_sampled,
            });
        }
        for &(later, back) in stretch.continued.iter().filter(|_| is_seamless) {
            let earlier = first_step.checked_sub(back.get().into());
            self.steps[first_step + usize::from(later)].after = earlier;
        }
        self.layouts.par_extend(stretch.layouts.par_iter().map(|it| Explained::new(it, rules)));
        self.lookups
            .extend(stretch.lookups.iter().filter(|_| is_sampled).map(|it| (it, first_step)));
        self.end = stretch.end;
    }
}
