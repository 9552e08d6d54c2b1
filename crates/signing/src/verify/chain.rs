//! Checks a zone's NSEC or NSEC3 chain.

use std::collections::BTreeSet;

use dnsgauge_wire::{Name, Type, types_in};
use dnsgauge_zone::dnssec::{Hash, Nsec3, Nsec3Parameters, has_nsec, listed_types};
use dnsgauge_zone::{Node, Status, Zone};
use rayon::prelude::*;

use super::finding::Finding;

/// The most iterations that RFC 5155 §10.3 allows for any key size.
pub const MAX_ITERATIONS: u16 = 2500;

fn wrong_bitmap(node: &Node, rtype: Type, bitmap: &[u8]) -> Option<Finding> {
    let (listed, present) =
        (BTreeSet::from_iter(types_in(bitmap)), BTreeSet::from_iter(listed_types(node)));
    let differing = listed.symmetric_difference(&present).next()?;
    let how = if listed.contains(differing) { "lists the absent" } else { "leaves out the" };
    Some(Finding::new(node.name(), rtype, format!("its bitmap {how} type {differing}")))
}

pub fn check_nsec(zone: &Zone) -> Vec<Finding> {
    let (mut findings, mut next) = (Vec::new(), zone.origin());
    for node in zone.nodes().iter().rev().filter(|node| node.status != Status::Occluded) {
        let found = |problem: &str| Finding::new(node.name(), Type::NSEC, problem.into());
        let set = node.get(Type::NSEC);
        if !has_nsec(node) {
            findings.extend(set.map(|_| found("its name has no other records")));
            continue;
        }
        match set.and_then(|set| Some((Name::split(set.first())?, set.records().count()))) {
            None => findings.push(found("it is missing")),
            Some((_, 2..)) => findings.push(found("there are several")),
            Some(((written, _), _)) if written != next => {
                findings
                    .push(found(&format!("it leads to {written}, and the next name is {next}")));
            }
            Some(((_, bitmap), _)) => findings.extend(wrong_bitmap(node, Type::NSEC, bitmap)),
        }
        next = node.name();
    }
    findings.reverse();
    findings
}

pub fn check_nsec3(zone: &Zone, parameters: &Nsec3Parameters) -> Vec<Finding> {
    let links =
        zone.nodes().iter().filter(|node| node.name().parent() == Some(zone.origin())).filter_map(
            |node| {
                let mut records = node.get(Type::NSEC3)?.records().filter_map(Nsec3::new);
                Some((
                    Nsec3::hash_in(node.name())?,
                    node,
                    records.find(|it| it.parameters == *parameters)?,
                ))
            },
        );
    // Base32hex keeps the order of the hashes.
    let links: Vec<(Hash, &Node, Nsec3<'_>)> = links.collect();
    let found = |node: &Node, problem: &str| Finding::new(node.name(), Type::NSEC3, problem.into());
    let Some(last) = links.len().checked_sub(1) else {
        return vec![found(zone.apex(), "the whole chain is missing")];
    };
    let broken =
        links.iter().zip(links.iter().cycle().skip(1)).filter(|(link, next)| link.2.next != next.0);
    let mut findings =
        Vec::from_iter(broken.map(|(link, _)| found(link.1, "it does not lead to the next hash")));

    let named = zone.nodes().par_iter().zip(zone.nsec3_needs());
    let position = |name| links.binary_search_by_key(&parameters.hash(name), |link| link.0);
    let positions: Vec<_> =
        named.filter_map(|(node, need)| Some((node, need?, position(node.name())))).collect();
    let (mut is_used, mut skipped) = (vec![false; links.len()], None::<Name<'_>>);
    for (node, is_needed, position) in positions {
        match position {
            Ok(at) => {
                is_used[at] = true;
                findings.extend(wrong_bitmap(node, Type::NSEC3, links[at].2.bitmap));
            }
            // Only the next closer name must lie in a span with opt-out (RFC 5155 §7.2.4).
            Err(_) if !is_needed && skipped.is_some_and(|above| node.name().is_within(above)) => {}
            Err(after) if !is_needed && links[after.checked_sub(1).unwrap_or(last)].2.opt_out => {
                skipped = Some(node.name());
            }
            Err(_) => findings.push(found(node, "it is missing")),
        }
    }
    let unused = links.iter().zip(is_used).filter(|(_, is_used)| !is_used);
    findings.extend(unused.map(|(link, _)| found(link.1, "it is the hash of no name in the zone")));
    findings
}
