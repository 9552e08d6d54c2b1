//! Evidence that two addresses are one resolver: work that one begins, the other continues.
//!
//! A referral is followed by a query to that zone, a signed answer by a query for the zone's keys,
//! and any answer by a response to the client. Separate resolvers each take their own next step.

use std::collections::HashMap;
use std::time::Duration;

use dnsgauge_profile::{Kind, Timestamp};
use dnsgauge_wire::Type;
use foldhash::fast::RandomState;

use super::asker::{AskerId, MAX_ASKERS};
use crate::dns::{Question, name_key};
use crate::record::latest::Latest;
use crate::record::response::Response;

/// The next step comes within moments, so entries simply overwrite each other.
const SLOTS: usize = 1 << 13;
const WINDOW: Duration = Duration::from_secs(1);

/// Fewer handovers than this may be chance.
const LEAST_HANDOVERS: u64 = 4;

/// An address that has taken this many of its own next steps has had the chance to hand some over.
const ENOUGH_STEPS: u64 = 8;

/// A response that calls for a next step, which its key names.
#[derive(Clone, Copy, Default)]
struct Cue {
    time: Timestamp,
    /// A bit for each address that got such a response recently. Some addresses share a bit.
    askers: u64,
    /// The latest of them, until the step is taken.
    waiting: Option<AskerId>,
}

pub struct Handovers {
    cues: Latest<Cue, SLOTS>,
    /// How many next steps each address took after responses to itself.
    own_steps: [u64; MAX_ASKERS],
    /// How many steps passed between two addresses, for each pair in ascending order.
    between: HashMap<(AskerId, AskerId), u64, RandomState>,
}

impl Handovers {
    pub fn new() -> Self {
        let cues = Latest::new();
        Self { cues, own_steps: [0; MAX_ASKERS], between: HashMap::default() }
    }

    /// Takes a response that a server sent to `asker`.
    pub fn received(&mut self, response: &Response<'_>, asker: AskerId) {
        let Response { message, records, batch, .. } = *response;
        let Some(question) = message.question.filter(|_| !message.is_truncated()) else { return };
        let (now, name) = (message.time, question.name);
        if message.kind == Kind::Referral {
            if let Some(zone) = records.iter().find(|set| set.rtype == Type::NS) {
                self.cue(zone.owner.key, asker, now);
                self.cue(keys_of(zone.owner.key), asker, now);
            }
            return;
        }
        if question.rtype == Type::DNSKEY {
            self.step(keys_of(name.key), asker, now);
        } else if question.rtype != Type::DS {
            self.step(name.key, asker, now);
            if let Some(parent) = batch.name(name).parent() {
                self.step(name_key(parent.wire()), asker, now);
            }
            if let Some(signer) = records.iter().find_map(|set| set.signer) {
                self.cue(keys_of(signer.key), asker, now);
            }
        }
        self.cue(answer_to(question), asker, now);
    }

    /// Takes a response to a client that waited for servers, sent from an address that also asks.
    pub fn answered(&mut self, response: &Response<'_>, listener: AskerId) {
        if let Some(question) = response.message.question {
            self.step(answer_to(question), listener, response.message.time);
        }
    }

    /// The pairs of addresses that are one resolver.
    ///
    /// A resolver that picks its address by the server hands over at least twice as many steps as
    /// the less used address keeps to itself. A quarter of that is taken as enough.
    pub fn pairs(&self) -> impl Iterator<Item = (AskerId, AskerId)> + '_ {
        let is_one = |&(&(a, b), &count): &(&(AskerId, AskerId), &u64)| {
            let kept = self.own_steps[a.index()].min(self.own_steps[b.index()]);
            count >= LEAST_HANDOVERS && 2 * count >= kept
        };
        self.between.iter().filter(is_one).map(|(&pair, _)| pair)
    }

    /// Whether an address has taken enough steps for the lack of handovers to mean something.
    pub fn has_evidence_of(&self, asker: AskerId) -> bool {
        self.own_steps[asker.index()] >= ENOUGH_STEPS
    }

    fn cue(&mut self, key: u64, asker: AskerId, time: Timestamp) {
        let recent = self.cues.get_mut(key).filter(|cue| cue.time.distance(time) < WINDOW);
        let askers = recent.map_or(0, |cue| cue.askers) | bit(asker);
        self.cues.insert(key, Cue { time, askers, waiting: Some(asker) });
    }

    fn step(&mut self, key: u64, asker: AskerId, time: Timestamp) {
        let recent = self.cues.get_mut(key).filter(|cue| cue.time.distance(time) < WINDOW);
        let Some(cue) = recent else { return };
        let Some(cued) = cue.waiting.take() else { return };
        if cue.askers & bit(asker) != 0 {
            self.own_steps[asker.index()] += 1;
        } else {
            *self.between.entry((cued.min(asker), cued.max(asker))).or_default() += 1;
        }
    }
}

fn bit(asker: AskerId) -> u64 {
    1 << (asker.index() % 64)
}

/// Differs from the key of the zone's name, which stands for a referral to it.
fn keys_of(zone: u64) -> u64 {
    !zone
}

fn answer_to(question: Question) -> u64 {
    question.name.key.rotate_left(1).wrapping_add(question.rtype.0.into())
}
