//! The order in which the signed zones change.

use std::cmp::Reverse;

use dnsgauge_profile::{Layout, Leg, Level, PerLeg, Profile, Tally, ZoneClass, ZoneId};
use foldhash::HashMap;

use super::{AdoptedZones, Adoption};
use crate::consequences::spread;
use crate::model::Order;
use crate::{Scope, Settings, SweepAxis, ratio};

/// A full table of zones has combined its rare layouts, and so can rank only the busiest zones.
const RANKED_IN_A_FULL_TABLE: usize = 2000;

/// The exchanges of one zone that have one layout.
pub(super) struct Row<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    zone: ZoneId,
    /// The least share at which the zone changes.
    pub place: f64,
}

/// The zones that a share is of, each with its place from 0 to 1.
pub(crate) struct Queue<'a> {
    pub(super) scope: Scope,
    order: Order,
    /// The deepest level in scope. Zones above it have changed before the first of these.
    pub level: Level,
    pub(super) rows: Vec<Row<'a>>,
    /// The indexes of the rows, with those of one layout together, and where each layout's are.
    pub(super) alike: Vec<u32>,
    pub(super) by_layout: HashMap<&'a Layout, [u32; 2]>,
    /// For each ranked zone, its rank by exchanges, and its place.
    ranked: HashMap<ZoneId, (usize, f64)>,
    /// For a sample of the other zones, the busiest first, the running share of their exchanges.
    tail: Vec<f64>,
    zones: u64,
    is_complete: bool,
}

/// The zone that a response counts for: the signer of its first signed RRset.
pub(super) fn first_signer(layout: &Layout) -> Option<ZoneClass> {
    layout.rrsets.iter().find(|set| set.signatures.total() > 0).map(|set| set.signer)
}

impl<'a> Queue<'a> {
    /// None if every forecast is of all zones.
    pub fn if_needed(profile: &'a Profile, settings: &Settings) -> Option<Self> {
        let Adoption { share, order } = settings.adoption;
        let is_needed = share < 1.0 || matches!(settings.sweep, Some((SweepAxis::Adoption, _)));
        is_needed.then(|| Self::new(profile, settings.scope, order))
    }

    fn new(profile: &'a Profile, scope: Scope, order: Order) -> Self {
        let level = scope.deepest_level();
        let is_queued = |zone: ZoneClass| zone.level == level && scope.covers(zone);
        let rows =
            profile.zones.iter().filter(|it| first_signer(&it.0.layout).is_some_and(is_queued));
        let rows = Vec::from_iter(rows.map(|(key, tally)| Row {
            layout: &key.layout,
            tally,
            zone: ZoneId::of(&key.zone),
            place: 0.0,
        }));
        let mut lists: HashMap<_, Vec<_>> = HashMap::default();
        let mut exchanges: HashMap<ZoneId, PerLeg<u64>> = HashMap::default();
        for (index, row) in rows.iter().enumerate() {
            lists.entry(row.layout).or_default().push(index as u32);
            exchanges.entry(row.zone).or_default()[row.layout.head.leg] += row.own_count();
        }
        let mut alike = Vec::with_capacity(rows.len());
        let by_layout = HashMap::from_iter(lists.into_iter().map(|(layout, list)| {
            let start = alike.len() as u32;
            alike.extend(list);
            (layout, [start, alike.len() as u32])
        }));
        let mut busiest = Vec::from_iter(exchanges);
        busiest.sort_unstable_by_key(|&(zone, it)| (Reverse((it.upstream, it.client)), zone));

        let (mut zones, mut tail) = (busiest.len() as u64, Vec::new());
        if profile.zones.total().combined > 0 {
            let (estimate, sample) = profile.signers.of_classes(is_queued);
            zones = zones.max(estimate);
            busiest.truncate(RANKED_IN_A_FULL_TABLE);
            tail = running_shares(sample, busiest.len() as f64 / zones.max(1) as f64);
        }
        let ranks = match order {
            Order::Popular => Vec::from_iter(0..busiest.len()),
            Order::Uniform => evenly(&Vec::from_iter(busiest.iter().map(|it| it.1))),
        };
        let length = if order == Order::Popular { zones as f64 } else { busiest.len() as f64 };
        // The middle of its slot, so that a share comes to the nearest whole number of zones.
        let place =
            |(slot, rank): (usize, usize)| (busiest[rank].0, (rank, (slot as f64 + 0.5) / length));
        let ranked = ranks.into_iter().enumerate().map(place).collect();
        let is_complete = zones == busiest.len() as u64;
        let mut queue =
            Self { scope, order, level, rows, alike, by_layout, ranked, tail, zones, is_complete };
        for index in 0..queue.rows.len() {
            queue.rows[index].place = queue.place(queue.rows[index].zone);
        }
        queue
    }

    pub(super) fn order(&self) -> Order {
        self.order
    }

    /// Whether zones of this class wait in the queue.
    pub(super) fn holds(&self, zone: ZoneClass) -> bool {
        zone.level == self.level && self.scope.covers(zone)
    }

    /// The least share at which a zone changes. It is above 0.
    pub(super) fn place(&self, zone: ZoneId) -> f64 {
        match (self.ranked.get(&zone), self.order) {
            (Some(&(_, place)), _) => place,
            (None, Order::Uniform) => lot(zone),
            (None, Order::Popular) => self.place_by_popularity(zone),
        }
    }

    /// Zones that are not ranked follow by lot, and so fast that a share gets as many exchanges as
    /// its busiest zones have.
    fn place_by_popularity(&self, zone: ZoneId) -> f64 {
        let (ranked, all) = (self.ranked.len() as f64, self.zones.max(1) as f64);
        let after_the_ranked = || {
            let (lot, tail) = (lot(zone), &self.tail);
            let whole = tail.partition_point(|&share| share < lot);
            let before = whole.checked_sub(1).map_or(0.0, |index| tail[index]);
            let share_of_tail = tail.get(whole).map_or(lot, |after| {
                (whole as f64 + (lot - before) / (after - before)) / tail.len() as f64
            });
            ranked + (all - ranked) * share_of_tail
        };
        self.ranked.get(&zone).map_or_else(after_the_ranked, |it| it.0 as f64 + 0.5) / all
    }

    /// The share of the queued zones' exchanges that are in rows which `have_changed`.
    pub(super) fn exchanges_share(&self, have_changed: impl Fn(&Row<'_>) -> bool) -> Option<f64> {
        Leg::ALL.into_iter().find_map(|leg| {
            let rows = self.rows.iter().filter(|row| row.layout.head.leg == leg);
            let changed = rows.clone().filter(|row| have_changed(row));
            ratio(changed.map(|row| row.tally.count).sum(), rows.map(|row| row.tally.count).sum())
        })
    }

    /// What a share comes to.
    pub fn summary(&self, share: f64) -> AdoptedZones {
        let changed = match self.is_complete {
            true => self.ranked.values().filter(|it| it.1 <= share).count() as u64,
            false => (self.zones as f64 * share).round() as u64,
        };
        AdoptedZones {
            adoption: Adoption { share, order: self.order },
            level: self.level,
            zones: self.zones,
            zones_changed: changed,
            exchanges_share: self.exchanges_share(|row| row.place <= share),
            exchanges_share_if_popular: self
                .exchanges_share(|row| self.place_by_popularity(row.zone) <= share),
            ranked_zones: (!self.is_complete).then_some(self.ranked.len() as u64),
        }
    }
}

impl Row<'_> {
    /// The exchanges that surely had this zone and this layout.
    pub fn own_count(&self) -> u64 {
        self.tally.count.saturating_sub(self.tally.combined)
    }
}

/// The running share of the exchanges of sampled zones, without the busiest `ranked` share of them.
fn running_shares(mut exchanges: Vec<u64>, ranked: f64) -> Vec<f64> {
    exchanges.sort_unstable_by_key(|&it| Reverse(it));
    let rest = exchanges.iter().skip((ranked * exchanges.len() as f64).round() as usize);
    let total: f64 = rest.clone().map(|&it| it as f64).sum();
    let running = rest.filter(|_| total > 0.0).scan(0.0, |sum, &it| {
        *sum += it as f64;
        Some(*sum / total)
    });
    running.collect()
}

/// A number between 0 and 1 that has nothing to do with a zone's traffic.
fn lot(zone: ZoneId) -> f64 {
    (f64::from(zone.0) + 0.5) / (f64::from(u32::MAX) + 1.0)
}

/// Orders the ranks of zones so that every share of them has busy and quiet ones alike.
///
/// A plain draw would give a figure that turns on whether it took the few busiest zones. So ranks
/// are spread evenly around a circle, which is cut where the share of the exchanges then stays
/// nearest to the share of the zones.
fn evenly(exchanges: &[PerLeg<u64>]) -> Vec<usize> {
    let mut ranks = Vec::from_iter(0..exchanges.len());
    ranks.sort_unstable_by(|&a, &b| spread(a).total_cmp(&spread(b)));
    let count = ranks.len() as f64;
    let mut errors = vec![0.0; ranks.len()];
    for leg in Leg::ALL {
        let total = exchanges.iter().map(|it| it[leg] as f64).sum::<f64>();
        let leads =
            Vec::from_iter(ranks.iter().filter(|_| total > 0.0).scan(0.0, |lead, &rank| {
                let after = *lead + exchanges[rank][leg] as f64 / total - count.recip();
                Some(std::mem::replace(lead, after))
            }));
        let mean = leads.iter().sum::<f64>() / count;
        errors.iter_mut().zip(leads).for_each(|(error, lead)| *error += (lead - mean).powi(2));
    }
    let cut = (0..ranks.len()).min_by(|&a, &b| errors[a].total_cmp(&errors[b]));
    ranks.rotate_left(cut.unwrap_or(0));
    ranks
}

#[cfg(test)]
mod tests {
    use dnsgauge_profile::{Bytes, Roles, RrSet, ZoneLayout, name_key};

    use super::*;

    /// Zones whose exchanges follow Zipf's law, and the exchanges of each.
    fn profile(zones: u64) -> (Profile, Vec<(ZoneId, u64)>) {
        let (mut profile, mut truth) = (Profile::default(), Vec::new());
        for number in 1..=zones {
            let zone = format!("zone{number}.example.").parse().unwrap();
            let mut key = ZoneLayout { zone, ..ZoneLayout::default() };
            let signatures = Roles { ksk: 0, zsk: 1 };
            key.layout.rrsets.push(RrSet { data: Bytes(16), signatures, ..RrSet::default() });
            let count = zones / number;
            profile.zones.add(&key, Tally { count, bytes: 16 * count, combined: 0 });
            profile.signers.add(name_key(key.zone.wire()), ZoneClass::default(), count);
            truth.push((ZoneId::of(&key.zone), count));
        }
        (profile, truth)
    }

    #[test]
    fn a_share_takes_so_many_zones_and_the_exchanges_that_its_order_gives() {
        let (profile, truth) = profile(1000);
        let [popular, uniform] =
            [Order::Popular, Order::Uniform].map(|it| Queue::new(&profile, Scope::default(), it));
        let exchanges = |zones: usize| truth[..zones].iter().map(|it| it.1).sum::<u64>();
        for zones in (0..=1000).step_by(50) {
            let share = zones as f64 / 1000.0;
            let [first, even] = [&popular, &uniform].map(|queue| queue.summary(share));
            assert_eq!([first.zones_changed, even.zones_changed], [zones as u64; 2]);
            assert_eq!(first.exchanges_share, ratio(exchanges(zones), exchanges(1000)));
            assert_eq!(even.exchanges_share_if_popular, first.exchanges_share);
            // The busiest zone alone has 14% of the exchanges.
            assert!((even.exchanges_share.unwrap() - share).abs() < 0.1, "{even:?}");
        }
    }

    #[test]
    fn a_full_table_still_gives_the_number_of_zones_and_their_exchanges() {
        let (profile, truth) = profile(100_000);
        let all = truth.iter().map(|it| it.1).sum::<u64>() as f64;
        for order in [Order::Popular, Order::Uniform] {
            let queue = Queue::new(&profile, Scope::default(), order);
            for share in [0.01, 0.1, 0.5] {
                let found = queue.summary(share);
                let changed = truth.iter().filter(|it| queue.place(it.0) <= share);
                assert!(found.zones.abs_diff(100_000) < 5000 && found.ranked_zones.is_some());
                let of_the_busiest = truth[..(share * 1e5) as usize].iter().map(|it| it.1);
                let of_the_busiest = of_the_busiest.sum::<u64>() as f64 / all;
                let worst = found.exchanges_share_if_popular.unwrap();
                assert!((worst - of_the_busiest).abs() < 0.03, "{found:?} for {of_the_busiest}");
                let zones = changed.clone().count() as f64 / 1e5;
                assert!(order == Order::Popular || (zones / share - 1.0).abs() < 0.1, "{zones}");
                let exchanges = changed.map(|it| it.1).sum::<u64>() as f64 / all;
                assert!((found.exchanges_share.unwrap() - exchanges).abs() < 0.01, "{found:?}");
            }
        }
    }
}
