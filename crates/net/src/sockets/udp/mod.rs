//! Serving queries over UDP.
//!
//! `plain` reads one datagram at a time, and works on every system. On Linux, `batched` reads many
//! with one system call.

#[cfg(target_os = "linux")]
mod batched;
mod plain;
mod source_address;

use std::io;
use std::os::fd::AsRawFd;
use std::rc::Rc;

use tokio::io::Interest;
use tokio::net::UdpSocket;
use tokio::task::{spawn_local, yield_now};

use self::plain::{Client, Defer, PlainReader};
use super::service::{Pending, Service};

/// Serves a socket on the runtime's thread, for a service whose responses may come later.
pub fn spawn(socket: std::net::UdpSocket, service: Rc<impl Service>) -> io::Result<()> {
    let mut reader = Reader::new(&socket)?;
    let socket = Rc::new(UdpSocket::from_std(socket)?);
    spawn_local(async move {
        let defer = |response: Pending, client: Client| {
            let socket = socket.clone();
            spawn_local(async move { client.send(socket.as_raw_fd(), &response.await) });
        };
        while socket.readable().await.is_ok() {
            if reader.serve(&*service, &defer) == Ok(true) {
                yield_now().await;
            } else {
                // Telling Tokio that the socket is drained saves a read that would find nothing.
                let drained = || Err(io::ErrorKind::WouldBlock.into());
                _ = socket.try_io::<()>(Interest::READABLE, drained);
            }
        }
    });
    Ok(())
}

/// Serves a socket on its own thread until the process ends, for a service that answers at once.
///
/// A blocking socket is faster, as one that epoll watches costs a callback for every packet.
pub fn spawn_thread(socket: std::net::UdpSocket, service: impl Service + Send) -> io::Result<()> {
    socket.set_nonblocking(false)?;
    let (report, started) = std::sync::mpsc::channel();
    std::thread::Builder::new().spawn(move || match Reader::new(&socket) {
        Err(error) => _ = report.send(error),
        Ok(mut reader) => {
            drop(report);
            loop {
                _ = reader.serve(&service, &|_, _| {});
            }
        }
    })?;
    started.recv().map_or(Ok(()), Err)
}

enum Reader {
    Plain(PlainReader),
    #[cfg(target_os = "linux")]
    Batched(batched::BatchReader),
}

impl Reader {
    fn new(socket: &std::net::UdpSocket) -> io::Result<Self> {
        // On a wildcard address each response needs its own source, which a batch cannot carry.
        if socket.local_addr()?.ip().is_unspecified() {
            source_address::request_destinations(socket)?;
        } else {
            #[cfg(target_os = "linux")]
            return Ok(Self::Batched(batched::BatchReader::new(socket)));
        }
        Ok(Self::Plain(PlainReader::new(socket)))
    }

    /// Answers some queries, and returns whether more may be waiting.
    fn serve(&mut self, service: &impl Service, defer: Defer<'_>) -> nix::Result<bool> {
        match self {
            Self::Plain(reader) => reader.serve(service, defer),
            #[cfg(target_os = "linux")]
            Self::Batched(reader) => reader.serve(service, defer),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::cell::RefCell;
    use std::net::{IpAddr, UdpSocket};
    use std::time::Duration;

    use dnsgauge_wire::Transport;
    use futures_util::FutureExt;

    use super::*;
    use crate::sockets::service::Outcome;

    /// Echoes a message. Its first byte decides whether it does so at once, later or never.
    struct Echo;

    impl Service for Echo {
        fn spawn_udp(self: &Rc<Self>, _: UdpSocket) -> io::Result<()> {
            unreachable!()
        }

        fn answer(&self, query: &[u8], client: IpAddr, _: Transport, out: &mut Vec<u8>) -> Outcome {
            assert!(client.is_loopback());
            *out = query.to_vec();
            match query[0] % 3 {
                0 => Outcome::Ready,
                1 => Outcome::Later(Box::pin(std::future::ready(query.to_vec()))),
                _ => Outcome::Dropped,
            }
        }
    }

    /// Sends more queries than fit one batch, and checks each response.
    fn check(reader: impl FnOnce(&UdpSocket) -> Reader) {
        let [server, client] = [(); 2].map(|()| UdpSocket::bind("127.0.0.1:0").unwrap());
        let mut reader = reader(&server);
        server.set_read_timeout(Some(Duration::from_millis(20))).unwrap();
        client.set_read_timeout(Some(Duration::from_secs(10))).unwrap();
        client.connect(server.local_addr().unwrap()).unwrap();
        (0..60).for_each(|number| _ = client.send(&[number; 20]).unwrap());
        let deferred = RefCell::new(Vec::new());
        let defer = |response, client| deferred.borrow_mut().push((response, client));
        (0..500).take_while(|_| deferred.borrow().len() < 20).for_each(|_| {
            _ = reader.serve(&Echo, &defer);
        });
        for (response, client) in deferred.take() {
            client.send(server.as_raw_fd(), &response.now_or_never().unwrap());
        }
        for number in (0..60).step_by(3).chain((1..60).step_by(3)) {
            let mut buffer = [0; 100];
            let length = client.recv(&mut buffer).unwrap();
            assert_eq!(buffer[..length], [number; 20]);
        }
    }

    #[test]
    fn this_systems_reader_answers_every_query() {
        check(|socket| Reader::new(socket).unwrap());
    }

    #[test]
    fn the_portable_reader_answers_every_query() {
        check(|socket| Reader::Plain(PlainReader::new(socket)));
    }

    #[test]
    fn a_response_is_sent_with_the_source_that_its_query_named() {
        check(|socket| {
            source_address::request_destinations(socket).unwrap();
            Reader::Plain(PlainReader::new(socket))
        });
    }
}
