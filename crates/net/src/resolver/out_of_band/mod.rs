//! Keys that are fetched outside DNS.
//!
//! A fetch belongs to no query: it runs as a job beside them, and any number wait for it. It looks
//! names up without validation (`lookup`), so it never waits for a key itself.

mod addresses;
mod fetch;
mod flights;
mod lookup;

use std::cell::RefCell;
use std::rc::Rc;

use dnsgauge_signing::{DecodedKey, FetchedKey};
use dnsgauge_wire::{ExtendedError, Name, NameBuf, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::out_of_band::{Location, MAX_KEY_BYTES, Reference};
use futures_util::StreamExt;
use futures_util::future::{AbortRegistration, Abortable};
use futures_util::stream::FuturesUnordered;
use tokio::sync::mpsc;

use self::flights::{Flights, Outcome};
use super::cache::Cache;
use super::clients::FAILURE_TTL;
use super::delegation::Delegation;
use super::iterate::Found;
use super::steps::{Step, bytes_of};
use super::work::Work;
use super::{Counter, Key, Outside, Resolver};

/// A location that failed is left alone for this many seconds.
const FAILED_FETCH_TTL: u32 = 30;

/// Of one DNSKEY set, so many keys are fetched before a signature needs them.
const MAX_AHEAD: usize = 4;

/// Jobs that work ahead of queries. Beyond this, the queries do that work themselves.
const MAX_JOBS_AHEAD: usize = 1024;

enum Job {
    Fetch(Reference, Location, AbortRegistration),
    /// Tries the locations of a key that will be needed.
    Load(Reference),
    /// Validates a zone's keys while the query that met them goes on.
    Trust(NameBuf),
}

pub struct Keys {
    /// By algorithm, length and digest.
    fetched: RefCell<Cache<Rc<FetchedKey>>>,
    /// By that and the location, so that no zone can speak for another's.
    failures: RefCell<Cache<ExtendedError>>,
    flights: Flights,
    /// Answers that were not validated, and so are for no client.
    unchecked: RefCell<Cache<Rc<Step>>>,
    /// Responses with DNSKEY sets that wait for their validation, or why none came.
    peeked: RefCell<Cache<Result<Found, ExtendedError>>>,
    jobs: mpsc::UnboundedSender<Job>,
    queue: RefCell<Option<mpsc::UnboundedReceiver<Job>>>,
}

impl Keys {
    /// `bytes` is for the keys, and an eighth as much goes to each of the other caches.
    pub fn new(bytes: usize) -> Self {
        let (jobs, queue) = mpsc::unbounded_channel();
        Self {
            fetched: Cache::new(bytes).into(),
            failures: Cache::new(bytes / 8).into(),
            flights: Flights::default(),
            unchecked: Cache::new(bytes / 8).into(),
            peeked: Cache::new(bytes / 8).into(),
            jobs,
            queue: Some(queue).into(),
        }
    }

    pub fn bytes(&self) -> usize {
        self.fetched.borrow().bytes()
            + self.failures.borrow().bytes()
            + self.unchecked.borrow().bytes()
    }
}

/// The reason that tells an operator more.
fn worse(known: ExtendedError, new: ExtendedError) -> ExtendedError {
    if known == ExtendedError::WRONG_KEY || new == ExtendedError::KEY_UNREACHABLE {
        known
    } else {
        new
    }
}

fn flight_name(reference: &Reference, location: &Location) -> Vec<u8> {
    let mut name = reference.identity();
    location.write(&mut name);
    name
}

impl<O: Outside> Resolver<O> {
    /// Fetches keys, and never ends. It must be polled while any query is answered.
    pub async fn run_jobs(&self) {
        /// Lets a later call go on, without the fetches that end with this one.
        struct Lent<'a>(&'a Keys, Option<mpsc::UnboundedReceiver<Job>>);
        impl Drop for Lent<'_> {
            fn drop(&mut self) {
                self.0.flights.clear();
                self.0.queue.replace(self.1.take());
            }
        }
        let (mut lent, mut running) =
            (Lent(&self.keys, self.keys.queue.take()), FuturesUnordered::new());
        while let Some(queue) = &mut lent.1 {
            tokio::select! {
                biased;
                Some(()) = running.next() => {}
                Some(job) = queue.recv() => {
                    if matches!(job, Job::Fetch(..)) || running.len() < MAX_JOBS_AHEAD {
                        running.push(self.run_job(job));
                    }
                }
            }
        }
    }

    async fn run_job(&self, job: Job) {
        let mut work = Work::aside(self.outside.now(), self.settings.expected_delay);
        match job {
            Job::Load(reference) => _ = self.key(&reference, &mut work).await,
            Job::Trust(zone) => _ = self.trust(zone.name(), &mut work).await,
            Job::Fetch(reference, location, abort) => {
                self.counters.add(Counter::KeyFetches, 1);
                let is_given_up = abort.handle();
                let outcome =
                    Abortable::new(Box::pin(self.fetch(&reference, &location)), abort).await;
                let outcome = outcome.unwrap_or(Err(ExtendedError::BUSY)).map(Rc::new);
                self.counters.add(Counter::FailedKeyFetches, outcome.is_err().into());
                if !is_given_up.is_aborted() {
                    self.land(&reference, &location, outcome);
                }
            }
        }
    }

    fn land(&self, reference: &Reference, location: &Location, outcome: Outcome) {
        let (name, bytes) = (flight_name(reference, location), reference.length as usize);
        match outcome.clone() {
            Ok(key) => {
                self.counters.add(Counter::KeyBytes, bytes);
                self.keys.fetched.borrow_mut().put(&reference.identity(), key, u32::MAX, bytes);
            }
            Err(reason) => {
                self.keys.failures.borrow_mut().put(
                    &name,
                    reason,
                    self.seconds() + FAILED_FETCH_TTL,
                    0,
                );
            }
        }
        self.keys.flights.land(&name, &outcome);
    }

    pub(super) fn known_key(&self, reference: &Reference) -> Option<Rc<FetchedKey>> {
        self.keys.fetched.borrow_mut().get(&reference.identity(), 0)
    }

    /// The key of a reference that was vouched for. The outer error ends the query, and the inner
    /// one makes the data bogus.
    pub(super) async fn key(
        &self,
        reference: &Reference,
        work: &mut Work,
    ) -> Result<Outcome, ExtendedError> {
        if reference.length > MAX_KEY_BYTES {
            return Ok(Err(ExtendedError::KEY_TOO_LARGE));
        }
        let mut worst = ExtendedError::KEY_UNREACHABLE;
        for location in &reference.locations {
            if let Some(key) = self.known_key(reference) {
                return Ok(Ok(key));
            }
            let name = flight_name(reference, location);
            let known = self.keys.failures.borrow_mut().get(&name, self.seconds());
            let reason = match known {
                Some(reason) => reason,
                // The next query goes on from here, as the failures so far are known.
                None if self.outside.now() >= work.deadline => {
                    return Err(ExtendedError::KEY_UNREACHABLE);
                }
                None => {
                    if !self.keys.flights.has(&name) {
                        work.pay_for_job()?;
                    }
                    let start = |abort| {
                        _ = self.keys.jobs.send(Job::Fetch(
                            reference.clone(),
                            location.clone(),
                            abort,
                        ));
                    };
                    match self
                        .keys
                        .flights
                        .join(name, start)
                        .await
                        .map_err(|_| ExtendedError::BUSY)?
                    {
                        Ok(key) => return Ok(Ok(key)),
                        Err(reason) => reason,
                    }
                }
            };
            worst = worse(worst, reason);
        }
        Ok(Err(worst))
    }

    /// Starts to fetch keys that were vouched for.
    pub(super) fn fetch_ahead<'a>(&self, keys: impl Iterator<Item = Dnskey<'a>>) {
        for key in keys.filter(|key| key.claims_reference()).take(MAX_AHEAD) {
            if let DecodedKey::OutOfBand(reference) = DecodedKey::of(key) {
                _ = self.keys.jobs.send(Job::Load(reference));
            }
        }
    }

    /// Whether a zone with a private DS has keys out of band, and so can be asked before they are here.
    ///
    /// The answer is not validated. If it is forged, validation finds that the zone wants a MAC.
    pub(super) async fn peek_at_keys(
        &self,
        delegation: &Rc<Delegation>,
        work: &mut Work,
    ) -> Result<bool, ExtendedError> {
        let zone = delegation.zone.name();
        if let Some(found) = self.peeked(zone, Type::DNSKEY) {
            return Ok(found.is_ok_and(|it| has_references(&it)));
        }
        let asked = self.ask_zone(delegation, zone, Type::DNSKEY, None, &[], work).await;
        let found = asked.map(|(heard, server)| Found {
            response: heard.response,
            word: None,
            delegation: delegation.clone(),
            server,
        });
        let sets = || found.iter().flat_map(|it| it.response.sets());
        let time = sets().map(|set| set.records.ttl).fold(FAILURE_TTL, u32::min);
        let has_some = found.as_ref().is_ok_and(has_references);
        if has_some && self.peeked(zone, Type::DNSKEY).is_none() {
            work.pay_for_job()?;
            _ = self.keys.jobs.send(Job::Trust(zone.to_buf()));
        }
        // Running out of work or of time says nothing about the zone.
        if found.is_ok()
            || found.as_ref().err() == Some(&ExtendedError::UNREACHABLE)
                && self.outside.now() < work.deadline
        {
            let (key, expires) = (Key::new(zone, Type::DNSKEY), self.seconds() + time);
            self.keys.peeked.borrow_mut().put(&key, found.clone(), expires, bytes_of(sets()));
        }
        Ok(has_some)
    }

    /// What a look at a zone's keys got.
    pub(super) fn peeked(
        &self,
        name: Name<'_>,
        rtype: Type,
    ) -> Option<Result<Found, ExtendedError>> {
        let get = || self.keys.peeked.borrow_mut().get(&Key::new(name, rtype), self.seconds());
        (rtype == Type::DNSKEY).then(get)?
    }
}

fn has_references(found: &Found) -> bool {
    let sets = found.response.answer.iter().filter(|set| set.records.rtype == Type::DNSKEY);
    sets.flat_map(|set| set.records.records()).filter_map(Dnskey::new).any(Dnskey::claims_reference)
}
