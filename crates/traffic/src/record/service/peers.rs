//! What a resolver has seen of each server that it asks: when it last did, and whether TCP works.

use std::time::Duration;

use dnsgauge_capture::{Address, TcpSegment};
use dnsgauge_profile::{Micros, Timestamp};

use crate::dns::Message;
use crate::record::latest::Latest;

/// A server that loses its slot to another is taken as new when it is asked again.
const SLOTS: usize = 1 << 16;

/// A SYN or a truncated reply that is followed by nothing for this long shows that TCP failed.
const PATIENCE: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Default)]
struct Peer {
    /// Its latest exchange that may use TCP.
    latest: Option<Timestamp>,
    tcp: Tcp,
}

#[derive(Clone, Copy, Default, Eq, PartialEq)]
enum Tcp {
    #[default]
    Untried,
    /// It has sent a truncated reply, the first at this time.
    CalledFor(Timestamp),
    /// It was sent a SYN, the first at this time.
    Tried(Timestamp),
    Works,
}

pub struct Peers {
    table: Latest<Peer, SLOTS>,
    /// Whether TCP has worked with any server, so that the capture does not simply leave it out.
    has_tcp: bool,
    lost: u64,
}

impl Peers {
    pub fn new() -> Self {
        Self { table: Latest::new(), has_tcp: false, lost: 0 }
    }

    #[inline]
    pub fn prefetch(&self, server: Address) {
        self.table.prefetch(key(server));
    }

    /// Takes a response of a server. Returns the time since its last one that may use TCP.
    #[inline]
    pub fn answered(&mut self, response: &Message, may_use_tcp: bool) -> Option<Micros> {
        self.has_tcp |= response.over_tcp;
        let peer = self.table.entry(key(response.server));
        if response.over_tcp {
            peer.tcp = Tcp::Works;
        } else if response.is_truncated() && peer.tcp == Tcp::Untried {
            peer.tcp = Tcp::CalledFor(response.time);
        }
        let before = if may_use_tcp { peer.latest.replace(response.time) } else { None };
        before.map(|before| Micros::between(before, response.time))
    }

    /// Takes a server whose truncated reply was retried. Knot Resolver may do so at another address.
    #[inline]
    pub fn retried(&mut self, server: Address) {
        if let Some(peer @ Peer { tcp: Tcp::CalledFor(_), .. }) = self.table.get_mut(key(server)) {
            peer.tcp = Tcp::Untried;
        }
    }

    /// Takes a SYN to a server, or the SYN that answers it.
    pub fn handshake(&mut self, segment: &TcpSegment) {
        let peer = self.table.entry(key(segment.route.destination));
        peer.tcp = match peer.tcp {
            _ if !segment.is_from_client => Tcp::Works,
            Tcp::Untried | Tcp::CalledFor(_) => Tcp::Tried(segment.time),
            known => known,
        };
    }

    /// A query to a server that never answers says nothing of the loss on other paths.
    pub fn unanswered(&mut self, server: Address, copies: u64) {
        self.lost += if self.table.get(key(server)).is_some() { copies } else { 0 };
    }

    pub fn take_lost(&mut self) -> u64 {
        std::mem::take(&mut self.lost)
    }

    /// Whether TCP to a server was called for well before `now`, and has never worked.
    pub fn refuses_tcp(&self, server: Address, now: Timestamp) -> bool {
        match self.table.get(key(server)).map(|peer| peer.tcp) {
            Some(Tcp::Tried(since)) => since.after(PATIENCE) <= now,
            Some(Tcp::CalledFor(since)) => self.has_tcp && since.after(PATIENCE) <= now,
            _ => false,
        }
    }
}

/// Neighbouring addresses differ in few bits, and the table goes by the lowest.
#[inline]
fn key(server: Address) -> u64 {
    server.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).rotate_left(24)
}
