//! Choosing among the servers of one zone.

use std::net::IpAddr;

use dnsgauge_sk::Credential;
use dnsgauge_wire::{ExtendedError, Name, Rcode, Response, Type, flag};

use super::data::{Delegation, ExchangeError, Received};
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

/// A server is given up after this many timeouts.
const MAX_TIMEOUTS: u8 = 5;

impl<R: Runtime> Resolver<R> {
    /// Asks the servers of one zone, the fastest first, until one gives a usable response.
    pub(super) async fn ask_zone(
        &self,
        delegation: &Delegation,
        name: Name<'_>,
        rtype: Type,
        credential: Option<&Credential>,
        avoided: &[IpAddr],
        work: &mut Work,
    ) -> Result<(Received, IpAddr), ExtendedError> {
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
                        let found = step.data.addresses();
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
            let is_in_time = self.runtime.now() < work.deadline;
            let (server, timeouts) = best.filter(|_| is_in_time).ok_or(failure)?;
            work.queries.spend(1)?;
            let mut outcome = self.exchange(*server, name, rtype, credential, work.deadline).await;
            let is_for_bootstrap_key = delegation.may_have_bootstrap_key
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
                Ok(received) if !is_lame(&received.response, delegation.zone.name(), name) => {
                    return Ok((received, *server));
                }
                Err(ExchangeError::BadMac) => {
                    (*timeouts, failure) = (MAX_TIMEOUTS, ExtendedError::WRONG_MAC)
                }
                Err(ExchangeError::NoSocket) => {
                    (*timeouts, failure) = (MAX_TIMEOUTS, ExtendedError::NO_SOCKET)
                }
                Err(ExchangeError::Timeout) => *timeouts += 1,
                _ => *timeouts = MAX_TIMEOUTS,
            }
        }
    }
}

/// Whether a server fails, refuses, or is not authoritative for the zone (RFC 4697 §2.2).
fn is_lame(response: &Response, zone: Name<'_>, name: Name<'_>) -> bool {
    if ![Rcode::NOERROR, Rcode::NXDOMAIN, Rcode::YXDOMAIN].contains(&response.rcode) {
        return true;
    }
    match response.referral().map(|set| set.owner.name()) {
        // A NODATA may have the zone's own NS set in place of its SOA (RFC 2308 §2.2.1).
        Some(cut) if cut == zone => !response.has(flag::AA),
        Some(cut) => !cut.is_within(zone) || !name.is_within(cut),
        // Some load balancers forget to set AA. If RA is set instead, a resolver's cache answered.
        None => {
            !response.has(flag::AA)
                && (response.has(flag::RA)
                    || response.answer.is_empty() && response.authority.is_empty())
        }
    }
}
