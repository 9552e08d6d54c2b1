//! What NSD's rate limit does under a plan.
//!
//! NSD classifies a response after truncating it, and counts one without answer records with all of
//! its zone's NODATA responses. A plan that empties answers, or fills them again, therefore changes
//! which queries are limited. The Profile's excerpts are replayed to find out which.

mod effects;
mod fit;
mod replay;

use std::collections::BTreeMap;

use dnsgauge_profile::{AnswerClass, Behaviour, Fate, Head, Profile, ServerKey};
use dnsgauge_software::SmoothedRate;
use foldhash::{HashMap, HashMapExt};

pub(super) use self::effects::Effects;
use self::fit::{Limit, USUAL_DROP_SHARE};
use self::replay::{Replay, Step};
use super::exchanges::Alike;
use super::{ServerRules, SizeModel};

/// A limit that today's traffic does not reach is taken to be at least a tenth of NSD's default.
const LOWEST_UNSEEN_LIMIT: SmoothedRate = SmoothedRate::per_second(20);

/// The same load does not come in the same seconds twice. The ranges allow for that as they would
/// for a limit that is lower or higher by this factor.
const LIMIT_VARIES_BY: f64 = 1.2;

/// The excerpts of the servers that may be NSD.
#[derive(Default)]
pub(super) struct RateLimits<'a> {
    servers: BTreeMap<u32, Server<'a>>,
    is_whole: bool,
}

struct Server<'a> {
    /// None if it shows none, or is more likely other software.
    limit: Option<Limit>,
    /// Each with today's steps, and the number of excerpts that it stands for.
    excerpts: Vec<(Replay<'a>, Vec<Step>, f64)>,
}

/// What the rate limits do under one plan.
pub(super) struct UnderPlan {
    /// It is empty unless a server shows its limit.
    pub expected: Effects,
    /// Under the lowest and the highest limit that the capture allows.
    pub others: [Effects; 2],
}

impl<'a> RateLimits<'a> {
    pub fn new(profile: &'a Profile, rules: &ServerRules<'_>) -> Self {
        let Some(service) = profile.whole_service() else { return Self::default() };
        let mut by_server: BTreeMap<u32, Vec<_>> = BTreeMap::new();
        for (excerpt, weight) in service.excerpts.iter() {
            by_server.entry(excerpt.server).or_default().push((excerpt, weight));
        }
        let server = |(key, excerpts): (u32, Vec<_>)| {
            let head = Head { server: ServerKey::Listed(key), ..Default::default() };
            if !rules.may_limit_as_nodata(&head)
                || rules.behaviours(&head).has(Behaviour::Recursive)
            {
                return None;
            }
            let replays =
                Vec::from_iter(excerpts.iter().map(|&(it, weight)| (Replay::new(it), weight)));
            let is_likely = rules.candidates(&head).first().rules.limits_empty_as_nodata;
            let limit =
                is_likely.then(|| fit::fit(&Vec::from_iter(replays.iter().map(|it| &it.0))));
            let limit = limit.flatten();
            let with_steps = |(replay, weight): (Replay<'a>, f64)| {
                let steps = replay.today(limit.map(|limit| limit.rate));
                (replay, steps, weight)
            };
            Some((key, Server { limit, excerpts: replays.into_iter().map(with_steps).collect() }))
        };
        let servers = by_server.into_iter().filter_map(server).collect();
        Self { servers, is_whole: service.excerpts.is_whole() }
    }

    /// Whether a server's limit is known, so that the replay tells which of its responses it limits.
    pub fn knows(&self, server: ServerKey) -> bool {
        let ServerKey::Listed(key) = server else { return false };
        self.servers.get(&key).is_some_and(|server| server.limit.is_some())
    }

    /// Whether there is no server to replay.
    pub fn is_empty(&self) -> bool {
        self.servers.is_empty()
    }

    /// The unanswered queries that the known limits account for.
    pub fn dropped_today(&self) -> u64 {
        let of_server = |server: &Server<'_>| -> f64 {
            let is_dropped = |step: &&Step| step.query.fate == Fate::Dropped && server.limits(step);
            let count = |steps: &[Step]| steps.iter().filter(is_dropped).count() as f64;
            server.excerpts.iter().map(|(_, steps, weight)| count(steps) * weight).sum()
        };
        self.servers.values().map(of_server).sum::<f64>() as u64
    }

    /// None if there are no excerpts, or if the plan changes none of these exchanges.
    pub fn under(&self, exchanges: &[Alike<'_>], model: &mut SizeModel<'_>) -> Option<UnderPlan> {
        if self.is_empty() {
            return None;
        }
        let (mut has_room, mut changes) = (HashMap::new(), false);
        for &Alike { layout, cause, .. } in exchanges {
            if model.may_be_rate_limited(layout) {
                let exchange = model.explain(layout, cause);
                changes |= model.expected(&exchange).changed;
                *has_room.entry(AnswerClass::of(layout)).or_insert(true) &=
                    model.has_room(&exchange);
            }
        }
        if !changes {
            return None;
        }
        let mut expected = Effects::new(has_room, self.is_whole);
        let mut others = [expected.clone(), expected.clone()];
        for server in self.servers.values() {
            let limits = server.lowest_and_highest_limit();
            for (replay, steps, weight) in &server.excerpts {
                let rates = replay.rates(steps, |class| expected.has_room(class));
                let all = [&mut expected].into_iter().chain(&mut others);
                for (effects, limit) in all.zip([server.limit, limits[0], limits[1]]) {
                    let Some(limit) = limit else { continue };
                    for (step, &rate) in steps.iter().zip(&rates) {
                        let is_limited = [server.limits(step), rate >= limit.rate];
                        effects.add(step, is_limited, limit.drop_share, *weight);
                    }
                }
            }
        }
        Some(UnderPlan { expected, others })
    }
}

impl Server<'_> {
    /// Whether its known limit applies to a query today.
    fn limits(&self, step: &Step) -> bool {
        self.limit.is_some_and(|limit| step.rate >= limit.rate)
    }

    /// A limit that was not seen may lie just above today's highest rate, or there may be none.
    fn lowest_and_highest_limit(&self) -> [Option<Limit>; 2] {
        let Some(limit) = self.limit else {
            let rates = self.excerpts.iter().flat_map(|it| &it.1).map(|step| step.rate.0 + 1);
            let rate = rates.map(SmoothedRate).fold(LOWEST_UNSEEN_LIMIT, SmoothedRate::max);
            return [Some(Limit { rate, drop_share: USUAL_DROP_SHARE }), None];
        };
        [LIMIT_VARIES_BY.recip(), LIMIT_VARIES_BY].map(|factor| {
            let rate = SmoothedRate((f64::from(limit.rate.0) * factor).round() as u32);
            Some(Limit { rate, ..limit })
        })
    }
}
