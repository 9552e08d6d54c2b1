//! The table of servers: what each does when a response outgrows the UDP limit.
//!
//! To add a server, or earlier releases of one, write a `Server` constant that cites its source, and
//! list it in `SERVERS`, which can hold 32 rows. Then add it to the expected candidates in the tests
//! of `recognise_server.rs`, to the help of `--server`, and to docs/server-rules.md.
//!
//! To recognise a server by something new, add a `Behaviour` in the profile crate, and observe it in
//! `record/behaviour.rs` of the traffic crate.
//!
//! The rows were measured by asking each server the same 4,000 questions under four algorithms;
//! docs/accuracy.md has the errors. Of the resolvers, only the truncated replies were measured.

use dnsgauge_profile::{Behaviour, Behaviours, Bytes, Resolver};

use crate::rules::{Glue, Overflow, Rules, Truncation};
use crate::version::Version;

/// One row of the table: a server, or a resolver as its clients see it.
#[derive(Debug, Eq, PartialEq)]
pub struct Server {
    /// The word used in flags and JSON.
    pub name: &'static str,
    /// The name that people use.
    pub title: &'static str,
    /// The major and minor version that was measured. `None` for the row of unknown software.
    pub version: Option<[u16; 2]>,
    /// Set if the row is for earlier releases, whose rules differ from today's.
    pub earlier: Option<EarlierReleases>,
    /// Whether it answers as a resolver, and not with authority.
    pub is_recursive: bool,
    /// Which resolver it is, if any.
    pub resolver: Option<Resolver>,
    /// How it fits an answer.
    pub rules: Rules,
    /// All behaviour that it can show. A server that shows anything else is other software.
    pub behaviours: Behaviours,
}

/// The releases of a server from before a change of its rules.
#[derive(Debug, Eq, PartialEq)]
pub struct EarlierReleases {
    /// The first release that has the change.
    pub before: [u16; 3],
    /// How they differ from that release, as the end of a sentence that starts with "it".
    pub difference: &'static str,
    /// Whether they are still so common that ranges span them. Otherwise only a stated version
    /// selects them.
    pub are_common: bool,
}

impl Server {
    /// The authoritative servers that users can name.
    pub fn authoritative() -> impl Iterator<Item = &'static Self> {
        SERVERS
            .iter()
            .filter(|row| !row.is_recursive && row.version.is_some() && row.earlier.is_none())
    }

    /// The row that says how a resolver answers its clients.
    pub fn of_resolver(resolver: Resolver) -> Option<&'static Self> {
        SERVERS.iter().find(|row| row.resolver == Some(resolver))
    }

    /// Whether both rows are of one program, in whichever releases.
    pub fn is_same_program(&self, other: &Self) -> bool {
        self.name == other.name && self.resolver == other.resolver
    }

    /// The row for one release of this software.
    pub fn at_version(&'static self, version: Version) -> &'static Self {
        let rows = SERVERS.iter().filter(|row| row.is_same_program(self));
        let changes = rows.filter_map(|row| Some((row.earlier.as_ref()?.before, row)));
        let next_change = changes.filter(|it| version.is_before(it.0)).min_by_key(|it| it.0);
        next_change.map_or(self, |(_, row)| row)
    }

    /// If this row is for earlier releases, a sentence that says how the `stated` one differs.
    pub fn about_earlier_release(&self, stated: Version) -> Option<String> {
        let EarlierReleases { before: [major, minor, patch], difference, .. } =
            self.earlier.as_ref()?;
        Some(format!(
            "{} {stated} follows the rules of releases before {major}.{minor}.{patch}: it \
             {difference}.",
            self.title
        ))
    }
}

const NSD: Server = Server {
    name: "nsd",
    title: "NSD",
    version: Some([4, 6]),
    earlier: None,
    is_recursive: false,
    resolver: None,
    // The sizes are IPV4_ and IPV6_MINIMAL_RESPONSE_SIZE, as packet.c applies them.
    // `rrl_classify` in rrl.c takes any response with an empty answer section for NODATA.
    rules: Rules {
        limits_empty_as_nodata: true,
        required_glue: Glue::First,
        optional_up_to: Some([Bytes(1232), Bytes(1220)]),
        ..Rules::STANDARD
    },
    behaviours: Behaviours::of(&[
        Behaviour::SoaAfterProofs,
        Behaviour::InlineSignatures,
        Behaviour::InlineAdditionalSignatures,
        Behaviour::SendsZoneServers,
        Behaviour::FilledTruncation,
    ]),
};

const KNOT: Server = Server {
    name: "knot",
    title: "Knot DNS",
    version: Some([3, 2]),
    rules: Rules {
        zone_servers: None,
        drops_signatures_first: true,
        truncation: Truncation::WhatFitted,
        has_minimal_setting: false,
        ..Rules::STANDARD
    },
    behaviours: Behaviours::of(&[
        Behaviour::SoaBeforeProofs,
        Behaviour::AuthoritySignaturesLast,
        Behaviour::AdditionalSignaturesLast,
        Behaviour::FilledTruncation,
        Behaviour::PartialTruncation,
    ]),
    ..NSD
};

/// The rule for glue is that of 9.20, which is the worse case. `BIND_9_18` has the measured one.
const BIND: Server = Server {
    name: "bind",
    title: "BIND",
    version: Some([9, 18]),
    rules: Rules {
        zone_servers: Some(Overflow::Truncate),
        required_glue: Glue::FirstInDomain,
        drops_signatures_first: true,
        truncation: Truncation::Empty,
        is_minimal_at_512: true,
        ..Rules::STANDARD
    },
    behaviours: Behaviours::of(&[
        Behaviour::SoaBeforeProofs,
        Behaviour::InlineSignatures,
        Behaviour::AdditionalSignaturesLast,
        Behaviour::SendsZoneServers,
        Behaviour::EmptyTruncation,
        Behaviour::TruncatesForZoneServers,
    ]),
    ..NSD
};

const POWERDNS: Server = Server {
    name: "pdns",
    title: "PowerDNS",
    version: Some([4, 7]),
    rules: Rules {
        zone_servers: None,
        truncation: Truncation::Empty,
        truncates_any: true,
        has_minimal_setting: false,
        ..Rules::STRICT
    },
    // It shuffles the answer and additional sections, so their RRSIGs can stand anywhere.
    behaviours: Behaviours::of(&[
        Behaviour::SoaBeforeProofs,
        Behaviour::InlineSignatures,
        Behaviour::InlineAdditionalSignatures,
        Behaviour::AdditionalSignaturesLast,
        Behaviour::ShuffledRecords,
        Behaviour::EmptyTruncation,
        Behaviour::TruncatesForAdditional,
    ]),
    ..NSD
};

// Earlier releases, from each project's source and release notes. Advertised UDP limits, minimal
// responses and minimal answers to ANY have changed too, but need no row: a capture shows them.

const fn before(release: [u16; 3], difference: &'static str) -> Option<EarlierReleases> {
    Some(EarlierReleases { before: release, difference, are_common: false })
}

/// IPV4_MINIMAL_RESPONSE_SIZE in packet.h, and doc/RELNOTES for 4.3.4.
const NSD_4_3_3: Server = Server {
    earlier: before([4, 3, 4], "adds optional records up to 1,460 bytes over IPv4"),
    rules: Rules { optional_up_to: Some([Bytes(1460), Bytes(1220)]), ..NSD.rules },
    ..NSD
};

/// IPV4_MINIMAL_RESPONSE_SIZE in packet.h, and doc/RELNOTES for 4.1.27.
const NSD_4_1_26: Server = Server {
    earlier: before([4, 1, 27], "adds optional records up to 1,480 bytes over IPv4"),
    rules: Rules { optional_up_to: Some([Bytes(1480), Bytes(1220)]), ..NSD.rules },
    ..NSD
};

/// doc/RELNOTES for 4.1.16.
const NSD_4_1_15: Server = Server {
    earlier: before([4, 1, 16], "has no setting for minimal responses"),
    rules: Rules { has_minimal_setting: false, ..NSD_4_1_26.rules },
    ..NSD
};

/// doc/RELNOTES for 4.1.10.
const NSD_4_1_9: Server = Server {
    earlier: before([4, 1, 10], "never sets TC for glue"),
    rules: Rules { required_glue: Glue::None, ..NSD_4_1_15.rules },
    ..NSD
};

/// NEWS for 2.3.0.
const KNOT_2_2_1: Server = Server {
    earlier: before([2, 3, 0], "sets TC for any glue that does not fit"),
    rules: Rules { required_glue: Glue::All, ..KNOT.rules },
    ..KNOT
};

/// NEWS for 2.2.1.
const KNOT_2_2_0: Server = Server {
    earlier: before([2, 2, 1], "never sets TC for glue"),
    rules: Rules { required_glue: Glue::None, ..KNOT.rules },
    ..KNOT
};

/// The release notes for 9.19.6 (change 5977). The branches 9.16 and 9.18 lack that change.
const BIND_9_18: Server = Server {
    earlier: Some(EarlierReleases {
        before: [9, 19, 6],
        difference: "never sets TC for glue",
        are_common: true,
    }),
    rules: Rules { required_glue: Glue::None, ..BIND.rules },
    ..BIND
};

/// The default of `any-to-tcp`, in docs/changelog/4.0.rst for 4.0.2.
const POWERDNS_4_0_1: Server = Server {
    earlier: before([4, 0, 2], "answers ANY over UDP"),
    rules: Rules { truncates_any: false, ..POWERDNS.rules },
    ..POWERDNS
};

/// Assumed of software that lays records out in the usual way and has shown nothing else.
const OTHER: Server = Server {
    name: "other",
    title: "other software",
    version: None,
    rules: Rules::STANDARD,
    behaviours: Behaviours::of(&[
        Behaviour::SoaBeforeProofs,
        Behaviour::InlineSignatures,
        Behaviour::InlineAdditionalSignatures,
        Behaviour::SendsZoneServers,
        Behaviour::FilledTruncation,
    ]),
    ..NSD
};

const UNBOUND: Server = Server {
    name: "unbound",
    title: "Unbound",
    version: Some([1, 17]),
    earlier: None,
    is_recursive: true,
    resolver: Some(Resolver::Unbound),
    rules: Rules::STANDARD,
    behaviours: Behaviours::of(&[Behaviour::FilledTruncation]),
};

/// The default of `max-udp-size`, in doc/Changelog for 19 January 2023. Measured with 1.17.1.
const UNBOUND_1_17: Server = Server {
    earlier: before(
        [1, 18, 0],
        "sends clients up to 4,096 bytes over UDP, unless the capture shows less",
    ),
    rules: Rules { unadvertised_limit: Some(Bytes(4096)), ..UNBOUND.rules },
    ..UNBOUND
};

const BIND_RESOLVER: Server = Server {
    is_recursive: true,
    resolver: Some(Resolver::Bind),
    behaviours: Behaviours::of(&[Behaviour::EmptyTruncation, Behaviour::TruncatesForZoneServers]),
    ..BIND
};

const KNOT_RESOLVER: Server = Server {
    name: "knot",
    title: "Knot Resolver",
    version: Some([5, 6]),
    resolver: Some(Resolver::Knot),
    rules: Rules { truncation: Truncation::WhatFitted, ..Rules::STANDARD },
    behaviours: Behaviours::of(&[Behaviour::FilledTruncation, Behaviour::PartialTruncation]),
    ..UNBOUND
};

const POWERDNS_RECURSOR: Server = Server {
    name: "pdns",
    title: "PowerDNS Recursor",
    version: Some([4, 8]),
    resolver: Some(Resolver::Pdns),
    rules: Rules { truncation: Truncation::Empty, ..Rules::STANDARD },
    behaviours: Behaviours::of(&[Behaviour::EmptyTruncation]),
    ..UNBOUND
};

/// Every row. If several agree with a server's responses, the estimate follows the first.
pub static SERVERS: [Server; 18] = [
    OTHER,
    NSD,
    KNOT,
    BIND,
    POWERDNS,
    UNBOUND,
    BIND_RESOLVER,
    KNOT_RESOLVER,
    POWERDNS_RECURSOR,
    NSD_4_3_3,
    NSD_4_1_26,
    NSD_4_1_15,
    NSD_4_1_9,
    KNOT_2_2_1,
    KNOT_2_2_0,
    BIND_9_18,
    POWERDNS_4_0_1,
    UNBOUND_1_17,
];
