//! The resolver's state, and the lookups in it that need no query.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;
use std::time::Duration;

use dnsgauge_cache::ExpiringCache;
use dnsgauge_out_of_band::{KeyStore, PendingFetch};
use dnsgauge_wire::{ExtendedError, Name, NameBuf, Record, RrSet, Type};
use dnsgauge_zone::out_of_band::Reference;
use foldhash::fast::RandomState;
use tokio::sync::{mpsc, oneshot};

use super::counters::Counters;
use super::data::{
    CacheKey, Delegation, ExchangeResult, FAILURE_TTL, FinalResponse, FirstTicket, ParentLink,
    Step, Trust, ds,
};
use super::runtime::Runtime;
use super::settings::Settings;

/// Root hints that a resolver cannot start from.
#[derive(Debug, thiserror::Error)]
#[error("it names no root server with an address; give the root's NS records with their A or AAAA")]
pub struct NoRootServers;

/// A caching, validating, iterative resolver. It runs on one thread.
pub struct Resolver<R> {
    pub(super) runtime: R,
    pub(super) settings: Settings,
    pub(super) counters: Counters,
    root: Rc<Delegation>,
    /// The DS RRset of each trust anchor, in canonical order.
    anchors: Vec<(NameBuf, RrSet)>,
    pub(super) steps: ExpiringCache<Rc<Step>>,
    pub(super) failures: ExpiringCache<ExtendedError>,
    pub(super) delegations: ExpiringCache<Rc<Delegation>>,
    pub(super) trusts: ExpiringCache<Trust>,
    /// The verifications that succeeded, keyed by a digest of the RRset, signature and key.
    pub(super) verified: ExpiringCache<()>,
    /// The smoothed round-trip time of each server.
    pub(super) delays: ExpiringCache<Duration>,
    pub(super) waiters: Waiters,
    pub(super) sk_tickets: ExpiringCache<Rc<FirstTicket>>,
    pub(super) out_of_band: OutOfBand,
}

/// For each query in flight, the other tasks that wait for its response. Sending each question
/// only once at a time also prevents birthday attacks (RFC 5452 §5).
pub(super) type Waiters =
    RefCell<HashMap<Vec<u8>, Vec<oneshot::Sender<ExchangeResult>>, RandomState>>;

/// The state that out-of-band keys need.
pub(super) struct OutOfBand {
    pub store: KeyStore,
    /// Answers about key servers. They were not validated, so no client gets them.
    pub unvalidated: ExpiringCache<Rc<Step>>,
    /// DNSKEY responses that wait for their validation, or the reason why none came.
    pub peeked: ExpiringCache<Result<FinalResponse, ExtendedError>>,
    pub jobs: mpsc::UnboundedSender<Job>,
    pub queue: RefCell<Option<mpsc::UnboundedReceiver<Job>>>,
}

/// Work that runs beside the clients' queries.
pub(super) enum Job {
    /// Fetch a key from one location.
    Fetch(PendingFetch),
    /// Try the locations of a key that will soon be needed.
    Prefetch(Reference),
    /// Validate a zone's keys, while the query that found them goes on.
    ValidateKeys(NameBuf),
}

impl<R: Runtime> Resolver<R> {
    /// Makes a resolver from the records of a root hints file and of trust anchor files.
    pub fn new(
        runtime: R,
        settings: Settings,
        hints: &[Record],
        anchors: &[Record],
    ) -> Result<Self, NoRootServers> {
        let sixteenths = |count: usize| settings.cache_bytes / 16 * count;
        let anchors = ds::anchors(anchors);
        let (jobs, queue) = mpsc::unbounded_channel();
        Ok(Self {
            root: Rc::new(Delegation::of_hints(hints, &anchors).ok_or(NoRootServers)?),
            anchors,
            steps: ExpiringCache::new(sixteenths(9)),
            failures: ExpiringCache::new(sixteenths(1) / 2),
            delegations: ExpiringCache::new(sixteenths(2)),
            trusts: ExpiringCache::new(sixteenths(2)),
            verified: ExpiringCache::new(sixteenths(1)),
            delays: ExpiringCache::new(sixteenths(1) / 2),
            waiters: Waiters::default(),
            sk_tickets: ExpiringCache::new(sixteenths(1)),
            out_of_band: OutOfBand {
                store: KeyStore::new(settings.key_cache_bytes),
                unvalidated: ExpiringCache::new(settings.key_cache_bytes / 8),
                peeked: ExpiringCache::new(settings.key_cache_bytes / 8),
                jobs,
                queue: Some(queue).into(),
            },
            counters: Counters::default(),
            runtime,
            settings,
        })
    }

    /// The counts of what the resolver has done so far.
    pub fn counters(&self) -> &Counters {
        &self.counters
    }

    /// Estimates the memory that the caches take.
    pub fn cache_bytes(&self) -> usize {
        self.steps.bytes()
            + self.failures.bytes()
            + self.delegations.bytes()
            + self.trusts.bytes()
            + self.verified.bytes()
            + self.sk_tickets.bytes()
            + self.out_of_band.store.bytes()
            + self.out_of_band.unvalidated.bytes()
    }

    /// The runtime that the resolver was made with.
    pub fn runtime(&self) -> &R {
        &self.runtime
    }

    /// The zones whose trust anchors have only unknown algorithms or digests.
    pub fn unusable_anchors(&self) -> impl Iterator<Item = &NameBuf> {
        self.anchors
            .iter()
            .filter(|it| !matches!(ParentLink::of_ds(&it.1), ParentLink::Ds(_)))
            .map(|it| &it.0)
    }

    /// The closest trust anchor at or above a name.
    pub(super) fn anchor(&self, name: Name<'_>) -> Option<&(NameBuf, RrSet)> {
        // They are in canonical order, so each comes after those above it.
        self.anchors.iter().rfind(|anchor| name.is_within(anchor.0.name()))
    }

    pub(super) fn known_trust(&self, zone: Name<'_>) -> Option<Trust> {
        self.trusts.get(&CacheKey::new(zone, Type::DNSKEY), self.seconds())
    }

    pub(super) fn delegation(&self, zone: Name<'_>) -> Option<Rc<Delegation>> {
        self.delegations.get(&CacheKey::new(zone, Type::NS), self.seconds())
    }

    pub(super) fn closest_delegation(&self, name: Name<'_>) -> Rc<Delegation> {
        let known = name.ancestors().find_map(|zone| self.delegation(zone));
        known.unwrap_or_else(|| self.root.clone())
    }

    pub(super) fn cache_delegation(&self, delegation: Delegation) -> Rc<Delegation> {
        let delegation = Rc::new(delegation);
        let key = CacheKey::new(delegation.zone.name(), Type::NS);
        self.delegations.put(&key, delegation.clone(), delegation.expires, delegation.bytes());
        delegation
    }

    /// Caches a delegation no longer than a failure.
    pub(super) fn expire_soon(&self, delegation: &Delegation) {
        if delegation.zone.name() != Name::ROOT {
            let expires = delegation.expires.min(self.seconds() + FAILURE_TTL);
            self.cache_delegation(Delegation { expires, ..delegation.clone() });
        }
    }

    /// The time in seconds since 1970, as caches and signatures count it.
    pub(super) fn seconds(&self) -> u32 {
        self.runtime.now().as_secs() as u32
    }
}
