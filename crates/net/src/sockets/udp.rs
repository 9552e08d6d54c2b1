//! Queries over UDP, in batches.

use std::io::{self, IoSlice, IoSliceMut};
use std::net::IpAddr;
use std::os::fd::{AsRawFd, RawFd};
use std::rc::Rc;

use dnsgauge_wire::Transport;
use nix::libc::{in_pktinfo, in6_pktinfo};
use nix::sys::socket::{
    ControlMessage, ControlMessageOwned, MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg,
    recvmsg, sendmmsg, sendmsg, setsockopt, sockopt,
};
use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::task::{spawn_local, yield_now};

use super::{Outcome, Pending, Service};

const BATCH: usize = 32;

/// A longer query is cut, and gets FORMERR.
const MAX_QUERY_BYTES: usize = 1500;

/// Takes a reply that is not there yet.
type Later<'a> = &'a dyn Fn(Pending, Option<SockaddrStorage>, Local);

/// The address that a query was sent to. On a wildcard socket, the reply must name it as its source.
#[derive(Clone, Copy)]
enum Local {
    Bound,
    V4(in_pktinfo),
    V6(in6_pktinfo),
}

/// Serves a socket on the runtime's thread, for a service whose replies may come later.
pub fn spawn(socket: std::net::UdpSocket, service: Rc<impl Service>) -> io::Result<()> {
    let mut batch = Batch::new(&socket)?;
    let socket = Rc::new(UdpSocket::from_std(socket)?);
    spawn_local(async move {
        let later = |reply: Pending, client, local| {
            let socket = socket.clone();
            spawn_local(async move { send(socket.as_raw_fd(), &reply.await, client, local) });
        };
        while socket.readable().await.is_ok() {
            match batch.serve(&*service, &later) {
                Ok(true) => yield_now().await,
                // Saying that it is drained saves the call that would find nothing.
                _ => {
                    _ = socket
                        .try_io::<()>(Interest::READABLE, || Err(io::ErrorKind::WouldBlock.into()))
                }
            }
        }
    });
    Ok(())
}

/// Serves a socket on a thread of its own until the process ends, for a service that answers at once.
///
/// A socket that epoll watches costs a callback for each packet, either way.
pub fn spawn_thread(socket: std::net::UdpSocket, service: impl Service + Send) -> io::Result<()> {
    socket.set_nonblocking(false)?;
    let (report, started) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || match Batch::new(&socket) {
        Err(error) => _ = report.send(error),
        Ok(mut batch) => {
            drop(report);
            loop {
                _ = batch.serve(&service, &|_, _, _| {});
            }
        }
    })?;
    started.recv().map_or(Ok(()), Err)
}

struct Batch {
    socket: RawFd,
    is_wildcard: bool,
    queries: Vec<[u8; MAX_QUERY_BYTES]>,
    replies: Vec<Vec<u8>>,
    received: MultiHeaders<SockaddrStorage>,
    sent: MultiHeaders<SockaddrStorage>,
}

impl Batch {
    fn new(socket: &std::net::UdpSocket) -> io::Result<Self> {
        let address = socket.local_addr()?.ip();
        match address {
            _ if !address.is_unspecified() => {}
            IpAddr::V4(_) => setsockopt(socket, sockopt::Ipv4PacketInfo, &true)?,
            IpAddr::V6(_) => setsockopt(socket, sockopt::Ipv6RecvPacketInfo, &true)?,
        }
        Ok(Self {
            socket: socket.as_raw_fd(),
            is_wildcard: address.is_unspecified(),
            queries: vec![[0; MAX_QUERY_BYTES]; BATCH],
            replies: vec![Vec::new(); BATCH],
            received: MultiHeaders::preallocate(BATCH, None),
            sent: MultiHeaders::preallocate(BATCH, None),
        })
    }

    /// Returns whether more queries may be waiting.
    fn serve(&mut self, service: &impl Service, later: Later<'_>) -> nix::Result<bool> {
        if self.is_wildcard {
            return (0..BATCH).try_for_each(|_| self.serve_one(service, later)).map(|()| true);
        }
        let mut slices =
            Vec::from_iter(self.queries.iter_mut().map(|query| [IoSliceMut::new(query)]));
        let messages =
            recvmmsg(self.socket, &mut self.received, &mut slices, MsgFlags::MSG_WAITFORONE, None)?;
        let messages = Vec::from_iter(messages.map(|message| (message.bytes, message.address)));
        let mut clients = Vec::with_capacity(messages.len());
        for (query, &(length, client)) in self.queries.iter().zip(&messages) {
            if answer(
                later,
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
                self.socket,
                &mut self.sent,
                &replies[done..],
                &clients[done..],
                [],
                MsgFlags::MSG_DONTWAIT,
            );
            // A reply that cannot be sent, as to port 0, must not take the others with it.
            done += sent.map_or(1, |sent| sent.count().max(1));
        }
        Ok(messages.len() == BATCH)
    }

    fn serve_one(&mut self, service: &impl Service, later: Later<'_>) -> nix::Result<()> {
        let (mut slices, mut control) =
            ([IoSliceMut::new(&mut self.queries[0])], nix::cmsg_space!(in6_pktinfo));
        let message = recvmsg(self.socket, &mut slices, Some(&mut control), MsgFlags::empty())?;
        let local = match message.cmsgs().ok().and_then(|mut all| all.next()) {
            Some(ControlMessageOwned::Ipv4PacketInfo(info)) => {
                Local::V4(in_pktinfo { ipi_ifindex: 0, ..info })
            }
            Some(ControlMessageOwned::Ipv6PacketInfo(info)) => Local::V6(info),
            _ => Local::Bound,
        };
        let (length, client) = (message.bytes, message.address);
        if answer(later, service, &self.queries[0][..length], client, local, &mut self.replies[0]) {
            send(self.socket, &self.replies[0], client, local);
        }
        Ok(())
    }
}

/// Returns whether `out` holds a reply that is yet to be sent.
fn answer(
    later: Later<'_>,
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
            later(reply, client, local);
            false
        }
    }
}

fn send(socket: RawFd, reply: &[u8], client: Option<SockaddrStorage>, local: Local) {
    let control = match &local {
        Local::Bound => None,
        Local::V4(info) => Some(ControlMessage::Ipv4PacketInfo(info)),
        Local::V6(info) => Some(ControlMessage::Ipv6PacketInfo(info)),
    };
    // UDP may lose a reply, and the client then asks again.
    _ = sendmsg(
        socket,
        &[IoSlice::new(reply)],
        control.as_slice(),
        MsgFlags::MSG_DONTWAIT,
        client.as_ref(),
    );
}
