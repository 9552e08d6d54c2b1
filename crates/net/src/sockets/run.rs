//! Running the server and the resolver on sockets.

use std::io;
use std::net::{IpAddr, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use dnsgauge_web::{Handler, Request, Response};
use dnsgauge_wire::Transport;
use nix::sys::resource::{Resource, getrlimit, setrlimit};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;

use super::listener::Listener;
use super::service::{Outcome, Service};
use super::tcp::{self, TcpLimits};
use super::udp;
use super::upstream::Upstream;
use crate::resolver::Resolver;
use crate::server::Server;

/// The most queries that may wait for servers at once. Each holds a socket.
const MAX_WAITING: usize = 4096;

/// The HTTP and FTP services that run beside DNS.
pub type Sites = Vec<(dnsgauge_web::Listener, dnsgauge_web::Handler)>;

/// A server that answers at once. Threads share it.
pub trait Responder: Send + Sync + 'static {
    /// Writes the response to a message, and returns whether there is one.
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
        self.runtime().shortages.check(error);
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

/// Runs a resolver until SIGINT or SIGTERM. If `counters` is given, it serves the metrics there.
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

/// Serves metrics for Prometheus on a thread of its own, until the process ends.
pub fn spawn_metrics(
    listener: dnsgauge_web::Listener,
    text: impl Fn() -> String + Send + 'static,
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    let serve = async move || match listener.spawn(metrics_page(text)) {
        Ok(()) => std::future::pending().await,
        failed => failed,
    };
    std::thread::Builder::new().spawn(move || LocalSet::new().block_on(&runtime, serve())).map(drop)
}

/// Runs a service on this thread until SIGINT or SIGTERM. `start` is called once it is ready.
fn run(
    service: impl Service,
    listeners: &[Listener],
    limits: TcpLimits,
    sites: Sites,
    start: impl FnOnce(),
) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    LocalSet::new().block_on(&runtime, async {
        let (service, connections) = (Rc::new(service), Rc::new(tcp::Connections::new(limits)));
        let (mut interrupt, mut terminate) =
            (signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?);
        for listener in listeners {
            service.spawn_udp(listener.udp.try_clone()?)?;
            tcp::spawn(listener.tcp.try_clone()?, service.clone(), connections.clone())?;
        }
        sites.into_iter().try_for_each(|(listener, handler)| listener.spawn(handler))?;
        start();
        tokio::select! {
            _ = interrupt.recv() => Ok(()),
            _ = terminate.recv() => Ok(()),
        }
    })
}

fn metrics_page(text: impl Fn() -> String + 'static) -> Handler {
    Rc::new(move |request: &Request<'_>| match request.path {
        "/metrics" => Response::new("text/plain; version=0.0.4", text()),
        _ => Response::error(404, "Try /metrics\n"),
    })
}

/// Raises the limit on open files. The usual one of 1,024 is only for programs that use `select`.
fn allow_more_files() {
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        // macOS reports no hard limit, but may refuse a soft one above its OPEN_MAX.
        _ = [most, most.min(10_240)]
            .into_iter()
            .any(|soft| setrlimit(Resource::RLIMIT_NOFILE, soft, most).is_ok());
    }
}
