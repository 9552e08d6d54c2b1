//! What a plan does to a real resolver under a steady load, and to a real server.
//!
//! Everything here is measured by the lab's own client, from its own capture, or by the kernel.

use std::net::Ipv4Addr;
use std::time::Duration;

use dnsgauge_algorithms::{Algorithm, Plan};
use dnsgauge_signing::implementation;
use dnsgauge_wire::{Edns, USUAL_UDP_LIMIT};
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::settings::{Experiment, Load, MAX_RATE, MIN_RATE};
use crate::error::Doing;
use crate::hierarchy::{Hierarchy, HierarchySpec, normal_mix, zone_name};
use crate::names::RESOLVER;
use crate::open_loop::{self, Pace};
use crate::{Lab, LabError, Lookups, PacketCounts, Question, Sandbox, ServerKind, Setup};

/// A resolver has collapsed if more than this share of its lookups fail.
pub const COLLAPSE_SHARE: f64 = 0.01;

/// An address that every resolver in the lab answers, and that is not its own.
const CLIENT: Ipv4Addr = Ipv4Addr::LOCALHOST;

/// The most queries that an authoritative server is asked directly, and how many in a second.
const SERVER_QUERIES: usize = 1000;
const SERVER_RATE: f64 = 250.0;

/// The longest step of a ramp, in seconds. The cache is coldest, and so the load highest, at first.
const STEP_SECONDS: f64 = 8.0;

/// A ramp ends when a rate that fails is at most this multiple of one that does not.
const RAMP_PRECISION: f64 = 1.2;

/// A delay of this share of what is measured, and of at least this length, makes the times doubtful.
const MAX_DELAY_SHARE: f64 = 0.1;
const HARMLESS_DELAY: Duration = Duration::from_millis(1);

/// One workload, as the client and the capture saw it.
pub struct Observation {
    /// Every packet, as pcap.
    pub capture: Vec<u8>,
    /// The client's own record.
    pub lookups: Lookups,
    /// The packets to and from the authoritative servers.
    pub servers: PacketCounts,
    /// The packets between the client and the resolver.
    pub clients: PacketCounts,
}

/// What one plan did.
pub struct PlanRun {
    /// Whether the zones had signatures of ECDSA P-256, padded to the plan's sizes.
    pub is_padded: bool,
    /// The workload of the resolver, which began with an empty cache.
    pub resolver: Observation,
    /// The CPU time of the resolver's process.
    pub cpu: Duration,
    /// Whether this machine delayed the client, the resolver or the servers enough to matter.
    pub was_delayed: bool,
    /// Queries straight to an installed authoritative server, if the lab has one.
    pub server: Option<Observation>,
    /// Each step of a ramp, by rate.
    pub ramp: Vec<RampStep>,
}

/// One rate of a ramp.
#[derive(Clone, Copy, Debug, serde::Serialize)]
pub struct RampStep {
    /// Queries per second.
    pub rate: f64,
    /// The share of lookups that failed.
    pub failed_share: f64,
}

/// The highest rate that a resolver carried, and the lowest at which it collapsed.
pub fn bracket(steps: &[RampStep]) -> [Option<f64>; 2] {
    let rates = |has_collapsed: bool| {
        let steps =
            steps.iter().filter(move |it| (it.failed_share > COLLAPSE_SHARE) == has_collapsed);
        steps.map(|it| it.rate)
    };
    [rates(false).reduce(f64::max), rates(true).reduce(f64::min)]
}

/// Doubles or halves the rate until the collapse lies between two rates, and then bisects.
fn next_rate(steps: &[RampStep]) -> Option<f64> {
    match bracket(steps) {
        [Some(carried), Some(failed)] => {
            (failed > carried * RAMP_PRECISION).then(|| (carried * failed).sqrt())
        }
        [Some(carried), None] => (carried < MAX_RATE).then(|| MAX_RATE.min(carried * 2.0)),
        [None, Some(failed)] => (failed > MIN_RATE).then(|| MIN_RATE.max(failed / 2.0)),
        [None, None] => None,
    }
}

/// Runs the same zones and questions under one plan after another.
pub struct Workload<'a> {
    sandbox: &'a Sandbox,
    experiment: &'a Experiment,
    load: &'a Load,
    spec: HierarchySpec,
}

impl<'a> Workload<'a> {
    /// Each repeat has zones and questions of its own.
    pub fn new(
        sandbox: &'a Sandbox,
        experiment: &'a Experiment,
        load: &'a Load,
        repeat: usize,
    ) -> Self {
        // Each address of a server and each waiting lookup takes a socket or two.
        if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
            _ = setrlimit(Resource::RLIMIT_NOFILE, most, most);
        }
        let seed = experiment.seed.wrapping_add(repeat as u64);
        Self { sandbox, experiment, load, spec: HierarchySpec { seed, ..experiment.spec() } }
    }

    /// The seed of its zones, its questions and their times.
    pub fn seed(&self) -> u64 {
        self.spec.seed
    }

    /// Measures a plan. With `ramps`, it then looks for the rate at which the resolver collapses.
    pub fn run(&self, plan: &Plan, ramps: bool) -> Result<PlanRun, LabError> {
        let is_padded = !self.validates_all(plan)?;
        let setup = Setup { is_padded, ..self.experiment.setup() };
        let hierarchy = Hierarchy::generate(self.spec).with_answer_ttl(self.load.ttl).spread();
        let mut lab = Lab::start(self.sandbox, hierarchy, plan, setup)?;
        lab.configure_resolver(&self.load.set);
        let is_installed = setup.servers != ServerKind::Builtin;
        let server = is_installed.then(|| self.ask_server(&mut lab)).transpose()?;

        lab.start_capture()?;
        lab.restart_resolver()?;
        let (cpu, waited) = (lab.cpu_time(RESOLVER)?, lab.resolver_waited());
        let lookups = self.ask_resolver(&mut lab, self.load.rate, self.experiment.queries)?;
        let cpu = lab.cpu_time(RESOLVER)?.saturating_sub(cpu);
        let waited = lab.resolver_waited().zip(waited).map(|(now, was)| now.saturating_sub(was));
        let resolver = self.finish(&mut lab, lookups)?;
        let was_delayed = was_delayed(&resolver, waited, setup.round_trip);

        let mut ramp = Vec::new();
        if ramps {
            let failed_share = resolver.lookups.failed_share();
            ramp = self.ramp(&mut lab, RampStep { rate: self.load.rate, failed_share })?;
        }
        Ok(PlanRun { is_padded, resolver, cpu, was_delayed, server, ramp })
    }

    /// Whether the resolver sets AD under each algorithm of a plan. Each is tried alone, since one
    /// that it knows is enough to validate a zone that has two.
    fn validates_all(&self, plan: &Plan) -> Result<bool, LabError> {
        let mut algorithms: Vec<&Algorithm> = plan.algorithms().collect();
        algorithms.dedup();
        for algorithm in algorithms {
            if implementation(algorithm).is_none() {
                return Ok(false);
            }
            let small = Hierarchy::generate(HierarchySpec { zones: 1, hosts: 1, ..self.spec });
            let setup = Setup { servers: ServerKind::Builtin, ..self.experiment.setup() };
            match Lab::start(self.sandbox, small, &Plan::single(algorithm.clone()), setup) {
                Err(LabError::NotValidated { .. }) => return Ok(false),
                started => drop(started?),
            }
        }
        Ok(true)
    }

    fn ask_resolver(
        &self,
        lab: &mut Lab<'_>,
        rate: f64,
        count: usize,
    ) -> Result<Lookups, LabError> {
        let pace = Pace { client: CLIENT, server: RESOLVER, per_second: rate, seed: self.seed() };
        ask(lab, &normal_mix(self.spec, count), pace)
    }

    /// Asks the server of the zones below the TLDs as validating resolvers do, each of which opens a
    /// connection for one retry.
    fn ask_server(&self, lab: &mut Lab<'_>) -> Result<Observation, LabError> {
        let zone = zone_name(0);
        let server =
            lab.placement.server_of(&zone).ok_or_else(|| LabError::NoServer(zone.clone()))?;
        let mut questions = normal_mix(self.spec, self.experiment.queries.min(SERVER_QUERIES));
        // The mix has some names that lie beside those zones, and the server would refuse them.
        questions.retain(|question| {
            let mut zones = question.name.name().ancestors().filter(|it| it.labels() == 2);
            zones.any(|it| lab.placement.server_of(&it.to_buf()).is_some())
        });
        for question in &mut questions {
            question.edns = Some(Edns::new(USUAL_UDP_LIMIT, true));
            question.zone = Some(zone.clone());
        }
        lab.start_capture()?;
        let pace = Pace { client: RESOLVER, server, per_second: SERVER_RATE, seed: self.seed() };
        let lookups = ask(lab, &questions, pace)?;
        self.finish(lab, lookups)
    }

    fn finish(&self, lab: &mut Lab<'_>, lookups: Lookups) -> Result<Observation, LabError> {
        // The last connections are still closing.
        std::thread::sleep(2 * self.experiment.setup().round_trip);
        let (capture, lost) = lab.finish_capture()?;
        if lost > 0 {
            return Err(LabError::PacketsLost(lost));
        }
        let servers = PacketCounts::of(&capture, |addresses| !addresses.contains(&CLIENT));
        let clients = PacketCounts::of(&capture, |addresses| addresses.contains(&CLIENT));
        Ok(Observation { capture, lookups, servers, clients })
    }

    /// Each step begins with an empty cache, as the capture does that the forecast scales up.
    fn ramp(&self, lab: &mut Lab<'_>, first: RampStep) -> Result<Vec<RampStep>, LabError> {
        let seconds = STEP_SECONDS.min(self.experiment.queries as f64 / self.load.rate);
        let mut steps = vec![first];
        while let Some(rate) = next_rate(&steps) {
            lab.restart_resolver()?;
            let lookups = self.ask_resolver(lab, rate, (rate * seconds).ceil() as usize)?;
            // Beyond this rate the client is the limit, and the step says nothing of the resolver.
            if lookups.is_late() {
                break;
            }
            steps.push(RampStep { rate, failed_share: lookups.failed_share() });
        }
        steps.sort_by(|a, b| a.rate.total_cmp(&b.rate));
        Ok(steps)
    }
}

/// Whether the client was late, the resolver `waited` for a core, or the round trips were too long.
fn was_delayed(seen: &Observation, waited: Option<Duration>, round_trip: Duration) -> bool {
    let matters =
        |delay: Duration, of: Duration| delay > of.mul_f64(MAX_DELAY_SHARE).max(HARMLESS_DELAY);
    let latency = Duration::from_secs_f64(seen.lookups.mean_ms().unwrap_or_default() / 1000.0);
    let waited_each = waited.unwrap_or_default().div_f64(seen.lookups.count().max(1) as f64);
    let longer = seen.servers.udp_round_trip.unwrap_or_default().saturating_sub(round_trip);
    seen.lookups.is_late() || matters(waited_each, latency) || matters(longer, round_trip)
}

fn ask(lab: &mut Lab<'_>, questions: &[Question], pace: Pace) -> Result<Lookups, LabError> {
    let lookups = lab.near(|| open_loop::ask(questions, pace));
    lab.check_running()?;
    lookups.doing("send its queries")
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The bracket that a ramp finds for a resolver that collapses above `limit`.
    fn search(start: f64, limit: f64) -> [Option<f64>; 2] {
        let step = |rate| RampStep { rate, failed_share: if rate > limit { 0.5 } else { 0.0 } };
        let mut steps = vec![step(start)];
        while let Some(rate) = next_rate(&steps) {
            steps.push(step(rate));
            assert!(steps.len() < 20);
        }
        bracket(&steps)
    }

    #[test]
    fn a_ramp_closes_in_on_the_collapse_from_either_side() {
        for start in [MIN_RATE, 50.0, 900.0, MAX_RATE] {
            let [carried, failed] = search(start, 130.0).map(Option::unwrap);
            assert!(carried <= 130.0 && 130.0 < failed && failed <= carried * RAMP_PRECISION);
        }
        assert_eq!(search(50.0, f64::INFINITY), [Some(MAX_RATE), None]);
        assert_eq!(search(50.0, 0.0), [None, Some(MIN_RATE)]);
    }
}
