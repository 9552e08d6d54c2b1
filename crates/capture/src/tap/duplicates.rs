//! Tells the duplicate packets that a tap makes from packets that were really sent again.
//!
//! A mirror port, or `-i any` on a bridge or a router, shows a packet twice within moments. Only
//! the link header, the TTL and the checksums may differ. Networks and hasty clients also repeat a
//! packet now and then, and the server answers both. So a repeated packet counts as a duplicate
//! only while such repeats are a steady share of the traffic.

use std::time::Duration;

use dnsgauge_profile::Timestamp;

use crate::layers::{Datagram, Fragment, Span};
use crate::payload::{OwnedPayload, Payload, Sink};
use crate::recent::RecentKeys;

/// A packet that is sent again gets a new IP ID, so a repeat with the same ID is a duplicate
/// even if it comes this much later.
const MAX_DELAY_WITH_ID: Duration = Duration::from_millis(100);
/// IPv6 has no ID, and IPv4 may leave it zero (RFC 6864 §4.1). No client retries this soon.
const MAX_DELAY_WITHOUT_ID: Duration = Duration::from_millis(10);
/// The time that it takes to cross one machine or switch.
const MAX_PROMPT_DELAY: Duration = Duration::from_micros(500);

/// A packet that is repeated more often than this is part of a flood or a replay.
const MAX_REPEATS: u32 = 7;

/// The shares of repeats are halved at this many packets, so that they follow the traffic.
const HALVE_AT: u32 = 4096;

/// Until this many packets were seen, repeats are set aside for up to `MAX_WAIT`.
const ENOUGH_PACKETS: u32 = 1024;
const MAX_WAIT: Duration = Duration::from_secs(1);
const MAX_UNDECIDED_BYTES: usize = 1 << 20;

/// How many bytes of a message are compared, normally and if the snap length has cut it shorter. A
/// VLAN tag moves the cut, so in that case only the DNS header and the first label are compared.
const COMPARED_BYTES: usize = 64;
const COMPARED_BYTES_IF_CUT: usize = 20;

/// How strongly a repeated packet suggests that the tap made it.
#[derive(Clone, Copy)]
enum Repeat {
    /// It has the same IP ID, or came promptly.
    Prompt,
    /// It has no IP ID and came later. A remote mirror causes this, but so does a load generator.
    Delayed,
}

enum Verdict {
    Original,
    Duplicate,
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

    /// Passes on the message of a UDP datagram, unless it is a duplicate.
    #[inline]
    pub fn pass_udp(&mut self, ip_id: u16, payload: Payload<'_>, sink: &mut impl Sink) {
        let Payload { time, route, data, length, .. } = payload;
        let wanted = COMPARED_BYTES.min(length);
        self.has_short_snap_length |= data.len() < wanted;
        let compared = if self.has_short_snap_length { first_bytes(data) } else { &data[..wanted] };
        let key = route.hash((ip_id, length as u16, compared));
        match self.judge(time, key, ip_id != 0) {
            Verdict::Original => sink.payload(payload),
            Verdict::Duplicate => self.dropped += 1,
            Verdict::Undecided(repeat) => self.set_aside(time, repeat, Some(payload.into())),
        }
    }

    /// Whether a TCP segment is a duplicate. If in doubt it is not, as reassembly takes each byte once.
    pub fn is_tcp_duplicate(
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
            Verdict::Duplicate => self.dropped += 1,
            Verdict::Undecided(repeat) => {
                self.set_aside(time, repeat, None);
                return false;
            }
        }
        true
    }

    /// Whether a fragment is a duplicate. No sender reuses a fragment's ID so soon (RFC 6864 §4.3).
    pub fn is_fragment_duplicate(
        &mut self,
        time: Timestamp,
        fragment: &Fragment,
        span: Span<'_>,
    ) -> bool {
        let place = (fragment.id, fragment.offset.value(), span.length);
        let key = fragment.datagram.route(0, 0).hash((place, first_bytes(span.data)));
        let is_duplicate =
            self.seen.find(key).is_some_and(|it| it.time.distance(time) < MAX_DELAY_WITH_ID);
        if is_duplicate {
            self.dropped += 1;
        } else {
            self.seen.insert(key, time, 0);
        }
        is_duplicate
    }

    /// Decides on the repeats that were set aside, once there is enough to go by. Without a time,
    /// nothing waits any longer.
    #[inline]
    pub fn decide(&mut self, now: Option<Timestamp>, sink: &mut impl Sink) {
        if !self.undecided.is_empty()
            && (now.is_none_or(|now| self.undecided_since.distance(now) > MAX_WAIT)
                || self.packets >= ENOUGH_PACKETS
                || self.undecided_bytes > MAX_UNDECIDED_BYTES)
        {
            self.release(sink);
        }
    }

    /// Returns how many duplicates were left out since the last call.
    pub fn take_dropped(&mut self) -> u64 {
        std::mem::take(&mut self.dropped)
    }

    #[inline]
    fn judge(&mut self, time: Timestamp, key: u64, has_id: bool) -> Verdict {
        self.packets += 1;
        if self.packets == HALVE_AT {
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
        let repeat =
            if has_id || delay <= MAX_PROMPT_DELAY { Repeat::Prompt } else { Repeat::Delayed };
        original.value = original.value.saturating_add(1);
        let count = &mut self.repeats[repeat as usize];
        if original.value > MAX_REPEATS {
            // This is a flood, so its first repeat is no evidence about the tap.
            *count = count.saturating_sub((original.value == MAX_REPEATS + 1).into());
            original.time = time;
            return Verdict::Original;
        }
        *count += u32::from(original.value == 1);
        match self.is_from_tap(repeat) {
            _ if self.packets < ENOUGH_PACKETS => Verdict::Undecided(repeat),
            true => Verdict::Duplicate,
            false => Verdict::Original,
        }
    }

    /// A root server's real traffic had 0.1% of prompt repeats. A tap that doubles one direction
    /// makes a third of the packets repeats.
    fn is_from_tap(&self, repeat: Repeat) -> bool {
        let [prompt, delayed] = self.repeats;
        prompt >= 2.max(self.packets / 100)
            || matches!(repeat, Repeat::Delayed) && delayed >= 8.max(self.packets / 4)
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
