//! Fetching one file from one address.

mod ftp;
mod http1;
mod http3;
mod transfer;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rustls::ClientConfig;
use tokio::time::timeout;
use tokio_rustls::TlsConnector;

pub use self::transfer::Download;
use crate::{Host, IdleConnections, Roots, Scheme, Url, connect, quic};

/// Limits on the connections that are kept for the next file, to all servers together.
const MAX_IDLE: usize = 64;
const MAX_IDLE_TIME: Duration = Duration::from_secs(25);

/// Requests share a connection only if they would expect the same certificate.
type Origin = (Scheme, Host, SocketAddr);

enum Connection {
    Http1(http1::Connection),
    Http3(http3::Connection),
    Ftp(ftp::Connection),
}

/// Fetches files, and keeps connections open for later ones.
pub struct Client {
    sources: Vec<IpAddr>,
    /// The TLS settings for TCP and for QUIC. There are none if no certificate is trusted.
    tls: Option<[Arc<ClientConfig>; 2]>,
    idle: IdleConnections<Origin, Connection>,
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
        Self {
            sources,
            tls: roots.config().map(for_protocols),
            idle: IdleConnections::new(MAX_IDLE, MAX_IDLE_TIME),
        }
    }

    /// Fetches `url` from `address` and from no other. A file of over `limit` bytes gives an error
    /// of the kind `FileTooLarge`.
    ///
    /// Connecting may take only half of `time`, so that the caller can still try another address.
    pub async fn get(
        &self,
        url: &Url,
        address: IpAddr,
        limit: usize,
        time: Duration,
    ) -> io::Result<Download> {
        let origin = (url.scheme, url.host.clone(), SocketAddr::new(address, url.port));
        let get = async {
            if let Some(mut kept) = self.idle.take(&origin) {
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
        // After any other result, the server may still be sending a body.
        if matches!(got, Download::File(_)) {
            self.idle.keep(origin, connection);
        }
        Ok(got)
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
    async fn get(&mut self, url: &Url, limit: usize) -> io::Result<Download> {
        match self {
            Self::Http1(connection) => connection.get(url, limit).await,
            Self::Http3(connection) => connection.get(url, limit).await,
            Self::Ftp(connection) => connection.get(url, limit).await,
        }
    }
}
