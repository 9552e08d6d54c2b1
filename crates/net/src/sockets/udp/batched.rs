//! Reading and answering many datagrams with one system call each way, on Linux.

use std::io::{IoSlice, IoSliceMut};
use std::net::UdpSocket;
use std::os::fd::{AsRawFd, RawFd};

use nix::sys::socket::{MsgFlags, MultiHeaders, SockaddrStorage, recvmmsg, sendmmsg};

use super::plain::{Client, Defer, MAX_QUERY_BYTES, QUERIES_PER_TURN};
use crate::sockets::service::Service;

pub struct BatchReader {
    socket: RawFd,
    queries: Vec<[u8; MAX_QUERY_BYTES]>,
    responses: Vec<Vec<u8>>,
    received: MultiHeaders<SockaddrStorage>,
    sent: MultiHeaders<SockaddrStorage>,
}

impl BatchReader {
    pub fn new(socket: &UdpSocket) -> Self {
        Self {
            socket: socket.as_raw_fd(),
            queries: vec![[0; MAX_QUERY_BYTES]; QUERIES_PER_TURN],
            responses: vec![Vec::new(); QUERIES_PER_TURN],
            received: MultiHeaders::preallocate(QUERIES_PER_TURN, None),
            sent: MultiHeaders::preallocate(QUERIES_PER_TURN, None),
        }
    }

    /// Answers one batch, and returns whether more queries may be waiting.
    pub fn serve(&mut self, service: &impl Service, defer: Defer<'_>) -> nix::Result<bool> {
        let mut buffers = Vec::from_iter(self.queries.iter_mut().map(|it| [IoSliceMut::new(it)]));
        let flags = MsgFlags::MSG_WAITFORONE;
        let messages = recvmmsg(self.socket, &mut self.received, &mut buffers, flags, None)?;
        let messages = Vec::from_iter(messages.map(|message| (message.bytes, message.address)));
        let mut clients = Vec::with_capacity(messages.len());
        for (query, &(length, address)) in self.queries.iter().zip(&messages) {
            let out = &mut self.responses[clients.len()];
            if (Client { address, source: None }).answer(&query[..length], service, defer, out) {
                clients.push(address);
            }
        }
        self.send(&clients);
        Ok(messages.len() == QUERIES_PER_TURN)
    }

    fn send(&mut self, clients: &[Option<SockaddrStorage>]) {
        let responses = self.responses[..clients.len()].iter().map(|it| [IoSlice::new(it)]);
        let (responses, mut done) = (Vec::from_iter(responses), 0);
        while done < responses.len() {
            let (rest, to, flags) = (&responses[done..], &clients[done..], MsgFlags::MSG_DONTWAIT);
            let sent = sendmmsg(self.socket, &mut self.sent, rest, to, [], flags);
            // A response that cannot be sent, such as one to port 0, must not stop the others.
            done += sent.map_or(1, |sent| sent.count().max(1));
        }
    }
}
