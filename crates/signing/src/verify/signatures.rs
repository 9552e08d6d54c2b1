//! Checks the signatures of a zone against its keys, and its keys against trust anchors.

use std::collections::BTreeSet;

use dnsgauge_wire::{Name, Record, RrSet, Rrsig, SignatureFault, Type};
use dnsgauge_zone::Node;
use dnsgauge_zone::dnssec::Dnskey;

use super::finding::Finding;
use super::verification::Verification;
use crate::public_keys::DecodedKey;

/// Bounds the work for one RRset, whatever its keys and signatures (CVE-2023-50387).
const MAX_ATTEMPTS: usize = 64;

/// Checks signatures with the keys of one zone.
pub struct Checker<'a> {
    pub origin: Name<'a>,
    /// Each DNSKEY, with its key tag and its decoded key.
    pub keys: Vec<(Dnskey<'a>, u16, DecodedKey)>,
    pub now: u32,
}

/// The result of checking one signature.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// The key with this index made it.
    Valid(usize),
    Unknown,
    Fault(SignatureFault),
}

impl Checker<'_> {
    /// Checks the signatures over each RRset of one name.
    pub fn check_node(&self, node: &Node, found: &mut Verification) {
        for set in node.sets() {
            let finding = |problem: String| Finding::new(node.name(), set.rtype, problem);
            if let (Type::RRSIG, covered) = set.kind() {
                if !node.is_signed(covered) || node.get(covered).is_none() {
                    found
                        .remarks
                        .push(finding(format!("it covers {covered}, which is absent, or glue")));
                    set.records()
                        .filter_map(Rrsig::new)
                        .for_each(|it| found.signatures.entry(it.number()).or_default()[2] += 1);
                }
                continue;
            } else if !node.is_signed(set.rtype) {
                continue;
            }
            let checks = self.check_set(node, set);
            for (number, check) in &checks {
                let column = match check {
                    Check::Valid(_) => 0,
                    Check::Fault(_) => 1,
                    Check::Unknown => 2,
                };
                found.signatures.entry(*number).or_default()[column] += 1;
            }
            let with = |wanted: fn(&Check) -> bool| {
                BTreeSet::from_iter(checks.iter().filter(|it| wanted(&it.1)).map(|it| it.0))
            };
            let (valid, unknown) =
                (with(|it| matches!(it, Check::Valid(_))), with(|it| *it == Check::Unknown));
            // An algorithm without any valid signature is a problem, because a validator that knows
            // only that algorithm would fail.
            let faults =
                checks.iter().filter(|it| !valid.contains(&it.0)).filter_map(|(number, check)| {
                    match check {
                        Check::Fault(SignatureFault::NoKey)
                            if !(valid.is_empty() && unknown.is_empty()) =>
                        {
                            None
                        }
                        Check::Fault(fault) => Some((*fault, *number)),
                        _ => None,
                    }
                });
            if let Some((fault, number)) = faults.max() {
                found.problems.push(finding(format!(
                    "its signature of algorithm {number} {}",
                    describe(fault)
                )));
            } else if checks.is_empty() {
                found.problems.push(finding("it has no signature".into()));
            } else if let Some(number) = unknown.first() {
                let list = if valid.is_empty() { &mut found.unchecked } else { &mut found.remarks };
                list.push(finding(format!("dnsgauge cannot check algorithm {number}")));
            } else if let Some((key, ..)) =
                self.keys.iter().find(|key| !valid.contains(&key.0.number()))
            {
                let number = key.number();
                found.remarks.push(finding(format!(
                    "it has no signature of algorithm {number}, which the zone has a key of"
                )));
            }
        }
    }

    /// The algorithm number and the result of each signature.
    fn check_set(&self, node: &Node, set: &RrSet) -> Vec<(u8, Check)> {
        let (owner, mut attempts) = (node.name(), 0);
        let mut check = |rrsig: Rrsig<'_>| {
            let is_named = |(key, tag, _): &(Dnskey<'_>, u16, _)| {
                *tag == rrsig.tag() && key.number() == rrsig.number()
            };
            let named = self
                .keys
                .iter()
                .enumerate()
                .filter(|key| is_named(key.1) && rrsig.signer == self.origin);
            let mut result = Check::Fault(SignatureFault::NoKey);
            for (index, (_, _, usable)) in named {
                attempts += 1;
                let fits = attempts <= MAX_ATTEMPTS
                    && rrsig.labels() == owner.labels() - usize::from(owner.is_wildcard());
                result = match (rrsig.time_left(self.now), usable) {
                    (Err(fault), _) => Check::Fault(fault),
                    (_, DecodedKey::Unsupported | DecodedKey::OutOfBand(_)) => Check::Unknown,
                    (_, DecodedKey::Ready(key)) if fits && key.verify_rrsig(rrsig, owner, set) => {
                        return Check::Valid(index);
                    }
                    _ => Check::Fault(SignatureFault::Wrong),
                };
            }
            result
        };
        let signatures =
            node.signatures(set.rtype).into_iter().flat_map(RrSet::records).filter_map(Rrsig::new);
        signatures.map(|rrsig| (rrsig.number(), check(rrsig))).collect()
    }

    /// Whether an anchor refers to a key that validly signs the DNSKEY RRset. Returns `None` if
    /// that depends on an anchor that cannot be checked.
    pub fn chains_to(&self, apex: &Node, anchors: &[Record]) -> Option<bool> {
        let checks =
            apex.get(Type::DNSKEY).map(|keys| self.check_set(apex, keys)).unwrap_or_default();
        let mut answer = Some(false);
        for (index, (key, tag, usable)) in self.keys.iter().enumerate() {
            for anchor in anchors {
                let is_named = match (anchor.rtype, &anchor.data[..]) {
                    (Type::DS, &[high, low, number, digest, ..])
                        if (u16::from_be_bytes([high, low]), number) == (*tag, key.number()) =>
                    {
                        key.ds(self.origin, digest).map(|ds| *ds == *anchor.data)
                    }
                    (rtype, data) => Some(rtype == Type::DNSKEY && data == key.data()),
                };
                match (is_named, usable) {
                    (Some(true), _)
                        if checks.iter().any(|check| check.1 == Check::Valid(index)) =>
                    {
                        return Some(true);
                    }
                    (None, _)
                    | (Some(true), DecodedKey::Unsupported | DecodedKey::OutOfBand(_)) => {
                        answer = None
                    }
                    _ => {}
                }
            }
        }
        answer
    }
}

fn describe(fault: SignatureFault) -> &'static str {
    match fault {
        SignatureFault::NoKey => "is by no key of the zone",
        SignatureFault::NotYetValid => "is not valid yet",
        SignatureFault::Expired => "has expired",
        SignatureFault::Wrong => "does not match the records",
    }
}
