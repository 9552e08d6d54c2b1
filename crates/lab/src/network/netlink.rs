//! The three requests of rtnetlink(7) that the lab needs, so that it needs no `ip`.

use std::fs::File;
use std::io::{self, Read, Write};
use std::net::Ipv4Addr;
use std::os::fd::AsRawFd;

use nix::libc::*;
use nix::net::if_::if_nametoindex;
use nix::sys::socket::{self, AddressFamily, SockFlag, SockProtocol, SockType};

const VETH_INFO_PEER: u16 = 1;
const ETHERNET_MTU: u32 = 1500;

/// The MAC address of both ends. Without ARP, a link sends frames to its own address, so the two
/// must be equal. No packet then waits a round trip for ARP, and the relay's links accept none as
/// their own.
const END_ADDRESS: [u8; 6] = [2, 0, 0, 0, 0, 1];

pub struct Netlink(File);

fn attribute(kind: u16, value: &[u8]) -> Vec<u8> {
    let mut bytes = [&(4 + value.len() as u16).to_ne_bytes(), &kind.to_ne_bytes(), value].concat();
    bytes.resize(bytes.len().next_multiple_of(4), 0);
    bytes
}

/// An `ifinfomsg` that sets some flags, with the link's name.
fn link(name: &str, flags: i32) -> Vec<u8> {
    let header = [0, 0, flags, flags].map(i32::to_ne_bytes);
    [header.as_flattened(), &attribute(IFLA_IFNAME, format!("{name}\0").as_bytes())].concat()
}

impl Netlink {
    pub fn open() -> io::Result<Self> {
        let (family, protocol) = (AddressFamily::Netlink, SockProtocol::NetlinkRoute);
        Ok(Self(socket::socket(family, SockType::Raw, SockFlag::SOCK_CLOEXEC, protocol)?.into()))
    }

    /// Adds a veth pair, whose peer may lie in another namespace.
    pub fn add_pair(&self, name: &str, peer: &str, namespace: Option<&File>) -> io::Result<()> {
        let mut peer = link(peer, 0);
        peer.extend(
            namespace
                .iter()
                .flat_map(|it| attribute(IFLA_NET_NS_FD, &it.as_raw_fd().to_ne_bytes())),
        );
        let data = attribute(IFLA_INFO_DATA, &attribute(VETH_INFO_PEER, &peer));
        let info = attribute(IFLA_LINKINFO, &[attribute(IFLA_INFO_KIND, b"veth"), data].concat());
        self.request(RTM_NEWLINK, NLM_F_CREATE, &[link(name, 0), info].concat())
    }

    /// Brings a link up, and returns its index. TCP is made to send single segments on it, so that
    /// loss and captures see what a real wire would carry.
    pub fn bring_up(&self, name: &str, is_end: bool) -> io::Result<u32> {
        let mut body = link(name, IFF_UP | if name == "lo" { 0 } else { IFF_NOARP });
        body.extend(attribute(IFLA_MTU, &ETHERNET_MTU.to_ne_bytes()));
        body.extend(attribute(IFLA_GSO_MAX_SEGS, &1u32.to_ne_bytes()));
        if is_end {
            body.extend(attribute(IFLA_ADDRESS, &END_ADDRESS));
        }
        self.request(RTM_NEWLINK, 0, &body)?;
        Ok(if_nametoindex(name)?)
    }

    pub fn add_address(&self, index: u32, address: Ipv4Addr, prefix_bits: u8) -> io::Result<()> {
        let header = [[AF_INET as u8, prefix_bits, 0, 0], index.to_ne_bytes()];
        let body = [header.as_flattened(), &attribute(IFA_LOCAL, &address.octets())].concat();
        self.request(RTM_NEWADDR, NLM_F_CREATE, &body)
    }

    fn request(&self, kind: u16, flags: i32, body: &[u8]) -> io::Result<()> {
        let (length, flags) = (16 + body.len() as u32, (flags | NLM_F_REQUEST | NLM_F_ACK) as u16);
        let header =
            [&length.to_ne_bytes()[..], &kind.to_ne_bytes(), &flags.to_ne_bytes(), &[0; 8]];
        (&self.0).write_all(&[&header.concat(), body].concat())?;
        let mut reply = [[0; 4]; 5];
        (&self.0).read_exact(reply.as_flattened_mut())?;
        match i32::from_ne_bytes(reply[4]) {
            0 => Ok(()),
            error => Err(io::Error::from_raw_os_error(-error)),
        }
    }
}
