//! Checking a signed zone.

mod chain;
mod finding;
mod parent_records;
mod signatures;
mod verification;

use std::collections::BTreeMap;

use dnsgauge_wire::{Record, RrSet, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Dnskey, Nsec3Parameters};
use dnsgauge_zone::out_of_band::Reference;
use rayon::prelude::*;

use self::chain::{MAX_ITERATIONS, check_nsec, check_nsec3};
pub use self::finding::Finding;
pub use self::parent_records::check_parent_records;
use self::signatures::Checker;
pub use self::verification::{Outcome, Verification};
use crate::public_keys::{DecodedKey, FetchedKey};
use crate::signer::batch_size;
use crate::zonemd;

/// Checks every signature at the time `now`, the NSEC or NSEC3 chain and any ZONEMD, on all cores.
///
/// `anchors` are the parent's DS records for the zone, or DNSKEY records that are trusted. `files`
/// holds the out-of-band keys, by their file names.
pub fn verify(
    zone: &Zone,
    anchors: &[Record],
    files: &BTreeMap<String, Vec<u8>>,
    now: u32,
) -> Verification {
    verify_with_progress(zone, anchors, files, now, &mut |_| {})
}

/// Like [`verify`], and tells `progress` how many names have had their signatures checked.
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
                about_keys.unchecked.push(Finding { needs_key_file: true, ..about("is missing") })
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
        let parts =
            batch.par_iter().with_max_len(64).fold(Verification::default, |mut found, node| {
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
        // A signer that changes from NSEC to NSEC3 builds the new chain gradually.
        Some(_) if has_nsec && zone.apex().get(Type::NSEC3PARAM).is_none() => {}
        Some(parameters) => found.problems.extend(check_nsec3(zone, &parameters)),
        None => {}
    }

    // No validator reads CDS or CDNSKEY records, so they do not change the outcome.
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
