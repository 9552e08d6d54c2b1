//! The server's side: opening certificates, granting tickets and making MACs.
//!
//! The server keeps no state for any resolver.

use std::sync::atomic::{AtomicU64, Ordering};

use dnsgauge_wire::{Edns, ExtendedError, Name, NameBuf, Query, RrSet, Section, Transport, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Answer, Authority, Ending, Style};

use crate::bootstrap::BootstrapKey;
use crate::certificate::Certificate;
use crate::keyring::Keyring;
use crate::option::{Nonce, kind, status};
use crate::suite::{MAC_BYTES, Random, Secret, Suite};

/// The lifetimes in seconds of a certificate that is requested, and of one from a referral.
const FIRST_VALIDITY: u32 = 30 * 86_400;
const CHILD_VALIDITY: u32 = 86_400;

/// A server's keys, and its limit on requests.
pub struct SkServer {
    pub(crate) keyring: Keyring,
    random: Random,
    requests_per_second: u32,
    /// The present second and its count of requests, for UDP and for TCP. Requests from forged
    /// addresses can use up only the limit for UDP.
    requests: [AtomicU64; 2],
}

/// A query's sender, as its certificate or request authenticates it.
pub struct Session<'a> {
    /// The zone that must answer, even if the server also has a zone below it.
    pub zone: Name<'a>,
    suite: Suite,
    key: Secret,
    holder: [u8; 8],
    expiration: u32,
    is_request: bool,
}

impl Session<'_> {
    /// Fills in the MAC at the end of a response that was written from an [`SkAnswer`].
    pub fn sign(&self, query: &[u8], response: &mut [u8]) -> Option<()> {
        self.suite.sign(&self.key, self.zone, query, response)
    }
}

/// A response that is ready to be written.
pub struct SkAnswer<'a> {
    /// Its records, without signatures and without denial of existence.
    pub answer: Answer<'a>,
    /// The query, with the EDNS buffer size that the response must fit.
    pub query: Query<'a>,
    /// The data of its option, with room for the MAC.
    pub option: Vec<u8>,
}

/// A zone cannot publish a bootstrap key, because it has a DNSKEY RRset already.
#[derive(Debug, thiserror::Error)]
#[error(
    "the zone {0} has a bootstrap key and public-key DNSSEC; serve it unsigned, or remove that key"
)]
pub struct ZoneIsSigned(pub NameBuf);

impl SkServer {
    /// The limit of `requests_per_second` applies to UDP and to TCP separately.
    pub fn new(keyring: Keyring, requests_per_second: u32, random: Random) -> Self {
        Self { keyring, random, requests_per_second, requests: Default::default() }
    }

    /// Adds a zone's bootstrap keys to it as DNSKEY records, and returns whether it has any.
    pub fn publish(&self, zone: &mut Zone) -> Result<bool, ZoneIsSigned> {
        let keys = self.keyring.bootstraps(zone.origin());
        if keys.is_empty() {
            return Ok(false);
        } else if zone.apex().get(Type::DNSKEY).is_some() {
            return Err(ZoneIsSigned(zone.origin().to_buf()));
        }
        let set = RrSet::new(Type::DNSKEY, zone.soa().ttl, keys.iter().map(BootstrapKey::dnskey));
        zone.nodes_mut()[0].put(set);
        Ok(true)
    }

    /// Opens the certificate or the request in a query's option.
    pub fn session<'a>(
        &'a self,
        query: &Query<'a>,
        transport: Transport,
        now: u32,
    ) -> Result<Session<'a>, ExtendedError> {
        let (&kind, rest) =
            query.sk.and_then(<[u8]>::split_first).ok_or(ExtendedError::BAD_CERTIFICATE)?;
        let (nonce, body) =
            rest.split_at_checked(size_of::<Nonce>()).ok_or(ExtendedError::BAD_CERTIFICATE)?;
        let session = match (kind, self.keyring.requested(query.name, nonce)) {
            (kind::CERTIFICATE, _) => self.of_certificate(body, now),
            (kind::REQUEST, Some(_)) if !self.admits(transport, now) => {
                return Err(ExtendedError::TOO_MANY_REQUESTS);
            }
            (kind::REQUEST, Some(bootstrap)) => {
                bootstrap.decapsulate(body, self.random).map(|key| {
                    let (zone, suite, mut holder) =
                        (bootstrap.zone.name(), bootstrap.suite, [0; 8]);
                    (self.random)(&mut holder);
                    let expiration = now.saturating_add(FIRST_VALIDITY);
                    Session { zone, suite, key, holder, expiration, is_request: true }
                })
            }
            _ => None,
        };
        session.filter(|it| query.name.is_within(it.zone)).ok_or(ExtendedError::BAD_CERTIFICATE)
    }

    /// Answers a query of `query_bytes` from the session's zone. Returns `None` if a ticket
    /// cannot be made.
    pub fn answer<'a>(
        &self,
        session: &Session<'_>,
        zone: &'a Authority,
        mut query: Query<'a>,
        query_bytes: usize,
        minimal: bool,
        now: u32,
    ) -> Option<SkAnswer<'a>> {
        // A referral keeps its DS RRset, for a child that uses signatures.
        let mut answer = zone.answer(query.name, query.rtype, Style { dnssec: true, minimal });
        answer.items.retain_mut(|item| {
            item.signatures = None;
            item.section == Section::Answer || !matches!(item.set.rtype, Type::NSEC | Type::NSEC3)
        });
        let cut = if session.is_request {
            // Anybody can send a request from a forged address, so it must not be amplified.
            let limited =
                |edns: Edns| Edns { udp_limit: edns.udp_limit.min(query_bytes as u16), ..edns };
            query.edns = query.edns.map(limited);
            Some(session.zone)
        } else {
            cut_of(zone, &query, &answer)
        };
        let option = self.option(session, cut, now)?;
        Some(SkAnswer { answer, query, option })
    }

    fn of_certificate<'a>(&self, body: &'a [u8], now: u32) -> Option<Session<'a>> {
        let (certificate, []) = Certificate::split(body)? else { return None };
        let (key, terms) = (self.keyring.open(certificate, now)?, certificate.terms);
        let expiration = terms.expiration.min(now.saturating_add(CHILD_VALIDITY));
        Some(Session {
            zone: terms.zone,
            suite: terms.suite,
            key,
            holder: terms.holder,
            expiration,
            is_request: false,
        })
    }

    fn admits(&self, transport: Transport, now: u32) -> bool {
        let second = u64::from(now) << 32;
        let counter = &self.requests[transport as usize];
        let counted = counter.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |state| {
            let count = if state >> 32 == u64::from(now) { state as u32 } else { 0 };
            (count < self.requests_per_second).then(|| second | u64::from(count + 1))
        });
        counted.is_ok()
    }

    /// The data of a response's option, with room for its MAC.
    fn option(&self, session: &Session<'_>, cut: Option<Name<'_>>, now: u32) -> Option<Vec<u8>> {
        let mut option = Vec::with_capacity(256);
        match cut {
            None => option.extend([kind::RESPONSE, status::NO_CUT]),
            Some(zone) if self.keyring.masters(zone).is_empty() => {
                option.extend([kind::RESPONSE, status::PLAIN_CHILD]);
            }
            Some(zone) => {
                option.extend([kind::RESPONSE, status::GRANT]);
                let ticket = self.keyring.issue(
                    zone,
                    session.holder,
                    now,
                    session.expiration,
                    self.random,
                )?;
                ticket.grant(session.suite, &session.key, self.random, &mut option)?;
            }
        }
        option.extend([0; MAC_BYTES]);
        Some(option)
    }
}

/// The child that a response refers to, or whose DS RRset it is about.
fn cut_of<'a>(zone: &Authority, query: &Query<'a>, answer: &'a Answer<'_>) -> Option<Name<'a>> {
    let is_cut = |name| {
        name != zone.zone().origin() && zone.node(name).is_some_and(|it| it.get(Type::NS).is_some())
    };
    match answer.items.first() {
        Some(item) if answer.ending == Ending::Referral => {
            (item.section == Section::Authority).then(|| item.owner.name())
        }
        _ => Some(query.name).filter(|&name| query.rtype == Type::DS && is_cut(name)),
    }
}
