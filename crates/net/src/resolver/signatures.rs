//! Verifying one RRset (RFC 4035 §5.3).

use std::cell::OnceCell;

use aws_lc_rs::digest;
use dnsgauge_signing::DecodedKey;
use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, RrSet, SignatureFault};
use dnsgauge_zone::dnssec::Dnskey;

use super::work::Work;
use super::{Counter, Outside, Resolver};

/// The pairs of signature and key that are tried for one RRset.
const MAX_ATTEMPTS: usize = 4;

/// A DNSKEY, which is decoded when it is first needed.
pub struct ZoneKey {
    data: Box<[u8]>,
    tag: u16,
    decoded: OnceCell<DecodedKey>,
}

impl ZoneKey {
    pub fn new(key: Dnskey<'_>) -> Self {
        Self { data: key.data().into(), tag: key.tag(), decoded: OnceCell::new() }
    }

    pub fn dnskey(&self) -> Option<Dnskey<'_>> {
        Dnskey::new(&self.data)
    }

    fn usable(&self) -> &DecodedKey {
        self.decoded
            .get_or_init(|| Dnskey::new(&self.data).map_or(DecodedKey::Invalid, DecodedKey::of))
    }
}

/// An RRset whose signature is right.
#[derive(Clone, Copy)]
pub struct Verified {
    pub expires: u32,
    /// The labels of the wildcard's parent, if it came from one.
    pub wildcard_labels: Option<usize>,
}

impl<O: Outside> Resolver<O> {
    /// The outer error ends the query, and the inner one makes the RRset bogus.
    pub(super) async fn verify(
        &self,
        set: &ReceivedRrSet,
        zone: Name<'_>,
        keys: &[ZoneKey],
        work: &mut Work,
    ) -> Result<Result<Verified, ExtendedError>, ExtendedError> {
        // A key that is at hand goes first, as another's server may be gone in a rollover.
        let is_missing = |key: &ZoneKey| {
            Dnskey::new(&key.data).is_some_and(Dnskey::claims_reference)
                && matches!(key.usable(), DecodedKey::OutOfBand(it) if self.known_key(it).is_none())
        };
        if keys.len() > 1 && keys.iter().any(is_missing) {
            let at_hand = Vec::from_iter(keys.iter().filter(|key| !is_missing(key)));
            if let Ok(verified) =
                Box::pin(self.verify_with(set, zone, at_hand.into_iter(), work)).await?
            {
                return Ok(Ok(verified));
            }
        }
        self.verify_with(set, zone, keys.iter(), work).await
    }

    async fn verify_with<'k>(
        &self,
        set: &ReceivedRrSet,
        zone: Name<'_>,
        keys: impl Iterator<Item = &'k ZoneKey> + Clone,
        work: &mut Work,
    ) -> Result<Result<Verified, ExtendedError>, ExtendedError> {
        let (now, owner) = (self.seconds(), set.owner.name());
        let (mut reason, mut attempts) = (ExtendedError::NO_SIGNATURE, 0);
        let own_labels = owner.labels() - usize::from(owner.is_wildcard());
        let rrsigs = set.rrsigs().filter(|it| it.signer == zone && owner.is_within(zone));
        for rrsig in rrsigs.filter(|it| (zone.labels()..=owner.labels()).contains(&it.labels())) {
            let mut keys = keys
                .clone()
                .filter(|key| key.tag == rrsig.tag() && key.data[3] == rrsig.number())
                .peekable();
            let left = match rrsig.time_left(now) {
                _ if keys.peek().is_none() => {
                    reason = if reason == ExtendedError::NO_SIGNATURE {
                        ExtendedError::NO_KEY
                    } else {
                        reason
                    };
                    continue;
                }
                Ok(left) => left,
                Err(fault) => {
                    reason = if fault == SignatureFault::Expired {
                        ExtendedError::EXPIRED
                    } else {
                        ExtendedError::NOT_YET_VALID
                    };
                    continue;
                }
            };
            let verified = Verified {
                // RFC 4035 §5.3.3
                expires: now.saturating_add(left.min(rrsig.original_ttl()).min(set.records.ttl)),
                wildcard_labels: Some(rrsig.labels()).filter(|&labels| labels < own_labels),
            };
            for key in keys {
                if attempts == MAX_ATTEMPTS {
                    return Ok(Err(ExtendedError::WRONG_SIGNATURE));
                }
                attempts += 1;
                let id = identity(owner, &set.records, rrsig.data(), &key.data);
                let is_known = || self.verified.borrow_mut().get(id.as_ref(), now).is_some();
                let fetched;
                let public = match key.usable() {
                    _ if is_known() => return Ok(Ok(verified)),
                    DecodedKey::Ready(public) => public,
                    DecodedKey::OutOfBand(reference) => {
                        let key = Box::pin(self.key(reference, work)).await?;
                        // Another query that waited for the key may have been first.
                        if is_known() {
                            return Ok(Ok(verified));
                        }
                        reason = key.as_ref().err().copied().unwrap_or(reason);
                        fetched = key.ok().and_then(|key| key.decode());
                        let Some(public) = &fetched else { continue };
                        public
                    }
                    DecodedKey::Unsupported | DecodedKey::Invalid => continue,
                };
                work.verifications.spend(1)?;
                self.counters.add(Counter::Verifications, 1);
                if public.verify_rrsig(rrsig, owner, &set.records) {
                    self.verified.borrow_mut().put(id.as_ref(), (), verified.expires, 0);
                    return Ok(Ok(verified));
                }
                self.counters.add(Counter::FailedVerifications, 1);
                work.failed_verifications.spend(1)?;
                reason = ExtendedError::WRONG_SIGNATURE;
            }
        }
        Ok(Err(reason))
    }
}

/// Equal only for the same verification. The SOA and the proofs come again with every denial.
fn identity(owner: Name<'_>, records: &RrSet, rrsig: &[u8], key: &[u8]) -> digest::Digest {
    let mut data = Vec::with_capacity(256 + rrsig.len() + key.len());
    for part in [rrsig, key] {
        data.extend((part.len() as u16).to_be_bytes());
        data.extend_from_slice(part);
    }
    records.write_canonical(owner, 0, &mut data);
    digest::digest(&digest::SHA256, &data)
}
