//! A set of unsigned zones.

use dnsgauge_wire::{Name, NameBuf, Record, RrSet, Type};
use dnsgauge_zone::dnssec::{Denial, strip};
use dnsgauge_zone::{Node, Zone};
use indexmap::{IndexMap, IndexSet};

use crate::LabError;

pub(super) const TTL: u32 = 3600;

/// A zone before it is signed.
#[derive(Clone)]
pub(super) struct UnsignedZone {
    pub(super) records: Vec<Record>,
    /// NSEC or NSEC3, or `None` for a zone that stays unsigned.
    pub(super) denial: Option<Denial>,
    /// False for an island of security.
    pub(super) has_ds: bool,
    /// How many keys it had, if that is known.
    pub(super) keys: Option<usize>,
    /// Whether its servers add the NS set and addresses to answers.
    pub(super) has_full_responses: bool,
    /// Set when it is signed, as its records are gone after that.
    pub(super) has_dname: bool,
}

impl UnsignedZone {
    pub(super) fn new(denial: Option<Denial>) -> Self {
        Self {
            records: Vec::new(),
            denial,
            has_ds: true,
            keys: None,
            has_full_responses: false,
            has_dname: false,
        }
    }

    pub(super) fn add(&mut self, owner: Name<'_>, rtype: Type, data: &[u8]) {
        self.records.push(Record { owner: owner.to_buf(), rtype, ttl: TTL, data: data.into() });
    }

    pub(super) fn add_set(&mut self, owner: Name<'_>, set: &RrSet) {
        let record = |data: &[u8]| Record {
            owner: owner.to_buf(),
            rtype: set.rtype,
            ttl: set.ttl,
            data: data.into(),
        };
        self.records.extend(set.records().map(record));
    }
}

/// Zones by their origins. The root, delegations, glue and DS records are added when a lab starts.
#[derive(Clone)]
pub struct Hierarchy {
    pub(super) zones: IndexMap<NameBuf, UnsignedZone>,
    /// A question whose answer is secure unless the plan is `unsigned`.
    pub(crate) check: (NameBuf, Type),
    pub(super) ttl: Option<u32>,
    /// Whether each name server below the TLDs has an address of its own.
    pub(super) is_spread: bool,
    /// The algorithms that the lab's probe campaign tests, if it has one.
    pub(crate) probe: Option<Vec<String>>,
    /// The DS records of zones that are served by others.
    pub(super) external_ds: Vec<(NameBuf, Vec<u8>)>,
    /// The zones that keep ECDSA P-256 whatever the plan, and whether all do.
    pub(super) unchanged: IndexSet<NameBuf>,
    pub(super) is_all_unchanged: bool,
}

impl Hierarchy {
    /// Puts the user's zones below a TLD and a root. Each keeps its NSEC or NSEC3 settings.
    pub fn of_zones(given: Vec<Zone>) -> Result<Self, LabError> {
        let (mut zones, mut deepest) = (IndexMap::new(), None::<(usize, NameBuf)>);
        for mut zone in given {
            let origin = zone.origin().to_buf();
            let mut draft = UnsignedZone::new(Some(strip(&mut zone).denial));
            zone.nodes().iter().for_each(|node| {
                node.sets().iter().for_each(|set| draft.add_set(node.name(), set))
            });
            if deepest.as_ref().is_none_or(|known| known.0 < origin.name().labels()) {
                let has_address = |node: &&Node| {
                    node.is_signed(Type::A)
                        && node.get(Type::A).is_some()
                        && !node.name().is_wildcard()
                };
                let name = zone
                    .nodes()
                    .iter()
                    .find(has_address)
                    .map(|node| node.name().to_buf())
                    .unwrap_or_else(|| {
                        draft.add(origin.name(), Type::A, &[192, 0, 2, 1]);
                        origin.clone()
                    });
                deepest = Some((origin.name().labels(), name));
            }
            if zones.insert(origin.clone(), draft).is_some() {
                return Err(LabError::DuplicateZone(origin));
            }
        }
        let tlds = Vec::from_iter(zones.keys().filter_map(|zone| {
            zone.name().ancestors().find(|it| it.labels() == 1).map(Name::to_buf)
        }));
        tlds.into_iter()
            .for_each(|tld| _ = zones.entry(tld).or_insert(UnsignedZone::new(Some(Denial::Nsec))));
        Ok(Self::new(zones, (deepest.map_or(Name::ROOT.to_buf(), |it| it.1), Type::A)))
    }

    pub(super) fn new(zones: IndexMap<NameBuf, UnsignedZone>, check: (NameBuf, Type)) -> Self {
        Self {
            zones,
            check,
            ttl: None,
            is_spread: false,
            probe: None,
            external_ds: Vec::new(),
            unchanged: IndexSet::new(),
            is_all_unchanged: false,
        }
    }

    /// Lets every server add the NS set and addresses to its answers.
    pub(crate) fn use_full_responses(&mut self) {
        self.zones.values_mut().for_each(|draft| draft.has_full_responses = true);
    }

    /// Removes the wildcards, so that names without records get NXDOMAIN.
    pub(crate) fn without_wildcards(mut self) -> Self {
        for draft in self.zones.values_mut() {
            draft.records.retain(|record| !record.owner.name().is_wildcard());
        }
        self
    }

    /// Whether a zone uses NSEC or NSEC3. Returns `None` for a zone that stays unsigned.
    pub(crate) fn denial_of(&self, origin: &NameBuf) -> Option<&Denial> {
        self.zones.get(origin)?.denial.as_ref()
    }

    /// Whether a zone that has been written holds a DNAME.
    pub(crate) fn has_dname(&self, origin: &NameBuf) -> bool {
        self.zones.get(origin).is_some_and(|draft| draft.has_dname)
    }

    /// Gives one TTL to every record, those that are added later too.
    pub(crate) fn with_ttl(self, seconds: u32) -> Self {
        Self { ttl: Some(seconds), ..self }
    }

    /// Gives one TTL to the records that clients ask for. Delegations, keys and denials keep theirs.
    pub(crate) fn with_answer_ttl(mut self, seconds: u32) -> Self {
        let records = self.zones.values_mut().flat_map(|draft| &mut draft.records);
        records.filter(|it| it.rtype != Type::NS).for_each(|record| record.ttl = seconds);
        self
    }

    /// Gives each name server below the TLDs an address of its own. A resolver then needs a TCP
    /// connection for each, as it does on the Internet.
    pub(crate) fn spread(self) -> Self {
        Self { is_spread: true, ..self }
    }

    /// Adds a campaign of `probe serve`, for these algorithms or the usual ones.
    pub fn with_probe(self, algorithms: Vec<String>) -> Self {
        Self { probe: Some(algorithms), ..self }
    }

    /// Adds a DS that stays whatever the plan.
    pub(crate) fn add_ds(&mut self, child: Name<'_>, data: &[u8]) {
        self.external_ds.push((child.to_buf(), data.into()));
    }

    /// Adds a record to the zone that holds its name.
    pub(crate) fn add(&mut self, owner: Name<'_>, rtype: Type, data: &[u8]) {
        if let Some(at) = self.closest(owner) {
            self.zones[at].add(owner, rtype, data);
        }
    }

    /// The index of the zone that holds a name.
    pub(super) fn closest(&self, name: Name<'_>) -> Option<usize> {
        name.ancestors().find_map(|zone| self.zones.get_index_of(&zone.to_buf()))
    }
}

/// Prepends a label to a name. Returns the parent itself if the result would be too long.
pub(super) fn below(parent: Name<'_>, label: &str) -> NameBuf {
    parent.child(label.as_bytes()).unwrap_or_else(|| parent.to_buf())
}
