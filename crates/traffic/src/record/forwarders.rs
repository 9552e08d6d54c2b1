//! Recognises a forwarder that asks from another address than it listens on.
//!
//! Its queries look like a stub's. But most of them are sent and answered while a client waits for
//! the same question at another address.

use std::collections::{HashMap, HashSet};

use dnsgauge_profile::Timestamp;
use foldhash::fast::RandomState;

use crate::dns::Message;
use crate::network::Address;
use crate::pairing::Query;

/// A forwarder answers within moments of its own answer, so questions simply overwrite each other.
const SLOTS: usize = 1 << 12;

/// Two stubs may ask the same at the same moment, but not this often and with half their queries.
const LEAST_NESTED: u32 = 5;

/// An address that has not shown itself a forwarder after this many queries is forgotten.
const PATIENCE: u32 = 50;

const MAX_ADDRESSES: usize = 1024;

/// The latest recursive exchange for a question.
#[derive(Clone, Copy, Default)]
struct Exchange {
    question: u64,
    client: Address,
    server: Address,
    asked: Timestamp,
}

/// The exchanges of an address since one of them was first seen inside another's.
#[derive(Default)]
struct Suspect {
    exchanges: u32,
    nested: u32,
}

pub struct Forwarders {
    latest: Vec<Exchange>,
    suspects: HashMap<Address, Suspect, RandomState>,
    known: HashSet<Address, RandomState>,
}

impl Forwarders {
    pub fn new() -> Self {
        let (suspects, known) = Default::default();
        Self { latest: vec![Exchange::default(); SLOTS], suspects, known }
    }

    /// Learns from a response with RA to a query with RD.
    #[inline]
    pub fn learn(&mut self, response: &Message, query: &Query) {
        let Some(question) = response.question else { return };
        let outer = Exchange {
            question: question.name.key.wrapping_add(question.rtype.0.into()),
            client: response.client,
            server: response.server,
            asked: query.time,
        };
        if let Some(suspect) = self.suspects.get_mut(&outer.client) {
            suspect.exchanges += 1;
            if suspect.exchanges > PATIENCE {
                self.suspects.remove(&outer.client);
            }
        }
        let inner = std::mem::replace(&mut self.latest[outer.question as usize % SLOTS], outer);
        let is_nested = inner.question == outer.question && inner.asked >= outer.asked;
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
        } else if self.suspects.len() >= MAX_ADDRESSES {
            self.suspects.clear();
        }
        let suspect = self.suspects.entry(address).or_insert(Suspect { exchanges: 1, nested: 0 });
        suspect.nested += 1;
        if suspect.nested >= LEAST_NESTED && 2 * suspect.nested >= suspect.exchanges {
            self.suspects.remove(&address);
            self.known.insert(address);
        }
    }
}
