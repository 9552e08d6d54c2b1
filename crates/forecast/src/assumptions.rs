//! What a traffic forecast takes for granted, in sentences for its report.

use dnsgauge_algorithms::Plan;
use dnsgauge_profile::{Leg, Profile};
use dnsgauge_software::Server;

use crate::{ServerGroup, Settings};

const ALWAYS: [&str; 2] = [
    "The same questions are asked, and the zones that are signed today stay the signed ones.",
    "Every newly truncated reply is retried over TCP, and the path's MTU is 1500 bytes.",
];

const CPU: &str = "CPU is spread evenly over the cores. All but the cryptography costs what the \
    software took on the reference machine. Where an RRset has two signatures, the more expensive one \
    is verified.";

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

/// `servers` has the busiest group of each leg first. `legs` are those that have exchanges.
pub(crate) fn assumptions(
    profile: &Profile,
    plans: &[Plan],
    settings: &Settings,
    (servers, legs): (&[ServerGroup], &[Leg]),
    has_cpu: bool,
) -> Vec<String> {
    let mut assumed = Vec::from(ALWAYS.map(String::from));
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
    let conditional = [
        (has_cpu, CPU),
        (plans.iter().any(|plan| matches!(plan, Plan::Symmetric(_))), SK_DNSSEC),
        (plans.iter().any(Plan::has_keys_out_of_band), KEYS_OUT_OF_BAND),
        (plans.iter().any(|plan| plan.ladders().is_some()), LADDERS),
    ];
    assumed.extend(conditional.into_iter().filter(|it| it.0).map(|it| it.1.to_owned()));
    assumed
}
