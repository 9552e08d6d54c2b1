//! The result of a lookup, and the options that shape it.

use std::borrow::Cow;

use dnsgauge_wire::{Name, NameBuf, RrSet, Section};

/// What an answer holds besides what it must.
#[derive(Clone, Copy, Debug)]
pub struct Style {
    /// Signatures, DS records and proofs.
    pub dnssec: bool,
    /// No NS set beside an answer, and addresses only for NS records.
    pub minimal: bool,
}

/// How a lookup ended.
#[derive(Clone, Copy, Debug, Eq, Hash, Ord, PartialEq, PartialOrd)]
pub enum Ending {
    /// With the data, or with an alias that leaves the zone.
    Positive,
    /// At a zone cut.
    Referral,
    /// At a name without that type.
    NoData,
    /// At no name.
    NoName,
    /// At a DNAME that makes the name too long (RFC 6672 §2.2).
    NameTooLong,
}

/// The name of an RRset in an answer.
#[derive(Clone, Debug)]
pub enum Owner<'a> {
    /// One of the zone or of the question.
    Borrowed(Name<'a>),
    /// One that a DNAME made.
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
    /// Where it goes.
    pub section: Section,
    /// Its name.
    pub owner: Owner<'a>,
    /// Its records.
    pub set: Cow<'a, RrSet>,
    /// The TTL that it is sent with.
    pub ttl: u32,
    /// Its RRSIGs, if they were asked for and the zone has them.
    pub signatures: Option<Cow<'a, RrSet>>,
    /// Whether a signed zone signs it.
    pub is_signed: bool,
    /// Whether TC is set when it does not fit (RFC 2181 §9, RFC 9471).
    pub is_required: bool,
}

/// The RRsets for one question, in the order of their sections.
#[derive(Clone, Debug)]
pub struct Answer<'a> {
    /// How the lookup ended.
    pub ending: Ending,
    /// What is sent.
    pub items: Vec<Item<'a>>,
    /// The name at which it ended, after any aliases.
    pub last_name: Owner<'a>,
}
