//! The datagrams and segments that exchanges take.

use dnsgauge_profile::{Bytes, Kind, Layout, Tally};

use super::Outcome;

/// The MTU of Ethernet, and the headers within it.
const MTU: u32 = 1500;
const IP_HEADERS: [u32; 2] = [20, 40];
const UDP_HEADER: u32 = 8;
const TCP_HEADER: u32 = 32;
const IPV6_FRAGMENT_HEADER: u32 = 8;

/// The length that goes before a message over TCP (RFC 1035 §4.2.2).
const LENGTH_PREFIX: u32 = 2;

/// Sums over the exchanges of a leg.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct OnTheWire {
    pub exchanges: f64,
    pub udp_queries: f64,
    /// Responses over UDP, with each fragment by itself.
    pub datagrams: f64,
    /// Exchanges that end over TCP, and those of them that began over UDP.
    pub tcp_exchanges: f64,
    pub retries: f64,
    pub response_segments: f64,
    /// One IP header for each exchange.
    pub ip_header_bytes: f64,
}

impl OnTheWire {
    /// Adds whole numbers, so that the sums are the same in any order.
    pub fn add(&mut self, layout: &Layout, tally: Tally, outcome: &Outcome) {
        let (count, header) = (tally.count as f64, IP_HEADERS[usize::from(layout.head.ipv6)]);
        let exchanges = if layout.head.kind == Kind::TransferPart { 0.0 } else { count };
        self.exchanges += exchanges;
        self.ip_header_bytes += exchanges * f64::from(header);
        if let Some(Bytes(size)) = outcome.udp {
            let (size, room) = (size.saturating_add(UDP_HEADER), MTU - header);
            let room =
                room - if size > room && layout.head.ipv6 { IPV6_FRAGMENT_HEADER } else { 0 };
            self.udp_queries += count;
            self.datagrams += count * f64::from(size.div_ceil(room));
        }
        if let Some(Bytes(size)) = outcome.tcp {
            let segments = size.saturating_add(LENGTH_PREFIX).div_ceil(MTU - header - TCP_HEADER);
            self.tcp_exchanges += exchanges;
            self.retries += if outcome.fallback { count } else { 0.0 };
            self.response_segments += count * f64::from(segments);
        }
    }

    pub fn scale(&mut self, factor: f64) {
        let Self {
            exchanges,
            udp_queries,
            datagrams,
            tcp_exchanges,
            retries,
            response_segments,
            ip_header_bytes,
        } = self;
        for sum in [
            exchanges,
            udp_queries,
            datagrams,
            tcp_exchanges,
            retries,
            response_segments,
            ip_header_bytes,
        ] {
            *sum *= factor;
        }
    }
}
