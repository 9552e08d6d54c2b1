//! The chain of trust: from an anchor, over DS records, to a zone's keys (RFC 4035 §5.2).

use std::rc::Rc;

use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::{Name, NameBuf, Record, RrSet, Type};

use super::clients::FAILURE_TTL;
use super::signatures::ZoneKey;
use super::steps::MAX_TTL;
use super::work::Work;
use super::{Key, Outside, Resolver, Security, proofs};
use crate::wire::{Reason, Set};

const SHA1: u8 = 1;
const SHA256: u8 = 2;
const SHA384: u8 = 4;

/// The number that experimental algorithms share. Only the key says which it is.
const PRIVATE: u8 = 253;

/// Each pair of DS and key with one tag costs a hash.
const MAX_DS: usize = 16;
const MAX_KEYS: usize = 32;

/// What is known of a zone, and until when.
#[derive(Clone)]
pub struct Trust {
    /// Empty unless the zone is secure.
    pub keys: Rc<[ZoneKey]>,
    pub security: Security,
    pub expires: u32,
}

/// What a parent says of a name.
pub enum Link {
    Ds(RrSet),
    /// It is no zone cut.
    NoCut,
    /// It is insecure, or the parent's word is bogus.
    Broken(Security),
}

/// Groups trust anchors by zone, with each DNSKEY turned into its DS.
pub fn anchors(records: &[Record]) -> Vec<(NameBuf, RrSet)> {
    let ds = |record: &Record| match record.rtype {
        Type::DS => Some(record.data.to_vec()),
        Type::DNSKEY => Dnskey::new(&record.data)?.ds(record.owner.name(), SHA256),
        _ => None,
    };
    let mut all = Vec::from_iter(records.iter().filter_map(|it| Some((it.owner.name(), ds(it)?))));
    all.sort();
    let zones = all.chunk_by(|a, b| a.0 == b.0);
    zones
        .map(|same| {
            (same[0].0.to_buf(), RrSet::new(Type::DS, MAX_TTL, same.iter().map(|it| &it.1)))
        })
        .collect()
}

impl<O: Outside> Resolver<O> {
    /// The zones whose trust anchors have only unknown algorithms or digests.
    pub fn unusable_anchors(&self) -> impl Iterator<Item = &NameBuf> {
        self.anchors.iter().filter(|it| !matches!(usable(&it.1), Link::Ds(_))).map(|it| &it.0)
    }

    /// The closest trust anchor at or above a name.
    pub(super) fn anchor(&self, name: Name<'_>) -> Option<&(NameBuf, RrSet)> {
        // They are in canonical order, so each comes after those above it.
        self.anchors.iter().rfind(|anchor| name.is_within(anchor.0.name()))
    }

    pub(super) async fn trust(&self, zone: Name<'_>, work: &mut Work) -> Result<Trust, Reason> {
        if let Some(trust) =
            self.trusts.borrow_mut().get(&Key::new(zone, Type::DNSKEY), self.seconds())
        {
            return Ok(trust);
        }
        let (mut expires, mut keys, mut bytes) = (u32::MAX, Vec::new(), 0);
        let security = match self.link(zone, &mut expires, work).await? {
            Link::Broken(security) => security,
            Link::NoCut => Security::Bogus(Reason::NO_ZONE),
            Link::Ds(ds) => match self.step(zone, Type::DNSKEY, work).await {
                Ok(step) => {
                    expires = expires.min(step.expires);
                    let set = step.data.answer.first().filter(|set| set.is(zone, Type::DNSKEY));
                    if let Some(set) = set.filter(|_| step.security == Security::Secure) {
                        let strict = self.demands_post_quantum(&ds, set);
                        let all = dnskeys(set).filter(|key| !strict || is_post_quantum(*key));
                        keys = all.map(ZoneKey::new).collect();
                        // A decoded key takes several times its wire form.
                        bytes = 8 * set.records.wire_bytes(zone);
                    }
                    step.security.and(if set.is_some() {
                        Security::Secure
                    } else {
                        Security::Bogus(Reason::NO_KEY)
                    })
                }
                Err(Reason::UNREACHABLE) if self.outside.now() < work.deadline => {
                    Security::Bogus(Reason::NO_KEY)
                }
                Err(reason) => return Err(reason),
            },
        };
        if matches!(security, Security::Bogus(_)) {
            expires = expires.min(self.seconds() + FAILURE_TTL);
        }
        let trust = Trust { keys: keys.into(), security, expires };
        self.trusts.borrow_mut().put(&Key::new(zone, Type::DNSKEY), trust.clone(), expires, bytes);
        Ok(trust)
    }

    /// Gives only DS records that can be used, and lowers `expires` to that of the evidence.
    pub(super) async fn link(
        &self,
        name: Name<'_>,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Link, Reason> {
        match self.anchor(name) {
            None => return Ok(Link::Broken(Security::Insecure(None))),
            Some((zone, ds)) if zone.name() == name => return Ok(usable(ds)),
            Some(_) => {}
        }
        // Below an insecure zone, no DS is worth asking for.
        if let Some(delegation) =
            self.delegation(name).filter(|it| self.anchor(it.parent.name()) == self.anchor(name))
        {
            let parent = Box::pin(self.trust(delegation.parent.name(), work)).await?;
            if parent.security != Security::Secure {
                *expires = parent.expires.min(*expires);
                return Ok(Link::Broken(parent.security));
            }
        }
        let step = match Box::pin(self.ds_from_referral(name, true, work)).await? {
            Some(denial) => Rc::new(denial),
            None => self.step(name, Type::DS, work).await?,
        };
        *expires = step.expires.min(*expires);
        Ok(match step.data.answer.first() {
            _ if step.security != Security::Secure => Link::Broken(step.security),
            Some(set) if set.is(name, Type::DS) => usable(&set.records),
            None if proofs::is_cut(&step.data.authority, name, &mut work.sha1_rounds)? => {
                Link::Broken(Security::Insecure(None))
            }
            _ => Link::NoCut,
        })
    }

    /// Checks a DNSKEY set against the DS records of its zone.
    pub(super) fn validate_keys(
        &self,
        set: &Set,
        ds: &RrSet,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Security, Reason> {
        let zone = set.owner.name();
        let named = Vec::from_iter(
            dnskeys(set).filter(|key| ds.records().any(|ds| is_named(*key, zone, ds))),
        );
        let is_unknown = |ds: &[u8]| {
            ds[2] == PRIVATE && named.iter().any(|key| is_named(*key, zone, ds) && !key.has_code())
        };
        if ds.records().all(is_unknown) {
            return Ok(Security::Insecure(Some(Reason::UNKNOWN_ALGORITHM)));
        }
        let strict = self.demands_post_quantum(ds, set);
        let keys = named.iter().filter(|key| !strict || is_post_quantum(**key));
        let keys = Vec::from_iter(keys.map(|key| ZoneKey::new(*key)));
        Ok(match self.verify(set, zone, &keys, work)? {
            Ok(verified) => {
                *expires = verified.expires.min(*expires);
                Security::Secure
            }
            Err(Reason::NO_KEY | Reason::NO_SIGNATURE) if strict => {
                Security::Bogus(Reason::NOT_POST_QUANTUM)
            }
            Err(_) if keys.is_empty() => Security::Bogus(Reason::NO_KEY),
            Err(reason) => Security::Bogus(reason),
        })
    }

    /// A private DS without its key counts, or stripping that key would be a downgrade.
    fn demands_post_quantum(&self, ds: &RrSet, keys: &Set) -> bool {
        let offers = |ds: &[u8]| match ds[2] {
            PRIVATE => dnskeys(keys)
                .find(|key| is_named(*key, keys.owner.name(), ds))
                .is_none_or(is_post_quantum),
            number => Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(is_post_quantum),
        };
        self.settings.require_post_quantum && ds.records().any(offers)
    }
}

fn dnskeys(set: &Set) -> impl Iterator<Item = Dnskey<'_>> {
    set.records.records().filter_map(Dnskey::new).filter(|key| !key.is_revoked()).take(MAX_KEYS)
}

fn is_post_quantum(key: Dnskey<'_>) -> bool {
    key.has_code() && key.algorithm().is_some_and(|algorithm| algorithm.post_quantum)
}

fn is_named(key: Dnskey<'_>, zone: Name<'_>, ds: &[u8]) -> bool {
    ds[2] == key.number()
        && ds[..2] == key.tag().to_be_bytes()
        && key.ds(zone, ds[3]).is_some_and(|made| made == ds)
}

/// A zone whose DS records all have unknown algorithms or digests is insecure (RFC 6840 §5.2).
fn usable(all: &RrSet) -> Link {
    let has_code = |number| {
        number == PRIVATE || Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(Dnskey::has_code)
    };
    let known = Vec::from_iter(all.records().filter(|ds| ds.len() > 4 && has_code(ds[2])));
    // SHA-1 counts only where there is nothing better (RFC 4509 §3).
    let has_better = known.iter().any(|ds| matches!(ds[3], SHA256 | SHA384));
    let ds =
        known.iter().filter(|ds| matches!(ds[3], SHA256 | SHA384) || ds[3] == SHA1 && !has_better);
    match ds.clone().next() {
        Some(_) => Link::Ds(RrSet::new(Type::DS, all.ttl, ds.rev().take(MAX_DS))),
        None if known.is_empty() => {
            Link::Broken(Security::Insecure(Some(Reason::UNKNOWN_ALGORITHM)))
        }
        None => Link::Broken(Security::Insecure(Some(Reason::UNKNOWN_DIGEST))),
    }
}
