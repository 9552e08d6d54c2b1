//! The digest of a whole zone (RFC 8976).

use aws_lc_rs::digest::{Context, SHA384, SHA512};
use dnsgauge_wire::{Name, RrSet, Type};
use dnsgauge_zone::Zone;

const SIMPLE: u8 = 1;

/// Computes the ZONEMD record that has the same scheme and hash algorithm as `record`. Returns
/// `None` if either is unknown.
pub fn expected(zone: &Zone, record: &[u8]) -> Option<Vec<u8>> {
    let (mut context, method) = match record.get(4..6)? {
        method @ [SIMPLE, 1] => (Context::new(&SHA384), method),
        method @ [SIMPLE, 2] => (Context::new(&SHA512), method),
        _ => return None,
    };
    let mut bytes = Vec::new();
    for (at, node) in zone.nodes().iter().enumerate() {
        let is_own =
            |set: &RrSet| at == 0 && (set.rtype == Type::ZONEMD || set.kind().1 == Type::ZONEMD);
        bytes.clear();
        let sets = node.sets().iter().filter(|set| !is_own(set));
        sets.for_each(|set| set.write_canonical(node.name(), set.ttl, &mut bytes));
        context.update(&bytes);
    }
    let after_names = Name::split(Name::split(zone.soa().first())?.1)?.1;
    Some([after_names.get(..4)?, method, context.finish().as_ref()].concat())
}

/// Computes the zone's ZONEMD RRset again, if it has one. An unknown method is replaced by SHA-384.
pub fn renewed(zone: &Zone) -> Option<RrSet> {
    let old = zone.apex().get(Type::ZONEMD)?;
    let renew =
        |record| expected(zone, record).or_else(|| expected(zone, &[0, 0, 0, 0, SIMPLE, 1]));
    Some(RrSet::new(Type::ZONEMD, old.ttl, old.records().filter_map(renew)))
}
