//! Carries the result of a replay over to the exchanges of the whole capture.

use dnsgauge_profile::{AnswerClass, Fate, Tally};
use foldhash::{HashMap, HashMapExt};

use super::replay::Step;
use crate::size::SizeModel;
use crate::size::exchanges::Alike;
use crate::size::rules::Cause;

/// A class of answers, and whether its first RRset fits under the plan.
type Group = (AnswerClass, bool);

/// What the rate limits do to each group of answers under a plan.
#[derive(Clone)]
pub(in crate::size) struct Effects {
    has_room: HashMap<AnswerClass, bool>,
    is_whole: bool,
    groups: HashMap<Group, Effect>,
    /// The responses that are limited today or under the plan.
    limited: f64,
    /// The queries that are dropped under the plan and not today, less those of the reverse case.
    pub more_drops: f64,
}

#[derive(Clone, Copy, Default)]
struct Effect {
    /// How many more queries get a response than today.
    answered: f64,
    /// How many more are truncated by the limit than retries prove today.
    slipped: f64,
}

impl Effects {
    pub(super) fn new(has_room: HashMap<AnswerClass, bool>, is_whole: bool) -> Self {
        Self { has_room, is_whole, groups: HashMap::new(), limited: 0.0, more_drops: 0.0 }
    }

    /// Whether the first RRset of an answer fits a datagram under the plan.
    pub(super) fn has_room(&self, class: AnswerClass) -> bool {
        self.has_room.get(&class).copied().unwrap_or(class.has_room())
    }

    /// Adds a query, given whether it is limited today and under the plan. If it is both or neither, it
    /// keeps the fate that chance gave it.
    pub(super) fn add(&mut self, step: &Step, is_limited: [bool; 2], drop_share: f64, weight: f64) {
        let (fate, proven) = (step.query.fate, f64::from(u8::from(step.is_proven_slip())));
        let (answered, slipped) = match (is_limited, fate) {
            // Without its retry, the exchange stays truncated under every plan.
            (_, Fate::Empty) if step.query.answer.is_none() => return,
            ([false, false], _) => return,
            ([true, true], Fate::Empty) => (0.0, 1.0 - proven),
            ([true, true], _) | ([false, true], Fate::Dropped) => (0.0, 0.0),
            ([false, true], _) => (-drop_share, 1.0 - drop_share - proven),
            ([true, false], Fate::Dropped) => (1.0, 0.0),
            ([true, false], _) => (0.0, -proven),
        };
        let group = self.group(step.answer.class);
        let effect = self.groups.entry(group).or_default();
        effect.answered += answered * weight;
        effect.slipped += slipped * weight;
        self.more_drops -= answered * weight;
        self.limited += weight;
    }

    /// How many more or fewer queries chance may drop, and a sample may have missed.
    pub fn margin(&self) -> u64 {
        let sampling = if self.is_whole { 0.0 } else { self.limited / 4.0 };
        (3.0 * self.limited.sqrt() + sampling).ceil() as u64
    }

    /// The exchanges under the plan. None if they are today's.
    pub fn apply<'a>(&self, today: &[Alike<'a>], model: &SizeModel<'_>) -> Option<Vec<Alike<'a>>> {
        if self.groups.is_empty() {
            return None;
        }
        let (mut exchanges, mut affected) = (Vec::new(), Vec::new());
        for &alike in today {
            let group = self.group(AnswerClass::of(alike.layout));
            match self.groups.contains_key(&group) && model.may_be_rate_limited(alike.layout) {
                true => affected.push((group, alike)),
                false => exchanges.push(alike),
            }
        }
        // A saved Profile holds its layouts in another order, and must give the same result.
        affected.sort_by_key(|(group, alike)| (*group, alike.layout));
        // Fractions are carried from row to row, so that the sums come out right.
        let (mut answered, mut slipped) = (Rounding::default(), Rounding::default());
        for rows in affected.chunk_by(|a, b| a.0 == b.0) {
            let effect = self.groups[&rows[0].0];
            let count = |wanted: fn(Cause) -> bool| -> f64 {
                rows.iter().filter(|it| wanted(it.1.cause)).map(|it| it.1.tally.count as f64).sum()
            };
            let (before, proven) = (count(|_| true), count(|cause| cause == Cause::RateLimit));
            let after = (before + effect.answered).max(0.0);
            let slip_share = ((proven + effect.slipped) / after.max(0.5)).clamp(0.0, 1.0);
            // The replay is of the whole plan. Zones that have not adopted it keep today's fate.
            exchanges.extend(rows.iter().map(|it| it.1).filter(|it| it.waits));
            for &(_, Alike { layout, tally, cause, waits }) in rows.iter().filter(|it| !it.1.waits)
            {
                let all = answered.next(tally.count as f64 * after / before.max(1.0));
                let slips = slipped.next(all as f64 * slip_share).min(all);
                let other = if cause == Cause::RateLimit { Cause::NoSlipUnderPlan } else { cause };
                for (count, cause) in [(slips, Cause::SlipUnderPlan), (all - slips, other)] {
                    let bytes = (tally.bytes / tally.count.max(1)).saturating_mul(count);
                    let tally = Tally { count, bytes, combined: 0 };
                    exchanges.extend((count > 0).then_some(Alike { layout, tally, cause, waits }));
                }
            }
        }
        Some(exchanges)
    }

    /// A sample misses most classes, so it speaks for wider ones.
    fn group(&self, class: AnswerClass) -> Group {
        (if self.is_whole { class } else { class.widened() }, self.has_room(class))
    }
}

/// Rounds a series of numbers so that their sum stays right.
#[derive(Default)]
struct Rounding {
    remainder: f64,
}

impl Rounding {
    fn next(&mut self, exact: f64) -> u64 {
        let rounded = (exact + self.remainder).round().max(0.0);
        self.remainder += exact - rounded;
        rounded as u64
    }
}
