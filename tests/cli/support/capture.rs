//! Builds captures.

use etherparse::PacketBuilder;

/// Microseconds since 1970, the captured bytes, and the length on the wire.
#[derive(Clone)]
pub struct Frame {
    pub micros: u64,
    pub data: Vec<u8>,
    pub length: usize,
}

pub const ETHERNET: u32 = 1;
pub const RAW_IP: u32 = 101;
/// Unbound on loopback, with both its legs.
pub const LAB_RUN: &[u8] =
    include_bytes!("../../data/runs/resolvers/unbound-p256/capture.pcap.zst");

pub type End = ([u8; 4], u16);
pub const CLIENT: End = ([192, 0, 2, 1], 40_000);
pub const SERVER: End = ([192, 0, 2, 53], 53);

impl Frame {
    pub fn new(micros: u64, data: Vec<u8>) -> Self {
        Self { micros, length: data.len(), data }
    }

    pub fn snapped(&self, snap: usize) -> Self {
        Self { data: self.data[..snap.min(self.data.len())].to_vec(), ..*self }
    }
}

/// The IP packets of that run.
pub fn lab_run() -> Vec<Frame> {
    frames_of(LAB_RUN)
}

/// The IP packets of a compressed capture of Ethernet or of Linux's `any`, version 2.
pub fn frames_of(capture: &[u8]) -> Vec<Frame> {
    let file = zstd::decode_all(capture).or_else(|_| liblzma::decode_all(capture)).unwrap();
    let (mut frames, mut at) = (Vec::new(), 24);
    let link_bytes = if file[20..24] == ETHERNET.to_le_bytes() { 14 } else { 20 };
    let ticks_per_micro = if file[..2] == [0x4d, 0x3c] { 1000 } else { 1 };
    while at < file.len() {
        let word =
            |index: usize| u32::from_le_bytes(file[at + 4 * index..][..4].try_into().unwrap());
        let (micros, end) = (
            u64::from(word(0)) * 1_000_000 + u64::from(word(1) / ticks_per_micro),
            at + 16 + word(2) as usize,
        );
        frames.push(Frame::new(micros, file[at + 16 + link_bytes..end].to_vec()));
        at = end;
    }
    frames
}

/// A few hundred packets of that run: its signed start, and some TCP.
pub fn short_run() -> Vec<Frame> {
    let frames = lab_run();
    let tcp = frames.iter().skip(200).filter(|frame| frame.data[9] == 6).take(60);
    frames.iter().take(200).chain(tcp).cloned().collect()
}

/// Packets that are one millisecond apart.
pub fn timed(packets: impl IntoIterator<Item = Vec<u8>>) -> Vec<Frame> {
    (0..)
        .zip(packets)
        .map(|(index, data)| Frame::new(1_700_000_000_000_000 + 1000 * index, data))
        .collect()
}

/// In the order of their times, as when the files of two taps are merged.
pub fn by_time(frames: impl IntoIterator<Item = Frame>) -> Vec<Frame> {
    let mut frames = Vec::from_iter(frames);
    frames.sort_by_key(|frame| frame.micros);
    frames
}

/// A file of `tests/data/cases`.
pub fn case(name: &str) -> Vec<u8> {
    std::fs::read(format!("{}/tests/data/cases/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap()
}

/// A capture of IP packets that are one millisecond apart.
pub fn raw(packets: impl IntoIterator<Item = Vec<u8>>) -> Vec<u8> {
    pcap(RAW_IP, &timed(packets))
}

pub fn pcap(link_type: u32, frames: &[Frame]) -> Vec<u8> {
    pcap_as(link_type, frames, false, false)
}

fn words(values: &[u32], big_endian: bool) -> Vec<u8> {
    values
        .iter()
        .flat_map(|value| if big_endian { value.to_be_bytes() } else { value.to_le_bytes() })
        .collect()
}

/// Two 16-bit fields as one word.
fn halves(first: u32, second: u32, big_endian: bool) -> u32 {
    if big_endian { first << 16 | second } else { second << 16 | first }
}

pub fn pcap_as(link_type: u32, frames: &[Frame], big_endian: bool, nanoseconds: bool) -> Vec<u8> {
    let (magic, ticks) = if nanoseconds { (0xa1b2_3c4d, 1000) } else { (0xa1b2_c3d4, 1) };
    let mut file = words(&[magic, halves(2, 4, big_endian), 0, 0, 262_144, link_type], big_endian);
    for Frame { micros, data, length } in frames {
        let (second, part) = ((micros / 1_000_000) as u32, (micros % 1_000_000) as u32 * ticks);
        file.extend(words(&[second, part, data.len() as u32, *length as u32], big_endian));
        file.extend(data);
    }
    file
}

/// One section with an unused interface of an unknown type, then the real one in nanoseconds.
pub fn pcapng(link_type: u32, frames: &[Frame], big: bool) -> Vec<u8> {
    let block = |kind: u32, mut body: Vec<u8>| {
        body.resize(body.len().next_multiple_of(4), 0);
        let length = body.len() as u32 + 12;
        [words(&[kind, length], big), body, words(&[length], big)].concat()
    };
    let mut file =
        block(0x0a0d_0d0a, words(&[0x1a2b_3c4d, halves(1, 0, big), u32::MAX, u32::MAX], big));
    file.extend(block(1, words(&[halves(147, 0, big), 0], big)));
    let resolution = [
        words(&[halves(link_type, 0, big), 0, halves(9, 1, big)], big),
        vec![9, 0, 0, 0, 0, 0, 0, 0],
    ];
    file.extend(block(1, resolution.concat()));
    for Frame { micros, data, length } in frames {
        let ticks = micros * 1000;
        let fields = [1, (ticks >> 32) as u32, ticks as u32, data.len() as u32, *length as u32];
        file.extend(block(6, [words(&fields, big), data.clone()].concat()));
    }
    file
}

pub fn udp(from: End, to: End, payload: &[u8]) -> Vec<u8> {
    let mut packet = Vec::new();
    PacketBuilder::ipv4(from.0, to.0, 64).udp(from.1, to.1).write(&mut packet, payload).unwrap();
    packet
}

pub fn tcp(from: End, to: End, sequence: u32, syn: bool, payload: &[u8]) -> Vec<u8> {
    let builder = PacketBuilder::ipv4(from.0, to.0, 64).tcp(from.1, to.1, sequence, 65_535);
    let mut packet = Vec::new();
    (if syn { builder.syn() } else { builder }).write(&mut packet, payload).unwrap();
    packet
}

/// An IPv4 packet of any protocol between two other addresses, as a tunnel sends.
pub fn outer_ip(protocol: u8, payload: &[u8]) -> Vec<u8> {
    let [high, low] = (payload.len() as u16 + 20).to_be_bytes();
    [&[0x45, 0, high, low, 0, 0, 0, 0, 64, protocol, 0, 0, 203, 0, 113, 1, 203, 0, 113, 2], payload]
        .concat()
}

/// The payload of an IPv4 packet under an IPv6 header and these extension headers.
pub fn as_ipv6(packet: &[u8], next: u8, extensions: &[u8], payload: &[u8]) -> Vec<u8> {
    let [high, low] = ((extensions.len() + payload.len()) as u16).to_be_bytes();
    let address = |at: usize| [&[0x20, 1, 0xd, 0xb8][..], &[0; 8], &packet[at..at + 4]].concat();
    [&[0x60, 0, 0, 0, high, low, next, 64][..], &address(12), &address(16), extensions, payload]
        .concat()
}

/// Splits an IPv4 packet into IPv4 or IPv6 fragments of `size` bytes.
pub fn fragments(packet: &[u8], id: u16, size: usize, ipv6: bool) -> Vec<Vec<u8>> {
    let (header, payload) = packet.split_at(20);
    let piece = |(index, part): (usize, &[u8])| {
        let (offset, more) = ((index * size) as u16, u16::from((index + 1) * size < payload.len()));
        if ipv6 {
            let fields = [[header[9], 0], (offset | more).to_be_bytes(), [0, 0], id.to_be_bytes()];
            return as_ipv6(packet, 44, &fields.concat(), part);
        }
        let fields =
            [part.len() as u16 + 20, id, (offset / 8) | (more << 13)].map(u16::to_be_bytes);
        [&header[..2], &fields.concat(), &header[8..], part].concat()
    };
    payload.chunks(size).enumerate().map(piece).collect()
}
