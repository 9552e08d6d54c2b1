//! What has been seen of each server: its behaviours, and its real UDP limit.
//!
//! Some servers send larger UDP responses than their OPT record advertises. For them the limit is the
//! largest response seen, and at least 1232 bytes.

use std::collections::HashMap;

use dnsgauge_cache::RecentlyUsed;
use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Behaviour, Behaviours, Bytes, Delivery, Eviction, Head, Layout, Profile, ServerKey,
};
use foldhash::fast::RandomState;
use xxhash_rust::xxh3::xxh3_64;

use crate::dns::Message;

/// An operator's own addresses fit. Each listed server has layouts of its own, so more cost memory.
const MAX_LISTED: usize = 64;
const MAX_SERVERS: usize = 100_000;

/// A change to the table, by which a later stage keeps an equal one.
#[derive(Clone, Copy)]
pub enum ServerChange {
    Showed(Address, Behaviours),
    /// It sent a larger reply than it stated.
    Sent(Address, Bytes),
    Listed(Address),
}

impl ServerChange {
    pub fn server(self) -> Address {
        let (Self::Showed(server, _) | Self::Sent(server, _) | Self::Listed(server)) = self;
        server
    }
}

pub struct ServersSeen {
    /// Forgetting the behaviours of a server only widens a range.
    behaviours: RecentlyUsed<Behaviours, { MAX_SERVERS / 2 }>,
    /// The first servers that a layout needed. Their behaviours are never forgotten.
    listed: HashMap<Address, Behaviours, RandomState>,
    /// The largest reply of each server that has sent more than it stated.
    largest: HashMap<Address, Bytes, RandomState>,
    /// Saves a look-up for each response in most captures.
    some_truncate_early: bool,
    evicted: u64,
    /// The changes that were not yet passed on.
    pub changes: Vec<ServerChange>,
}

impl ServersSeen {
    pub fn new() -> Self {
        let (listed, largest) = Default::default();
        Self {
            behaviours: RecentlyUsed::default(),
            listed,
            largest,
            some_truncate_early: false,
            evicted: 0,
            changes: Vec::new(),
        }
    }

    /// Notes a response, and the behaviours that it showed.
    #[inline]
    pub fn learn(&mut self, response: &Message, layout: &Layout, shown: Behaviours) {
        let server = response.server;
        if shown != Behaviours::default() {
            self.note(ServerChange::Showed(server, shown));
        }
        if !response.over_tcp && response.size > layout.head.server_limit {
            self.note(ServerChange::Sent(server, response.size));
        }
    }

    #[inline]
    pub fn prefetch(&self, server: Address) {
        self.behaviours.prefetch(server.0);
    }

    /// Returns whether it changed the table, if only in what the table will forget first.
    #[inline]
    pub fn apply(&mut self, change: ServerChange) -> bool {
        match change {
            ServerChange::Showed(server, shown) => {
                let young = self.behaviours.young_len();
                let known = self.behaviours.get(server.0).unwrap_or_default();
                if shown.without(known) == Behaviours::default() {
                    return self.behaviours.young_len() != young;
                }
                self.behaviours.set(server.0, known | shown, |_| false);
                self.some_truncate_early |= shown.has(Behaviour::TruncatesBelow1232);
                self.listed.entry(server).and_modify(|listed| *listed |= shown);
            }
            ServerChange::Sent(server, size) => {
                if self.largest.len() >= MAX_SERVERS && !self.largest.contains_key(&server) {
                    self.evicted += 1;
                    return false;
                }
                // Its OPT record is evidently wrong, so the limit starts from the common default.
                let largest = self.largest.entry(server).or_insert(Bytes::DEFAULT_UDP);
                *largest = size.max(*largest);
            }
            ServerChange::Listed(server) => {
                if self.listed.len() >= MAX_LISTED || self.listed.contains_key(&server) {
                    return false;
                }
                self.listed.insert(server, self.behaviours.peek(server.0).unwrap_or_default());
            }
        }
        true
    }

    #[inline]
    fn note(&mut self, change: ServerChange) {
        if self.apply(change) {
            self.changes.push(change);
        }
    }

    /// Whether a listed server has truncated answers that should fit, and sent none over 512 bytes.
    #[inline]
    pub fn keeps_to_512(&self, server: Address) -> bool {
        let keeps = |behaviours: &Behaviours| {
            behaviours.has(Behaviour::TruncatesBelow1232)
                && !behaviours.has(Behaviour::SendsOver512)
        };
        self.some_truncate_early && self.listed.get(&server).is_some_and(keeps)
    }

    /// Lists a server if the table has room.
    pub fn list(&mut self, server: Address) {
        self.note(ServerChange::Listed(server));
    }

    /// Puts what is known of its server into the head of a layout.
    pub fn describe(&self, server: Address, head: &mut Head) {
        if let Some(&largest) = self.largest.get(&server).filter(|_| head.delivery != Delivery::Tcp)
        {
            head.server_limit = largest.max(head.server_limit);
        }
        head.server = match self.listed.contains_key(&server) {
            true => ServerKey::Listed(key_of(server)),
            false => ServerKey::Unlisted(self.behaviours.peek(server.0).unwrap_or_default()),
        };
    }

    /// Writes the table into a Profile, and keeps it for the next one.
    pub fn cut(&mut self, profile: &mut Profile) {
        profile.reading.evictions.add(Eviction::Servers, std::mem::take(&mut self.evicted));
        if profile.layouts.iter().next().is_some() {
            for (&server, &behaviours) in &self.listed {
                *profile.servers.listed.entry(key_of(server)).or_default() |= behaviours;
            }
        }
    }
}

/// Profiles store it, so the hash must never change.
pub(super) fn key_of(server: Address) -> u32 {
    xxh3_64(&server.0.to_le_bytes()) as u32
}
