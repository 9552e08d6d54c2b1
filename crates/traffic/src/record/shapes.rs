//! Counts the shapes of finished exchanges.
//!
//! A server's habits and its real UDP limit may show late in the capture, so the exchanges that they
//! could affect wait here.

use std::mem::take;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Delivery, Fingerprint, Histogram, Profile, Shape, ShapeKey, Tally, ZoneShape,
};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::servers::ServersSeen;

const MAX_WAITING_SHAPES: usize = 30_000;
const MAX_WAITING_RRSETS: usize = 250_000;

pub struct Shapes {
    shapes: Histogram<Shape>,
    zones: Histogram<ZoneShape>,
    pub servers: ServersSeen,
    waiting: IndexMap<(Address, Fingerprint), (Tally, ZoneShape), RandomState>,
    waiting_rrsets: usize,
}

impl Shapes {
    pub fn new() -> Self {
        let (shapes, zones, waiting) = Default::default();
        Self { shapes, zones, servers: ServersSeen::new(), waiting, waiting_rrsets: 0 }
    }

    /// Halves the table of shapes, before any is counted.
    pub fn keep_small(&mut self) {
        self.shapes = Histogram::small();
    }

    #[inline]
    pub fn add(&mut self, server: Address, key: &ZoneShape) {
        let head = &key.shape.head;
        let tally =
            Tally { count: 1, bytes: (key.shape.size() + head.truncated).count(), folded: 0 };
        let shape = Fingerprint::of(&key.shape);
        if !key.shape.is_dnssec() && !head.delivery.is_fallback() {
            self.shapes.add_known(&key.shape, shape, tally);
        } else if head.delivery == Delivery::Tcp {
            self.count(key, shape, tally);
        } else {
            // The zone of an unsigned answer is left over from an earlier one.
            let is_signed = key.shape.signatures() > 0;
            let fingerprint = if is_signed { key.fingerprint(shape) } else { shape };
            match self.waiting.get_mut(&(server, fingerprint)) {
                Some(waiting) => waiting.0.merge(tally),
                None => self.wait(server, fingerprint, key, tally),
            }
        }
    }

    /// Moves the counts so far into the Profile, and keeps what is known about servers.
    pub fn cut(&mut self, profile: &mut Profile) {
        self.settle();
        (profile.shapes, profile.zones) = (self.shapes.take(), take(&mut self.zones));
        self.servers.cut(profile);
    }

    #[inline]
    fn count(&mut self, key: &ZoneShape, shape: Fingerprint, tally: Tally) {
        self.shapes.add_known(&key.shape, shape, tally);
        if key.shape.signatures() > 0 {
            self.zones.add_known(key, shape, tally);
        }
    }

    fn wait(&mut self, server: Address, fingerprint: Fingerprint, key: &ZoneShape, tally: Tally) {
        self.servers.list(server);
        self.waiting.insert((server, fingerprint), (tally, key.clone()));
        self.waiting_rrsets += key.shape.rrsets.len();
        if self.waiting.len() >= MAX_WAITING_SHAPES || self.waiting_rrsets >= MAX_WAITING_RRSETS {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.waiting_rrsets = 0;
        for ((server, _), (tally, mut key)) in take(&mut self.waiting) {
            self.servers.describe(server, &mut key.shape.head);
            self.count(&key, Fingerprint::of(&key.shape), tally);
        }
    }
}
