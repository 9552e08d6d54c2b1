//! A client that asks one question after another. Unlike dnsperf, it retries over TCP and sees AD.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::Duration;

use dnsgauge_wire::{Edns, NameBuf, Query, Rcode, Response, Transport, Type, flag, write_query};

/// Longer than a resolver tries, where servers are near.
pub const PATIENCE: Duration = Duration::from_secs(15);

/// A lost datagram is sent again this many times within that.
const TRIES: u32 = 5;

/// One exchange to make.
#[derive(Clone, Debug)]
pub struct Question {
    /// What it is about.
    pub name: NameBuf,
    /// What it asks for.
    pub rtype: Type,
    /// Its OPT.
    pub edns: Option<Edns>,
    /// How it is asked first.
    pub transport: Transport,
    /// Whether a truncated reply is followed up.
    pub retries: bool,
    /// The zone whose server is asked; without one, the resolver is.
    pub zone: Option<NameBuf>,
}

impl Question {
    pub(crate) fn new(name: NameBuf, rtype: Type) -> Self {
        Self { name, rtype, edns: None, transport: Transport::Udp, retries: true, zone: None }
    }
}

/// What a client counted.
#[derive(Clone, Copy, Debug, Default)]
pub struct Totals {
    /// Questions.
    pub exchanges: u64,
    /// Truncated replies.
    pub tcp_fallbacks: u64,
    /// Of all replies, without framing.
    pub response_bytes: u64,
    /// Answers with AD.
    pub authenticated: u64,
    /// Answers with an error other than NXDOMAIN.
    pub failures: u64,
}

pub struct Stub {
    udp: UdpSocket,
    /// The last connection, as closing one for each fallback would use up the ports.
    tcp: Option<(SocketAddr, TcpStream)>,
    buffer: Vec<u8>,
    patience: Duration,
    id: u16,
    pub totals: Totals,
}

impl Stub {
    pub fn new(patience: Duration) -> io::Result<Self> {
        let udp = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        udp.set_read_timeout(Some(patience / TRIES))?;
        Ok(Self {
            udp,
            tcp: None,
            buffer: vec![0; u16::MAX.into()],
            patience,
            id: 0,
            totals: Totals::default(),
        })
    }

    pub fn ask(&mut self, server: Ipv4Addr, question: &Question) -> io::Result<Response> {
        self.ask_at((server, 53).into(), question)
    }

    pub fn ask_at(&mut self, server: SocketAddr, question: &Question) -> io::Result<Response> {
        let Question { rtype, edns, transport, retries, .. } = *question;
        self.id = self.id.wrapping_add(1);
        let flags = if question.zone.is_some() { 0 } else { flag::RD | flag::AD };
        let query = write_query(&Query {
            id: self.id,
            flags,
            name: question.name.name(),
            rtype,
            edns,
            sk: None,
        });
        let mut response = if transport == Transport::Udp {
            self.over_udp(server, &query)
        } else {
            self.over_tcp(server, &query)
        }?;
        self.totals.exchanges += 1;
        self.totals.tcp_fallbacks += u64::from(response.has(flag::TC));
        if response.has(flag::TC) && retries {
            response = self.over_tcp(server, &query)?;
        }
        self.totals.authenticated += u64::from(response.has(flag::AD));
        self.totals.failures +=
            u64::from(![Rcode::NOERROR, Rcode::NXDOMAIN].contains(&response.rcode));
        Ok(response)
    }

    fn over_udp(&mut self, server: SocketAddr, query: &[u8]) -> io::Result<Response> {
        for _ in 0..TRIES {
            self.udp.send_to(query, server)?;
            // Late replies to earlier questions are passed over.
            while let Ok(length) = self.udp.recv(&mut self.buffer) {
                if let Ok(response) = self.read(length) {
                    return Ok(response);
                }
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn over_tcp(&mut self, server: SocketAddr, query: &[u8]) -> io::Result<Response> {
        if let Some((_, kept)) = self.tcp.take().filter(|kept| kept.0 == server)
            && let Ok(response) = self.converse(server, kept, query)
        {
            return Ok(response);
        }
        let stream = TcpStream::connect_timeout(&server, self.patience)?;
        stream.set_read_timeout(Some(self.patience))?;
        self.converse(server, stream, query)
    }

    fn converse(
        &mut self,
        server: SocketAddr,
        mut stream: TcpStream,
        query: &[u8],
    ) -> io::Result<Response> {
        stream.write_all(&[&(query.len() as u16).to_be_bytes(), query].concat())?;
        let mut length = [0; 2];
        stream.read_exact(&mut length)?;
        let length = u16::from_be_bytes(length).into();
        stream.read_exact(&mut self.buffer[..length])?;
        self.tcp = Some((server, stream));
        self.read(length)
    }

    fn read(&mut self, length: usize) -> io::Result<Response> {
        let response = Response::read(&self.buffer[..length]).filter(|it| it.id == self.id);
        self.totals.response_bytes += response.as_ref().map_or(0, |_| length as u64);
        response.ok_or_else(|| io::ErrorKind::InvalidData.into())
    }
}
