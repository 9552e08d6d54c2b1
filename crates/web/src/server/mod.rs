//! Listening for clients, within limits on their connections.

mod ftp;
mod http1;
mod http3;
mod request;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use socket2::{Socket, Type};
use tokio::net::TcpListener;
use tokio::task::{spawn_local, yield_now};
use tokio::time::sleep_until;
use tokio_rustls::TlsAcceptor;

use self::request::Session;
pub use self::request::{Handler, Request, Response};
use crate::task::Task;
use crate::{Identity, Scheme, accept, listen, open_socket, quic};

/// Limits for each listener. At a limit, a new connection replaces the one that has been idle
/// longest: among all, or among those of a client that has too many.
const MAX_CONNECTIONS: usize = 512;
const MAX_PER_CLIENT: usize = 128;

/// A connection is closed this long after it was opened or made its last request.
const MAX_IDLE_TIME: Duration = Duration::from_secs(30);

/// A socket that serves one protocol on one address.
pub struct Listener {
    scheme: Scheme,
    address: SocketAddr,
    socket: Socket,
    identity: Option<Identity>,
    admits: Box<dyn Fn(IpAddr) -> bool + Send>,
}

impl Listener {
    /// Binds a socket. Port 0 means any free port. HTTPS and HTTP/3 need a certificate.
    pub fn bind(
        scheme: Scheme,
        address: SocketAddr,
        identity: Option<&Identity>,
    ) -> io::Result<Self> {
        let socket = match scheme {
            _ if scheme.has_tls() && identity.is_none() => {
                return Err(io::ErrorKind::InvalidInput.into());
            }
            Scheme::Dns => return Err(io::ErrorKind::Unsupported.into()),
            Scheme::H3 => {
                let socket = open_socket(address, Type::DGRAM)?;
                socket.bind(&address.into())?;
                socket
            }
            _ => listen(address)?.into(),
        };
        let address = socket.local_addr()?.as_socket().unwrap_or(address);
        Ok(Self {
            scheme,
            address,
            socket,
            identity: identity.filter(|_| scheme.has_tls()).cloned(),
            admits: Box::new(|_| true),
        })
    }

    /// Makes the listener close a new TCP connection at once unless `admits` accepts its address.
    pub fn guarded(self, admits: impl Fn(IpAddr) -> bool + Send + 'static) -> Self {
        Self { admits: Box::new(admits), ..self }
    }

    /// The port that was bound.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// The scheme, and the address and port that were bound.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme.name(), self.address)
    }

    /// Serves until the runtime ends.
    pub fn spawn(self, handler: Handler) -> io::Result<()> {
        let mut connections = Connections { handler, open: Vec::new() };
        if let (Scheme::H3, Some(identity)) = (self.scheme, &self.identity) {
            let endpoint =
                http3::endpoint(self.socket.into(), identity.config(quic::ALPN), MAX_CONNECTIONS)?;
            spawn_local(async move {
                while let Some(incoming) = endpoint.accept().await {
                    // Forged sources must not push real clients out (RFC 9000 §8.1.2).
                    if connections.is_crowded() && !incoming.remote_address_validated() {
                        _ = incoming.retry();
                    } else {
                        connections.add(incoming.remote_address(), |it| http3::serve(incoming, it));
                    }
                }
            });
            return Ok(());
        }
        let (scheme, listener) = (self.scheme, TcpListener::from_std(self.socket.into())?);
        let tls = self.identity.map(|it| TlsAcceptor::from(it.config(b"http/1.1")));
        spawn_local(async move {
            loop {
                let ((stream, client), tls) = (accept(&listener).await, tls.clone());
                if !(self.admits)(client.ip()) {
                    continue;
                }
                connections.add(client, |session| async move {
                    stream.set_nodelay(true)?;
                    match (scheme, tls) {
                        (Scheme::Ftp, _) => ftp::serve(stream, session).await,
                        (_, Some(tls)) => http1::serve(tls.accept(stream).await?, session).await,
                        (_, None) => http1::serve(stream, session).await,
                    }
                });
                // Yielding lets this client's request be read before newer clients can push it out.
                yield_now().await;
            }
        });
        Ok(())
    }
}

struct Connections {
    handler: Handler,
    open: Vec<(Rc<Session>, Task)>,
}

impl Connections {
    fn is_crowded(&mut self) -> bool {
        self.open.retain(|connection| !connection.1.is_finished());
        self.open.len() >= MAX_CONNECTIONS / 2
    }

    fn add<F: Future + 'static>(
        &mut self,
        client: SocketAddr,
        serve: impl FnOnce(Rc<Session>) -> F,
    ) {
        let (client, last_request) = (client.ip().to_canonical(), Instant::now().into());
        let is_full = self.is_crowded() && self.open.len() >= MAX_CONNECTIONS;
        let is_other = |at: usize| self.open[at].0.client != client;
        let client_has_too_many =
            (0..self.open.len()).filter(|&at| !is_other(at)).count() >= MAX_PER_CLIENT;
        let closable = (0..self.open.len())
            .filter(|&at| if client_has_too_many { !is_other(at) } else { is_full });
        if let Some(longest_idle) = closable.min_by_key(|&at| self.open[at].0.last_request.get()) {
            self.open.swap_remove(longest_idle);
        }
        let session = Rc::new(Session { handler: self.handler.clone(), client, last_request });
        let (serving, watched) = (serve(session.clone()), session.clone());
        let silence = async move {
            while watched.last_request.get().elapsed() < MAX_IDLE_TIME {
                sleep_until((watched.last_request.get() + MAX_IDLE_TIME).into()).await;
            }
        };
        let task = Task::spawn(async {
            tokio::select! { _ = serving => {}, () = silence => {} }
        });
        self.open.push((session, task));
    }
}
