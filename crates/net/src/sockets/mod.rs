//! The sockets under the server and the resolver.

mod random;
mod services;
mod shortage;
mod tcp;
mod udp;
mod upstream;

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::pin::Pin;
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_wire::Transport;
use socket2::{Domain, Socket, Type};
use tokio::signal::unix::{SignalKind, signal};
use tokio::task::LocalSet;

pub use self::random::fill_random;
pub use self::services::{Responder, run_resolver, run_server, spawn_metrics};
pub use self::upstream::Upstream;

/// Room for bursts. The kernel may grant less.
const UDP_BUFFER_BYTES: usize = 4 << 20;

/// What keeps TCP clients from using up a server.
#[derive(Clone, Copy, Debug)]
pub struct TcpLimits {
    /// With more, the one that has been quiet longest is closed.
    pub connections: usize,
    /// How long a client may take to send a query, or to take a reply.
    pub idle: Duration,
}

/// What is served over HTTP or FTP, beside DNS.
pub type Sites = Vec<(dnsgauge_web::Listener, dnsgauge_web::Handler)>;

/// An address that cannot be listened on.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot listen on {0} ({1}); choose a free address of this machine, and without root a port from 1024"
)]
pub struct ListenError(pub SocketAddr, pub io::Error);

/// UDP and TCP on one address.
pub struct Listener {
    udp: std::net::UdpSocket,
    tcp: std::net::TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Port 0 stands for any that is free for both.
    pub fn bind(address: SocketAddr) -> Result<Self, ListenError> {
        let both = || {
            let tcp = dnsgauge_web::listen(address)?;
            let address = tcp.local_addr()?;
            let udp = open(address, Type::DGRAM)?;
            udp.set_recv_buffer_size(UDP_BUFFER_BYTES)?;
            udp.set_send_buffer_size(UDP_BUFFER_BYTES)?;
            udp.bind(&address.into())?;
            Ok(Self { udp: udp.into(), tcp, address })
        };
        let tries = if address.port() == 0 { 20 } else { 0 };
        let found = (0..tries).find_map(|_| both().ok());
        found.map_or_else(both, Ok).map_err(|error| ListenError(address, error))
    }

    /// Its address, with the real port.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

fn open(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    let socket = Socket::new(Domain::for_address(address), kind.nonblocking(), None)?;
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    Ok(socket)
}

type Pending = Pin<Box<dyn Future<Output = Vec<u8>>>>;

/// What becomes of a message.
enum Outcome {
    /// It gets no reply.
    Dropped,
    /// The buffer holds the reply.
    Ready,
    Later(Pending),
}

trait Service: Sized + 'static {
    fn spawn_udp(self: &Rc<Self>, socket: std::net::UdpSocket) -> io::Result<()>;

    /// Hears why a TCP client could not be accepted.
    fn accept_failed(&self, _: io::Error) {}

    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Outcome;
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
