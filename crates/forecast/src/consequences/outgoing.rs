//! A resolver's connections to servers: turns a run into jobs, replays them, and sums up.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dnsgauge_profile::{Bytes, Fingerprint, Leg, Transport};
use dnsgauge_software::{Configuration, Limits, Program, Reuse, WhenFull};
use foldhash::HashMap;

use super::connections::Figures;
use super::growth::least_growth;
use super::machines::{LimitBasis, Machines, Room};
use super::replay::{Fate, Job, PoolRules, replay};
use super::runs::{Outcomes, Run, Runs, spread};
use super::start::Start;
use crate::advice::round_counts;

/// Ten segments of an Ethernet path with timestamps (RFC 6928 §2).
const INITIAL_WINDOW: f64 = 10.0 * 1448.0;

/// A lost SYN is sent again after a second (RFC 6298 §2.1), and lost data after a round trip and
/// 200 ms, which is Linux's least timeout.
const SYN_TIMEOUT: f64 = 1.0;
const DATA_TIMEOUT: f64 = 0.2;

/// A faster replay repeats its run until it lasts this many seconds, or has this many jobs.
const LEAST_SECONDS: f64 = 1.0;
const MAX_REPEATED_JOBS: usize = 8192;

/// Near the limit, the traffic is replayed in so many draws.
const DRAWS: u64 = 6;

/// How long both ends keep a persistent connection.
const PERSISTENT_IDLE: Duration = Duration::from_secs(600);

/// The most threads of one resolver that are told apart.
const MAX_THREADS: u32 = 256;

/// A default that the capture contradicts is raised no further than this.
const MAX_SLOTS: u32 = 1 << 16;

/// A rule for reuse is doubted if it misses the captured connections by a larger share, and there
/// are at least so many of them. These times of idling are then tried, in seconds.
const TOLERANCE: f64 = 0.25;
const LEAST_CONNECTIONS: u64 = 10;
const IDLE_TIMES: [u64; 8] = [0, 1, 2, 5, 10, 30, 60, 300];

/// The round trips that a response takes on an open connection. Slow start doubles each window.
pub(super) fn rounds(size: Bytes) -> f64 {
    let windows = f64::from(size.0) / INITIAL_WINDOW;
    if windows <= 1.0 { 1.0 } else { (windows + 1.0).log2().ceil() }
}

/// The queries of one run that need TCP under one plan.
pub(super) struct Workload {
    pub jobs: Vec<Job>,
    /// The step of each job.
    pub steps: Vec<usize>,
    pub rules: Vec<PoolRules>,
    pub seconds: f64,
    known_draws: KnownDraws,
    fingerprint: OnceCell<Fingerprint>,
}

/// The draw that fails for each workload, rules and speed that were tried. Many plans, steps of advice
/// and points of a sweep send the same queries over TCP.
#[derive(Clone, Default)]
pub(super) struct KnownDraws(Arc<Mutex<HashMap<Fingerprint, Option<u64>>>>);

/// What a replay of all runs gave.
#[derive(Default)]
pub(super) struct Replays {
    pub figures: Figures,
    /// For each run, the fate of each step that needs TCP.
    pub fates: Vec<Vec<Option<Fate>>>,
    /// The first failure, as a run and its step.
    pub first_failure: Option<(usize, usize)>,
}

/// The rules of every thread of some resolvers, and the index of the first thread of each.
pub(super) fn pools(
    resolvers: &[usize],
    machines: &Machines,
) -> (Vec<PoolRules>, Vec<(usize, usize)>) {
    let (mut rules, mut threads_of) = (Vec::new(), Vec::new());
    for machine in resolvers.iter().map(|&index| &machines.resolvers[index]) {
        let Limits { reuse, when_outgoing_is_full: when_full, .. } = machine.limits;
        let reuse =
            machines.persistence.map_or(reuse, |_| Some(Reuse::persistent(PERSISTENT_IDLE)));
        let is_split = machine.outgoing.threads > 1 || reuse.is_some_and(|it| it.is_per_thread);
        let threads = if is_split { machine.threads.min(MAX_THREADS) as usize } else { 1 };
        threads_of.push((rules.len(), threads));
        let (slots, persistence) = (machine.outgoing.each, machines.persistence);
        rules.extend(vec![PoolRules { slots, when_full, reuse, persistence }; threads]);
    }
    (rules, threads_of)
}

impl Workload {
    /// A workload whose jobs belong to no run.
    pub fn new(jobs: Vec<Job>, rules: Vec<PoolRules>, seconds: f64, known: &KnownDraws) -> Self {
        let (steps, fingerprint) = Default::default();
        Self { jobs, steps, rules, seconds, known_draws: known.clone(), fingerprint }
    }

    /// The workload of each run.
    pub fn of_all(runs: &Runs<'_>, outcomes: &[Outcomes], machines: &Machines) -> Vec<Self> {
        let each = runs.all.iter().zip(outcomes);
        each.map(|(run, outcomes)| Self::of_run(run, outcomes, runs, machines)).collect()
    }

    fn of_run(run: &Run<'_>, outcomes: &Outcomes, runs: &Runs<'_>, machines: &Machines) -> Self {
        let ((rules, threads_of), loss) = (pools(&run.resolvers, machines), runs.loss);
        let share = run.outgoing().filter(|it| outcomes[it.shape].needs_tcp()).count() as f64
            / run.outgoing().count().max(1) as f64;
        let (mut jobs, mut steps, mut random) =
            (Vec::new(), Vec::new(), fastrand::Rng::with_seed(0));
        // When each step ends: so long after a job's response, or after its lookup began.
        let mut ends = vec![(None, 0.0, 0.0, 0); run.steps.len()];
        let start = Start::of(run, outcomes);
        for (index, step) in run.steps.iter().enumerate().filter(|it| it.1.is_outgoing) {
            let (first, threads) = threads_of[step.resolver];
            let pool = first + random.usize(..threads);
            let mut job = Job { arrives: step.asked, pool, ..Job::default() };
            if let Some(after) = step.after.filter(|&it| run.steps[it].is_outgoing) {
                let before = &run.steps[after];
                (job.after, job.arrives, job.delay, job.pool) = ends[after];
                job.delay += (step.asked - before.asked - before.first_try - before.retry).max(0.0);
                job.pool = if before.resolver == step.resolver { job.pool } else { pool };
            }
            let (outcome, peer) = (&outcomes[step.shape], run.servers[step.server]);
            job.delay += step.first_try - run.skipped_try(step, outcome);
            if outcome.needs_tcp() && !peer.traced.refuses_tcp {
                let idle_before = peer.traced.idle_before.filter(|_| !run.is_first);
                let round_trip = peer.round_trip_at(step);
                steps.push(index);
                jobs.push(Job {
                    not_before: start.holds_until(step),
                    round_trip,
                    lost_syn: if spread(index) < loss { SYN_TIMEOUT } else { 0.0 },
                    lost_data: if 1.0 - spread(index) < loss {
                        DATA_TIMEOUT + round_trip
                    } else {
                        0.0
                    },
                    rounds: rounds(outcome.complete.min(Bytes::MAX_MESSAGE)),
                    server: step.server,
                    server_idle: peer.idle,
                    earlier_gap: idle_before.map(|it| it.seconds() * threads as f64 / share),
                    ..job
                });
                (job.after, job.delay) = (Some(jobs.len() - 1), 0.0);
            }
            ends[index] = (job.after, job.arrives, job.delay, job.pool);
        }
        Self { steps, ..Self::new(jobs, rules, run.seconds(), &runs.known_draws) }
    }

    /// Whether lookups fail at this multiple of the traffic.
    pub fn fails_at(&self, speed: f64) -> bool {
        self.failing_draw(speed).is_some()
    }

    /// The first draw in which lookups fail. One burst is enough to start a collapse.
    pub fn failing_draw(&self, speed: f64) -> Option<u64> {
        self.failing_draw_under(&self.rules, speed)
    }

    /// The least round number of slots with which no lookup fails in any of these.
    pub fn least_slots(all: &[Self], speed: f64) -> Option<u32> {
        let fails = |slots: &u32| {
            all.iter().any(|it| {
                let with = |rules: &PoolRules| PoolRules {
                    slots: rules.slots.and(Some(*slots)),
                    ..*rules
                };
                it.failing_draw_under(&Vec::from_iter(it.rules.iter().map(with)), speed).is_some()
            })
        };
        let counts = Vec::from_iter(round_counts().take_while(|&it| it < MAX_SLOTS));
        counts.get(counts.partition_point(fails)).copied()
    }

    fn failing_draw_under(&self, rules: &[PoolRules], speed: f64) -> Option<u64> {
        let jobs = self.fingerprint.get_or_init(|| Fingerprint::of(&self.jobs));
        let key = Fingerprint::of((jobs, rules, self.seconds.to_bits(), speed.to_bits()));
        let known = || self.known_draws.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(&draw) = known().get(&key) {
            return draw;
        }
        let draw = self.find_failing_draw(rules, speed);
        known().insert(key, draw);
        draw
    }

    fn find_failing_draw(&self, rules: &[PoolRules], speed: f64) -> Option<u64> {
        let wanted = (LEAST_SECONDS * speed / self.seconds).ceil() as usize;
        let copies = wanted.min(MAX_REPEATED_JOBS / self.jobs.len().max(1)).max(1);
        let copy = |number: usize| {
            self.jobs.iter().map(move |job| Job {
                after: job.after.map(|after| after + number * self.jobs.len()),
                arrives: job.arrives + number as f64 * self.seconds,
                ..*job
            })
        };
        let jobs: Cow<'_, [Job]> =
            if copies == 1 { (&self.jobs).into() } else { (0..copies).flat_map(copy).collect() };
        for draw in 0..DRAWS {
            let replayed = replay(&jobs, rules, (speed, draw), true);
            if replayed.first_failure.is_some() {
                return Some(draw);
            } else if !replayed.cuts_off {
                break;
            }
        }
        None
    }

    /// The least multiple of the traffic at which lookups fail in any of these.
    pub fn breaks_at(all: &[Self]) -> Option<f64> {
        let can_fail = |it: &&Self| {
            let closes = |it: &PoolRules| it.slots.is_some() && it.when_full != WhenFull::Waits;
            !it.jobs.is_empty() && it.rules.iter().any(closes)
        };
        let all = Vec::from_iter(all.iter().filter(can_fail));
        least_growth(|speed| all.iter().any(|it| it.fails_at(speed)))
    }
}

impl Replays {
    /// Replays each run at `speed`. Without `has_limits`, there are slots for all.
    pub fn new(runs: &Runs<'_>, workloads: &[Workload], speed: f64, has_limits: bool) -> Self {
        let mut sum = Self::default();
        for (number, (run, workload)) in runs.all.iter().zip(workloads).enumerate() {
            let lift = |it: &PoolRules| PoolRules { slots: it.slots.filter(|_| has_limits), ..*it };
            let rules = Vec::from_iter(workload.rules.iter().map(lift));
            let mut replayed = replay(&workload.jobs, &rules, (speed, 0), false);
            if replayed.cuts_off
                && let Some(draw @ 1..) = workload.failing_draw(speed)
            {
                replayed = replay(&workload.jobs, &rules, (speed, draw), false);
            }
            let (mut fates, mut opened) = (vec![None; run.steps.len()], 0.0);
            for (&step, fate) in workload.steps.iter().zip(&replayed.fates) {
                fates[step] = Some(*fate);
                // More traffic brings more of the same servers, each of which is first met once.
                let first = f64::from(u8::from(fate.is_first));
                let count = first + (f64::from(fate.opened) - first) * speed;
                sum.figures.opened += if run.steps[step].is_sampled { count } else { 0.0 };
                opened += f64::from(fate.opened);
            }
            let mut peaks = Figures::peaks_of(&replayed.lives);
            let seconds = workload.seconds / speed;
            peaks.peak_per_second = peaks.peak_per_second.max(opened / seconds);
            if !run.is_first {
                // Connections to servers that this run does not ask are still idling.
                let idle = rules[0].reuse.map_or(0.0, |it| it.idle.value.as_secs_f64());
                let slots = rules.iter().map(|it| it.slots.map_or(f64::INFINITY, f64::from)).sum();
                let all = peaks.peak_open + opened / seconds * (idle - seconds).max(0.0);
                peaks.peak_open = all.min(peaks.peak_open.max(slots));
            }
            sum.figures.add_peaks(peaks);
            let failure = replayed.first_failure.map(|job| (number, workload.steps[job]));
            sum.first_failure = sum.first_failure.or(failure);
            sum.fates.push(fates);
        }
        sum.figures.opened *= runs.weight[Leg::Upstream];
        sum
    }
}

/// Corrects the defaults for slots and reuse where today's traffic contradicts them. Returns the
/// time that connections idle, if the capture shows another than the software's.
pub(super) fn learn(
    machines: &mut Machines,
    runs: &Runs<'_>,
    outcomes: &[Outcomes],
    transport: &Transport,
    is_healthy: bool,
) -> Option<Duration> {
    let workloads = |machines: &Machines| Workload::of_all(runs, outcomes, machines);
    let is_uniform = machines
        .resolvers
        .iter()
        .all(|it| it.limits.program == machines.resolvers[0].limits.program);
    if is_uniform {
        let seen = transport.peak_established.div_ceil(runs.resolvers_together() as u64);
        machines.resolvers.iter_mut().for_each(|machine| machine.outgoing.allow(seen));
    }
    // A log shows no connections, but it does show a resolver that copes with far more than it should.
    while transport.segments == 0
        && is_healthy
        && workloads(machines).iter().any(|it| it.fails_at(0.5))
    {
        let rooms = machines.resolvers.iter_mut().map(|machine| &mut machine.outgoing);
        let raisable = |it: &&mut Room| it.basis != LimitBasis::Stated && it.each < Some(MAX_SLOTS);
        let mut rooms =
            rooms.filter(raisable).filter_map(|room| Some((room.total()?, room))).peekable();
        if rooms.peek().is_none() {
            break;
        }
        rooms.for_each(|(total, room)| room.allow(4 * total.max(1)));
    }
    let current = machines.resolvers[0].limits.reuse;
    let is_stated = current.is_some_and(|it| it.idle.is_stated);
    if !is_uniform || !is_healthy || is_stated || transport.opened < LEAST_CONNECTIONS {
        return None;
    }
    let error = |machines: &Machines| {
        let opened = Replays::new(runs, &workloads(machines), 1.0, true).figures.opened;
        (opened / transport.opened as f64 - 1.0).abs()
    };
    if error(machines) <= TOLERANCE {
        return None;
    }
    let usual = Limits::of(Program::Unbound, None, &Configuration::default()).reuse;
    let with_idle = |idle: Duration| {
        let mut changed = machines.clone();
        let mut reuse = current.or(usual).filter(|_| !idle.is_zero());
        reuse.iter_mut().for_each(|reuse| reuse.idle.value = idle);
        changed.resolvers.iter_mut().for_each(|machine| machine.limits.reuse = reuse);
        (error(&changed), idle, changed)
    };
    let tried = IDLE_TIMES.map(Duration::from_secs).into_iter().map(with_idle);
    let (_, idle, best) =
        tried.filter(|it| it.0 <= TOLERANCE).min_by(|a, b| a.0.total_cmp(&b.0))?;
    *machines = best;
    Some(idle)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_response_beyond_the_first_window_takes_further_round_trips() {
        assert_eq!(
            [1, 14_480, 14_481, 43_440, 43_441].map(|it| rounds(Bytes(it))),
            [1.0, 1.0, 2.0, 2.0, 3.0]
        );
    }
}
