//! Getting the tickets that zones are asked with.
//!
//! A ticket comes only from a referral with a valid MAC, or from a request under a bootstrap key
//! that a trusted DS record proves. A response with a valid MAC is therefore secure.

use std::rc::Rc;

use dnsgauge_sk::{ChildStatus, Credential, Lease, SkCut};
use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, Type};

use crate::resolver::counters::Counter;
use crate::resolver::data::{
    CacheKey, Delegation, FAILURE_TTL, FirstTicket, Proof, Security, Trust,
};
use crate::resolver::runtime::Runtime;
use crate::resolver::state::Resolver;
use crate::resolver::work::Work;

impl<R: Runtime> Resolver<R> {
    /// Interprets what a parent says about `child`, whose DS RRset may be among `sets`.
    pub(in crate::resolver) fn sk_cut(
        &self,
        status: ChildStatus,
        child: Name<'_>,
        sets: &[ReceivedRrSet],
    ) -> Result<SkCut, ExtendedError> {
        SkCut::new(status, child, sets, |suite| self.allows(suite), self.seconds())
            .ok_or(ExtendedError::WRONG_MAC)
    }

    /// The credential that a zone must be asked with, as far as that is known beforehand.
    pub(in crate::resolver) async fn credential(
        &self,
        delegation: &Rc<Delegation>,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Option<Rc<Credential>>, ExtendedError> {
        let zone = delegation.zone.name();
        if let Some(SkCut::Symmetric(lease)) = &delegation.sk_cut {
            return Ok(Some(lease.credential.clone()));
        } else if !delegation.may_have_bootstrap_key || (name, rtype) == (zone, Type::DNSKEY) {
            return Ok(None);
        }
        let is_unsigned = |parent: Trust| matches!(parent.security, Security::Insecure(_));
        let is_known = self.known_trust(zone).is_some()
            || self.first_ticket(zone).is_some()
            || self.anchor(zone).is_none()
            || self.known_trust(delegation.parent.name()).is_some_and(is_unsigned);
        if !is_known && Box::pin(self.peek_at_keys(delegation, work)).await == Ok(true) {
            return Ok(None);
        }
        match Box::pin(self.trust(zone, work)).await.map(|trust| (trust.proof, trust.security)) {
            Ok((Proof::Bootstrap(key), _)) => {
                Box::pin(self.request_ticket(delegation, key, work)).await.map(Some)
            }
            Ok((Proof::Ticket(lease), _)) => Ok(Some(lease.credential)),
            // The key that is missing may be a bootstrap key.
            Ok((
                _,
                Security::Bogus(reason @ (ExtendedError::NO_KEY | ExtendedError::NOT_POST_QUANTUM)),
            )) => Err(reason),
            Err(ExtendedError::TOO_MUCH_WORK) => Err(ExtendedError::TOO_MUCH_WORK),
            // Validation will meet the same failure, and rejects a response that should have had a
            // MAC.
            _ => Ok(None),
        }
    }

    async fn request_ticket(
        &self,
        delegation: &Delegation,
        key: Rc<[u8]>,
        work: &mut Work,
    ) -> Result<Rc<Credential>, ExtendedError> {
        let zone = delegation.zone.name();
        let held =
            self.first_ticket(zone).filter(|held| held.key == key).map(|held| held.lease.clone());
        if let Some(lease) = held.as_ref().filter(|lease| self.seconds() < lease.renewal) {
            return Ok(lease.credential.clone());
        }
        work.verifications.spend(1)?;
        let request = Credential::request(zone, &key).ok_or(ExtendedError::NO_KEY)?;
        let asked = self.ask_zone(delegation, zone, Type::SOA, Some(&request), &[], work).await;
        let granted = asked.and_then(|(received, _)| match received.sk_status {
            Some(ChildStatus::Grant(ticket)) => {
                Lease::new(ticket, zone, self.seconds()).ok_or(ExtendedError::WRONG_MAC)
            }
            _ => Err(ExtendedError::WRONG_MAC),
        });
        let lease = match (granted, held) {
            (Ok(lease), _) => {
                // All queries that shared the request come here, and it must be counted once.
                let is_new =
                    self.first_ticket(zone).is_none_or(|held| held.lease.renewal != lease.renewal);
                self.counters.add(Counter::FirstCertificates, is_new.into());
                lease
            }
            (Err(_), Some(old)) => Lease { renewal: self.seconds() + FAILURE_TTL, ..old },
            (Err(reason), None) => return Err(reason),
        };
        let credential = lease.credential.clone();
        self.cache_first_ticket(zone, FirstTicket { key, lease });
        Ok(credential)
    }

    /// A zone that rejects a ticket may have changed its master key, so the next query gets a new
    /// ticket. A requested ticket is kept until then, since anybody can forge a rejection.
    pub(in crate::resolver) fn renew_ticket(&self, zone: Name<'_>) {
        self.delegations.remove(&CacheKey::new(zone, Type::NS));
        self.steps.remove(&CacheKey::new(zone, Type::DS));
        self.trusts.remove(&CacheKey::new(zone, Type::DNSKEY));
        if let Some(mut held) = self.first_ticket(zone).map(Rc::unwrap_or_clone) {
            held.lease.renewal = 0;
            self.cache_first_ticket(zone, held);
        }
    }

    /// After a zone could not be reached, shortens the life of the referrals to it that should
    /// perhaps have had a MAC. If they were forged, no validation would find that out.
    pub(in crate::resolver) fn expire_unauthenticated_referrals(&self, zone: Name<'_>) {
        let has_no_macs = |zone: Name<'_>| {
            let trust = self.known_trust(zone);
            self.anchor(zone).is_none()
                || trust
                    .is_some_and(|it| !it.uses_macs() && !matches!(it.security, Security::Bogus(_)))
        };
        for delegation in zone.ancestors().filter_map(|name| self.delegation(name)) {
            if delegation.sk_cut.is_none() && !has_no_macs(delegation.parent.name()) {
                self.expire_soon(&delegation);
            }
        }
    }

    /// Prepares to ask again when a zone turns out to use SK-DNSSEC, but was asked without a
    /// ticket. Either its server has the parent too and sent no referral, or the referral was
    /// forged.
    pub(in crate::resolver) fn restart_with_ticket(&self, zone: Name<'_>, asked: &Delegation) {
        let lower = asked.zone.name().ancestors().take_while(|it| it.is_within(zone));
        lower.for_each(|name| self.delegations.remove(&CacheKey::new(name, Type::NS)));
        let own = match self.delegation(zone) {
            Some(known) => Rc::unwrap_or_clone(known),
            None if zone == asked.zone.name() => asked.clone(),
            None if zone.is_within(asked.zone.name()) => Delegation {
                zone: zone.to_buf(),
                parent: asked.zone.clone(),
                ds: None,
                sk_cut: None,
                ..asked.clone()
            },
            None => return,
        };
        self.cache_delegation(Delegation { may_have_bootstrap_key: true, ..own });
    }

    fn cache_first_ticket(&self, zone: Name<'_>, held: FirstTicket) {
        let (expires, bytes) = (held.lease.expires, held.lease.bytes() + held.key.len());
        self.sk_tickets.put(&CacheKey::new(zone, Type::DNSKEY), Rc::new(held), expires, bytes);
    }
}
