//! Removes the steps that occur when a capture's clock is set. The result is the steady clock.
//!
//! When time jumps, the next few packets are held back until they show what happened: a step of the
//! clock, a stray timestamp, a real silence, or the start of another capture.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::captured::{Captured, OwnedCaptured};
use crate::warning::ClockStep;

/// Time may go forward or back by this much without counting as a jump. Interfaces and threads are
/// written out in batches, and C-DNS stores an unanswered query only when it times out.
const MAX_ORDINARY_PAUSE: Duration = Duration::from_secs(5);
const MAX_DISORDER_OF_PACKETS: Duration = Duration::from_secs(2);
const MAX_DISORDER_OF_LOGS: Duration = Duration::from_secs(10);

/// How much traffic is held back after a jump.
const LOOKAHEAD_PACKETS: usize = 32;
const LOOKAHEAD_BYTES: usize = 64 << 10;

/// A longer jump separates two captures, which keep their dates.
const MAX_STEP: Duration = Duration::from_secs(2 * 86_400);

/// No server answers later than this, and no resolver waits so long.
const MAX_RESPONSE_TIME: Duration = Duration::from_secs(60);

/// If no exchange spans a gap, the gap counts as a step only in busy traffic and within these limits.
const MIN_INFERRED_STEP: Duration = Duration::from_secs(20);
const MAX_INFERRED_STEP: Duration = Duration::from_secs(2 * 3600);

/// Traffic is busy once it has this many packets and has lasted this long. A step must also be
/// `PAUSES_IN_A_GAP` times as long as any pause before it.
const BUSY_PACKETS: u64 = 500;
const BUSY_TIME: Duration = Duration::from_secs(2);
const PAUSES_IN_A_GAP: u32 = 10;

/// Follows one clock. Its fields hold times as they were captured, except for `start`.
#[derive(Default)]
pub struct Clock {
    /// The microseconds to add to a captured time to get the steady time.
    offset: i64,
    latest: Timestamp,
    /// The first packet of this capture, by the steady clock.
    start: Option<Timestamp>,
    /// The first packet since the last jump, and how many have followed.
    run_start: Timestamp,
    run_packets: u64,
    longest_pause: Duration,
    /// The last gap that was taken for a step because traffic was busy.
    inferred_step: Duration,
    /// The packets since a jump that is not yet explained.
    held: Vec<OwnedCaptured>,
    held_bytes: usize,
    /// Whether that jump is at the start of a file.
    is_at_file_start: bool,
}

impl Clock {
    /// The steady time of a packet, unless time has jumped and the packet must be held.
    #[inline]
    pub fn follow(&mut self, captured: &Captured<'_>) -> Option<Timestamp> {
        let time = captured.time();
        if !self.held.is_empty() {
            return None;
        } else if self.start.is_none() {
            self.start_capture(time);
        }
        let distance = self.latest.distance(time);
        if time >= self.latest && distance <= MAX_ORDINARY_PAUSE {
            self.longest_pause = self.longest_pause.max(distance);
            self.latest = time;
        } else if time > self.latest || distance > max_disorder(captured) {
            return None;
        }
        self.run_packets += 1;
        Some(self.steady(time))
    }

    /// Holds a packet that [`follow`](Self::follow) gave no time for. Returns false if the jump
    /// must be explained first, because enough is held or time has jumped again.
    pub fn hold(&mut self, captured: &Captured<'_>) -> bool {
        if let (Some(first), Some(last)) = (self.held.first(), self.held.last()) {
            let jump = self.latest.distance(first.time());
            let parts = if first.time() > self.latest { PAUSES_IN_A_GAP } else { 2 };
            if self.is_full() || last.time().distance(captured.time()) > jump / parts {
                return false;
            }
        } else {
            self.is_at_file_start = captured.starts_file();
        }
        self.held_bytes += captured.bytes();
        self.held.push(captured.into());
        true
    }

    /// The packets since a jump that is not yet explained.
    pub fn held(&self) -> &[OwnedCaptured] {
        &self.held
    }

    /// The time of the last packet before any jump, by the steady clock.
    pub fn latest(&self) -> Timestamp {
        self.steady(self.latest)
    }

    /// Explains the jump, and returns the held packets. `next` is the time of the packet after
    /// them, and `is_spanned` says whether one of them answers a query from just before the jump.
    pub fn explain(
        &mut self,
        next: Option<Timestamp>,
        is_spanned: bool,
    ) -> (Vec<OwnedCaptured>, Option<ClockStep>) {
        let (Some(first), Some(last)) = (self.held.first(), self.held.last()) else {
            return (Vec::new(), None);
        };
        let (first, last, is_full) = (first.time(), last.time(), self.is_full());
        let held = std::mem::take(&mut self.held);
        self.held_bytes = 0;
        if next.is_some_and(|next| next.distance(self.latest) < next.distance(last) / 2) {
            // The clock runs on where it was, so these timestamps were simply wrong.
            return (held, None);
        }
        let (size, is_forward) = (self.latest.distance(first), first > self.latest);
        let is_step = size <= MAX_STEP
            && match is_forward {
                true => self.is_step_forward(size, is_spanned, is_full),
                false => is_spanned || held.len() > 1 && !self.starts_another_capture(first),
            };
        let step = is_step.then(|| ClockStep { time: self.latest(), is_forward, size });
        if is_step {
            self.offset += self.latest.micros() as i64 - first.micros() as i64;
        } else if size > MAX_INFERRED_STEP {
            self.offset = 0;
            self.start_capture(first);
        } else if is_forward {
            self.longest_pause = self.longest_pause.max(size);
        } else {
            self.start_capture(first);
        }
        (self.run_start, self.run_packets) = (first, held.len() as u64);
        self.latest = first.max(last);
        (held, step)
    }

    /// Converts a captured time to the steady clock.
    #[inline]
    pub fn steady(&self, time: Timestamp) -> Timestamp {
        Timestamp::new(0, time.micros().saturating_add_signed(self.offset))
    }

    fn is_step_forward(&mut self, gap: Duration, is_spanned: bool, resumes_at_once: bool) -> bool {
        let is_busy = resumes_at_once
            && self.run_packets >= BUSY_PACKETS
            && self.run_start.distance(self.latest) >= BUSY_TIME;
        if is_spanned {
            return gap > MAX_RESPONSE_TIME || is_busy && !self.is_at_file_start;
        }
        // Clocks are seldom set, so repeated gaps of one length belong to the traffic itself.
        let is_periodic = gap.abs_diff(self.inferred_step) < gap / 4;
        let is_step = is_busy
            && !self.is_at_file_start
            && !is_periodic
            && gap >= self.longest_pause * PAUSES_IN_A_GAP
            && (MIN_INFERRED_STEP..=MAX_INFERRED_STEP).contains(&gap);
        if is_step {
            self.inferred_step = gap;
        }
        is_step
    }

    /// Captures of the same period may also be joined without their headers, as by `mergecap -a`.
    fn starts_another_capture(&self, time: Timestamp) -> bool {
        let is_near =
            |start: Timestamp| start.distance(self.steady(time)) < self.latest.distance(time) / 50;
        self.is_at_file_start || self.start.is_some_and(is_near)
    }

    fn start_capture(&mut self, time: Timestamp) {
        (self.start, self.run_start, self.latest) = (Some(self.steady(time)), time, time);
        (self.longest_pause, self.inferred_step) = Default::default();
    }

    fn is_full(&self) -> bool {
        self.held.len() >= LOOKAHEAD_PACKETS || self.held_bytes >= LOOKAHEAD_BYTES
    }
}

#[inline]
fn max_disorder(captured: &Captured<'_>) -> Duration {
    match captured {
        Captured::Packet(_) => MAX_DISORDER_OF_PACKETS,
        Captured::Message(_) => MAX_DISORDER_OF_LOGS,
    }
}
