//! From packets to the payloads of DNS messages.

mod fragments;
mod layers;
mod stream;
mod tcp;

use std::net::IpAddr;
use std::time::Duration;

use dnsgauge_profile::{Counts, Damage, Eviction, Reading, Timestamp};
use etherparse::{TcpHeaderSlice, UdpHeaderSlice};
use xxhash_rust::xxh3::xxh3_64;

use self::fragments::{Fragments, Reassembly};
use self::layers::{Datagram, Peeled, Span};
use self::tcp::{Segment, Streams};
use crate::dns::looks_like_dns;
use crate::expiring::Expiring;
use crate::input::{Captured, Logged, Packet, Remarks};

pub use layers::{Layer, is_known_link_type};

/// Tunnels may nest up to this many headers.
const MAX_LAYERS: usize = 24;

/// Other ports are searched for DNS, for an error message, in this many packets.
const PACKETS_SEARCHED: u64 = 100_000;

/// Longer than an exchange waits to be counted.
const ADDRESS_LIFETIME: Duration = Duration::from_secs(300);
const MAX_ADDRESSES: usize = 1_000_000;

/// Its messages often hold several questions or none (RFC 6762 §5.3), so it is known by its port.
pub const MULTICAST_DNS: u16 = 5353;

/// Stands for an IP address: IPv4 as it is, and IPv6 as a hash with the top bit set.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Address(pub u64);

impl Address {
    /// The resolver that wrote a log, which need not say what address it asks from.
    fn logger(name: u32) -> Self {
        Self(1 << 32 | u64::from(name))
    }

    pub fn is_logger(self) -> bool {
        self.0 >> 32 == 1
    }

    fn v4(octets: [u8; 4]) -> Self {
        Self(u32::from_be_bytes(octets).into())
    }

    fn v6(octets: [u8; 16]) -> Self {
        Self(xxh3_64(&octets) | 1 << 63)
    }

    pub fn is_ipv6(self) -> bool {
        self.0 >> 63 == 1
    }
}

impl From<IpAddr> for Address {
    fn from(address: IpAddr) -> Self {
        match address.to_canonical() {
            IpAddr::V4(address) => Self::v4(address.octets()),
            IpAddr::V6(address) => Self::v6(address.octets()),
        }
    }
}

/// The two ends of one direction of a conversation.
#[derive(Clone, Copy, Debug, Default, Eq, Hash, PartialEq)]
pub struct Route {
    pub source: Address,
    pub destination: Address,
    pub source_port: u16,
    pub destination_port: u16,
}

/// What a datagram or a stream carried as one DNS message.
pub struct Payload<'a> {
    pub time: Timestamp,
    pub route: Route,
    pub over_tcp: bool,
    /// The bytes that were captured.
    pub data: &'a [u8],
    /// The length that was sent.
    pub length: usize,
    pub remarks: Remarks,
}

/// Receives what the network layers find.
pub trait Sink {
    fn payload(&mut self, payload: Payload<'_>);
    fn damage(&mut self, cause: Damage);
}

/// What might explain a capture without DNS.
#[derive(Default)]
pub struct Clues {
    pub unknown_link_type: Option<u32>,
    /// Messages that look like DNS on other ports, by the server's port.
    pub other_ports: Counts<u16>,
}

/// Opens tunnels, and reassembles fragments and streams.
pub struct Network {
    ports: Vec<u16>,
    fragments: Fragments,
    streams: Streams,
    packets: u64,
    clues: Clues,
    /// The IPv6 addresses behind their hashes, if they are wanted.
    addresses: Option<Expiring<Address, IpAddr>>,
}

impl Network {
    /// Looks for DNS on these ports.
    pub fn new(ports: Vec<u16>) -> Self {
        let (fragments, streams) = (Fragments::new(), Streams::new());
        Self { ports, fragments, streams, packets: 0, clues: Clues::default(), addresses: None }
    }

    /// Lets [`address`](Self::address) know IPv6.
    pub fn keep_addresses(&mut self) {
        self.addresses = Some(Expiring::new(ADDRESS_LIFETIME, MAX_ADDRESSES));
    }

    /// What an address of a recent message stands for.
    pub fn address(&mut self, address: Address) -> Option<IpAddr> {
        let found = match u32::try_from(address.0) {
            Ok(bits) => IpAddr::from(bits.to_be_bytes()),
            Err(_) => *self.addresses.as_mut()?.get_mut(&address)?,
        };
        (!found.is_unspecified()).then_some(found)
    }

    fn remember(&mut self, time: Timestamp, address: IpAddr) {
        if let Some(addresses) = self.addresses.as_mut().filter(|_| address.is_ipv6()) {
            addresses.advance(time);
            addresses.entry(address.into(), || address);
        }
    }

    #[inline]
    pub fn add(&mut self, captured: Captured<'_>, sink: &mut impl Sink) {
        self.packets += 1;
        match captured {
            Captured::Packet(packet) => self.packet(packet, sink),
            Captured::Message(message) => self.message(message, sink),
        }
    }

    #[inline(never)]
    fn message(&mut self, message: &Logged, sink: &mut impl Sink) {
        let Logged { time, client, server, remarks, length, ref data, .. } = *message;
        [client, server].into_iter().for_each(|end| self.remember(time, end.ip()));
        let asker = message.logger.map_or(client.ip().into(), Address::logger);
        let mut ends = [(asker, client.port()), (server.ip().into(), server.port())];
        if data.get(2).is_some_and(|flags| flags & 0x80 != 0) {
            ends.reverse();
        }
        let [(source, source_port), (destination, destination_port)] = ends;
        let route = Route { source, destination, source_port, destination_port };
        sink.payload(Payload { time, route, over_tcp: message.over_stream, data, length, remarks });
    }

    #[inline]
    fn packet(&mut self, packet: Packet<'_>, sink: &mut impl Sink) {
        let Some(layer) = Layer::of_link_type(packet.link_type) else {
            self.clues.unknown_link_type = Some(packet.link_type);
            return sink.damage(Damage::UnknownLinkType);
        };
        let span = Span { data: packet.data, length: packet.length };
        let read = match layer.plain_udp(span) {
            Some((datagram, inner)) if inner.has_port(&self.ports) => {
                self.udp(packet.time, datagram, inner, sink).map(drop)
            }
            _ => self.descend(packet.time, layer, span, MAX_LAYERS, sink),
        };
        if read.is_none() {
            sink.damage(Damage::BadHeader);
        }
    }

    /// Gives up on whatever still waits, and adds the totals to `reading`.
    pub fn finish(&mut self, sink: &mut impl Sink, reading: &mut Reading) -> Clues {
        reading.packets += self.take_packets();
        reading.evictions.add(Eviction::Fragments, self.fragments.finish(sink));
        reading.evictions.add(Eviction::Streams, self.streams.finish(sink));
        std::mem::take(&mut self.clues)
    }

    /// How many there were since this was last called.
    pub fn take_packets(&mut self) -> u64 {
        std::mem::take(&mut self.packets)
    }

    /// Walks down to the innermost transport. Returns `None` at a bad header.
    fn descend(
        &mut self,
        time: Timestamp,
        mut layer: Layer,
        mut span: Span<'_>,
        layers: usize,
        sink: &mut impl Sink,
    ) -> Option<()> {
        for left in (0..layers).rev() {
            if self.addresses.is_some() {
                layer
                    .ipv6_addresses(span)
                    .into_iter()
                    .flatten()
                    .for_each(|it| self.remember(time, it));
            }
            (layer, span) = match layer.peel(span)? {
                Peeled::Inner(layer, span) => (layer, span),
                Peeled::Other => return Some(()),
                Peeled::Tcp(datagram, span) => return self.tcp(time, datagram, span, sink),
                Peeled::Udp(datagram, span) => match self.udp(time, datagram, span, sink)? {
                    Some(tunnelled) => tunnelled,
                    None => return Some(()),
                },
                Peeled::Fragment(fragment, span) => {
                    let inner = Layer::Transport(fragment.datagram);
                    match self.fragments.add(time, &fragment, span, &self.ports, sink) {
                        Reassembly::Waiting => return Some(()),
                        Reassembly::FirstPartOnly => (inner, span),
                        Reassembly::Whole(protocol, data) => {
                            let inner =
                                Layer::Transport(Datagram { protocol, ..fragment.datagram });
                            return self.descend(
                                time,
                                inner,
                                Span { data: &data, length: data.len() },
                                left,
                                sink,
                            );
                        }
                    }
                }
            };
        }
        None
    }

    /// Passes on a DNS payload, or returns what a tunnel carries.
    #[inline(always)]
    fn udp<'a>(
        &mut self,
        time: Timestamp,
        datagram: Datagram,
        span: Span<'a>,
        sink: &mut impl Sink,
    ) -> Option<Option<(Layer, Span<'a>)>> {
        let header = UdpHeaderSlice::from_slice(span.data).ok()?;
        let route = datagram.route(header.source_port(), header.destination_port());
        let inner = span.with_length(header.length().into()).skip(8)?;
        if span.has_port(&self.ports) {
            let Span { data, length } = inner;
            sink.payload(Payload {
                time,
                route,
                over_tcp: false,
                data,
                length,
                remarks: Remarks::default(),
            });
        } else if let Some(tunnel) = Layer::of_udp_port(route.destination_port) {
            return Some(Some((tunnel, inner)));
        } else {
            self.search(route, inner.data, inner.length);
        }
        Some(None)
    }

    fn tcp(
        &mut self,
        time: Timestamp,
        datagram: Datagram,
        span: Span<'_>,
        sink: &mut impl Sink,
    ) -> Option<()> {
        let header = TcpHeaderSlice::from_slice(span.data).ok()?;
        let route = datagram.route(header.source_port(), header.destination_port());
        let (is_dns, span) = (span.has_port(&self.ports), span.skip(header.slice().len())?);
        if !is_dns {
            if let [high, low, message @ ..] = span.data {
                self.search(route, message, u16::from_be_bytes([*high, *low]).into());
            }
        } else if !header.rst() && (header.syn() || span.length > 0) {
            let (sequence, syn) = (header.sequence_number(), header.syn());
            self.streams.add(route, Segment { time, sequence, syn, span }, sink);
        }
        Some(())
    }

    fn search(&mut self, route: Route, data: &[u8], length: usize) {
        if self.packets > PACKETS_SEARCHED {
        } else if route.destination_port == MULTICAST_DNS {
            self.clues.other_ports.add(MULTICAST_DNS, 1);
        } else if looks_like_dns(data, length) == Some(true) {
            let is_response = data[2] & 0x80 != 0;
            let port = if is_response { route.source_port } else { route.destination_port };
            self.clues.other_ports.add(port, 1);
        }
    }
}
