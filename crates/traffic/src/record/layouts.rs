//! Counts the layouts of finished exchanges.
//!
//! A server's behaviour and its real UDP limit may show late in the capture, so the exchanges that they
//! could affect wait here.

use std::mem::take;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Delivery, Fingerprint, Histogram, Layout, LayoutKey, Profile, Tally, ZoneLayout,
};
use foldhash::fast::RandomState;
use indexmap::IndexMap;

use super::servers::ServersSeen;

const MAX_WAITING_LAYOUTS: usize = 30_000;
const MAX_WAITING_RRSETS: usize = 250_000;

pub struct Layouts {
    layouts: Histogram<Layout>,
    zones: Histogram<ZoneLayout>,
    pub servers: ServersSeen,
    waiting: IndexMap<(Address, Fingerprint), (Tally, ZoneLayout), RandomState>,
    waiting_rrsets: usize,
}

impl Layouts {
    pub fn new() -> Self {
        let (layouts, zones, waiting) = Default::default();
        Self { layouts, zones, servers: ServersSeen::new(), waiting, waiting_rrsets: 0 }
    }

    /// Halves the table of layouts, before any is counted.
    pub fn keep_small(&mut self) {
        self.layouts = Histogram::small();
    }

    #[inline]
    pub fn add(&mut self, server: Address, key: &ZoneLayout) {
        let head = &key.layout.head;
        let tally = Tally::of_one(&key.layout);
        let layout = Fingerprint::of(&key.layout);
        if !key.layout.is_dnssec() && !head.delivery.is_fallback() {
            self.layouts.add_known(&key.layout, layout, tally);
        } else if head.delivery == Delivery::Tcp {
            self.count(key, layout, tally);
        } else {
            // The zone of an unsigned answer is left over from an earlier one.
            let is_signed = key.layout.signatures() > 0;
            let fingerprint = if is_signed { key.fingerprint(layout) } else { layout };
            match self.waiting.get_mut(&(server, fingerprint)) {
                Some(waiting) => waiting.0.merge(tally),
                None => self.wait(server, fingerprint, key, tally),
            }
        }
    }

    /// Moves the counts so far into the Profile, and keeps what is known about servers.
    pub fn cut(&mut self, profile: &mut Profile) {
        self.settle();
        (profile.layouts, profile.zones) = (self.layouts.take(), take(&mut self.zones));
        self.servers.cut(profile);
    }

    #[inline]
    fn count(&mut self, key: &ZoneLayout, layout: Fingerprint, tally: Tally) {
        self.layouts.add_known(&key.layout, layout, tally);
        if key.layout.signatures() > 0 {
            self.zones.add_known(key, layout, tally);
        }
    }

    fn wait(&mut self, server: Address, fingerprint: Fingerprint, key: &ZoneLayout, tally: Tally) {
        self.servers.list(server);
        self.waiting.insert((server, fingerprint), (tally, key.clone()));
        self.waiting_rrsets += key.layout.rrsets.len();
        if self.waiting.len() >= MAX_WAITING_LAYOUTS || self.waiting_rrsets >= MAX_WAITING_RRSETS {
            self.settle();
        }
    }

    fn settle(&mut self) {
        self.waiting_rrsets = 0;
        for ((server, _), (tally, mut key)) in take(&mut self.waiting) {
            self.servers.describe(server, &mut key.layout.head);
            self.count(&key, Fingerprint::of(&key.layout), tally);
        }
    }
}
