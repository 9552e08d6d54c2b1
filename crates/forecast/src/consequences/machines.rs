//! The software of the captured machines, and the limits that they run with.
//!
//! What the user states comes first, then what the capture shows, and then the software's default.

use std::time::Duration;

use dnsgauge_profile::{Bytes, Leg, Profile, QueryFeature};
use dnsgauge_software::{Change, Costs, Limits, Program, Recognition, Slots, Version};
use serde::Serialize;

use crate::{Persistence, ServerGroup, Settings, Vantage};

/// Of the software that a capture leaves open, the first in these lists fares worst.
const WORST_RESOLVERS: [Program; 4] =
    [Program::Unbound, Program::Bind, Program::PdnsRecursor, Program::KnotResolver];
const WORST_SERVERS: [Program; 4] = [Program::Pdns, Program::Nsd, Program::Bind, Program::KnotDns];

/// How a limit is known.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum LimitBasis {
    /// The user stated it.
    Stated,
    /// It is the software's default.
    Default,
    /// The capture shows about this value.
    Inferred,
    /// The capture shows that the default does not apply, and that the limit is at least this.
    AtLeast,
}

/// A limit that the forecasts go by.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct LimitInUse {
    /// Whose it is.
    pub software: Program,
    /// The software's own name for it.
    pub setting: &'static str,
    /// Its value, as a count or in bytes.
    pub value: u64,
    /// How that is known.
    pub basis: LimitBasis,
}

/// The room for TCP connections in one direction.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Room {
    /// The value of the setting, if there is a limit.
    pub each: Option<u32>,
    /// How many threads have that many.
    pub threads: u32,
    pub setting: Option<&'static str>,
    pub basis: LimitBasis,
}

/// One resolver, or an authoritative server.
#[derive(Clone, Debug)]
pub(crate) struct Machine {
    pub limits: Limits,
    /// Its costs when it is loaded, and when it is never idle.
    pub costs: [&'static Costs; 2],
    pub version: Option<Version>,
    pub threads: u32,
    pub incoming: Room,
    pub outgoing: Room,
    /// Whether it was taken for the worst of several programs.
    pub is_guessed: bool,
    addresses: Vec<u32>,
    exchanges: u64,
}

/// All that a capture may be of.
#[derive(Clone, Debug)]
pub(crate) struct Machines {
    /// The busiest first. There is always one.
    pub resolvers: Vec<Machine>,
    pub server: Machine,
    /// Whether the upstream leg is that of resolvers asking, and not of a server being asked.
    pub asks_upstream: bool,
    /// The resolvers' connections to servers, if they are not their software's own.
    pub persistence: Option<Persistence>,
}

/// The programs that the user's configuration may be of.
pub(crate) fn candidate_programs(
    profile: &Profile,
    settings: &Settings,
    groups: &[ServerGroup],
) -> Vec<Program> {
    let vantage = Vantage::of(profile);
    let mut programs = Vec::new();
    if vantage != Vantage::Authoritative {
        programs
            .extend(resolver_candidates(profile, settings, groups).into_iter().flat_map(|it| it.0));
    }
    if matches!(vantage, Vantage::Authoritative | Vantage::Mixed) {
        let named = named_on(Leg::Upstream, groups);
        let stated = settings.server.and_then(|it| Program::of_server(it.server));
        programs.extend(
            stated.map_or(if named.is_empty() { Program::SERVERS.into() } else { named }, |it| {
                vec![it]
            }),
        );
    }
    programs.sort_unstable();
    programs.dedup();
    programs
}

/// The programs that each resolver may be, with its addresses and its exchanges.
fn resolver_candidates(
    profile: &Profile,
    settings: &Settings,
    groups: &[ServerGroup],
) -> Vec<(Vec<Program>, Vec<u32>, u64)> {
    let stated = settings.resolver.map(|it| vec![Program::of_resolver(it)]);
    let mut rows = Vec::from_iter(profile.resolvers().into_iter().map(|it| {
        let recognised = Recognition::of(&it.traffic.features).candidates;
        let recognised = recognised.into_iter().map(Program::of_resolver).collect();
        let exchanges = it.traffic.features.get(QueryFeature::Exchanges);
        (stated.clone().unwrap_or(recognised), it.addresses, exchanges)
    }));
    if rows.is_empty() {
        let named = Some(named_on(Leg::Client, groups)).filter(|it| !it.is_empty());
        rows.push((stated.or(named).unwrap_or(Program::RESOLVERS.into()), Vec::new(), 1));
    }
    rows
}

/// The known programs that the busiest servers of a leg may be.
fn named_on(leg: Leg, groups: &[ServerGroup]) -> Vec<Program> {
    let busiest = groups.iter().find(|group| group.leg == leg);
    busiest.map(ServerGroup::programs).unwrap_or_default()
}

impl Machines {
    pub fn new(profile: &Profile, settings: &Settings, groups: &[ServerGroup]) -> Self {
        let resolvers = resolver_candidates(profile, settings, groups).into_iter();
        let resolvers = resolvers.map(|(programs, addresses, exchanges)| Machine {
            addresses,
            exchanges,
            ..Machine::new(&programs, true, settings)
        });
        let stated = settings.server.and_then(|it| Program::of_server(it.server));
        let mut named = stated.map_or_else(|| named_on(Leg::Upstream, groups), |it| vec![it]);
        if profile.server_count() > Some(1) {
            // A trace does not say whose stretch is whose, so the strictest limits hold for all.
            let others =
                groups.iter().filter(|it| it.leg == Leg::Upstream && it.software.is_some());
            named.extend(others.flat_map(ServerGroup::programs));
            named.sort_unstable();
            named.dedup();
        }
        let mut server = Machine::new(
            if named.is_empty() { &Program::SERVERS } else { &named },
            false,
            settings,
        );
        if named.is_empty() && server.is_guessed {
            // It is none of the known programs, whose lowest default is then only a floor.
            server.incoming = Room { setting: None, basis: LimitBasis::AtLeast, ..server.incoming };
        }
        let count = |own: bool| -> u64 {
            let upstream = profile.layouts.iter().filter(|row| row.0.head.leg == Leg::Upstream);
            upstream.filter(|row| row.0.head.own_query == own).map(|row| row.1.count).sum()
        };
        Self {
            resolvers: resolvers.collect(),
            server,
            asks_upstream: count(true) > count(false),
            persistence: None,
        }
    }

    /// Changes a limit of every machine that runs a program.
    pub fn change(&mut self, program: Program, change: Change) {
        let machines = self.resolvers.iter_mut().chain([&mut self.server]);
        for machine in machines.filter(|it| it.limits.program == program) {
            machine.limits.change(change);
            machine.threads = machine.limits.threads.value.unwrap_or(machine.threads);
            let Limits { incoming, outgoing, .. } = machine.limits;
            for (room, slots) in
                [(&mut machine.incoming, incoming), (&mut machine.outgoing, outgoing)]
            {
                room.threads = if slots.is_per_thread { machine.threads } else { 1 };
                if slots.count.is_stated {
                    (room.each, room.basis) = (slots.count.value, LimitBasis::Stated);
                }
            }
        }
    }

    /// Gives the resolvers as many slots for asking servers as they can use.
    pub fn lift_outgoing(&mut self) {
        self.resolvers.iter_mut().for_each(|machine| machine.outgoing.each = None);
    }

    /// The share of the exchanges that the busiest resolver makes, if there are several.
    pub fn busiest_share(&self) -> Option<f64> {
        let exchanges = self.resolvers.iter().map(|it| it.exchanges.max(1) as f64);
        let share = exchanges.clone().fold(0.0, f64::max) / exchanges.sum::<f64>();
        (self.resolvers.len() > 1).then_some(share)
    }

    /// The share of the exchanges that resolvers with a limit on outgoing connections make.
    pub fn share_that_can_collapse(&self) -> f64 {
        let exchanges = |it: &Machine| it.exchanges.max(1) as f64;
        let limited = self.resolvers.iter().filter(|it| it.outgoing.each.is_some());
        limited.map(exchanges).sum::<f64>() / self.resolvers.iter().map(exchanges).sum::<f64>()
    }

    /// The index of the resolver that has an address. The busiest stands for unknown ones.
    pub fn resolver_at(&self, address: u32) -> usize {
        self.resolvers.iter().position(|it| it.addresses.contains(&address)).unwrap_or(0)
    }

    /// The machine whose limits apply on a leg, or the busiest of them.
    pub fn on(&self, leg: Leg) -> &Machine {
        if leg == Leg::Upstream && !self.asks_upstream { &self.server } else { &self.resolvers[0] }
    }

    /// The UDP limit that the configuration states, unless a resolver already asks with it.
    pub fn stated_udp_limit(&self, profile: &Profile) -> Option<Bytes> {
        let limits = &self.on(Leg::Upstream).limits;
        let today =
            profile.legs.upstream.edns_sizes.iter().max_by_key(|it| it.1).map(|it| it.0.into());
        let stated = match self.asks_upstream {
            true => limits.udp_limit.value.filter(|&size| Some(size) != today),
            false => limits.response_udp_limit.value,
        };
        stated.map(|size| Bytes(size).clamp(Bytes::CLASSIC_UDP, Bytes::MAX_MESSAGE))
    }

    /// A cost on a leg in seconds. `saturation` goes from 0 for a loaded core to 1 for a full one. For
    /// several resolvers, it is the mean by their exchanges.
    pub fn cost(&self, leg: Leg, saturation: f64, of: fn(&Costs) -> Duration) -> f64 {
        let of = |[loaded, saturated]: [&Costs; 2]| {
            of(loaded).as_secs_f64() * (1.0 - saturation) + of(saturated).as_secs_f64() * saturation
        };
        if leg == Leg::Upstream && !self.asks_upstream {
            return of(self.server.costs);
        }
        let weight = |it: &Machine| it.exchanges.max(1) as f64;
        let sum: f64 = self.resolvers.iter().map(|it| weight(it) * of(it.costs)).sum();
        sum / self.resolvers.iter().map(weight).sum::<f64>()
    }
}

impl Machine {
    fn new(candidates: &[Program], is_resolver: bool, settings: &Settings) -> Self {
        let configured = settings.configuration.programs();
        let narrowed =
            Vec::from_iter(candidates.iter().copied().filter(|it| configured.contains(it)));
        let candidates = if narrowed.is_empty() { candidates } else { &narrowed };
        let worst = if is_resolver { WORST_RESOLVERS } else { WORST_SERVERS };
        let program = worst.into_iter().find(|it| candidates.contains(it)).unwrap_or(worst[0]);
        let version = match is_resolver {
            true => settings.resolver_version,
            false => settings.server.and_then(|server| server.version()),
        };
        let limits = Limits::of(program, version, &settings.configuration);
        // Only some programs start a thread for each core by themselves.
        let by_cores = settings.cores.map_or(1, |cores| cores.ceil() as u32);
        let threads = limits.threads.value.unwrap_or(by_cores);
        let room = |Slots { count, is_per_thread }| Room {
            each: count.value,
            threads: if is_per_thread { threads.max(1) } else { 1 },
            setting: count.setting,
            basis: if count.is_stated { LimitBasis::Stated } else { LimitBasis::Default },
        };
        Self {
            limits,
            costs: match is_resolver {
                true => [Costs::of_resolver(program), Costs::of_saturated_resolver(program)],
                false => [Costs::of_server(program), Costs::of_saturated_server(program)],
            },
            version,
            threads: threads.max(1),
            incoming: room(limits.incoming),
            outgoing: room(limits.outgoing),
            is_guessed: candidates.len() > 1,
            addresses: Vec::new(),
            exchanges: 1,
        }
    }

    /// One of its limits as a row, if it has a name and a value.
    pub fn row(
        &self,
        setting: Option<&'static str>,
        value: Option<u64>,
        basis: LimitBasis,
    ) -> Option<LimitInUse> {
        Some(LimitInUse { software: self.limits.program, setting: setting?, value: value?, basis })
    }
}

impl Room {
    /// The connections that all threads have room for.
    pub fn total(self) -> Option<u64> {
        self.each.map(|each| u64::from(each) * u64::from(self.threads))
    }

    /// Raises a default that is below the connections that were seen open at once.
    pub fn allow(&mut self, seen: u64) {
        // The kernel completes handshakes for a backlog, and a FIN may trail the next SYN.
        let is_contradicted =
            self.total().is_some_and(|total| seen.saturating_sub(total) > total / 5 + 1);
        if is_contradicted && self.basis != LimitBasis::Stated {
            let each = seen.div_ceil(self.threads.into());
            (self.each, self.basis) = (Some(each.min(u32::MAX.into()) as u32), LimitBasis::AtLeast);
        }
    }
}
