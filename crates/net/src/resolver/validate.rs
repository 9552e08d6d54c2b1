//! Deciding whether the data of one step is secure, insecure or bogus (RFC 4035 §5).

use dnsgauge_wire::{ExtendedError, Name, NameBuf, Rcode, ReceivedRrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;

use super::data::ds::is_post_quantum;
use super::data::{ParentLink, Proof, Security, StepData, ZoneKey};
use super::proofs::{self, Claim};
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

pub struct Outcome {
    pub security: Security,
    pub cause: Cause,
}

/// Where the fault lies if data is bogus, which decides whether to ask again.
pub enum Cause {
    /// The data is not bogus, or the fault is higher up in the chain of trust.
    Elsewhere,
    /// This server's response is at fault, so another server may do better.
    Server,
    /// The response had no MAC, but this zone uses SK-DNSSEC.
    NoMac(NameBuf),
}

impl Outcome {
    fn own(security: Security) -> Self {
        let is_bogus = matches!(security, Security::Bogus(_));
        Self { security, cause: if is_bogus { Cause::Server } else { Cause::Elsewhere } }
    }

    fn inherited(security: Security) -> Self {
        Self { security, cause: Cause::Elsewhere }
    }

    fn no_mac(zone: Name<'_>) -> Self {
        Self {
            security: Security::Bogus(ExtendedError::WRONG_MAC),
            cause: Cause::NoMac(zone.to_buf()),
        }
    }
}

impl<R: Runtime> Resolver<R> {
    /// `zone` is the one whose server was asked. That server may also answer from a zone below it.
    pub(super) async fn validate(
        &self,
        data: &StepData,
        zone: Name<'_>,
        name: Name<'_>,
        rtype: Type,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Outcome, ExtendedError> {
        let first = data.answer.first();
        // The name that decides which zone the data belongs to.
        let subject = match first {
            Some(set) if set.records.rtype != Type::DS => set.owner.name(),
            _ => name.parent().filter(|_| rtype == Type::DS).unwrap_or(name),
        };
        // A DNAME above a trust anchor would lead around it.
        let is_dname = first.is_some_and(|set| set.owner.name() != name);
        if is_dname && self.anchor(subject) != self.anchor(name) {
            return Ok(Outcome::own(Security::Bogus(ExtendedError::NO_SIGNATURE)));
        }
        // RRSIGs are not signed (RFC 4035 §2.2).
        let anchor = self
            .anchor(subject)
            .filter(|_| first.is_none_or(|set| set.records.rtype != Type::RRSIG));
        let Some((anchor, _)) = anchor else { return Ok(Outcome::own(Security::Insecure(None))) };
        let zone = if zone.is_within(anchor.name()) { zone } else { anchor.name() };
        if rtype == Type::DNSKEY {
            match (self.link(name, expires, work).await?, first.filter(|set| set.is(name, rtype))) {
                (ParentLink::Ds(ds), Some(set)) => {
                    return Ok(Outcome::own(self.validate_keys(set, &ds, expires, work).await?));
                }
                (ParentLink::Ds(_), None) => {
                    return Ok(Outcome::own(Security::Bogus(ExtendedError::NO_KEY)));
                }
                (ParentLink::Broken(security), Some(_)) => return Ok(Outcome::inherited(security)),
                (ParentLink::Broken(security), None) if name == zone => {
                    return Ok(Outcome::inherited(security));
                }
                _ => {}
            }
        }
        let mut trust = self.trust(zone, work).await?;
        let deciding = if first.is_some() { &data.answer[..1] } else { &data.authority[..] };
        let signers = deciding.iter().flat_map(ReceivedRrSet::rrsigs).map(|rrsig| rrsig.signer);
        let signer = signers
            .filter(|&it| subject.is_within(it) && it.is_within(zone))
            .max_by_key(|it| it.labels());
        if trust.uses_macs() {
            return Ok(Outcome::no_mac(zone));
        } else if trust.security == Security::Secure
            && let Some(lower) = signer.filter(|&signer| signer != zone)
        {
            trust = self.trust(lower, work).await?;
        }
        match (signer, &trust.proof) {
            _ if trust.security != Security::Secure => Ok(Outcome::inherited(trust.security)),
            (Some(signer), Proof::Signatures(keys)) => self
                .validate_signed(data, signer, keys, (name, rtype), expires, work)
                .await
                .map(Outcome::own),
            (Some(signer), _) => Ok(Outcome::no_mac(signer)),
            (None, _) => self.validate_unsigned(zone, subject, expires, work).await,
        }
    }

    async fn validate_signed(
        &self,
        data: &StepData,
        zone: Name<'_>,
        keys: &[ZoneKey],
        (name, rtype): (Name<'_>, Type),
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Security, ExtendedError> {
        let mut claims = Vec::new();
        if data.answer.is_empty() {
            claims.push(if data.rcode == Rcode::NXDOMAIN {
                Claim::NoName
            } else {
                Claim::NoData(rtype)
            });
        }
        // The CNAME of a DNAME was synthesised by this resolver, and has no signature.
        let is_dname = data.answer.first().is_some_and(|set| set.owner.name() != name);
        let answer = &data.answer[..if is_dname { 1 } else { data.answer.len() }];
        for (at, set) in answer.iter().chain(&data.authority).enumerate() {
            let verified = match self.verify(set, zone, keys, work).await? {
                Ok(verified) => verified,
                Err(ExtendedError::NO_KEY) if self.has_only_classical_signatures(set, keys) => {
                    return Ok(Security::Bogus(ExtendedError::NOT_POST_QUANTUM));
                }
                Err(reason) => return Ok(Security::Bogus(reason)),
            };
            *expires = verified.expires.min(*expires);
            match verified.wildcard_labels {
                None => {}
                // An NSEC record that was expanded from a wildcard would deny names that exist
                // (CVE-2017-15105).
                Some(_) if at >= answer.len() || is_dname => {
                    return Ok(Security::Bogus(ExtendedError::WRONG_SIGNATURE));
                }
                Some(labels) => claims.push(Claim::Wildcard(labels)),
            }
        }
        claims.dedup();
        claims.into_iter().try_fold(Security::Secure, |all, claim| {
            Ok(all.and(proofs::check(claim, &data.authority, zone, name, &mut work.sha1_rounds)?))
        })
    }

    /// Whether data is signed with classical algorithms alone, where only post-quantum keys count.
    fn has_only_classical_signatures(&self, set: &ReceivedRrSet, keys: &[ZoneKey]) -> bool {
        let is_classical = |number| {
            let key = [0, 0, 0, number, 0];
            Dnskey::new(&key)
                .is_some_and(|key| dnsgauge_signing::is_supported(key) && !is_post_quantum(key))
        };
        self.settings.require_post_quantum
            && keys.iter().filter_map(ZoneKey::dnskey).all(is_post_quantum)
            && set.rrsigs().all(|rrsig| is_classical(rrsig.number()))
    }

    /// Unsigned data is acceptable only below an insecure delegation. A server that has both zones
    /// sends no referral, so each name on the way down is checked.
    async fn validate_unsigned(
        &self,
        zone: Name<'_>,
        subject: Name<'_>,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Outcome, ExtendedError> {
        let below = Vec::from_iter(subject.ancestors().take_while(|&it| it != zone));
        for name in below.into_iter().rev() {
            let link = match self.link(name, expires, work).await {
                // The DS query was answered with this same unsigned CNAME.
                Err(ExtendedError::LOOP) => break,
                link => link?,
            };
            match link {
                ParentLink::Broken(Security::Bogus(_)) => break,
                ParentLink::Broken(security) => return Ok(Outcome::inherited(security)),
                // Its keys may turn out to be of an unknown algorithm.
                ParentLink::Ds(_) | ParentLink::Symmetric(_) => match self.trust(name, work).await?
                {
                    trust if trust.uses_macs() => return Ok(Outcome::no_mac(name)),
                    trust if trust.security == Security::Secure => {}
                    trust => return Ok(Outcome::inherited(trust.security)),
                },
                ParentLink::NoCut => {}
            }
        }
        Ok(Outcome::own(Security::Bogus(ExtendedError::NO_SIGNATURE)))
    }
}
