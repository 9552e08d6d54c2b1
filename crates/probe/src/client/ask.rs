//! One question to one resolver.

use std::io::{self, ErrorKind, Read, Write};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use dnsgauge_wire::{Edns, Name, Query, Response, Type, USUAL_UDP_LIMIT, flag, write_query};

use crate::TrialId;

/// A datagram is sent this many times within the patience.
const TRIES: u32 = 3;

#[derive(Clone, Copy)]
pub struct Stub {
    pub server: SocketAddr,
    pub patience: Duration,
}

/// Without DO, as stubs ask, so that only the resolver's own path must take large answers.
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

fn reply_to(query: &Query<'_>, message: &[u8]) -> Option<Response> {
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
            let deadline = Instant::now() + self.patience / TRIES;
            while let Ok(time) = left(deadline) {
                socket.set_read_timeout(time)?;
                match socket.recv(&mut buffer).map(|length| reply_to(&query, &buffer[..length])) {
                    Ok(Some(reply)) if reply.has(flag::TC) => {
                        return self.ask_over_tcp(name, rtype, flags);
                    }
                    Ok(Some(reply)) => return Ok(reply),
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
        let (query, deadline) = (query(name, rtype, flags), Instant::now() + self.patience);
        let (mut stream, sent) =
            (TcpStream::connect_timeout(&self.server, self.patience)?, write_query(&query));
        stream.write_all(&[&(sent.len() as u16).to_be_bytes(), &sent[..]].concat())?;
        let (mut got, mut part) = (Vec::new(), [0; 4096]);
        loop {
            let whole = got
                .split_first_chunk()
                .and_then(|(length, rest)| rest.get(..u16::from_be_bytes(*length).into()));
            if let Some(message) = whole {
                return reply_to(&query, message).ok_or(ErrorKind::InvalidData.into());
            }
            stream.set_read_timeout(left(deadline)?)?;
            match stream.read(&mut part)? {
                0 => return Err(ErrorKind::UnexpectedEof.into()),
                count => got.extend_from_slice(&part[..count]),
            }
        }
    }
}
