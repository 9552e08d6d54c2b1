//! Replays a resolver's queries over TCP, event by event, against its rules for connections.
//!
//! Unbound closes its least recently used connection when it has no free slot, even if queries are
//! waiting on it. Those start again over UDP, are truncated again, and close further connections.
//! Nothing here assumes a collapse: it follows from that rule.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

use dnsgauge_software::{Reuse, WhenFull};
use foldhash::{HashMap, HashMapExt};
use smallvec::SmallVec;

use super::job::Job;
use crate::Persistence;

/// A lost SYN is sent again after a second (RFC 6298 §2.1), and lost data after a round trip and
/// 200 ms, which is Linux's least timeout.
const SYN_TIMEOUT: f64 = 1.0;
const DATA_TIMEOUT: f64 = 0.2;

/// The mean wait for an acknowledgement that Linux delays by 40 ms unless it has data to send.
const DELAYED_ACK: f64 = 0.02;

/// Packets within this many seconds of each other count as simultaneous.
const SAME_TIME: f64 = 0.001;

/// In another draw of the same traffic, each lookup comes up to so many round trips sooner or later.
const JITTER: f64 = 2.0;

/// The rules of one thread's connections.
#[derive(Clone, Copy, Debug, Hash)]
pub(super) struct PoolRules {
    pub slots: Option<u32>,
    pub when_full: WhenFull,
    pub reuse: Option<Reuse>,
    pub persistence: Option<Persistence>,
}

/// What became of one job.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Fate {
    /// The time from its truncated reply to its response.
    pub took: f64,
    /// The connections that it opened.
    pub opened: u32,
    /// Whether one of them was its thread's first ever to that server.
    pub is_first: bool,
    pub has_failed: bool,
}

/// The result of a replay.
#[derive(Default)]
pub(super) struct Replayed {
    pub fates: Vec<Fate>,
    /// The job that failed first.
    pub first_failure: Option<usize>,
    /// Whether a connection was closed under a query.
    pub cuts_off: bool,
    /// When each connection was opened and closed.
    pub lives: Vec<(f64, f64)>,
}

struct Connection {
    pool: u32,
    server: u32,
    opened: f64,
    ready: f64,
    /// When its latest queries go out.
    sends: f64,
    /// When the latest response arrives.
    receives: f64,
    idle: f64,
    closes: f64,
    queries: u32,
    /// The jobs that may still wait on it, with the times of their responses.
    waiting: SmallVec<[(usize, f64); 2]>,
    /// None of those responses comes before this time.
    soonest: f64,
    /// The number of its latest use, or 0 if it holds no slot.
    used: u64,
}

#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
enum Event {
    /// The last response on a connection arrives.
    FallsIdle,
    /// The response to this try of the job arrives.
    Response(u32),
    NeedsConnection,
}

struct Replay<'a> {
    jobs: &'a [Job],
    rules: &'a [PoolRules],
    speed: f64,
    /// By time in nanoseconds, each with its job or its connection.
    events: BinaryHeap<Reverse<(i64, Event, usize)>>,
    connections: Vec<Connection>,
    by_server: HashMap<(u32, u32), SmallVec<[usize; 2]>>,
    /// For each pool that limits them, its idle connections by the time at which they close.
    idling: Vec<BTreeSet<(i64, usize)>>,
    /// For each pool that has a limit, the slots that are taken, and every use with its connection.
    by_use: Vec<(usize, VecDeque<(u64, usize)>)>,
    /// For each job, one that waits for it, and another that waits for the same job as it does.
    followers: Vec<[Option<u32>; 2]>,
    uses: u64,
    /// When each job first needed a connection, and how many of its tries were cut off.
    tries: Vec<(f64, u32)>,
    random: fastrand::Rng,
    result: Replayed,
}

/// Replays the jobs `speed` times as fast as they came. It may stop at the first failure.
///
/// Draw 0 keeps their times. The others move them a little, as chance would on another day.
pub(super) fn replay(
    jobs: &[Job],
    rules: &[PoolRules],
    (speed, draw): (f64, u64),
    stops_early: bool,
) -> Replayed {
    let mut it = Replay {
        jobs,
        rules,
        speed,
        events: BinaryHeap::new(),
        connections: Vec::with_capacity(jobs.len()),
        idling: vec![BTreeSet::new(); rules.len()],
        by_server: HashMap::new(),
        by_use: vec![Default::default(); rules.len()],
        followers: vec![[None; 2]; jobs.len()],
        uses: 0,
        tries: vec![(0.0, 0); jobs.len()],
        random: fastrand::Rng::with_seed(draw),
        result: Replayed::default(),
    };
    // A job has failed until its response comes, so those that wait for a failed one fail too.
    it.result.fates = vec![Fate { has_failed: true, ..Fate::default() }; jobs.len()];
    let mut roots = Vec::new();
    for (index, job) in jobs.iter().enumerate() {
        match job.after {
            Some(after) => {
                it.followers[index][1] = it.followers[after as usize][0].replace(index as u32)
            }
            None => {
                let chance = if draw == 0 { 0.0 } else { 2.0 * it.random.f64() - 1.0 };
                let time = job.due.at(speed) + chance * JITTER * job.round_trip;
                roots.push((nanoseconds(time.max(job.earliest(speed))), index));
            }
        }
    }
    roots.sort_unstable();
    let mut roots = roots.into_iter().peekable();
    while !(stops_early && it.result.first_failure.is_some()) {
        let next = it.events.peek().map_or(i64::MAX, |event| event.0.0);
        let root =
            roots.next_if(|root| root.0 < next).map(|(at, job)| (at, Event::NeedsConnection, job));
        let Some((time, event, job)) = root.or_else(|| Some(it.events.pop()?.0)) else { break };
        let now = time as f64 / 1e9;
        match event {
            Event::FallsIdle => it.keep_or_close(job, now),
            Event::NeedsConnection => it.send(job, now),
            Event::Response(tried) if tried == it.tries[job].1 => {
                let mut follower = it.followers[job][0];
                while let Some(next) = follower.map(|it| it as usize) {
                    follower = it.followers[next][1];
                    let time = (now + jobs[next].due.delay).max(jobs[next].earliest(speed));
                    it.schedule(time, Event::NeedsConnection, next);
                }
            }
            Event::Response(_) => {}
        }
    }
    it.result.lives = it.connections.iter().map(|it| (it.opened, it.closes)).collect();
    it.result
}

fn nanoseconds(seconds: f64) -> i64 {
    (seconds * 1e9) as i64
}

impl Connection {
    /// Returns when the response arrives.
    ///
    /// Under Nagle's algorithm, queries wait until the earlier ones are acknowledged, and then go out
    /// together. The server holds back its responses in the same way.
    fn send(&mut self, job: &Job, now: f64, uses_nagle: bool) -> f64 {
        let (earliest, response) = (self.ready.max(now), f64::from(job.rounds) * job.round_trip);
        if !uses_nagle {
            return earliest + response;
        } else if self.sends <= earliest {
            self.sends = earliest.max(self.sends + job.round_trip);
        }
        let unhindered = self.sends + response;
        if self.receives <= self.sends + SAME_TIME {
            // The query acknowledges all that the server has sent.
            self.receives = unhindered;
        } else if self.receives <= unhindered + SAME_TIME {
            // Otherwise it is in time to go out with responses that are still held.
            self.receives += response + DELAYED_ACK;
        }
        self.receives
    }
}

impl Replay<'_> {
    fn schedule(&mut self, time: f64, event: Event, job: usize) {
        self.events.push(Reverse((nanoseconds(time), event, job)));
    }

    fn send(&mut self, index: usize, now: f64) {
        let (mut job, tried) = (self.jobs[index], self.tries[index].1);
        let (pool, rules) = (job.pool as usize, self.rules[job.pool as usize]);
        if rules.slots == Some(0) {
            self.result.first_failure.get_or_insert(index);
            return;
        }
        if tried == 0 {
            self.tries[index].0 = now;
        } else if self.random.bool() {
            // The queries of one connection then need two.
            job = job.at_other_address();
        }
        let number = self.reusable(&job, now).unwrap_or_else(|| self.open(index, &job, now));
        let connection = &mut self.connections[number];
        self.idling[pool].remove(&(nanoseconds(connection.closes), number));
        let uses_nagle = rules.reuse.is_some_and(|it| it.uses_nagle);
        let lost = if job.loses_data { DATA_TIMEOUT + job.round_trip } else { 0.0 };
        let answered = connection.send(&job, now, uses_nagle) + lost;
        connection.queries += 1;
        connection.closes = connection.closes.max(answered + connection.idle);
        connection.waiting.push((index, answered));
        connection.soonest = connection.soonest.min(answered);
        if rules.slots.is_some() {
            self.uses += 1;
            let (taken, uses) = &mut self.by_use[pool];
            *taken += usize::from(std::mem::replace(&mut connection.used, self.uses) == 0);
            uses.push_back((self.uses, number));
        }
        // This stands unless its connection is closed under it.
        let fate = &mut self.result.fates[index];
        (fate.took, fate.has_failed) =
            (nanoseconds(answered) as f64 / 1e9 - self.tries[index].0, false);
        if self.followers[index][0].is_some() {
            self.schedule(answered, Event::Response(tried), index);
        }
        if rules.reuse.is_some_and(|it| !it.is_pipelined) {
            self.schedule(answered, Event::FallsIdle, number);
        }
    }

    /// PowerDNS Recursor closes a connection that falls idle if it has enough of those already.
    fn keep_or_close(&mut self, number: usize, now: f64) {
        let Connection { pool, server, closes, queries, .. } = self.connections[number];
        let Some(reuse) = self.rules[pool as usize].reuse else { return };
        let idling = &mut self.idling[pool as usize];
        while idling.first().is_some_and(|it| it.0 <= nanoseconds(now)) {
            idling.pop_first();
        }
        let is_idle =
            |&&it: &&usize| idling.contains(&(nanoseconds(self.connections[it].closes), it));
        let to_server = self.by_server.get(&(pool, server)).into_iter().flatten().filter(is_idle);
        let counts = [
            (idling.len(), reuse.max_idle),
            (to_server.count(), reuse.max_idle_per_server),
            (queries as usize, reuse.max_queries),
        ];
        if counts.iter().any(|(count, most)| most.value.is_some_and(|it| *count >= it as usize)) {
            self.connections[number].closes = now;
        } else {
            idling.insert((nanoseconds(closes), number));
        }
    }

    fn reusable(&mut self, job: &Job, now: f64) -> Option<usize> {
        let reuse = self.rules[job.pool as usize].reuse?;
        let numbers = self.by_server.get_mut(&(job.pool, job.server))?;
        let most =
            if reuse.is_pipelined { reuse.max_in_flight.value.unwrap_or(u32::MAX) } else { 1 };
        for at in (0..numbers.len()).rev() {
            let it = &mut self.connections[numbers[at]];
            if it.closes <= now {
                numbers.remove(at);
                continue;
            }
            if it.waiting.len() >= most as usize && it.soonest <= now {
                it.waiting.retain(|job| job.1 > now);
                it.soonest = it.waiting.iter().map(|job| job.1).fold(f64::INFINITY, f64::min);
            }
            if it.waiting.len() < most as usize {
                return Some(numbers[at]);
            }
        }
        None
    }

    fn open(&mut self, index: usize, job: &Job, now: f64) -> usize {
        let (pool, rules) = (job.pool as usize, self.rules[job.pool as usize]);
        let server_idle = rules.persistence.map_or(job.server_idle.into(), |_| f64::INFINITY);
        let idle = rules.reuse.map_or(0.0, |it| it.mean_idle().as_secs_f64().min(server_idle));
        // TLS 1.3 takes a round trip of its own (RFC 8446 §2).
        let handshakes = if rules.persistence == Some(Persistence::Encrypted) { 2.0 } else { 1.0 };
        let (start, had_room) = self.make_room(pool, now);
        let most_idle = rules.reuse.and_then(|it| it.max_idle.value);
        let had_room = had_room && most_idle.is_none_or(|it| self.idling[pool].len() < it as usize);
        let mut was_open = false;
        if rules.reuse.is_some() {
            let servers = self.by_server.len();
            self.by_server.entry((job.pool, job.server)).or_default().push(self.connections.len());
            let is_new = self.by_server.len() > servers;
            self.result.fates[index].is_first |= is_new && job.earlier_gap.is_none();
            // Before the replay, queries are taken to have come at random.
            let chance = |gap: f64| 1.0 - (-(idle - now).max(0.0) * self.speed / gap).exp();
            let draw = || fastrand::Rng::with_seed(index as u64).f64();
            was_open = is_new
                && had_room
                && job.earlier_gap.is_some_and(|gap| draw() < chance(gap.into()));
        }
        let lost = if job.loses_syn { SYN_TIMEOUT } else { 0.0 };
        self.result.fates[index].opened += u32::from(!was_open);
        self.connections.push(Connection {
            pool: job.pool,
            server: job.server,
            opened: if was_open { f64::NEG_INFINITY } else { start },
            ready: if was_open { now } else { start + handshakes * job.round_trip + lost },
            sends: f64::NEG_INFINITY,
            receives: f64::NEG_INFINITY,
            idle,
            closes: start,
            queries: 0,
            waiting: SmallVec::new(),
            soonest: f64::INFINITY,
            used: 0,
        });
        self.connections.len() - 1
    }

    /// Frees a slot if none is free. Returns when there is one, and whether there was.
    fn make_room(&mut self, pool: usize, now: f64) -> (f64, bool) {
        let PoolRules { slots, when_full, .. } = self.rules[pool];
        let (taken, uses) = &mut self.by_use[pool];
        if slots.is_none_or(|slots| *taken < slots as usize) {
            return (now, true);
        }
        let is_latest_use = |&(used, number): &(u64, usize)| self.connections[number].used == used;
        let Some((_, oldest)) = std::iter::from_fn(|| uses.pop_front()).find(is_latest_use) else {
            return (now, true);
        };
        let connection = &mut self.connections[oldest];
        (*taken, connection.used) = (*taken - 1, 0);
        let WhenFull::ClosesOldest { tries } = when_full else {
            return (connection.closes.max(now), false);
        };
        let had_room = connection.closes <= now;
        // A connection that is dropped before its handshake ends is reset only when that does.
        connection.closes = connection.closes.min(now.max(connection.ready));
        let (waiting, key) =
            (std::mem::take(&mut connection.waiting), (connection.pool, connection.server));
        self.by_server.entry(key).and_modify(|numbers| numbers.retain(|it| *it != oldest));
        for (job, _) in waiting.into_iter().filter(|it| it.1 > now) {
            self.tries[job].1 += 1;
            (self.result.fates[job].has_failed, self.result.cuts_off) = (true, true);
            if self.tries[job].1 < tries {
                self.schedule(now + self.jobs[job].round_trip, Event::NeedsConnection, job);
            } else {
                self.result.first_failure.get_or_insert(job);
            }
        }
        (now, had_room)
    }
}

#[cfg(test)]
mod tests {
    use dnsgauge_software::{Configuration, Limits, Program};

    use super::super::connections::Figures;
    use super::super::job::Moment;
    use super::*;

    fn rules(program: Program) -> [PoolRules; 1] {
        let it = Limits::of(program, None, &Configuration::default());
        [PoolRules {
            slots: it.outgoing.count.value,
            when_full: it.when_outgoing_is_full,
            reuse: it.reuse,
            persistence: None,
        }]
    }

    /// One job every `gap` seconds, to each of `servers` in turn, at a round trip of 20 ms.
    fn jobs(count: usize, gap: f64, servers: usize) -> Vec<Job> {
        let base = Job { round_trip: 0.02, rounds: 1, server_idle: 120.0, ..Job::default() };
        (0..count)
            .map(|at| Job {
                due: Moment { arrives: at as f64 * gap, delay: 0.0 },
                server: (at % servers) as u32,
                ..base
            })
            .collect()
    }

    #[test]
    fn a_new_connection_costs_a_handshake_and_an_open_one_does_not() {
        let took = |program| {
            let replayed = replay(&jobs(2, 1.0, 1), &rules(program), (1.0, 0), false);
            Vec::from_iter(replayed.fates.iter().map(|it| ((it.took * 1e3).round(), it.opened)))
        };
        assert_eq!(took(Program::Unbound), [(40.0, 1), (20.0, 0)]);
        assert_eq!(took(Program::Bind), [(40.0, 1), (40.0, 1)]);
    }

    #[test]
    fn unbound_fails_once_over_ten_servers_are_asked_within_two_round_trips() {
        let fails = |gap, servers| {
            let replayed =
                replay(&jobs(2000, gap, servers), &rules(Program::Unbound), (1.0, 0), true);
            replayed.first_failure.is_some()
        };
        assert!(!fails(0.0041, 500) && fails(0.0039, 500));
        assert!(!fails(0.0005, 10));
    }

    #[test]
    fn queries_on_a_busy_connection_of_unbound_wait_for_acknowledgements() {
        let mut jobs = jobs(4, 0.001, 1);
        jobs[1..].iter_mut().for_each(|job| job.due.arrives += 1.0);
        let took = |program| {
            let fates = replay(&jobs, &rules(program), (1.0, 0), false).fates;
            Vec::from_iter(fates[1..].iter().map(|it| (it.took * 1e3).round()))
        };
        assert_eq!(took(Program::Unbound), [20.0, 39.0, 78.0]);
        assert_eq!(took(Program::KnotResolver), [20.0; 3]);
    }

    #[test]
    fn powerdns_keeps_ten_idle_connections_to_a_server_and_a_hundred_in_all() {
        let open_after_a_second = |servers| {
            let replayed =
                replay(&jobs(300, 0.0, servers), &rules(Program::PdnsRecursor), (1.0, 0), false);
            assert_eq!(Figures::peaks_of(&replayed.lives).peak_open, 300.0);
            replayed.lives.iter().filter(|it| it.1 > 1.0).count()
        };
        assert_eq!([1, 3, 300].map(open_after_a_second), [10, 30, 100]);
    }

    #[test]
    fn a_job_waits_for_the_one_before_it() {
        let mut jobs = jobs(2, 0.0, 2);
        (jobs[1].after, jobs[1].due.delay) = (Some(0), 0.5);
        let lives = replay(&jobs, &rules(Program::Bind), (1.0, 0), false).lives;
        assert!((lives[1].0 - 0.54).abs() < 1e-6, "{lives:?}");
    }
}
