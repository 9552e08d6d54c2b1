//! What each resolver that validates on demand has verified already.
//!
//! All resolvers share one table, so that its size does not depend on their number.

use std::time::Duration;

use dnsgauge_cache::RecentlyUsed;
use dnsgauge_profile::Timestamp;

use super::arrival::{Arrival, Part};
use super::chance::Chance;
use super::per_resolver::Evidence;
use crate::record::resolvers::ResolverFacts;

/// Two threads may fetch the same answer within this time, without the cache having lost it.
const RACE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy)]
struct Cached {
    since: Timestamp,
    ttl: u32,
    signature_check: u32,
}

/// Whether an RRset was already in the cache when it arrived.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum State {
    /// It was not.
    New,
    /// It was not seen before, but may have been verified before the capture began.
    MaybeOlder,
    /// It was verified within its TTL.
    Held,
    /// The same, with so much of its TTL left that no prefetch would have asked for it.
    Fresh,
}

#[derive(Default)]
pub struct Cache {
    held: RecentlyUsed<Cached, 200_000>,
    pub evicted: u64,
}

impl Cache {
    #[inline]
    pub fn state(&mut self, arrival: &Arrival, resolver: ResolverFacts) -> State {
        let ttl = |seconds: u32| Duration::from_secs(seconds.into());
        let Some(held) = self.held.get(key(arrival, resolver)) else {
            let elapsed = resolver.start.distance(arrival.time);
            let may_be_older = !resolver.started_cold && elapsed < ttl(arrival.ttl);
            return if may_be_older { State::MaybeOlder } else { State::New };
        };
        let age = held.since.distance(arrival.time);
        // Prefetching starts in the last tenth of the TTL, and clocks tick in whole seconds.
        let margin = ttl((held.ttl / 10 + 1).max(3));
        if held.signature_check != arrival.signature_check || age >= ttl(held.ttl) {
            State::New
        } else if age > RACE && age + margin < ttl(held.ttl) {
            State::Fresh
        } else {
            State::Held
        }
    }

    /// Notes that an RRset was verified.
    #[inline]
    pub fn verified(&mut self, arrival: &Arrival, resolver: ResolverFacts) {
        let &Arrival { time, ttl, signature_check, .. } = arrival;
        let is_alive = |held: &Cached| held.since.distance(time).as_secs() < held.ttl.into();
        let cached = Cached { since: time, ttl, signature_check };
        self.evicted += self.held.set(key(arrival, resolver), cached, is_alive);
    }
}

impl State {
    /// The chance that an RRset in this state must be verified. `held_before` is the probability
    /// that one which is new to the capture was in the cache.
    #[inline]
    pub fn needs_work(self, arrival: &Arrival, evidence: &Evidence, held_before: f32) -> Chance {
        match (self, arrival.part.is_incidental()) {
            (Self::New, _) | (Self::MaybeOlder | Self::Held, false) => Chance::ALWAYS,
            // The message may have been lost while its RRsets stayed.
            (Self::Fresh, false) => Chance::undecided(1.0),
            // A referral is fetched when the delegation has expired, and mostly its DS with it.
            (Self::MaybeOlder, true) if arrival.part == Part::ReferralDs => {
                Chance { estimate: 1.0 - held_before / 5.0, ..Chance::unless(held_before) }
            }
            (Self::MaybeOlder, true) => Chance::unless(held_before),
            // These are used more often than answers, and so stay longer.
            (Self::Held | Self::Fresh, true) => evidence
                .eviction_share()
                .map_or(Chance::NEVER, |share| Chance::undecided(share / 2.0)),
        }
    }
}

#[inline]
fn key(arrival: &Arrival, resolver: ResolverFacts) -> u64 {
    arrival.identity ^ (resolver.id.index() as u64) << 56
}
