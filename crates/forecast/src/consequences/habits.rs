//! Corrects a resolver's default slots and reuse of connections, where its capture contradicts them.

use std::time::Duration;

use dnsgauge_profile::Transport;
use dnsgauge_software::{Configuration, Limits, Program};

use super::connections::Figures;
use super::machines::{LimitBasis, Machines, Room};
use super::outgoing::{MAX_SLOTS, Replays, Workload};
use super::runs::{Outcomes, Runs};

/// Fewer connections than this say nothing of reuse.
const LEAST_CONNECTIONS: u64 = 10;

/// A rule for reuse fits if it gives the captured number of connections within this share.
const OPENED_TOLERANCE: f64 = 0.25;

/// It must also give the most at once within this factor, after so many are added for chance.
const PEAK_TOLERANCE: (f64, f64) = (2.0, 5.0);

/// If the software's rule does not fit, these times of idling are tried, in seconds.
const IDLE_TIMES: [u64; 8] = [0, 1, 2, 5, 10, 30, 60, 300];

/// Returns the time that connections idle, if the capture shows another than the software's.
pub(super) fn learn(
    machines: &mut Machines,
    runs: &Runs<'_>,
    outcomes: &[Outcomes],
    transport: &Transport,
    is_healthy: bool,
) -> Option<Duration> {
    let program = machines.resolvers[0].limits.program;
    let is_uniform = machines.resolvers.iter().all(|it| it.limits.program == program);
    if is_uniform {
        let seen = transport.peak_established.div_ceil(runs.resolvers_together() as u64);
        machines.resolvers.iter_mut().for_each(|machine| machine.outgoing.allow(seen));
    }
    if transport.segments == 0 && is_healthy {
        raise_slots(machines, runs, outcomes);
    }
    let is_shown = is_uniform && is_healthy && transport.opened >= LEAST_CONNECTIONS;
    is_shown.then(|| fit_reuse(machines, runs, outcomes, transport))?
}

/// A log shows no connections, but it does show a resolver that copes with far more than it should.
fn raise_slots(machines: &mut Machines, runs: &Runs<'_>, outcomes: &[Outcomes]) {
    while Workload::of_all(runs, outcomes, machines).iter().any(|it| it.fails_at(0.5)) {
        let rooms = machines.resolvers.iter_mut().map(|machine| &mut machine.outgoing);
        let raisable = |it: &&mut Room| it.basis != LimitBasis::Stated && it.each < Some(MAX_SLOTS);
        let mut rooms =
            rooms.filter(raisable).filter_map(|room| Some((room.total()?, room))).peekable();
        if rooms.peek().is_none() {
            break;
        }
        rooms.for_each(|(total, room)| room.allow(4 * total.max(1)));
    }
}

fn fit_reuse(
    machines: &mut Machines,
    runs: &Runs<'_>,
    outcomes: &[Outcomes],
    transport: &Transport,
) -> Option<Duration> {
    let current = machines.resolvers[0].limits.reuse;
    if current.is_some_and(|it| it.idle.is_stated) {
        return None;
    }
    let misfit = |machines: &Machines| {
        let workloads = Workload::of_all(runs, outcomes, machines);
        misfit(Replays::new(runs, &workloads, 1.0, true).figures, transport)
    };
    let by_default = misfit(machines);
    if by_default <= 1.0 {
        return None;
    }
    let usual = Limits::of(Program::Unbound, None, &Configuration::default()).reuse;
    let with_idle = |idle: Duration| {
        let mut changed = machines.clone();
        let mut reuse = current.or(usual).filter(|_| !idle.is_zero());
        reuse.iter_mut().for_each(|it| (it.idle.value, it.checks_every) = (idle, Duration::ZERO));
        changed.resolvers.iter_mut().for_each(|machine| machine.limits.reuse = reuse);
        (misfit(&changed), idle, changed)
    };
    let tried = IDLE_TIMES.map(Duration::from_secs).into_iter().map(with_idle);
    let is_better = |misfit: f64| misfit <= (by_default / 2.0).max(1.0);
    let (_, idle, best) = tried.filter(|it| is_better(it.0)).min_by(|a, b| a.0.total_cmp(&b.0))?;
    *machines = best;
    Some(idle)
}

/// How far a replay is from the capture, where 1 is at the edge of the tolerances.
///
/// The count alone cannot tell the rules apart where few servers are asked twice.
fn misfit(model: Figures, measured: &Transport) -> f64 {
    let (factor, chance) = PEAK_TOLERANCE;
    let opened = (model.opened / measured.opened as f64 - 1.0) / OPENED_TOLERANCE;
    let peak = ((model.peak_open + chance) / (measured.peak_open as f64 + chance)).log(factor);
    opened.abs().max(peak.abs())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_right_count_does_not_fit_if_the_connections_stay_open_far_longer() {
        let measured = Transport { opened: 3000, peak_open: 80, ..Transport::default() };
        let model = |opened, peak_open| Figures { opened, peak_open, ..Figures::default() };
        assert!(misfit(model(2800.0, 2800.0), &measured) > 2.0);
        assert!(misfit(model(3300.0, 60.0), &measured) < 1.0);
    }
}
