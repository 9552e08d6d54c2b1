//! The rules by which a zone's keys decide its safety. Each gives its reason as a clause.

use super::facts::Known;
use crate::{Algorithm, KeyScheme, Status};

/// The largest key that a DNSKEY record holds: RDLENGTH has 16 bits, and 4 bytes precede the key.
const MAX_KEY_BYTES: u32 = 65_535 - 4;

/// A key in a zone's DNSKEY RRset.
#[derive(Clone, Debug)]
pub struct ZoneKey {
    /// Its algorithm.
    pub algorithm: Algorithm,
    /// Whether the parent's DS names it.
    pub has_ds: bool,
    /// Whether it signs the DNSKEY RRset.
    pub signs_keys: bool,
    /// Whether it signs the other RRsets.
    pub signs_data: bool,
}

/// The resolvers that validate, if they are known, and the clause that says so.
type Validation = (Option<Vec<String>>, String);

impl ZoneKey {
    pub(super) fn of_scheme(scheme: &KeyScheme) -> [Self; 2] {
        [(scheme.ksk(), true), (scheme.zsk(), false)].map(|(algorithm, is_ksk)| Self {
            algorithm: algorithm.clone(),
            has_ds: is_ksk,
            signs_keys: is_ksk,
            signs_data: !is_ksk,
        })
    }

    /// Rows without a number are told apart by their names.
    fn has_algorithm_of(&self, other: &Self) -> bool {
        let (own, other) = (&self.algorithm, &other.algorithm);
        own.is_like(other) && (own.number.is_some() || own.name == other.name)
    }
}

pub(super) fn is_broken(algorithm: &Known) -> bool {
    algorithm.status == Some(Status::Broken)
}

/// The weakest algorithm decides. `why` says why, for a zone that also has a safe one.
pub(super) fn quantum_safety(known: &[Known], why: &str) -> (Option<bool>, String) {
    let those = |answer| names(known.iter().filter(|it| it.quantum_safe == answer));
    let has = |answer| known.iter().any(|it| it.quantum_safe == answer);
    if known.iter().any(is_broken) {
        let broken = names(known.iter().filter(|it| is_broken(it)));
        (Some(false), format!("is not safe, because a published attack breaks {broken}"))
    } else if has(Some(false)) && (has(Some(true)) || has(None)) {
        let weak = those(Some(false));
        (Some(false), format!("is not quantum-safe, because forging {weak} is enough{why}"))
    } else if has(Some(false)) {
        (Some(false), "is not quantum-safe".into())
    } else if has(None) {
        (None, format!("may or may not be quantum-safe, as dnsgauge cannot judge {}", those(None)))
    } else {
        (Some(true), "is quantum-safe".into())
    }
}

/// Why a second, safe algorithm does not help.
pub(super) fn why_weakest(keys: &[ZoneKey]) -> &'static str {
    match is_split(keys) {
        true => "",
        false => " for a resolver that accepts any one valid signature (RFC 6840 §5.11)",
    }
}

pub(super) fn forbidden_algorithm(known: &[Known]) -> Option<String> {
    known.iter().find_map(|it| {
        Some(format!("{} forbids signing with {}", it.fact?.forbidden_by.as_ref()?, it.name))
    })
}

pub(super) fn broken_rule(keys: &[ZoneKey]) -> Option<String> {
    if is_split(keys) {
        return Some(
            "RFC 4035 §2.2 forbids it, as each algorithm of a zone's keys must sign every RRset"
                .into(),
        );
    }
    let too_large = keys.iter().find(|key| key.algorithm.dnskey_field_bytes() > MAX_KEY_BYTES)?;
    Some(format!("a key of {} fits in no record (RFC 1035 §3.2.1)", too_large.algorithm.name))
}

/// A change to the protocol that the keys need.
pub(super) fn extension(keys: &[ZoneKey], known: &[Known]) -> Option<String> {
    let is_out_of_band = keys.iter().any(|key| key.algorithm.is_out_of_band());
    let lacks_number = |(key, known): (&ZoneKey, &Known)| {
        known.fact.is_some() && key.algorithm.number_in_records().is_none()
    };
    match is_out_of_band {
        true => Some("no RFC describes keys out of band".into()),
        false => (keys.iter().zip(known).any(lacks_number))
            .then(|| "it is only a proposal, with no RFC and no algorithm number".into()),
    }
}

/// A resolver needs an algorithm of the DS RRset, or the zone is insecure (RFC 4035 §5.2). It then
/// needs an algorithm that signs the data, or the zone is bogus.
pub(super) fn validation(keys: &[ZoneKey], known: &[Known]) -> Validation {
    let of = |wanted: fn(&ZoneKey) -> bool| {
        validators(keys.iter().zip(known).filter(|it| wanted(it.0)).map(|it| it.1))
    };
    match (of(|key| key.has_ds), of(|key| key.signs_data)) {
        (Some(by_ds), _) if by_ds.is_empty() => described(Some(by_ds), known),
        (Some(mut by_ds), Some(by_data)) => {
            by_ds.retain(|resolver| by_data.contains(resolver));
            match by_ds.is_empty() {
                true => (Some(by_ds), BOGUS.into()),
                false => described(Some(by_ds), known),
            }
        }
        _ => described(None, known),
    }
}

const BOGUS: &str = "released resolvers know its KSK's algorithm but not its ZSK's, so they answer \
                     SERVFAIL for such a zone";

pub(super) fn validation_of_any(known: &[Known]) -> Validation {
    described(validators(known.iter()), known)
}

/// The resolvers that validate any of these algorithms.
fn validators<'a>(mut known: impl Iterator<Item = &'a Known> + Clone) -> Option<Vec<String>> {
    let all = distinct(known.clone().filter_map(Known::validators).flatten().cloned());
    (!all.is_empty() || known.all(|it| it.validators().is_some())).then_some(all)
}

fn described(resolvers: Option<Vec<String>>, known: &[Known]) -> Validation {
    let ignored = names(known.iter().filter(|it| it.validators().is_some_and(<[_]>::is_empty)));
    let clause = match resolvers.as_deref() {
        None => "it is not known whether any resolver validates it".into(),
        Some([]) => {
            "released resolvers do not validate it, and treat such a zone as unsigned".into()
        }
        Some(all) if ignored.is_empty() => format!("{} validate it", listed(all)),
        Some(all) => format!("{} validate it, but ignore the signatures of {ignored}", listed(all)),
    };
    (resolvers, clause)
}

/// Whether some algorithm of the DNSKEY RRset leaves an RRset unsigned (RFC 4035 §2.2).
fn is_split(keys: &[ZoneKey]) -> bool {
    keys.iter().any(|key| {
        let alike = || keys.iter().filter(|other| other.has_algorithm_of(key));
        !(alike().any(|it| it.signs_keys) && alike().any(|it| it.signs_data))
    })
}

pub(super) fn names<'a>(known: impl Iterator<Item = &'a Known>) -> String {
    listed(&distinct(known.map(|it| it.name.clone())))
}

/// `a, b and c`
fn listed(items: &[String]) -> String {
    match items {
        [first @ .., last] if !first.is_empty() => format!("{} and {last}", first.join(", ")),
        _ => items.concat(),
    }
}

/// The texts in their order, without repeats.
pub(super) fn distinct(texts: impl Iterator<Item = String>) -> Vec<String> {
    let mut seen = std::collections::HashSet::new();
    texts.filter(|text| seen.insert(text.clone())).collect()
}
