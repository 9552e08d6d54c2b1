//! Why one query got no response, and why a name cannot be surveyed.

use std::net::SocketAddr;

use dnsgauge_wire::{NameBuf, Rcode};
use serde::Serialize;

/// Why a query got no response.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize, thiserror::Error)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum NoReply {
    /// Nothing that matches the query came in time.
    #[error("timeout")]
    Timeout,
    /// Nothing listens on the port, or a firewall rejects the query.
    #[error("connection refused")]
    Refused,
    /// The server closed the connection without a response.
    #[error("connection closed")]
    Closed,
    /// Over TCP, the server sent an error or something else than its answer.
    #[error("no usable response")]
    Unusable,
    /// This machine or a router has no way to the address.
    #[error("no route")]
    NoRoute,
    /// The query was not sent, because the limit on queries or time was reached.
    #[error("not asked")]
    NotAsked,
}

/// Why no zone was found for a name, or none of its servers answered.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum Fault {
    /// The name does not exist.
    #[error("{name} does not exist (NXDOMAIN){}; check the spelling", within(zone.as_ref()))]
    NoSuchName {
        /// The name.
        name: NameBuf,
        /// The zone that says so.
        zone: Option<NameBuf>,
    },
    /// No resolver responds.
    #[error("the resolver at {resolver} does not respond ({cause}); name one that does")]
    ResolverDown {
        /// The last that was tried.
        resolver: SocketAddr,
        /// What became of the query.
        cause: NoReply,
    },
    /// The resolver does not serve this machine.
    #[error(
        "{resolver} does not resolve names for this machine ({rcode}); name a resolver that does"
    )]
    ResolverRefuses {
        /// Its address.
        resolver: SocketAddr,
        /// Its response code, which is NOERROR in a referral.
        rcode: Rcode,
    },
    /// The resolver works, and gave no response for this name in time.
    #[error(
        "the lookup of {0} timed out, although the resolver answers other questions; its zone's \
         servers are probably down"
    )]
    LookupTimeout(NameBuf),
    /// The resolver cannot get an answer, whether or not it validates.
    #[error(
        "the resolver gets no answer for {0}, even without validation (SERVFAIL); its zone's servers \
         are lame, down, or block the TCP that their answers need"
    )]
    Unresolvable(NameBuf),
    /// The zone has no NS RRset, or no address for any name in it.
    #[error("no name server of {0} has an address; correct its NS records")]
    NoServers(NameBuf),
    /// The servers that respond do not serve the zone.
    #[error(
        "no server of {zone} answers with authority: {servers}; load the zone on them, or correct \
         its NS records"
    )]
    Lame {
        /// The zone.
        zone: NameBuf,
        /// What each address did, in words.
        servers: String,
    },
    /// The servers that respond do not know EDNS.
    #[error("{zone} cannot be signed until its servers know EDNS (RFC 6891): {servers}")]
    NoEdns {
        /// The zone.
        zone: NameBuf,
        /// What each address did, in words.
        servers: String,
    },
    /// No server of the zone gave a usable response.
    #[error(
        "no server of {zone} responds to this machine: {servers}; they are down, or this network \
         blocks DNS"
    )]
    NoServerAnswers {
        /// The zone.
        zone: NameBuf,
        /// What each address did, in words.
        servers: String,
    },
    /// The limit on queries or time was reached before any server was asked.
    #[error("its lookups reached the limit on queries or time; give the name of the zone itself")]
    LimitReached,
}

fn within(zone: Option<&NameBuf>) -> String {
    match zone {
        Some(zone) if zone.name().labels() > 0 => format!(", says the zone {zone} above it"),
        Some(_) => ", says the root zone".into(),
        None => String::new(),
    }
}
