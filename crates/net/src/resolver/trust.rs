//! The chain of trust: from an anchor, over DS records, to a zone's keys (RFC 4035 §5.2).

use std::rc::Rc;

use dnsgauge_wire::{ExtendedError, Name, NameBuf, ReceivedRrSet, Record, Response, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;

use super::clients::FAILURE_TTL;
use super::delegation::Delegation;
use super::signatures::ZoneKey;
use super::steps::MAX_TTL;
use super::symmetric::{Lease, Vouched};
use super::work::Work;
use super::{Key, Outside, Resolver, Security, proofs};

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
    pub proof: Proof,
    pub security: Security,
    pub expires: u32,
}

/// What proves a zone's data.
#[derive(Clone)]
pub enum Proof {
    /// By these keys, which are none unless the zone is secure.
    Signatures(Rc<[ZoneKey]>),
    /// MACs, with a ticket that is asked for under this DNSKEY.
    Bootstrap(Rc<[u8]>),
    /// MACs, with a ticket from the parent.
    Ticket(Lease),
}

impl Trust {
    pub fn is_symmetric(&self) -> bool {
        !matches!(self.proof, Proof::Signatures(_))
    }
}

/// What a parent says of a name.
pub enum Link {
    Ds(RrSet),
    /// It speaks SK-DNSSEC.
    Symmetric(Lease),
    /// It is no zone cut.
    NoCut,
    /// It is insecure, or the parent's word is bogus.
    Broken(Security),
}

impl Link {
    fn of(vouched: &Vouched) -> Self {
        match vouched {
            Vouched::NoCut => Self::NoCut,
            Vouched::Plain(Some(ds)) => usable(ds),
            Vouched::Plain(None) => Self::Broken(Security::Insecure(None)),
            Vouched::Unknown => {
                Self::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_ALGORITHM)))
            }
            Vouched::Symmetric(lease) => Self::Symmetric(lease.clone()),
        }
    }
}

/// Whether a DS set names a private algorithm.
pub fn is_private(ds: &RrSet) -> bool {
    ds.records().any(|ds| ds.get(2) == Some(&PRIVATE))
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

    pub(super) fn known_trust(&self, zone: Name<'_>) -> Option<Trust> {
        self.trusts.borrow_mut().get(&Key::new(zone, Type::DNSKEY), self.seconds())
    }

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
            Link::Broken(security) => without_keys(security),
            Link::NoCut => without_keys(Security::Bogus(ExtendedError::NO_ZONE)),
            Link::Symmetric(lease) => {
                expires = expires.min(lease.renewal);
                (Security::Secure, Proof::Ticket(lease), 0)
            }
            Link::Ds(ds) => self.keys(zone, &ds, &mut expires, work).await?,
        };
        if matches!(security, Security::Bogus(_)) {
            expires = expires.min(self.seconds() + FAILURE_TTL);
        }
        let trust = Trust { proof, security, expires };
        self.trusts.borrow_mut().put(&Key::new(zone, Type::DNSKEY), trust.clone(), expires, bytes);
        Ok(trust)
    }

    /// The keys that a DS set leads to, with the bytes that they take.
    async fn keys(
        &self,
        zone: Name<'_>,
        ds: &RrSet,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<(Security, Proof, usize), ExtendedError> {
        // A bootstrap key takes TCP, and so is not fetched again while the DS names it.
        let is_current = |key: &[u8]| {
            Dnskey::new(key).is_some_and(|key| ds.records().all(|ds| is_named(key, zone, ds)))
        };
        if let Some(held) = self.held(zone).filter(|held| is_current(&held.key)) {
            return Ok((Security::Secure, Proof::Bootstrap(held.key.clone()), 0));
        }
        self.forget_replaced_bootstrap_keys(zone, ds);
        let step = match self.step(zone, Type::DNSKEY, work).await {
            Err(ExtendedError::UNREACHABLE) if self.outside.now() < work.deadline => {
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

    /// A bootstrap key signs nothing, so its set is proved only if the DS names all that it holds.
    fn bootstrap_key<'a>(&self, set: &'a ReceivedRrSet, ds: &RrSet) -> Option<Dnskey<'a>> {
        let is_proved = |data| {
            Dnskey::new(data).is_some_and(|key| {
                self.is_bootstrap_key(key)
                    && ds.records().any(|ds| is_named(key, set.owner.name(), ds))
            })
        };
        dnskeys(set).next().filter(|_| set.records.records().all(is_proved))
    }

    /// During a roll, a zone publishes a bootstrap key that the DS does not name yet, or any more.
    /// Nothing proves that key, so it is neither used nor passed on to clients.
    pub(super) async fn drop_unnamed_bootstrap_keys(
        &self,
        set: &mut ReceivedRrSet,
        work: &mut Work,
    ) -> Result<(), ExtendedError> {
        let zone = set.owner.name();
        if self.has_only_bootstrap_keys(set)
            && let Link::Ds(ds) = self.link(zone, &mut 0, work).await?
        {
            let is_proved = |key: &Dnskey<'_>| ds.records().any(|ds| is_named(*key, zone, ds));
            let proved = Vec::from_iter(dnskeys(set).filter(is_proved).map(Dnskey::data));
            if !proved.is_empty() {
                set.records = RrSet::new(Type::DNSKEY, set.records.ttl, proved);
            }
        }
        Ok(())
    }

    /// A new DS set may arrive while the keys that the old one proved are still in the cache.
    fn forget_replaced_bootstrap_keys(&self, zone: Name<'_>, ds: &RrSet) {
        let (key, mut steps) = (Key::new(zone, Type::DNSKEY), self.steps.borrow_mut());
        let is_replaced = |set: &ReceivedRrSet| {
            self.has_only_bootstrap_keys(set) && self.bootstrap_key(set, ds).is_none()
        };
        let cached = steps.get(&key, self.seconds()).filter(|it| it.security == Security::Secure);
        if cached.is_some_and(|step| step.data.answer.first().is_some_and(is_replaced)) {
            steps.remove(&key);
        }
    }

    /// Whether the reply about the keys of a zone that may have a bootstrap key goes against the
    /// zone's DS set. No MAC can cover that reply, so this is all that shows a forged one.
    pub(super) fn contradicts_ds(&self, delegation: &Delegation, response: &Response) -> bool {
        let zone = delegation.zone.name();
        let ds = match (self.anchor(zone), &delegation.vouched, &delegation.ds) {
            (Some((anchor, ds)), ..) if anchor.name() == zone => Some(ds),
            (_, Some(Vouched::Plain(ds)), _) => ds.as_ref(),
            (.., data) => data.as_ref().and_then(|it| Some(&it.answer.first()?.records)),
        };
        let Some(keys) = response.answer.iter().find(|set| set.is(zone, Type::DNSKEY)) else {
            return true;
        };
        let has_named_key = |ds: &RrSet| {
            let records = || ds.records().filter(|ds| ds.len() > 4).take(MAX_DS);
            dnskeys(keys).any(|key| records().any(|ds| is_named(key, zone, ds)))
        };
        let is_mixed = dnskeys(keys).any(|key| self.is_bootstrap_key(key))
            && !self.has_only_bootstrap_keys(keys);
        is_mixed || !ds.is_none_or(has_named_key)
    }

    fn has_only_bootstrap_keys(&self, set: &ReceivedRrSet) -> bool {
        let mut keys = set.records.records().map(Dnskey::new);
        keys.all(|key| key.is_some_and(|key| self.is_bootstrap_key(key)))
    }

    /// Gives only DS records that can be used, and lowers `expires` to that of the evidence.
    pub(super) async fn link(
        &self,
        name: Name<'_>,
        expires: &mut u32,
        work: &mut Work,
    ) -> Result<Link, ExtendedError> {
        match self.anchor(name) {
            None => return Ok(Link::Broken(Security::Insecure(None))),
            Some((zone, ds)) if zone.name() == name => return Ok(usable(ds)),
            Some(_) => {}
        }
        // Below an insecure zone, no DS is worth asking for.
        if let Some(delegation) =
            self.delegation(name).filter(|it| self.anchor(it.parent.name()) == self.anchor(name))
        {
            if let Some(vouched) = &delegation.vouched {
                *expires = delegation.expires.min(*expires);
                return Ok(Link::of(vouched));
            }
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
        if let Some(vouched) = &step.vouched {
            return Ok(Link::of(vouched));
        }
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
            dnskeys(set).filter(|key| ds.records().any(|ds| is_named(*key, zone, ds))),
        );
        let is_unknown = |ds: &[u8]| {
            let has_no_code = |key: Dnskey<'_>| {
                !dnsgauge_signing::is_supported(key) && !self.is_bootstrap_key(key)
            };
            ds[2] == PRIVATE
                && named.iter().any(|key| is_named(*key, zone, ds) && has_no_code(*key))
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

    /// A private DS without its key counts, or stripping that key would be a downgrade.
    fn demands_post_quantum(&self, ds: &RrSet, keys: &ReceivedRrSet) -> bool {
        let offers = |ds: &[u8]| match ds[2] {
            PRIVATE => dnskeys(keys)
                .find(|key| is_named(*key, keys.owner.name(), ds))
                .is_none_or(is_post_quantum),
            number => Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(is_post_quantum),
        };
        self.settings.require_post_quantum && ds.records().any(offers)
    }
}

fn dnskeys(set: &ReceivedRrSet) -> impl Iterator<Item = Dnskey<'_>> {
    set.records.records().filter_map(Dnskey::new).filter(|key| !key.is_revoked()).take(MAX_KEYS)
}

pub fn is_post_quantum(key: Dnskey<'_>) -> bool {
    dnsgauge_signing::is_supported(key)
        && key.algorithm().is_some_and(|algorithm| algorithm.post_quantum)
}

fn is_named(key: Dnskey<'_>, zone: Name<'_>, ds: &[u8]) -> bool {
    ds[2] == key.number()
        && ds[..2] == key.tag().to_be_bytes()
        && key.ds(zone, ds[3]).is_some_and(|made| made == ds)
}

/// A zone whose DS records all have unknown algorithms or digests is insecure (RFC 6840 §5.2).
fn usable(all: &RrSet) -> Link {
    let has_code = |number| {
        number == PRIVATE
            || Dnskey::new(&[0, 0, 0, number, 0]).is_some_and(dnsgauge_signing::is_supported)
    };
    let known = Vec::from_iter(all.records().filter(|ds| ds.len() > 4 && has_code(ds[2])));
    // SHA-1 counts only where there is nothing better (RFC 4509 §3).
    let has_better = known.iter().any(|ds| matches!(ds[3], SHA256 | SHA384));
    let ds =
        known.iter().filter(|ds| matches!(ds[3], SHA256 | SHA384) || ds[3] == SHA1 && !has_better);
    match ds.clone().next() {
        Some(_) => Link::Ds(RrSet::new(Type::DS, all.ttl, ds.rev().take(MAX_DS))),
        None if known.is_empty() => {
            Link::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_ALGORITHM)))
        }
        None => Link::Broken(Security::Insecure(Some(ExtendedError::UNKNOWN_DIGEST))),
    }
}

fn without_keys(security: Security) -> (Security, Proof, usize) {
    (security, Proof::Signatures(Rc::default()), 0)
}
