//! Finds the limit that explains which queries a server dropped or truncated today.

use dnsgauge_profile::Fate;
use dnsgauge_software::SmoothedRate;

use super::replay::{Replay, Step};

/// A limit must explain this many more queries than it contradicts.
const LEAST_GAIN: usize = 3;

/// The replay is wrong about one query in 16 at most, so a drop or an answer weighs as much as four
/// responses that are empty with or without a limit.
const WEIGHT_OF_PROOF: i64 = 4;

/// With the default `rrl-slip` of 2, NSD drops every second response that it limits.
pub(super) const USUAL_DROP_SHARE: f64 = 0.5;

/// A rate limit that a server was seen to apply.
#[derive(Clone, Copy)]
pub(super) struct Limit {
    pub rate: SmoothedRate,
    /// The share of the limited responses that it drops. It truncates the others.
    pub drop_share: f64,
}

/// How the queries that reach a limit fared.
#[derive(Clone, Copy, Default)]
struct Score {
    reached: usize,
    explained: usize,
    dropped: usize,
    /// Those that were answered all the same.
    contradicted: usize,
}

impl Score {
    fn of(replays: &[&Replay<'_>], limit: SmoothedRate) -> Self {
        let mut score = Self::default();
        let steps = replays.iter().flat_map(|replay| replay.today(Some(limit)));
        for step in steps.filter(|step| step.rate >= limit) {
            score.reached += 1;
            score.explained += usize::from(step.seems_limited());
            score.dropped += usize::from(step.query.fate == Fate::Dropped);
            score.contradicted += usize::from(step.query.fate == Fate::Answered);
        }
        score
    }

    /// Lost queries can be explained too where all responses are empty anyway, but they are few.
    fn gain(&self) -> usize {
        let is_more_than_loss = self.explained >= self.reached / 4;
        if is_more_than_loss { self.explained.saturating_sub(self.contradicted) } else { 0 }
    }

    /// A rough log-likelihood. An answer that is too large is always empty without a limit, and only
    /// every second time with one, so too low a limit loses even where nothing contradicts it.
    fn likelihood(&self) -> i64 {
        let empty_anyway = self.reached - self.explained - self.contradicted;
        WEIGHT_OF_PROOF * self.gain() as i64 - empty_anyway as i64
    }

    /// The usual share, unless the count is over three standard deviations from it.
    fn drop_share(&self) -> f64 {
        let limited = (self.reached - self.contradicted).max(1) as f64;
        let share = self.dropped as f64 / limited;
        let is_usual = (share - USUAL_DROP_SHARE).abs() <= 1.5 / limited.sqrt();
        if is_usual { USUAL_DROP_SHARE } else { share }
    }
}

/// The limit of the server of these excerpts, if they show one.
pub(super) fn fit(replays: &[&Replay<'_>]) -> Option<Limit> {
    let steps = Vec::from_iter(replays.iter().flat_map(|replay| replay.today(None)));
    if steps.iter().filter(|step| Step::seems_limited(step)).count() < LEAST_GAIN {
        return None;
    }
    // Better guesses for the dropped queries may double a bucket's rate.
    let highest = steps.iter().map(|step| step.rate.0).max()?;
    let limits = std::iter::successors(Some(1), |limit| Some(limit + 1 + limit / 32));
    let limits = limits.take_while(|&limit| limit <= highest).map(SmoothedRate::per_second);
    let mut scores = Vec::from_iter(limits.map(|limit| (limit, Score::of(replays, limit))));
    scores.retain(|it| it.1.gain() >= LEAST_GAIN);
    let best = scores.iter().map(|it| it.1.likelihood()).max()?;
    scores.retain(|it| it.1.likelihood() == best);
    let (rate, score) = *scores.get(scores.len() / 2)?;
    Some(Limit { rate, drop_share: score.drop_share() })
}
