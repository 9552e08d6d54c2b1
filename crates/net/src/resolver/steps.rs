//! One step of an answer: what one zone says about one name and type.

use std::pin::Pin;
use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, NameBuf, Rcode, ReceivedRrSet, Response, RrSet, Type};

use super::clients::FAILURE_TTL;
use super::delegation::Delegation;
use super::symmetric::Vouched;
use super::validate::Blame;
use super::work::Work;
use super::{Key, Outside, Resolver, Security};

pub const MAX_TTL: u32 = 86_400;
const MAX_NEGATIVE_TTL: u32 = 3600;

/// Bogus data may be one server's fault, so this many are asked (RFC 4035 §5.5).
const MAX_SERVERS_FOR_BOGUS: usize = 3;

/// No proof needs more than three records, and each would have to be verified.
const MAX_PROOFS: usize = 8;

/// The part of a response that is about the question, and that its zone may say.
#[derive(Clone)]
pub struct Data {
    pub rcode: Rcode,
    /// What was asked for, a CNAME, or a DNAME and the CNAME that follows from it.
    pub answer: Vec<ReceivedRrSet>,
    /// The SOA of a denial, and any NSEC and NSEC3.
    pub authority: Vec<ReceivedRrSet>,
    /// Where an alias leads.
    pub alias: Option<NameBuf>,
}

pub struct Step {
    pub data: Data,
    pub security: Security,
    /// What a parent said under its MAC, when it was asked for a DS.
    pub vouched: Option<Vouched>,
    pub expires: u32,
}

impl Data {
    /// The rest of a chain of aliases is left out, and is asked of its own zone (RFC 2181 §5.4.1).
    pub fn of(response: Response, zone: Name<'_>, name: Name<'_>, rtype: Type) -> Self {
        let Response { mut rcode, mut answer, mut authority, .. } = response;
        let is_above = |set: &ReceivedRrSet| {
            name.is_within(set.owner.name()) && set.owner.name().is_within(zone)
        };
        let is_dname = |set: &ReceivedRrSet| {
            set.records.rtype == Type::DNAME && is_above(set) && set.owner.name() != name
        };
        let mut alias = None;
        if let Some(at) = answer.iter().position(is_dname) {
            answer = vec![answer.swap_remove(at)];
            let ReceivedRrSet { owner, records, .. } = &answer[0];
            alias = records.target().and_then(|target| name.moved(owner.name(), target));
            let made =
                alias.as_ref().map(|to| RrSet::new(Type::CNAME, records.ttl, [to.name().wire()]));
            rcode = if made.is_some() { Rcode::NOERROR } else { Rcode::YXDOMAIN };
            answer.extend(made.map(|records| ReceivedRrSet {
                owner: name.to_buf(),
                records,
                signatures: None,
            }));
            alias = alias.filter(|_| rtype != Type::CNAME);
        } else {
            let is_asked = |set: &ReceivedRrSet| {
                set.is(name, rtype)
                    || rtype == Type::ANY
                        && set.owner.name() == name
                        && set.records.rtype != Type::RRSIG
            };
            if answer.iter().any(is_asked) {
                answer.retain(is_asked);
            } else {
                answer.retain(|set| set.is(name, Type::CNAME));
                alias = answer.first().and_then(|set| set.records.target()).map(Name::to_buf);
            }
            if !answer.is_empty() || rcode == Rcode::YXDOMAIN {
                rcode = Rcode::NOERROR;
            }
        }
        let is_expanded =
            |set: &ReceivedRrSet| set.rrsigs().any(|it| it.labels() < set.owner.name().labels());
        let needs_proof = answer.is_empty() || answer.iter().any(is_expanded);
        authority.retain(|set| match set.records.rtype {
            Type::SOA => answer.is_empty() && is_above(set),
            Type::NSEC | Type::NSEC3 => needs_proof && set.owner.name().is_within(zone),
            _ => false,
        });
        authority.truncate(1 + MAX_PROOFS);
        Self { rcode, answer, authority, alias }
    }

    /// How long it may be kept. A denial without an SOA may not be (RFC 2308 §5).
    pub fn ttl(&self) -> u32 {
        let soa = self.authority.iter().find(|set| set.records.rtype == Type::SOA);
        let most = match soa {
            Some(soa) => soa.records.negative_ttl().min(MAX_NEGATIVE_TTL),
            None if self.answer.is_empty() && self.authority.is_empty() => 0,
            None => MAX_TTL,
        };
        self.sets().map(|set| set.records.ttl).fold(most, u32::min)
    }

    pub fn sets(&self) -> impl Iterator<Item = &ReceivedRrSet> {
        self.answer.iter().chain(&self.authority)
    }
}

/// About what some RRsets take in memory.
pub fn bytes_of<'a>(sets: impl Iterator<Item = &'a ReceivedRrSet>) -> usize {
    let bytes = |set: &ReceivedRrSet| {
        let all = [&set.records].into_iter().chain(&set.signatures);
        2 * size_of::<ReceivedRrSet>()
            + all.map(|it| it.wire_bytes(set.owner.name())).sum::<usize>()
    };
    size_of::<Step>() + sets.map(bytes).sum::<usize>()
}

impl<O: Outside> Resolver<O> {
    /// Boxed, as keys and the addresses of servers take steps of their own.
    pub(super) fn step<'a>(
        &'a self,
        name: Name<'a>,
        rtype: Type,
        work: &'a mut Work,
    ) -> Pin<Box<dyn Future<Output = Result<Rc<Step>, ExtendedError>> + 'a>> {
        if work.is_unchecked {
            return Box::pin(self.unchecked_step(name, rtype, work));
        }
        Box::pin(async move {
            if let Some(step) = self.steps.borrow_mut().get(&Key::new(name, rtype), self.seconds())
            {
                return Ok(step);
            }
            work.enter(name, rtype)?;
            let step = self.fetch_step(name, rtype, work).await;
            work.leave();
            let step = Rc::new(step?);
            let bytes = bytes_of(step.data.sets());
            self.steps.borrow_mut().put(&Key::new(name, rtype), step.clone(), step.expires, bytes);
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
            let mut data = Data::of(found.response, zone, name, rtype);
            if let Some(word) = found.word {
                let vouched = (rtype == Type::DS)
                    .then(|| self.vouched(word, name, &data.answer))
                    .transpose()?;
                let mut expires = self.seconds().saturating_add(data.ttl());
                if let Some(Vouched::Symmetric(lease)) = &vouched {
                    expires = expires.min(lease.renewal);
                }
                return Ok(Step { data, security: Security::Secure, vouched, expires });
            }
            if let Some(keys) = data.answer.first_mut().filter(|set| set.is(name, Type::DNSKEY)) {
                self.drop_unnamed_bootstrap_keys(keys, work).await?;
            }
            let (step, blame) = self.checked(data, zone, name, rtype, work).await?;
            if let Blame::NoMac(symmetric) = &blame {
                if std::mem::replace(&mut has_restarted, true) {
                    return Err(ExtendedError::WRONG_MAC);
                }
                self.start_again_at(symmetric.name(), &found.delegation);
                continue;
            }
            avoided.push(found.server);
            let has_others = found.delegation.may_have_others(&avoided);
            let may_fail_again = work.failed_verifications.0 >= 4;
            if !(matches!(blame, Blame::Server)
                && has_others
                && may_fail_again
                && avoided.len() < MAX_SERVERS_FOR_BOGUS)
            {
                return Ok(step);
            }
            bogus = Some(step);
        }
    }

    /// A zone turned out to be symmetric after it was asked without a ticket. Its server may have
    /// its parent too, and so sent no referral; or the referral was tampered with.
    fn start_again_at(&self, zone: Name<'_>, asked: &Delegation) {
        let lower = asked.zone.name().ancestors().take_while(|it| it.is_within(zone));
        lower.for_each(|name| self.delegations.borrow_mut().remove(&Key::new(name, Type::NS)));
        let own = match self.delegation(zone) {
            Some(known) => Rc::unwrap_or_clone(known),
            None if zone == asked.zone.name() => asked.clone(),
            None if zone.is_within(asked.zone.name()) => Delegation {
                zone: zone.to_buf(),
                parent: asked.zone.clone(),
                ds: None,
                vouched: None,
                ..asked.clone()
            },
            None => return,
        };
        self.remember(Delegation { may_be_symmetric: true, ..own });
    }

    /// The DS that came with the referral saves a query, and so does its denial. That has no SOA,
    /// and so is no answer for a client.
    pub(super) async fn ds_from_referral(
        &self,
        name: Name<'_>,
        denial: bool,
        work: &mut Work,
    ) -> Result<Option<Step>, ExtendedError> {
        let Some(delegation) = self.delegation(name) else { return Ok(None) };
        let Some(data) = delegation.ds.as_ref().filter(|it| it.answer.is_empty() == denial) else {
            return Ok(None);
        };
        let parent = delegation.parent.name();
        let (mut step, _) = self.checked(data.clone(), parent, name, Type::DS, work).await?;
        step.expires = step.expires.min(delegation.expires);
        Ok(Some(step).filter(|step| !matches!(step.security, Security::Bogus(_))))
    }

    async fn checked(
        &self,
        data: Data,
        zone: Name<'_>,
        name: Name<'_>,
        rtype: Type,
        work: &mut Work,
    ) -> Result<(Step, Blame), ExtendedError> {
        let mut expires = self.seconds().saturating_add(data.ttl());
        let outcome = self.validate(&data, zone, name, rtype, &mut expires, work).await?;
        if matches!(outcome.security, Security::Bogus(_)) {
            expires = self.seconds() + FAILURE_TTL;
        }
        Ok((Step { data, security: outcome.security, vouched: None, expires }, outcome.blame))
    }
}
