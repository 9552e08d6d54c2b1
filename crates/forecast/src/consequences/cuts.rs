//! Chains of exchanges that the start of a stretch cuts in two.
//!
//! The rest of such a chain looks like a lookup that begins at the cut. All of them together would be a
//! burst that never happened, and that remains when the replay is slowed down.

use std::collections::BTreeMap;

use dnsgauge_profile::{Kind, Micros, Stretch, TracedExchange};

use super::runs::{Peer, Step, spread};

/// A longer pause would let idle connections expire. It is in seconds.
const LONGEST_PAUSE: f64 = 1.0;

/// The start of a stretch. Times are in seconds from there.
pub(super) struct Cut {
    is_start_of_capture: bool,
    /// Until then, responses may answer queries from before the capture.
    in_flight_until: Option<f64>,
    /// The times of those that do, in order.
    unasked: Vec<f64>,
}

impl Cut {
    pub fn at_start_of(stretch: &Stretch) -> Self {
        let exchanges = stretch.exchanges.iter().filter(|_| stretch.is_first);
        let mut cut = Self {
            is_start_of_capture: stretch.is_first,
            in_flight_until: longest_usual(
                exchanges.filter_map(|it| Some(it.round_trip?.seconds())),
            ),
            unasked: Vec::new(),
        };
        let unasked = stretch.exchanges.iter().filter(|it| cut.was_in_flight(it));
        cut.unasked = unasked.map(|it| it.answered.seconds()).collect();
        cut.unasked.sort_unstable_by(f64::total_cmp);
        cut
    }

    /// When an exchange was asked. Those from before the capture are mirrored at its start, since at
    /// their responses' times they would add to the others.
    pub fn asked(&self, exchange: &TracedExchange) -> f64 {
        match self.was_in_flight(exchange) {
            true => -exchange.answered.seconds(),
            false => exchange.answered.seconds() - exchange.round_trip.map_or(0.0, Micros::seconds),
        }
    }

    /// Whether an exchange may have waited for another to which the trace does not link it.
    pub fn may_hide_cause_of(&self, exchange: &TracedExchange) -> bool {
        let asked = self.asked(exchange);
        let reacted_to = asked - Stretch::REACTION.as_secs_f64();
        let next_unasked = self.unasked.get(self.unasked.partition_point(|&it| it < reacted_to));
        let is_at_cut = match self.is_start_of_capture {
            true => self.was_in_flight(exchange) || next_unasked.is_some_and(|&it| it <= asked),
            false => reacted_to <= 0.0,
        };
        is_at_cut && exchange.after.is_none()
    }

    fn was_in_flight(&self, exchange: &TracedExchange) -> bool {
        exchange.round_trip.is_none() && Some(exchange.answered.seconds()) <= self.in_flight_until
    }
}

/// The pauses at the cuts of a run, in seconds.
#[derive(Clone, Copy, Default)]
pub(super) struct Pauses {
    /// What it needs if it follows a copy of itself.
    pub before: f64,
    /// The sum of those that were put into it.
    pub within: f64,
}

/// Dates the steps at each cut back.
///
/// A plan delays the chains before a cut, but not what is left of them after it. So that those do not
/// overlap, a pause is put at each of the `seams`, which are indexes of steps that start with 0.
pub(super) fn mend(steps: &mut [Step<'_>], seams: &[usize], servers: &[Peer]) -> Pauses {
    borrow_ages(steps);
    let (mut pauses, ends) = (Pauses::default(), seams[1..].iter().copied().chain([steps.len()]));
    for (&start, end) in seams.iter().zip(ends) {
        // A fallback adds two round trips to each one.
        let delay =
            |it: &Step<'_>| Some(2.0 * f64::from(it.hidden_age?) + servers[it.server].round_trip);
        let pause = longest_usual(steps[start..end].iter().filter_map(delay));
        let pause = pause.map_or(0.0, |it| it.min(LONGEST_PAUSE));
        *(if start == 0 { &mut pauses.before } else { &mut pauses.within }) += pause;
        steps[start..end].iter_mut().for_each(|step| step.asked += pauses.within);
    }
    pauses
}

/// Gives each step at a cut the age of a similar step whose chain is whole. Steps are similar if they
/// are of one kind, and have as many others still to come.
fn borrow_ages(steps: &mut [Step<'_>]) {
    let before = |step: &Step<'_>| step.after.filter(|&it| steps[it].is_outgoing);
    let mut classes = Vec::from_iter(steps.iter().map(|it| (it.kind, 0_u32)));
    for (index, step) in steps.iter().enumerate().rev() {
        if let Some(before) = before(step) {
            classes[before].1 = classes[before].1.max(classes[index].1 + 1);
        }
    }
    let mut began: Vec<Option<f64>> = Vec::with_capacity(steps.len());
    let mut ages: BTreeMap<(Kind, u32), Vec<f64>> = BTreeMap::new();
    for (step, &class) in steps.iter().zip(&classes) {
        let own = Some(step.asked).filter(|_| step.is_outgoing && step.hidden_age.is_none());
        let of_chain = before(step).map_or(own, |it| began[it]);
        ages.entry(class).or_default().extend(of_chain.map(|it| (step.asked - it).max(0.0)));
        began.push(of_chain);
    }
    for (index, (step, class)) in steps.iter_mut().zip(&classes).enumerate() {
        if let Some(age) = &mut step.hidden_age {
            let similar = ages[class].get((spread(index) * ages[class].len() as f64) as usize);
            *age = similar.map_or(0.0, |&it| it as f32);
        }
    }
}

/// The 95th percentile. The longest of all would be that of some timeout.
fn longest_usual(seconds: impl Iterator<Item = f64>) -> Option<f64> {
    let mut seconds = Vec::from_iter(seconds);
    seconds.sort_unstable_by(f64::total_cmp);
    seconds.get(seconds.len() * 19 / 20).copied()
}
