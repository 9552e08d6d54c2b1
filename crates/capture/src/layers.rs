//! Link, tunnel and IP headers, peeled off one at a time.

use std::net::IpAddr;

use etherparse::{Ipv4HeaderSlice, Ipv6FragmentHeaderSlice, Ipv6HeaderSlice};

use crate::address::{Address, Route};

pub const TCP: u8 = 6;
pub const UDP: u8 = 17;

/// A part of a packet, of which only the start may have been captured.
#[derive(Clone, Copy)]
pub struct Span<'a> {
    pub data: &'a [u8],
    /// Its length on the wire, which is never less than that of `data`.
    pub length: usize,
}

impl Span<'_> {
    /// What follows a header, unless the header is cut.
    #[inline]
    pub fn skip(self, header: usize) -> Option<Self> {
        Some(Self { data: self.data.get(header..)?, length: self.length - header })
    }

    /// Takes the length that a header states, which drops padding and frame check sequences.
    #[inline]
    pub fn with_length(self, length: usize) -> Self {
        Self { data: &self.data[..length.min(self.data.len())], length }
    }

    /// Whether the UDP or TCP header at its start has one of `ports` at either end.
    #[inline]
    pub fn has_port(self, ports: &[u16]) -> bool {
        let ends = [self.word(0), self.word(2)];
        ports.iter().any(|&port| (ends[0] == Some(port)) | (ends[1] == Some(port)))
    }

    #[inline]
    pub fn word(self, at: usize) -> Option<u16> {
        Some(u16::from_be_bytes(*self.data.get(at..)?.first_chunk()?))
    }
}

/// What an IP header says about its payload.
#[derive(Clone, Copy)]
pub struct Datagram {
    pub source: Address,
    pub destination: Address,
    pub protocol: u8,
    /// The identification of IPv4, or zero.
    pub id: u16,
}

impl Datagram {
    #[inline]
    pub fn route(self, source_port: u16, destination_port: u16) -> Route {
        Route { source: self.source, destination: self.destination, source_port, destination_port }
    }
}

/// Where a fragment belongs.
pub struct Fragment {
    pub datagram: Datagram,
    pub id: u32,
    pub offset: etherparse::IpFragOffset,
    pub more: bool,
}

/// A kind of header.
#[derive(Clone, Copy)]
pub enum Layer {
    Ethernet,
    LinuxCooked,
    LinuxCooked2,
    BsdLoopback,
    Nflog,
    Pflog,
    Ppp,
    /// Whatever follows this EtherType.
    EtherType(u16),
    /// IPv4 or IPv6, as its first four bits say.
    Ip,
    /// Whatever follows an IP header.
    Transport(Datagram),
    Vxlan,
    Geneve,
    GtpU,
    Tzsp,
}

/// What was under a header.
pub enum Peeled<'a> {
    Inner(Layer, Span<'a>),
    Fragment(Fragment, Span<'a>),
    Udp(Datagram, Span<'a>),
    Tcp(Datagram, Span<'a>),
    /// Nothing that carries DNS. That includes ICMP errors, which only quote it.
    Other,
}

impl Layer {
    /// The numbers are those of draft-ietf-opsawg-pcaplinktype; 12 and 14 are raw IP on some systems.
    #[inline]
    pub fn of_link_type(link_type: u32) -> Option<Self> {
        match link_type {
            1 => Some(Self::Ethernet),
            0 | 108 => Some(Self::BsdLoopback),
            9 | 50 => Some(Self::Ppp),
            12 | 14 | 101 | 228 | 229 => Some(Self::Ip),
            113 => Some(Self::LinuxCooked),
            117 => Some(Self::Pflog),
            239 => Some(Self::Nflog),
            276 => Some(Self::LinuxCooked2),
            _ => None,
        }
    }

    /// Linux took 8472 for VXLAN before IANA assigned 4789.
    pub const TUNNELS: [(u16, Self); 5] = [
        (4789, Self::Vxlan),
        (8472, Self::Vxlan),
        (6081, Self::Geneve),
        (2152, Self::GtpU),
        (37_008, Self::Tzsp),
    ];

    pub fn of_udp_port(destination: u16) -> Option<Self> {
        Self::TUNNELS.into_iter().find(|it| it.0 == destination).map(|it| it.1)
    }

    /// A short cut for most packets: Ethernet, then IPv4 without options or fragments, then UDP.
    #[inline(always)]
    pub fn plain_udp(self, span: Span<'_>) -> Option<(Datagram, Span<'_>)> {
        let (Self::Ethernet, [_, _, _, _, _, _, _, _, _, _, _, _, 8, 0, ip @ ..]) =
            (self, span.data)
        else {
            return None;
        };
        let &[0x45, _, high, low, i, j, 0 | 0x40, 0, _, UDP, _, _, a, b, c, d, e, f, g, h] =
            ip.first_chunk()?
        else {
            return None;
        };
        let datagram = Datagram {
            source: Address::v4([a, b, c, d]),
            destination: Address::v4([e, f, g, h]),
            protocol: UDP,
            id: u16::from_be_bytes([i, j]),
        };
        Some((
            datagram,
            span.skip(14)?.with_length(u16::from_be_bytes([high, low]).into()).skip(20)?,
        ))
    }

    /// The source and the destination, if an IPv6 header is what peeling this would read.
    pub fn ipv6_addresses(self, span: Span<'_>) -> Option<[IpAddr; 2]> {
        let start = match self {
            Self::Ethernet if span.word(12)? == 0x86dd => 14,
            Self::LinuxCooked if span.word(14)? == 0x86dd => 16,
            Self::LinuxCooked2 if span.word(0)? == 0x86dd => 20,
            Self::Ip | Self::EtherType(0x86dd) => 0,
            _ => return None,
        };
        let header = Ipv6HeaderSlice::from_slice(span.data.get(start..)?).ok()?;
        Some([header.source(), header.destination()].map(IpAddr::from))
    }

    /// Takes this header off. Returns `None` if it is cut or invalid.
    #[inline(always)]
    pub fn peel(self, span: Span<'_>) -> Option<Peeled<'_>> {
        match self {
            Self::Ethernet => ether_type(span.word(12)?, span.skip(14)?),
            Self::LinuxCooked => ether_type(span.word(14)?, span.skip(16)?),
            Self::LinuxCooked2 => ether_type(span.word(0)?, span.skip(20)?),
            Self::EtherType(kind) => ether_type(kind, span),
            Self::Ip => ip(span),
            Self::Transport(datagram) => transport(datagram, span),
            // The address family differs between systems and byte orders; the IP version does not.
            Self::BsdLoopback => inner(Self::Ip, span, 4),
            Self::Ppp => ppp(span),
            Self::Nflog => nflog(span),
            // The header starts with its length, which leaves out the padding.
            Self::Pflog => {
                inner(Self::Ip, span, usize::from(*span.data.first()?).next_multiple_of(4))
            }
            Self::GtpU => gtp_u(span),
            Self::Tzsp => tzsp(span),
            Self::Vxlan => inner(Self::Ethernet, span, 8),
            // RFC 8926 §3.1
            Self::Geneve => {
                let options = usize::from(span.data.first()? & 0x3f) * 4;
                inner(Self::EtherType(span.word(2)?), span, 8 + options)
            }
        }
    }
}

#[inline]
fn inner(layer: Layer, span: Span<'_>, header: usize) -> Option<Peeled<'_>> {
    Some(Peeled::Inner(layer, span.skip(header)?))
}

#[inline(always)]
fn ether_type(kind: u16, span: Span<'_>) -> Option<Peeled<'_>> {
    match kind {
        0x0800 | 0x86dd => ip(span),
        _ => encapsulation(kind, span),
    }
}

fn encapsulation(kind: u16, span: Span<'_>) -> Option<Peeled<'_>> {
    match kind {
        // VLAN and QinQ tags.
        0x8100 | 0x88a8 | 0x9100 | 0x9200 => inner(Layer::EtherType(span.word(2)?), span, 4),
        0x6558 => inner(Layer::Ethernet, span, 0),
        0x880b => ppp(span),
        0x8864 => inner(Layer::Ppp, span, 6),
        // ERSPAN type II, then type III with its optional subheader (draft-foschiano-erspan §4).
        0x88be => inner(Layer::Ethernet, span, 8),
        0x22eb => {
            let flags = span.word(10)?;
            let layer = if flags >> 10 & 0x1f == 2 { Layer::Ip } else { Layer::Ethernet };
            inner(layer, span, if flags & 1 == 1 { 20 } else { 12 })
        }
        // MPLS does not name its payload (RFC 4928 §2); a zero starts a pseudowire control word.
        0x8847 if span.word(2)? & 0x100 == 0 => inner(Layer::EtherType(kind), span, 4),
        0x8847 => match span.data.get(4)? >> 4 {
            4 | 6 => inner(Layer::Ip, span, 4),
            0 => inner(Layer::Ethernet, span, 8),
            _ => Some(Peeled::Other),
        },
        // An 802.3 length, then LLC and SNAP (RFC 1042).
        ..=1500 if span.data.starts_with(&[0xaa, 0xaa, 3, 0, 0, 0]) => {
            inner(Layer::EtherType(span.word(6)?), span, 8)
        }
        _ => Some(Peeled::Other),
    }
}

/// The address and control bytes, and the first byte of the protocol, are optional (RFC 1661 §6.5).
fn ppp(span: Span<'_>) -> Option<Peeled<'_>> {
    let span = if span.data.starts_with(&[0xff, 3]) { span.skip(2)? } else { span };
    match span.data {
        [0x21 | 0x57, ..] => inner(Layer::Ip, span, 1),
        [0, 0x21 | 0x57, ..] => inner(Layer::Ip, span, 2),
        _ => Some(Peeled::Other),
    }
}

/// After four bytes come attributes, each with its length and type. One of them is the packet.
fn nflog(span: Span<'_>) -> Option<Peeled<'_>> {
    const PAYLOAD: u8 = 9;
    const FAMILIES: [u8; 2] = [2, 10];
    let (family, mut span) = (*span.data.first()?, span.skip(4)?);
    while span.length > 0 {
        // They are in the byte order of the machine that captured, and every type is below 256.
        let (length, kind) = match *span.data.first_chunk()? {
            [low, high, kind @ 1..=255, _] | [high, low, _, kind] => {
                (usize::from(u16::from_be_bytes([high, low])), kind)
            }
        };
        if kind == PAYLOAD {
            let is_ip = FAMILIES.contains(&family) || matches!(span.data.get(4)? >> 4, 4 | 6);
            return if is_ip { inner(Layer::Ip, span, 4) } else { Some(Peeled::Other) };
        }
        span = span.skip(length.max(4).next_multiple_of(4).min(span.length))?;
    }
    Some(Peeled::Other)
}

/// The user plane of mobile networks (3GPP TS 29.281 §5). Only a G-PDU carries a packet.
fn gtp_u(span: Span<'_>) -> Option<Peeled<'_>> {
    const HAS_EXTENSION: u8 = 4;
    let &[flags @ 0x30..=0x3f, 255, ..] = span.data else { return Some(Peeled::Other) };
    let mut header = if flags & 7 == 0 { 8 } else { 12 };
    // Each extension starts with its length in words, and ends with the type of the next.
    while flags & HAS_EXTENSION != 0 && *span.data.get(header - 1)? != 0 {
        header += 4 * usize::from(*span.data.get(header).filter(|&&words| words > 0)?);
    }
    match span.data.get(header)? >> 4 {
        4 | 6 => inner(Layer::Ip, span, header),
        _ => Some(Peeled::Other),
    }
}

/// The TaZmen Sniffer Protocol, in which MikroTik routers mirror Ethernet frames.
fn tzsp(span: Span<'_>) -> Option<Peeled<'_>> {
    const PADDING: u8 = 0;
    const END: u8 = 1;
    // Version 1, a packet that was received or is to be sent, and Ethernet.
    let [1, 0 | 1, 0, 1, ..] = span.data else { return Some(Peeled::Other) };
    let mut at = 4;
    loop {
        at += match *span.data.get(at)? {
            END => return inner(Layer::Ethernet, span, at + 1),
            PADDING => 1,
            _ => 2 + usize::from(*span.data.get(at + 1)?),
        };
    }
}

#[inline(always)]
fn ip(span: Span<'_>) -> Option<Peeled<'_>> {
    // With segmentation offload, the length in the header may be left at zero.
    let sized = |length: usize, set: bool| if set { span.with_length(length) } else { span };
    if span.data.first()? >> 4 == 6 {
        let header = Ipv6HeaderSlice::from_slice(span.data).ok()?;
        let (source, destination) =
            (Address::v6(header.source()), Address::v6(header.destination()));
        let length = usize::from(header.payload_length());
        let datagram = Datagram { source, destination, protocol: header.next_header().0, id: 0 };
        return transport(datagram, sized(40 + length, length > 0).skip(40)?);
    }
    let header = Ipv4HeaderSlice::from_slice(span.data).ok()?;
    let (source, destination) = (Address::v4(header.source()), Address::v4(header.destination()));
    let datagram = Datagram {
        source,
        destination,
        protocol: header.protocol().0,
        id: header.identification(),
    };
    let span =
        sized(header.total_len().into(), header.total_len() > 0).skip(header.slice().len())?;
    if header.is_fragmenting_payload() {
        let (offset, more) = (header.fragments_offset(), header.more_fragments());
        let id = u32::from(datagram.protocol) << 16 | u32::from(datagram.id);
        return Some(Peeled::Fragment(Fragment { datagram, id, offset, more }, span));
    }
    transport(datagram, span)
}

#[inline(always)]
fn transport(datagram: Datagram, span: Span<'_>) -> Option<Peeled<'_>> {
    match datagram.protocol {
        UDP => Some(Peeled::Udp(datagram, span)),
        TCP => Some(Peeled::Tcp(datagram, span)),
        _ => extension_or_tunnel(datagram, span),
    }
}

fn extension_or_tunnel(datagram: Datagram, span: Span<'_>) -> Option<Peeled<'_>> {
    let next = || Some(Datagram { protocol: *span.data.first()?, ..datagram });
    let units = || span.data.get(1).copied().map(usize::from);
    match datagram.protocol {
        4 | 41 => inner(Layer::Ip, span, 0),
        47 => gre(span),
        // Hop-by-hop options, routing and destination options (RFC 8200 §4), and AH (RFC 4302 §2.2).
        0 | 43 | 60 => inner(Layer::Transport(next()?), span, (units()? + 1) * 8),
        51 => inner(Layer::Transport(next()?), span, (units()? + 2) * 4),
        44 => {
            let header = Ipv6FragmentHeaderSlice::from_slice(span.data).ok()?;
            if !header.is_fragmenting_payload() {
                return inner(Layer::Transport(next()?), span, 8);
            }
            let (id, offset) = (header.identification(), header.fragment_offset());
            let datagram = Datagram { id: id as u16, ..next()? };
            let fragment = Fragment { datagram, id, offset, more: header.more_fragments() };
            Some(Peeled::Fragment(fragment, span.skip(8)?))
        }
        _ => Some(Peeled::Other),
    }
}

/// Checksum, key and sequence number are optional (RFC 2890 §2), as is the acknowledgement of
/// version 1 (RFC 2637 §4.1).
fn gre(span: Span<'_>) -> Option<Peeled<'_>> {
    const SEQUENCE: u16 = 0x1000;
    let (flags, kind) = (span.word(0)?, span.word(2)?);
    let optional = if flags & 7 == 1 { 0xb080 } else { 0xb000 };
    let span = span.skip(4 + 4 * (flags & optional).count_ones() as usize)?;
    match kind {
        _ if span.length == 0 => Some(Peeled::Other),
        // ERSPAN type I has no sequence number, and no header of its own.
        0x88be if flags & SEQUENCE == 0 => inner(Layer::Ethernet, span, 0),
        _ => inner(Layer::EtherType(kind), span, 0),
    }
}
