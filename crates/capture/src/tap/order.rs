//! Puts messages back in the order in which they happened.
//!
//! Captured packets pass straight through until a message comes ahead of its cause. From then on
//! they are held back and sorted, for as long as that keeps happening. Logs are always sorted, as
//! each thread of a server writes its own batches.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use super::causes::{Arrived, Cause, Causes, HOLD, Link};
use super::skew::Skew;
use crate::payload::{OwnedPayload, Payload, Sink, Stage};

/// If more than this is held, the earlier half of the messages is released early.
const MAX_HELD_BYTES: usize = 12 << 20;

/// A message this far back belongs to another capture, or to a sender with another clock.
const UNRELATED: Duration = Duration::from_secs(60);

struct Held {
    payload: OwnedPayload,
    /// Its number in the order of arrival, which wraps around.
    serial: u32,
    /// The serial number of the message that it follows from.
    cause: Option<u32>,
}

/// Where a message belongs. The fields are compared in this order.
#[derive(Clone, Copy, Eq, Ord, PartialEq, PartialOrd)]
struct Position {
    time: Timestamp,
    /// BIND's clock ticks every few milliseconds. Within one tick, a resolver's responses to its
    /// clients come after all that it has learned upstream.
    is_last_in_tick: bool,
    arrival: usize,
    /// A message that is earlier than its cause takes the position of that cause. This counts the
    /// links between them, so that it still sorts after it.
    links: u8,
}

pub struct Order {
    causes: Causes,
    skew: Skew,
    serial: u32,
    /// In the order of arrival.
    held: Vec<Held>,
    held_bytes: usize,
    /// A message is held if it is earlier than this, or if any other message is held.
    hold_until: Timestamp,
    next_release: Timestamp,
}

impl Stage for Order {
    #[inline]
    fn pass(&mut self, payload: Payload<'_>, sink: &mut impl Sink) {
        if !self.held.is_empty() {
            self.advance(payload.time, sink);
        }
        self.serial = self.serial.wrapping_add(1);
        let cause = self.link(&payload);
        if payload.metadata.is_logged {
            self.hold_from(payload.time);
        }
        if self.held.is_empty() && payload.time >= self.hold_until {
            sink.payload(payload);
        } else {
            self.hold(payload, cause);
        }
    }
}

impl Order {
    pub fn new() -> Self {
        Self {
            causes: Causes::new(),
            skew: Skew::default(),
            serial: 0,
            held: Vec::new(),
            held_bytes: 0,
            hold_until: Timestamp::default(),
            next_release: Timestamp::default(),
        }
    }

    /// Passes on what has waited long enough by `now`, or everything if there is no time.
    pub fn release(&mut self, now: Option<Timestamp>, sink: &mut impl Sink) {
        // What lies far ahead is on another clock, and would wait for ever.
        let is_waiting = |time: Timestamp| {
            now.is_some_and(|now| time.after(HOLD) > now && time <= now.after(HOLD))
        };
        self.release_where(|_, time| !is_waiting(time), sink);
    }

    /// When the query of a transaction was sent, if it has not been answered.
    pub fn unanswered(&mut self, transaction: u64) -> Option<Timestamp> {
        self.causes.unanswered(transaction)
    }

    /// Links a message to those before it, and returns its cause.
    #[inline]
    fn link(&mut self, payload: &Payload<'_>) -> Option<Arrived> {
        let (as_cause, as_effect) = match payload.is_response() {
            true => {
                let invites_retry = payload.is_truncated() && !payload.over_tcp;
                (invites_retry.then_some(Link::Retry), Some(Link::Answer))
            }
            false => (Some(Link::Answer), payload.over_tcp.then_some(Link::Retry)),
        };
        if let Some(link) = as_cause
            && let Some(effect) = self.causes.add_cause(link, payload, self.serial)
        {
            self.hold_from(payload.time);
            if let Some(at) = self.find(effect.serial) {
                self.held[at].cause = Some(self.serial);
            }
            if matches!(link, Link::Answer) && !payload.metadata.is_logged {
                self.skew.add_late_query(payload, effect.time);
            }
        }
        match self.causes.add_effect(as_effect?, payload, self.serial) {
            Cause::Seen(cause) => return Some(cause),
            Cause::Awaited => self.hold_from(payload.time),
            Cause::Absent => {}
        }
        None
    }

    fn hold_from(&mut self, time: Timestamp) {
        self.hold_until = self.hold_until.max(time.after(HOLD));
    }

    #[inline(never)]
    fn hold(&mut self, payload: Payload<'_>, cause: Option<Arrived>) {
        if self.held.is_empty() {
            self.next_release = payload.time.after(HOLD);
        }
        if payload.is_response() && !payload.metadata.is_logged {
            self.skew.add_response(&payload, cause.map(|query| query.time));
        }
        let cause = cause.map(|cause| cause.serial);
        self.held_bytes += weight(payload.data);
        self.held.push(Held { payload: payload.into(), serial: self.serial, cause });
    }

    /// Releases messages in batches, so that each is sorted only a few times.
    #[inline(never)]
    fn advance(&mut self, now: Timestamp, sink: &mut impl Sink) {
        let is_unrelated = now.after(UNRELATED) < self.hold_until;
        if is_unrelated || now >= self.hold_until {
            self.hold_until = Timestamp::default();
            self.release(None, sink);
        } else if now >= self.next_release {
            self.next_release = now.after(HOLD);
            self.release_where(|_, time| time.after(HOLD) <= now, sink);
        }
        while self.held_bytes > MAX_HELD_BYTES {
            let half = self.held.len() / 2;
            self.release_where(|rank, _| rank <= half, sink);
        }
    }

    /// Passes on, in order, the messages that are due by their rank and their corrected time.
    fn release_where(&mut self, is_due: impl Fn(usize, Timestamp) -> bool, sink: &mut impl Sink) {
        self.skew.estimate(self.held.iter().map(|held| held.payload.borrow()));
        let mut sorted = Vec::from_iter((0..self.held.len()).map(|at| (self.position(at), at)));
        sorted.sort();
        let mut stays = vec![true; sorted.len()];
        for (rank, (Position { time, .. }, at)) in sorted.into_iter().enumerate() {
            if is_due(rank, time) {
                let payload = self.held[at].payload.borrow();
                sink.payload(Payload { time, ..payload });
                self.held_bytes -= weight(payload.data);
                stays[at] = false;
            }
        }
        let mut stays = stays.into_iter();
        self.held.retain(|_| stays.next() == Some(true));
    }

    /// The longest chain of causes is a query, its truncated response, the retry and its response.
    fn position(&self, at: usize) -> Position {
        let payload = self.held[at].payload.borrow();
        let is_last_in_tick =
            payload.metadata.is_logged && payload.is_response() && payload.route.source.is_logger();
        let own = Position {
            time: self.skew.corrected(&payload),
            is_last_in_tick,
            arrival: at,
            links: 0,
        };
        let cause = self.held[at].cause.and_then(|serial| self.find(serial));
        match cause.filter(|&cause| can_cause(&self.held[cause].payload.borrow(), &payload)) {
            Some(cause) => {
                let cause = self.position(cause);
                own.max(Position { links: cause.links + 1, ..cause })
            }
            None => own,
        }
    }

    /// Where a message is held, if it still is.
    fn find(&self, serial: u32) -> Option<usize> {
        let first = self.held.first()?.serial;
        let since_first = |serial: u32| serial.wrapping_sub(first);
        self.held.binary_search_by_key(&since_first(serial), |held| since_first(held.serial)).ok()
    }
}

/// Keys are hashes, and serial numbers wrap around. This keeps a false match from closing a loop.
fn can_cause(cause: &Payload<'_>, effect: &Payload<'_>) -> bool {
    (cause.over_tcp, cause.is_response()) < (effect.over_tcp, effect.is_response())
}

/// The memory that a held message takes, with its share of the sorting.
fn weight(data: &[u8]) -> usize {
    data.len() + 2 * size_of::<Held>() + 2 * size_of::<(Position, usize)>()
}
