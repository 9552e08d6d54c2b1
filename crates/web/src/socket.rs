//! Opening sockets in the same way on every system.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use socket2::{Domain, Socket, Type};
use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// Opens a non-blocking socket for the family of `address`, without binding it.
///
/// An IPv6 socket takes only IPv6, since systems differ in their default.
pub fn open_socket(address: SocketAddr, kind: Type) -> io::Result<Socket> {
    // A resolver opens a socket for every query, and Linux's flag saves two system calls each time.
    #[cfg(target_os = "linux")]
    let kind = kind.nonblocking();
    let socket = Socket::new(Domain::for_address(address), kind, None)?;
    if !cfg!(target_os = "linux") {
        socket.set_nonblocking(true)?;
    }
    if address.is_ipv6() {
        socket.set_only_v6(true)?;
    }
    Ok(socket)
}

/// Listens on TCP with a non-blocking socket.
pub fn listen(address: SocketAddr) -> io::Result<std::net::TcpListener> {
    let socket = open_socket(address, Type::STREAM)?;
    socket.set_reuse_address(true)?;
    socket.bind(&address.into())?;
    socket.listen(1024)?;
    Ok(socket.into())
}

/// Waits for a connection, and tries again after any error.
pub async fn accept(listener: &TcpListener) -> (TcpStream, SocketAddr) {
    loop {
        match listener.accept().await {
            Ok(accepted) => return accepted,
            // If the process has run out of file descriptors, trying again at once would spin.
            Err(_) => tokio::time::sleep(Duration::from_millis(10)).await,
        }
    }
}

/// Connects over TCP, from `source` or from any address.
pub async fn connect(source: Option<IpAddr>, server: SocketAddr) -> io::Result<TcpStream> {
    let socket = if server.is_ipv4() { TcpSocket::new_v4()? } else { TcpSocket::new_v6()? };
    if let Some(source) = source {
        socket.bind((source, 0).into())?;
    }
    socket.set_nodelay(true)?;
    socket.connect(server).await
}
