//! What is unusual about a zone that can still be read.

use dnsgauge_wire::{Name, NameBuf, Type};

use crate::packed::Run;

/// The private types under which PowerDNS transfers its ALIAS and LUA pseudo-records.
const POWERDNS_PSEUDO_TYPES: [Type; 2] = [Type(65_401), Type(65_402)];

/// One kind of anomaly that a zone has.
#[derive(Clone, Debug, Eq, PartialEq, thiserror::Error)]
#[error("{kind}: {count}, the first at {first}")]
pub struct Anomaly {
    /// What is unusual.
    pub kind: AnomalyKind,
    /// How often it occurs.
    pub count: u64,
    /// The first name at which it occurs.
    pub first: NameBuf,
}

/// What is unusual about some records.
#[derive(Clone, Copy, Debug, Eq, PartialEq, thiserror::Error)]
#[non_exhaustive]
pub enum AnomalyKind {
    /// A record lies outside the zone, and is left out.
    #[error("records outside the zone, left out")]
    OutsideZone,
    /// A record has no data, although its type needs some.
    #[error("records without data, which servers refuse")]
    EmptyData,
    /// The records of an RRset have different TTLs.
    #[error("RRsets with several TTLs, given the lowest (RFC 2181 §5.2)")]
    SeveralTtls,
    /// A name has a CNAME and other data (RFC 2181 §10.1).
    #[error("names with a CNAME and other data, which servers refuse")]
    CnameAndOtherData,
    /// A name has several CNAME or several DNAME records.
    #[error("names with several CNAME or DNAME records, which servers refuse")]
    SeveralCnames,
    /// A name other than the apex has an SOA.
    #[error("SOA records below the apex, which servers refuse")]
    SoaBelowApex,
    /// A name that is not a delegation has a DS.
    #[error("DS records at no delegation, which servers refuse")]
    DsWithoutDelegation,
    /// The digest of a DS is too short or too long for its digest type.
    #[error("DS records whose digest has the wrong length, which servers refuse")]
    WrongDigestLength,
    /// A wildcard has NS records.
    #[error("wildcard NS records, which have no defined meaning (RFC 4592 §4.2)")]
    WildcardNs,
    /// A record is one of PowerDNS's ALIAS or LUA pseudo-records.
    #[error(
        "records of the types that PowerDNS uses for ALIAS and LUA, which no other server \
         turns into answers"
    )]
    PowerDnsPseudoRecord,
    /// A name ends in the origin twice.
    #[error("names that hold the origin twice, and may lack their final dot")]
    RepeatedOrigin,
    /// The last NSEC points to a name after the end of the zone.
    #[error("missing names that the NSEC chain goes on to, as in a file that was cut short")]
    UnfinishedNsecChain,
}

/// Collects the anomalies of a zone, in the order in which they first occur.
#[derive(Default)]
pub struct Anomalies(pub Vec<Anomaly>);

impl Anomalies {
    /// Counts one anomaly at a name, if `occurred` is true.
    pub fn note(&mut self, occurred: bool, kind: AnomalyKind, name: Name<'_>) {
        if occurred {
            match self.0.iter_mut().find(|known| known.kind == kind) {
                Some(known) => known.count += 1,
                None => self.0.push(Anomaly { kind, count: 1, first: name.to_buf() }),
            }
        }
    }

    /// Adds the anomalies of later records.
    pub fn join(&mut self, later: Self) {
        for anomaly in later.0 {
            match self.0.iter_mut().find(|known| known.kind == anomaly.kind) {
                Some(known) => known.count += anomaly.count,
                None => self.0.push(anomaly),
            }
        }
    }

    /// Counts each kind of data at a name that servers or validators refuse.
    pub(crate) fn check_name(&mut self, name: Run<'_>, is_apex: bool) {
        let [mut cnames, mut dnames, mut soas, mut servers, mut digests] = [0usize; 5];
        let [mut has_other_data, mut has_wrong_digest, mut has_pseudo_record] = [false; 3];
        for record in name.records() {
            match record.rtype {
                Type::CNAME => cnames += 1,
                Type::DNAME => dnames += 1,
                Type::SOA => soas += 1,
                Type::NS => servers += 1,
                Type::DS => digests += 1,
                other => has_pseudo_record |= POWERDNS_PSEUDO_TYPES.contains(&other),
            }
            has_other_data |=
                !matches!(record.rtype, Type::CNAME | Type::RRSIG | Type::NSEC | Type::KEY);
            has_wrong_digest |= record.rtype == Type::DS && has_wrong_digest_length(record.data);
        }
        let mut note = |occurred, kind| self.note(occurred, kind, name.owner);
        note(cnames > 0 && has_other_data, AnomalyKind::CnameAndOtherData);
        note(cnames.max(dnames) > 1, AnomalyKind::SeveralCnames);
        note(soas > 0 && !is_apex, AnomalyKind::SoaBelowApex);
        note(digests > 0 && (is_apex || servers == 0), AnomalyKind::DsWithoutDelegation);
        note(has_wrong_digest, AnomalyKind::WrongDigestLength);
        note(servers > 0 && name.owner.is_wildcard(), AnomalyKind::WildcardNs);
        note(has_pseudo_record, AnomalyKind::PowerDnsPseudoRecord);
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
