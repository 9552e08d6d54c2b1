//! IP fragment reassembly (RFC 791 §3.2, RFC 8200 §4.5).

use std::time::Duration;

use dnsgauge_profile::{Damage, Timestamp};
use etherparse::IpNumber;
use etherparse::defrag::IpDefragBuf;

use crate::address::Address;
use crate::expiring::Expiring;
use crate::layers::{Fragment, Span, TCP, UDP};
use crate::payload::Sink;

/// What Linux allows for a datagram to become whole.
const LIFETIME: Duration = Duration::from_secs(30);
const MAX_DATAGRAMS: usize = 20_000;
const MAX_BYTES: usize = 16 << 20;
/// Each fragment is checked against the pieces so far, so their number is bounded.
const MAX_PIECES: usize = 256;

/// What a fragment led to.
pub enum Reassembly {
    Waiting,
    /// The snap length cut the first fragment, so its start is all that will ever be known.
    FirstPartOnly,
    /// The protocol and payload of the whole datagram.
    Whole(u8, Vec<u8>),
}

struct Partial {
    pieces: IpDefragBuf,
    started: Timestamp,
    /// The protocol, which only the first fragment is sure to have.
    protocol: u8,
    is_dns: bool,
}

impl Partial {
    fn abandon(&self, sink: &mut impl Sink) -> usize {
        if self.is_dns {
            sink.damage(Damage::IncompleteFragments);
        }
        self.pieces.data().len()
    }
}

pub struct Fragments {
    partial: Expiring<(Address, Address, u32), Partial>,
    bytes: usize,
}

impl Fragments {
    pub fn new() -> Self {
        Self { partial: Expiring::new(LIFETIME, MAX_DATAGRAMS), bytes: 0 }
    }

    pub fn add(
        &mut self,
        time: Timestamp,
        fragment: &Fragment,
        span: Span<'_>,
        ports: &[u16],
        sink: &mut impl Sink,
    ) -> Reassembly {
        let (datagram, is_first) = (fragment.datagram, fragment.offset.value() == 0);
        if span.data.len() < span.length {
            return if is_first { Reassembly::FirstPartOnly } else { Reassembly::Waiting };
        }
        let expired = match self.bytes > MAX_BYTES {
            true => Some(self.partial.evict(time)),
            false => self.partial.advance(time),
        };
        self.bytes -= expired.iter().flatten().map(|(_, old)| old.abandon(sink)).sum::<usize>();

        let key = (datagram.source, datagram.destination, fragment.id);
        let fresh = || Partial {
            pieces: IpDefragBuf::new(IpNumber(datagram.protocol), Vec::new(), Vec::new()),
            started: time,
            protocol: datagram.protocol,
            is_dns: false,
        };
        let partial = self.partial.entry(key, fresh);
        if partial.started.distance(time) > LIFETIME {
            self.bytes -= std::mem::replace(partial, fresh()).abandon(sink);
        }
        if is_first {
            partial.protocol = datagram.protocol;
            partial.is_dns = matches!(datagram.protocol, TCP | UDP) && span.has_port(ports);
        }
        let before = partial.pieces.data().len();
        if partial.pieces.sections().len() >= MAX_PIECES
            || partial.pieces.add(fragment.offset, fragment.more, span.data).is_err()
        {
            sink.damage(Damage::BadFragment);
        }
        self.bytes = self.bytes + partial.pieces.data().len() - before;
        if partial.pieces.is_complete()
            && let Some(whole) = self.partial.remove(&key)
        {
            self.bytes -= whole.pieces.data().len();
            return Reassembly::Whole(whole.protocol, whole.pieces.take_bufs().0);
        }
        Reassembly::Waiting
    }

    /// Gives up on the datagrams that still wait. Returns how many were evicted earlier.
    pub fn finish(&mut self, sink: &mut impl Sink) -> u64 {
        for (_, partial) in self.partial.drain() {
            partial.abandon(sink);
        }
        self.partial.evicted()
    }
}
