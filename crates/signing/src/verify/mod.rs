//! Checking a signed zone.

mod chain;
mod finding;
mod parent_records;

use std::collections::{BTreeMap, BTreeSet};

use dnsgauge_wire::{Name, Record, RrSet, Rrsig, SignatureFault, Type};
use dnsgauge_zone::dnssec::{Dnskey, Nsec3Parameters};
use dnsgauge_zone::out_of_band::Reference;
use dnsgauge_zone::{Node, Zone};
use rayon::prelude::*;
use serde::Serialize;

use self::chain::{MAX_ITERATIONS, check_nsec, check_nsec3};
pub use self::finding::Finding;
pub use self::parent_records::check_parent_records;
use crate::public_keys::{DecodedKey, FetchedKey};
use crate::signer::batch_size;
use crate::zonemd;

/// Bounds the work for one RRset, whatever its keys and signatures (CVE-2023-50387).
const MAX_ATTEMPTS: usize = 64;

/// What a zone turned out to be, the worst last.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    /// Everything was checked, and holds.
    Valid,
    /// Nothing is wrong, but something needs an algorithm that dnsgauge has no code for.
    CannotCheck,
    /// It has no keys and no signatures.
    Unsigned,
    /// A validator would refuse some answer.
    Bogus,
}

/// The result of checking a zone.
#[derive(Debug, Default)]
pub struct Verification {
    /// What is wrong, in the order of the zone.
    pub problems: Vec<Finding>,
    /// What could not be checked, with nothing else to vouch for it.
    pub unchecked: Vec<Finding>,
    /// What validators accept, and an operator should still know.
    pub remarks: Vec<Finding>,
    /// RRSIGs by algorithm number, as those that are valid, not valid, and not checked.
    pub signatures: BTreeMap<u8, [u64; 3]>,
    /// Whether a DS that was given leads to the zone's keys.
    pub chains_to_parent: Option<bool>,
    /// Whether its ZONEMD matches, if it has one of a known kind.
    pub digest_matches: Option<bool>,
    is_unsigned: bool,
}

struct Checker<'a> {
    origin: Name<'a>,
    keys: Vec<(Dnskey<'a>, u16, DecodedKey)>,
    now: u32,
}

/// What one signature turned out to be.
#[derive(Clone, Copy, PartialEq)]
enum Check {
    /// Made by the key at this place.
    Valid(usize),
    Unknown,
    Fault(SignatureFault),
}

/// Checks every signature at the time `now`, the chain of denial and any ZONEMD, on all cores.
///
/// `anchors` are the parent's DS records for the zone, or DNSKEY records that are trusted.
/// `files` holds the keys that are out of band, by their names.
pub fn verify(
    zone: &Zone,
    anchors: &[Record],
    files: &BTreeMap<String, Vec<u8>>,
    now: u32,
) -> Verification {
    verify_with_progress(zone, anchors, files, now, &mut |_| {})
}

/// The same, telling `progress` how many names have had their signatures checked.
pub fn verify_with_progress(
    zone: &Zone,
    anchors: &[Record],
    files: &BTreeMap<String, Vec<u8>>,
    now: u32,
    progress: &mut dyn FnMut(usize),
) -> Verification {
    let about_apex = |rtype, problem: &str| Finding::new(zone.origin(), rtype, problem.into());
    let mut about_keys = Verification::default();
    let mut load = |reference: Reference| {
        let name = reference.file_name();
        let about = |fault| about_apex(Type::DNSKEY, &format!("the key file {name} {fault}"));
        match files.get(&name).map(|file| FetchedKey::open(&reference, file)?.decode()) {
            Some(Some(key)) => return DecodedKey::Ready(key),
            Some(None) => {
                about_keys.problems.push(about("is not the key that its reference names"))
            }
            None => {
                about_keys.unchecked.push(about("is missing; name its folder with --key-files"))
            }
        }
        DecodedKey::OutOfBand(reference)
    };
    let mut usable = |key: Dnskey<'_>| match DecodedKey::of(key) {
        DecodedKey::OutOfBand(reference) => load(reference),
        usable => usable,
    };
    let keys =
        zone.apex().get(Type::DNSKEY).into_iter().flat_map(RrSet::records).filter_map(Dnskey::new);
    let checker = Checker {
        origin: zone.origin(),
        keys: keys.map(|key| (key, key.tag(), usable(key))).collect(),
        now,
    };
    if checker.keys.is_empty() && zone.count(|rtype| rtype == Type::RRSIG) == 0 {
        return Verification { is_unsigned: true, ..Verification::default() };
    }
    let (mut found, mut done) = (about_keys, 0);
    for batch in zone.nodes().chunks(batch_size(zone)) {
        let parts = batch.par_iter().fold(Verification::default, |mut found, node| {
            checker.check_node(node, &mut found);
            found
        });
        found = found.join(parts.reduce(Verification::default, Verification::join));
        done += batch.len();
        progress(done);
    }

    let parameters = Nsec3Parameters::of(zone);
    let has_nsec = zone.count(|rtype| rtype == Type::NSEC) > 0;
    if has_nsec || parameters.is_none() {
        found.problems.extend(check_nsec(zone));
    }
    match parameters {
        Some(parameters) if parameters.iterations > MAX_ITERATIONS => {
            found
                .unchecked
                .push(about_apex(Type::NSEC3, &format!("it has over {MAX_ITERATIONS} iterations")));
        }
        // A signer that changes from one chain to the other builds the new one bit by bit.
        Some(_) if has_nsec && zone.apex().get(Type::NSEC3PARAM).is_none() => {}
        Some(parameters) => found.problems.extend(check_nsec3(zone, &parameters)),
        None => {}
    }

    // No validator reads these records, so they leave the outcome as it is.
    found.remarks.splice(..0, check_parent_records(zone));

    let digests = zone.apex().get(Type::ZONEMD).into_iter().flat_map(RrSet::records);
    found.digest_matches =
        digests.take(16).filter_map(|it| Some(zonemd::expected(zone, it)? == it)).max();
    if found.digest_matches == Some(false) {
        found
            .problems
            .push(about_apex(Type::ZONEMD, "it is not the digest and the serial of this zone"));
    }
    if !anchors.is_empty() {
        found.chains_to_parent = checker.chains_to(zone.apex(), anchors);
        match found.chains_to_parent {
            Some(true) => {}
            Some(false) => found
                .problems
                .push(about_apex(Type::DS, "none names a key that validly signs the DNSKEY set")),
            None => {
                found.unchecked.push(about_apex(Type::DS, "its digest or its algorithm is unknown"))
            }
        }
    }
    found
}

impl Verification {
    /// One word for it all.
    pub fn outcome(&self) -> Outcome {
        match (self.is_unsigned, &self.problems[..], &self.unchecked[..]) {
            (true, ..) => Outcome::Unsigned,
            (_, [], []) => Outcome::Valid,
            (_, [], _) => Outcome::CannotCheck,
            _ => Outcome::Bogus,
        }
    }

    fn join(mut self, other: Self) -> Self {
        self.problems.extend(other.problems);
        self.unchecked.extend(other.unchecked);
        self.remarks.extend(other.remarks);
        for (number, counts) in other.signatures {
            let sums = self.signatures.entry(number).or_default();
            sums.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
        }
        self
    }
}

impl Checker<'_> {
    fn check_node(&self, node: &Node, found: &mut Verification) {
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
            // A validator that knows only that algorithm would fail.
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
            for (place, (_, _, usable)) in named {
                attempts += 1;
                let fits = attempts <= MAX_ATTEMPTS
                    && rrsig.labels() == owner.labels() - usize::from(owner.is_wildcard());
                result = match (rrsig.time_left(self.now), usable) {
                    (Err(fault), _) => Check::Fault(fault),
                    (_, DecodedKey::Unsupported | DecodedKey::OutOfBand(_)) => Check::Unknown,
                    (_, DecodedKey::Ready(key)) if fits && key.verify_rrsig(rrsig, owner, set) => {
                        return Check::Valid(place);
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

    /// None if only an anchor that cannot be checked might lead to the keys.
    fn chains_to(&self, apex: &Node, anchors: &[Record]) -> Option<bool> {
        let checks =
            apex.get(Type::DNSKEY).map(|keys| self.check_set(apex, keys)).unwrap_or_default();
        let mut answer = Some(false);
        for (place, (key, tag, usable)) in self.keys.iter().enumerate() {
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
                        if checks.iter().any(|check| check.1 == Check::Valid(place)) =>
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
