//! Finds the message that another one follows from, whichever of the two was captured first.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::address::Route;
use crate::payload::Payload;
use crate::recent::{RecentKeys, sibling};

/// The least time for which messages are held back to be sorted. BIND's threads flush their logs
/// once a second.
pub const HOLD: Duration = Duration::from_secs(2);

/// After this many messages in a row whose cause never came, the capture is assumed not to hold such
/// causes, and nothing waits for them.
const MAX_WAITS_IN_VAIN: u32 = 64;

/// How one message follows from another.
#[derive(Clone, Copy)]
pub enum Link {
    /// A response follows its query.
    Answer,
    /// A query over TCP follows the truncated response to the same question.
    Retry,
}

impl Link {
    /// How late a cause may be. Many queries over TCP have none, so their limit is tighter.
    fn max_lateness(self) -> Duration {
        match self {
            Self::Answer => HOLD,
            Self::Retry => Duration::from_millis(200),
        }
    }
}

/// What is known of a message's cause when the message arrives.
pub enum Cause {
    Seen(Arrived),
    /// It may yet come.
    Awaited,
    /// It is not worth waiting for.
    Absent,
}

/// A message that has already arrived.
#[derive(Clone, Copy)]
pub struct Arrived {
    pub serial: u32,
    pub time: Timestamp,
}

/// The messages whose counterpart has not arrived. A cause is stored under its key, and an effect
/// that came too early under the sibling of that key.
pub struct Causes {
    waiting: RecentKeys,
    /// Indexed by [`Link`].
    waits_in_vain: [u32; 2],
}

impl Causes {
    pub fn new() -> Self {
        Self { waiting: RecentKeys::new(), waits_in_vain: [0; 2] }
    }

    /// Notes a query or a truncated response. Returns its effect, if that has already arrived.
    #[inline]
    pub fn add_cause(&mut self, link: Link, cause: &Payload<'_>, serial: u32) -> Option<Arrived> {
        let key = key(link, cause);
        let effect = self.waiting.take(sibling(key));
        match effect.filter(|effect| effect.time.distance(cause.time) <= link.max_lateness()) {
            Some(effect) => {
                self.waits_in_vain[link as usize] = 0;
                Some(Arrived { serial: effect.value, time: effect.time })
            }
            None => {
                self.waiting.insert(key, cause.time, serial);
                None
            }
        }
    }

    /// Notes a response or a query over TCP, and looks for its cause.
    #[inline]
    pub fn add_effect(&mut self, link: Link, effect: &Payload<'_>, serial: u32) -> Cause {
        let key = key(link, effect);
        if let Some(cause) = self.waiting.take(key) {
            return Cause::Seen(Arrived { serial: cause.value, time: cause.time });
        }
        self.waiting.insert(sibling(key), effect.time, serial);
        let waits = &mut self.waits_in_vain[link as usize];
        *waits = waits.saturating_add(1);
        if *waits <= MAX_WAITS_IN_VAIN { Cause::Awaited } else { Cause::Absent }
    }

    /// When the query of a conversation was sent, if it has not been answered.
    pub fn unanswered(&mut self, conversation: u64) -> Option<Timestamp> {
        self.waiting.find(conversation).map(|query| query.time)
    }
}

#[inline]
fn key(link: Link, payload: &Payload<'_>) -> u64 {
    match link {
        Link::Answer => payload.conversation(),
        // Some resolvers retry at another server.
        Link::Retry => Route { source: payload.route_of_query().source, ..Route::default() }
            .hash(payload.question()),
    }
}
