//! Chains of exchanges that the start of a stretch cuts in two.
//!
//! The rest of such a chain looks like a lookup that begins at the cut. All of them together would be a
//! burst that never happened, and that remains when the replay is slowed down.

use std::collections::BTreeMap;

use dnsgauge_profile::{Kind, Micros, Stretch, TracedExchange};

use super::runs::{Step, spread};

/// The start of a stretch. Times are in seconds from there.
pub(super) struct Cut {
    is_start_of_capture: bool,
    /// Until then, responses may answer queries from before the capture.
    longest_round_trip: Option<Micros>,
    /// The times of those that do, in order.
    unasked: Vec<f64>,
}

impl Cut {
    pub fn at_start_of(stretch: &Stretch) -> Self {
        let round_trips = stretch.exchanges.iter().filter_map(|it| it.round_trip);
        let mut cut = Self {
            is_start_of_capture: stretch.is_first,
            longest_round_trip: round_trips.max().filter(|_| stretch.is_first),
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
        exchange.round_trip.is_none() && Some(exchange.answered) <= self.longest_round_trip
    }
}

/// Gives each step at a cut the age of a similar step whose chain is whole. Steps are similar if they
/// are of one kind, and have as many others still to come.
pub(super) fn borrow_ages(steps: &mut [Step<'_>]) {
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
