//! One question to one server: its timeout, and its retries over TCP and without EDNS.

use std::cell::{Cell, RefCell};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use dnsgauge_wire::{
    Edns, Name, Query, Rcode, Response, Transport, Type, flag, read_u16, write_query,
};
use foldhash::fast::RandomState;
use tokio::sync::oneshot;

use super::cache::Cache;
use super::{Counter, Key, Outside, Resolver};
use crate::sk::{Credential, Nonce, Word};

/// Three times a server's usual delay is waited for, within these limits.
const MIN_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_TIMEOUT: Duration = Duration::from_secs(4);

/// A handshake and slow start take several round trips.
const TCP_TIMEOUT: Duration = Duration::from_secs(6);

/// A server's delay is forgotten after this many seconds, so that one that failed is tried again.
const DELAY_TTL: u32 = 300;

#[derive(Clone, Copy, Debug)]
pub enum Fault {
    /// It may be worth asking again.
    Timeout,
    /// It is not.
    Broken,
    /// Only replies without their MAC, or with a wrong one, came.
    Forged,
    /// This machine has run out of sockets, so the server was not asked.
    NoSocket,
}

#[derive(Clone)]
pub struct Heard {
    pub response: Response,
    /// There is one if a MAC proves the response.
    pub word: Option<Word>,
}

type Outcome = Result<Heard, Fault>;

pub struct Exchanges {
    /// Who else waits for each question in flight. One at a time also stops birthday attacks
    /// (RFC 5452 §5).
    waiting: RefCell<HashMap<Vec<u8>, Vec<oneshot::Sender<Outcome>>, RandomState>>,
    delays: RefCell<Cache<Duration>>,
}

impl Exchanges {
    pub fn new(bytes: usize) -> Self {
        Self { waiting: RefCell::default(), delays: Cache::new(bytes).into() }
    }
}

/// Ends a question's flight even if its query is dropped.
struct Flight<'a>(&'a Exchanges, &'a [u8]);

impl Flight<'_> {
    fn land(&self) -> Vec<oneshot::Sender<Outcome>> {
        self.0.waiting.borrow_mut().remove(self.1).unwrap_or_default()
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.land();
    }
}

fn octets(server: IpAddr) -> [u8; 16] {
    match server {
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
        IpAddr::V6(address) => address.octets(),
    }
}

impl<O: Outside> Resolver<O> {
    pub(super) fn expected_delay(&self, server: IpAddr) -> Duration {
        self.exchanges
            .delays
            .borrow_mut()
            .get(&octets(server), self.seconds())
            .unwrap_or(self.settings.expected_delay)
    }

    pub(super) async fn exchange(
        &self,
        server: IpAddr,
        name: Name<'_>,
        rtype: Type,
        credential: Option<&Credential>,
        deadline: Duration,
    ) -> Outcome {
        let mut key = [&octets(server), &Key::new(name, rtype)[..]].concat();
        if let Some(credential) = credential {
            key.push(credential.is_request().into());
            key.extend_from_slice(credential.zone.name().wire());
        }
        let joined = match self.exchanges.waiting.borrow_mut().entry(key.clone()) {
            Entry::Occupied(mut others) => {
                let (sender, receiver) = oneshot::channel();
                others.get_mut().push(sender);
                Some(receiver)
            }
            Entry::Vacant(place) => {
                place.insert(Vec::new());
                None
            }
        };
        if let Some(receiver) = joined {
            return receiver.await.unwrap_or(Err(Fault::Timeout));
        }
        let flight = Flight(&self.exchanges, &key);
        let edns = Some(Edns::new(self.settings.udp_limit, true));
        let mut query = Query { id: 0, flags: 0, name, rtype, edns, sk: None };
        let outcome = loop {
            match self.ask(server, query, credential, deadline).await {
                // RFC 6891 §7
                Ok(Heard { response: old, word: None })
                    if old.rcode == Rcode::FORMERR
                        && old.edns.is_none()
                        && query.edns.is_some() =>
                {
                    query.edns = None
                }
                outcome => break outcome,
            }
        };
        flight.land().into_iter().for_each(|other| _ = other.send(outcome.clone()));
        outcome
    }

    /// Asks for a zone's keys over TCP, into which nobody off the path can write.
    pub(super) async fn keys_over_tcp(
        &self,
        server: IpAddr,
        zone: Name<'_>,
        deadline: Duration,
    ) -> Outcome {
        let edns = Some(Edns::new(self.settings.udp_limit, true));
        let query = Query { id: 0, flags: 0, name: zone, rtype: Type::DNSKEY, edns, sk: None };
        self.ask_over_tcp(server, query, None, deadline).await
    }

    async fn ask(
        &self,
        server: IpAddr,
        query: Query<'_>,
        credential: Option<&Credential>,
        deadline: Duration,
    ) -> Outcome {
        let (start, expected) = (self.outside.now(), self.expected_delay(server));
        let longest = MAX_TIMEOUT.max(3 * self.settings.expected_delay);
        let timeout = (3 * expected).clamp(MIN_TIMEOUT, longest);
        self.counters.add(Counter::UpstreamUdp, 1);
        let outcome = self
            .send(
                server,
                Transport::Udp,
                query,
                credential,
                timeout.min(deadline.saturating_sub(start)),
            )
            .await;
        let delay = match outcome {
            Ok(_) => (expected + self.outside.now().saturating_sub(start)) / 2,
            Err(Fault::Timeout) => timeout * 2 / 3,
            Err(Fault::NoSocket) => return outcome,
            Err(Fault::Broken | Fault::Forged) => self.settings.expected_delay * 2,
        };
        self.exchanges.delays.borrow_mut().put(
            &octets(server),
            delay,
            self.seconds() + DELAY_TTL,
            0,
        );
        match outcome {
            Ok(heard) if heard.response.has(flag::TC) => {
                self.counters.add(Counter::Fallbacks, 1);
                self.ask_over_tcp(server, query, credential, deadline).await
            }
            // Either the server rejects the certificate, or its true reply was lost behind a forged
            // one. TCP tells which, as nobody off the path can write into it.
            Err(Fault::Forged) => {
                self.ask_over_tcp(server, query, credential, deadline).await.or(Err(Fault::Forged))
            }
            outcome => outcome,
        }
    }

    async fn ask_over_tcp(
        &self,
        server: IpAddr,
        query: Query<'_>,
        credential: Option<&Credential>,
        deadline: Duration,
    ) -> Outcome {
        let timeout = TCP_TIMEOUT.max(8 * self.settings.expected_delay);
        let timeout = timeout.min(deadline.saturating_sub(self.outside.now()));
        let heard = self.send(server, Transport::Tcp, query, credential, timeout).await?;
        if heard.response.has(flag::TC) { Err(Fault::Broken) } else { Ok(heard) }
    }

    async fn send(
        &self,
        server: IpAddr,
        transport: Transport,
        query: Query<'_>,
        credential: Option<&Credential>,
        timeout: Duration,
    ) -> Outcome {
        let mut id = [0; 2];
        self.outside.fill_random(&mut id);
        let option = credential.map(|credential| {
            let mut nonce = Nonce::default();
            self.outside.fill_random(&mut nonce);
            credential.option(nonce)
        });
        let query = Query { id: u16::from_be_bytes(id), sk: option.as_deref(), ..query };
        let sent = write_query(&query);
        let saw_bad_mac = Cell::new(false);
        // Anything else may be forged, and must not end the wait (RFC 5452 §9.1).
        let accept = |message: &[u8]| {
            read_u16(message, 0).filter(|&id| id == query.id)?;
            let response = Response::read(message)
                .filter(|it| it.flags & (flag::QR | flag::OPCODE) == flag::QR)?;
            let is_ours = match &response.question {
                Some((name, rtype)) => name.name() == query.name && *rtype == query.rtype,
                None => [Rcode::FORMERR, Rcode::NOTIMP, Rcode::REFUSED, Rcode::SERVFAIL]
                    .contains(&response.rcode),
            };
            self.counters.add(Counter::UpstreamBytes, message.len());
            // TC alone is harmless: it only leads to TCP.
            let Some(credential) = credential.filter(|_| is_ours && !response.has(flag::TC)) else {
                return is_ours.then_some(Ok(Heard { response, word: None }));
            };
            let word = response.sk.as_ref().and_then(|it| credential.check(&sent, message, it));
            if word.is_some() {
                return Some(Ok(Heard { response, word }));
            }
            self.counters.add(Counter::FailedMacs, 1);
            saw_bad_mac.set(true);
            // The true datagram may still follow, as with TSIG (RFC 8945 §5.4).
            (transport == Transport::Tcp).then_some(Err(Fault::Forged))
        };
        let address = SocketAddr::new(server, self.settings.server_port);
        let outcome = self.outside.exchange(address, transport, &sent, timeout, accept).await;
        outcome.map_err(|error| match error.kind() {
            _ if saw_bad_mac.get() => Fault::Forged,
            io::ErrorKind::QuotaExceeded => {
                self.counters.add(Counter::SocketFailures, 1);
                Fault::NoSocket
            }
            io::ErrorKind::TimedOut => {
                self.counters.add(Counter::Timeouts, 1);
                Fault::Timeout
            }
            _ => Fault::Broken,
        })?
    }
}
