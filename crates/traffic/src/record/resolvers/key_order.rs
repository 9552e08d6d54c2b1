//! Whether a resolver fetches a zone's keys before it asks for the zone's data, or afterwards.
//!
//! Knot Resolver builds the chain of trust on its way down, and so waits for the DNSKEY RRset.
//! Unbound and BIND fetch it for an answer that they already have, or at the same time as the answer
//! (Unbound's `prefetch-key`). No setting changes this, so it tells them apart when nothing else does.

use std::time::Duration;

use dnsgauge_profile::{Kind, Timestamp};
use dnsgauge_wire::Type;

use super::asker::AskerId;
use crate::record::latest::Latest;
use crate::record::response::Response;

/// The second query follows within moments, so entries may simply overwrite each other.
const SLOTS: usize = 1 << 12;
const WINDOW: Duration = Duration::from_secs(1);

/// The first signed response that a resolver got from a zone.
#[derive(Clone, Copy, Default)]
struct FirstResponse {
    time: Timestamp,
    holds_keys: bool,
    /// Each zone is judged once, since later DNSKEY queries only refresh the cache.
    is_judged: bool,
}

pub struct KeyOrder(Latest<FirstResponse, SLOTS>);

impl KeyOrder {
    pub fn new() -> Self {
        Self(Latest::new())
    }

    /// Takes a response to a resolver. If it completes a pair of a zone's keys and the zone's data,
    /// returns whether the resolver had the keys before it asked for the data.
    #[inline]
    pub fn waited_for_keys(&mut self, response: &Response<'_>, resolver: AskerId) -> Option<bool> {
        let message = response.message;
        // A DS RRset is itself a link in the chain of trust, which every validator follows downwards.
        if message.rrsig_records == 0
            || message.is_truncated()
            || message.question?.rtype == Type::DS
        {
            return None;
        }
        let zone = response.records.iter().find_map(|set| set.signer)?;
        let key = zone.key.wrapping_add(resolver.index() as u64);
        let holds_keys = message.kind == Kind::Dnskey;
        let Some(first) = self.0.get_mut(key) else {
            self.0.insert(key, FirstResponse { time: message.time, holds_keys, is_judged: false });
            return None;
        };
        if first.is_judged || first.holds_keys == holds_keys {
            return None;
        }
        first.is_judged = true;
        let asked = response.query?.time;
        // The order of two responses holds on any tap. A query that seems to precede the keys'
        // response shows nothing, as queries and responses may be stamped by different clocks.
        let is_ambiguous = first.holds_keys && asked < first.time;
        (first.time.distance(asked) < WINDOW && !is_ambiguous).then_some(first.holds_keys)
    }
}
