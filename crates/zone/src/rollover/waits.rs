//! The TTLs and delays that the waits of a rollover are made of.

use dnsgauge_wire::{NameBuf, Type};

use crate::Zone;

const HOUR: u32 = 3600;
const DAY: u32 = 24 * HOUR;

/// The TTLs and delays of one zone and its parent, in seconds.
#[derive(Clone, Copy, Debug)]
pub struct Timing {
    /// The longest that a cache keeps anything from the zone, negative answers included.
    pub largest_ttl: u32,
    /// The TTL of the DNSKEY RRset.
    pub dnskey_ttl: u32,
    /// The TTL of the DS RRset at the parent, or of the parent's answer that there is none.
    pub ds_ttl: u32,
    /// The time to sign the whole zone.
    pub signing: u32,
    /// The time until all the zone's servers have a change.
    pub propagation: u32,
    /// The time from a request to the parent until its primary server has the change.
    pub registration: u32,
    /// The time from then until all the parent's servers have it.
    pub parent_propagation: u32,
    /// What is added to every wait.
    pub margin: u32,
}

/// One part of a wait.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Term {
    /// [`Timing::signing`]
    Signing,
    /// [`Timing::propagation`]
    Propagation,
    /// [`Timing::registration`]
    Registration,
    /// [`Timing::parent_propagation`]
    ParentPropagation,
    /// [`Timing::largest_ttl`]
    LargestTtl,
    /// [`Timing::dnskey_ttl`]
    DnskeyTtl,
    /// [`Timing::ds_ttl`]
    DsTtl,
    /// The time until resolvers trust a new trust anchor (RFC 7583 §3.3.4.1).
    HoldDown,
    /// The time until they have seen that one is revoked (RFC 7583 §3.3.4.2).
    Revocation,
    /// [`Timing::margin`]
    Margin,
}

impl Timing {
    /// The seconds of one part of a wait.
    pub fn seconds(&self, term: Term) -> u64 {
        let query_interval = u64::from((self.dnskey_ttl / 2).clamp(HOUR, 15 * DAY));
        u64::from(match term {
            Term::Signing => self.signing,
            Term::Propagation => self.propagation,
            Term::Registration => self.registration,
            Term::ParentPropagation => self.parent_propagation,
            Term::LargestTtl => self.largest_ttl,
            Term::DnskeyTtl => self.dnskey_ttl,
            Term::DsTtl => self.ds_ttl,
            // The hold-down time is at least the TTL (RFC 5011 §2.4.1).
            Term::HoldDown => return u64::from(self.dnskey_ttl.max(30 * DAY)) + 2 * query_interval,
            Term::Revocation => return query_interval,
            Term::Margin => self.margin,
        })
    }

    /// The longer of two terms, or the first if they are equal.
    pub(super) fn longer(&self, first: Term, second: Term) -> Term {
        if self.seconds(second) > self.seconds(first) { second } else { first }
    }
}

/// The largest TTL in a zone that is not stripped, with the first RRset that has it.
///
/// If the SOA's MINIMUM field is larger still, it is returned without an RRset. Negative answers
/// should not be cached beyond the SOA's own TTL, but signers from before RFC 9077 give MINIMUM to
/// NSEC and NSEC3 records.
pub fn largest_ttl(zone: &Zone) -> (u32, Option<(NameBuf, Type)>) {
    let minimum = zone.soa().first().last_chunk().map_or(0, |&field| u32::from_be_bytes(field));
    let sets = zone.nodes().iter().flat_map(|node| node.sets().iter().map(move |set| (node, set)));
    match sets.min_by_key(|(_, set)| std::cmp::Reverse(set.ttl)) {
        Some((node, set)) if set.ttl >= minimum => {
            (set.ttl, Some((node.name().to_buf(), set.rtype)))
        }
        _ => (minimum, None),
    }
}
