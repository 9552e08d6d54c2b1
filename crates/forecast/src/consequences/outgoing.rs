//! A resolver's connections to servers: turns a run into jobs, replays them, and sums up.

use std::borrow::Cow;
use std::cell::OnceCell;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use dnsgauge_profile::{Bytes, Fingerprint, Leg};
use dnsgauge_software::{Limits, Reuse, WhenFull};
use foldhash::HashMap;

use super::connections::Figures;
use super::growth::least_growth;
use super::hosts::Hosts;
use super::job::{Job, Moment};
use super::machines::Machines;
use super::replay::{Fate, PoolRules, replay};
use super::runs::{Outcomes, Run, Runs, spread};
use super::start::Start;
use crate::advice::round_counts;

/// Ten segments of an Ethernet path with timestamps (RFC 6928 §2).
const INITIAL_WINDOW: f64 = 10.0 * 1448.0;

/// A faster replay repeats its run until it lasts this many seconds, or has this many jobs.
const LEAST_SECONDS: f64 = 1.0;
const MAX_REPEATED_JOBS: usize = 8192;

/// Near the limit, the traffic is replayed in so many draws.
const DRAWS: u64 = 6;

/// How long both ends keep a persistent connection.
const PERSISTENT_IDLE: Duration = Duration::from_secs(600);

/// The most threads of one resolver that are told apart.
const MAX_THREADS: u32 = 256;

/// No more slots than this are inferred or advised.
pub(super) const MAX_SLOTS: u32 = 1 << 16;

/// The round trips that a response takes on an open connection. Slow start doubles each window.
pub(super) fn rounds(size: Bytes) -> f64 {
    let windows = f64::from(size.0) / INITIAL_WINDOW;
    if windows <= 1.0 { 1.0 } else { (windows + 1.0).log2().ceil() }
}

/// The queries of one run that need TCP under one plan.
pub(super) struct Workload {
    pub jobs: Vec<Job>,
    /// The step of each job.
    pub steps: Vec<u32>,
    pub rules: Vec<PoolRules>,
    pub seconds: f64,
    /// The time between two copies of it, at today's traffic.
    pause: f64,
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

/// How far a chain of steps has come under a plan. The fields are those of its next [`Job`].
#[derive(Clone, Copy, Default)]
struct Progress {
    after: Option<u32>,
    due: Moment,
    not_before: Moment,
    pool: u32,
    /// What the time is likely to be, though only the replay knows how long the jobs take.
    expected: Moment,
}

impl Progress {
    fn of_lookup(arrives: f64, pool: u32) -> Self {
        let due = Moment { arrives, delay: 0.0 };
        Self { after: None, due, not_before: Moment::EARLIEST, pool, expected: due }
    }

    fn plus(self, seconds: f64) -> Self {
        let [due, not_before, expected] =
            [self.due, self.not_before, self.expected].map(|it| it.plus(seconds));
        Self { due, not_before, expected, ..self }
    }

    fn earliest(self) -> Moment {
        self.expected.or_later(self.not_before)
    }

    fn after_job(self, job: u32, seconds: f64) -> Self {
        let (due, expected) = (Moment::default(), self.earliest().plus(seconds));
        Self { after: Some(job), due, not_before: Moment::EARLIEST, expected, ..self }
    }
}

/// The rules of every thread of some resolvers, and the index of the first thread of each.
pub(super) fn pools(
    resolvers: &[usize],
    machines: &Machines,
) -> (Vec<PoolRules>, Vec<(usize, usize)>) {
    let (mut rules, mut threads_of) = (Vec::new(), Vec::new());
    for machine in resolvers.iter().map(|&index| &machines.resolvers[index]) {
        let Limits { reuse, when_outgoing_is_full: when_full, .. } = machine.limits;
        let stays_on_tcp = reuse.is_some_and(|it| it.stays_on_tcp);
        let persistent = Reuse { stays_on_tcp, ..Reuse::persistent(PERSISTENT_IDLE) };
        let reuse = machines.persistence.map_or(reuse, |_| Some(persistent));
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
        let (steps, pause, fingerprint) = Default::default();
        Self { jobs, steps, rules, seconds, pause, known_draws: known.clone(), fingerprint }
    }

    /// The workload of each run.
    pub fn of_all(runs: &Runs<'_>, outcomes: &[Outcomes], machines: &Machines) -> Vec<Self> {
        let each = runs.all.iter().zip(outcomes);
        each.map(|(run, outcomes)| Self::of_run(run, outcomes, runs, machines)).collect()
    }

    fn of_run(run: &Run<'_>, outcomes: &Outcomes, runs: &Runs<'_>, machines: &Machines) -> Self {
        let ((rules, threads_of), loss) = (pools(&run.resolvers, machines), runs.loss);
        let over_tcp = run.outgoing().filter(|it| outcomes[it.shape].needs_tcp()).count();
        let share = over_tcp as f64 / run.outgoing().count().max(1) as f64;
        let (mut jobs, mut steps) = (Vec::with_capacity(over_tcp), Vec::with_capacity(over_tcp));
        let mut random = fastrand::Rng::with_seed(0);
        let mut ends = vec![Progress::default(); run.steps.len()];
        // When the resolver learns of each server under the plan, once a step has asked it.
        let mut learned = vec![None; run.servers.len()];
        let start = Start::of(run, outcomes);
        let hosts = OnceCell::new();
        for (index, step) in run.steps.iter().enumerate().filter(|it| it.1.is_outgoing) {
            let (first, threads) = threads_of[step.resolver];
            let pool = (first + random.usize(..threads)) as u32;
            let (outcome, peer) = (&outcomes[step.shape], run.servers[step.server]);
            let before = step.after.filter(|&it| run.steps[it].is_outgoing);
            let age = f64::from(step.hidden_age.unwrap_or(0.0));
            let own = Progress::of_lookup(step.asked - age, pool).plus(age);
            let mut it = before.map_or(own, |at| {
                let before = &run.steps[at];
                let pause = step.asked - before.asked - before.first_try - before.retry;
                let pool = if before.resolver == step.resolver { ends[at].pool } else { pool };
                Progress { pool, ..ends[at].plus(pause.max(0.0)) }
            });
            // A lookup that finds a referral in the cache today may come before it under the plan.
            let is_referred = before.is_some() && peer.traced.idle_before.is_none();
            let known_since = if is_referred { it.earliest() } else { Moment::EARLIEST };
            it.not_before =
                it.not_before.or_later(*learned[step.server].get_or_insert(known_since));
            it = it.plus(step.first_try - run.skipped_try(step, outcome));
            if outcome.needs_tcp() && !peer.traced.refuses_tcp {
                let idle_before = peer.traced.idle_before.filter(|_| !run.is_first);
                let round_trip = peer.round_trip_at(step);
                steps.push(index as u32);
                let job = Job {
                    after: it.after,
                    due: it.due,
                    not_before: it.not_before,
                    held_until: start.holds_until(step),
                    round_trip,
                    rounds: rounds(outcome.complete.min(Bytes::MAX_MESSAGE)) as u8,
                    loses_syn: spread(index) < loss,
                    loses_data: 1.0 - spread(index) < loss,
                    server: step.server as u32,
                    server_idle: peer.idle as f32,
                    earlier_gap: idle_before
                        .map(|it| (it.seconds() * threads as f64 / share) as f32),
                    pool: it.pool,
                };
                jobs.push(job);
                let took = if step.retry > 0.0 { step.retry } else { 2.0 * round_trip };
                it = it.after_job(jobs.len() as u32 - 1, took);
                // The trace has the next query already if it is signed, or goes over TCP today.
                let stays_on_tcp = rules[first].reuse.is_some_and(|it| it.stays_on_tcp);
                if stays_on_tcp && step.retry == 0.0 && step.refers_to_unsigned_zone() {
                    let hosts = hosts.get_or_init(|| Hosts::of(run));
                    jobs.push(hosts.query_after(job, jobs.len() - 1));
                    steps.push(index as u32);
                }
            }
            ends[index] = it;
        }
        jobs.shrink_to_fit();
        let pause = run.pauses.before;
        Self { steps, pause, ..Self::new(jobs, rules, run.seconds(), &runs.known_draws) }
    }

    /// Whether lookups fail at this multiple of the traffic.
    pub fn fails_at(&self, speed: f64) -> bool {
        self.failing_draw(speed).is_some()
    }

    /// The first draw in which lookups fail, if they do in two. One burst is enough to start a collapse,
    /// but real runs mostly stayed healthy where only one draw had such a burst.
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
        let times = [self.seconds, self.pause, speed].map(f64::to_bits);
        let key = Fingerprint::of((jobs, rules, times));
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
        // The faster the replay, the less its cut chains weigh, and the more a pause would thin it out.
        let period = self.seconds + self.pause / speed.max(1.0);
        let copy = |number: usize| {
            self.jobs.iter().map(move |job| Job {
                after: job.after.map(|after| after + (number * self.jobs.len()) as u32),
                due: Moment { arrives: job.due.arrives + number as f64 * period, ..job.due },
                ..*job
            })
        };
        let jobs: Cow<'_, [Job]> =
            if copies == 1 { (&self.jobs).into() } else { (0..copies).flat_map(copy).collect() };
        let mut first = None;
        for draw in 0..DRAWS {
            let replayed = replay(&jobs, rules, (speed, draw), true);
            match (replayed.first_failure, first) {
                (Some(_), Some(_)) => return first,
                (Some(_), None) => first = Some(draw),
                (None, None) if !replayed.cuts_off => break,
                (None, _) => {}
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
            for (step, fate) in workload.steps.iter().map(|&it| it as usize).zip(&replayed.fates) {
                fates[step].get_or_insert(*fate);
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
                let idle = rules[0].reuse.map_or(0.0, |it| it.mean_idle().as_secs_f64());
                let most = |it: &PoolRules| it.slots.or(it.reuse?.max_idle.value);
                let slots = rules.iter().map(|it| most(it).map_or(f64::INFINITY, f64::from)).sum();
                let all = peaks.peak_open + opened / seconds * (idle - seconds).max(0.0);
                peaks.peak_open = all.min(peaks.peak_open.max(slots));
            }
            sum.figures.add_peaks(peaks);
            let failure = replayed.first_failure.map(|job| (number, workload.steps[job] as usize));
            sum.first_failure = sum.first_failure.or(failure);
            sum.fates.push(fates);
        }
        sum.figures.opened *= runs.weight[Leg::Upstream];
        sum
    }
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
