//! Tells the copies that a tap makes from packets that were really sent again.
//!
//! A mirror port, or `-i any` on a bridge or a router, shows a packet twice within moments. Only
//! the link header, the TTL and the checksums may differ. Networks and hasty clients also repeat a
//! packet now and then, and the server answers both. So repeats count as copies only while they are
//! a steady share of the traffic.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::layers::{Datagram, Fragment, Span};
use crate::payload::{OwnedPayload, Payload, Sink};
use crate::recent::RecentKeys;

/// A packet that is sent again gets a new IP ID, so one with the same ID may be this far behind.
const MAX_DELAY_WITH_ID: Duration = Duration::from_millis(100);
/// IPv6 has no ID, and IPv4 may leave it zero (RFC 6864 §4.1). No client retries this soon.
const MAX_DELAY_WITHOUT_ID: Duration = Duration::from_millis(10);
/// The time that it takes to cross one machine or switch.
const PROMPT: Duration = Duration::from_micros(500);

/// A packet that is repeated more often than this is part of a flood or a replay.
const MAX_COPIES: u32 = 7;

/// The shares of repeats are halved at this many packets, so that they follow the traffic.
const MEMORY: u32 = 4096;

/// Until this many packets were seen, repeats are set aside for up to `PATIENCE`.
const ENOUGH_PACKETS: u32 = 1024;
const PATIENCE: Duration = Duration::from_secs(1);
const MAX_UNDECIDED_BYTES: usize = 1 << 20;

/// How much of a message is compared, and how much once the snap length has cut that short. A VLAN
/// tag moves the cut, so then the DNS header and the first label must do.
const COMPARED_BYTES: usize = 64;
const COMPARED_BYTES_IF_CUT: usize = 20;

/// How much a repeat says about the tap.
#[derive(Clone, Copy)]
enum Repeat {
    /// It has the same IP ID, or came promptly.
    Telling,
    /// It has no IP ID and came later, as from a remote mirror, but also from a load generator.
    Doubtful,
}

enum Verdict {
    Original,
    Copy,
    Undecided(Repeat),
}

pub struct Duplicates {
    /// Each entry counts the repeats of its packet.
    seen: RecentKeys,
    has_short_snap_length: bool,
    packets: u32,
    /// How many of those packets were the first repeat of another, by [`Repeat`].
    repeats: [u32; 2],
    /// Repeats at the start of a capture, with their message if they are UDP.
    undecided: Vec<(Repeat, Option<OwnedPayload>)>,
    undecided_bytes: usize,
    undecided_since: Timestamp,
    dropped: u64,
}

impl Duplicates {
    pub fn new() -> Self {
        Self {
            seen: RecentKeys::new(),
            has_short_snap_length: false,
            packets: 0,
            repeats: [0; 2],
            undecided: Vec::new(),
            undecided_bytes: 0,
            undecided_since: Timestamp::default(),
            dropped: 0,
        }
    }

    /// Passes on the message of a UDP datagram, unless it is a copy.
    #[inline]
    pub fn pass_udp(&mut self, ip_id: u16, payload: Payload<'_>, sink: &mut impl Sink) {
        let Payload { time, route, data, length, .. } = payload;
        let wanted = COMPARED_BYTES.min(length);
        self.has_short_snap_length |= data.len() < wanted;
        let compared = if self.has_short_snap_length { first_bytes(data) } else { &data[..wanted] };
        let key = route.hash((ip_id, length as u16, compared));
        match self.judge(time, key, ip_id != 0) {
            Verdict::Original => sink.payload(payload),
            Verdict::Copy => self.dropped += 1,
            Verdict::Undecided(repeat) => self.set_aside(time, repeat, Some(payload.into())),
        }
    }

    /// Whether a TCP segment is a copy. One in doubt may go on, as reassembly takes each byte once.
    pub fn is_tcp_copy(
        &mut self,
        time: Timestamp,
        datagram: Datagram,
        header: &[u8],
        length: usize,
    ) -> bool {
        let (before_checksum, options) = (&header[..16], &header[20..]);
        let key = datagram.route(0, 0).hash((datagram.id, length, before_checksum, options));
        match self.judge(time, key, datagram.id != 0) {
            Verdict::Original => return false,
            Verdict::Copy => self.dropped += 1,
            Verdict::Undecided(repeat) => {
                self.set_aside(time, repeat, None);
                return false;
            }
        }
        true
    }

    /// Whether a fragment is a copy. No sender uses a fragment's ID again so soon (RFC 6864 §4.3).
    pub fn is_fragment_copy(
        &mut self,
        time: Timestamp,
        fragment: &Fragment,
        span: Span<'_>,
    ) -> bool {
        let place = (fragment.id, fragment.offset.value(), span.length);
        let key = fragment.datagram.route(0, 0).hash((place, first_bytes(span.data)));
        let is_copy =
            self.seen.find(key).is_some_and(|it| it.time.distance(time) < MAX_DELAY_WITH_ID);
        if is_copy {
            self.dropped += 1;
        } else {
            self.seen.insert(key, time, 0);
        }
        is_copy
    }

    /// Decides on the repeats that were set aside, once there is enough to go by. Without a time,
    /// nothing waits any longer.
    #[inline]
    pub fn decide(&mut self, now: Option<Timestamp>, sink: &mut impl Sink) {
        if !self.undecided.is_empty()
            && (now.is_none_or(|now| self.undecided_since.distance(now) > PATIENCE)
                || self.packets >= ENOUGH_PACKETS
                || self.undecided_bytes > MAX_UNDECIDED_BYTES)
        {
            self.release(sink);
        }
    }

    /// How many copies were left out since this was last called.
    pub fn take_dropped(&mut self) -> u64 {
        std::mem::take(&mut self.dropped)
    }

    #[inline]
    fn judge(&mut self, time: Timestamp, key: u64, has_id: bool) -> Verdict {
        self.packets += 1;
        if self.packets == MEMORY {
            self.packets /= 2;
            self.repeats = self.repeats.map(|count| count / 2);
        }
        if self.seen.find(key).is_none() {
            self.seen.insert(key, time, 0);
            return Verdict::Original;
        }
        self.judge_repeat(time, key, has_id)
    }

    #[inline(never)]
    fn judge_repeat(&mut self, time: Timestamp, key: u64, has_id: bool) -> Verdict {
        let Some(original) = self.seen.find(key) else { return Verdict::Original };
        let delay = original.time.distance(time);
        if delay >= if has_id { MAX_DELAY_WITH_ID } else { MAX_DELAY_WITHOUT_ID } {
            (original.time, original.value) = (time, 0);
            return Verdict::Original;
        }
        let repeat = if has_id || delay <= PROMPT { Repeat::Telling } else { Repeat::Doubtful };
        original.value = original.value.saturating_add(1);
        let count = &mut self.repeats[repeat as usize];
        if original.value > MAX_COPIES {
            // Its first repeat said nothing about the tap after all.
            *count = count.saturating_sub((original.value == MAX_COPIES + 1).into());
            original.time = time;
            return Verdict::Original;
        }
        *count += u32::from(original.value == 1);
        match self.is_from_tap(repeat) {
            _ if self.packets < ENOUGH_PACKETS => Verdict::Undecided(repeat),
            true => Verdict::Copy,
            false => Verdict::Original,
        }
    }

    /// A root server's real traffic had 0.1% of telling repeats. A tap that doubles one direction
    /// makes a third of the packets repeats.
    fn is_from_tap(&self, repeat: Repeat) -> bool {
        let [telling, doubtful] = self.repeats;
        telling >= 2.max(self.packets / 100)
            || matches!(repeat, Repeat::Doubtful) && doubtful >= 8.max(self.packets / 4)
    }

    #[cold]
    fn set_aside(&mut self, time: Timestamp, repeat: Repeat, payload: Option<OwnedPayload>) {
        if self.undecided.is_empty() {
            self.undecided_since = time;
        }
        self.undecided_bytes += payload.as_ref().map_or(0, |it| it.data.len());
        self.undecided.push((repeat, payload));
    }

    #[cold]
    fn release(&mut self, sink: &mut impl Sink) {
        self.undecided_bytes = 0;
        for (repeat, payload) in std::mem::take(&mut self.undecided) {
            if self.is_from_tap(repeat) {
                self.dropped += 1;
            } else if let Some(payload) = payload {
                sink.payload(payload.borrow());
            }
        }
    }
}

#[inline]
fn first_bytes(data: &[u8]) -> &[u8] {
    &data[..COMPARED_BYTES_IF_CUT.min(data.len())]
}
