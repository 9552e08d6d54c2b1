//! What is counted in a resolver's upstream queries, so that its software can be recognised.

use serde::{Deserialize, Serialize};

/// A class of a resolver's upstream exchanges. Profiles store these names.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum QueryFeature {
    /// All exchanges.
    Exchanges,
    /// Exchanges that it forwarded to another resolver, with RD.
    Forwarded,
    /// Complete queries with the DO bit, which a validator always sets.
    DnssecOk,
    /// Queries with the CD bit.
    CheckingDisabled,
    /// Queries with a cookie.
    Cookie,
    /// Queries with capital letters in the name.
    MixedCase,
    /// Complete queries without the DO bit.
    WithoutDnssec,
    /// Exchanges that ended in a referral.
    Referrals,
    /// Referrals to a query of type NS for the delegated name itself.
    NsProbes,
    /// Referrals to a query of type A for the delegated name itself.
    AddressProbes,
    /// Queries for a DNSKEY RRset.
    KeyQueries,
    /// Queries for a DS RRset.
    DsQueries,
    /// Signed zones whose keys and data were fetched within a moment of each other.
    NewSignedZones,
    /// New signed zones whose keys arrived before any data was asked for.
    KeysBeforeData,
}

impl QueryFeature {
    /// All, in the order of their numbers.
    pub const ALL: [Self; 14] = [
        Self::Exchanges,
        Self::Forwarded,
        Self::DnssecOk,
        Self::CheckingDisabled,
        Self::Cookie,
        Self::MixedCase,
        Self::WithoutDnssec,
        Self::Referrals,
        Self::NsProbes,
        Self::AddressProbes,
        Self::KeyQueries,
        Self::DsQueries,
        Self::NewSignedZones,
        Self::KeysBeforeData,
    ];
}
