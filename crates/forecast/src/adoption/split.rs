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

impl Adopters<'_> {
    /// Returns a function that gives the tallies of a layout on this leg: that of the exchanges
    /// which the plan may change, and that of the zones which still wait.
    pub fn splitter(&self, leg: Leg) -> impl Fn(&Layout, Tally) -> [Tally; 2] {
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
        move |layout, tally| {
            let is_queued = |set: &RrSet| {
                set.is_dnssec() && (self.queue.holds(set.signer) || self.queue.holds(set.subject))
            };
            if !layout.rrsets.iter().any(is_queued) {
                return [tally, Tally::default()];
            }
            let of_the_rest = match first_signer(layout).is_some_and(|it| self.queue.holds(it)) {
                true => of_the_lost[usize::from(layout.head.kind == Kind::Dnskey)],
                false => self.share,
            };
            split(tally, self.changed(layout, tally.count, of_the_rest))
        }
    }

    /// How many of `count` exchanges with a layout are of zones that have changed.
    fn changed(&self, layout: &Layout, count: u64, of_the_rest: f64) -> u64 {
        let (mut changed, mut known) = (0, 0);
        for &index in self.queue.by_layout.get(layout).into_iter().flatten() {
            let row = &self.queue.rows[index];
            known += row.own_count();
            changed += if row.place <= self.share { row.own_count() } else { 0 };
        }
        let expected = match count.checked_sub(known) {
            Some(0) => return changed,
            Some(rest) => changed as f64 + rest as f64 * of_the_rest,
            None => count as f64 * (changed as f64 / known as f64),
        };
        // Each layout rounds at a point of its own, so that many rare ones add up to the share.
        let offset = f64::from(FixedState::default().hash_one(layout) as u16) / 65_536.0;
        ((expected + offset) as u64).min(count)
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
