//! The chain of trust: from a trust anchor, through DS records, to a zone's keys (RFC 4035 §5.2).

use std::rc::Rc;

use dnsgauge_algorithms::PRIVATE_DNS;
use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;

use super::data::ds::{dnskeys, is_post_quantum, matches_ds};
use super::data::{CacheKey, FAILURE_TTL, ParentLink, Proof, Security, Trust, ZoneKey};
use super::proofs;
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

impl<R: Runtime> Resolver<R> {
    /// Finds how a zone's data is authenticated, from the cache or by following the chain.
    pub(super) async fn trust(
        &self,
        zone: Name<'_>,
        work: &mut Work,
    ) -> Result<Trust, ExtendedError> {
        if let Some(trust) = self.known_trust(zone) {
            return Ok(trust);
        }
        let mut expires = u32::MAX;
        let (security, proof, bytes) = match self.link(zone, &mut expires, work).await? {
            ParentLink::Broken(security) => without_keys(security),
            ParentLink::NoCut => without_keys(Security::Bogus(ExtendedError::NO_ZONE)),
            ParentLink::Symmetric(lease) => {
                expires = expires.min(lease.renewal);
                (Security::Secure, Proof::Ticket(lease), 0)
            }
            ParentLink::Ds(ds) => self.keys(zone, &ds, &mut expires, work).await?,
        };
        if matches!(security, Security::Bogus(_)) {
            expires = expires.min(self.seconds() + FAILURE_TTL);
        }
        let trust = Trust { proof, security, expires };
        self.trusts.put(&CacheKey::new(zone, Type::DNSKEY), trust.clone(), expires, bytes);
        Ok(trust)
    }

    /// Fetches the keys that a DS RRset authenticates. The number is their size in memory.
    async fn keys(
        &self,
        zone: Name<'_>,
        ds: &RrSet,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<(Security, Proof, usize), ExtendedError> {
        if let Some(key) = self.current_bootstrap_key(zone, ds) {
            return Ok((Security::Secure, Proof::Bootstrap(key), 0));
        }
        self.forget_replaced_bootstrap_keys(zone, ds);
        let step = match self.step(zone, Type::DNSKEY, work).await {
            Err(ExtendedError::UNREACHABLE) if self.runtime.now() < work.deadline => {
                return Ok(without_keys(Security::Bogus(ExtendedError::NO_KEY)));
            }
            step => step?,
        };
        *expires = step.expires.min(*expires);
        let Some(set) = step.data.answer.first().filter(|set| set.is(zone, Type::DNSKEY)) else {
            return Ok(without_keys(step.security.and(Security::Bogus(ExtendedError::NO_KEY))));
        };
        let bytes = set.records.wire_bytes(zone);
        if step.security != Security::Secure {
            return Ok(without_keys(step.security));
        } else if let Some(key) = self.bootstrap_key(set, ds) {
            return Ok((Security::Secure, Proof::Bootstrap(key.data().into()), bytes));
        }
        let strict = self.demands_post_quantum(ds, set);
        self.fetch_ahead(dnskeys(set));
        let keys = dnskeys(set).filter(|key| !strict || is_post_quantum(*key)).map(ZoneKey::new);
        // A decoded key takes several times its wire form.
        Ok((Security::Secure, Proof::Signatures(keys.collect()), 8 * bytes))
    }

    /// Finds what the parent says about a name, and lowers `expires` to when that evidence expires.
    pub(super) async fn link(
        &self,
        name: Name<'_>,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<ParentLink, ExtendedError> {
        match self.anchor(name) {
            None => return Ok(ParentLink::Broken(Security::Insecure(None))),
            Some((zone, ds)) if zone.name() == name => return Ok(ParentLink::of_ds(ds)),
            Some(_) => {}
        }
        // Below an insecure zone, no DS is worth asking for.
        if let Some(delegation) =
            self.delegation(name).filter(|it| self.anchor(it.parent.name()) == self.anchor(name))
        {
            if let Some(sk_cut) = &delegation.sk_cut {
                *expires = delegation.expires.min(*expires);
                return Ok(ParentLink::of_sk_cut(sk_cut));
            }
            let parent = Box::pin(self.trust(delegation.parent.name(), work)).await?;
            if parent.security != Security::Secure {
                *expires = parent.expires.min(*expires);
                return Ok(ParentLink::Broken(parent.security));
            }
        }
        let step = match Box::pin(self.ds_from_referral(name, true, work)).await? {
            Some(negative) => Rc::new(negative),
            None => self.step(name, Type::DS, work).await?,
        };
        *expires = step.expires.min(*expires);
        if let Some(sk_cut) = &step.sk_cut {
            return Ok(ParentLink::of_sk_cut(sk_cut));
        }
        Ok(match step.data.answer.first() {
            _ if step.security != Security::Secure => ParentLink::Broken(step.security),
            Some(set) if set.is(name, Type::DS) => ParentLink::of_ds(&set.records),
            None if proofs::is_cut(&step.data.authority, name, &mut work.sha1_rounds)? => {
                ParentLink::Broken(Security::Insecure(None))
            }
            _ => ParentLink::NoCut,
        })
    }

    /// Checks a DNSKEY set against the DS records of its zone.
    pub(super) async fn validate_keys(
        &self,
        set: &ReceivedRrSet,
        ds: &RrSet,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Security, ExtendedError> {
        if self.bootstrap_key(set, ds).is_some() {
            return Ok(Security::Secure);
        }
        let zone = set.owner.name();
        let named = Vec::from_iter(
            dnskeys(set).filter(|key| ds.records().any(|ds| matches_ds(*key, zone, ds))),
        );
        let is_unknown = |ds: &[u8]| {
            let is_unsupported = |key: Dnskey<'_>| {
                !dnsgauge_signing::is_supported(key) && !self.is_bootstrap_key(key)
            };
            ds[2] == PRIVATE_DNS
                && named.iter().any(|key| matches_ds(*key, zone, ds) && is_unsupported(*key))
        };
        if ds.records().all(is_unknown) {
            return Ok(Security::Insecure(Some(ExtendedError::UNKNOWN_ALGORITHM)));
        }
        let strict = self.demands_post_quantum(ds, set);
        let keys = named.iter().filter(|key| !strict || is_post_quantum(**key));
        let keys = Vec::from_iter(keys.map(|key| ZoneKey::new(*key)));
        Ok(match self.verify(set, zone, &keys, work).await? {
            Ok(verified) => {
                *expires = verified.expires.min(*expires);
                Security::Secure
            }
            Err(ExtendedError::NO_KEY | ExtendedError::NO_SIGNATURE)
                if strict && !named.is_empty() =>
            {
                Security::Bogus(ExtendedError::NOT_POST_QUANTUM)
            }
            Err(_) if keys.is_empty() || named.iter().any(|key| self.is_bootstrap_key(*key)) => {
                Security::Bogus(ExtendedError::NO_KEY)
            }
            Err(reason) => Security::Bogus(reason),
        })
    }

    /// Whether the zone must validate with a post-quantum key. A DS of algorithm 253 whose key is
    /// missing counts as post-quantum, or an attacker could downgrade the zone by removing that
    /// key.
    fn demands_post_quantum(&self, ds: &RrSet, keys: &ReceivedRrSet) -> bool {
        let is_for_post_quantum = |ds: &[u8]| match ds[2] {
            PRIVATE_DNS => dnskeys(keys)
                .find(|key| matches_ds(*key, keys.owner.name(), ds))
                .is_none_or(is_post_quantum),
            number => Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(is_post_quantum),
        };
        self.settings.require_post_quantum && ds.records().any(is_for_post_quantum)
    }
}

fn without_keys(security: Security) -> (Security, Proof, usize) {
    (security, Proof::Signatures(Rc::default()), 0)
}
