//! What fetching keys out of band costs, and whether Falcon in band is cheaper.

use std::collections::BTreeSet;

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Content, Counter, Counters, Layout, Leg, Metric, Profile, ZoneId};
use serde::Serialize;

use crate::adoption::Reach;
use crate::{Scope, Verdict, Warning, difference};

/// The in-band plan with the smallest post-quantum signature that is on its way to a standard.
pub(crate) const RIVAL: &str = "falcon512";

/// The limits of `dnsgauge resolve`: for one key, and by default for all.
const MAX_KEY_BYTES: u32 = 1 << 20;
const USUAL_CACHE_BYTES: u64 = 64 << 20;

/// What one fetch over HTTPS sends beside the key, without IP and TCP headers: a TLS 1.3 handshake
/// with a hybrid key exchange and a chain of certificates, and the HTTP headers.
const HTTPS_BYTES: u64 = 7000;

/// TLS adds a header, a content type and a tag to each record (RFC 8446 §5.2).
const TLS_RECORD_BYTES: u64 = 16_384;
const TLS_RECORD_OVERHEAD: u64 = 5 + 1 + 16;

/// A warning if a plan has a key that is too large to be fetched.
pub fn about_key_sizes(plan: &Plan) -> Option<Warning> {
    let is_too_large = plan.keys_out_of_band().any(|bytes| bytes > MAX_KEY_BYTES);
    is_too_large.then(|| Warning::KeyTooLarge { plan: plan.to_string() })
}

/// Some fetches of keys.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Fetches {
    /// How many.
    pub fetches: u64,
    /// Their mean rate.
    pub per_second: f64,
    /// The bytes of the keys alone.
    pub key_bytes: u64,
    /// The bytes of the keys and of their transport.
    pub bytes: u64,
    /// The mean bandwidth of those.
    pub bytes_per_second: f64,
}

impl Fetches {
    /// All keys of a plan's zone, `times` times in so many seconds.
    pub fn new(plan: &Plan, times: u64, seconds: f64) -> Self {
        let fetches = times.saturating_mul(plan.keys_out_of_band().count() as u64);
        let keys = || plan.keys_out_of_band().map(u64::from);
        let transport =
            |key: u64| HTTPS_BYTES + key.div_ceil(TLS_RECORD_BYTES) * TLS_RECORD_OVERHEAD;
        let bytes = times.saturating_mul(keys().map(|key| key + transport(key)).sum());
        Self {
            fetches,
            key_bytes: times.saturating_mul(keys().sum()),
            per_second: fetches as f64 / seconds,
            bytes,
            bytes_per_second: bytes as f64 / seconds,
        }
    }
}

/// The keys that the resolvers in a capture would fetch.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct KeyFetches {
    /// Once for each zone whose DNSKEY set was asked for.
    #[serde(flatten)]
    pub estimate: Fetches,
    /// Whether that is `high`, as the capture does not show who would hold a key already.
    pub is_upper_bound: bool,
    /// Once for each DNSKEY answer, as if a key were kept only as long as that.
    pub high: Fetches,
    /// What holding the keys of all captured signed zones takes, if the capture is of a resolver.
    pub cache_bytes: Option<u64>,
    /// The same traffic with Falcon in band.
    pub against_falcon: Option<Comparison>,
}

/// One side of a comparison, over both legs.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub struct Side {
    /// Of replies and key fetches.
    pub bytes: u64,
    /// Exchanges that wait for more than a datagram: TCP fallbacks and key fetches.
    pub detours: u64,
    /// The share of the resolver's CPU in the busiest second.
    pub cpu_peak_share: Option<f64>,
    /// Its verdict.
    pub verdict: Verdict,
    /// Whether its CPU share is unknown because the Host lacks a cost.
    #[serde(skip)]
    pub(crate) lacks_cost: bool,
}

/// Which of two plans is no worse in bytes, in detours and in its verdict.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
#[allow(missing_docs)]
pub enum Better {
    OutOfBand,
    InBand,
    /// Each wins somewhere.
    Depends,
    /// The answer turns on a cost or a count that is not known.
    Unknown,
}

/// Beernink's open question (chapter 9), for one capture.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Comparison {
    /// The answer.
    pub better: Better,
    /// The plan.
    pub out_of_band: Side,
    /// Falcon-512.
    pub in_band: Side,
    /// With up to so many fetches, the plan takes fewer bytes.
    pub break_even_fetches: u64,
}

impl KeyFetches {
    /// None for a plan without such keys, or a capture without an upstream leg to show them.
    pub(crate) fn new(profile: &Profile, plan: &Plan, reach: Reach<'_>) -> Option<Self> {
        let is_upstream = |layout: &Layout| layout.head.leg == Leg::Upstream;
        if !plan.has_keys_out_of_band() || !profile.layouts.iter().any(|row| is_upstream(row.0)) {
            return None;
        }
        let has = |layout: &Layout, scope: Scope, only_keys: bool| {
            let mut sets = layout.rrsets.iter().filter(|set| {
                set.signatures.total() > 0 && (!only_keys || set.content == Content::Keys)
            });
            is_upstream(layout)
                && sets.any(|set| {
                    scope.covers(set.signer) && !plan.is_symmetric_at(set.signer.level as usize)
                })
        };
        let zones = |only_keys| {
            let rows = profile.zones.iter().filter(|(key, _)| {
                let waits = reach.waits(&key.layout, Some(ZoneId::of(&key.zone)), 0);
                has(&key.layout, reach.scope_if(waits), only_keys)
            });
            BTreeSet::from_iter(rows.map(|row| &row.0.zone)).len() as u64
        };
        let changed = reach.adopters.map(|adopters| {
            let split = adopters.splitter(Leg::Upstream);
            move |layout, all| split(adopters.stake_in(layout), all)[0]
        });
        let answers = profile.layouts.iter().filter(|row| has(row.0, reach.scope, true));
        let answers = answers
            .map(|(it, all)| changed.as_ref().map_or(all, |changed| changed(it, all)).count)
            .sum();
        // A server sees many resolvers, and a full table has lost the rare zones.
        let can_count = profile.has_resolver() && profile.zones.total().combined == 0;
        let signed = |it: &Counters| it[Counter::On(Leg::Upstream, Metric::SignedResponses)] as f64;
        let seconds = profile.per_second(1.0, &signed).mean.recip();
        let fetches = |times| Fetches::new(plan, times, seconds);
        Some(Self {
            estimate: fetches(if can_count { zones(true) } else { answers }),
            is_upper_bound: !can_count,
            high: fetches(answers),
            cache_bytes: can_count.then(|| fetches(zones(false)).key_bytes),
            against_falcon: None,
        })
    }

    /// A warning if the estimate needs a larger cache of keys than is usual.
    pub(crate) fn warning(&self, plan: &str) -> Option<Warning> {
        let bytes = self.cache_bytes.filter(|&bytes| bytes > USUAL_CACHE_BYTES)?;
        Some(Warning::LargeKeyCache { plan: plan.into(), bytes })
    }
}

impl Comparison {
    pub(crate) fn new(plan: &Plan, keys: &KeyFetches, [ours, theirs]: [Side; 2]) -> Self {
        let is_known = ours.verdict != Verdict::Unknown && theirs.verdict != Verdict::Unknown;
        let wins = |a: Side, b: Side| {
            a.bytes <= b.bytes && a.detours <= b.detours && (!is_known || a.verdict <= b.verdict)
        };
        let replies = ours.bytes - keys.estimate.bytes;
        let (room, once) =
            (difference(theirs.bytes, replies).max(0) as u64, Fetches::new(plan, 1, 1.0));
        let without_fetches =
            Side { bytes: replies, detours: ours.detours - keys.estimate.fetches, ..ours };
        let better = match (wins(ours, theirs), wins(theirs, ours)) {
            (true, false) if !ours.lacks_cost => Better::OutOfBand,
            (true, false) => Better::Unknown,
            (false, _) if keys.is_upper_bound && wins(without_fetches, theirs) => Better::Unknown,
            (false, true) if !theirs.lacks_cost => Better::InBand,
            (false, true) => Better::Unknown,
            _ => Better::Depends,
        };
        Self {
            better,
            out_of_band: ours,
            in_band: theirs,
            break_even_fetches: room / once.bytes * once.fetches,
        }
    }
}
