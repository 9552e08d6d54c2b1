//! Serving what a function answers.

mod ftp;
mod http1;
mod http3;

use std::cell::Cell;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::rc::Rc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use http::header::{ALLOW, CACHE_CONTROL, CONTENT_LENGTH, CONTENT_TYPE, HOST, HeaderName};
use http::{HeaderValue, Method, StatusCode};
use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpStream};
use tokio::task::{spawn_local, yield_now};
use tokio::time::{sleep, sleep_until};
use tokio_rustls::TlsAcceptor;

use crate::task::Task;
use crate::{Identity, Scheme, quic};

/// For each listener. A new one closes the quietest, or its client's own if that has too many.
const MAX_CONNECTIONS: usize = 512;
const MAX_PER_CLIENT: usize = 128;

/// A connection is closed this long after it was opened or last made a request.
const MAX_QUIET: Duration = Duration::from_secs(30);

const MAX_HEADER_BYTES: usize = 16 << 10;

/// A GET, or its like in FTP.
pub struct Request<'a> {
    /// Who asks.
    pub client: IpAddr,
    /// The host that it names, without a port. It is empty in FTP.
    pub host: &'a str,
    /// As it was sent.
    pub path: &'a str,
    /// What follows the question mark.
    pub query: &'a str,
}

/// What a request gets.
pub struct Response {
    /// Its status in HTTP.
    pub status: u16,
    /// Names are in lower case.
    pub headers: Vec<(&'static str, &'static str)>,
    /// Its body.
    pub body: Bytes,
}

impl Response {
    /// A body with status 200.
    pub fn new(content_type: &'static str, body: impl Into<Bytes>) -> Self {
        Self {
            status: 200,
            headers: vec![(CONTENT_TYPE.as_str(), content_type)],
            body: body.into(),
        }
    }

    /// A status with a line of text.
    pub fn error(status: u16, text: &'static str) -> Self {
        Self { status, ..Self::new("text/plain", text) }
    }

    /// The same, with this `Cache-Control`.
    pub fn cached(self, how: &'static str) -> Self {
        self.with(CACHE_CONTROL.as_str(), how)
    }

    /// The same, with one more header.
    pub fn with(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.push((name, value));
        self
    }
}

/// Answers every request.
pub type Handler = Rc<dyn Fn(&Request<'_>) -> Response>;

/// One scheme on one address.
pub struct Listener {
    scheme: Scheme,
    address: SocketAddr,
    socket: Socket,
    identity: Option<Identity>,
    admits: Box<dyn Fn(IpAddr) -> bool + Send>,
}

fn open(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind.nonblocking(), None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    socket.set_reuse_address(kind == Type::STREAM)?;
    socket.bind(&address.into())?;
    Ok(socket)
}

/// Listens on TCP, without blocking.
pub fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = open(address, Type::STREAM)?;
    socket.listen(1024)?;
    Ok(socket.into())
}

/// Waits for a connection, through any errors.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            // Out of descriptors, trying again at once would spin.
            Err(_) => sleep(Duration::from_millis(10)).await,
        }
    }
}

impl Listener {
    /// Port 0 stands for any that is free. HTTPS and HTTP/3 need an identity.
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
            Scheme::H3 => open(address, Type::DGRAM)?,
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

    /// The same, closing at once each TCP connection that `admits` does not.
    pub fn guarded(self, admits: impl Fn(IpAddr) -> bool + Send + 'static) -> Self {
        Self { admits: Box::new(admits), ..self }
    }

    /// Its port.
    pub fn port(&self) -> u16 {
        self.address.port()
    }

    /// Its scheme and address, with the real port.
    pub fn url(&self) -> String {
        format!("{}://{}", self.scheme.name(), self.address)
    }

    /// Serves until the runtime ends.
    pub fn spawn(self, handler: Handler) -> io::Result<()> {
        let mut connections = Connections { handler, open: Vec::new() };
        if let (Scheme::H3, Some(identity)) = (self.scheme, &self.identity) {
            let endpoint = http3::endpoint(self.socket.into(), identity.config(quic::ALPN))?;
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
                connections.add(client, |visit| async move {
                    stream.set_nodelay(true)?;
                    match (scheme, tls) {
                        (Scheme::Ftp, _) => ftp::serve(stream, visit).await,
                        (_, Some(tls)) => http1::serve(tls.accept(stream).await?, visit).await,
                        (_, None) => http1::serve(stream, visit).await,
                    }
                });
                // Its request is read before more newcomers can push it out.
                yield_now().await;
            }
        });
        Ok(())
    }
}

struct Connections {
    handler: Handler,
    open: Vec<(Rc<Visit>, Task)>,
}

impl Connections {
    fn is_crowded(&mut self) -> bool {
        self.open.retain(|connection| !connection.1.is_finished());
        self.open.len() >= MAX_CONNECTIONS / 2
    }

    fn add<F: Future + 'static>(&mut self, client: SocketAddr, serve: impl FnOnce(Rc<Visit>) -> F) {
        let (client, last) = (client.ip().to_canonical(), Instant::now().into());
        let is_full = self.is_crowded() && self.open.len() >= MAX_CONNECTIONS;
        let is_other = |at: usize| self.open[at].0.client != client;
        let is_greedy = (0..self.open.len()).filter(|&at| !is_other(at)).count() >= MAX_PER_CLIENT;
        let closable =
            (0..self.open.len()).filter(|&at| if is_greedy { !is_other(at) } else { is_full });
        if let Some(quietest) = closable.min_by_key(|&at| self.open[at].0.last.get()) {
            self.open.swap_remove(quietest);
        }
        let visit = Rc::new(Visit { handler: self.handler.clone(), client, last });
        let (serving, watched) = (serve(visit.clone()), visit.clone());
        let silence = async move {
            while watched.last.get().elapsed() < MAX_QUIET {
                sleep_until((watched.last.get() + MAX_QUIET).into()).await;
            }
        };
        let task = Task::spawn(async {
            tokio::select! { _ = serving => {}, () = silence => {} }
        });
        self.open.push((visit, task));
    }
}

/// One client's connection.
struct Visit {
    handler: Handler,
    client: IpAddr,
    last: Cell<Instant>,
}

impl Visit {
    fn answer(&self, host: &str, path: &str, query: &str) -> Response {
        self.last.set(Instant::now());
        (self.handler)(&Request { client: self.client, host, path, query })
    }

    fn answer_http<B>(&self, request: &http::Request<B>) -> http::Response<Bytes> {
        let (uri, is_head) = (request.uri(), request.method() == Method::HEAD);
        let named = || request.headers().get(HOST)?.to_str().ok()?.split(':').next();
        let host = uri.host().or_else(named).unwrap_or_default();
        let Response { status, headers, body } = match is_head || request.method() == Method::GET {
            true => self.answer(host, uri.path(), uri.query().unwrap_or_default()),
            false => Response::error(405, "Use GET\n").with(ALLOW.as_str(), "GET, HEAD"),
        };
        let mut response = http::Response::new(if is_head { Bytes::new() } else { body.clone() });
        *response.status_mut() = StatusCode::from_u16(status).unwrap_or_default();
        response.headers_mut().insert(CONTENT_LENGTH, body.len().into());
        for (name, value) in headers {
            response
                .headers_mut()
                .insert(HeaderName::from_static(name), HeaderValue::from_static(value));
        }
        response
    }
}
