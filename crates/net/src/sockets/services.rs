//! Puts the server and the resolver on sockets.

use std::io;
use std::net::{IpAddr, TcpListener, UdpSocket};
use std::rc::Rc;
use std::sync::Arc;
use std::time::SystemTime;

use nix::sys::resource::{Resource, getrlimit, setrlimit};

use super::{Listener, Outcome, Service, TcpLimits, Upstream, metrics, run, udp};
use crate::resolver::Resolver;
use crate::server::Server;
use crate::wire::Transport;

/// Queries that wait for servers. Each holds a socket.
const MAX_WAITING: usize = 4096;

impl Service for Arc<Server> {
    fn spawn_udp(self: &Rc<Self>, socket: UdpSocket) -> io::Result<()> {
        udp::spawn_thread(socket, Arc::clone(self))
    }

    fn answer(
        &self,
        message: &[u8],
        _: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Outcome {
        let now = || SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_secs() as u32);
        if Server::answer(self, message, transport, now, out) {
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
    server: Server,
    listeners: &[Listener],
    limits: TcpLimits,
    ready: impl FnOnce(),
) -> io::Result<()> {
    allow_more_files();
    run(Arc::new(server), listeners, limits, || {
        ready();
        Ok(())
    })
}

/// The same for a resolver, with its counters over HTTP if there is a listener for them.
pub fn run_resolver(
    resolver: Rc<Resolver<Upstream>>,
    listeners: &[Listener],
    limits: TcpLimits,
    counters: Option<TcpListener>,
    ready: impl FnOnce(),
) -> io::Result<()> {
    allow_more_files();
    run(resolver.clone(), listeners, limits, || {
        if let Some(listener) = counters {
            metrics::spawn(listener, move || {
                resolver.counters().to_prometheus(resolver.cache_bytes())
            })?;
        }
        ready();
        Ok(())
    })
}

/// The usual soft limit of 1,024 is for programs that use `select`.
fn allow_more_files() {
    if let Ok((_, most)) = getrlimit(Resource::RLIMIT_NOFILE) {
        _ = setrlimit(Resource::RLIMIT_NOFILE, most, most);
    }
}
