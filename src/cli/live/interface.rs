//! Packets from a network interface (packet(7)).

use std::io::{self, IoSliceMut};
use std::os::fd::{AsRawFd, OwnedFd};

use dnsgauge_profile::Timestamp;
use nix::errno::Errno;
use nix::ifaddrs::getifaddrs;
use nix::libc::timeval;
use nix::sys::socket::{
    AddressFamily, ControlMessageOwned, LinkAddr, MsgFlags, SockFlag, SockProtocol, SockType, bind,
    recvmsg, setsockopt, socket, sockopt,
};
use socket2::SockRef;

use super::console::Console;
use super::filter;
use super::queue::{Feed, Item, now};
use crate::error::Error;

const SOCKET_BUFFER_BYTES: usize = 32 << 20;

/// With segmentation offload, packets are far larger than the link's.
const MAX_PACKET_BYTES: usize = 512 << 10;

/// Captures on a thread of its own until the process ends. `any` is every interface.
pub fn capture(name: &str, ports: &[u16], feed: Feed, console: Console) -> Result<(), Error> {
    let failed = |fault: String| Error::Input(format!("--interface {name}"), fault);
    let links = getifaddrs().map_err(|error| failed(error.to_string()))?;
    let links = Vec::from_iter(
        links.filter_map(|it| Some((it.interface_name, *it.address?.as_link_addr()?))),
    );
    let link = links.iter().find(|it| it.0 == name).map(|it| it.1);
    if link.is_none() && name != "any" {
        let names = Vec::from_iter(links.iter().map(|it| &it.0[..])).join(", ");
        return Err(failed(format!("there is no such link; the choices are {names} and any")));
    }
    let socket = open(link, ports).map_err(|error| {
        failed(format!("it cannot be read ({error}); run as root, or use `setcap cap_net_raw,cap_net_admin+ep` on dnsgauge"))
    })?;
    std::thread::spawn(move || {
        let error = read(&socket, link.map(|it| it.ifindex()), &feed);
        console.tell("warning", &format!("the interface gives no more packets ({error})"));
    });
    Ok(())
}

fn open(link: Option<LinkAddr>, ports: &[u16]) -> io::Result<OwnedFd> {
    // As a datagram socket, it gives every link's packets without that link's header.
    let socket = socket(
        AddressFamily::Packet,
        SockType::Datagram,
        SockFlag::SOCK_CLOEXEC,
        SockProtocol::EthAll,
    )?;
    SockRef::from(&socket).attach_filter(&filter::only(ports))?;
    link.iter().try_for_each(|link| bind(socket.as_raw_fd(), link))?;
    setsockopt(&socket, sockopt::RcvBufForce, &SOCKET_BUFFER_BYTES)
        .or_else(|_| setsockopt(&socket, sockopt::RcvBuf, &SOCKET_BUFFER_BYTES))?;
    setsockopt(&socket, sockopt::ReceiveTimestamp, &true)?;
    setsockopt(&socket, sockopt::RxqOvfl, &1)?;
    Ok(socket)
}

fn read(socket: &OwnedFd, index: Option<usize>, feed: &Feed) -> Errno {
    let (mut buffer, mut control, mut dropped) =
        (vec![0; MAX_PACKET_BYTES], nix::cmsg_space!(timeval, u32), 0);
    loop {
        let mut slices = [IoSliceMut::new(&mut buffer)];
        let message = match recvmsg::<LinkAddr>(
            socket.as_raw_fd(),
            &mut slices,
            Some(&mut control),
            MsgFlags::empty(),
        ) {
            Ok(message) => message,
            // A link that went down may come up again.
            Err(Errno::EINTR | Errno::ENETDOWN) => continue,
            Err(error) => return error,
        };
        let mut time = None;
        for part in message.cmsgs().into_iter().flatten() {
            match part {
                ControlMessageOwned::ScmTimestamp(it) => {
                    time = Some(Timestamp::new(it.tv_sec() as u64, it.tv_usec() as u64))
                }
                // The kernel gives its total so far.
                ControlMessageOwned::RxqOvfl(total) => feed.count_dropped(
                    total.wrapping_sub(std::mem::replace(&mut dropped, total)).into(),
                ),
                _ => {}
            }
        }
        // Other links' packets may have come before the socket was bound.
        let is_wanted = |from: LinkAddr| index.is_none_or(|index| index == from.ifindex());
        if let Some(length) = message.address.is_some_and(is_wanted).then_some(message.bytes) {
            feed.send(Item::Packet(time.unwrap_or_else(now), buffer[..length].into()), length);
        }
    }
}
