//! Answering with SK-DNSSEC. Nothing is kept for any resolver.

use std::sync::atomic::{AtomicU64, Ordering};

use dnsgauge_wire::{
    Edns, ExtendedError, Name, Query, Rcode, ResponseWriter, RrSet, Section, Transport, Type, flag,
};
use dnsgauge_zone::Zone;
use dnsgauge_zone::answer::{Answer, Ending, Style};

use super::{AddError, Served, Server, write};
use crate::sk::{
    BootstrapKey, Certificate, Keyring, MAC_BYTES, Nonce, Random, Secret, Suite, kind, status,
};

/// Seconds for a certificate that a request gets, and for one that a referral gives.
const FIRST_VALIDITY: u32 = 30 * 86_400;
const CHILD_VALIDITY: u32 = 86_400;

/// A server's keys, and its limit on requests.
pub struct Symmetric {
    pub(super) keyring: Keyring,
    random: Random,
    requests_per_second: u32,
    /// The second and its count, for UDP and for TCP. A forged source can use up only the first.
    requests: [AtomicU64; 2],
}

/// Who asks, as its certificate or request shows.
struct Session<'a> {
    zone: Name<'a>,
    suite: Suite,
    key: Secret,
    holder: [u8; 8],
    expiration: u32,
    is_request: bool,
}

impl Symmetric {
    /// `requests_per_second` holds for UDP and for TCP each.
    pub fn new(keyring: Keyring, requests_per_second: u32, random: Random) -> Self {
        Self { keyring, random, requests_per_second, requests: Default::default() }
    }

    /// Puts a zone's bootstrap keys into it, and returns whether it has any.
    pub(super) fn publish(&self, zone: &mut Zone) -> Result<bool, AddError> {
        let keys = self.keyring.bootstraps(zone.origin());
        if keys.is_empty() {
            return Ok(false);
        } else if zone.apex().get(Type::DNSKEY).is_some() {
            return Err(AddError::Signed(zone.origin().to_buf()));
        }
        let set = RrSet::new(Type::DNSKEY, zone.soa().ttl, keys.iter().map(BootstrapKey::dnskey));
        zone.nodes_mut()[0].put(set);
        Ok(true)
    }

    fn session<'a>(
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

    /// The data of a reply's option, with room for its MAC.
    fn option(&self, session: &Session<'_>, cut: Option<Name<'_>>, now: u32) -> Option<Vec<u8>> {
        let mut option = Vec::with_capacity(256);
        match cut {
            None => option.extend([kind::REPLY, status::NO_CUT]),
            Some(zone) if self.keyring.masters(zone).is_empty() => {
                option.extend([kind::REPLY, status::PLAIN_CHILD]);
            }
            Some(zone) => {
                option.extend([kind::REPLY, status::GRANT]);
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

impl Server {
    /// A server without keys ignores the option, like any that does not know it.
    pub(super) fn speaks_for(&self, query: &Query<'_>) -> bool {
        query.sk.is_some() && self.symmetric.is_some()
    }

    pub(super) fn answer_symmetric(
        &self,
        message: &[u8],
        query: &Query<'_>,
        reply: ResponseWriter<'_>,
        now: u32,
        out: &mut Vec<u8>,
    ) {
        let Some(symmetric) = &self.symmetric else { return };
        let session = symmetric.session(query, reply.transport, now);
        // Also where this server has a zone below, the certificate's zone answers.
        let found = session.and_then(|it| {
            Ok((self.zones.get(it.zone.wire()).ok_or(ExtendedError::NOT_AUTHORITATIVE)?, it))
        });
        let (zone, session) = match found {
            Ok(found) => found,
            Err(ExtendedError::TOO_MANY_REQUESTS) if reply.transport == Transport::Udp => {
                ResponseWriter { flags: flag::TC, ..reply }.write(query, [], out);
                return;
            }
            Err(reason) => return reply.fail(query, Rcode::REFUSED, reason, out),
        };
        let (answer, mut query) = (self.without_signatures(zone, query), *query);
        let cut = if session.is_request {
            // Anybody can make a request, so its reply is no larger.
            query.edns = query
                .edns
                .map(|it| Edns { udp_limit: it.udp_limit.min(message.len() as u16), ..it });
            Some(session.zone)
        } else {
            cut_of(zone, &query, &answer)
        };
        let signed = symmetric.option(&session, cut, now).and_then(|option| {
            write(&answer, &query, ResponseWriter { sk: Some(&option), ..reply }, out);
            session.suite.sign(&session.key, session.zone, message, out)
        });
        if signed.is_none() {
            reply.fail(&query, Rcode::SERVFAIL, ExtendedError::CANNOT_SIGN, out);
        }
    }

    /// A referral keeps its DS, for a child that has public-key DNSSEC.
    fn without_signatures<'a>(&self, zone: &'a Served, query: &Query<'a>) -> Answer<'a> {
        let mut answer = zone.authority.answer(
            query.name,
            query.rtype,
            Style { dnssec: true, minimal: self.minimal },
        );
        answer.items.retain_mut(|item| {
            item.signatures = None;
            item.section == Section::Answer || !matches!(item.set.rtype, Type::NSEC | Type::NSEC3)
        });
        answer
    }
}

/// The child that a reply refers to, or whose DS it is about.
fn cut_of<'a>(zone: &Served, query: &Query<'a>, answer: &'a Answer<'_>) -> Option<Name<'a>> {
    let is_cut = |name| {
        name != zone.authority.zone().origin()
            && zone.authority.node(name).is_some_and(|it| it.get(Type::NS).is_some())
    };
    match answer.items.first() {
        Some(item) if answer.ending == Ending::Referral => {
            (item.section == Section::Authority).then(|| item.owner.name())
        }
        _ => Some(query.name).filter(|&name| query.rtype == Type::DS && is_cut(name)),
    }
}
