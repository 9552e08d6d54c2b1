//! Puts the server and the resolver on sockets.

use std::io;
use std::net::{IpAddr, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use dnsgauge_web::{Handler, Request, Response};
use dnsgauge_wire::Transport;
use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{Listener, Outcome, Service, Sites, TcpLimits, Upstream, run, udp};
use crate::resolver::Resolver;
use crate::server::Server;

/// Queries that wait for servers. Each holds a socket.
const MAX_WAITING: usize = 4096;

/// A server that answers at once. Threads share it.
pub trait Responder: Send + Sync + 'static {
    /// Writes the reply to a message, and returns whether there is one.
    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> bool;
}

impl Responder for Server {
    fn answer(&self, message: &[u8], _: IpAddr, transport: Transport, out: &mut Vec<u8>) -> bool {
        let now = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32);
        Server::answer(self, message, transport, now, out)
    }
}

impl<R: Responder> Service for Arc<R> {
    fn spawn_udp(self: &Rc<Self>, socket: UdpSocket) -> io::Result<()> {
        udp::spawn_thread(socket, Arc::clone(self))
    }

    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Outcome {
        if R::answer(self, message, client, transport, out) {
            Outcome::Ready
        } else {
            Outcome::Dropped
        }
    }
}

impl Service for Rc<Resolver<Upstream>> {
    fn spawn_udp(self: &Rc<Self>, socket: UdpSocket) -> io::Result<()> {
        udp::spawn(socket, self.clone())
    }

    fn accept_failed(&self, error: io::Error) {
        self.outside().shortages.check(error);
    }

    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Outcome {
        match self.answer_now(message, client, transport, out) {
            Some(true) => Outcome::Ready,
            Some(false) => Outcome::Dropped,
            // Each waiting query holds a reference.
            None if Rc::strong_count(self) > MAX_WAITING => {
                self.answer_busy(message, transport, out);
                Outcome::Ready
            }
            None => {
                let (resolver, message) = (self.clone(), message.to_vec());
                Outcome::Later(Box::pin(async move {
                    Resolver::answer(&resolver, &message, transport).await
                }))
            }
        }
    }
}

/// Serves until SIGINT or SIGTERM. `ready` is called before the first query is read.
pub fn run_server(
    server: Arc<impl Responder>,
    listeners: &[Listener],
    limits: TcpLimits,
    sites: Sites,
    ready: impl FnOnce(),
) -> io::Result<()> {
    allow_more_files();
    run(server, listeners, limits, sites, ready)
}

/// The same for a resolver, with its counters over HTTP if there is a listener for them.
pub fn run_resolver(
    resolver: Rc<Resolver<Upstream>>,
    listeners: &[Listener],
    limits: TcpLimits,
    counters: Option<dnsgauge_web::Listener>,
    ready: impl FnOnce(),
) -> io::Result<()> {
    allow_more_files();
    let shown = resolver.clone();
    let page = metrics_page(move || shown.counters().to_prometheus(shown.cache_bytes()));
    let sites = Vec::from_iter(counters.map(|listener| (listener, page)));
    run(resolver.clone(), listeners, limits, sites, || {
        tokio::task::spawn_local(async move { resolver.run_jobs().await });
        ready();
    })
}

/// Shows text for Prometheus on a thread of its own, until the process ends.
pub fn spawn_metrics(
    listener: dnsgauge_web::Listener,
    text: impl Fn() -> String + Send + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let serve = async move || match listener.spawn(metrics_page(text)) {
        Ok(()) => std::future::pending().await,
        failed => failed,
    };
    std::thread::Builder::new()
        .spawn(move || tokio::task::LocalSet::new().block_on(&runtime, serve()))
        .map(drop)
}

fn metrics_page(text: impl Fn() -> String + 'static) -> Handler {
    Rc::new(move |request: &Request<'_>| match request.path {
        "/metrics" => Response::new("text/plain; version=0.0.4", text()),
        _ => Response::error(404, "Try /metrics\n"),
    })
}

/// The usual soft limit of 1,024 is for programs that use `select`.
fn allow_more_files() {
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        _ = setrlimit(Resource::RLIMIT_NOFILE, most, most);
    }
}
