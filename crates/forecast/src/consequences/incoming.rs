//! The connections that clients open to a resolver or to an authoritative server.
//!
//! A Profile does not tell clients apart. So each query over TCP opens a connection as often as one
//! does today, and holds it for one of the times that today's are held.

use dnsgauge_profile::{Leg, Transport};

use super::connections::{Figures, anchored};
use super::growth::least_growth;
use super::machines::Machine;
use super::runs::{Outcomes, Runs, spread};
use crate::LegForecast;

/// Holding times are drawn from this many quantiles.
const QUANTILES: usize = 256;

/// Fewer connections do not show how long they are held, nor how often they are reused.
const LEAST_LIFETIMES: u64 = 3;
const LEAST_EXCHANGES: u64 = 20;

/// The assumed round trips of a stub to its resolver, and of a resolver to a server, in seconds.
pub(super) const STUB_ROUND_TRIP: f64 = 0.01;
const RESOLVER_ROUND_TRIP: f64 = 0.05;

/// Of the known resolvers, Unbound leaves a connection idle for longest, in seconds.
const LONGEST_IDLE: f64 = 60.0;

/// How the clients of one leg use connections.
#[derive(Clone)]
pub(super) struct Clients {
    leg: Leg,
    /// The connections for each exchange over TCP.
    pub opened_each: f64,
    /// In seconds.
    holds: Vec<f64>,
    /// If those are assumed, the longest that they may be.
    pub longest_hold: Option<f64>,
    pub is_assumed: bool,
    /// The connections that all machines of a capture allow, and how long one idles when over half
    /// of them are in use.
    pub limit: Option<f64>,
    idle_when_busy: Option<f64>,
    machines: usize,
}

/// When the connections of each run are opened, with the length of the run. Both are in seconds.
pub(super) struct Openings(Vec<(Vec<f64>, f64)>);

impl Clients {
    /// `machines` of this kind share the connections, of which `tcp_exchanges` are made today.
    pub fn new(
        leg: Leg,
        transport: &Transport,
        tcp_exchanges: u64,
        machine: &Machine,
        machines: usize,
    ) -> Self {
        let lifetimes = &transport.lifetimes;
        let is_assumed = lifetimes.count() < LEAST_LIFETIMES;
        let hold = |index: usize| {
            let seen = lifetimes.quantile((index as f64 + 0.5) / QUANTILES as f64);
            seen.filter(|_| !is_assumed).map_or(brief(leg), |it| it.as_secs_f64())
        };
        let is_reuse_known = tcp_exchanges >= LEAST_EXCHANGES && lifetimes.count() > 0;
        let seen = Self {
            leg,
            opened_each: match is_reuse_known {
                true => (lifetimes.count() as f64 / tcp_exchanges as f64).min(1.0),
                false => 1.0,
            },
            holds: (0..QUANTILES).map(hold).collect(),
            longest_hold: None,
            is_assumed,
            limit: None,
            idle_when_busy: None,
            machines,
        };
        seen.at(machine)
    }

    /// The same clients at a machine with these limits.
    pub fn at(&self, machine: &Machine) -> Self {
        let (limits, brief) = (&machine.limits, brief(self.leg));
        let idle = limits.incoming_idle.value.as_secs_f64();
        let longest = if limits.incoming_idle.is_stated { idle + brief } else { f64::INFINITY };
        Self {
            holds: self.holds.iter().map(|hold| hold.min(longest)).collect(),
            longest_hold: (self.is_assumed && self.leg == Leg::Upstream)
                .then_some(idle.min(LONGEST_IDLE) + brief),
            limit: machine.incoming.total().map(|total| total as f64 * self.machines as f64),
            idle_when_busy: limits.incoming_idle_when_busy.map(|it| it.as_secs_f64() + brief),
            ..self.clone()
        }
    }

    /// The connections of a leg at a multiple of the traffic.
    pub fn figures(
        &self,
        runs: &Runs<'_>,
        outcomes: &[Outcomes],
        leg: &LegForecast,
        speed: f64,
    ) -> Figures {
        let peaks = self.peaks(&self.openings(runs, outcomes), speed, None);
        Figures { opened: leg.wire.tcp_exchanges * self.opened_each, ..peaks }
    }

    pub fn openings(&self, runs: &Runs<'_>, outcomes: &[Outcomes]) -> Openings {
        let of_run = runs.all.iter().zip(outcomes).map(|(run, outcomes)| {
            let over_tcp = run.incoming(self.leg).filter(|it| outcomes[it.shape].tcp.is_some());
            let opens = |it: &(usize, _)| spread(it.0) < self.opened_each;
            let mut times = Vec::from_iter(over_tcp.enumerate().filter(opens).map(|it| it.1.asked));
            times.sort_unstable_by(f64::total_cmp);
            (times, run.seconds())
        });
        Openings(of_run.filter(|it| !it.0.is_empty()).collect())
    }

    /// The peaks at a multiple of the traffic. `hold` replaces the times that were seen.
    pub fn peaks(&self, openings: &Openings, speed: f64, hold: Option<f64>) -> Figures {
        let holds = hold.map_or_else(|| self.holds.clone(), |hold| vec![hold]);
        let mut peaks = openings.peaks(speed, &holds);
        if let Some((limit, idle)) = self.limit.zip(self.idle_when_busy)
            && peaks.peak_open > limit / 2.0
            && holds.iter().any(|&hold| hold > idle)
        {
            let brief = Vec::from_iter(holds.iter().map(|hold| hold.min(idle)));
            peaks.peak_open =
                peaks.peak_open.min(limit / 2.0 + openings.peaks(speed, &brief).peak_open);
        }
        peaks
    }

    /// The factor by which chance moves the traffic that meets the limit. A count of random arrivals
    /// varies by its square root, and this allows for twice that.
    pub fn chance(&self) -> f64 {
        self.limit.map_or(1.0, |limit| 1.0 + 2.0 / limit.max(1.0).sqrt())
    }

    /// The least multiple of the traffic that needs more connections than are allowed. `today` has
    /// the peaks that the model gives for today and that were measured.
    pub fn breaks_at(
        &self,
        openings: &Openings,
        hold: Option<f64>,
        today: Option<[f64; 2]>,
    ) -> Option<f64> {
        let limit = self.limit.filter(|_| !openings.0.is_empty())?;
        least_growth(|speed| {
            let open = self.peaks(openings, speed, hold).peak_open;
            today.map_or(open, |[model, measured]| anchored(open, model, measured)).round() > limit
        })
    }
}

/// A client that closes at once holds a connection for the handshake and the query.
fn brief(leg: Leg) -> f64 {
    2.0 * if leg == Leg::Client { STUB_ROUND_TRIP } else { RESOLVER_ROUND_TRIP }
}

impl Openings {
    fn peaks(&self, speed: f64, holds: &[f64]) -> Figures {
        let mut peaks = Figures::default();
        for (times, seconds) in &self.0 {
            // The square root of two spreads them independently of the choice of openings.
            let hold = |index: usize| {
                holds[((index as f64 * std::f64::consts::SQRT_2).fract() * holds.len() as f64)
                    as usize]
            };
            let life = |(index, time): (usize, &f64)| (time / speed, time / speed + hold(index));
            let mut of_run = Figures::peaks_of(&Vec::from_iter(times.iter().enumerate().map(life)));
            // What was opened before the run and outlasts it is open throughout (Little's law).
            let (seconds, rate) = (seconds / speed, times.len() as f64 * speed / seconds);
            let outlasting = holds.iter().map(|hold| (hold - seconds).max(0.0)).sum::<f64>();
            of_run.peak_open += rate * outlasting / holds.len() as f64;
            of_run.peak_per_second = of_run.peak_per_second.max(rate);
            peaks.add_peaks(of_run);
        }
        peaks
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_many_are_open_as_littles_law_says_however_short_the_run() {
        let openings = Openings(vec![((0..200).map(|at| f64::from(at) / 100.0).collect(), 2.0)]);
        for (speed, hold) in [(1.0, 0.5), (1.0, 30.0), (50.0, 0.5)] {
            let (open, expected) = (openings.peaks(speed, &[hold]).peak_open, 100.0 * speed * hold);
            assert!((open / expected - 1.0).abs() < 0.03, "{open} for {expected}");
        }
    }
}
