//! The CPU time that each program spends on a query, a TCP connection and a byte.
//!
//! `scripts/measure_costs.py` fitted every row to real runs, as docs/costs.md describes. A program
//! that is seldom idle handles many queries each time that it wakes, so a query over UDP then costs
//! a fraction of what it does at a moderate load. That is why each program has two rows.

use std::time::Duration;

use serde::Serialize;

use self::CryptoLibrary::{GnuTls, OpenSsl};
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
    /// What it adds beyond that for ECDSA, whose keys take longer to set up.
    pub ecdsa_overhead: Duration,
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
    /// The costs of a resolver that takes a quarter to three quarters of a core.
    pub fn of_resolver(program: Program) -> &'static Self {
        &Rows::of_resolver(program).loaded
    }

    /// The costs of an authoritative server that takes as much.
    pub fn of_server(program: Program) -> &'static Self {
        &Rows::of_server(program).loaded
    }

    /// The costs of a resolver that is never idle. They give the most traffic that a core carries.
    pub fn of_saturated_resolver(program: Program) -> &'static Self {
        &Rows::of_resolver(program).saturated
    }

    /// The costs of an authoritative server that is never idle.
    pub fn of_saturated_server(program: Program) -> &'static Self {
        &Rows::of_server(program).saturated
    }

    /// The share of one core that a resolver takes, given the share that
    /// [`of_resolver`](Self::of_resolver) and the Host's prices add up to.
    ///
    /// A resolver that mostly sleeps does all its work on cold CPU caches. Unbound and BIND paid
    /// about twice as much up to a tenth of a core, and the excess was gone at half a core.
    pub fn resolver_share(priced_share: f64) -> f64 {
        const LIGHT: f64 = 0.1;
        const LOADED: f64 = 0.5;
        let fading_excess = LIGHT * (LOADED - priced_share) / (LOADED - LIGHT);
        priced_share + priced_share.min(fading_excess).max(0.0)
    }
}

struct Rows {
    loaded: Costs,
    /// From runs with `--saturate`.
    saturated: Costs,
}

impl Rows {
    /// A program that is no resolver gets the rows of its maker's resolver.
    fn of_resolver(program: Program) -> &'static Self {
        match program {
            Program::Unbound | Program::Nsd => &UNBOUND,
            Program::Bind => &BIND_RESOLVER,
            Program::KnotResolver | Program::KnotDns => &KNOT_RESOLVER,
            Program::PdnsRecursor | Program::Pdns => &POWERDNS_RECURSOR,
        }
    }

    /// A program that is no authoritative server gets the rows of its maker's server.
    fn of_server(program: Program) -> &'static Self {
        match program {
            Program::Nsd | Program::Unbound => &NSD,
            Program::Bind => &BIND,
            Program::KnotDns | Program::KnotResolver => &KNOT,
            Program::Pdns | Program::PdnsRecursor => &POWERDNS,
        }
    }
}

/// In microseconds: a query, a new connection, an open connection, and a kilobyte.
const fn server(for_clients: [f64; 4], library: CryptoLibrary) -> Costs {
    resolver(for_clients, [0.0; 4], library)
}

/// `upstream` is an exchange, the overhead of a verification, a new connection, and an open one.
const fn resolver(for_clients: [f64; 4], upstream: [f64; 4], library: CryptoLibrary) -> Costs {
    Costs {
        query: micros(for_clients[0]),
        incoming_tcp: micros(for_clients[1]),
        incoming_tcp_reused: micros(for_clients[2]),
        per_kilobyte: micros(for_clients[3]),
        upstream_exchange: micros(upstream[0]),
        verification_overhead: micros(upstream[1]),
        ecdsa_overhead: Duration::ZERO,
        outgoing_tcp: micros(upstream[2]),
        outgoing_tcp_reused: micros(upstream[3]),
        library,
    }
}

const fn micros(it: f64) -> Duration {
    Duration::from_nanos((it * 1000.0 + 0.5) as u64)
}

/// NSD 4.6, loaded with 6,500 queries a second.
const NSD: Rows = Rows {
    loaded: server([34.0, 57.0, 25.0, 6.6], OpenSsl),
    saturated: server([2.1, 41.0, 12.0, 10.0], OpenSsl),
};

/// Knot DNS 3.2, loaded with 8,000 queries a second.
const KNOT: Rows = Rows {
    loaded: server([35.0, 56.0, 18.0, 6.7], GnuTls),
    saturated: server([4.7, 36.0, 7.3, 7.4], GnuTls),
};

/// BIND 9.18, loaded with 3,000 queries a second.
const BIND: Rows = Rows {
    loaded: server([79.0, 107.0, 50.0, 11.0], OpenSsl),
    saturated: server([17.0, 71.0, 21.0, 20.0], OpenSsl),
};

/// PowerDNS 4.7 with the BIND back end and its packet cache, loaded with 3,500 queries a second.
const POWERDNS: Rows = Rows {
    loaded: server([83.0, 147.0, 44.0, 6.4], OpenSsl),
    saturated: server([31.0, 138.0, 44.0, 7.3], OpenSsl),
};

/// Unbound 1.17, loaded with 2,500 queries a second, or 7,000 from the cache.
const UNBOUND: Rows = Rows {
    loaded: Costs {
        ecdsa_overhead: micros(9.0),
        ..resolver([35.0, 53.0, 24.0, 5.1], [134.0, 49.0, 79.0, 40.0], OpenSsl)
    },
    saturated: resolver([9.4, 59.0, 20.0, 4.0], [86.0, 66.0, 99.0, 64.0], OpenSsl),
};

/// BIND 9.18, loaded with 1,200 queries a second, or 3,500 from the cache. That release reuses no
/// connection, so an open one is assumed to cost as much as a new one.
const BIND_RESOLVER: Rows = Rows {
    loaded: resolver([74.0, 93.0, 42.0, 5.0], [300.0, 48.0, 117.0, 117.0], OpenSsl),
    saturated: resolver([15.0, 56.0, 16.0, 3.0], [170.0, 77.0, 134.0, 134.0], OpenSsl),
};

/// Knot Resolver 5.6, loaded with 1,200 queries a second, or 5,000 from the cache. The kilobyte is
/// the assumed floor of the fit.
const KNOT_RESOLVER: Rows = Rows {
    loaded: resolver([54.0, 67.0, 34.0, 3.0], [170.0, 0.0, 137.0, 39.0], GnuTls),
    saturated: resolver([12.0, 53.0, 18.0, 3.0], [94.0, 0.0, 222.0, 22.0], GnuTls),
};

/// PowerDNS Recursor 4.8, loaded with 1,500 queries a second, or 5,000 from the cache. The kilobyte
/// is the assumed floor of the fit, and so is the open outgoing connection when saturated.
const POWERDNS_RECURSOR: Rows = Rows {
    loaded: resolver([42.0, 64.0, 28.0, 3.0], [274.0, 16.0, 72.0, 30.0], OpenSsl),
    saturated: resolver([13.0, 65.0, 15.0, 3.0], [155.0, 26.0, 64.0, 15.0], OpenSsl),
};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_work_is_free_and_an_open_connection_is_never_dearer_than_a_new_one() {
        let resolvers = Program::RESOLVERS.map(|it| (Rows::of_resolver(it), true));
        let servers = Program::SERVERS.map(|it| (Rows::of_server(it), false));
        for (rows, is_resolver) in resolvers.into_iter().chain(servers) {
            assert!(rows.saturated.query < rows.loaded.query);
            for it in [rows.loaded, rows.saturated] {
                let for_clients = [it.query, it.incoming_tcp_reused, it.per_kilobyte];
                assert!(!for_clients.contains(&Duration::ZERO), "{it:?}");
                for upstream in [it.upstream_exchange, it.outgoing_tcp_reused] {
                    assert_eq!(upstream > Duration::ZERO, is_resolver, "{it:?}");
                }
                assert!(it.incoming_tcp_reused <= it.incoming_tcp, "{it:?}");
                assert!(it.outgoing_tcp_reused <= it.outgoing_tcp, "{it:?}");
            }
        }
    }

    #[test]
    fn a_light_load_costs_double_and_half_a_core_costs_what_the_table_says() {
        for (priced, expected) in [(0.0, 0.0), (0.04, 0.08), (0.3, 0.35), (0.5, 0.5), (3.0, 3.0)] {
            assert!((Costs::resolver_share(priced) - expected).abs() < 1e-12, "{priced}");
        }
    }

    #[test]
    fn the_manual_has_the_same_figures() {
        let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/costs.md");
        let manual = std::fs::read_to_string(path).unwrap();
        let columns: [fn(&Costs) -> Duration; 8] = [
            |it| it.query,
            |it| it.incoming_tcp,
            |it| it.incoming_tcp_reused,
            |it| it.per_kilobyte,
            |it| it.upstream_exchange,
            |it| it.verification_overhead,
            |it| it.outgoing_tcp,
            |it| it.outgoing_tcp_reused,
        ];
        let resolvers = Program::RESOLVERS.map(|it| (Rows::of_resolver(it), &columns[..]));
        let servers = Program::SERVERS.map(|it| (Rows::of_server(it), &columns[..4]));
        for (rows, columns) in resolvers.into_iter().chain(servers) {
            for costs in [rows.loaded, rows.saturated] {
                let cell = |column: &fn(&Costs) -> Duration| {
                    format!(" {} |", column(&costs).as_nanos() as f64 / 1000.0)
                };
                let cells = String::from_iter(columns.iter().map(cell));
                assert!(manual.contains(&format!("|{cells}\n")), "{cells}");
            }
        }
    }
}
