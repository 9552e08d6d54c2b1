//! Following referrals to the zone that holds a name (RFC 1034 §5.3.3).

use std::net::IpAddr;
use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, Rcode, Response, Type, flag};

use super::clients::FAILURE_TTL;
use super::delegation::{Delegation, address};
use super::exchange::{Fault, Heard};
use super::symmetric::Vouched;
use super::trust::is_private;
use super::work::Work;
use super::{Key, Outside, Resolver};
use crate::sk::{Credential, Word};

/// How often one server is asked without a reply.
const MAX_TIMEOUTS: u8 = 5;

/// A response that is no referral.
#[derive(Clone)]
pub struct Found {
    pub response: Response,
    /// There is one if a MAC proves the response.
    pub word: Option<Word>,
    pub delegation: Rc<Delegation>,
    pub server: IpAddr,
}

impl<O: Outside> Resolver<O> {
    pub(super) fn delegation(&self, zone: Name<'_>) -> Option<Rc<Delegation>> {
        self.delegations.borrow_mut().get(&Key::new(zone, Type::NS), self.seconds())
    }

    pub(super) fn closest_delegation(&self, name: Name<'_>) -> Rc<Delegation> {
        let known = name.ancestors().find_map(|zone| self.delegation(zone));
        known.unwrap_or_else(|| self.root.clone())
    }

    pub(super) fn remember(&self, delegation: Delegation) -> Rc<Delegation> {
        let (delegation, mut all) = (Rc::new(delegation), self.delegations.borrow_mut());
        let key = Key::new(delegation.zone.name(), Type::NS);
        all.put(&key, delegation.clone(), delegation.expires, delegation.bytes());
        delegation
    }

    /// Keeps a delegation no longer than a failure.
    pub(super) fn shorten(&self, delegation: &Delegation) {
        if delegation.zone.name() != Name::ROOT {
            let expires = delegation.expires.min(self.seconds() + FAILURE_TTL);
            self.remember(Delegation { expires, ..delegation.clone() });
        }
    }

    pub(super) async fn iterate(
        &self,
        name: Name<'_>,
        rtype: Type,
        avoided: &[IpAddr],
        work: &mut Work,
    ) -> Result<Found, ExtendedError> {
        // A DS lies above its zone cut.
        let within = name.parent().filter(|_| rtype == Type::DS).unwrap_or(name);
        let closest = || self.closest_delegation(within);
        let (mut delegation, mut has_doubted) = (closest(), false);
        loop {
            let zone = delegation.zone.name();
            let credential = self.credential(&delegation, name, rtype, work).await;
            let credential = credential.inspect_err(|_| self.shorten(&delegation))?;
            let asked =
                self.ask_zone(&delegation, name, rtype, credential.as_deref(), avoided, work).await;
            if matches!(asked, Err(ExtendedError::WRONG_MAC)) && !has_doubted {
                self.doubt_ticket(zone);
                (delegation, has_doubted) = (closest(), true);
                continue;
            }
            let (Heard { response, word }, server) =
                asked.inspect_err(|_| self.doubt_referrals(zone))?;
            let is_way_down =
                |cut: Name<'_>| cut != zone && within.is_within(cut) && cut.is_within(zone);
            let Some(servers) = response.referral().filter(|set| is_way_down(set.owner.name()))
            else {
                return Ok(Found { response, word, delegation, server });
            };
            let mut child =
                Delegation::of_referral(&response, servers, &delegation, self.seconds());
            child.may_be_symmetric |= self
                .anchor(child.zone.name())
                .is_some_and(|it| it.0 == child.zone && is_private(&it.1));
            child.vouched = word
                .map(|it| self.vouched(it, child.zone.name(), &response.authority))
                .transpose()?;
            if let Some(Vouched::Symmetric(lease)) = &child.vouched {
                child.expires = child.expires.min(lease.renewal);
            }
            delegation = self.remember(child);
        }
    }

    /// Asks the servers of one zone, the fastest first, until one gives a reply of use.
    pub(super) async fn ask_zone(
        &self,
        delegation: &Delegation,
        name: Name<'_>,
        rtype: Type,
        credential: Option<&Credential>,
        avoided: &[IpAddr],
        work: &mut Work,
    ) -> Result<(Heard, IpAddr), ExtendedError> {
        let mut failure = ExtendedError::UNREACHABLE;
        let mut servers = Vec::from_iter(delegation.addresses.iter().map(|&it| (it, 0)));
        let mut lookups = [Type::A, Type::AAAA]
            .into_iter()
            .flat_map(|rtype| delegation.glueless.iter().map(move |host| (host, rtype)));
        loop {
            let open =
                servers.iter_mut().filter(|it| it.1 < MAX_TIMEOUTS && !avoided.contains(&it.0));
            let best = open.min_by_key(|it| (it.1, self.expected_delay(it.0)));
            if best.as_ref().is_none_or(|best| best.1 > 0)
                && let Some((host, rtype)) = lookups.next()
            {
                match self.step(host.name(), rtype, work).await {
                    Ok(step) => {
                        let sets = step.data.answer.iter().map(|set| &set.records);
                        let found = sets.flat_map(|set| {
                            set.records().filter_map(|data| address(set.rtype, data))
                        });
                        let new = Vec::from_iter(
                            found.filter(|it| servers.iter().all(|known| known.0 != *it)).take(4),
                        );
                        servers.extend(new.into_iter().map(|it| (it, 0)));
                    }
                    Err(ExtendedError::TOO_MUCH_WORK) => return Err(ExtendedError::TOO_MUCH_WORK),
                    Err(ExtendedError::NO_SOCKET) => failure = ExtendedError::NO_SOCKET,
                    Err(_) => {}
                }
                continue;
            }
            let is_in_time = self.outside.now() < work.deadline;
            let (server, timeouts) = best.filter(|_| is_in_time).ok_or(failure)?;
            work.queries.spend(1)?;
            let mut outcome = self.exchange(*server, name, rtype, credential, work.deadline).await;
            let is_for_bootstrap_key = delegation.may_be_symmetric
                && credential.is_none()
                && (name, rtype) == (delegation.zone.name(), Type::DNSKEY);
            if is_for_bootstrap_key
                && outcome.as_ref().is_ok_and(|it| self.contradicts_ds(delegation, &it.response))
            {
                work.queries.spend(1)?;
                outcome =
                    Box::pin(self.keys_over_tcp(*server, name, work.deadline)).await.or(outcome);
            }
            match outcome {
                Ok(heard) if !is_lame(&heard.response, delegation.zone.name(), name) => {
                    return Ok((heard, *server));
                }
                Err(Fault::Forged) => {
                    (*timeouts, failure) = (MAX_TIMEOUTS, ExtendedError::WRONG_MAC)
                }
                Err(Fault::NoSocket) => {
                    (*timeouts, failure) = (MAX_TIMEOUTS, ExtendedError::NO_SOCKET)
                }
                Err(Fault::Timeout) => *timeouts += 1,
                _ => *timeouts = MAX_TIMEOUTS,
            }
        }
    }
}

/// Whether a server fails, refuses, or speaks for another zone than it was asked as (RFC 4697 §2.2).
fn is_lame(response: &Response, zone: Name<'_>, name: Name<'_>) -> bool {
    if ![Rcode::NOERROR, Rcode::NXDOMAIN, Rcode::YXDOMAIN].contains(&response.rcode) {
        return true;
    }
    match response.referral().map(|set| set.owner.name()) {
        // A NODATA may have the zone's own NS set in place of its SOA (RFC 2308 §2.2.1).
        Some(cut) if cut == zone => !response.has(flag::AA),
        Some(cut) => !cut.is_within(zone) || !name.is_within(cut),
        // Some load balancers forget AA. With RA, it is a resolver's cache that answers.
        None => {
            !response.has(flag::AA)
                && (response.has(flag::RA)
                    || response.answer.is_empty() && response.authority.is_empty())
        }
    }
}
