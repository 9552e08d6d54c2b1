//! Counts the packets, connections and responses in a capture of the lab's own.
//!
//! The forecast has its own reader of captures. This one shares nothing with it, so that a fault in
//! either shows as a difference.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::{Ipv4Addr, SocketAddrV4};
use std::time::Duration;

use dnsgauge_wire::flag;
use dnsgauge_wire::tcp::Deframer;
use etherparse::{NetSlice, SlicedPacket, TcpSlice, TransportSlice};

use super::tap::frames;

/// What passed between some clients and servers.
#[derive(Clone, Copy, Debug, Default, Eq, PartialEq)]
pub struct PacketCounts {
    /// IP packets in both directions.
    pub packets: u64,
    /// Responses that were not truncated, each of which ends an exchange.
    pub exchanges: u64,
    /// Responses that were truncated.
    pub tcp_fallbacks: u64,
    /// The bytes of all responses, without TCP's framing.
    pub response_bytes: u64,
    /// TCP connections that were begun.
    pub connections: u64,
    /// The most that were open at once, each from its SYN to its first FIN or RST.
    pub peak_open: u64,
    /// The mean time from a query over UDP to its response.
    pub udp_round_trip: Option<Duration>,
}

/// The client's and the server's end of a connection.
type Ends = (SocketAddrV4, SocketAddrV4);

#[derive(Default)]
struct Connection {
    client_start: u32,
    server_start: u32,
    /// What the server sent, by its offset in the stream.
    segments: BTreeMap<u32, Vec<u8>>,
}

#[derive(Default)]
struct Counter {
    counts: PacketCounts,
    latest: HashMap<Ends, Connection>,
    open: HashSet<Ends>,
    /// When each UDP port last sent a query.
    asked: HashMap<u16, Duration>,
    round_trips: Vec<f64>,
}

impl PacketCounts {
    /// Counts the packets whose two addresses are `wanted`.
    pub(crate) fn of(capture: &[u8], wanted: impl Fn([Ipv4Addr; 2]) -> bool) -> Self {
        let mut counter = Counter::default();
        for (time, frame) in frames(capture) {
            let Ok(packet) = SlicedPacket::from_ethernet(frame) else { continue };
            let Some(NetSlice::Ipv4(ip)) = &packet.net else { continue };
            let addresses = [ip.header().source_addr(), ip.header().destination_addr()];
            match packet.transport.filter(|_| wanted(addresses)) {
                Some(TransportSlice::Udp(udp)) if udp.source_port() == 53 => {
                    let asked = counter.asked.remove(&udp.destination_port());
                    counter
                        .round_trips
                        .extend(asked.map(|it| time.saturating_sub(it).as_secs_f64()));
                    counter.add_response(udp.payload());
                }
                Some(TransportSlice::Udp(udp)) => _ = counter.asked.insert(udp.source_port(), time),
                Some(TransportSlice::Tcp(tcp)) => counter.add_segment(addresses, &tcp),
                _ => continue,
            }
            counter.counts.packets += 1;
        }
        std::mem::take(&mut counter.latest).into_values().for_each(|it| counter.add_stream(it));
        let mean = dnsgauge_statistics::mean(&counter.round_trips);
        Self { udp_round_trip: mean.map(Duration::from_secs_f64), ..counter.counts }
    }
}

impl Counter {
    fn add_response(&mut self, message: &[u8]) {
        let [_, _, high, low, ..] = *message else { return };
        let is_truncated = u16::from_be_bytes([high, low]) & flag::TC != 0;
        self.counts.tcp_fallbacks += u64::from(is_truncated);
        self.counts.exchanges += u64::from(!is_truncated);
        self.counts.response_bytes += message.len() as u64;
    }

    fn add_segment(&mut self, [source, destination]: [Ipv4Addr; 2], tcp: &TcpSlice<'_>) {
        let source = SocketAddrV4::new(source, tcp.source_port());
        let destination = SocketAddrV4::new(destination, tcp.destination_port());
        let (is_from_server, sequence) = (source.port() == 53, tcp.sequence_number());
        let ends = if is_from_server { (destination, source) } else { (source, destination) };
        if tcp.syn() && !is_from_server {
            // A SYN that is sent again has the same sequence number, and a reused port has another.
            if self.latest.get(&ends).is_none_or(|known| known.client_start != sequence) {
                let new = Connection { client_start: sequence, ..Connection::default() };
                self.latest.insert(ends, new).into_iter().for_each(|old| self.add_stream(old));
                self.open.insert(ends);
                self.counts.connections += 1;
                self.counts.peak_open = self.counts.peak_open.max(self.open.len() as u64);
            }
        } else if let Some(connection) = self.latest.get_mut(&ends).filter(|_| is_from_server) {
            if tcp.syn() {
                connection.server_start = sequence.wrapping_add(1);
            } else {
                let offset = sequence.wrapping_sub(connection.server_start);
                let known = connection.segments.entry(offset).or_default();
                known.extend(tcp.payload().get(known.len()..).unwrap_or_default());
            }
        }
        if tcp.fin() || tcp.rst() {
            self.open.remove(&ends);
        }
    }

    /// Adds the responses of a connection, up to the first bytes that never arrived.
    fn add_stream(&mut self, connection: Connection) {
        let mut stream = Deframer::default();
        for (offset, bytes) in connection.segments {
            let buffer = stream.buffer();
            let Some(overlap) = buffer.len().checked_sub(offset as usize) else { break };
            buffer.extend(bytes.get(overlap..).unwrap_or_default());
        }
        while let Some(message) = stream.next_message() {
            self.add_response(message);
        }
    }
}
