//! The zones of a lab: generated, given, or rebuilt from a capture.

mod generate;
mod known;
mod paper;
mod place;
mod rebuild;
mod sign;
mod symmetric;

use dnsgauge_wire::{Name, NameBuf, Record, RrSet, Type};
use dnsgauge_zone::dnssec::{Denial, strip};
use dnsgauge_zone::{Node, Zone};
use indexmap::IndexMap;

pub use self::generate::Shape;
pub(crate) use self::generate::{existing_names, host, missing_names, normal_mix, zone_name};
pub(crate) use self::paper::{paper_host, paper_mix, paper_zone};
pub(crate) use self::place::{Placement, Site};
pub use self::rebuild::{Rebuilder, Rebuilt};
use crate::LabError;

const TTL: u32 = 3600;

/// A zone before it is signed.
#[derive(Clone)]
struct Draft {
    records: Vec<Record>,
    /// None for a zone that stays unsigned.
    denial: Option<Denial>,
    /// False for an island of security.
    has_ds: bool,
    /// How many keys it had, if that is known.
    keys: Option<usize>,
    /// Whether its servers add the NS set and addresses to answers.
    has_full_responses: bool,
    /// Set when it is signed, as its records are gone after that.
    has_dname: bool,
}

impl Draft {
    fn new(denial: Option<Denial>) -> Self {
        Self {
            records: Vec::new(),
            denial,
            has_ds: true,
            keys: None,
            has_full_responses: false,
            has_dname: false,
        }
    }

    fn add(&mut self, owner: Name<'_>, rtype: Type, data: &[u8]) {
        self.records.push(Record { owner: owner.to_buf(), rtype, ttl: TTL, data: data.into() });
    }

    fn add_set(&mut self, owner: Name<'_>, set: &RrSet) {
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
    zones: IndexMap<NameBuf, Draft>,
    /// A question whose answer is secure unless the plan is `unsigned`.
    pub(crate) check: (NameBuf, Type),
    ttl: Option<u32>,
    /// What the lab's campaign tests, if it has one.
    pub(crate) probe: Option<Vec<String>>,
    /// The DS records of zones that are served by others.
    outside: Vec<(NameBuf, Vec<u8>)>,
}

impl Hierarchy {
    /// The user's zones, each with its own kind of denial, below a TLD and a root.
    pub fn of_zones(given: Vec<Zone>) -> Result<Self, LabError> {
        let (mut zones, mut deepest) = (IndexMap::new(), None::<(usize, NameBuf)>);
        for mut zone in given {
            let origin = zone.origin().to_buf();
            let mut draft = Draft::new(Some(strip(&mut zone).denial));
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
                return Err(LabError::Unusable(format!(
                    "the zone {origin} is given twice; keep one file of it"
                )));
            }
        }
        let tlds = Vec::from_iter(zones.keys().filter_map(|zone| {
            zone.name().ancestors().find(|it| it.labels() == 1).map(Name::to_buf)
        }));
        tlds.into_iter()
            .for_each(|tld| _ = zones.entry(tld).or_insert(Draft::new(Some(Denial::Nsec))));
        Ok(Self::new(zones, (deepest.map_or(Name::ROOT.to_buf(), |it| it.1), Type::A)))
    }

    fn new(zones: IndexMap<NameBuf, Draft>, check: (NameBuf, Type)) -> Self {
        Self { zones, check, ttl: None, probe: None, outside: Vec::new() }
    }

    /// Lets every server add the NS set and addresses to its answers.
    pub(crate) fn use_full_responses(&mut self) {
        self.zones.values_mut().for_each(|draft| draft.has_full_responses = true);
    }

    /// Removes the wildcards, so that every other name is missing.
    pub(crate) fn without_wildcards(mut self) -> Self {
        for draft in self.zones.values_mut() {
            draft.records.retain(|record| !record.owner.name().is_wildcard());
        }
        self
    }

    /// None for a zone that stays unsigned.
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

    /// Adds a campaign of `probe serve`, for these algorithms or the usual ones.
    pub fn with_probe(self, algorithms: Vec<String>) -> Self {
        Self { probe: Some(algorithms), ..self }
    }

    /// Adds a DS that stays whatever the plan.
    pub(crate) fn add_ds(&mut self, child: Name<'_>, data: &[u8]) {
        self.outside.push((child.to_buf(), data.into()));
    }

    /// Adds a record to the zone that holds its name.
    pub(crate) fn add(&mut self, owner: Name<'_>, rtype: Type, data: &[u8]) {
        if let Some(at) = self.closest(owner) {
            self.zones[at].add(owner, rtype, data);
        }
    }

    /// The place of the zone that holds a name.
    fn closest(&self, name: Name<'_>) -> Option<usize> {
        name.ancestors().find_map(|zone| self.zones.get_index_of(&zone.to_buf()))
    }
}

/// A name below another, or that one itself if there is no room.
fn below(parent: Name<'_>, label: &str) -> NameBuf {
    parent.child(label.as_bytes()).unwrap_or_else(|| parent.to_buf())
}
