//! How much a resolver's cache held when the capture began.
//!
//! A validator fetches a zone's keys when it first meets the zone. So the share of signed zones
//! that it meets without fetching their keys is the share that it knew already.

use std::collections::HashMap;

use dnsgauge_profile::Kind;
use foldhash::fast::RandomState;

use super::Response;

/// The first zones of a capture show its start, and this many give the share within a few points.
const SAMPLE: usize = 512;

/// After the sample is full, the keys of its last zones are awaited for this many responses.
const LAST_RESPONSES: u32 = 10_000;

/// The upper limit of the probability. It applies to RRsets that no captured answer has carried yet,
/// which are rarer than the sampled zones. In the lab's warm caches, half of them were cached.
const MOST_HELD: f32 = 0.5;

/// The estimate starts at that limit, with as much weight as this many zones.
const PRIOR_ZONES: f32 = 4.0;

#[derive(Default)]
pub struct Warmth {
    /// Whether the keys of each zone were fetched.
    zones: HashMap<u64, bool, RandomState>,
    fetched: usize,
    responses_since_full: u32,
}

impl Warmth {
    /// Takes a signed response to a resolver that was already running.
    #[inline]
    pub fn received(&mut self, Response { message, records, .. }: &Response<'_>) {
        if self.responses_since_full >= LAST_RESPONSES {
            return;
        }
        let Some(zone) = records.iter().find_map(|set| set.signer) else { return };
        if self.zones.len() < SAMPLE {
            self.zones.entry(zone.key).or_default();
        } else {
            self.responses_since_full += 1;
        }
        if message.kind == Kind::Dnskey
            && let Some(is_fetched @ false) = self.zones.get_mut(&zone.key)
        {
            *is_fetched = true;
            self.fetched += 1;
        }
    }

    /// The probability that an RRset which the capture shows for the first time was in the cache.
    #[inline]
    pub fn held_before(&self) -> f32 {
        let known = (self.zones.len() - self.fetched) as f32 + PRIOR_ZONES * MOST_HELD;
        (known / (self.zones.len() as f32 + PRIOR_ZONES)).min(MOST_HELD)
    }
}
