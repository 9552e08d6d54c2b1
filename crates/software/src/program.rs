//! The programs whose limits and costs are known.

use dnsgauge_profile::Resolver;
use serde::Serialize;

use crate::servers::Server;

/// A resolver or an authoritative server. BIND is both.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Program {
    /// Unbound.
    Unbound,
    /// BIND.
    Bind,
    /// Knot Resolver.
    KnotResolver,
    /// PowerDNS Recursor.
    PdnsRecursor,
    /// NSD.
    Nsd,
    /// Knot DNS.
    KnotDns,
    /// PowerDNS Authoritative Server.
    Pdns,
}

impl Program {
    /// The resolvers.
    pub const RESOLVERS: [Self; 4] =
        [Self::Unbound, Self::Bind, Self::KnotResolver, Self::PdnsRecursor];

    /// The authoritative servers.
    pub const SERVERS: [Self; 4] = [Self::Nsd, Self::KnotDns, Self::Bind, Self::Pdns];

    /// The program of a resolver.
    pub fn of_resolver(resolver: Resolver) -> Self {
        Self::RESOLVERS[resolver as usize]
    }

    /// The program of a row of the table of servers, unless that row stands for unknown software.
    pub fn of_server(server: &Server) -> Option<Self> {
        let authoritative = || Self::SERVERS.into_iter().find(|it| it.name() == server.name);
        server.resolver.map(Self::of_resolver).or_else(authoritative)
    }

    /// The resolver that it is, if it can be one.
    pub fn resolver(self) -> Option<Resolver> {
        Resolver::ALL.into_iter().find(|&it| Self::of_resolver(it) == self)
    }

    /// The word that names it as a resolver or as a server in flags.
    pub fn name(self) -> &'static str {
        ["unbound", "bind", "knot", "pdns", "nsd", "knot", "pdns"][self as usize]
    }

    /// The name that people use.
    pub fn title(self) -> &'static str {
        ["Unbound", "BIND", "Knot Resolver", "PowerDNS Recursor", "NSD", "Knot DNS", "PowerDNS"]
            [self as usize]
    }
}
