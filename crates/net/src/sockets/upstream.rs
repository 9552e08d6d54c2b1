//! The resolver's runtime in production: sockets to servers, the system's clock and its randomness.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant, SystemTime};

use dnsgauge_web::{Client, Download, IdleConnections, Roots, Url, connect, open_socket};
use dnsgauge_wire::Transport;
use dnsgauge_wire::tcp::frame;
use socket2::Type;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpStream, UdpSocket};
use tokio::sync::Semaphore;

use super::random::fill_random;
use super::shortage::ShortageLog;
use crate::resolver::Runtime;

/// The most connections in use to one server, since servers allow few (RFC 7766 §6.2.2).
const MAX_PER_SERVER: usize = 32;

/// Limits on the connections that are kept for the next TCP fallback, to all servers together.
const MAX_IDLE: usize = 128;
const MAX_IDLE_TIME: Duration = Duration::from_secs(30);

/// After this many datagrams that are not the response, the wait is given up.
const MAX_STRAY_DATAGRAMS: usize = 256;

/// Sockets to servers.
pub struct Upstream {
    sources: Vec<IpAddr>,
    /// The system's time is read only once, so that setting it back cannot revive expired data.
    started: (Instant, Duration),
    buffer: RefCell<Vec<u8>>,
    idle: IdleConnections<SocketAddr, TcpStream>,
    /// Limits the connections in use to each server.
    semaphores: RefCell<HashMap<SocketAddr, Weak<Semaphore>>>,
    web: Client,
    pub(super) shortages: ShortageLog,
}

impl Upstream {
    /// Queries leave from the first of `sources` that has the server's family, or from any address.
    /// `warn` gets a sentence for the operator when sockets run out.
    pub fn new(sources: Vec<IpAddr>, roots: &Roots, warn: fn(&str)) -> Self {
        // Seeding the random generator takes 50 ms, which no query should wait for.
        fill_random(&mut [0]);
        Self {
            web: Client::new(roots, sources.clone()),
            sources,
            started: (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            buffer: vec![0; u16::MAX.into()].into(),
            idle: IdleConnections::new(MAX_IDLE, MAX_IDLE_TIME),
            semaphores: RefCell::default(),
            shortages: ShortageLog::new(warn),
        }
    }

    fn source(&self, server: SocketAddr) -> Option<IpAddr> {
        self.sources.iter().copied().find(|it| it.is_ipv4() == server.is_ipv4())
    }

    /// Each query has a new socket, whose port the system chooses at random (RFC 5452 §9.2).
    async fn over_udp<T>(
        &self,
        server: SocketAddr,
        query: &[u8],
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        let socket = open_socket(server, Type::DGRAM)?;
        if let Some(source) = self.source(server) {
            socket.bind(&SocketAddr::new(source, 0).into())?;
        }
        socket.connect(&server.into())?;
        socket.send(query)?;
        let socket = UdpSocket::from_std(socket.into())?;
        for _ in 0..MAX_STRAY_DATAGRAMS {
            // An ICMP error tells us at once that nothing listens there.
            if socket.ready(Interest::READABLE | Interest::ERROR).await?.is_error() {
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            let mut buffer = self.buffer.borrow_mut();
            match socket.try_recv(&mut buffer).map(|length| accept(&buffer[..length])) {
                Ok(Some(response)) => return Ok(response),
                // With kqueue, the ICMP error shows only here.
                Err(error) if error.kind() == io::ErrorKind::ConnectionRefused => {
                    return Err(error);
                }
                _ => {}
            }
        }
        Err(io::ErrorKind::InvalidData.into())
    }

    async fn over_tcp<T>(
        &self,
        server: SocketAddr,
        query: &[u8],
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        let semaphore = self.semaphore(server);
        let _permit = semaphore.acquire().await;
        let mut kept = self.idle.take(&server);
        loop {
            let is_new = kept.is_none();
            let mut stream = match kept.take() {
                Some(stream) => stream,
                None => connect(self.source(server), server).await?,
            };
            match ask(&mut stream, query).await.map(|response| accept(&response)) {
                Ok(Some(response)) => {
                    self.idle.keep(server, stream);
                    return Ok(response);
                }
                failed if is_new => {
                    return Err(failed.err().unwrap_or(io::ErrorKind::InvalidData.into()));
                }
                _ => {}
            }
        }
    }

    fn semaphore(&self, server: SocketAddr) -> Rc<Semaphore> {
        let mut all = self.semaphores.borrow_mut();
        all.get(&server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let semaphores = Rc::new(Semaphore::new(MAX_PER_SERVER));
            all.retain(|_, semaphores| semaphores.strong_count() > 0);
            all.insert(server, Rc::downgrade(&semaphores));
            semaphores
        })
    }
}

async fn ask(stream: &mut TcpStream, query: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(&frame(query)).await?;
    let mut response = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut response).await?;
    Ok(response)
}

impl Runtime for Upstream {
    fn now(&self) -> Duration {
        self.started.1 + self.started.0.elapsed()
    }

    fn fill_random(&self, bytes: &mut [u8]) {
        fill_random(bytes);
    }

    async fn fetch(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
        timeout: Duration,
    ) -> io::Result<Download> {
        let result = self.web.get(url, address, limit, timeout).await;
        result.map_err(|error| self.shortages.check(error))
    }

    async fn exchange<T>(
        &self,
        server: SocketAddr,
        transport: Transport,
        query: &[u8],
        timeout: Duration,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        // The system would send a query for the unspecified address to this machine.
        if server.ip().is_unspecified() || server.ip().is_multicast() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let response = match transport {
            Transport::Udp => {
                tokio::time::timeout(timeout, self.over_udp(server, query, accept)).await?
            }
            // Boxed, to keep the far more common UDP future small.
            Transport::Tcp => {
                tokio::time::timeout(timeout, Box::pin(self.over_tcp(server, query, accept)))
                    .await?
            }
        };
        response.map_err(|error| self.shortages.check(error))
    }
}
