//! What is unusual about a zone that can still be read.

use dnsgauge_wire::{Name, NameBuf, Type};

use crate::node::Node;

/// The private types under which PowerDNS transfers its ALIAS and LUA pseudo-records.
const POWERDNS_PSEUDO_TYPES: [Type; 2] = [Type(65_401), Type(65_402)];

/// Each kind of anomaly, with how often it occurred and the first name that had it.
#[derive(Default)]
pub struct Anomalies(Vec<(&'static str, u64, NameBuf)>);

impl Anomalies {
    /// Counts one anomaly at a name, if `occurred` is true.
    pub fn note(&mut self, occurred: bool, description: &'static str, name: Name<'_>) {
        if occurred {
            match self.0.iter_mut().find(|(known, ..)| *known == description) {
                Some((_, count, _)) => *count += 1,
                None => self.0.push((description, 1, name.to_buf())),
            }
        }
    }

    /// Counts each kind of data at a name that servers or validators refuse.
    pub fn check_node(&mut self, node: &Node, is_apex: bool) {
        let count = |rtype| node.get(rtype).map_or(0, |set| set.records().count());
        let types = || node.sets().iter().map(|set| set.rtype);
        let may_accompany_cname =
            |rtype| matches!(rtype, Type::CNAME | Type::RRSIG | Type::NSEC | Type::KEY);
        let mut note = |occurred, description| self.note(occurred, description, node.name());
        note(
            count(Type::CNAME) > 0 && !types().all(may_accompany_cname),
            "names with a CNAME and other data, which servers refuse",
        );
        note(
            count(Type::CNAME).max(count(Type::DNAME)) > 1,
            "names with several CNAME or DNAME records, which servers refuse",
        );
        note(count(Type::SOA) > 0 && !is_apex, "SOA records below the apex, which servers refuse");
        note(
            count(Type::DS) > 0 && (is_apex || count(Type::NS) == 0),
            "DS records at no delegation, which servers refuse",
        );
        note(
            node.get(Type::DS).is_some_and(|set| set.records().any(has_wrong_digest_length)),
            "DS records whose digest has the wrong length, which servers refuse",
        );
        note(
            count(Type::NS) > 0 && node.name().is_wildcard(),
            "wildcard NS records, which have no defined meaning (RFC 4592 §4.2)",
        );
        note(
            types().any(|rtype| POWERDNS_PSEUDO_TYPES.contains(&rtype)),
            "records of the types that PowerDNS uses for ALIAS and LUA, which no other server \
             turns into answers",
        );
    }

    /// Returns one warning for each kind.
    pub fn into_warnings(self) -> Vec<String> {
        let warning = |(what, count, first)| format!("{what}: {count}, the first at {first}");
        self.0.into_iter().map(warning).collect()
    }
}

/// Checks the data of a DS record against the lengths of SHA-1, SHA-256 and SHA-384 digests.
fn has_wrong_digest_length(ds: &[u8]) -> bool {
    match ds {
        [_, _, _, 1, digest @ ..] => digest.len() != 20,
        [_, _, _, 2, digest @ ..] => digest.len() != 32,
        [_, _, _, 4, digest @ ..] => digest.len() != 48,
        _ => false,
    }
}
