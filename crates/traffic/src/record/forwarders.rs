//! Recognises a forwarder that asks from another address than it listens on.
//!
//! Its queries look like a stub's. But most of them are sent and answered while a client waits for
//! the same question at another address.

use std::collections::{HashMap, HashSet};

use dnsgauge_capture::Address;
use dnsgauge_profile::Timestamp;
use foldhash::fast::RandomState;

use super::latest::Latest;
use crate::dns::Message;
use crate::pairing::Query;

/// A forwarder passes an answer on at once, so a question may overwrite another in its slot.
const SLOTS: usize = 1 << 12;

/// Two stubs may ask the same at the same moment, but not this often and with half their queries.
const LEAST_NESTED: u32 = 5;

/// An address that has not shown itself a forwarder after this many queries is forgotten.
const MAX_EXCHANGES_OF_A_CANDIDATE: u32 = 50;

const MAX_ADDRESSES: usize = 1024;

/// The latest recursive exchange for a question.
#[derive(Clone, Copy, Default)]
struct Exchange {
    client: Address,
    server: Address,
    asked: Timestamp,
}

/// The exchanges of an address since one of them was first seen inside another's.
#[derive(Default)]
struct Candidate {
    exchanges: u32,
    nested: u32,
}

pub struct Forwarders {
    latest: Latest<Exchange, SLOTS>,
    candidates: HashMap<Address, Candidate, RandomState>,
    known: HashSet<Address, RandomState>,
}

impl Forwarders {
    pub fn new() -> Self {
        let (candidates, known) = Default::default();
        Self { latest: Latest::new(), candidates, known }
    }

    /// Learns from a response with RA to a query with RD.
    #[inline]
    pub fn learn(&mut self, response: &Message, query: &Query) {
        let Some(question) = response.question else { return };
        let outer =
            Exchange { client: response.client, server: response.server, asked: query.time };
        if let Some(candidate) = self.candidates.get_mut(&outer.client) {
            candidate.exchanges += 1;
            if candidate.exchanges > MAX_EXCHANGES_OF_A_CANDIDATE {
                self.candidates.remove(&outer.client);
            }
        }
        let key = question.name.key.wrapping_add(question.rtype.0.into());
        let Some(inner) = self.latest.insert(key, outer) else { return };
        let is_nested = inner.asked >= outer.asked;
        if is_nested && inner.server != outer.server && inner.client != outer.client {
            self.note_nested(inner.client);
        }
    }

    #[inline]
    pub fn contains(&self, address: Address) -> bool {
        self.known.contains(&address)
    }

    fn note_nested(&mut self, address: Address) {
        if self.known.len() >= MAX_ADDRESSES || self.contains(address) {
            return;
        } else if self.candidates.len() >= MAX_ADDRESSES {
            self.candidates.clear();
        }
        let candidate =
            self.candidates.entry(address).or_insert(Candidate { exchanges: 1, nested: 0 });
        candidate.nested += 1;
        if candidate.nested >= LEAST_NESTED && 2 * candidate.nested >= candidate.exchanges {
            self.candidates.remove(&address);
            self.known.insert(address);
        }
    }
}
