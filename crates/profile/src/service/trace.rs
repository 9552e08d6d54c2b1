//! The stretches of a capture that are kept: a random few, the busiest, and the first.
//!
//! Each order has its own room, and keeps its best stretches until that is full. What an order drops
//! could not have returned in a larger set, so merging gives the same result in any order.

use serde::{Deserialize, Serialize};

use super::Stretch;
use crate::{Layout, PerLeg, Timestamp};

/// The room of each order in [`Ranks`], in exchanges. The last stretch may overshoot it.
const ROOM: [usize; 4] = {
    let full = Stretch::MAX_EXCHANGES;
    [3 * full, full / 2, full / 2, 1]
};

/// A stretch's place in each order: at random, by each leg's peak, and by time. Lower is better.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Ranks([(u64, Timestamp); 4]);

impl Ranks {
    /// The ranks of a stretch with this start and these peaks.
    pub fn of(start: Timestamp, peak: PerLeg<u32>) -> Self {
        let random = fastrand::Rng::with_seed(start.micros()).u64(..);
        let busiest = |peak: u32| u64::from(!peak);
        Self([random, busiest(peak.upstream), busiest(peak.client), 0].map(|rank| (rank, start)))
    }
}

/// A bounded choice of stretches. That of a short capture has them all.
#[derive(Clone, Debug, Default, Deserialize, Eq, PartialEq, Serialize)]
pub struct Trace {
    /// In order of time.
    stretches: Vec<Stretch>,
    /// The exchanges of each leg in all stretches, including those that were not kept.
    pub exchanges: PerLeg<u64>,
}

impl Trace {
    /// The stretches in order of time, each with whether it belongs to the random sample.
    pub fn stretches(&self) -> impl Iterator<Item = (&Stretch, bool)> {
        let mut is_sampled = vec![false; self.stretches.len()];
        best(&self.stretches, 0).for_each(|index| is_sampled[index] = true);
        self.stretches.iter().zip(is_sampled)
    }

    /// Whether a stretch with these ranks would be kept.
    pub fn has_room_for(&self, ranks: Ranks) -> bool {
        let weighted = Vec::from_iter(self.stretches.iter().map(|it| (it, it.weight())));
        (0..ROOM.len()).any(|order| {
            let better = weighted.iter().filter(|it| rank(it.0, order) < ranks.0[order]);
            better.map(|it| it.1).sum::<usize>() < ROOM[order]
        })
    }

    /// Adds a stretch, whose exchanges must be counted apart.
    pub fn add(&mut self, stretch: Stretch) {
        self.stretches.push(stretch);
        self.drop_the_rest();
    }

    /// Removes the stretches, and keeps the count of exchanges.
    pub fn take_stretches(&mut self) -> Vec<Stretch> {
        std::mem::take(&mut self.stretches)
    }

    /// Every stretch, to change what it says of servers and resolvers.
    pub fn stretches_mut(&mut self) -> impl Iterator<Item = &mut Stretch> {
        self.stretches.iter_mut()
    }

    /// Every layout, to change what it says of its server.
    pub fn layouts_mut(&mut self) -> impl Iterator<Item = &mut Layout> {
        self.stretches.iter_mut().flat_map(|stretch| &mut stretch.layouts)
    }

    pub(crate) fn layouts(&self) -> impl Iterator<Item = &Layout> {
        self.stretches.iter().flat_map(|stretch| &stretch.layouts)
    }

    pub(super) fn merge(&mut self, other: &Self) {
        let (mine, theirs) = (self.exchanges, other.exchanges);
        self.exchanges = PerLeg::from_fn(|leg| mine[leg].saturating_add(theirs[leg]));
        let has_room = |it: &&Stretch| self.has_room_for(Ranks::of(it.start, it.peak));
        let wanted = Vec::from_iter(other.stretches.iter().filter(has_room).cloned());
        self.stretches.extend(wanted);
        self.drop_the_rest();
    }

    pub(super) fn is_consistent(&self) -> bool {
        let weight: usize = self.stretches.iter().map(Stretch::weight).sum();
        weight <= ROOM.iter().map(|room| room + 2 * Stretch::MAX_EXCHANGES).sum()
            && self.stretches.iter().all(Stretch::is_consistent)
    }

    fn drop_the_rest(&mut self) {
        self.stretches.sort_unstable();
        let mut is_kept = vec![false; self.stretches.len()];
        (0..ROOM.len())
            .flat_map(|order| best(&self.stretches, order))
            .for_each(|index| is_kept[index] = true);
        let mut is_kept = is_kept.into_iter();
        self.stretches.retain(|_| is_kept.next() == Some(true));
    }
}

fn rank(stretch: &Stretch, order: usize) -> (u64, Timestamp) {
    Ranks::of(stretch.start, stretch.peak).0[order]
}

/// The indexes of the stretches that fill the room of one order.
fn best(stretches: &[Stretch], order: usize) -> impl Iterator<Item = usize> {
    let mut indexes = Vec::from_iter(0..stretches.len());
    indexes.sort_by_cached_key(|&index| rank(&stretches[index], order));
    let mut filled = 0;
    indexes.into_iter().take_while(move |&index| {
        let before = filled;
        filled += stretches[index].weight();
        before < ROOM[order]
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::TracedExchange;

    #[test]
    fn any_order_of_merging_keeps_the_same_stretches_and_the_busiest() {
        let mut random = fastrand::Rng::with_seed(17);
        let mut parts = Vec::from_iter((0..60).map(|second| {
            let start = Timestamp::new(second, 0);
            let peak = PerLeg { upstream: random.u32(..1000), client: random.u32(..1000) };
            let exchanges = vec![TracedExchange::default(); random.usize(..Stretch::MAX_EXCHANGES)];
            let mut trace = Trace::default();
            trace.add(Stretch { start, end: start, peak, exchanges, ..Stretch::default() });
            trace
        }));
        let sum = |parts: &[Trace]| {
            let mut sum = Trace::default();
            parts.iter().for_each(|part| sum.merge(part));
            sum
        };
        let in_order = sum(&parts);
        let peaks = |trace: &Trace| trace.stretches.iter().map(|it| it.peak.upstream).max();
        assert_eq!(peaks(&in_order), parts.iter().filter_map(peaks).max());
        assert_eq!(in_order.stretches[0].start, Timestamp::new(0, 0));
        assert!(in_order.stretches.len() < 20);
        random.shuffle(&mut parts);
        assert_eq!(sum(&Vec::from_iter(parts.chunks(7).map(sum))), in_order);
    }
}
