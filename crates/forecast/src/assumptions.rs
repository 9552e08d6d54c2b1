//! What a traffic forecast takes for granted, in sentences for its report.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Inferred, Leg, Profile};
use dnsgauge_software::Server;

use crate::{HostInUse, ServerGroup, Settings};

const ALWAYS: [&str; 2] = [
    "The same questions are asked, and the zones that are signed today stay the signed ones.",
    "Every newly truncated reply is retried over TCP, and the path's MTU is 1500 bytes.",
];

const SK_DNSSEC: &str = "Under SK-DNSSEC every resolver speaks it, and a certificate's name is as \
    long as the question's. Under sk no resolver asks for keys; under hybrid each such question \
    fetches a bootstrap key. Upstream bytes are those of queries and replies together. A MAC is taken \
    to cost a hundredth of a P-256 verification.";

const KEYS_OUT_OF_BAND: &str = "A reference has one URL of 76 bytes and two addresses. Every zone has \
    keys of its own, which a resolver fetches when it first asks for the DNSKEY set, and then keeps. \
    Each fetch opens an HTTPS connection, which is taken to cost 7,000 bytes beside the key, and as \
    much CPU as 6 P-256 verifications and one more for each 50,000 bytes. Upstream bytes are those of \
    queries, replies and fetches together.";

const LADDERS: &str = "With Merkle tree ladders, each zone is signed ahead of time, and not on the \
    fly. A resolver keeps a zone's ladder until the zone is re-signed, and then needs the new one for \
    its next answer. Every RRset is in the tallest rung, and the DNSKEY RRset has a full signature. \
    A hash is taken to cost a hundredth of a P-256 verification.";

const STATISTICS: [&str; 4] = [
    "The answers are a mix of the zone's own that gives the reported sizes and rcodes, the same on \
     each day. Where the sizes leave it open, clients set DO as often for one name as for another. \
     The ranges allow for odds of DO that are a third or three times those, and the same again for \
     an EDNS buffer of 512 bytes.",
    "At least one query in 500 is taken to be for the zone's keys.",
    "Statistics show no EDNS buffer sizes. Where the sizes of responses do not tell, half of the \
     larger buffers are taken to have 1232 bytes and half 4096. The ranges allow for all to have \
     either.",
    "Statistics do not show which clients never retry over TCP, so the share of queries that fail is \
     unknown. Every retry is taken to open a connection of its own.",
];

fn about_statistics(inferred: &Inferred) -> Vec<String> {
    let limit = match inferred.is_udp_limit_shown {
        true => "as the sizes of responses show",
        false => "and the low ends of the ranges allow for 4096, unless a limit is stated",
    };
    let figures = [
        format!("Today's UDP limit is taken to be {} bytes, {limit}.", inferred.udp_limit.0),
        format!(
            "The busiest second is taken to have {} times the mean rate of the busiest day.",
            Inferred::PEAK_FACTOR
        ),
    ];
    let families = (!inferred.has_families).then(|| {
        format!(
            "Without traffic-volume, {}% of the queries are taken to use IPv6, whose datagrams are \
             fragmented sooner.",
            100.0 * Inferred::IPV6_SHARE
        )
    });
    STATISTICS.map(String::from).into_iter().chain(figures).chain(families).collect()
}

fn about_cpu(host: &HostInUse) -> String {
    let scale = match host.software_cost_factor {
        Some(1.0) => String::new(),
        Some(factor) => format!(", times {factor:.2}, as this Host takes that multiple to verify"),
        None => ", since this Host has no measured rate by which to compare the two".into(),
    };
    format!(
        "CPU is spread evenly over the cores. All but the cryptography costs what the software took on \
         the reference machine{scale}. Where an RRset has two signatures, the more expensive one is \
         verified."
    )
}

/// `servers` has the busiest group of each leg first. `legs` are those that have exchanges.
pub(crate) fn assumptions(
    profile: &Profile,
    plans: &[Plan],
    settings: &Settings,
    (servers, legs): (&[ServerGroup], &[Leg]),
    host: &HostInUse,
) -> Vec<String> {
    let mut assumed = Vec::from(ALWAYS.map(String::from));
    assumed.extend(profile.inferred.iter().flat_map(|it| about_statistics(it)));
    let busiest = |&leg: &Leg| servers.iter().find(|group| group.leg == leg);
    assumed.extend(legs.iter().filter_map(busiest).map(ServerGroup::about_truncation));
    assumed.extend(settings.server.and_then(|server| server.about_version()));
    let resolver = settings.resolver.and_then(Server::of_resolver).zip(settings.resolver_version);
    assumed.extend(resolver.and_then(|(row, it)| row.at_version(it).about_earlier_release(it)));
    if let Some(limit) = settings.udp_limit {
        let own = match profile.has_resolver() {
            true => ", and the captured resolver advertises that EDNS buffer size",
            false => "",
        };
        assumed.push(format!(
            "Every server sends up to {} bytes over UDP{own}. Other clients keep their own EDNS \
             buffer sizes.",
            limit.0
        ));
    }
    if settings.growth != 1.0 {
        assumed.push(format!(
            "Plans meet {} times today's traffic on both legs. More clients would also raise a \
             cache's hit ratio, which is left out.",
            settings.growth
        ));
    }
    assumed.extend(host.software.map(|_| about_cpu(host)));
    let conditional = [
        (plans.iter().any(|plan| matches!(plan, Plan::Symmetric(_))), SK_DNSSEC),
        (plans.iter().any(Plan::has_keys_out_of_band), KEYS_OUT_OF_BAND),
        (plans.iter().any(|plan| plan.ladders().is_some()), LADDERS),
    ];
    assumed.extend(conditional.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    assumed
}
