//! The PROXY protocol, version 2 (HAProxy's proxy-protocol.txt §2.2).
//!
//! dnsdist and other proxies put a header with their client's address before each query over UDP,
//! and at the start of each TCP stream. Responses carry none.

use std::net::IpAddr;
use std::time::Duration;

use crate::address::Address;
use crate::expiring::Expiring;
use crate::payload::{Payload, Sink, Stage};

/// As a DNS message it would have 2,641 questions, so nothing else starts like this.
const SIGNATURE: &[u8] = b"\r\n\r\n\0\r\nQUIT\n";

/// The signature, the version and command, the family and transport, and the length of the rest.
const FIXED_BYTES: usize = 16;
const PROXY_COMMAND: u8 = 0x21;

/// As long as a query waits for its response.
const LIFETIME: Duration = Duration::from_secs(15);
const MAX_QUERIES: usize = 50_000;

pub struct ProxyHeader {
    pub length: usize,
    /// `None` if the query is the proxy's own, such as a health check.
    pub client: Option<IpAddr>,
}

impl ProxyHeader {
    #[inline]
    pub fn is_at(data: &[u8]) -> bool {
        data.starts_with(SIGNATURE)
    }

    /// The header that `data` starts with, if all of it is there.
    #[inline]
    pub fn read(data: &[u8]) -> Option<Self> {
        let (&[command, family, high, low], rest) =
            data.strip_prefix(SIGNATURE)?.split_first_chunk()?;
        let rest = rest.get(..u16::from_be_bytes([high, low]).into())?;
        let client = match (command, family >> 4) {
            (PROXY_COMMAND, 1) => rest.first_chunk::<4>().map(|&octets| octets.into()),
            (PROXY_COMMAND, 2) => rest.first_chunk::<16>().map(|&octets| octets.into()),
            _ => None,
        };
        Some(Self { length: FIXED_BYTES + rest.len(), client })
    }
}

/// Puts the client in the place of its proxy, in queries and in the responses to them.
pub struct ProxiedClients(Expiring<u64, Address>);

impl ProxiedClients {
    pub fn new() -> Self {
        Self(Expiring::new(LIFETIME, MAX_QUERIES))
    }

    #[inline(never)]
    fn replace_proxy(&mut self, payload: &mut Payload<'_>) {
        let (conversation, client) = (payload.conversation(), payload.metadata.proxied_client);
        if payload.is_response() {
            // Over TCP, a zone transfer has many responses.
            let client = match payload.over_tcp {
                true => self.0.get_mut(&conversation).copied(),
                false => self.0.remove(&conversation),
            };
            payload.route.destination = client.unwrap_or(payload.route.destination);
            return;
        }
        self.0.advance(payload.time);
        match client {
            Some(address) => {
                *self.0.entry(conversation, || address) = address;
                payload.route.source = address;
            }
            None => drop(self.0.remove(&conversation)),
        }
    }
}

impl Stage for ProxiedClients {
    #[inline]
    fn pass(&mut self, mut payload: Payload<'_>, sink: &mut impl Sink) {
        if payload.metadata.proxied_client.is_some() || !self.0.is_empty() {
            self.replace_proxy(&mut payload);
        }
        sink.payload(payload);
    }
}
