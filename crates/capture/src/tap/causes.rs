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

/// Most effects follow their causes within this time.
const USUAL_WAIT: Duration = Duration::from_millis(200);

/// A late query adds this to the evidence that all are late, and a timely one takes 1 away.
const LATE_WEIGHT: u32 = 4;
const ENOUGH_EVIDENCE: u32 = 32;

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

/// How late queries usually are. A client that repeats a question with one ID has several responses
/// that a late query may belong to, and this picks the right one.
#[derive(Default)]
struct UsualLateness {
    /// A running median, which moves a small step towards each sample.
    micros: u64,
    evidence: u32,
    last_key: u64,
}

impl UsualLateness {
    /// Notes a late query. Returns whether it is as late as most queries are.
    fn add(&mut self, key: u64, lateness: Duration) -> bool {
        let (micros, step) = (lateness.as_micros() as u64, self.micros / 16 + 1);
        self.micros = match self.evidence {
            0 => micros,
            _ => micros.clamp(self.micros.saturating_sub(step), self.micros + step),
        };
        // One question that seems late again and again says nothing of the tap.
        if std::mem::replace(&mut self.last_key, key) != key {
            self.evidence = (self.evidence + LATE_WEIGHT).min(2 * ENOUGH_EVIDENCE);
        }
        self.evidence >= ENOUGH_EVIDENCE && micros <= 2 * self.micros
    }
}

/// The messages whose counterpart has not arrived. A cause is stored under its key, and an effect
/// that came too early under the sibling of that key.
pub struct Causes {
    waiting: RecentKeys,
    /// Causes that were taken to be late, each with the time until which that is in doubt.
    late: RecentKeys,
    usual: UsualLateness,
    /// Indexed by [`Link`].
    waits_in_vain: [u32; 2],
    /// In busy traffic, a cause that is missing was more likely forgotten than is yet to come.
    /// Messages are then held back only once a cause has really come late.
    overflows_until: Timestamp,
}

impl Causes {
    pub fn new() -> Self {
        Self {
            waiting: RecentKeys::new(),
            late: RecentKeys::new(),
            usual: UsualLateness::default(),
            waits_in_vain: [0; 2],
            overflows_until: Timestamp::default(),
        }
    }

    /// Notes a query or a truncated response. Returns its effect, if that has already arrived.
    #[inline]
    pub fn add_cause(&mut self, link: Link, cause: &Payload<'_>, serial: u32) -> Option<Arrived> {
        let key = key(link, cause);
        let expected = Timestamp::new(0, cause.time.micros().saturating_sub(self.usual.micros));
        let effect = self.waiting.take_nearest(sibling(key), expected);
        match effect.filter(|effect| effect.time.distance(cause.time) <= link.max_lateness()) {
            Some(effect) => {
                self.waits_in_vain[link as usize] = 0;
                let lateness = effect.time.distance(cause.time);
                if matches!(link, Link::Answer) && !self.usual.add(key, lateness) {
                    self.late.insert(key, cause.time.after(lateness), serial);
                }
                Some(Arrived { serial: effect.value, time: effect.time })
            }
            None => {
                let forgotten = self.waiting.insert(key, cause.time, serial);
                if forgotten.is_some_and(|time| time.distance(cause.time) < USUAL_WAIT) {
                    self.overflows_until = cause.time.after(HOLD);
                }
                None
            }
        }
    }

    /// Notes a response or a query over TCP, and looks for its cause.
    #[inline]
    pub fn add_effect(&mut self, link: Link, effect: &Payload<'_>, serial: u32) -> Cause {
        if !effect.has_question() {
            return Cause::Absent;
        }
        let key = key(link, effect);
        if let Some(cause) = self.waiting.take(key) {
            self.usual.evidence = self.usual.evidence.saturating_sub(1);
            return Cause::Seen(Arrived { serial: cause.value, time: cause.time });
        }
        // A client may repeat a question with the same ID. After one response without its query, each
        // query would then seem to be the late cause of the response before it. An effect that is
        // nearer to such a cause ends that chain.
        if self.late.take(key).is_some_and(|cause| effect.time < cause.time) {
            return Cause::Absent;
        }
        self.waiting.insert(sibling(key), effect.time, serial);
        if effect.time < self.overflows_until && self.overflows_until <= effect.time.after(2 * HOLD)
        {
            return Cause::Absent;
        }
        let waits = &mut self.waits_in_vain[link as usize];
        *waits = waits.saturating_add(1);
        if *waits <= MAX_WAITS_IN_VAIN { Cause::Awaited } else { Cause::Absent }
    }

    /// When the query of a transaction was sent, if it has not been answered.
    pub fn unanswered(&mut self, transaction: u64) -> Option<Timestamp> {
        self.waiting.find(transaction).map(|query| query.time)
    }
}

#[inline]
fn key(link: Link, payload: &Payload<'_>) -> u64 {
    match link {
        Link::Answer => payload.transaction(),
        // Some resolvers retry at another server.
        Link::Retry => Route { source: payload.route_of_query().source, ..Route::default() }
            .hash(payload.question()),
    }
}
