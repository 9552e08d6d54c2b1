//! What a lazy resolver has verified already, and whether its cache is losing entries.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use super::arrival::{Arrival, Part};
use super::chance::Chance;
use super::memory::Memory;

/// A resolver that starts fetches the root's keys with its first answer.
const START_UP: Duration = Duration::from_secs(10);

/// Threads may race for an answer for this long.
const RACE: Duration = Duration::from_secs(1);

/// Above this share of early refetches, and this number, the cache is taken to evict.
const EVICTING: (f32, u64) = (0.05, 5);

#[derive(Clone, Copy)]
struct Held {
    since: Timestamp,
    ttl: u32,
    signature_check: u32,
}

/// What the cache held of an RRset when it arrived.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum State {
    /// Nothing.
    New,
    /// It was not seen before, but may have been verified before the capture began.
    MaybeOlder,
    /// It was verified within its TTL.
    Held,
    /// The same, with so much of the TTL left that nothing would have asked for it.
    Fresh,
}

#[derive(Default)]
pub struct Cache {
    held: Memory<Held, 200_000>,
    start: Option<Timestamp>,
    started_cold: bool,
    pub answers: u64,
    pub early_refetches: u64,
    pub evicted: u64,
}

impl Cache {
    /// Notes a response of a server, and whether it holds the root's keys.
    #[inline]
    pub fn received(&mut self, time: Timestamp, has_root_keys: bool) {
        let start = *self.start.get_or_insert(time);
        self.started_cold |= has_root_keys && start.distance(time) < START_UP;
    }

    pub fn started_cold(&self) -> bool {
        self.started_cold
    }

    #[inline]
    pub fn state(&mut self, arrival: &Arrival) -> State {
        let ttl = |seconds: u32| Duration::from_secs(seconds.into());
        let Some(held) = self.held.get(arrival.identity) else {
            let elapsed = self.start.unwrap_or_default().distance(arrival.time);
            let may_be_older = !self.started_cold && elapsed < ttl(arrival.ttl);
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
    pub fn verified(&mut self, arrival: &Arrival, state: State) {
        let &Arrival { time, ttl, signature_check, .. } = arrival;
        if arrival.part == Part::Answer {
            self.answers += 1;
            self.early_refetches += u64::from(state == State::Fresh);
        }
        let is_alive = |held: &Held| held.since.distance(time).as_secs() < held.ttl.into();
        self.evicted += self.held.make_room(is_alive);
        self.held.set(arrival.identity, Held { since: time, ttl, signature_check });
    }

    /// The share of answers that the cache lost early, if that is more than chance.
    pub fn eviction_share(&self) -> Option<f32> {
        let share = self.early_refetches as f32 / self.answers as f32;
        (share > EVICTING.0 && self.early_refetches >= EVICTING.1).then_some(share)
    }

    /// The chance that an RRset in this state must be verified.
    #[inline]
    pub fn needs_work(&self, arrival: &Arrival, state: State) -> Chance {
        match (state, arrival.part.is_incidental()) {
            (State::New, _) | (State::MaybeOlder | State::Held, false) => Chance::ALWAYS,
            // The message may have been lost while its RRsets stayed.
            (State::Fresh, false) => Chance::open(1.0),
            // A referral is fetched when the delegation has expired, and mostly its DS with it.
            (State::MaybeOlder, true) if arrival.part == Part::ReferralDs => Chance::open(0.9),
            (State::MaybeOlder, true) => Chance::open(0.5),
            // These are used more often than answers, and so stay longer.
            (State::Held | State::Fresh, true) => {
                self.eviction_share().map_or(Chance::NEVER, |share| Chance::open(share / 2.0))
            }
        }
    }
}
