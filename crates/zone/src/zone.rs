//! A zone in memory.

use dnsgauge_wire::rdata::is_well_formed;
use dnsgauge_wire::{Name, NameBuf, Record, RrSet, Type};
use rayon::slice::ParallelSliceMut;

/// The private types under which PowerDNS transfers its ALIAS and LUA pseudo-records.
const POWERDNS_PSEUDO_TYPES: [Type; 2] = [Type(65_401), Type(65_402)];

/// Names in canonical order, the apex first, with every empty non-terminal.
#[derive(Clone, Debug)]
pub struct Zone {
    pub(crate) nodes: Vec<Node>,
}

/// One name.
#[derive(Clone, Debug)]
pub struct Node {
    owner: NameBuf,
    /// What the zone may say about it.
    pub status: Status,
    /// In the order of their kinds.
    sets: Vec<RrSet>,
}

/// What a zone may say about a name.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Status {
    /// Everything.
    Authoritative,
    /// Only its DS, and that it is a zone cut.
    Delegation,
    /// Nothing: it lies below a cut or a DNAME, and its addresses are glue.
    Occluded,
}

/// Records that make no zone.
#[derive(Debug, thiserror::Error)]
pub enum ZoneError {
    /// There is no SOA.
    #[error("there is no SOA record, so this is no zone; add one at its apex")]
    NoSoa,
    /// The SOA is elsewhere.
    #[error("the SOA record is at {0}, not at the origin {1}; correct --origin, or leave it out")]
    OtherOrigin(NameBuf, NameBuf),
    /// The SOA is in one zone, and all else in another.
    #[error(
        "the SOA record is at {0}, and every other record lies outside that zone, such as {1}; \
         correct the SOA's owner, which may lack its final dot"
    )]
    NothingInside(NameBuf, NameBuf),
    /// There are several.
    #[error(
        "there are different SOA records at {0}; keep one, or if this is an incremental transfer, \
         transfer the whole zone with AXFR"
    )]
    SeveralSoas(NameBuf),
}

impl Node {
    pub(crate) fn new(owner: NameBuf) -> Self {
        Self { owner, status: Status::Authoritative, sets: Vec::new() }
    }

    /// Its name.
    pub fn name(&self) -> Name<'_> {
        self.owner.name()
    }

    /// All its RRsets, with those of RRSIGs.
    pub fn sets(&self) -> &[RrSet] {
        &self.sets
    }

    /// The RRset of a type.
    pub fn get(&self, rtype: Type) -> Option<&RrSet> {
        self.sets.iter().find(|set| set.rtype == rtype)
    }

    /// The RRSIGs over a type.
    pub fn signatures(&self, rtype: Type) -> Option<&RrSet> {
        self.sets.iter().find(|set| set.rtype == Type::RRSIG && set.kind().1 == rtype)
    }

    /// Adds an RRset, in place of any of its kind.
    pub fn put(&mut self, set: RrSet) {
        match self.sets.binary_search_by_key(&set.kind(), RrSet::kind) {
            Ok(at) => self.sets[at] = set,
            Err(at) => {
                // Zones have millions of nodes, so none gets spare room.
                self.sets.reserve_exact(1);
                self.sets.insert(at, set);
            }
        }
    }

    /// Drops the RRsets that are not `kept`.
    pub fn retain(&mut self, kept: impl Fn(&RrSet) -> bool) {
        self.sets.retain(kept);
    }

    /// Whether a signed zone signs this type here (RFC 4035 §2.2).
    pub fn is_signed(&self, rtype: Type) -> bool {
        match self.status {
            Status::Authoritative => rtype != Type::RRSIG,
            Status::Delegation => matches!(rtype, Type::DS | Type::NSEC),
            Status::Occluded => false,
        }
    }

    /// Each kind of data that servers or validators refuse, and whether it has any.
    fn faults(&self, is_apex: bool) -> [(bool, &'static str); 7] {
        let count = |rtype| self.get(rtype).map_or(0, |set| set.records().count());
        let is_beside_alias =
            |set: &RrSet| !matches!(set.rtype, Type::CNAME | Type::RRSIG | Type::NSEC | Type::KEY);
        let is_cut_short = |ds: &[u8]| match ds.get(3) {
            Some(1) => ds.len() != 4 + 20,
            Some(2) => ds.len() != 4 + 32,
            Some(4) => ds.len() != 4 + 48,
            _ => false,
        };
        [
            (
                count(Type::CNAME) > 0 && self.sets.iter().any(is_beside_alias),
                "names with a CNAME and other data, which servers refuse",
            ),
            (
                count(Type::CNAME).max(count(Type::DNAME)) > 1,
                "names with several CNAME or DNAME records, which servers refuse",
            ),
            (count(Type::SOA) > 0 && !is_apex, "SOA records below the apex, which servers refuse"),
            (
                count(Type::DS) > 0 && (is_apex || count(Type::NS) == 0),
                "DS records at no delegation, which servers refuse",
            ),
            (
                self.get(Type::DS).is_some_and(|set| set.records().any(is_cut_short)),
                "DS records whose digest has the wrong length, which servers refuse",
            ),
            (
                count(Type::NS) > 0 && self.name().is_wildcard(),
                "wildcard NS records, which have no defined meaning (RFC 4592 §4.2)",
            ),
            (
                self.sets.iter().any(|set| POWERDNS_PSEUDO_TYPES.contains(&set.rtype)),
                "records of the types that PowerDNS uses for ALIAS and LUA, which no other server \
                 turns into answers",
            ),
        ]
    }

    /// Whether it holds only an NSEC3, so that its name does not exist (RFC 5155 §7.2.8).
    pub fn is_hashed(&self) -> bool {
        let is_of_nsec3 = |set: &RrSet| set.rtype == Type::NSEC3 || set.kind().1 == Type::NSEC3;
        !self.sets.is_empty() && self.sets.iter().all(is_of_nsec3)
    }
}

impl Zone {
    /// Groups records into a zone, and says what was odd about them.
    pub fn new(
        mut records: Vec<Record>,
        origin: Option<Name<'_>>,
    ) -> Result<(Self, Vec<String>), ZoneError> {
        let soas = || records.iter().filter(|record| record.rtype == Type::SOA);
        let apex = soas().find(|soa| origin.is_none_or(|origin| soa.owner.name() == origin));
        let apex = match (apex, soas().next().zip(origin)) {
            (Some(soa), _) => soa.owner.clone(),
            (None, Some((soa, origin))) => {
                return Err(ZoneError::OtherOrigin(soa.owner.clone(), origin.to_buf()));
            }
            (None, None) => return Err(ZoneError::NoSoa),
        };
        let others = || records.iter().filter(|record| record.rtype != Type::SOA);
        if let Some(other) = others().next()
            && !others().any(|record| record.owner.name().is_within(apex.name()))
        {
            return Err(ZoneError::NothingInside(apex, other.owner.clone()));
        }
        let doubled = apex.name().moved(Name::ROOT, apex.name()).filter(|it| *it != apex);
        let mut oddities = Oddities::default();
        records.retain(|record| {
            let is_inside = record.owner.name().is_within(apex.name());
            oddities.note(!is_inside, "records outside the zone, left out", &record.owner);
            let is_empty = record.data.is_empty() && !is_well_formed(record.rtype, &[]);
            oddities.note(is_empty, "records without data, which servers refuse", &record.owner);
            is_inside
        });
        records
            .par_sort_by(|a, b| a.owner.name().cmp(&b.owner.name()).then(a.kind().cmp(&b.kind())));

        let mut nodes = Vec::new();
        for named in records.chunk_by(|a, b| a.owner == b.owner) {
            let mut node = Node::new(named[0].owner.clone());
            for same in named.chunk_by(|a, b| a.kind() == b.kind()) {
                let ttl = same.iter().map(|record| record.ttl).min().unwrap_or_default();
                let is_uneven = same.iter().any(|record| record.ttl != ttl);
                oddities.note(
                    is_uneven,
                    "RRsets with several TTLs, given the lowest (RFC 2181 §5.2)",
                    &node.owner,
                );
                node.put(RrSet::new(same[0].rtype, ttl, same.iter().map(|record| &record.data)));
            }
            for (is_odd, what) in node.faults(node.owner == apex) {
                oddities.note(is_odd, what, &node.owner);
            }
            oddities.note(
                doubled.as_ref().is_some_and(|it| node.name().is_within(it.name())),
                "names that hold the origin twice, and may lack their final dot",
                &node.owner,
            );
            if node.get(Type::SOA).is_some_and(|soa| soa.records().count() > 1) {
                return Err(ZoneError::SeveralSoas(node.owner));
            }
            nodes.push(node);
        }
        drop(records);
        // The last NSEC names the apex (RFC 4034 §4.1.1), and zones are dumped in that order.
        let last_link = nodes.iter().rev().find_map(|node| node.get(Type::NSEC)?.target());
        if let Some(next) = last_link.filter(|&next| next != apex.name()) {
            oddities.note(
                nodes.iter().all(|node| node.name() < next),
                "missing names that the NSEC chain goes on to, as in a file that was cut short",
                &next.to_buf(),
            );
        }
        let mut zone = Self { nodes };
        zone.complete();
        Ok((zone, oddities.warnings()))
    }

    /// The name of the apex.
    pub fn origin(&self) -> Name<'_> {
        self.apex().name()
    }

    /// The node of the apex.
    pub fn apex(&self) -> &Node {
        &self.nodes[0]
    }

    /// The node of the apex, to change its RRsets. The SOA must stay.
    pub fn apex_mut(&mut self) -> &mut Node {
        &mut self.nodes[0]
    }

    /// Every name.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// Every name, to change its RRsets. Cuts must stay as they are.
    pub fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.nodes
    }

    /// The SOA.
    pub fn soa(&self) -> &RrSet {
        self.apex().get(Type::SOA).expect("a zone is made only with its SOA")
    }

    /// How many records there are of the types that are `wanted`.
    pub fn count(&self, wanted: impl Fn(Type) -> bool) -> u64 {
        let sets = self.nodes.iter().flat_map(Node::sets).filter(|set| wanted(set.rtype));
        sets.map(|set| set.records().count() as u64).sum()
    }

    /// Makes the empty non-terminals and the status of each name follow from the records.
    pub(crate) fn complete(&mut self) {
        let old = std::mem::take(&mut self.nodes);
        let mut nodes: Vec<Node> = Vec::with_capacity(old.len());
        let mut cut: Option<usize> = None;
        for mut node in old.into_iter().filter(|node| !node.sets.is_empty()) {
            cut = cut.filter(|&at| node.name().is_within(nodes[at].name()));
            // An NSEC3 lies below a DNAME at the apex, and is still the zone's own.
            let is_occluded = cut.is_some() && !(cut == Some(0) && node.is_hashed());
            let status = if is_occluded { Status::Occluded } else { Status::Authoritative };
            if let Some(last) = nodes.last() {
                let parents = node.name().ancestors().skip(1);
                let missing =
                    Vec::from_iter(parents.take_while(|&parent| !last.name().is_within(parent)));
                nodes.extend(
                    missing
                        .into_iter()
                        .rev()
                        .map(|name| Node { status, ..Node::new(name.to_buf()) }),
                );
            }
            let is_cut = !is_occluded && !nodes.is_empty() && node.get(Type::NS).is_some();
            node.status = if is_cut { Status::Delegation } else { status };
            if is_cut || !is_occluded && node.get(Type::DNAME).is_some() {
                cut = Some(nodes.len());
            }
            nodes.push(node);
        }
        self.nodes = nodes;
    }
}

/// Each kind of oddity with its count and its first name.
#[derive(Default)]
struct Oddities(Vec<(&'static str, u64, NameBuf)>);

impl Oddities {
    fn note(&mut self, happened: bool, what: &'static str, name: &NameBuf) {
        if happened {
            match self.0.iter_mut().find(|known| known.0 == what) {
                Some(known) => known.1 += 1,
                None => self.0.push((what, 1, name.clone())),
            }
        }
    }

    fn warnings(self) -> Vec<String> {
        self.0
            .into_iter()
            .map(|(what, count, first)| format!("{what}: {count}, the first at {first}"))
            .collect()
    }
}
