//! Checking the CDS and CDNSKEY records of a zone against its keys.

use dnsgauge_wire::{RrSet, Type};
use dnsgauge_zone::Zone;
use dnsgauge_zone::dnssec::{Dnskey, ParentRecord};

use super::finding::Finding;

const BOTH_REFUSE: &str = "BIND and Knot refuse such a zone";

/// What servers would object to in the CDS and CDNSKEY sets of a zone.
pub fn check_parent_records(zone: &Zone) -> Vec<Finding> {
    let (origin, apex) = (zone.origin(), zone.apex());
    let keys = apex.get(Type::DNSKEY).into_iter().flat_map(RrSet::records);
    let keys = Vec::from_iter(keys.filter_map(Dnskey::new));
    let check = |set: &RrSet| {
        let (deletes, others): (Vec<_>, Vec<_>) =
            ParentRecord::all_of(set).partition(|it| it.is_delete());
        let mut numbers = others.iter().filter_map(|it| it.number());
        let lacking = numbers.find(|it| keys.iter().all(|key| key.number() != *it));
        let fault = if let Some(number) = lacking {
            format!("it names algorithm {number}, which the zone has no key of; {BOTH_REFUSE}")
        } else if !deletes.is_empty() && !others.is_empty() {
            format!("it both names a key and asks to delete the DS set; {BOTH_REFUSE}")
        } else if !others.iter().all(|it| keys.iter().any(|key| it.names(origin, *key))) {
            // BIND accepts this, and a zone with several signers needs it (RFC 8901 §8).
            "it names a key that the zone does not publish; Knot's checks refuse such a zone".into()
        } else {
            return None;
        };
        Some(Finding::new(origin, set.rtype, fault))
    };
    ParentRecord::TYPES.into_iter().filter_map(|rtype| check(apex.get(rtype)?)).collect()
}
