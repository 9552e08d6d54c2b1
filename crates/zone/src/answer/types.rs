//! The result of a lookup, and the options that shape it.

use std::borrow::Cow;

use dnsgauge_wire::{Name, NameBuf, RrSet, Section};

/// Which optional records an answer includes.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Whether to include RRSIG, DS, NSEC and NSEC3 records, as for a query with the DO flag.
    pub dnssec: bool,
    /// Whether to leave out the zone's NS RRset beside an answer, and all addresses except those of
    /// name servers.
    pub minimal: bool,
}

/// How a lookup ended.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Ending {
    /// The data exists, or a CNAME leads out of the zone.
    Positive,
    /// The name is at or below a zone cut.
    Referral,
    /// The name exists, but has no records of that type.
    NoData,
    /// The name does not exist.
    NxDomain,
    /// A DNAME makes the name too long (RFC 6672 §2.2).
    NameTooLong,
}

/// The owner name of an RRset in an answer.
#[derive(Clone, Debug)]
pub enum Owner<'a> {
    /// A name from the zone or from the question.
    Borrowed(Name<'a>),
    /// A name that results from a DNAME substitution.
    Made(NameBuf),
}

impl Owner<'_> {
    /// The name.
    pub fn name(&self) -> Name<'_> {
        match self {
            Self::Borrowed(name) => *name,
            Self::Made(name) => name.name(),
        }
    }
}

/// One RRset of an answer.
#[derive(Clone, Debug)]
pub struct Item<'a> {
    /// The section that it goes in.
    pub section: Section,
    /// The owner name.
    pub owner: Owner<'a>,
    /// The records.
    pub set: Cow<'a, RrSet>,
    /// The TTL that it is sent with.
    pub ttl: u32,
    /// The RRSIGs, if they were asked for and the zone has them.
    pub signatures: Option<Cow<'a, RrSet>>,
    /// Whether DNSSEC records were asked for, and this RRset has signatures once the zone is
    /// signed.
    pub is_signed: bool,
    /// Whether the response is truncated if this RRset does not fit (RFC 2181 §9, RFC 9471).
    pub is_required: bool,
}

/// The RRsets for one question, in the order of their sections.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    /// How the lookup ended.
    pub ending: Ending,
    /// The RRsets to send.
    pub items: Vec<Item<'a>>,
    /// The name at which the lookup ended, after following any CNAMEs.
    pub last_name: Owner<'a>,
}
