//! What the UDP and TCP code needs from a server or a resolver.

use std::io;
use std::net::IpAddr;
use std::pin::Pin;
use std::rc::Rc;

use dnsgauge_wire::Transport;

/// A response that is still being resolved.
pub type Pending = Pin<Box<dyn Future<Output = Vec<u8>>>>;

/// What becomes of a message.
pub enum Outcome {
    /// It gets no response.
    Dropped,
    /// The caller's buffer holds the response.
    Ready,
    Later(Pending),
}

pub trait Service: Sized + 'static {
    fn spawn_udp(self: &Rc<Self>, socket: std::net::UdpSocket) -> io::Result<()>;

    /// Is called when a TCP client could not be accepted.
    fn accept_failed(&self, _: io::Error) {}

    fn answer(
        &self,
        message: &[u8],
        client: IpAddr,
        transport: Transport,
        out: &mut Vec<u8>,
    ) -> Outcome;
}
