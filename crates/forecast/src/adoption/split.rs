//! Splits the exchanges of a layout into those of the zones that have changed, and the others.
//!
//! The Profile's table of zones says exactly which those are, until it is full. What it has lost
//! by then is shared out as its combined layouts are, which stand for the lost ones without bias.

use std::hash::BuildHasher;

use dnsgauge_profile::{Kind, Layout, Leg, RrSet, Tally};
use foldhash::quality::FixedState;

use super::Adopters;
use super::queue::first_signer;
use crate::ratio;

/// What the queued zones have to do with one layout.
#[derive(Clone, Copy)]
pub(crate) struct Stake {
    /// Where its rows start and end in the queue's `alike`.
    rows: [u32; 2],
    /// Each layout rounds at a point of its own, so that many rare ones add up to the share.
    rounding: u16,
    is_signer_queued: bool,
    is_of_keys: bool,
}

impl Adopters<'_> {
    /// Returns a function that gives the tallies of a layout on this leg: that of the exchanges
    /// which the plan may change, and that of the zones which still wait.
    pub fn splitter(&self, leg: Leg) -> impl Fn(Option<Stake>, Tally) -> [Tally; 2] {
        // A quiet zone has a larger share of the fetches of keys than of the other exchanges.
        let of_the_lost = [false, true].map(|of_keys| {
            let rows = self.queue.rows.iter().filter(|row| {
                row.layout.head.leg == leg && (row.layout.head.kind == Kind::Dnskey) == of_keys
            });
            let changed = rows.clone().filter(|row| row.place <= self.share);
            let [changed, all] = [
                changed.map(|row| row.tally.combined).sum(),
                rows.map(|row| row.tally.combined).sum(),
            ];
            ratio(changed, all).unwrap_or(self.exchanges_share)
        });
        move |stake, tally| {
            let Some(stake) = stake else { return [tally, Tally::default()] };
            let of_the_rest = match stake.is_signer_queued {
                true => of_the_lost[usize::from(stake.is_of_keys)],
                false => self.share,
            };
            split(tally, self.changed(stake, tally.count, of_the_rest))
        }
    }

    /// None if the layout has no records of a queued zone. It is the same at every share.
    pub fn stake_in(&self, layout: &Layout) -> Option<Stake> {
        let queue = self.queue;
        let is_queued =
            |set: &RrSet| set.is_dnssec() && (queue.holds(set.signer) || queue.holds(set.subject));
        layout.rrsets.iter().any(is_queued).then(|| Stake {
            rows: queue.by_layout.get(layout).copied().unwrap_or_default(),
            rounding: FixedState::default().hash_one(layout) as u16,
            is_signer_queued: first_signer(layout).is_some_and(|it| queue.holds(it)),
            is_of_keys: layout.head.kind == Kind::Dnskey,
        })
    }

    /// How many of `count` exchanges with a layout are of zones that have changed.
    fn changed(&self, stake: Stake, count: u64, of_the_rest: f64) -> u64 {
        let (mut changed, mut known, [start, end]) = (0, 0, stake.rows);
        for &index in &self.queue.alike[start as usize..end as usize] {
            let row = &self.queue.rows[index as usize];
            known += row.own_count();
            changed += if row.place <= self.share { row.own_count() } else { 0 };
        }
        let expected = match count.checked_sub(known) {
            Some(0) => return changed,
            Some(rest) => changed as f64 + rest as f64 * of_the_rest,
            None => count as f64 * (changed as f64 / known as f64),
        };
        ((expected + f64::from(stake.rounding) / 65_536.0) as u64).min(count)
    }
}

/// The first `count` exchanges of a tally, and the others.
fn split(tally: Tally, count: u64) -> [Tally; 2] {
    let part =
        |all: u64| (u128::from(all) * u128::from(count) / u128::from(tally.count.max(1))) as u64;
    let (bytes, combined) = (part(tally.bytes), part(tally.combined));
    let rest = Tally {
        count: tally.count - count,
        bytes: tally.bytes - bytes,
        combined: tally.combined - combined,
    };
    [Tally { count, bytes, combined }, rest]
}
