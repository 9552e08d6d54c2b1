//! The exchanges of one leg, with the cause of each truncation. All plans share them.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use dnsgauge_profile::{Bytes, Content, Delivery, Head, Kind, Layout, Leg, Profile, RrSet, Tally};
use foldhash::HashSet;
use rayon::prelude::*;

use super::distinct::{join_equal, share_rrsets};
use super::impact::ZoneIndex;
use super::rate_limit::RateLimits;
use super::rules::Cause;
use super::{Explained, ServerRules};
use crate::adoption::{Reach, Stake};
use crate::traffic::Coverage;

/// A narrow class with fewer exchanges than this takes the share of its wide class.
const ENOUGH_FOR_A_SHARE: u128 = 4;

/// Fewer unanswered queries than these come from the ends of a capture and from malformed queries.
const LEAST_DROPS: u64 = 10;
const DROPS_ONE_IN: u64 = 100;

/// From this many, they may yet be the work of a limit that the traffic only just reaches.
const FEWEST_DROPS: u64 = 3;

/// The replay of a limit puts a few of the dropped queries into the wrong bucket.
const REPLAY_MISSES_ONE_IN: u64 = 4;

/// Exchanges with the same layout and the same cause of truncation.
#[derive(Clone, Copy)]
pub(super) struct Alike<'a> {
    pub layout: &'a Layout,
    pub tally: Tally,
    pub cause: Cause,
    /// Whether they are of zones that have not adopted the plan yet.
    pub waits: bool,
}

/// All exchanges of a leg.
pub(crate) struct LegLayouts<'a> {
    pub(super) leg: Leg,
    pub(super) exchanges: Vec<Alike<'a>>,
    /// The group of each of those. The exchanges of a group have the same outcomes.
    groups: Vec<u32>,
    /// The stake of the queued zones in each of those. An analysis has only one queue.
    stakes: OnceLock<Vec<Option<Stake>>>,
    /// One exchange of each group, and the tally of all.
    explained: Vec<Explained<'a>>,
    tallies: Vec<Tally>,
    /// The distinct RRsets that some plan would change.
    pub(super) dnssec_rrsets: HashSet<&'a RrSet>,
    /// Today's bytes of queries, and of each kind of response.
    pub(super) query_bytes: u64,
    pub(super) response_bytes: BTreeMap<Kind, u64>,
    pub(super) zones: ZoneIndex<'a>,
    /// Truncated replies that a rate limit may account for, beyond those that are known.
    pub(super) hidden_slips: u64,
    /// The queries that a rate limit seems to have dropped, apart from those that `limits` replays.
    pub(super) dropped: u64,
    pub(super) limits: RateLimits<'a>,
}

impl<'a> LegLayouts<'a> {
    pub(crate) fn new(
        profile: &'a Profile,
        leg: Leg,
        servers: &ServerRules<'_>,
        coverage: &Coverage,
    ) -> Self {
        // A capture that lacks packets shows neither the rates nor the drops.
        let is_whole = coverage.gap.is_none() && coverage.sample_rate.is_none();
        let limits = match leg == Leg::Upstream && is_whole && !profile.has_resolver() {
            true => RateLimits::new(profile, servers),
            false => RateLimits::default(),
        };
        let layouts = profile.layouts.iter().filter(|(layout, _)| layout.head.leg == leg);
        let mut exchanges = Vec::from_iter(layouts.map(|(layout, tally)| Alike {
            layout,
            tally,
            cause: match servers.cause(layout) {
                Cause::SizeOrRateLimit if limits.knows(layout.head.server) => Cause::Size,
                cause => cause,
            },
            waits: false,
        }));
        apportion_rate_limits(&mut exchanges);
        let (hidden_slips, dropped) = hidden_slips_and_drops(profile, leg, &exchanges, &limits);
        let explain = |it: &Alike<'a>| Explained::with_cause(it.layout, it.cause, servers);
        let may_join = |index: usize| {
            // A rate limit is one server's. A tally that others were combined into has other bytes.
            let Alike { layout, tally, .. } = exchanges[index];
            let is_pure = Some(tally.bytes) == Tally::of_one(layout).bytes.checked_mul(tally.count);
            limits.is_empty() && dropped == 0 && is_pure
        };
        let ((mut explained, groups), zones) = rayon::join(
            || {
                let mut explained = exchanges.par_iter().map(explain).collect();
                let groups = join_equal(&mut explained, may_join);
                (explained, groups)
            },
            || ZoneIndex::new(profile, leg, servers),
        );
        let mut tallies = vec![Tally::default(); explained.len()];
        exchanges.iter().zip(&groups).for_each(|(it, &at)| tallies[at as usize].merge(it.tally));
        let rrsets = share_rrsets(&mut explained).into_iter().flatten();
        let dnssec_rrsets = rrsets.filter(|set| set.is_dnssec()).collect();
        let (mut query_bytes, mut response_bytes) = (0_u64, BTreeMap::new());
        for (it, tally) in explained.iter().zip(&tallies) {
            query_bytes = query_bytes.saturating_add(it.observed.query_bytes(*tally));
            *response_bytes.entry(it.layout.head.kind).or_default() += tally.bytes;
        }
        Self {
            leg,
            exchanges,
            groups,
            stakes: OnceLock::new(),
            explained,
            tallies,
            dnssec_rrsets,
            query_bytes,
            response_bytes,
            zones,
            hidden_slips,
            dropped,
            limits,
        }
    }

    /// The most truncated replies that only dropped queries show to be a rate limit's.
    pub(crate) fn unproven_slips(&self) -> u64 {
        self.hidden_slips.saturating_add(slips_for(self.limits.dropped_today()))
    }

    pub(super) fn group_count(&self) -> usize {
        self.explained.len()
    }

    /// Shows the exchanges of all zones to `each`.
    pub(crate) fn for_all(&self, mut each: impl FnMut(&Explained<'a>, Tally)) {
        self.explained.iter().zip(&self.tallies).for_each(|(it, &tally)| each(it, tally));
    }

    /// Shows the exchanges and the indexes of their groups to `each`. Those of zones that `reach` leaves waiting
    /// are set apart.
    #[inline]
    pub(super) fn for_each(
        &self,
        reach: Reach<'_>,
        mut each: impl FnMut(Alike<'a>, &Explained<'a>, usize),
    ) {
        let Some(adopters) = reach.adopters else {
            for (index, (it, &tally)) in self.explained.iter().zip(&self.tallies).enumerate() {
                each(Alike { layout: it.layout, tally, cause: it.cause, waits: false }, it, index);
            }
            return;
        };
        // The table of zones has each layout as it was recorded.
        let stakes = || self.exchanges.iter().map(|it| adopters.stake_in(it.layout)).collect();
        let (stakes, split) = (self.stakes.get_or_init(stakes), adopters.splitter(self.leg));
        for ((&alike, &group), &stake) in self.exchanges.iter().zip(&self.groups).zip(stakes) {
            let (explained, index) = (&self.explained[group as usize], group as usize);
            let tallies = split(stake, alike.tally).into_iter().zip([false, true]);
            for (tally, waits) in tallies.filter(|it| it.0.count > 0) {
                each(Alike { tally, waits, ..alike }, explained, index);
            }
        }
    }
}

/// Whether the reply over UDP was truncated and empty, as a rate limit's is.
pub(super) fn may_be_a_slip(layout: &Layout) -> bool {
    layout.head.delivery == Delivery::Retried && layout.head.truncated <= layout.head.empty_reply()
}

/// By default, NSD and BIND truncate about one reply for each that they drop. A quarter more allows
/// for chance.
fn slips_for(dropped: u64) -> u64 {
    dropped.saturating_add(dropped / 4)
}

/// If every answer that a server limits is too large anyway, only the queries that it drops show the
/// limit.
///
/// Returns the truncated replies that may be such slips, and the dropped queries.
fn hidden_slips_and_drops(
    profile: &Profile,
    leg: Leg,
    exchanges: &[Alike<'_>],
    limits: &RateLimits<'_>,
) -> (u64, u64) {
    let count = |wanted: fn(&Alike<'_>) -> bool| -> u64 {
        exchanges.iter().filter(|alike| wanted(alike)).map(|alike| alike.tally.count).sum()
    };
    let unanswered = profile.legs[leg].unanswered;
    let dropped = unanswered.saturating_sub(limits.dropped_today());
    if leg != Leg::Upstream || profile.has_resolver() || dropped < unanswered / REPLAY_MISSES_ONE_IN
    {
        return (0, 0);
    }
    let is_notable = dropped >= LEAST_DROPS.max(count(|_| true) / DROPS_ONE_IN);
    let ambiguous = count(|alike| alike.cause == Cause::Size && may_be_a_slip(alike.layout));
    let proven = count(|alike| alike.cause == Cause::RateLimit);
    let expected_slips = if is_notable { slips_for(dropped) } else { 0 };
    let hidden = expected_slips.saturating_sub(proven).min(ambiguous);
    // A limit truncates some responses. Without any that could be its work, the cause is loss.
    let may_be_limited = proven > 0 || ambiguous > 0 && dropped >= FEWEST_DROPS;
    (hidden, if may_be_limited { dropped } else { 0 })
}

/// An empty truncated reply may be caused by size or by a rate limit. Such replies are split in the
/// proportion seen among similar answers whose cause is clear. The rate-limited share stays
/// truncated under a plan with smaller signatures.
fn apportion_rate_limits(exchanges: &mut Vec<Alike<'_>>) {
    let is_ambiguous = |alike: &mut Alike<'_>| alike.cause == Cause::SizeOrRateLimit;
    let mut ambiguous = Vec::from_iter(exchanges.extract_if(.., is_ambiguous));
    if ambiguous.is_empty() {
        return;
    }
    // A saved Profile holds its layouts in this order, and must give the same result.
    ambiguous.sort_unstable_by_key(|alike| alike.layout);
    let mut shares: BTreeMap<Class, Share> = BTreeMap::new();
    for Alike { layout, tally, cause, .. } in exchanges.iter() {
        if matches!(layout.head.delivery, Delivery::Udp | Delivery::Retried) {
            for class in classes(layout) {
                let share = shares.entry(class).or_default();
                share.all += u128::from(tally.count);
                share.limited += if *cause == Cause::RateLimit { tally.count.into() } else { 0 };
            }
        }
    }
    for Alike { layout, tally, .. } in ambiguous {
        let [narrow, wide] = classes(layout);
        let is_known = shares.get(&narrow).is_some_and(|share| share.all >= ENOUGH_FOR_A_SHARE);
        let count =
            shares.entry(if is_known { narrow } else { wide }).or_default().next(tally.count);
        let bytes = tally.bytes / tally.count.max(1) * count;
        let limited = Tally { count, bytes, combined: 0 };
        let rest = Tally { count: tally.count - count, bytes: tally.bytes - bytes, ..tally };
        for (tally, cause) in [(limited, Cause::RateLimit), (rest, Cause::Size)] {
            exchanges.extend((tally.count > 0).then_some(Alike {
                layout,
                tally,
                cause,
                waits: false,
            }));
        }
    }
}

/// A kind of answer, and for a narrow class the sizes of its question and its first RRset.
type Class = (Kind, Option<[Bytes; 2]>);

/// Servers limit each answer by itself, and all negative responses of a zone together. A layout has no
/// names, so sizes stand in for them.
fn classes(layout: &Layout) -> [Class; 2] {
    let Head { kind, question, .. } = layout.head;
    let first = layout.rrsets.iter().find(|set| set.content != Content::Denial);
    let question = if kind == Kind::Negative { Bytes(0) } else { question };
    [(kind, Some([question, first.map_or(Bytes(0), |set| set.data)])), (kind, None)]
}

/// A share that is dealt out in whole exchanges.
#[derive(Default)]
struct Share {
    limited: u128,
    all: u128,
    remainder: u128,
}

impl Share {
    /// How many of the next `count` exchanges are limited.
    fn next(&mut self, count: u64) -> u64 {
        let due = self.remainder + u128::from(count) * self.limited;
        self.remainder = due % self.all.max(1);
        (due / self.all.max(1)) as u64
    }
}
