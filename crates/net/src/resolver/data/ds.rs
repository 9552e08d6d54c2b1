//! Matching DS records with DNSKEY records.

use dnsgauge_algorithms::PRIVATE_DNS;
use dnsgauge_wire::{Name, NameBuf, ReceivedRrSet, Record, RrSet, Type};
use dnsgauge_zone::dnssec::Dnskey;
use dnsgauge_zone::dnssec::digest_type::SHA256;

use super::step::MAX_TTL;

/// Limits on the records that are considered, since each DS and key with the same tag cost a hash.
pub const MAX_DS: usize = 16;
const MAX_KEYS: usize = 32;

/// Whether a DS RRset has algorithm 253. Experimental algorithms share that number, and only the
/// key shows which one is meant.
pub fn has_private_algorithm(ds: &RrSet) -> bool {
    ds.records().any(|ds| ds.get(2) == Some(&PRIVATE_DNS))
}

/// Groups trust anchors by zone, with each DNSKEY turned into its DS.
pub fn anchors(records: &[Record]) -> Vec<(NameBuf, RrSet)> {
    let ds = |record: &Record| match record.rtype {
        Type::DS => Some(record.data.to_vec()),
        Type::DNSKEY => Dnskey::new(&record.data)?.ds(record.owner.name(), SHA256),
        _ => None,
    };
    let mut all = Vec::from_iter(records.iter().filter_map(|it| Some((it.owner.name(), ds(it)?))));
    all.sort();
    let zones = all.chunk_by(|a, b| a.0 == b.0);
    zones
        .map(|same| {
            (same[0].0.to_buf(), RrSet::new(Type::DS, MAX_TTL, same.iter().map(|it| &it.1)))
        })
        .collect()
}

/// The keys of a DNSKEY RRset that are not revoked.
pub fn dnskeys(set: &ReceivedRrSet) -> impl Iterator<Item = Dnskey<'_>> {
    set.records.records().filter_map(Dnskey::new).filter(|key| !key.is_revoked()).take(MAX_KEYS)
}

pub fn is_post_quantum(key: Dnskey<'_>) -> bool {
    dnsgauge_signing::is_supported(key)
        && key.algorithm().is_some_and(|algorithm| algorithm.post_quantum)
}

pub fn matches_ds(key: Dnskey<'_>, zone: Name<'_>, ds: &[u8]) -> bool {
    ds[2] == key.number()
        && ds[..2] == key.tag().to_be_bytes()
        && key.ds(zone, ds[3]).is_some_and(|made| made == ds)
}
