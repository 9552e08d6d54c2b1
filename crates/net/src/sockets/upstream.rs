//! The real world of a resolver: sockets to servers, the clock and randomness.

use std::cell::RefCell;
use std::collections::HashMap;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::{Rc, Weak};
use std::time::{Duration, Instant, SystemTime};

use dnsgauge_web::{Client, Got, Roots, Url};
use dnsgauge_wire::Transport;
use socket2::Type;
use tokio::io::{AsyncReadExt, AsyncWriteExt, Interest};
use tokio::net::{TcpSocket, TcpStream, UdpSocket};
use tokio::sync::Semaphore;

use super::shortage::ShortageLog;
use super::tcp::framed;
use super::{fill_random, open};
use crate::resolver::Outside;

/// Connections in use to one server. Servers allow few (RFC 7766 §6.2.2).
const MAX_PER_SERVER: usize = 32;

/// Connections that are kept for the next fallback, to all servers together.
const MAX_IDLE: usize = 128;
const MAX_IDLE_TIME: Duration = Duration::from_secs(30);

/// Datagrams that are not the reply, before the wait is given up.
const MAX_STRAYS: usize = 256;

/// Sockets to servers.
pub struct Upstream {
    sources: Vec<IpAddr>,
    /// The clock is read once, so that setting it cannot revive what has expired.
    started: (Instant, Duration),
    buffer: RefCell<Vec<u8>>,
    /// The oldest first.
    idle: RefCell<Vec<(SocketAddr, Instant, TcpStream)>>,
    turns: RefCell<HashMap<SocketAddr, Weak<Semaphore>>>,
    web: Client,
    pub(super) shortages: ShortageLog,
}

impl Upstream {
    /// Queries leave from the first of `sources` that has the server's family, or from any address.
    /// `warn` gets a sentence for the operator when sockets run out.
    pub fn new(sources: Vec<IpAddr>, roots: &Roots, warn: fn(&str)) -> Self {
        // The first randomness takes 50 ms to gather, which no query should wait for.
        fill_random(&mut [0]);
        Self {
            web: Client::new(roots, sources.clone()),
            sources,
            started: (Instant::now(), SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default()),
            buffer: vec![0; u16::MAX.into()].into(),
            idle: RefCell::default(),
            turns: RefCell::default(),
            shortages: ShortageLog::new(warn),
        }
    }

    fn source(&self, server: SocketAddr) -> Option<SocketAddr> {
        self.sources.iter().find(|it| it.is_ipv4() == server.is_ipv4()).map(|&it| (it, 0).into())
    }

    /// Linux draws the port of each new socket at random.
    async fn over_udp<T>(
        &self,
        server: SocketAddr,
        query: &[u8],
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        let socket = open(server, Type::DGRAM)?;
        if let Some(source) = self.source(server) {
            socket.bind(&source.into())?;
        }
        socket.connect(&server.into())?;
        socket.send(query)?;
        let socket = UdpSocket::from_std(socket.into())?;
        for _ in 0..MAX_STRAYS {
            // ICMP says at once that nothing listens there.
            if socket.ready(Interest::READABLE | Interest::ERROR).await?.is_error() {
                return Err(io::ErrorKind::ConnectionRefused.into());
            }
            let mut buffer = self.buffer.borrow_mut();
            if let Some(reply) =
                socket.try_recv(&mut buffer).ok().and_then(|length| accept(&buffer[..length]))
            {
                return Ok(reply);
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
        let turns = self.turns(server);
        let _turn = turns.acquire().await;
        // The server may have closed a kept connection, which only using it shows.
        let mut kept = self.take_idle(server);
        loop {
            let is_new = kept.is_none();
            let mut stream = match kept.take() {
                Some(stream) => stream,
                None => self.connect(server).await?,
            };
            match ask(&mut stream, query).await.map(|reply| accept(&reply)) {
                Ok(Some(reply)) => {
                    let mut idle = self.idle.borrow_mut();
                    let surplus = (idle.len() + 1).saturating_sub(MAX_IDLE);
                    idle.drain(..surplus);
                    idle.push((server, Instant::now(), stream));
                    return Ok(reply);
                }
                failed if is_new => {
                    return Err(failed.err().unwrap_or(io::ErrorKind::InvalidData.into()));
                }
                _ => {}
            }
        }
    }

    async fn connect(&self, server: SocketAddr) -> io::Result<TcpStream> {
        let socket = if server.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
        if let Some(source) = self.source(server) {
            socket.bind(source)?;
        }
        socket.set_nodelay(true)?;
        socket.connect(server).await
    }

    fn take_idle(&self, server: SocketAddr) -> Option<TcpStream> {
        let mut idle = self.idle.borrow_mut();
        let stale = idle.partition_point(|kept| kept.1.elapsed() > MAX_IDLE_TIME);
        idle.drain(..stale);
        let at = idle.iter().rposition(|kept| kept.0 == server)?;
        Some(idle.remove(at).2)
    }

    fn turns(&self, server: SocketAddr) -> Rc<Semaphore> {
        let mut all = self.turns.borrow_mut();
        all.get(&server).and_then(Weak::upgrade).unwrap_or_else(|| {
            let turns = Rc::new(Semaphore::new(MAX_PER_SERVER));
            all.retain(|_, turns| turns.strong_count() > 0);
            all.insert(server, Rc::downgrade(&turns));
            turns
        })
    }
}

async fn ask(stream: &mut TcpStream, query: &[u8]) -> io::Result<Vec<u8>> {
    stream.write_all(&framed(query)).await?;
    let mut reply = vec![0; stream.read_u16().await?.into()];
    stream.read_exact(&mut reply).await?;
    Ok(reply)
}

impl Outside for Upstream {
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
    ) -> io::Result<Got> {
        let got = self.web.get(url, address, limit, timeout).await;
        got.map_err(|error| self.shortages.check(error))
    }

    async fn exchange<T>(
        &self,
        server: SocketAddr,
        transport: Transport,
        query: &[u8],
        timeout: Duration,
        accept: impl Fn(&[u8]) -> Option<T>,
    ) -> io::Result<T> {
        // Linux would take the first for this machine.
        if server.ip().is_unspecified() || server.ip().is_multicast() {
            return Err(io::ErrorKind::InvalidInput.into());
        }
        let reply = match transport {
            Transport::Udp => {
                tokio::time::timeout(timeout, self.over_udp(server, query, accept)).await?
            }
            // Boxed, to keep the far more common UDP future small.
            Transport::Tcp => {
                tokio::time::timeout(timeout, Box::pin(self.over_tcp(server, query, accept)))
                    .await?
            }
        };
        reply.map_err(|error| self.shortages.check(error))
    }
}
