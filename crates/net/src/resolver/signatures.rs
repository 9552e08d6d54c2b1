//! Verifying one RRset (RFC 4035 §5.3).

use aws_lc_rs::digest;
use dnsgauge_signing::DecodedKey;
use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, RrSet, SignatureFault};
use dnsgauge_zone::dnssec::Dnskey;

use super::counters::Counter;
use super::data::ZoneKey;
use super::runtime::Runtime;
use super::state::Resolver;
use super::work::Work;

/// How many pairs of signature and key are tried for one RRset.
const MAX_ATTEMPTS: usize = 4;

/// The result of a successful verification.
#[derive(Clone, Copy)]
pub struct Verified {
    pub expires: u32,
    /// If the RRset was synthesised from a wildcard, the labels of the wildcard's parent.
    pub wildcard_labels: Option<usize>,
}

impl<R: Runtime> Resolver<R> {
    /// Verifies an RRset. The outer error ends the client's query, and the inner one makes the
    /// RRset bogus.
    pub(super) async fn verify(
        &self,
        set: &ReceivedRrSet,
        zone: Name<'_>,
        keys: &[ZoneKey],
        work: &mut Work,
    ) -> Result<Result<Verified, ExtendedError>, ExtendedError> {
        // Try the keys that need no fetch first. In a rollover, another key's server may be gone.
        let is_missing = |key: &ZoneKey| {
            Dnskey::new(&key.data).is_some_and(Dnskey::claims_reference)
                && matches!(key.decoded(), DecodedKey::OutOfBand(it) if self.out_of_band.store.cached(it).is_none())
        };
        if keys.len() > 1 && keys.iter().any(is_missing) {
            let cached = Vec::from_iter(keys.iter().filter(|key| !is_missing(key)));
            if let Ok(verified) =
                Box::pin(self.verify_with(set, zone, cached.into_iter(), work)).await?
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
                let is_known = || self.verified.get(id.as_ref(), now).is_some();
                let fetched;
                let public = match key.decoded() {
                    _ if is_known() => return Ok(Ok(verified)),
                    DecodedKey::Ready(public) => public,
                    DecodedKey::OutOfBand(reference) => {
                        let key = Box::pin(self.out_of_band_key(reference, work)).await?;
                        // Another query that waited for the same key may have verified this
                        // already.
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
                    self.verified.put(id.as_ref(), (), verified.expires, 0);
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

/// Identifies one verification, so that its result can be cached. The same SOA and NSEC records
/// come with many negative responses.
fn identity(owner: Name<'_>, records: &RrSet, rrsig: &[u8], key: &[u8]) -> digest::Digest {
    let mut data = Vec::with_capacity(256 + rrsig.len() + key.len());
    for part in [rrsig, key] {
        data.extend((part.len() as u16).to_be_bytes());
        data.extend_from_slice(part);
    }
    records.write_canonical(owner, 0, &mut data);
    digest::digest(&digest::SHA256, &data)
}
