//! Proofs with NSEC (RFC 4035 §5.4).

use dnsgauge_wire::{Name, ReceivedRrSet, Type};

use super::claim::{Claim, Types};

/// The owner, the next name and the types of each NSEC.
fn links(sets: &[ReceivedRrSet]) -> impl Iterator<Item = (Name<'_>, Name<'_>, Types<'_>)> {
    sets.iter().filter(|set| set.records.rtype == Type::NSEC).filter_map(|set| {
        let (next, bitmap) = Name::split(set.records.first())?;
        Some((set.owner.name(), next, Types(bitmap)))
    })
}

pub(super) fn types_at<'a>(sets: &'a [ReceivedRrSet], name: Name<'_>) -> Option<Types<'a>> {
    links(sets).find(|link| link.0 == name).map(|link| link.2)
}

/// The closest name at or above `name` that exists, if an NSEC shows that `name` owns no records.
fn encloser<'a>(sets: &[ReceivedRrSet], name: Name<'a>) -> Option<Name<'a>> {
    let (owner, next, _) = links(sets).find(|&(owner, next, types)| {
        // The last NSEC record points back to the apex.
        let is_before_next = name < next || next <= owner && name.is_within(next);
        owner < name && is_before_next && !(name.is_within(owner) && types.ends_zone())
    })?;
    name.ancestors().find(|&it| owner.is_within(it) || next.is_within(it))
}

pub(super) fn proves(claim: Claim, sets: &[ReceivedRrSet], name: Name<'_>) -> bool {
    let above = encloser(sets, name).filter(|&it| it != name);
    let wildcard = above.and_then(|it| it.child(b"*"));
    let lacks = |name: Name<'_>, rtype| match types_at(sets, name) {
        Some(types) => types.denies(name, rtype),
        // An empty non-terminal.
        None => encloser(sets, name) == Some(name),
    };
    match claim {
        Claim::NoName => wildcard
            .is_some_and(|it| encloser(sets, it.name()).is_some_and(|found| found != it.name())),
        Claim::NoData(rtype) => {
            lacks(name, rtype) || wildcard.is_some_and(|it| lacks(it.name(), rtype))
        }
        Claim::Wildcard(labels) => above.is_some_and(|it| it.labels() == labels),
    }
}
