//! Queries over UDP, in batches.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::IpAddr;
use std::os::fd::AsRawFd;
use std::rc::Rc;

use nix::libc::{in_pktinfo, in6_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg,
    recvmsg, sendmmsg, sendmsg, setsockopt, sockopt,
};
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::task::{spawn_local, yield_now};

use super::{Outcome, Service};
use crate::wire::Transport;

const BATCH: usize = 32;

/// A longer query is cut, and gets FORMERR.
const MAX_QUERY_BYTES: usize = 1500;

type Socket = Rc<UdpSocket>;

/// The address that a query was sent to. On a wildcard socket, the reply must name it as its source.
#[derive(Clone, Copy)]
enum Local {
    Bound,
    V4(in_pktinfo),
    V6(in6_pktinfo),
}

pub fn spawn(socket: std::net::UdpSocket, service: Rc<impl Service>) -> io::Result<()> {
    let address = socket.local_addr()?.ip();
    match address {
        IpAddr::V4(any) if any.is_unspecified() => {
            setsockopt(&socket, sockopt::Ipv4PacketInfo, &true)?
        }
        IpAddr::V6(any) if any.is_unspecified() => {
            setsockopt(&socket, sockopt::Ipv6RecvPacketInfo, &true)?
        }
        _ => {}
    }
    let socket = Rc::new(UdpSocket::from_std(socket)?);
    let mut batch = Batch {
        queries: vec![[0; MAX_QUERY_BYTES]; BATCH],
        replies: vec![Vec::new(); BATCH],
        received: MultiHeaders::preallocate(BATCH, None),
        sent: MultiHeaders::preallocate(BATCH, None),
    };
    spawn_local(async move {
        while socket.readable().await.is_ok() {
            let is_drained = match address.is_unspecified() {
                true => (0..BATCH).any(|_| batch.serve_one(&socket, &*service).is_err()),
                false => batch.serve(&socket, &*service).map_or(true, |count| count < BATCH),
            };
            match is_drained {
                // Saying so saves the call that would find nothing.
                true => {
                    _ = socket
                        .try_io::<()>(Interest::READABLE, || Err(io::ErrorKind::WouldBlock.into()))
                }
                false => yield_now().await,
            }
        }
    });
    Ok(())
}

struct Batch {
    queries: Vec<[u8; MAX_QUERY_BYTES]>,
    replies: Vec<Vec<u8>>,
    received: MultiHeaders<SockaddrStorage>,
    sent: MultiHeaders<SockaddrStorage>,
}

impl Batch {
    /// Returns how many queries there were.
    fn serve(&mut self, socket: &Socket, service: &impl Service) -> nix::Result<usize> {
        let mut slices =
            Vec::from_iter(self.queries.iter_mut().map(|query| [IoSliceMut::new(query)]));
        let messages =
            recvmmsg(socket.as_raw_fd(), &mut self.received, &mut slices, MsgFlags::empty(), None)?;
        let messages = Vec::from_iter(messages.map(|message| (message.bytes, message.address)));
        let mut clients = Vec::with_capacity(messages.len());
        for (query, &(length, client)) in self.queries.iter().zip(&messages) {
            if answer(
                socket,
                service,
                &query[..length],
                client,
                Local::Bound,
                &mut self.replies[clients.len()],
            ) {
                clients.push(client);
            }
        }
        let replies =
            Vec::from_iter(self.replies[..clients.len()].iter().map(|it| [IoSlice::new(it)]));
        let mut done = 0;
        while done < replies.len() {
            let sent = sendmmsg(
                socket.as_raw_fd(),
                &mut self.sent,
                &replies[done..],
                &clients[done..],
                [],
                MsgFlags::empty(),
            );
            // A reply that cannot be sent, as to port 0, must not take the others with it.
            done += sent.map_or(1, |sent| sent.count().max(1));
        }
        Ok(messages.len())
    }

    fn serve_one(&mut self, socket: &Socket, service: &impl Service) -> nix::Result<()> {
        let (mut slices, mut control) =
            ([IoSliceMut::new(&mut self.queries[0])], nix::cmsg_space!(in6_pktinfo));
        let message =
            recvmsg(socket.as_raw_fd(), &mut slices, Some(&mut control), MsgFlags::empty())?;
        let local = match message.cmsgs().ok().and_then(|mut all| all.next()) {
            Some(ControlMessageOwned::Ipv4PacketInfo(info)) => {
                Local::V4(in_pktinfo { ipi_ifindex: 0, ..info })
            }
            Some(ControlMessageOwned::Ipv6PacketInfo(info)) => Local::V6(info),
            _ => Local::Bound,
        };
        let (length, client) = (message.bytes, message.address);
        if answer(socket, service, &self.queries[0][..length], client, local, &mut self.replies[0])
        {
            send(socket, &self.replies[0], client, local);
        }
        Ok(())
    }
}

/// Returns whether `out` holds a reply that is yet to be sent.
fn answer(
    socket: &Socket,
    service: &impl Service,
    query: &[u8],
    client: Option<SockaddrStorage>,
    local: Local,
    out: &mut Vec<u8>,
) -> bool {
    let address = client.and_then(|it| {
        it.as_sockaddr_in()
            .map(|v4| v4.ip().into())
            .or(it.as_sockaddr_in6().map(|v6| v6.ip().into()))
    });
    match address.map(|address| service.answer(query, address, Transport::Udp, out)) {
        None | Some(Outcome::Dropped) => false,
        Some(Outcome::Ready) => true,
        Some(Outcome::Later(reply)) => {
            let socket = socket.clone();
            spawn_local(async move { send(&socket, &reply.await, client, local) });
            false
        }
    }
}

fn send(socket: &Socket, reply: &[u8], client: Option<SockaddrStorage>, local: Local) {
    let control = match &local {
        Local::Bound => None,
        Local::V4(info) => Some(ControlMessage::Ipv4PacketInfo(info)),
        Local::V6(info) => Some(ControlMessage::Ipv6PacketInfo(info)),
    };
    // UDP may lose a reply, and the client then asks again.
    _ = sendmsg(
        socket.as_raw_fd(),
        &[IoSlice::new(reply)],
        control.as_slice(),
        MsgFlags::empty(),
        client.as_ref(),
    );
}
