//! Sorting the records of responses into zones.

use std::collections::HashSet;

use dnsgauge_wire::{Name, NameBuf, Rcode, ReceivedRrSet, Response, RrSet, Type, flag};
use dnsgauge_zone::dnssec::{Denial, Nsec3};
use indexmap::{IndexMap, IndexSet};

use super::zones::{Hierarchy, UnsignedZone, below};
use crate::Question;

/// A placeholder record for a name that exists, but whose records are not in the capture.
const FILLER: (Type, &[u8]) = (Type::HINFO, &[1, b'-', 1, b'-']);

#[derive(Default)]
pub struct ZoneSorter {
    cuts: HashSet<NameBuf>,
    signers: HashSet<NameBuf>,
    zones: IndexMap<NameBuf, SeenZone>,
    /// Zone cuts that were shown to have no DS.
    insecure: HashSet<NameBuf>,
}

/// What was seen of one zone.
#[derive(Default)]
struct SeenZone {
    sets: IndexMap<(NameBuf, Type), RrSet>,
    /// Names that exist.
    names: IndexSet<NameBuf>,
    hashes: HashSet<NameBuf>,
    denial: Option<Denial>,
    has_full_responses: bool,
}

fn signer(set: &ReceivedRrSet) -> Option<Name<'_>> {
    set.rrsigs().map(|rrsig| rrsig.signer).find(|&zone| set.owner.name().is_within(zone))
}

impl ZoneSorter {
    pub fn find_cuts(&mut self, response: &Response) {
        for set in response.answer.iter().chain(&response.authority) {
            self.signers.extend(signer(set).map(Name::to_buf));
            let is_apex =
                matches!(set.records.rtype, Type::NS | Type::SOA | Type::DNSKEY | Type::DS);
            self.cuts.extend(
                signer(set).into_iter().chain(is_apex.then(|| set.owner.name())).map(Name::to_buf),
            );
        }
    }

    /// Finds an unsigned zone that minimal responses never name. An authoritative answer that lacks
    /// the signatures that were asked for must come from one. The lab's root is always signed.
    pub fn find_hidden_cut(&mut self, response: &Response) {
        let wants_signatures = response.edns.is_some_and(|edns| edns.dnssec_ok);
        let is_bare = |set: &&ReceivedRrSet| {
            set.signatures.is_none() && !matches!(set.records.rtype, Type::RRSIG | Type::DS)
        };
        if wants_signatures
            && response.has(flag::AA)
            && let Some(set) = response.answer.first().filter(is_bare)
        {
            let (name, zone) = (set.owner.name(), self.cut_at_or_above(set.owner.name()));
            let labels = if zone.name().labels() < 2 { 2 } else { name.labels() };
            if self.signers.contains(&zone) || zone.name() == Name::ROOT {
                let cut = name.ancestors().find(|it| it.labels() <= labels);
                self.cuts.extend(cut.map(Name::to_buf));
            }
        }
    }

    fn cut_at_or_above(&self, name: Name<'_>) -> NameBuf {
        name.ancestors()
            .map(Name::to_buf)
            .find(|it| self.cuts.contains(it))
            .unwrap_or(Name::ROOT.to_buf())
    }

    /// The zone that holds a name's records of a type.
    fn zone_of(&self, name: Name<'_>, rtype: Type) -> NameBuf {
        self.cut_at_or_above(name.parent().filter(|_| rtype == Type::DS).unwrap_or(name))
    }

    pub fn take(&mut self, question: &mut Question, response: &Response) {
        let (name, referral) =
            (question.name.name(), response.referral().filter(|_| !response.has(flag::AA)));
        let soa = response.authority.iter().find(|set| set.records.rtype == Type::SOA);
        let mut zone = match (referral, soa) {
            (Some(cut), _) => self.zone_of(cut.owner.name(), Type::DS),
            (None, Some(soa)) if response.answer.is_empty() => soa.owner.clone(),
            // An empty truncated response without AA would have been a referral.
            _ if response.answer.is_empty() && !response.has(flag::AA) => {
                self.zone_of(self.cut_at_or_above(name).name(), Type::DS)
            }
            _ => self.zone_of(name, question.rtype),
        };
        if question.zone.is_some() {
            question.zone = Some(zone.clone());
        } else if zone.name().labels() < 2
            && response.answer.first().is_some_and(|set| set.signatures.is_none())
            && !self.zones.get(&zone).is_some_and(|seen| {
                response
                    .answer
                    .iter()
                    .any(|set| seen.sets.contains_key(&(set.owner.clone(), set.records.rtype)))
            })
            && let Some(domain) = name.ancestors().find(|it| it.labels() == 2)
        {
            // The answer came from a resolver's cache, and its zone was never seen.
            zone = domain.to_buf();
            self.cuts.insert(zone.clone());
        }
        let seen = self.zones.entry(zone.clone()).or_default();
        seen.has_full_responses |= !response.answer.is_empty()
            && question.zone.is_some()
            && response.authority.iter().any(|set| set.is(zone.name(), Type::NS));
        if response.rcode == Rcode::NOERROR && response.answer.is_empty() && soa.is_some() {
            seen.names.insert(question.name.clone());
            self.insecure.extend((question.rtype == Type::DS).then(|| question.name.clone()));
        }
        let has = |types: &[Type]| {
            response.authority.iter().any(|set| types.contains(&set.records.rtype))
        };
        self.insecure.extend(
            referral.filter(|_| has(&[Type::NSEC, Type::NSEC3])).map(|cut| cut.owner.clone()),
        );

        for set in response.answer.iter().chain(&response.authority).chain(&response.additional) {
            let is_in_parent = referral.is_some() && set.owner.name().is_within(zone.name());
            let is_glue = response.additional.as_ptr_range().contains(&std::ptr::from_ref(set))
                && set.owner.name().is_within(zone.name());
            let home = match signer(set) {
                Some(signer) => signer.to_buf(),
                None if is_in_parent || is_glue => zone.clone(),
                None => self.zone_of(set.owner.name(), set.records.rtype),
            };
            self.zones.entry(home).or_default().take(set);
        }
    }

    pub fn into_hierarchy(self) -> Hierarchy {
        let draft = |(origin, seen): (NameBuf, SeenZone)| {
            let mut draft = UnsignedZone {
                has_ds: !self.insecure.contains(&origin),
                ..seen.into_draft(&origin)
            };
            if origin.name() == Name::ROOT {
                draft.denial.get_or_insert_default();
                draft.has_ds = true;
            }
            (origin, draft)
        };
        Hierarchy::new(
            self.zones.into_iter().map(draft).collect(),
            (Name::ROOT.to_buf(), Type::SOA),
        )
    }
}

impl SeenZone {
    fn take(&mut self, set: &ReceivedRrSet) {
        let (mut owner, data) = (set.owner.clone(), set.records.first());
        if let Some(rrsig) = set.rrsigs().next() {
            self.denial.get_or_insert_default();
            let parent =
                set.owner.name().ancestors().skip(1).find(|it| it.labels() == rrsig.labels());
            owner = parent.map_or(owner, |parent| below(parent, "*"));
        }
        // Only its RRSIG says that a record came from a wildcard, and a client may have got none.
        let is_expanded = |parent: Name<'_>| {
            self.sets
                .get(&(below(parent, "*"), set.records.rtype))
                .is_some_and(|it| it.first() == data)
        };
        match set.records.rtype {
            _ if set.signatures.is_none() && owner.name().ancestors().skip(1).any(is_expanded) => {}
            Type::RRSIG | Type::NSEC3PARAM => {}
            Type::NSEC => self
                .names
                .extend(Name::split(data).map(|next| next.0.to_buf()).into_iter().chain([owner])),
            Type::NSEC3 => {
                if let Some(Nsec3 { parameters, opt_out, .. }) = Nsec3::new(data) {
                    self.denial = Some(Denial::Nsec3 { parameters, opt_out });
                    self.hashes.insert(owner);
                }
            }
            rtype => _ = self.sets.entry((owner, rtype)).or_insert_with(|| set.records.clone()),
        }
    }

    fn into_draft(self, origin: &NameBuf) -> UnsignedZone {
        let mut draft = UnsignedZone {
            has_full_responses: self.has_full_responses,
            ..UnsignedZone::new(self.denial)
        };
        let has = |name: Name<'_>, rtype| self.sets.contains_key(&(name.to_buf(), rtype));
        for ((owner, rtype), set) in &self.sets {
            // A name may have changed while it was captured.
            let is_cname =
                has(owner.name(), Type::CNAME) && owner != origin && !has(owner.name(), Type::NS);
            let is_below_dname = owner.name().ancestors().skip(1).any(|it| has(it, Type::DNAME));
            match *rtype {
                Type::DNSKEY => draft.keys = Some(set.records().count()),
                Type::SOA if owner != origin => {}
                Type::SOA => {
                    draft.add_set(owner.name(), &RrSet::new(Type::SOA, set.ttl, [set.first()]))
                }
                _ if is_cname != (*rtype == Type::CNAME) || is_below_dname => {}
                _ => draft.add_set(owner.name(), set),
            }
        }
        let owners: HashSet<Name<'_>> =
            self.sets.keys().flat_map(|key| key.0.name().ancestors()).collect();
        let is_matched = |name: Name<'_>| {
            let encloser = name.ancestors().find(|it| owners.contains(it));
            encloser.is_some_and(|it| it == name || owners.contains(&below(it, "*").name()))
        };
        let bare = self.names.iter().filter(|name| !is_matched(name.name())).cloned();
        bare.for_each(|name| draft.add(name.name(), FILLER.0, FILLER.1));
        // A shorter chain would let one record serve several proofs, and so make answers too small.
        let opt_out = matches!(draft.denial, Some(Denial::Nsec3 { opt_out: true, .. }));
        let hashed = draft.records.iter().filter(|record| !opt_out || record.rtype != Type::NS);
        let hashed = HashSet::<&NameBuf>::from_iter(hashed.map(|record| &record.owner)).len();
        for number in hashed..self.hashes.len() {
            draft.add(below(origin.name(), &format!("lab-{number}")).name(), FILLER.0, FILLER.1);
        }
        draft
    }
}
