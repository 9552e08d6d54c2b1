//! Getting out-of-band keys for the queries that need them.

use std::rc::Rc;

use dnsgauge_out_of_band::FetchResult;
use dnsgauge_signing::DecodedKey;
use dnsgauge_wire::{ExtendedError, Name, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::out_of_band::Reference;

use crate::resolver::data::{CacheKey, Delegation, FAILURE_TTL, FinalResponse, bytes_of};
use crate::resolver::runtime::Runtime;
use crate::resolver::state::{Job, Resolver};
use crate::resolver::work::Work;

/// How many keys of one DNSKEY RRset are fetched before a signature needs them.
const MAX_AHEAD: usize = 4;

impl<R: Runtime> Resolver<R> {
    /// Waits for the key of a validated reference. The outer error ends the client's query, and
    /// the inner one makes the data bogus.
    pub(in crate::resolver) async fn out_of_band_key(
        &self,
        reference: &Reference,
        work: &mut Work,
    ) -> Result<FetchResult, ExtendedError> {
        let (now, deadline) = (|| self.runtime.now(), work.deadline);
        let start = |fetch| _ = self.out_of_band.jobs.send(Job::Fetch(fetch));
        self.out_of_band.store.get(reference, now, deadline, || work.pay_for_job(), start).await
    }

    /// Starts to fetch the keys of validated references.
    pub(in crate::resolver) fn fetch_ahead<'a>(&self, keys: impl Iterator<Item = Dnskey<'a>>) {
        for key in keys.filter(|key| key.claims_reference()).take(MAX_AHEAD) {
            if let DecodedKey::OutOfBand(reference) = DecodedKey::of(key) {
                _ = self.out_of_band.jobs.send(Job::Prefetch(reference));
            }
        }
    }

    /// Whether a zone whose DS has algorithm 253 has out-of-band keys, and not a bootstrap key. If
    /// so, it can be asked while its keys are fetched.
    ///
    /// The answer is not validated. If it is forged, validation finds that the zone wants a MAC.
    pub(in crate::resolver) async fn peek_at_keys(
        &self,
        delegation: &Rc<Delegation>,
        work: &mut Work,
    ) -> Result<bool, ExtendedError> {
        let zone = delegation.zone.name();
        if let Some(found) = self.peeked(zone, Type::DNSKEY) {
            return Ok(found.is_ok_and(|it| has_references(&it)));
        }
        let asked = self.ask_zone(delegation, zone, Type::DNSKEY, None, &[], work).await;
        let found = asked.map(|(received, server)| FinalResponse {
            response: received.response,
            sk_status: None,
            delegation: delegation.clone(),
            server,
        });
        let sets = || found.iter().flat_map(|it| it.response.sets());
        let time = sets().map(|set| set.records.ttl).fold(FAILURE_TTL, u32::min);
        let has_some = found.as_ref().is_ok_and(has_references);
        if has_some && self.peeked(zone, Type::DNSKEY).is_none() {
            work.pay_for_job()?;
            _ = self.out_of_band.jobs.send(Job::ValidateKeys(zone.to_buf()));
        }
        // Running out of work or of time says nothing about the zone.
        if found.is_ok()
            || found.as_ref().err() == Some(&ExtendedError::UNREACHABLE)
                && self.runtime.now() < work.deadline
        {
            let (key, expires) = (CacheKey::new(zone, Type::DNSKEY), self.seconds() + time);
            self.out_of_band.peeked.put(&key, found.clone(), expires, bytes_of(sets()));
        }
        Ok(has_some)
    }

    /// The response that `peek_at_keys` got, so that it is not asked for twice.
    pub(in crate::resolver) fn peeked(
        &self,
        name: Name<'_>,
        rtype: Type,
    ) -> Option<Result<FinalResponse, ExtendedError>> {
        let get = || self.out_of_band.peeked.get(&CacheKey::new(name, rtype), self.seconds());
        (rtype == Type::DNSKEY).then(get)?
    }
}

fn has_references(found: &FinalResponse) -> bool {
    let sets = found.response.answer.iter().filter(|set| set.records.rtype == Type::DNSKEY);
    sets.flat_map(|set| set.records.records()).filter_map(Dnskey::new).any(Dnskey::claims_reference)
}
