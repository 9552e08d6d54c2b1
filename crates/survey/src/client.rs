//! Every query goes through here, so that each is paced, counted and listed.

use std::net::{SocketAddr, TcpStream};
use std::time::{Duration, Instant};

use dnsgauge_wire::{Edns, Query, write_query};
use serde::Serialize;

use crate::fault::NoReply;
use crate::question::Question;
use crate::reply::Reply;
use crate::sockets;

/// The most queries for one name, with those that are sent again.
pub const MAX_QUERIES: usize = 250;

/// No query for a name starts later than this many timeouts after its first.
pub const TIMEOUTS_PER_NAME: u32 = 30;

pub(crate) const DNS_PORT: u16 = 53;

/// The least time between two queries. Default rate limits start at 200 responses a second.
const PACE: Duration = Duration::from_millis(20);

const UDP_TRIES: usize = 3;
const TCP_TRIES: usize = 2;

/// One query that was sent.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SentQuery {
    /// Where it went.
    pub server: SocketAddr,
    /// Its QNAME.
    pub name: String,
    /// Its QTYPE.
    #[serde(rename = "type")]
    pub rtype: String,
    /// Whether it went over TCP.
    pub over_tcp: bool,
    /// Its EDNS buffer size.
    pub edns_size: u16,
    /// The response code, or why there was no response.
    pub outcome: String,
    /// The size of the response.
    pub bytes: Option<usize>,
    /// Whether the response had TC set.
    pub truncated: Option<bool>,
}

/// The header's flags and the OPT record of a query.
#[derive(Clone, Copy)]
pub(crate) struct Style {
    pub flags: u16,
    pub edns: Edns,
}

/// Asks resolvers and servers, one query at a time.
pub struct Client<'a> {
    /// The one that last responded comes first.
    pub(crate) resolvers: Vec<SocketAddr>,
    timeout: Duration,
    is_cancelled: &'a dyn Fn() -> bool,
    sent: Vec<SentQuery>,
    deadline: Instant,
    next_query: Instant,
    /// The latest connection, which further queries to its server share (RFC 7766 §6.2.1).
    connection: Option<(SocketAddr, TcpStream)>,
}

impl<'a> Client<'a> {
    /// Each try waits for `timeout`. No query is sent once `is_cancelled` says so.
    pub fn new(
        resolvers: Vec<SocketAddr>,
        timeout: Duration,
        is_cancelled: &'a dyn Fn() -> bool,
    ) -> Self {
        let (sent, now) = (Vec::new(), Instant::now());
        let deadline = now + timeout * TIMEOUTS_PER_NAME;
        Self { resolvers, timeout, is_cancelled, sent, deadline, next_query: now, connection: None }
    }

    /// Returns the queries for one name, and starts the limits anew for the next.
    pub fn finish_name(&mut self) -> Vec<SentQuery> {
        self.deadline = Instant::now() + self.timeout * TIMEOUTS_PER_NAME;
        self.connection = None;
        std::mem::take(&mut self.sent)
    }

    /// All tries share one socket and ID, so that a late response to an earlier one counts.
    pub(crate) fn over_udp(
        &mut self,
        server: SocketAddr,
        question: &Question,
        style: Style,
    ) -> Result<Reply, NoReply> {
        let (socket, query) = (sockets::udp_socket(server)?, encode(question, style)?);
        let mut reply = Err(NoReply::Timeout);
        for _ in 0..UDP_TRIES {
            self.wait_for_turn()?;
            reply = sockets::over_udp(&socket, &query, Instant::now() + self.timeout);
            self.list(server, question, style, false, &reply);
            if !matches!(reply, Err(NoReply::Timeout)) {
                break;
            }
        }
        reply
    }

    /// Fails only after several new connections have, as a server may close one at any time.
    pub(crate) fn over_tcp(
        &mut self,
        server: SocketAddr,
        question: &Question,
        style: Style,
    ) -> Result<Reply, NoReply> {
        let query = encode(question, style)?;
        let mut open = self.connection.take().filter(|it| it.0 == server).map(|it| it.1);
        let mut reply = Err(NoReply::Timeout);
        for _ in 0..TCP_TRIES + usize::from(open.is_some()) {
            self.wait_for_turn()?;
            let stream = open.take().map_or_else(|| sockets::connect(server, self.timeout), Ok);
            reply = stream.and_then(|mut stream| {
                let reply = sockets::over_tcp(&mut stream, &query, Instant::now() + self.timeout)?;
                self.connection = Some((server, stream));
                Ok(reply)
            });
            self.list(server, question, style, true, &reply);
            if reply.is_ok() {
                break;
            }
        }
        reply
    }

    /// A query that has started gets its whole timeout, so that a limit never looks like a fault.
    fn wait_for_turn(&mut self) -> Result<(), NoReply> {
        let now = Instant::now();
        if self.sent.len() >= MAX_QUERIES || now >= self.deadline || (self.is_cancelled)() {
            return Err(NoReply::NotAsked);
        }
        std::thread::sleep(self.next_query.saturating_duration_since(now));
        self.next_query = Instant::now() + PACE;
        Ok(())
    }

    fn list(
        &mut self,
        server: SocketAddr,
        question: &Question,
        style: Style,
        over_tcp: bool,
        reply: &Result<Reply, NoReply>,
    ) {
        let reply = reply.as_ref();
        self.sent.push(SentQuery {
            server,
            name: question.name.to_string(),
            rtype: question.rtype.to_string(),
            over_tcp,
            edns_size: style.edns.udp_limit,
            outcome: reply.map_or_else(NoReply::to_string, |it| it.response.rcode.to_string()),
            bytes: reply.ok().map(|it| it.message.len()),
            truncated: reply.ok().map(Reply::is_truncated),
        });
    }
}

/// The ID cannot be guessed (RFC 5452 §9.2). Without randomness, nothing is sent.
fn encode(question: &Question, Style { flags, edns }: Style) -> Result<Vec<u8>, NoReply> {
    let id = getrandom::u32().map_err(|_| NoReply::NotAsked)? as u16;
    let (name, rtype) = (question.name.name(), question.rtype);
    Ok(write_query(&Query { id, flags, name, rtype, edns: Some(edns), sk: None }))
}

#[cfg(test)]
mod tests {
    use std::net::UdpSocket;

    use dnsgauge_wire::{Name, Type};

    use super::*;

    #[test]
    fn nothing_is_sent_past_a_limit_or_after_a_cancellation() {
        let listener = UdpSocket::bind("127.0.0.1:0").unwrap();
        listener.set_nonblocking(true).unwrap();
        let (server, question) =
            (listener.local_addr().unwrap(), Question::new(Name::ROOT, Type::A));
        let style = Style { flags: 0, edns: Edns::new(512, false) };
        let client = |is_cancelled| Client::new(Vec::new(), Duration::from_secs(1), is_cancelled);
        let (mut full, mut late) = (client(&|| false), client(&|| false));
        for _ in 0..MAX_QUERIES {
            full.list(server, &question, style, false, &Err(NoReply::Timeout));
        }
        late.deadline = Instant::now();
        for mut client in [full, late, client(&|| true)] {
            assert_eq!(client.over_udp(server, &question, style).err(), Some(NoReply::NotAsked));
            assert_eq!(client.over_tcp(server, &question, style).err(), Some(NoReply::NotAsked));
        }
        assert!(listener.recv(&mut [0; 512]).is_err());
    }
}
