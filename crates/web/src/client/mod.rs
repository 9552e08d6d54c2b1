//! Fetching one file from one address.

mod ftp;
mod http1;
mod http3;

use std::cell::RefCell;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use http::header::{ACCEPT_ENCODING, CONTENT_LENGTH, LOCATION, USER_AGENT};
use rustls::ClientConfig;
use tokio::net::{TcpSocket, TcpStream};
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

use crate::{Host, Roots, Scheme, Url, quic};

/// Connections that are kept for the next file, to all servers together.
const MAX_IDLE: usize = 64;
const MAX_IDLE_TIME: Duration = Duration::from_secs(25);

const MAX_HEADER_BYTES: usize = 32 << 10;

/// What a server answered.
#[derive(Debug, Eq, PartialEq)]
pub enum Got {
    /// The file.
    File(Vec<u8>),
    /// It is there.
    Moved(Url),
    /// An error.
    Nothing,
}

/// Connections are shared only where the same certificate would be asked for.
type Origin = (Scheme, Host, SocketAddr);

enum Connection {
    Http1(http1::Connection),
    Http3(http3::Connection),
    Ftp(ftp::Connection),
}

/// Connections to servers.
pub struct Client {
    sources: Vec<IpAddr>,
    /// For TCP and for QUIC. None if nothing is trusted.
    tls: Option<[Arc<ClientConfig>; 2]>,
    /// The oldest first.
    idle: RefCell<Vec<(Origin, Instant, Connection)>>,
}

impl Client {
    /// Connections leave from the first of `sources` that has the server's family, or from any address.
    pub fn new(roots: &Roots, sources: Vec<IpAddr>) -> Self {
        let for_protocols = |config: ClientConfig| {
            [b"http/1.1", quic::ALPN].map(|protocol| {
                let mut config = config.clone();
                config.alpn_protocols = vec![protocol.into()];
                config.into()
            })
        };
        Self { sources, tls: roots.config().map(for_protocols), idle: RefCell::default() }
    }

    /// Connects to `address` and to no other. A file over `limit` bytes is `FileTooLarge`.
    ///
    /// A connection gets half of the time, which leaves some for a caller's next address.
    pub async fn get(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
        time: Duration,
    ) -> io::Result<Got> {
        let origin = (url.scheme, url.host.clone(), SocketAddr::new(address, url.port));
        let get = async {
            // The server may have closed a kept connection, which only using it shows.
            if let Some(mut kept) = self.take_idle(&origin) {
                match kept.get(url, limit).await {
                    Ok(got) => return Ok((kept, got)),
                    Err(error) if error.kind() == io::ErrorKind::FileTooLarge => return Err(error),
                    Err(_) => {}
                }
            }
            let mut new = timeout(time / 2, self.connect(&origin)).await??;
            new.get(url, limit).await.map(|got| (new, got))
        };
        let (connection, got) = timeout(time, get).await??;
        // After anything else, a body may be under way.
        if matches!(got, Got::File(_)) {
            let mut idle = self.idle.borrow_mut();
            let surplus = (idle.len() + 1).saturating_sub(MAX_IDLE);
            idle.drain(..surplus);
            idle.push((origin, Instant::now(), connection));
        }
        Ok(got)
    }

    fn take_idle(&self, origin: &Origin) -> Option<Connection> {
        let mut idle = self.idle.borrow_mut();
        idle.retain(|kept| kept.1.elapsed() < MAX_IDLE_TIME);
        let at = idle.iter().rposition(|kept| kept.0 == *origin)?;
        Some(idle.remove(at).2)
    }

    async fn connect(&self, &(scheme, ref host, server): &Origin) -> io::Result<Connection> {
        let source = self.sources.iter().copied().find(|it| it.is_ipv4() == server.is_ipv4());
        let tls = || self.tls.clone().ok_or(io::ErrorKind::PermissionDenied);
        Ok(match scheme {
            Scheme::Http => Connection::Http1(http1::open(connect(source, server).await?).await?),
            Scheme::Https => {
                let ([config, _], name) = (tls()?, host.to_string().try_into());
                let (name, stream) =
                    (name.map_err(io::Error::other)?, connect(source, server).await?);
                let stream = TlsConnector::from(config).connect(name, stream).await?;
                Connection::Http1(http1::open(stream).await?)
            }
            Scheme::H3 => {
                let [_, config] = tls()?;
                Connection::Http3(http3::open(config, &host.to_string(), source, server).await?)
            }
            Scheme::Ftp => Connection::Ftp(ftp::open(connect(source, server).await?).await?),
            Scheme::Dns => return Err(io::ErrorKind::Unsupported.into()),
        })
    }
}

impl Connection {
    async fn get(&mut self, url: &Url, limit: usize) -> io::Result<Got> {
        match self {
            Self::Http1(connection) => connection.get(url, limit).await,
            Self::Http3(connection) => connection.get(url, limit).await,
            Self::Ftp(connection) => connection.get(url, limit).await,
        }
    }
}

async fn connect(source: Option<IpAddr>, server: SocketAddr) -> io::Result<TcpStream> {
    let socket = if server.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    if let Some(source) = source {
        socket.bind((source, 0).into())?;
    }
    socket.set_nodelay(true)?;
    socket.connect(server).await
}

fn request(target: String) -> http::request::Builder {
    http::Request::get(target).header(USER_AGENT, "dnsgauge").header(ACCEPT_ENCODING, "identity")
}

/// What the head of a response settles. None if the file follows.
fn settled<B>(url: &Url, response: &http::Response<B>, limit: usize) -> io::Result<Option<Got>> {
    let header = |name| response.headers().get(name)?.to_str().ok();
    let length = header(CONTENT_LENGTH).and_then(|it| it.parse::<u64>().ok());
    Ok(match response.status().as_u16() {
        200 if length > Some(limit as u64) => return Err(io::ErrorKind::FileTooLarge.into()),
        200 => None,
        301..=303 | 307 | 308 => {
            Some(header(LOCATION).and_then(|it| url.join(it)).map_or(Got::Nothing, Got::Moved))
        }
        _ => Some(Got::Nothing),
    })
}

fn append(file: &mut Vec<u8>, part: &[u8], limit: usize) -> io::Result<()> {
    if file.len() + part.len() > limit {
        return Err(io::ErrorKind::FileTooLarge.into());
    }
    file.extend_from_slice(part);
    Ok(())
}
