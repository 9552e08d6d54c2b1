//! Counts the shapes of finished exchanges, and settles each server's UDP limit.
//!
//! A server's limit is what its OPT record says, but at least its largest reply over UDP: some
//! large operators state 512 and send more. That reply may come late in the capture, so the
//! exchanges that it could affect wait here.

use std::collections::HashMap;
use std::mem::take;

use dnsgauge_profile::{
    Bytes, Delivery, Eviction, Fingerprint, Histogram, Profile, RrSet, Shape, ShapeKey, Tally,
    ZoneShape,
};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use crate::network::Address;

/// A server that sends more than it states has stated nothing, and most have this limit.
const USUAL_LIMIT: Bytes = Bytes(1232);

const MAX_SERVERS: usize = 100_000;
const MAX_WAITING_SHAPES: usize = 30_000;
const MAX_WAITING_RRSETS: usize = 250_000;

#[derive(Default)]
pub struct Shapes {
    shapes: Histogram<Shape>,
    zones: Histogram<ZoneShape>,
    /// The largest reply of each server that has sent more than it stated.
    largest: HashMap<Address, Bytes, RandomState>,
    evicted: u64,
    waiting: IndexMap<(Address, Fingerprint), (Tally, ZoneShape), RandomState>,
    waiting_rrsets: usize,
}

impl Shapes {
    /// Notes a reply over UDP, and the limit that it stated.
    #[inline]
    pub fn saw_udp(&mut self, server: Address, size: Bytes, stated: Bytes) {
        if size <= stated {
        } else if self.largest.len() < MAX_SERVERS || self.largest.contains_key(&server) {
            let largest = self.largest.entry(server).or_default();
            *largest = size.max(*largest).max(USUAL_LIMIT);
        } else {
            self.evicted += 1;
        }
    }

    #[inline]
    pub fn add(&mut self, server: Address, key: &ZoneShape) {
        let head = &key.shape.head;
        let tally =
            Tally { count: 1, bytes: (key.shape.size() + head.truncated).count(), folded: 0 };
        let server_decides = head.offer.is_none_or(|offer| offer > head.server_limit);
        let shape = Fingerprint::of(&key.shape);
        if !key.shape.rrsets.iter().any(RrSet::is_dnssec) {
            self.shapes.add_known(&key.shape, shape, tally);
        } else if head.delivery == Delivery::Tcp || !server_decides {
            self.count(key, shape, tally);
        } else if let Some(waiting) = self.waiting.get_mut(&(server, key.fingerprint(shape))) {
            waiting.0.merge(tally);
        } else {
            self.waiting.insert((server, key.fingerprint(shape)), (tally, key.clone()));
            self.waiting_rrsets += key.shape.rrsets.len();
            if self.waiting.len() >= MAX_WAITING_SHAPES || self.waiting_rrsets >= MAX_WAITING_RRSETS
            {
                self.settle();
            }
        }
    }

    /// The limit of a server, given the one that it stated.
    pub fn limit_of(&self, server: Address, stated: Bytes) -> Bytes {
        self.largest.get(&server).map_or(stated, |&largest| largest.max(stated))
    }

    /// Hands over the counts so far, and keeps what is known of servers.
    pub fn cut(&mut self, profile: &mut Profile) {
        self.settle();
        profile.reading.evictions.add(Eviction::Servers, take(&mut self.evicted));
        (profile.shapes, profile.zones) = (take(&mut self.shapes), take(&mut self.zones));
    }

    #[inline]
    fn count(&mut self, key: &ZoneShape, shape: Fingerprint, tally: Tally) {
        self.shapes.add_known(&key.shape, shape, tally);
        if key.shape.signatures() > 0 {
            self.zones.add_known(key, shape, tally);
        }
    }

    fn settle(&mut self) {
        self.waiting_rrsets = 0;
        for ((server, _), (tally, mut key)) in take(&mut self.waiting) {
            let limit = &mut key.shape.head.server_limit;
            *limit = self.limit_of(server, *limit);
            self.count(&key, Fingerprint::of(&key.shape), tally);
        }
    }
}
