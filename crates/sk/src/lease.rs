//! What a resolver caches: its tickets, and what parents have said about their children.

use std::rc::Rc;

use dnsgauge_wire::{Name, ReceivedRrSet, RrSet, Type};

use crate::certificate::Ticket;
use crate::client::{ChildStatus, Credential};
use crate::suite::Suite;

/// A ticket that a resolver uses, and for how long. Times are in seconds since 1970.
#[derive(Clone)]
pub struct Lease {
    /// What queries to the zone are sent with.
    pub credential: Rc<Credential>,
    /// When to get a new ticket, which is after nine tenths of this one's lifetime.
    pub renewal: u32,
    /// When the certificate expires.
    pub expires: u32,
}

impl Lease {
    /// Returns `None` if the ticket is for another zone, or has expired.
    pub fn new(ticket: Ticket, zone: Name<'_>, now: u32) -> Option<Self> {
        let expires = ticket.terms().filter(|terms| terms.zone == zone)?.expiration;
        let renewal = expires - expires.checked_sub(now)? / 10;
        Some(Self { credential: Rc::new(Credential::of(ticket)?), renewal, expires })
    }

    /// Estimates its memory on the heap.
    pub fn bytes(&self) -> usize {
        size_of::<Credential>() + 128 + 2 * self.credential.zone.name().wire().len()
    }
}

/// What a parent has said about a possible zone cut, in a response with a valid MAC.
#[derive(Clone)]
pub enum SkCut {
    /// The name is not a zone cut.
    NoCut,
    /// The child does not use SK-DNSSEC. This is its DS RRset, if it has one.
    Plain(Option<RrSet>),
    /// The child uses a suite that this resolver does not allow.
    UnknownSuite,
    /// The child uses SK-DNSSEC, and this is the ticket for it.
    Symmetric(Lease),
}

impl SkCut {
    /// Interprets the status of a response about `child`, whose DS RRset may be among `sets`.
    /// Returns `None` if the response grants a ticket that cannot be used.
    pub fn new(
        status: ChildStatus,
        child: Name<'_>,
        sets: &[ReceivedRrSet],
        allows: impl Fn(Suite) -> bool,
        now: u32,
    ) -> Option<Self> {
        Some(match status {
            ChildStatus::NoCut => Self::NoCut,
            ChildStatus::PlainChild => Self::Plain(
                sets.iter().find(|set| set.is(child, Type::DS)).map(|set| set.records.clone()),
            ),
            ChildStatus::Grant(ticket) if !ticket.terms().is_some_and(|it| allows(it.suite)) => {
                Self::UnknownSuite
            }
            ChildStatus::Grant(ticket) => Self::Symmetric(Lease::new(ticket, child, now)?),
        })
    }

    /// The latest time until which it may be cached.
    pub fn valid_until(&self) -> u32 {
        if let Self::Symmetric(lease) = self { lease.renewal } else { u32::MAX }
    }

    /// Estimates its memory on the heap.
    pub fn bytes(&self) -> usize {
        match self {
            Self::Plain(Some(ds)) => ds.wire_bytes(Name::ROOT),
            Self::Symmetric(lease) => lease.bytes(),
            _ => 0,
        }
    }
}
