//! Resolving, validating and caching one step of an answer.

use std::pin::Pin;
use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, Type};

use super::data::{CacheKey, FAILURE_TTL, ParentLink, Security, Step, StepData, bytes_of};
use super::runtime::Runtime;
use super::sk::drop_unproven_bootstrap_keys;
use super::state::Resolver;
use super::validate::Cause;
use super::work::Work;

/// Bogus data may be one server's fault, so up to this many servers are asked (RFC 4035 §5.5).
const MAX_SERVERS_FOR_BOGUS: usize = 3;

impl<R: Runtime> Resolver<R> {
    /// Returns a step from the cache, or resolves it. The future is boxed because it is recursive:
    /// keys and the addresses of name servers take steps of their own.
    pub(super) fn step<'a>(
        &'a self,
        name: Name<'a>,
        rtype: Type,
        work: &'a mut Work,
    ) -> Pin<Box<dyn Future<Output = Result<Rc<Step>, ExtendedError>> + 'a>> {
        if work.skips_validation {
            return Box::pin(self.unvalidated_step(name, rtype, work));
        }
        Box::pin(async move {
            if let Some(step) = self.steps.get(&CacheKey::new(name, rtype), self.seconds()) {
                return Ok(step);
            }
            work.enter(name, rtype)?;
            let step = self.fetch_step(name, rtype, work).await;
            work.leave();
            let step = Rc::new(step?);
            let bytes = bytes_of(step.data.sets());
            self.steps.put(&CacheKey::new(name, rtype), step.clone(), step.expires, bytes);
            Ok(step)
        })
    }

    async fn fetch_step(
        &self,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<Step, ExtendedError> {
        if rtype == Type::DS
            && let Some(step) = self.ds_from_referral(name, false, work).await?
        {
            return Ok(step);
        }
        let (mut avoided, mut bogus, mut has_restarted) = (Vec::new(), None, false);
        let mut peeked = self.peeked(name, rtype);
        loop {
            let found = match peeked.take() {
                Some(found) => found?,
                None => match self.iterate(name, rtype, &avoided, work).await {
                    Ok(found) => found,
                    Err(reason) => return bogus.ok_or(reason),
                },
            };
            let zone = found.delegation.zone.name();
            let mut data = StepData::of(found.response, zone, name, rtype);
            if let Some(sk_status) = found.sk_status {
                let sk_cut = (rtype == Type::DS)
                    .then(|| self.sk_cut(sk_status, name, &data.answer))
                    .transpose()?;
                let mut expires = self.seconds().saturating_add(data.ttl());
                if let Some(cut) = &sk_cut {
                    expires = expires.min(cut.valid_until());
                }
                return Ok(Step { data, security: Security::Secure, sk_cut, expires });
            }
            if let Some(keys) = data.answer.first_mut().filter(|set| set.is(name, Type::DNSKEY))
                && self.has_only_bootstrap_keys(keys)
                && let ParentLink::Ds(ds) = self.link(keys.owner.name(), &mut 0, work).await?
            {
                drop_unproven_bootstrap_keys(keys, &ds);
            }
            let (step, cause) = self.validated_step(data, zone, name, rtype, work).await?;
            if let Cause::NoMac(sk_zone) = &cause {
                if std::mem::replace(&mut has_restarted, true) {
                    return Err(ExtendedError::WRONG_MAC);
                }
                self.restart_with_ticket(sk_zone.name(), &found.delegation);
                continue;
            }
            avoided.push(found.server);
            let has_others = found.delegation.may_have_others(&avoided);
            let may_fail_again = work.failed_verifications.0 >= 4;
            if !(matches!(cause, Cause::Server)
                && has_others
                && may_fail_again
                && avoided.len() < MAX_SERVERS_FOR_BOGUS)
            {
                return Ok(step);
            }
            bogus = Some(step);
        }
    }

    /// Validates the DS RRset that came with a referral, which saves a query. With `is_negative`,
    /// it validates the proof that there is none. That proof lacks an SOA, so no client gets it.
    pub(super) async fn ds_from_referral(
        &self,
        name: Name<'_>,
        is_negative: bool,
        work: &mut Work,
    ) -> Result<Option<Step>, ExtendedError> {
        let Some(delegation) = self.delegation(name) else { return Ok(None) };
        let Some(data) = delegation.ds.as_ref().filter(|it| it.answer.is_empty() == is_negative)
        else {
            return Ok(None);
        };
        let parent = delegation.parent.name();
        let (mut step, _) = self.validated_step(data.clone(), parent, name, Type::DS, work).await?;
        step.expires = step.expires.min(delegation.expires);
        Ok(Some(step).filter(|step| !matches!(step.security, Security::Bogus(_))))
    }

    async fn validated_step(
        &self,
        data: StepData,
        zone: Name<'_>,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<(Step, Cause), ExtendedError> {
        let mut expires = self.seconds().saturating_add(data.ttl());
        let outcome = self.validate(&data, zone, name, rtype, &mut expires, work).await?;
        if matches!(outcome.security, Security::Bogus(_)) {
            expires = self.seconds() + FAILURE_TTL;
        }
        Ok((Step { data, security: outcome.security, sk_cut: None, expires }, outcome.cause))
    }
}
