//! Sends one query over UDP or TCP, and waits until a deadline for its response.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use dnsgauge_wire::tcp::{Deframer, frame};

use crate::fault::NoReply;
use crate::reply::Reply;

/// A socket on a port of the kernel's choice, which receives from this server alone.
pub fn udp_socket(server: SocketAddr) -> Result<UdpSocket, NoReply> {
    let any: IpAddr =
        if server.is_ipv6() { Ipv6Addr::UNSPECIFIED.into() } else { Ipv4Addr::UNSPECIFIED.into() };
    let socket = UdpSocket::bind((any, 0)).map_err(|_| NoReply::NoRoute)?;
    socket.connect(server).map_err(|_| NoReply::NoRoute)?;
    Ok(socket)
}

/// Datagrams that do not answer the query are skipped.
pub fn over_udp(socket: &UdpSocket, query: &[u8], deadline: Instant) -> Result<Reply, NoReply> {
    socket.send(query).map_err(cause)?;
    let mut buffer = vec![0; u16::MAX.into()];
    loop {
        socket.set_read_timeout(Some(left(deadline)?)).map_err(cause)?;
        let Some(length) = unless_interrupted(socket.recv(&mut buffer))? else { continue };
        if let Some(reply) = Reply::to(query, &buffer[..length]) {
            return Ok(reply);
        }
    }
}

pub fn connect(server: SocketAddr, timeout: Duration) -> Result<TcpStream, NoReply> {
    TcpStream::connect_timeout(&server, timeout).map_err(cause)
}

/// The deadline holds for the whole response, however slowly it comes.
pub fn over_tcp(stream: &mut TcpStream, query: &[u8], deadline: Instant) -> Result<Reply, NoReply> {
    stream.set_write_timeout(Some(left(deadline)?)).map_err(cause)?;
    stream.write_all(&frame(query)).map_err(cause)?;
    let (mut deframer, mut buffer) = (Deframer::default(), [0; 4096]);
    loop {
        stream.set_read_timeout(Some(left(deadline)?)).map_err(cause)?;
        match unless_interrupted(stream.read(&mut buffer))? {
            Some(0) => return Err(NoReply::Closed),
            length => deframer.push(&buffer[..length.unwrap_or(0)]),
        }
        if let Some(message) = deframer.next_message() {
            return Reply::to(query, message).ok_or(NoReply::Unusable);
        }
    }
}

fn left(deadline: Instant) -> Result<Duration, NoReply> {
    Some(deadline.saturating_duration_since(Instant::now()))
        .filter(|left| !left.is_zero())
        .ok_or(NoReply::Timeout)
}

/// A signal, such as the one that resumes a stopped process, says nothing about the server.
fn unless_interrupted(read: io::Result<usize>) -> Result<Option<usize>, NoReply> {
    match read {
        Err(error) if error.kind() == ErrorKind::Interrupted => Ok(None),
        read => read.map(Some).map_err(cause),
    }
}

fn cause(error: io::Error) -> NoReply {
    use ErrorKind::*;
    match error.kind() {
        WouldBlock | TimedOut => NoReply::Timeout,
        ConnectionRefused => NoReply::Refused,
        ConnectionReset | ConnectionAborted | BrokenPipe => NoReply::Closed,
        _ => NoReply::NoRoute,
    }
}
