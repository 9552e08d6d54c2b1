//! One question to one resolver.

use std::io::{self, ErrorKind};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use dnsgauge_net::sockets::exchange_over_tcp;
use dnsgauge_wire::{Edns, Name, Query, Response, Type, USUAL_UDP_LIMIT, flag, write_query};

use crate::TrialId;

/// How many times a UDP query is sent within the timeout.
const TRIES: u32 = 3;

#[derive(Clone, Copy)]
pub struct Stub {
    pub server: SocketAddr,
    pub timeout: Duration,
}

/// A query without DO, as stub resolvers send it. Large responses then travel only between the
/// resolver and the server.
fn query(name: Name<'_>, rtype: Type, flags: u16) -> Query<'_> {
    let edns = Some(Edns::new(USUAL_UDP_LIMIT, false));
    Query {
        id: TrialId::new().0 as u16,
        flags: flags | flag::RD | flag::AD,
        name,
        rtype,
        edns,
        sk: None,
    }
}

fn response_to(query: &Query<'_>, message: &[u8]) -> Option<Response> {
    Response::read(message).filter(|it| {
        let is_same =
            it.question.as_ref().is_none_or(|it| (it.0.name(), it.1) == (query.name, query.rtype));
        it.id == query.id && it.has(flag::QR) && is_same
    })
}

fn left(deadline: Instant) -> io::Result<Option<Duration>> {
    let left = deadline.saturating_duration_since(Instant::now());
    if left.is_zero() { Err(ErrorKind::TimedOut.into()) } else { Ok(Some(left)) }
}

impl Stub {
    pub fn ask(self, name: Name<'_>, rtype: Type, flags: u16) -> io::Result<Response> {
        let query = query(name, rtype, flags);
        let any: IpAddr = if self.server.is_ipv4() {
            Ipv4Addr::UNSPECIFIED.into()
        } else {
            Ipv6Addr::UNSPECIFIED.into()
        };
        let (socket, mut buffer) = (UdpSocket::bind((any, 0))?, vec![0; u16::MAX.into()]);
        socket.connect(self.server)?;
        for _ in 0..TRIES {
            socket.send(&write_query(&query))?;
            let deadline = Instant::now() + self.timeout / TRIES;
            while let Ok(time) = left(deadline) {
                socket.set_read_timeout(time)?;
                match socket.recv(&mut buffer).map(|length| response_to(&query, &buffer[..length]))
                {
                    Ok(Some(response)) if response.has(flag::TC) => {
                        return self.ask_over_tcp(name, rtype, flags);
                    }
                    Ok(Some(response)) => return Ok(response),
                    Err(error)
                        if !matches!(
                            error.kind(),
                            ErrorKind::WouldBlock | ErrorKind::Interrupted
                        ) =>
                    {
                        return Err(error);
                    }
                    _ => {}
                }
            }
        }
        Err(ErrorKind::TimedOut.into())
    }

    pub fn ask_over_tcp(self, name: Name<'_>, rtype: Type, flags: u16) -> io::Result<Response> {
        let (query, deadline) = (query(name, rtype, flags), Instant::now() + self.timeout);
        let mut stream = TcpStream::connect_timeout(&self.server, self.timeout)?;
        let message = exchange_over_tcp(&mut stream, &write_query(&query), deadline)?;
        response_to(&query, &message).ok_or(ErrorKind::InvalidData.into())
    }
}
