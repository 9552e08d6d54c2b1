//! Responding from the address that a query was sent to (RFC 2181 §4.1).
//!
//! A socket on a wildcard address must be told this for each response. For IPv6 every system
//! follows RFC 3542 §6. For IPv4, Linux and macOS have `IP_PKTINFO`, and FreeBSD has its own options.

use std::io;
use std::net::UdpSocket;

use nix::libc;
use nix::sys::socket::{ControlMessage, ControlMessageOwned, setsockopt, sockopt};

/// The source address of a response, in the form that the system takes.
#[derive(Clone, Copy)]
pub enum SourceAddress {
    #[cfg(not(target_os = "freebsd"))]
    V4(libc::in_pktinfo),
    #[cfg(target_os = "freebsd")]
    V4(libc::in_addr),
    V6(libc::in6_pktinfo),
}

/// Makes the system report the destination address of each datagram.
pub fn request_destinations(socket: &UdpSocket) -> io::Result<()> {
    #[cfg(not(target_os = "freebsd"))]
    let ipv4_option = sockopt::Ipv4PacketInfo;
    #[cfg(target_os = "freebsd")]
    let ipv4_option = sockopt::Ipv4RecvDstAddr;
    if socket.local_addr()?.is_ipv4() {
        Ok(setsockopt(socket, ipv4_option, &true)?)
    } else {
        Ok(setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?)
    }
}

impl SourceAddress {
    /// Reads it from a control message that came with a query.
    pub fn of_query(message: ControlMessageOwned) -> Option<Self> {
        match message {
            #[cfg(not(target_os = "freebsd"))]
            ControlMessageOwned::Ipv4PacketInfo(mut info) => {
                // `ipi_spec_dst` chooses the source. Linux has filled it in, and macOS has not.
                if info.ipi_spec_dst.s_addr == libc::INADDR_ANY {
                    info.ipi_spec_dst = info.ipi_addr;
                }
                // Without an interface, the routing table chooses one.
                Some(Self::V4(libc::in_pktinfo { ipi_ifindex: 0, ..info }))
            }
            #[cfg(target_os = "freebsd")]
            ControlMessageOwned::Ipv4RecvDstAddr(address) => Some(Self::V4(address)),
            ControlMessageOwned::Ipv6PacketInfo(info) => Some(Self::V6(info)),
            _ => None,
        }
    }

    pub fn control_message(&self) -> ControlMessage<'_> {
        match self {
            #[cfg(not(target_os = "freebsd"))]
            Self::V4(info) => ControlMessage::Ipv4PacketInfo(info),
            #[cfg(target_os = "freebsd")]
            Self::V4(address) => ControlMessage::Ipv4SendSrcAddr(address),
            Self::V6(info) => ControlMessage::Ipv6PacketInfo(info),
        }
    }
}
