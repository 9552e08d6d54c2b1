//! Reading and repairing Ethernet frames.

use std::net::Ipv4Addr;

use etherparse::checksum::Sum16BitWords;
use etherparse::{IpNumber, Ipv4HeaderSlice, SlicedPacket, TransportSlice};

const ETHERNET_BYTES: usize = 14;

/// Whether a frame is from or to an address.
pub fn involves(frame: &[u8], address: Ipv4Addr) -> bool {
    let ip = frame.get(ETHERNET_BYTES..).and_then(|it| Ipv4HeaderSlice::from_slice(it).ok());
    ip.is_some_and(|ip| [ip.source_addr(), ip.destination_addr()].contains(&address))
}

/// Whether a frame carries DNS over TCP.
pub fn is_dns_over_tcp(frame: &[u8]) -> bool {
    let transport = SlicedPacket::from_ethernet(frame).ok().and_then(|it| it.transport);
    matches!(transport, Some(TransportSlice::Tcp(tcp)) if [tcp.source_port(), tcp.destination_port()].contains(&53))
}

/// Fills in the checksum of UDP or TCP over IPv4, which virtual links leave to hardware that is not
/// there. Fragments have theirs already.
pub fn complete_checksum(frame: &mut [u8]) -> Option<()> {
    let ip = Ipv4HeaderSlice::from_slice(frame.get(ETHERNET_BYTES..)?).ok()?;
    let at = match ip.protocol() {
        _ if ip.is_fragmenting_payload() => return None,
        IpNumber::UDP => 6,
        IpNumber::TCP => 16,
        _ => return None,
    };
    let (start, length) = (ETHERNET_BYTES + ip.slice().len(), ip.payload_len().ok()?);
    let sum = Sum16BitWords::new().add_4bytes(ip.source()).add_4bytes(ip.destination());
    let sum = sum.add_2bytes([0, ip.protocol().0]).add_2bytes(length.to_be_bytes());
    let payload = frame.get_mut(start..start + usize::from(length))?;
    payload.get_mut(at..at + 2)?.fill(0);
    let sum = sum.add_slice(payload);
    let checksum =
        if at == 6 { sum.to_ones_complement_with_no_zero() } else { sum.ones_complement() };
    payload[at..at + 2].copy_from_slice(&checksum.to_ne_bytes());
    Some(())
}
