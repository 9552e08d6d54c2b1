//! From packets to messages: opens tunnels, drops duplicates, and reassembles fragments and streams.

mod fragments;
mod framer;
mod proxy;
mod recognise;
mod tcp;
mod unrecognised;

use dnsgauge_profile::{Damage, Eviction, Reading, Timestamp};
use dnsgauge_wire::tcp::split_length;
use etherparse::{TcpHeaderSlice, UdpHeaderSlice};

use self::fragments::{Fragments, Reassembly};
pub use self::proxy::ProxiedClients;
use self::proxy::ProxyHeader;
use self::tcp::{Segment, Streams};
use self::unrecognised::Unrecognised;
use crate::address::{Address, AddressEntry, Route};
use crate::captured::Packet;
use crate::layers::{Datagram, Layer, Peeled, Span};
use crate::payload::{Metadata, Payload, Sink, TcpSegment};
use crate::tap::Duplicates;

/// Tunnels may nest up to this many headers.
const MAX_LAYERS: usize = 24;

/// Turns packets into messages.
pub struct Packets {
    pub ports: Vec<u16>,
    pub duplicates: Duplicates,
    fragments: Fragments,
    streams: Streams,
    pub unrecognised: Unrecognised,
    /// Whether the sink is told the IP addresses behind their hashes.
    pub reports_ip_addresses: bool,
}

impl Packets {
    /// Looks for DNS on these ports.
    pub fn new(ports: Vec<u16>) -> Self {
        Self {
            ports,
            duplicates: Duplicates::new(),
            fragments: Fragments::new(),
            streams: Streams::new(),
            unrecognised: Unrecognised::default(),
            reports_ip_addresses: false,
        }
    }

    /// Takes a packet, with its time by the steady clock.
    #[inline]
    pub fn add(&mut self, packet: &Packet<'_>, time: Timestamp, sink: &mut impl Sink) {
        let Some(layer) = Layer::of_link_type(packet.link_type) else {
            self.unrecognised.unknown_link_type = Some(packet.link_type);
            return sink.damage(Damage::UnknownLinkType);
        };
        self.duplicates.decide(Some(time), sink);
        let span = Span { data: packet.data, length: packet.length };
        let read = match layer.plain_udp(span) {
            Some((datagram, inner)) if inner.has_port(&self.ports) => {
                self.udp(time, datagram, inner, sink).map(drop)
            }
            _ => self.descend(time, layer, span, MAX_LAYERS, sink),
        };
        if read.is_none() {
            sink.damage(Damage::BadHeader);
        }
    }

    /// Returns the message of an unfragmented UDP packet, without changing any state.
    pub fn peek<'a>(&self, packet: &Packet<'a>) -> Option<Payload<'a>> {
        let mut layer = Layer::of_link_type(packet.link_type)?;
        let mut span = Span { data: packet.data, length: packet.length };
        for _ in 0..MAX_LAYERS {
            (layer, span) = match layer.peel(span)? {
                Peeled::Inner(layer, span) => (layer, span),
                Peeled::Udp(datagram, span) => {
                    let (route, inner) = open_udp(datagram, span)?;
                    if span.has_port(&self.ports) {
                        return Some(udp_payload(packet.time, route, inner));
                    }
                    (Layer::of_udp_port(route.destination_port)?, inner)
                }
                _ => return None,
            };
        }
        None
    }

    /// Gives up on the fragments and streams that still wait.
    pub fn finish(&mut self, sink: &mut impl Sink, reading: &mut Reading) {
        reading.evictions.add(Eviction::Fragments, self.fragments.finish(sink));
        reading.evictions.add(Eviction::Streams, self.streams.finish(sink));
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
            if self.reports_ip_addresses {
                let addresses = layer.ipv6_addresses(span).into_iter().flatten();
                let entries = addresses.filter_map(|address| AddressEntry::new(time, address));
                entries.for_each(|entry| sink.ip_address(entry));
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
                    if self.duplicates.is_fragment_duplicate(time, &fragment, span) {
                        return Some(());
                    }
                    match self.fragments.add(time, &fragment, span, &self.ports, sink) {
                        Reassembly::Waiting => return Some(()),
                        Reassembly::FirstPartOnly => (Layer::Transport(fragment.datagram), span),
                        Reassembly::Whole(protocol, data) => {
                            let inner =
                                Layer::Transport(Datagram { protocol, ..fragment.datagram });
                            let whole = Span { data: &data, length: data.len() };
                            return self.descend(time, inner, whole, left, sink);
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
        let (route, inner) = open_udp(datagram, span)?;
        if span.has_port(&self.ports) {
            self.report_proxied_client(time, inner, sink);
            self.duplicates.pass_udp(datagram.id, udp_payload(time, route, inner), sink);
        } else if let Some(tunnel) = Layer::of_udp_port(route.destination_port) {
            return Some(Some((tunnel, inner)));
        } else {
            let Payload { data, length, .. } = udp_payload(time, route, inner);
            self.unrecognised.search(route, data, length);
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
            if let Some((length, message)) = split_length(span.data) {
                self.unrecognised.search(route, message, length);
            }
            return Some(());
        } else if self.duplicates.is_tcp_duplicate(time, datagram, header.slice(), span.length) {
            return Some(());
        }
        let is_from_client = self.ports.contains(&route.destination_port);
        sink.tcp_segment(TcpSegment {
            time,
            route: if is_from_client { route } else { route.reversed() },
            is_from_client,
            opens: header.syn(),
            closes: header.fin() || header.rst(),
        });
        if header.rst() {
            self.streams.end(route, time);
            self.streams.end(route.reversed(), time);
            return Some(());
        }
        if header.syn() || span.length > 0 {
            self.report_proxied_client(time, span, sink);
            let (sequence, syn) = (header.sequence_number(), header.syn());
            self.streams.add(route, Segment { time, sequence, syn, span }, sink);
        }
        if header.fin() {
            self.streams.end(route, time);
        }
        Some(())
    }

    #[inline(always)]
    fn report_proxied_client(&self, time: Timestamp, span: Span<'_>, sink: &mut impl Sink) {
        if self.reports_ip_addresses
            && let Some(client) = ProxyHeader::read(span.data).and_then(|header| header.client)
            && let Some(entry) = AddressEntry::new(time, client)
        {
            sink.ip_address(entry);
        }
    }
}

#[inline(always)]
fn open_udp(datagram: Datagram, span: Span<'_>) -> Option<(Route, Span<'_>)> {
    let header = UdpHeaderSlice::from_slice(span.data).ok()?;
    let route = datagram.route(header.source_port(), header.destination_port());
    Some((route, span.with_length(header.length().into()).skip(8)?))
}

/// The message in a datagram, which may be behind a PROXY header.
#[inline(always)]
fn udp_payload(time: Timestamp, route: Route, mut span: Span<'_>) -> Payload<'_> {
    let mut metadata = Metadata::default();
    if let Some(header) = ProxyHeader::read(span.data) {
        span = span.skip(header.length).unwrap_or(span);
        metadata.proxied_client = header.client.map(Address::from);
    }
    Payload { time, route, over_tcp: false, data: span.data, length: span.length, metadata }
}
