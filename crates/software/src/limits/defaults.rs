//! The default limits of each program, by release. File names are those of the program's source.

use std::time::Duration;

use super::{CacheOverhead, Limit, Limits, Reuse, Settings, Slots, WhenFull};
use crate::configuration::Key;
use crate::program::Program;
use crate::version::Version;

const MEBIBYTE: u64 = 1 << 20;

/// The shortest time for which Unbound and NSD wait for a client when they are short of slots.
const BUSY_IDLE: Duration = Duration::from_millis(200);

impl Program {
    /// One release for each set of limits that is still in wide use, oldest first.
    ///
    /// The list is never empty, and has the limits that apply when no version is stated.
    pub fn releases_with_other_limits(self) -> &'static [Version] {
        match self {
            Self::Unbound => const { &[Version::new(1, 26, 0)] },
            Self::Bind => const { &[Version::new(9, 18, 50), Version::new(9, 20, 27)] },
            Self::KnotResolver => const { &[Version::new(6, 4, 2)] },
            Self::PdnsRecursor => const { &[Version::new(4, 8, 8), Version::new(5, 4, 5)] },
            Self::Nsd => const { &[Version::new(4, 15, 0)] },
            Self::KnotDns => const { &[Version::new(3, 5, 6)] },
            Self::Pdns => const { &[Version::new(5, 1, 4)] },
        }
    }
}

pub(super) fn of(settings: &Settings, version: Option<Version>) -> Limits {
    match settings.program {
        Program::Unbound => unbound(settings, version),
        Program::Bind => bind(settings, version),
        Program::KnotResolver => knot_resolver(settings),
        Program::PdnsRecursor => pdns_recursor(settings, version),
        Program::Nsd => nsd(settings),
        Program::KnotDns => knot_dns(settings),
        Program::Pdns => pdns(settings),
    }
}

/// Unbound 1.26: `util/config_file.c` and `services/outside_network.c`.
///
/// Without a version it is the current release, whose limits date from 1.13.0.
fn unbound(settings: &Settings, version: Option<Version>) -> Limits {
    let base = incoming_only(settings, Some(1), Some(10), 30_000);
    let reuses = !version.is_some_and(|it| it.is_before([1, 13, 0]));
    // `iterator/iter_utils.c` tries each address that often, and `iterator.c` caps the sum.
    let per_address = settings.count(Key::TriesPerAddress, Some(5)).value.unwrap_or(u32::MAX);
    let cap = settings.count(Key::TriesPerQuery, Some(32)).value.unwrap_or(u32::MAX);
    let tries = per_address.saturating_mul(2).min(cap.saturating_add(1));
    // Despite its name, `reuse_tcp_find` compares max-reuse-tcp-queries with unanswered queries.
    let reuse =
        pipelined(settings.time(Key::ReuseIdle, 60_000), settings.count(Key::InFlight, Some(200)));
    let uses_tcp = settings.count(Key::UsesTcp, Some(1));
    let slots = |count| Slots {
        count: if uses_tcp.value == Some(0) { uses_tcp } else { count },
        is_per_thread: true,
    };
    Limits {
        incoming: slots(base.incoming.count),
        // `setup_tcp_handler` in `util/netevent.c`. Above 65% of the slots it is shorter still.
        incoming_idle_when_busy: Some((base.incoming_idle.value / 100).max(BUSY_IDLE)),
        outgoing: slots(settings.count(Key::Outgoing, Some(10))),
        when_outgoing_is_full: match reuses {
            true => WhenFull::ClosesOldest { tries },
            false => WhenFull::Waits,
        },
        // `outnet_get_tcp_fd` sets TCP_NODELAY only for TLS.
        reuse: reuses.then_some(Reuse { uses_nagle: true, ..reuse }),
        cache_bytes: settings.number(Key::CacheBytes, Some(4 * MEBIBYTE)),
        // `ub_rrset_sizefunc`: a key of 136 bytes and data of 64. Each record has a size, a TTL and
        // a pointer of 8 bytes each, and its RDLENGTH.
        cache_overhead: CacheOverhead { per_rrset: 200, per_signed_rrset: 0, per_record: 26 },
        ..base
    }
}

/// BIND 9.18 to 9.21: `bin/named/config.c`, `lib/dns/dispatch.c` and `lib/dns/cache.c`.
///
/// Without a version it is 9.18, which is in wide use and reuses no connection, unless the operator
/// stated a setting that only later releases have.
fn bind(settings: &Settings, version: Option<Version>) -> Limits {
    let idle = settings.time(Key::ReuseIdle, 5_000);
    let assumed = if idle.is_stated { Version::new(9, 20, 27) } else { Version::new(9, 18, 50) };
    let version = version.unwrap_or(assumed);
    let in_flight = Limit::fixed(Some(256));
    let reuse = if has_change(version, &[[9, 20, 26], [9, 21, 24]]) {
        Some(pipelined(idle, in_flight))
    } else if has_change(version, &[[9, 20, 23], [9, 21, 22]]) {
        // These share a connection only while a query still refers to it.
        Some(pipelined(Limit::fixed(Duration::ZERO), in_flight))
    } else {
        None
    };
    // An RRset has a header and a count, and so have its signatures. Most names have one RRset, so
    // each is charged a node: of `rbtdb.c` before 9.20, and of `qpcache.c` since.
    let (node, header) = if version.is_before([9, 20, 0]) { (104, 146) } else { (128, 162) };
    Limits {
        reuse,
        // The default is 90% of the machine's memory.
        cache_bytes: settings.number(Key::CacheBytes, None),
        // It evicts between 7/8 of the size and 3/4. Real runs lose as much as the lower mark gives.
        cache_usable_share: 0.75,
        // `need_headerupdate`, which SIEVE replaced.
        cache_reorders_after: Duration::from_secs(if version.is_before([9, 21, 7]) {
            600
        } else {
            0
        }),
        // `ncache.c`
        copies_denials: true,
        cache_overhead: CacheOverhead {
            per_rrset: node + header,
            per_signed_rrset: header,
            per_record: 2,
        },
        ..incoming_only(settings, None, Some(150), 30_000)
    }
}

/// Knot Resolver 5.6 to 6.4, which do not differ: `daemon/worker.c`, `worker.h` and `network.c`.
fn knot_resolver(settings: &Settings) -> Limits {
    let idle = Limit::fixed(Duration::from_secs(12));
    let reuse = pipelined(idle, settings.count(Key::InFlight, Some(100)));
    Limits {
        // `KR_SELECTION_TRUNCATED` in `lib/selection.c` makes all further choices of a query ones for TCP.
        reuse: Some(Reuse { stays_on_tcp: true, ..reuse }),
        cache_bytes: settings.number(Key::CacheBytes, Some(100 * MEBIBYTE)),
        // `utils/cache_gc` frees a tenth of the contents when they reach 80% of the size.
        cache_usable_share: 0.76,
        // `lib/cache`: LMDB's node of 10 bytes, 4 in the key, `entry_h` of 10 and two counts.
        cache_overhead: CacheOverhead { per_rrset: 28, per_signed_rrset: 0, per_record: 2 },
        ..incoming_only(settings, Some(1), None, 10_000)
    }
}

/// PowerDNS Recursor 5.4: `rec-rust-lib/table.py`, which dates each change, and `rec-tcpout.cc`.
///
/// Without a version it is the current release, whose caps are what large signatures run into.
fn pdns_recursor(settings: &Settings, version: Option<Version>) -> Limits {
    let version = version.unwrap_or(Version::new(5, 4, 5));
    let has_caps = has_change(version, &[[5, 1, 10], [5, 2, 8], [5, 3, 5]]);
    let cap = |key, bytes| match has_caps {
        true => settings.count(key, Some(bytes)),
        false => Limit::fixed(None),
    };
    let clients = if version.is_before([5, 2, 0]) { 128 } else { 1024 };
    let reuse = Reuse {
        idle: settings.time(Key::ReuseIdle, 10_000),
        // `pruneTCPTask` in `rec-main.cc`
        checks_every: Duration::from_secs(5),
        max_queries: settings.count(Key::QueriesPerConnection, None),
        max_in_flight: Limit::fixed(Some(1)),
        is_pipelined: false,
        uses_nagle: false,
        stays_on_tcp: false,
        is_per_thread: true,
        max_idle_per_server: settings.count(Key::IdlePerServer, Some(10)),
        max_idle: settings.count(Key::IdlePerThread, Some(100)),
    };
    Limits {
        reuse: (!version.is_before([4, 6, 0])).then_some(reuse),
        cache_entries: settings.number(Key::CacheEntries, Some(1_000_000)),
        // `CacheEntry::sizeEstimate` in `recursor_cache.cc`. Records differ by type: this is for an
        // RRSIG, since signatures are what fills an entry.
        cache_overhead: CacheOverhead { per_rrset: 232, per_signed_rrset: 0, per_record: 70 },
        // `negcache.hh`
        copies_denials: true,
        largest_cache_entry: cap(Key::LargestCacheEntry, 8192),
        bytes_per_lookup: cap(Key::BytesPerLookup, 100_000),
        ..incoming_only(settings, Some(2), Some(clients), 2_000)
    }
}

/// NSD 4.6 to 4.15: `options.c`, and `handle_tcp_accept` in `server.c`, which counts by process.
fn nsd(settings: &Settings) -> Limits {
    let base = incoming_only(settings, Some(1), Some(100), 120_000);
    Limits {
        incoming: Slots { is_per_thread: true, ..base.incoming },
        incoming_idle_when_busy: Some(BUSY_IDLE),
        ..base
    }
}

/// Knot DNS 3.2 to 3.5: `src/knot/conf/schema.c` and `conf.c`.
///
/// It takes half as many clients as it may open files: 524,288 under its own systemd unit.
fn knot_dns(settings: &Settings) -> Limits {
    incoming_only(settings, None, None, 10_000)
}

/// PowerDNS Authoritative Server 4.7 to 5.1: `pdns/auth-main.cc`.
///
/// Each TCP connection gets a thread, so no setting keeps it from using every core.
fn pdns(settings: &Settings) -> Limits {
    incoming_only(settings, None, Some(20), 5_000)
}

/// The limits of a program that has clients, and neither a cache nor outgoing connections.
fn incoming_only(
    settings: &Settings,
    threads: Option<u32>,
    clients: Option<u32>,
    idle_ms: u64,
) -> Limits {
    Limits {
        program: settings.program,
        threads: settings.count(Key::Threads, threads),
        incoming: Slots { count: settings.count(Key::Incoming, clients), is_per_thread: false },
        incoming_idle: settings.time(Key::IncomingIdle, idle_ms),
        incoming_idle_when_busy: None,
        outgoing: Slots { count: Limit::fixed(None), is_per_thread: false },
        when_outgoing_is_full: WhenFull::Waits,
        reuse: None,
        cache_bytes: Limit::fixed(None),
        cache_usable_share: 1.0,
        cache_reorders_after: Duration::ZERO,
        cache_entries: Limit::fixed(None),
        cache_overhead: CacheOverhead::default(),
        copies_denials: false,
        largest_cache_entry: Limit::fixed(None),
        bytes_per_lookup: Limit::fixed(None),
        udp_limit: Limit::fixed(None),
        response_udp_limit: Limit::fixed(None),
        minimal_responses: settings.count(Key::MinimalResponses, None).map(|it| it == Some(1)),
    }
}

/// Each thread has one connection to an address, which takes further queries while it is busy.
pub(super) fn pipelined(idle: Limit<Duration>, max_in_flight: Limit<Option<u32>>) -> Reuse {
    Reuse {
        idle,
        checks_every: Duration::ZERO,
        max_queries: Limit::fixed(None),
        max_in_flight,
        is_pipelined: true,
        uses_nagle: false,
        stays_on_tcp: false,
        is_per_thread: true,
        max_idle_per_server: Limit::fixed(None),
        max_idle: Limit::fixed(None),
    }
}

/// Whether a version has a change, given the first release with it in each series, oldest first.
fn has_change(version: Version, first: &[[u16; 3]]) -> bool {
    let series = first.iter().rfind(|it| !version.is_before([it[0], it[1], 0]));
    series.is_some_and(|&release| !version.is_before(release))
}
