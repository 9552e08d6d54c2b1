//! Proofs with NSEC3 (RFC 5155 §8).

use dnsgauge_wire::{ExtendedError, Name, ReceivedRrSet, Type};
use dnsgauge_zone::dnssec::Nsec3;

use super::claim::{Claim, Types};
use crate::resolver::data::Security;
use crate::resolver::work::Budget;

/// With more iterations, a negative response is treated as insecure (RFC 9276 §3.2).
const MAX_ITERATIONS: u16 = 50;

/// The NSEC3 records of one zone that have the same parameters, each with its owner's hash.
struct Chain<'a>(Vec<([u8; 20], Nsec3<'a>)>);

/// Where a name's hash falls.
#[derive(Clone, Copy)]
enum HashPosition<'a> {
    At(Types<'a>),
    Between { opt_out: bool },
    Unknown,
}

impl<'a> Chain<'a> {
    fn of(sets: &'a [ReceivedRrSet], zone: Option<Name<'_>>) -> Self {
        let is_link = |set: &&ReceivedRrSet| {
            let has_known_flags = set.records.first().get(1).is_some_and(|&flags| flags <= 1);
            set.records.rtype == Type::NSEC3
                && has_known_flags
                && zone.is_none_or(|zone| set.owner.name().parent() == Some(zone))
        };
        let links = sets.iter().filter(is_link);
        let mut links = Vec::from_iter(links.filter_map(|set| {
            Some((Nsec3::hash_in(set.owner.name())?, Nsec3::new(set.records.first())?))
        }));
        let first = links.first().map(|link| link.1.parameters.clone());
        links.retain(|link| {
            Some(&link.1.parameters) == first.as_ref() && link.1.next.len() == link.0.len()
        });
        Self(links)
    }

    fn position(
        &self,
        name: Name<'_>,
        rounds: &mut Budget,
    ) -> Result<HashPosition<'a>, ExtendedError> {
        let Some((_, Nsec3 { parameters, .. })) = self.0.first() else {
            return Ok(HashPosition::Unknown);
        };
        rounds.spend(u32::from(parameters.iterations) + 1)?;
        let hash = parameters.hash(name);
        if let Some((_, link)) = self.0.iter().find(|link| link.0 == hash) {
            return Ok(HashPosition::At(Types(link.bitmap)));
        }
        let covers =
            |(start, link): &&([u8; 20], Nsec3<'_>)| match (*start < hash, hash[..] < *link.next) {
                // The last record of the chain points back to the first.
                (is_after, is_before) if *link.next <= start[..] => is_after || is_before,
                (is_after, is_before) => is_after && is_before,
            };
        Ok(self.0.iter().find(covers).map_or(HashPosition::Unknown, |link| HashPosition::Between {
            opt_out: link.1.opt_out,
        }))
    }
}

pub(super) fn types_at<'a>(
    sets: &'a [ReceivedRrSet],
    name: Name<'_>,
    rounds: &mut Budget,
) -> Result<Option<Types<'a>>, ExtendedError> {
    Ok(match Chain::of(sets, None).position(name, rounds)? {
        HashPosition::At(types) => Some(types),
        _ => None,
    })
}

pub(super) fn check(
    claim: Claim,
    sets: &[ReceivedRrSet],
    zone: Name<'_>,
    name: Name<'_>,
    rounds: &mut Budget,
) -> Result<Security, ExtendedError> {
    let (chain, bogus) = (Chain::of(sets, Some(zone)), Security::Bogus(ExtendedError::NO_PROOF));
    if chain.0.iter().any(|link| link.1.parameters.iterations > MAX_ITERATIONS) {
        return Ok(Security::Insecure(Some(ExtendedError::TOO_MANY_ITERATIONS)));
    }
    // An opt-out range may hide an insecure delegation (§9.2).
    let absent = |position| match position {
        HashPosition::Between { opt_out: false } => Security::Secure,
        HashPosition::Between { opt_out: true } => Security::Insecure(None),
        _ => bogus,
    };
    if let Claim::Wildcard(labels) = claim {
        let Some(next_closer) = name.ancestors().find(|it| it.labels() == labels + 1) else {
            return Ok(bogus);
        };
        return Ok(absent(chain.position(next_closer, rounds)?));
    }
    let mut below = HashPosition::Unknown;
    for encloser in name.ancestors().take_while(|it| it.is_within(zone)) {
        let position = chain.position(encloser, rounds)?;
        let HashPosition::At(types) = position else {
            below = position;
            continue;
        };
        if encloser == name {
            let is_denied = matches!(claim, Claim::NoData(rtype) if types.denies(name, rtype));
            return Ok(if is_denied { Security::Secure } else { bogus });
        }
        let Some(wildcard) = encloser.child(b"*").filter(|_| !types.ends_zone()) else { break };
        return Ok(match (claim, chain.position(wildcard.name(), rounds)?, absent(below)) {
            (Claim::NoName, HashPosition::Between { .. }, security) => security,
            (Claim::NoData(rtype), HashPosition::At(types), security)
                if types.denies(wildcard.name(), rtype) =>
            {
                security
            }
            // This covers §8.6, and an empty non-terminal that opt-out left out (erratum 3441).
            (Claim::NoData(_), _, insecure @ Security::Insecure(_)) => insecure,
            _ => bogus,
        });
    }
    Ok(bogus)
}
