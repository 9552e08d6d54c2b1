//! The keys that a resolver has fetched, is fetching, or has failed to fetch.

use std::rc::Rc;
use std::time::Duration;

use dnsgauge_cache::ExpiringCache;
use dnsgauge_signing::FetchedKey;
use dnsgauge_wire::ExtendedError;
use dnsgauge_zone::out_of_band::{Location, MAX_KEY_BYTES, Reference};
use futures_util::future::{AbortRegistration, Abortable};

use crate::fetch::{KeyNetwork, fetch, more_telling};
use crate::in_flight::{FetchResult, InFlight};

/// A location that has failed is not tried again for this many seconds.
const FAILED_FETCH_TTL: u32 = 30;

/// The out-of-band keys of one resolver.
pub struct KeyStore {
    /// Keyed by algorithm, length and digest. A digest names one key for ever, so none expires.
    fetched: ExpiringCache<Rc<FetchedKey>>,
    /// Keyed by the location too, so that one zone's broken server cannot block another's key.
    failures: ExpiringCache<ExtendedError>,
    in_flight: InFlight,
}

/// A fetch that queries wait for. The resolver must pass it to [`KeyStore::run`].
pub struct PendingFetch {
    reference: Reference,
    location: Location,
    abort: AbortRegistration,
}

impl KeyStore {
    /// Makes a store for `bytes` of keys. Failures may take an eighth as much again.
    pub fn new(bytes: usize) -> Self {
        Self {
            fetched: ExpiringCache::new(bytes),
            failures: ExpiringCache::new(bytes / 8),
            in_flight: InFlight::default(),
        }
    }

    /// Estimates the memory that it takes.
    pub fn bytes(&self) -> usize {
        self.fetched.bytes() + self.failures.bytes()
    }

    /// Returns a key if it has been fetched already.
    pub fn cached(&self, reference: &Reference) -> Option<Rc<FetchedKey>> {
        self.fetched.get(&reference.identity(), 0)
    }

    /// Gets the key of a validated reference, trying each of its locations in turn.
    ///
    /// For each new fetch, `charge` may refuse it and `start` must schedule it. The outer error
    /// ends the client's query, and the inner one makes the data bogus.
    pub async fn get(
        &self,
        reference: &Reference,
        now: impl Fn() -> Duration,
        deadline: Duration,
        mut charge: impl FnMut() -> Result<(), ExtendedError>,
        start: impl Fn(PendingFetch),
    ) -> Result<FetchResult, ExtendedError> {
        if reference.length > MAX_KEY_BYTES {
            return Ok(Err(ExtendedError::KEY_TOO_LARGE));
        }
        let mut failure = ExtendedError::KEY_UNREACHABLE;
        for location in &reference.locations {
            if let Some(key) = self.cached(reference) {
                return Ok(Ok(key));
            }
            let name = fetch_name(reference, location);
            let reason = match self.failures.get(&name, now().as_secs() as u32) {
                Some(reason) => reason,
                // The failures so far are cached, so the next query goes on from this location.
                None if now() >= deadline => return Err(ExtendedError::KEY_UNREACHABLE),
                None => {
                    if !self.in_flight.has(&name) {
                        charge()?;
                    }
                    let result = self.in_flight.join(name, |abort| {
                        start(PendingFetch {
                            reference: reference.clone(),
                            location: location.clone(),
                            abort,
                        });
                    });
                    match result.await.map_err(|_| ExtendedError::BUSY)? {
                        Ok(key) => return Ok(Ok(key)),
                        Err(reason) => reason,
                    }
                }
            };
            failure = more_telling(failure, reason);
        }
        Ok(Err(failure))
    }

    /// Carries out a fetch, and wakes the queries that wait for it. Returns the size of the key,
    /// or `None` if the fetch failed or was given up.
    pub async fn run(
        &self,
        PendingFetch { reference, location, abort }: PendingFetch,
        mut network: impl KeyNetwork,
        now: impl Fn() -> u32,
    ) -> Option<usize> {
        let (handle, fetching) =
            (abort.handle(), Box::pin(fetch(&mut network, &reference, &location)));
        let result = Abortable::new(fetching, abort).await.ok()?.map(Rc::new);
        // A newer fetch may have the same name as one that was given up in its last step.
        if handle.is_aborted() {
            return None;
        }
        let (name, bytes) = (fetch_name(&reference, &location), reference.length as usize);
        match result.clone() {
            Ok(key) => self.fetched.put(&reference.identity(), key, u32::MAX, bytes),
            Err(reason) => self.failures.put(&name, reason, now() + FAILED_FETCH_TTL, 0),
        }
        self.in_flight.finish(&name, &result);
        result.is_ok().then_some(bytes)
    }

    /// Forgets the fetches in flight, and fails the queries that wait for them.
    pub fn cancel_fetches(&self) {
        self.in_flight.clear();
    }
}

/// Identifies the fetch of one key from one location.
fn fetch_name(reference: &Reference, location: &Location) -> Vec<u8> {
    let mut name = reference.identity();
    location.write(&mut name);
    name
}
