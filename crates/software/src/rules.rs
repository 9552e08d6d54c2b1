//! The ways in which servers differ when a response outgrows the UDP limit.

use dnsgauge_profile::Bytes;

/// How a server fits an answer into a datagram.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Rules {
    /// What it does if the zone's NS RRset does not fit beside an answer. `None` if it never adds it.
    pub zone_servers: Option<Overflow>,
    /// What it does if additional records other than glue do not fit.
    pub additional: Overflow,
    /// The glue that it sets TC for.
    pub required_glue: Glue,
    /// Whether additional addresses come before all their RRSIGs, which are then dropped first.
    pub drops_signatures_first: bool,
    /// What a truncated reply holds.
    pub truncation: Truncation,
    /// The response size past which it adds no optional records, for IPv4 and for IPv6.
    pub optional_up_to: Option<[Bytes; 2]>,
    /// Its default UDP limit, if that is larger than the size that its OPT record advertises.
    pub unadvertised_limit: Option<Bytes>,
    /// Whether a query with an EDNS buffer size of 512 gets a minimal response.
    pub is_minimal_at_512: bool,
    /// Whether ANY is answered only over TCP.
    pub truncates_any: bool,
    /// Whether its rate limit counts a truncated reply without records as a NODATA response.
    pub limits_empty_as_nodata: bool,
    /// Whether a setting turns the NS RRset and the additional addresses off.
    pub has_minimal_setting: bool,
}

/// What a server does about optional records that do not fit.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Overflow {
    /// It leaves them out (RFC 2181 §9).
    Drop,
    /// It sets TC.
    Truncate,
}

/// The glue without which a referral is truncated.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Glue {
    /// None, as was usual before RFC 9471.
    None,
    /// One RRset of addresses, of any server.
    First,
    /// One RRset of addresses, if a server is inside the delegated zone.
    FirstInDomain,
    /// The addresses of all servers inside the delegated zone (RFC 9471 §3.1).
    InDomain,
    /// All addresses.
    All,
}

/// What a truncated reply holds.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Truncation {
    /// The RRsets that fit, each with its RRSIGs.
    WholeRrsets,
    /// Each section's RRsets and then its RRSIGs, as far as they fit.
    WhatFitted,
    /// Only the question.
    Empty,
}

impl Rules {
    /// What the RFCs ask for, which is also what `dnsgauge serve` does.
    pub const STANDARD: Self = Self {
        zone_servers: Some(Overflow::Drop),
        additional: Overflow::Drop,
        required_glue: Glue::InDomain,
        drops_signatures_first: false,
        truncation: Truncation::WholeRrsets,
        optional_up_to: None,
        unadvertised_limit: None,
        is_minimal_at_512: false,
        truncates_any: false,
        limits_empty_as_nodata: false,
        has_minimal_setting: true,
    };

    /// The rules of a server that drops every optional record before it sets TC.
    pub const LENIENT: Self = Self { required_glue: Glue::None, ..Self::STANDARD };

    /// The rules of a server that sets TC for any record that does not fit.
    pub const STRICT: Self = Self {
        zone_servers: Some(Overflow::Truncate),
        additional: Overflow::Truncate,
        required_glue: Glue::All,
        ..Self::STANDARD
    };
}
