//! Reading and answering one datagram at a time.

use std::io::{IoSlice, IoSliceMut};
use std::net::{IpAddr, UdpSocket};
use std::os::fd::{AsRawFd, RawFd};

use dnsgauge_wire::Transport;
use nix::sys::socket::{MsgFlags, SockaddrStorage, recvmsg, sendmsg};

use super::source_address::SourceAddress;
use crate::sockets::service::{Outcome, Pending, Service};

/// The number of queries that are answered before other tasks get a turn.
pub const QUERIES_PER_TURN: usize = 32;

/// A longer query is cut short, and gets FORMERR.
pub const MAX_QUERY_BYTES: usize = 1500;

/// Takes a response that is not ready yet, and sends it when it is.
pub type Defer<'a> = &'a dyn Fn(Pending, Client);

/// Where a response goes, and where it must come from.
#[derive(Clone, Copy)]
pub struct Client {
    pub address: Option<SockaddrStorage>,
    /// This is `None` if the socket is bound to one address.
    pub source: Option<SourceAddress>,
}

impl Client {
    /// Returns whether `out` holds a response that the caller must send.
    pub fn answer(
        self,
        query: &[u8],
        service: &impl Service,
        defer: Defer<'_>,
        out: &mut Vec<u8>,
    ) -> bool {
        match self.ip().map(|address| service.answer(query, address, Transport::Udp, out)) {
            None | Some(Outcome::Dropped) => false,
            Some(Outcome::Ready) => true,
            Some(Outcome::Later(response)) => {
                defer(response, self);
                false
            }
        }
    }

    /// Errors are ignored: UDP may lose a response anyway, and the client then asks again.
    pub fn send(self, socket: RawFd, response: &[u8]) {
        let control = self.source.as_ref().map(SourceAddress::control_message);
        let (data, flags) = ([IoSlice::new(response)], MsgFlags::MSG_DONTWAIT);
        _ = sendmsg(socket, &data, control.as_slice(), flags, self.address.as_ref());
    }

    fn ip(self) -> Option<IpAddr> {
        let address = self.address?;
        let v4 = address.as_sockaddr_in().map(|v4| v4.ip().into());
        v4.or(address.as_sockaddr_in6().map(|v6| v6.ip().into()))
    }
}

pub struct PlainReader {
    socket: RawFd,
    query: Vec<u8>,
    response: Vec<u8>,
}

impl PlainReader {
    pub fn new(socket: &UdpSocket) -> Self {
        Self { socket: socket.as_raw_fd(), query: vec![0; MAX_QUERY_BYTES], response: Vec::new() }
    }

    /// Answers some queries. It ends with an error when a non-blocking socket has no more.
    pub fn serve(&mut self, service: &impl Service, defer: Defer<'_>) -> nix::Result<bool> {
        (0..QUERIES_PER_TURN).try_for_each(|_| self.serve_one(service, defer)).map(|()| true)
    }

    fn serve_one(&mut self, service: &impl Service, defer: Defer<'_>) -> nix::Result<()> {
        let mut buffers = [IoSliceMut::new(&mut self.query)];
        let mut control = nix::cmsg_space!(nix::libc::in6_pktinfo);
        let message = recvmsg(self.socket, &mut buffers, Some(&mut control), MsgFlags::empty())?;
        let source = message.cmsgs().ok().and_then(|mut all| all.find_map(SourceAddress::of_query));
        let (length, client) = (message.bytes, Client { address: message.address, source });
        if client.answer(&self.query[..length], service, defer, &mut self.response) {
            client.send(self.socket, &self.response);
        }
        Ok(())
    }
}
