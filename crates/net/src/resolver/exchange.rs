//! Sending one query to one server, with its timeout and its retries over TCP and without EDNS.

use std::cell::Cell;
use std::collections::hash_map::Entry;
use std::io;
use std::net::{IpAddr, SocketAddr};
use std::time::Duration;

use dnsgauge_sk::{Credential, Nonce};
use dnsgauge_wire::{
    Edns, Name, Query, Rcode, Response, Transport, Type, flag, read_u16, write_query,
};
use tokio::sync::oneshot;

use super::counters::Counter;
use super::data::{CacheKey, ExchangeError, ExchangeResult, Received};
use super::runtime::Runtime;
use super::state::{Resolver, Waiters};

/// The UDP timeout is three times the server's round-trip time, within these limits.
const MIN_TIMEOUT: Duration = Duration::from_millis(200);
const MAX_TIMEOUT: Duration = Duration::from_secs(4);

/// A handshake and slow start take several round trips.
const TCP_TIMEOUT: Duration = Duration::from_secs(6);

/// A server's round-trip time is forgotten after this many seconds, so that a server that failed is
/// tried again.
const DELAY_TTL: u32 = 300;

/// Marks a query as in flight, and clears the mark even if its task is dropped.
struct Flight<'a>(&'a Waiters, &'a [u8]);

impl Flight<'_> {
    fn finish(&self) -> Vec<oneshot::Sender<ExchangeResult>> {
        self.0.borrow_mut().remove(self.1).unwrap_or_default()
    }
}

impl Drop for Flight<'_> {
    fn drop(&mut self) {
        self.finish();
    }
}

fn octets(server: IpAddr) -> [u8; 16] {
    match server {
        IpAddr::V4(address) => address.to_ipv6_mapped().octets(),
        IpAddr::V6(address) => address.octets(),
    }
}

impl<R: Runtime> Resolver<R> {
    pub(super) fn expected_delay(&self, server: IpAddr) -> Duration {
        self.delays.get(&octets(server), self.seconds()).unwrap_or(self.settings.expected_delay)
    }

    pub(super) async fn exchange(
        &self,
        server: IpAddr,
        name: Name<'_>,
        rtype: Type,
        credential: Option<&Credential>,
        deadline: Duration,
    ) -> ExchangeResult {
        let mut key = [&octets(server), &CacheKey::new(name, rtype)[..]].concat();
        if let Some(credential) = credential {
            key.push(credential.is_request().into());
            key.extend_from_slice(credential.zone.name().wire());
        }
        let joined = match self.waiters.borrow_mut().entry(key.clone()) {
            Entry::Occupied(mut others) => {
                let (sender, receiver) = oneshot::channel();
                others.get_mut().push(sender);
                Some(receiver)
            }
            Entry::Vacant(entry) => {
                entry.insert(Vec::new());
                None
            }
        };
        if let Some(receiver) = joined {
            return receiver.await.unwrap_or(Err(ExchangeError::Timeout));
        }
        let flight = Flight(&self.waiters, &key);
        let edns = Some(Edns::new(self.settings.udp_limit, true));
        let mut query = Query { id: 0, flags: 0, name, rtype, edns, sk: None };
        let outcome = loop {
            match self.ask(server, query, credential, deadline).await {
                // The server does not know EDNS, so ask again without it (RFC 6891 §7).
                Ok(Received { response: old, sk_status: None })
                    if old.rcode == Rcode::FORMERR
                        && old.edns.is_none()
                        && query.edns.is_some() =>
                {
                    query.edns = None
                }
                outcome => break outcome,
            }
        };
        flight.finish().into_iter().for_each(|other| _ = other.send(outcome.clone()));
        outcome
    }

    /// Asks for a zone's DNSKEY RRset over TCP, where an off-path attacker cannot inject a
    /// response.
    pub(super) async fn keys_over_tcp(
        &self,
        server: IpAddr,
        zone: Name<'_>,
        deadline: Duration,
    ) -> ExchangeResult {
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
    ) -> ExchangeResult {
        let (start, expected) = (self.runtime.now(), self.expected_delay(server));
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
            Ok(_) => (expected + self.runtime.now().saturating_sub(start)) / 2,
            Err(ExchangeError::Timeout) => timeout * 2 / 3,
            Err(ExchangeError::NoSocket) => return outcome,
            Err(ExchangeError::Failed | ExchangeError::BadMac) => self.settings.expected_delay * 2,
        };
        self.delays.put(&octets(server), delay, self.seconds() + DELAY_TTL, 0);
        match outcome {
            Ok(received) if received.response.has(flag::TC) => {
                self.counters.add(Counter::Fallbacks, 1);
                self.ask_over_tcp(server, query, credential, deadline).await
            }
            // Either the server rejects the certificate, or a forged response came and the real one
            // was lost. TCP shows which, since an off-path attacker cannot forge it.
            Err(ExchangeError::BadMac) => self
                .ask_over_tcp(server, query, credential, deadline)
                .await
                .or(Err(ExchangeError::BadMac)),
            outcome => outcome,
        }
    }

    async fn ask_over_tcp(
        &self,
        server: IpAddr,
        query: Query<'_>,
        credential: Option<&Credential>,
        deadline: Duration,
    ) -> ExchangeResult {
        let timeout = TCP_TIMEOUT.max(8 * self.settings.expected_delay);
        let timeout = timeout.min(deadline.saturating_sub(self.runtime.now()));
        let received = self.send(server, Transport::Tcp, query, credential, timeout).await?;
        if received.response.has(flag::TC) { Err(ExchangeError::Failed) } else { Ok(received) }
    }

    async fn send(
        &self,
        server: IpAddr,
        transport: Transport,
        query: Query<'_>,
        credential: Option<&Credential>,
        timeout: Duration,
    ) -> ExchangeResult {
        let mut id = [0; 2];
        self.runtime.fill_random(&mut id);
        let option = credential.map(|credential| {
            let mut nonce = Nonce::default();
            self.runtime.fill_random(&mut nonce);
            credential.option(nonce)
        });
        let query = Query { id: u16::from_be_bytes(id), sk: option.as_deref(), ..query };
        let sent = write_query(&query);
        let saw_bad_mac = Cell::new(false);
        // A message that does not match may be forged, and must not end the wait (RFC 5452 §9.1).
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
            // A truncated response needs no MAC, since it only leads to a retry over TCP.
            let Some(credential) = credential.filter(|_| is_ours && !response.has(flag::TC)) else {
                return is_ours.then_some(Ok(Received { response, sk_status: None }));
            };
            let sk_status =
                response.sk.as_ref().and_then(|it| credential.check(&sent, message, it));
            if sk_status.is_some() {
                return Some(Ok(Received { response, sk_status }));
            }
            self.counters.add(Counter::FailedMacs, 1);
            saw_bad_mac.set(true);
            // The real response may still follow, as with TSIG (RFC 8945 §5.4).
            (transport == Transport::Tcp).then_some(Err(ExchangeError::BadMac))
        };
        let address = SocketAddr::new(server, self.settings.server_port);
        let outcome = self.runtime.exchange(address, transport, &sent, timeout, accept).await;
        outcome.map_err(|error| match error.kind() {
            _ if saw_bad_mac.get() => ExchangeError::BadMac,
            io::ErrorKind::QuotaExceeded => {
                self.counters.add(Counter::SocketFailures, 1);
                ExchangeError::NoSocket
            }
            io::ErrorKind::TimedOut => {
                self.counters.add(Counter::Timeouts, 1);
                ExchangeError::Timeout
            }
            _ => ExchangeError::Failed,
        })?
    }
}
