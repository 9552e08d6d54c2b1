//! Decides when the layout of a finished exchange is ready to be counted.
//!
//! A server's behaviour and its real UDP limit may show late in the capture, so the exchanges that they
//! could affect wait here.

use std::collections::hash_map::Entry;
use std::mem::replace;
use std::sync::Arc;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Delivery, Fingerprint, LayoutKey, Tally, ZoneLayout};
use foldhash::HashMap;

use super::layout_list::LayoutList;
use super::servers::ServersSeen;

const MAX_WAITING_LAYOUTS: usize = 30_000;
const MAX_WAITING_RRSETS: usize = 250_000;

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
    pub fn add(&mut self, server: Address, key: &ZoneLayout) {
        let (delivery, tally) = (key.layout.head.delivery, Tally::of_one(&key.layout));
        if delivery == Delivery::Tcp || !key.layout.is_dnssec() && !delivery.is_fallback() {
            return self.ready.at_once.push(key, tally);
        }
        // The zone of an unsigned answer is left over from an earlier one.
        let layout = Fingerprint::of((server, &key.layout));
        let fingerprint =
            if key.layout.signatures() > 0 { key.fingerprint(layout) } else { layout };
        match self.rows.entry(fingerprint) {
            Entry::Occupied(row) => self.waiting.rows[*row.get() as usize].tally.merge(tally),
            Entry::Vacant(row) => {
                row.insert(self.waiting_for.len() as u32);
                self.wait(server, key, tally);
            }
        }
    }

    /// Makes all layouts that wait ready, with what is known of their servers by now.
    pub fn settle(&mut self) {
        for (server, row) in self.waiting_for.drain(..).zip(&mut self.waiting.rows) {
            self.servers.describe(server, &mut row.head);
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

    fn wait(&mut self, server: Address, key: &ZoneLayout, tally: Tally) {
        self.servers.list(server);
        self.waiting.push(key, tally);
        self.waiting_for.push(server);
        if self.waiting_for.len() >= MAX_WAITING_LAYOUTS
            || self.waiting.rrset_count() >= MAX_WAITING_RRSETS
        {
            self.settle();
        }
    }
}
