//! The CPU time that each program spends on a query, a TCP connection and a byte.

use std::time::Duration;

use serde::Serialize;

use crate::program::Program;

/// What a program pays on one core of the Host `reference`: user and system time of its whole
/// process.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub struct Costs {
    /// Receiving and answering one query over UDP. A resolver answers it from its cache.
    pub query: Duration,
    /// A resolver's ordinary work for one upstream exchange over UDP, without verifying.
    pub upstream_exchange: Duration,
    /// What a resolver adds to the Host's price of each verification.
    pub verification_overhead: Duration,
    /// A client's further query over TCP on a connection of its own, accept and close included.
    pub incoming_tcp: Duration,
    /// The same on a connection that is open.
    pub incoming_tcp_reused: Duration,
    /// What a resolver's retry over a new connection adds to its exchange.
    pub outgoing_tcp: Duration,
    /// The same on a connection that is open.
    pub outgoing_tcp_reused: Duration,
    /// For each 1,000 bytes of response that it sends or receives.
    pub per_kilobyte: Duration,
    /// The library that does its cryptography.
    pub library: CryptoLibrary,
}

/// A library that verifies signatures.
#[derive(Clone, Copy, Debug, Eq, PartialEq, Serialize)]
pub enum CryptoLibrary {
    /// OpenSSL.
    #[serde(rename = "OpenSSL")]
    OpenSsl,
    /// GnuTLS, with Nettle beneath it.
    #[serde(rename = "GnuTLS")]
    GnuTls,
}

impl CryptoLibrary {
    /// The name with which a Host's rows of this library start.
    pub fn name(self) -> &'static str {
        match self {
            Self::OpenSsl => "OpenSSL",
            Self::GnuTls => "GnuTLS",
        }
    }
}

impl Costs {
    /// The costs of a resolver. An authoritative server gets those of its maker's resolver.
    pub fn of_resolver(program: Program) -> &'static Self {
        match program {
            Program::Unbound | Program::Nsd => &UNBOUND,
            Program::Bind => &BIND_RESOLVER,
            Program::KnotResolver | Program::KnotDns => &KNOT_RESOLVER,
            Program::PdnsRecursor | Program::Pdns => &POWERDNS_RECURSOR,
        }
    }

    /// The costs of an authoritative server. A resolver gets those of its maker's server.
    pub fn of_server(program: Program) -> &'static Self {
        match program {
            Program::Nsd | Program::Unbound => &NSD,
            Program::Bind => &BIND,
            Program::KnotDns | Program::KnotResolver => &KNOT,
            Program::Pdns | Program::PdnsRecursor => &POWERDNS,
        }
    }
}

const fn micros(it: u64) -> Duration {
    Duration::from_micros(it)
}

// First figures, from single runs at a low rate. Those that the runs did not give are estimates.

const NSD: Costs = Costs {
    query: micros(25),
    upstream_exchange: Duration::ZERO,
    verification_overhead: Duration::ZERO,
    incoming_tcp: micros(77),
    incoming_tcp_reused: micros(30),
    outgoing_tcp: Duration::ZERO,
    outgoing_tcp_reused: Duration::ZERO,
    per_kilobyte: micros(9),
    library: CryptoLibrary::OpenSsl,
};
const KNOT: Costs =
    Costs { query: micros(23), incoming_tcp: micros(51), library: CryptoLibrary::GnuTls, ..NSD };
const BIND: Costs =
    Costs { query: micros(72), incoming_tcp: micros(163), incoming_tcp_reused: micros(80), ..NSD };
const POWERDNS: Costs = Costs { query: micros(58), incoming_tcp: micros(219), ..BIND };
const UNBOUND: Costs = Costs {
    upstream_exchange: micros(150),
    verification_overhead: micros(87),
    outgoing_tcp: micros(79),
    outgoing_tcp_reused: micros(48),
    ..NSD
};
const BIND_RESOLVER: Costs = Costs {
    upstream_exchange: micros(300),
    verification_overhead: micros(87),
    outgoing_tcp: micros(200),
    outgoing_tcp_reused: micros(100),
    ..BIND
};
const KNOT_RESOLVER: Costs = Costs { library: CryptoLibrary::GnuTls, ..UNBOUND };
const POWERDNS_RECURSOR: Costs = BIND_RESOLVER;
