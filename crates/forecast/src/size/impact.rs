//! Which zones and kinds of answer a plan affects most.

use std::cmp::Reverse;

use dnsgauge_profile::{DomainName, Leg, Profile, Tally, ZoneId};
use foldhash::{HashMap, HashMapExt};
use serde::Serialize;

use super::distinct::share_rrsets;
use super::outcome::{Outcome, exchanges};
use super::{Explained, ServerRules, SizeModel};
use crate::adoption::Reach;
use crate::difference;

/// How many zones are listed for each plan.
const WORST_ZONES: usize = 10;

/// What a plan does to one zone or kind of answer.
#[derive(Clone, Debug, Default, PartialEq, Serialize)]
pub struct Impact {
    /// The zone or the kind.
    pub name: String,
    /// Its exchanges; for a zone, the signed ones.
    pub exchanges: u64,
    /// Those that fall back to TCP.
    pub tcp_fallbacks: u64,
    /// Those that cannot be delivered.
    pub undeliverable: u64,
    /// The bytes that they take.
    pub response_bytes: u64,
    /// How many more bytes that is than today.
    pub added_bytes: i64,
}

impl Impact {
    #[inline]
    pub(super) fn add(&mut self, outcome: &Outcome, tally: Tally, exchanges: u64) {
        let bytes = outcome.bytes(tally);
        self.exchanges += exchanges;
        self.tcp_fallbacks += if outcome.fallback { tally.count } else { 0 };
        self.undeliverable += if outcome.undeliverable { tally.count } else { 0 };
        self.response_bytes = self.response_bytes.saturating_add(bytes);
        self.added_bytes = self.added_bytes.saturating_add(difference(bytes, tally.bytes));
    }

    /// Sorts the worst first.
    pub(super) fn rank(&self) -> impl Ord + use<> {
        Reverse((self.undeliverable, self.tcp_fallbacks, self.added_bytes, self.response_bytes))
    }
}

/// The signed exchanges of one leg, grouped by zone once for all plans.
pub(crate) struct ZoneIndex<'a> {
    zones: Vec<&'a DomainName>,
    /// The distinct layouts, which are far fewer than their pairs with zones.
    layouts: Vec<Explained<'a>>,
    pairs: Vec<(usize, usize, Tally)>,
}

impl<'a> ZoneIndex<'a> {
    pub(crate) fn new(profile: &'a Profile, leg: Leg, servers: &ServerRules<'_>) -> Self {
        let (mut zones, mut layouts, mut pairs) = (Vec::new(), Vec::new(), Vec::new());
        let (mut zone_at, mut layout_at) = (HashMap::new(), HashMap::new());
        for (key, tally) in profile.zones.iter().filter(|row| row.0.layout.head.leg == leg) {
            let zone = position(&key.zone, &mut zones, &mut zone_at);
            pairs.push((zone, position(&key.layout, &mut layouts, &mut layout_at), tally));
        }
        let mut layouts = Vec::from_iter(layouts.into_iter().map(|it| Explained::new(it, servers)));
        share_rrsets(&mut layouts);
        Self { zones, layouts, pairs }
    }

    /// The outcome of each layout in a zone that has changed, and in one that waits.
    pub(super) fn outcomes(&self, model: &mut SizeModel<'_>) -> Vec<[Outcome; 2]> {
        let both = |it| match model.reach.adopters {
            Some(_) => [false, true].map(|waits| model.for_zone(waits).expected(it)),
            None => [model.expected(it); 2],
        };
        self.layouts.iter().map(both).collect()
    }

    pub(super) fn worst(&self, reach: Reach<'_>, outcomes: &[[Outcome; 2]]) -> Vec<Impact> {
        let mut impacts: Vec<_> =
            self.zones.iter().map(|&zone| (Impact::default(), zone)).collect();
        for &(zone, index, tally) in &self.pairs {
            let id = reach.adopters.map(|_| ZoneId::of(self.zones[zone]));
            let it = &self.layouts[index];
            // A stored Profile has its layouts in another order, so the turn goes by the layout's size.
            let waits = reach.waits(it.layout, id, it.observed.complete.0 as usize);
            let outcome = &outcomes[index][usize::from(waits)];
            impacts[zone].0.add(outcome, tally, exchanges(it.layout, tally));
        }
        let order = |row: &(Impact, &'a DomainName)| (row.0.rank(), row.1);
        if impacts.len() > WORST_ZONES {
            impacts.select_nth_unstable_by_key(WORST_ZONES, order);
            impacts.truncate(WORST_ZONES);
        }
        impacts.sort_unstable_by_key(order);
        impacts
            .into_iter()
            .map(|(impact, zone)| Impact { name: zone.to_string(), ..impact })
            .collect()
    }
}

fn position<'a, T: Eq + std::hash::Hash>(
    item: &'a T,
    list: &mut Vec<&'a T>,
    positions: &mut HashMap<&'a T, usize>,
) -> usize {
    *positions.entry(item).or_insert_with(|| {
        list.push(item);
        list.len() - 1
    })
}
