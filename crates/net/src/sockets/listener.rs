//! Binding UDP and TCP on one address.

use std::io;
use std::net::SocketAddr;

use dnsgauge_web::open_socket;
use socket2::Type;

/// Large socket buffers absorb bursts of queries.
const UDP_BUFFER_BYTES: usize = 4 << 20;

/// An address that cannot be listened on.
#[derive(Debug, thiserror::Error)]
#[error(
    "cannot listen on {0} ({1}); choose a free address of this machine, and without root a port from 1024"
)]
pub struct ListenError(pub SocketAddr, pub io::Error);

/// A UDP socket and a TCP socket on the same address and port.
pub struct Listener {
    pub(super) udp: std::net::UdpSocket,
    pub(super) tcp: std::net::TcpListener,
    address: SocketAddr,
}

impl Listener {
    /// Binds both sockets. Port 0 means any port that is free for both.
    pub fn bind(address: SocketAddr) -> Result<Self, ListenError> {
        let both = || {
            let tcp = dnsgauge_web::listen(address)?;
            let address = tcp.local_addr()?;
            let udp = open_socket(address, Type::DGRAM)?;
            set_largest(|bytes| udp.set_recv_buffer_size(bytes));
            set_largest(|bytes| udp.set_send_buffer_size(bytes));
            udp.bind(&address.into())?;
            Ok(Self { udp: udp.into(), tcp, address })
        };
        let tries = if address.port() == 0 { 20 } else { 0 };
        let found = (0..tries).find_map(|_| both().ok());
        found.map_or_else(both, Ok).map_err(|error| ListenError(address, error))
    }

    /// The address and port that were bound.
    pub fn address(&self) -> SocketAddr {
        self.address
    }
}

/// Linux silently grants less than was asked for, but FreeBSD and macOS return an error.
fn set_largest(mut set_size: impl FnMut(usize) -> io::Result<()>) {
    _ = (0..8).any(|halvings| set_size(UDP_BUFFER_BYTES >> halvings).is_ok());
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_system_that_refuses_large_buffers_gets_the_largest_that_it_takes() {
        let mut granted = Vec::new();
        set_largest(|bytes| {
            granted.extend(Some(bytes).filter(|&bytes| bytes < 2 << 20));
            if granted.is_empty() { Err(nix::errno::Errno::ENOBUFS.into()) } else { Ok(()) }
        });
        assert_eq!(granted, [1 << 20]);
    }
}
