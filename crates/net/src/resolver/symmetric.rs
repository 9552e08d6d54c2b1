//! SK-DNSSEC: the tickets that zones are asked with.
//!
//! A ticket comes only from a referral under a MAC, or from a request under a key that a trusted DS
//! names. So a reply whose MAC is right is secure, and needs no other check.

use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;

use super::clients::FAILURE_TTL;
use super::delegation::Delegation;
use super::trust::{Proof, Trust};
use super::work::Work;
use super::{Counter, Key, Outside, Resolver, Security};
use crate::sk::{Credential, Suite, Ticket, Word, is_bootstrap_key};

/// What a parent said of a name under its MAC.
#[derive(Clone)]
pub enum Vouched {
    NoCut,
    /// A child that does not speak the protocol, with its DS if it has one.
    Plain(Option<RrSet>),
    /// One that speaks it with a suite that is not allowed here.
    Unknown,
    Symmetric(Lease),
}

impl Vouched {
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(Some(ds)) => ds.wire_bytes(Name::ROOT),
            Self::Symmetric(lease) => lease.bytes(),
            _ => 0,
        }
    }
}

/// A ticket in use.
#[derive(Clone)]
pub struct Lease {
    credential: Rc<Credential>,
    /// After nine tenths of its time.
    pub renewal: u32,
    expires: u32,
}

impl Lease {
    /// None for a ticket of another zone, or one that has ended.
    fn new(ticket: Ticket, zone: Name<'_>, now: u32) -> Option<Self> {
        let expires = ticket.terms().filter(|terms| terms.zone == zone)?.expiration;
        let renewal = expires - expires.checked_sub(now)? / 10;
        Some(Self { credential: Rc::new(Credential::of(ticket)?), renewal, expires })
    }

    fn bytes(&self) -> usize {
        size_of::<Credential>() + 128 + 2 * self.credential.zone.name().wire().len()
    }
}

/// A ticket that was asked for, and the DNSKEY that it was asked under.
#[derive(Clone)]
pub struct Held {
    pub key: Rc<[u8]>,
    lease: Lease,
}

impl<O: Outside> Resolver<O> {
    pub(super) fn allows(&self, suite: Suite) -> bool {
        suite == Suite::Modern || self.settings.sk_paper_suite
    }

    pub(super) fn is_bootstrap_key(&self, key: Dnskey<'_>) -> bool {
        is_bootstrap_key(key).is_some_and(|suite| self.allows(suite))
    }

    pub(super) fn held(&self, zone: Name<'_>) -> Option<Rc<Held>> {
        self.tickets.borrow_mut().get(&Key::new(zone, Type::DNSKEY), self.seconds())
    }

    /// Reads a parent's word on `child`. `sets` may hold its DS.
    pub(super) fn vouched(
        &self,
        word: Word,
        child: Name<'_>,
        sets: &[ReceivedRrSet],
    ) -> Result<Vouched, ExtendedError> {
        Ok(match word {
            Word::NoCut => Vouched::NoCut,
            Word::PlainChild => Vouched::Plain(
                sets.iter().find(|set| set.is(child, Type::DS)).map(|set| set.records.clone()),
            ),
            Word::Grant(ticket) if !ticket.terms().is_some_and(|it| self.allows(it.suite)) => {
                Vouched::Unknown
            }
            Word::Grant(ticket) => Vouched::Symmetric(
                Lease::new(ticket, child, self.seconds()).ok_or(ExtendedError::WRONG_MAC)?,
            ),
        })
    }

    /// What a zone must be asked with, as far as that is known before it is asked.
    pub(super) async fn credential(
        &self,
        delegation: &Rc<Delegation>,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Option<Rc<Credential>>, ExtendedError> {
        let zone = delegation.zone.name();
        if let Some(Vouched::Symmetric(lease)) = &delegation.vouched {
            return Ok(Some(lease.credential.clone()));
        } else if !delegation.may_be_symmetric || (name, rtype) == (zone, Type::DNSKEY) {
            return Ok(None);
        }
        let is_unsigned = |parent: Trust| matches!(parent.security, Security::Insecure(_));
        let is_known = self.known_trust(zone).is_some()
            || self.held(zone).is_some()
            || self.anchor(zone).is_none()
            || self.known_trust(delegation.parent.name()).is_some_and(is_unsigned);
        if !is_known && Box::pin(self.peek_at_keys(delegation, work)).await == Ok(true) {
            return Ok(None);
        }
        match Box::pin(self.trust(zone, work)).await.map(|trust| (trust.proof, trust.security)) {
            Ok((Proof::Bootstrap(key), _)) => {
                Box::pin(self.first_ticket(delegation, key, work)).await.map(Some)
            }
            Ok((Proof::Ticket(lease), _)) => Ok(Some(lease.credential)),
            // The key that is missing may be a bootstrap key.
            Ok((
                _,
                Security::Bogus(reason @ (ExtendedError::NO_KEY | ExtendedError::NOT_POST_QUANTUM)),
            )) => Err(reason),
            Err(ExtendedError::TOO_MUCH_WORK) => Err(ExtendedError::TOO_MUCH_WORK),
            // Validation meets the same fault, and rejects an answer that should have had a MAC.
            _ => Ok(None),
        }
    }

    async fn first_ticket(
        &self,
        delegation: &Delegation,
        key: Rc<[u8]>,
        work: &mut Work,
    ) -> Result<Rc<Credential>, ExtendedError> {
        let zone = delegation.zone.name();
        let held = self.held(zone).filter(|held| held.key == key).map(|held| held.lease.clone());
        if let Some(lease) = held.as_ref().filter(|lease| self.seconds() < lease.renewal) {
            return Ok(lease.credential.clone());
        }
        work.verifications.spend(1)?;
        let request = Credential::request(zone, &key).ok_or(ExtendedError::NO_KEY)?;
        let asked = self.ask_zone(delegation, zone, Type::SOA, Some(&request), &[], work).await;
        let granted = asked.and_then(|(heard, _)| match heard.word {
            Some(Word::Grant(ticket)) => {
                Lease::new(ticket, zone, self.seconds()).ok_or(ExtendedError::WRONG_MAC)
            }
            _ => Err(ExtendedError::WRONG_MAC),
        });
        let lease = match (granted, held) {
            (Ok(lease), _) => {
                // Queries that shared the request all come here.
                let is_new = self.held(zone).is_none_or(|held| held.lease.renewal != lease.renewal);
                self.counters.add(Counter::FirstCertificates, is_new.into());
                lease
            }
            (Err(_), Some(old)) => Lease { renewal: self.seconds() + FAILURE_TTL, ..old },
            (Err(reason), None) => return Err(reason),
        };
        let credential = lease.credential.clone();
        self.hold(zone, Held { key, lease });
        Ok(credential)
    }

    /// A zone that rejects a ticket may have changed its master key, so a new one is got. A ticket
    /// that was asked for is kept until then, as anybody can forge a rejection.
    pub(super) fn doubt_ticket(&self, zone: Name<'_>) {
        self.delegations.borrow_mut().remove(&Key::new(zone, Type::NS));
        self.steps.borrow_mut().remove(&Key::new(zone, Type::DS));
        self.trusts.borrow_mut().remove(&Key::new(zone, Type::DNSKEY));
        if let Some(mut held) = self.held(zone).map(Rc::unwrap_or_clone) {
            held.lease.renewal = 0;
            self.hold(zone, held);
        }
    }

    /// The way to a zone led nowhere. Referrals on it that may have lacked a MAC are not kept for
    /// their TTL, as no validation will find them out.
    pub(super) fn doubt_referrals(&self, zone: Name<'_>) {
        let has_no_macs = |zone: Name<'_>| {
            let trust = self.known_trust(zone);
            self.anchor(zone).is_none()
                || trust.is_some_and(|it| {
                    !it.is_symmetric() && !matches!(it.security, Security::Bogus(_))
                })
        };
        for delegation in zone.ancestors().filter_map(|name| self.delegation(name)) {
            if delegation.vouched.is_none() && !has_no_macs(delegation.parent.name()) {
                self.shorten(&delegation);
            }
        }
    }

    fn hold(&self, zone: Name<'_>, held: Held) {
        let (expires, bytes) = (held.lease.expires, held.lease.bytes() + held.key.len());
        self.tickets.borrow_mut().put(&Key::new(zone, Type::DNSKEY), Rc::new(held), expires, bytes);
    }
}
