//! Infers which upstream exchanges a client's lookup waited for, one after the other.
//!
//! The chain is followed backwards from the response. Each step is the last exchange about one of
//! the lookup's names, or their ancestors, that ended before the next step began. The address of a
//! name server has an unrelated name, and is found by its timing alone.

use dnsgauge_profile::{Kind, Stretch, Timestamp};
use dnsgauge_wire::{Section, Type};

use super::Observation;
use crate::record::latest::Latest;
use crate::record::resolvers::AskerId;

/// So many of the latest exchanges are remembered.
const RECENT: usize = 1 << 14;

/// The most exchanges about one name that are looked at, and the most names.
const MAX_PER_NAME: usize = 6;
const MAX_NAMES: usize = 4;

/// The most steps of one chain that are found by their timing.
const MAX_GUESSES: usize = 3;

#[derive(Clone, Copy, Default)]
struct Step {
    asked: Timestamp,
    answered: Timestamp,
    /// The number of the previous exchange about the same name, or 0.
    previous: u64,
    /// Its number in the trace, if it is there.
    traced: Option<u64>,
    /// That of the last traced exchange that led to it, as referrals lead to an unsigned address.
    follows: Option<u64>,
    /// The type of its question, unless any lookup below its name may need it.
    only_for: Option<Type>,
    resolver: Option<AskerId>,
}

pub struct Chains {
    steps: Vec<Step>,
    /// Exchanges are numbered from 1.
    count: u64,
    by_name: Latest<u64, RECENT>,
    related: Vec<Step>,
    chain: Vec<u64>,
}

impl Chains {
    pub fn new() -> Self {
        let (steps, by_name) = (vec![Step::default(); RECENT], Latest::new());
        Self { steps, count: 0, by_name, related: Vec::new(), chain: Vec::new() }
    }

    /// Takes an upstream exchange that has ended. Returns the traced one that led to it, if its name
    /// shows that.
    #[inline]
    pub fn add(
        &mut self,
        it: &Observation<'_>,
        resolver: Option<AskerId>,
        traced: Option<u64>,
    ) -> Option<u64> {
        let (message, batch) = (it.response.message, it.response.batch);
        let (question, asked) = message.question.zip(it.asked())?;
        self.count += 1;
        let previous = self.by_name.insert(question.name.key, self.count).unwrap_or(0);
        // Queries of type A and NS also find zone cuts (RFC 9156).
        let leads_the_way = message.kind == Kind::Referral
            || matches!(question.rtype, Type::A | Type::NS | Type::DS | Type::DNSKEY);
        let only_for = (!leads_the_way).then_some(question.rtype);
        let leads_here = |number: u64| {
            let step = self.step(number).filter(|it| it.resolver == resolver)?;
            (step.answered..=step.answered.after(Stretch::REACTION))
                .contains(&asked)
                .then_some(step)
        };
        let cause = leads_here(previous).or_else(|| {
            let parent = batch.name(question.name).ancestors().nth(1)?;
            leads_here(
                *self.by_name.get(batch.key_of_ancestor(question.name, parent.wire().len()))?,
            )
        });
        let follows = cause.and_then(|step| step.traced.or(step.follows));
        self.steps[self.count as usize % RECENT] =
            Step { asked, answered: message.time, previous, traced, follows, only_for, resolver };
        follows
    }

    /// The numbers in the trace of the exchanges that a lookup waited for, in order. The first may have
    /// ended before the lookup began, if that joined a fetch which it led to.
    pub fn of(
        &mut self,
        it: &Observation<'_>,
        asked: Timestamp,
        resolver: Option<AskerId>,
    ) -> &[u64] {
        self.find_related(it, asked, resolver);
        self.chain.clear();
        let (mut before, mut guesses) = (it.response.message.time, 0);
        while before > asked && self.chain.len() < Stretch::MAX_CHAIN - 1 {
            // The list is sorted, so what is dropped here ran beside a later step.
            let related =
                std::iter::from_fn(|| self.related.pop()).find(|it| it.answered <= before);
            let gap = (related.map_or(asked, |step| step.answered), before);
            let step = match self.in_gap(gap, related.is_none()).filter(|_| guesses < MAX_GUESSES) {
                Some(guess) => {
                    self.related.extend(related);
                    guesses += 1;
                    guess
                }
                None => match related {
                    Some(step) => step,
                    None => break,
                },
            };
            before = step.asked;
            self.chain.extend(step.traced.or(step.follows.filter(|_| before <= asked)));
        }
        self.chain.reverse();
        &self.chain
    }

    fn step(&self, number: u64) -> Option<&Step> {
        let is_remembered = number > 0 && self.count - number < RECENT as u64;
        is_remembered.then(|| &self.steps[number as usize % RECENT])
    }

    /// Lists the exchanges about the lookup's names that ended while it waited.
    fn find_related(&mut self, it: &Observation<'_>, asked: Timestamp, resolver: Option<AskerId>) {
        let response = it.response;
        let mut related = std::mem::take(&mut self.related);
        related.clear();
        let question = response.message.question;
        let owners = response.records.iter().filter(|set| {
            let is_another = question.is_some_and(|it| it.name.key != set.owner.key);
            is_another && (set.section == Section::Answer || set.rtype == Type::SOA)
        });
        let names = question.map(|it| it.name).into_iter().chain(owners.map(|set| set.owner));
        for name in names.take(MAX_NAMES) {
            for (depth, ancestor) in response.batch.name(name).ancestors().enumerate() {
                let key = response.batch.key_of_ancestor(name, ancestor.wire().len());
                let latest = self.by_name.get(key).and_then(|&number| self.step(number));
                let steps = std::iter::successors(latest, |step| self.step(step.previous));
                let recent = steps.take(MAX_PER_NAME).take_while(|step| step.answered > asked);
                related.extend(recent.filter(|step| {
                    let is_its_type =
                        |rtype| depth == 0 && question.is_some_and(|it| it.rtype == rtype);
                    resolver.is_none_or(|it| Some(it) == step.resolver)
                        && step.only_for.is_none_or(is_its_type)
                }));
            }
        }
        related.sort_unstable_by_key(|step| (step.answered, step.asked, step.traced));
        related.dedup_by_key(|step| (step.answered, step.asked, step.traced));
        self.related = related;
    }

    /// The exchange that lies within an unexplained wait, and ended just before the wait did. If the
    /// wait is the lookup's first, it may have joined one that was under way.
    fn in_gap(&self, (start, end): (Timestamp, Timestamp), is_first: bool) -> Option<Step> {
        if start.after(2 * Stretch::REACTION) >= end {
            return None;
        }
        let (mut low, mut high) = (self.count.saturating_sub(RECENT as u64), self.count);
        while low < high {
            let middle = (low + high).div_ceil(2);
            match self.step(middle).is_some_and(|step| step.answered <= end) {
                true => low = middle,
                false => high = middle - 1,
            }
        }
        let fits = |step: &&Step| {
            step.answered.after(Stretch::REACTION) >= end
                && (is_first || step.asked >= start)
                && step.only_for.is_none_or(|rtype| rtype == Type::AAAA)
        };
        self.step(low).filter(fits).copied()
    }
}
