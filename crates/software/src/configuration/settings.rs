//! The settings that are read, under each program's own names and in its own units.

use std::time::Duration;

use super::value::Unit::{
    self, BindCacheSize, Count, CountOrAuto, CountOrNone, Size, Time, TimeOrNone, UdpSize,
};
use crate::program::Program;

/// What a setting limits. `Limits` explains each.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub(crate) enum Key {
    Threads,
    Incoming,
    IncomingIdle,
    Outgoing,
    UsesTcp,
    MinimalResponses,
    TriesPerAddress,
    TriesPerQuery,
    ReuseIdle,
    InFlight,
    QueriesPerConnection,
    IdlePerServer,
    IdlePerThread,
    CacheBytes,
    CacheEntries,
    LargestCacheEntry,
    BytesPerLookup,
    EdnsSize,
    ResponseUdpLimit,
    /// The same for IPv6. Forecasts have one limit, so it is only noted where it differs.
    ResponseUdpLimitIpv6,
    /// A neighbour of the others that no forecast uses, with the reason.
    Unused(&'static str),
}

/// A setting's name, what it limits, and its unit.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Setting(pub &'static str, pub Key, pub Unit);

const ANY_UDP_SIZE: Unit = UdpSize(65_535);
const PACKET_CACHE: Key = Key::Unused("only the record cache is modelled");
const PDNS_THREADS: Key = Key::Unused("each TCP connection has a thread of its own");

const UNBOUND: &[Setting] = &[
    Setting("num-threads", Key::Threads, Count(1)),
    Setting("incoming-num-tcp", Key::Incoming, Count(0)),
    Setting("tcp-idle-timeout", Key::IncomingIdle, two_minutes_at_most(1, 200)),
    Setting("outgoing-num-tcp", Key::Outgoing, Count(0)),
    Setting("do-tcp", Key::UsesTcp, Unit::Switch),
    Setting("tcp-reuse-timeout", Key::ReuseIdle, Unit::MILLISECONDS),
    Setting("max-reuse-tcp-queries", Key::InFlight, Count(0)),
    Setting("outbound-msg-retry", Key::TriesPerAddress, Count(0)),
    Setting("max-sent-count", Key::TriesPerQuery, Count(0)),
    Setting("rrset-cache-size", Key::CacheBytes, Size),
    Setting("edns-buffer-size", Key::EdnsSize, ANY_UDP_SIZE),
    Setting("max-udp-size", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("msg-cache-size", Key::Unused("signatures are held in rrset-cache-size"), Size),
    Setting("key-cache-size", Key::Unused("only rrset-cache-size is modelled"), Size),
    Setting("neg-cache-size", Key::Unused("signatures are held in rrset-cache-size"), Size),
];

const BIND: &[Setting] = &[
    // The number of threads is no setting of named.conf, but the flag `named -n #cpus`.
    Setting("cpus", Key::Threads, CountOrAuto),
    Setting("tcp-clients", Key::Incoming, CountOrNone),
    Setting("tcp-idle-timeout", Key::IncomingIdle, two_minutes_at_most(100, 100)),
    Setting("tcp-reuse-timeout", Key::ReuseIdle, two_minutes_at_most(100, 0)),
    Setting("max-cache-size", Key::CacheBytes, BindCacheSize),
    Setting("minimal-responses", Key::MinimalResponses, Unit::Switch),
    Setting("edns-udp-size", Key::EdnsSize, UdpSize(4096)),
    Setting("max-udp-size", Key::ResponseUdpLimit, UdpSize(4096)),
];

/// The names of its Lua, and then those of the YAML of version 6.
const KNOT_RESOLVER: &[Setting] = &[
    Setting("net.tcp_in_idle", Key::IncomingIdle, Unit::MILLISECONDS),
    Setting("net.tcp_pipeline", Key::InFlight, Count(0)),
    Setting("cache.size", Key::CacheBytes, Size),
    Setting("net.bufsize", Key::EdnsSize, ANY_UDP_SIZE),
    Setting("net.bufsize", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("workers", Key::Threads, CountOrAuto),
    Setting("network.tcp-pipeline", Key::InFlight, Count(0)),
    Setting("cache.size-max", Key::CacheBytes, Size),
    Setting("network.edns-buffer-size.upstream", Key::EdnsSize, ANY_UDP_SIZE),
    Setting("network.edns-buffer-size.downstream", Key::ResponseUdpLimit, ANY_UDP_SIZE),
];

/// Each of the old names is followed by its name in YAML.
const PDNS_RECURSOR: &[Setting] = &[
    Setting("threads", Key::Threads, Count(1)),
    Setting("recursor.threads", Key::Threads, Count(1)),
    Setting("max-tcp-clients", Key::Incoming, Count(0)),
    Setting("incoming.max_tcp_clients", Key::Incoming, Count(0)),
    Setting("client-tcp-timeout", Key::IncomingIdle, Unit::SECONDS),
    Setting("incoming.tcp_timeout", Key::IncomingIdle, Unit::SECONDS),
    Setting("tcp-out-max-idle-ms", Key::ReuseIdle, TimeOrNone),
    Setting("outgoing.tcp_max_idle_ms", Key::ReuseIdle, TimeOrNone),
    Setting("tcp-out-max-queries", Key::QueriesPerConnection, CountOrNone),
    Setting("outgoing.tcp_max_queries", Key::QueriesPerConnection, CountOrNone),
    Setting("tcp-out-max-idle-per-auth", Key::IdlePerServer, Count(0)),
    Setting("outgoing.tcp_max_idle_per_auth", Key::IdlePerServer, Count(0)),
    Setting("tcp-out-max-idle-per-thread", Key::IdlePerThread, Count(0)),
    Setting("outgoing.tcp_max_idle_per_thread", Key::IdlePerThread, Count(0)),
    Setting("max-cache-entries", Key::CacheEntries, Count(0)),
    Setting("recordcache.max_entries", Key::CacheEntries, Count(0)),
    Setting("max-recordcache-entry-size", Key::LargestCacheEntry, CountOrNone),
    Setting("recordcache.max_entry_size", Key::LargestCacheEntry, CountOrNone),
    Setting("max-bytesperq", Key::BytesPerLookup, Count(0)),
    Setting("outgoing.max_bytesperq", Key::BytesPerLookup, Count(0)),
    Setting("edns-outgoing-bufsize", Key::EdnsSize, ANY_UDP_SIZE),
    Setting("outgoing.edns_bufsize", Key::EdnsSize, ANY_UDP_SIZE),
    Setting("udp-truncation-threshold", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("incoming.udp_truncation_threshold", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("max-packetcache-entries", PACKET_CACHE, Count(0)),
    Setting("packetcache.max_entries", PACKET_CACHE, Count(0)),
    Setting("max-packetcache-entry-size", PACKET_CACHE, Count(0)),
    Setting("packetcache.max_entry_size", PACKET_CACHE, Count(0)),
];

const NSD: &[Setting] = &[
    Setting("server-count", Key::Threads, Count(1)),
    Setting("tcp-count", Key::Incoming, Count(1)),
    Setting("tcp-timeout", Key::IncomingIdle, Unit::SECONDS),
    Setting("minimal-responses", Key::MinimalResponses, Unit::Switch),
    Setting("ipv4-edns-size", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("ipv6-edns-size", Key::ResponseUdpLimitIpv6, ANY_UDP_SIZE),
];

const KNOT_DNS: &[Setting] = &[
    Setting("udp-workers", Key::Threads, Count(1)),
    Setting("tcp-max-clients", Key::Incoming, Count(0)),
    Setting("tcp-idle-timeout", Key::IncomingIdle, Unit::SECONDS),
    Setting("udp-max-payload", Key::ResponseUdpLimit, UdpSize(4096)),
    Setting("udp-max-payload-ipv4", Key::ResponseUdpLimit, UdpSize(4096)),
    Setting("udp-max-payload-ipv6", Key::ResponseUdpLimitIpv6, UdpSize(4096)),
    Setting("tcp-workers", Key::Unused("threads are counted by udp-workers"), Count(1)),
];

const PDNS: &[Setting] = &[
    Setting("max-tcp-connections", Key::Incoming, Count(0)),
    Setting("tcp-idle-timeout", Key::IncomingIdle, Unit::SECONDS),
    Setting("udp-truncation-threshold", Key::ResponseUdpLimit, ANY_UDP_SIZE),
    Setting("receiver-threads", PDNS_THREADS, Count(0)),
    Setting("distributor-threads", PDNS_THREADS, Count(0)),
];

/// Every program, in the order of `Program`.
pub(super) const PROGRAMS: [Program; 7] = [
    Program::Unbound,
    Program::Bind,
    Program::KnotResolver,
    Program::PdnsRecursor,
    Program::Nsd,
    Program::KnotDns,
    Program::Pdns,
];

/// The settings of a program.
pub(super) fn of(program: Program) -> &'static [Setting] {
    [UNBOUND, BIND, KNOT_RESOLVER, PDNS_RECURSOR, NSD, KNOT_DNS, PDNS][program as usize]
}

/// The rows of a program with this name. `net.bufsize` has two.
pub(super) fn named(program: Program, name: &str) -> impl Iterator<Item = &'static Setting> {
    of(program).iter().filter(move |setting| is_same_name(setting.0, name))
}

/// The usual name of the setting for a limit, if the program has one.
pub(crate) fn name_of(program: Program, key: Key) -> Option<&'static str> {
    of(program).iter().find(|setting| setting.1 == key).map(|setting| setting.0)
}

/// The name of the same setting in the YAML of later releases, which follows the older one.
pub(crate) fn yaml_name_of(program: Program, key: Key) -> Option<&'static str> {
    of(program).iter().rfind(|setting| setting.1 == key).map(|setting| setting.0)
}

/// A time in the unit of a setting.
pub(crate) fn ticks_of(program: Program, key: Key, time: Duration) -> u128 {
    match of(program).iter().find(|setting| setting.1 == key) {
        Some(&Setting(_, _, Time { tick_ms, .. })) => time.as_millis() / u128::from(tick_ms),
        _ => time.as_millis(),
    }
}

/// Compares names whatever their letter case and separators.
pub(super) fn is_same_name(one: &str, other: &str) -> bool {
    let plain = |byte: u8| match byte {
        b'_' => b'-',
        b'/' => b'.',
        _ => byte.to_ascii_lowercase(),
    };
    one.len() == other.len() && one.bytes().map(plain).eq(other.bytes().map(plain))
}

const fn two_minutes_at_most(tick_ms: u64, min_ms: u64) -> Unit {
    Time { tick_ms, min_ms, max_ms: 120_000 }
}
