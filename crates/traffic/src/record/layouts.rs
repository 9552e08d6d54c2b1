//! Decides when the layout of a finished exchange is ready to be counted.
//!
//! A server's behaviour and its real UDP limit may show late in the capture, so the exchanges that they
//! could affect wait here.

use std::collections::hash_map::Entry;
use std::mem::replace;
use std::sync::Arc;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Delivery, Fingerprint, KeyParts, PackedKeys, Tally, ZoneLayout};
use foldhash::HashMap;

use super::servers::ServersSeen;

const MAX_WAITING_LAYOUTS: usize = 30_000;
const MAX_WAITING_RRSETS: usize = 250_000;

/// Layouts with their tallies. A signed one has its zone as its family.
#[derive(Default)]
pub struct LayoutList {
    pub keys: PackedKeys,
    pub tallies: Vec<Tally>,
}

impl LayoutList {
    #[inline]
    fn push(&mut self, key: KeyParts<'_>, tally: Tally) {
        self.keys.push(key);
        self.tallies.push(tally);
    }

    fn clear(&mut self) {
        self.keys.clear();
        self.tallies.clear();
    }
}

/// The layouts that are ready to be counted.
#[derive(Default)]
pub struct ReadyLayouts {
    at_once: LayoutList,
    after_waiting: Vec<Arc<LayoutList>>,
}

impl ReadyLayouts {
    pub fn lists(&self) -> impl Iterator<Item = &LayoutList> {
        self.after_waiting.iter().map(Arc::as_ref).chain([&self.at_once])
    }

    pub fn clear(&mut self) {
        self.at_once.clear();
        self.after_waiting.clear();
    }
}

pub struct Layouts {
    pub servers: ServersSeen,
    pub ready: ReadyLayouts,
    waiting: LayoutList,
    /// The server of each row that waits, and the row of each server and layout.
    waiting_for: Vec<Address>,
    rows: HashMap<Fingerprint, u32>,
    /// The list that waited before. Its memory is used again once it has been counted.
    previous: Arc<LayoutList>,
}

impl Layouts {
    pub fn new() -> Self {
        let (ready, waiting, waiting_for, rows, previous) = Default::default();
        Self { servers: ServersSeen::new(), ready, waiting, waiting_for, rows, previous }
    }

    #[inline]
    pub fn add(&mut self, server: Address, ZoneLayout { zone, layout }: &ZoneLayout) {
        let (delivery, tally) = (layout.head.delivery, Tally::of_one(layout));
        // The zone of an unsigned answer is left over from an earlier one.
        let family = if layout.signatures() > 0 { zone.wire() } else { &[] };
        let key = KeyParts { head: &layout.head, rrsets: &layout.rrsets, family };
        if delivery == Delivery::Tcp || !layout.is_dnssec() && !delivery.is_fallback() {
            return self.ready.at_once.push(key, tally);
        }
        let fingerprint = Fingerprint::of((server, layout, family));
        match self.rows.entry(fingerprint) {
            Entry::Occupied(row) => self.waiting.tallies[*row.get() as usize].merge(tally),
            Entry::Vacant(row) => {
                row.insert(self.waiting_for.len() as u32);
                self.wait(server, key, tally);
            }
        }
    }

    /// Makes all layouts that wait ready, with what is known of their servers by now.
    pub fn settle(&mut self) {
        for (server, head) in self.waiting_for.drain(..).zip(self.waiting.keys.heads_mut()) {
            self.servers.describe(server, head);
        }
        self.rows.clear();
        let mut next = Arc::get_mut(&mut self.previous).map(std::mem::take).unwrap_or_default();
        next.clear();
        self.previous = Arc::new(replace(&mut self.waiting, next));
        self.ready.after_waiting.push(self.previous.clone());
    }

    /// Frees the lists, which must have been settled.
    pub fn shrink(&mut self) {
        (self.waiting, self.previous) = Default::default();
    }

    fn wait(&mut self, server: Address, key: KeyParts<'_>, tally: Tally) {
        self.servers.list(server);
        self.waiting.push(key, tally);
        self.waiting_for.push(server);
        if self.waiting_for.len() >= MAX_WAITING_LAYOUTS
            || self.waiting.keys.rrset_count() >= MAX_WAITING_RRSETS
        {
            self.settle();
        }
    }
}
