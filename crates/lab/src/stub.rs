//! A client that asks one question after another. Unlike dnsperf, it retries over TCP and sees AD.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, SocketAddr, TcpStream, UdpSocket};
use std::time::{Duration, Instant};

use dnsgauge_net::sockets::exchange_over_tcp;
use dnsgauge_wire::{Edns, NameBuf, Query, Rcode, Response, Transport, Type, flag, write_query};

/// Longer than a resolver keeps trying, when its servers are near.
pub const TIMEOUT: Duration = Duration::from_secs(15);

/// How many times a UDP query is sent within the timeout.
const TRIES: u32 = 5;

/// One exchange to make.
#[derive(Clone, Debug)]
pub struct Question {
    /// The query name.
    pub name: NameBuf,
    /// The query type.
    pub rtype: Type,
    /// The query's EDNS settings, if it has any.
    pub edns: Option<Edns>,
    /// The transport of the first try.
    pub transport: Transport,
    /// Whether a truncated response is retried over TCP.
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
    /// The questions that were asked.
    pub exchanges: u64,
    /// The responses that were truncated.
    pub tcp_fallbacks: u64,
    /// The bytes of all responses, without TCP's framing.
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
    timeout: Duration,
    id: u16,
    pub totals: Totals,
}

impl Stub {
    pub fn new(timeout: Duration) -> io::Result<Self> {
        let udp = UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?;
        udp.set_read_timeout(Some(timeout / TRIES))?;
        Ok(Self {
            udp,
            tcp: None,
            buffer: vec![0; u16::MAX.into()],
            timeout,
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
            // Late responses to earlier questions are ignored.
            while let Ok(length) = self.udp.recv(&mut self.buffer) {
                if let Ok(response) = read(&self.buffer[..length], self.id, &mut self.totals) {
                    return Ok(response);
                }
            }
        }
        Err(io::ErrorKind::TimedOut.into())
    }

    fn over_tcp(&mut self, server: SocketAddr, query: &[u8]) -> io::Result<Response> {
        if let Some((_, kept)) = self.tcp.take().filter(|kept| kept.0 == server)
            && let Ok(response) = self.exchange_on(server, kept, query)
        {
            return Ok(response);
        }
        let stream = TcpStream::connect_timeout(&server, self.timeout)?;
        self.exchange_on(server, stream, query)
    }

    fn exchange_on(
        &mut self,
        server: SocketAddr,
        mut stream: TcpStream,
        query: &[u8],
    ) -> io::Result<Response> {
        let message = exchange_over_tcp(&mut stream, query, Instant::now() + self.timeout)?;
        self.tcp = Some((server, stream));
        read(&message, self.id, &mut self.totals)
    }
}

/// Reads the response with this ID, and counts its bytes.
fn read(message: &[u8], id: u16, totals: &mut Totals) -> io::Result<Response> {
    let response =
        Response::read(message).filter(|it| it.id == id).ok_or(io::ErrorKind::InvalidData)?;
    totals.response_bytes += message.len() as u64;
    Ok(response)
}

/// Fetches a page from one of the lab's own web servers, and returns its body.
pub fn http_get(server: SocketAddr, host: &str, path: &str) -> io::Result<String> {
    let (mut stream, mut response) = (TcpStream::connect(server)?, String::new());
    stream.set_read_timeout(Some(TIMEOUT))?;
    stream.write_all(format!("GET {path} HTTP/1.0\r\nHost: {host}\r\n\r\n").as_bytes())?;
    stream.read_to_string(&mut response)?;
    Ok(response.split_once("\r\n\r\n").unwrap_or_default().1.into())
}
