//! A zone in memory.

use dnsgauge_wire::rdata::is_well_formed;
use dnsgauge_wire::{Name, NameBuf, Record, RrSet, Type};
use rayon::slice::ParallelSliceMut;

use crate::anomalies::{Anomalies, Anomaly, AnomalyKind};
use crate::node::{Node, Status};

/// A zone's names in canonical order, starting with the apex and including empty non-terminals.
#[derive(Clone, Debug)]
pub struct Zone {
    pub(crate) nodes: Vec<Node>,
}

/// Why some records do not form a zone.
#[derive(Debug, thiserror::Error)]
pub enum ZoneError {
    /// There is no SOA.
    #[error("there is no SOA record, so this is not a zone; add one at its apex")]
    NoSoa,
    /// The SOA is at the first name, and the stated origin is the second.
    #[error("the SOA record is at {0}, not at the origin {1}; correct the origin, or leave it out")]
    OtherOrigin(NameBuf, NameBuf),
    /// The SOA is at the first name, and all other records lie outside it, such as the second.
    #[error(
        "the SOA record is at {0}, and every other record lies outside that zone, such as {1}; \
         correct the SOA's owner, which may lack its final dot"
    )]
    NothingInside(NameBuf, NameBuf),
    /// This name has several different SOA records.
    #[error(
        "there are different SOA records at {0}; keep one, or if this is an incremental transfer, \
         transfer the whole zone with AXFR"
    )]
    SeveralSoas(NameBuf),
}

impl Zone {
    /// Groups records into a zone, and returns it with the anomalies that were found.
    pub fn new(
        mut records: Vec<Record>,
        origin: Option<Name<'_>>,
    ) -> Result<(Self, Vec<Anomaly>), ZoneError> {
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
        let doubled = apex.name().replace_suffix(Name::ROOT, apex.name()).filter(|it| *it != apex);
        let mut anomalies = Anomalies::default();
        records.retain(|record| {
            let is_inside = record.owner.name().is_within(apex.name());
            anomalies.note(!is_inside, AnomalyKind::OutsideZone, record.owner.name());
            let is_empty = record.data.is_empty() && !is_well_formed(record.rtype, &[]);
            anomalies.note(is_empty, AnomalyKind::EmptyData, record.owner.name());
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
                anomalies.note(is_uneven, AnomalyKind::SeveralTtls, node.name());
                node.put(RrSet::new(same[0].rtype, ttl, same.iter().map(|record| &record.data)));
            }
            anomalies.check_node(&node, node.name() == apex.name());
            anomalies.note(
                doubled.as_ref().is_some_and(|it| node.name().is_within(it.name())),
                AnomalyKind::RepeatedOrigin,
                node.name(),
            );
            if node.get(Type::SOA).is_some_and(|soa| soa.records().count() > 1) {
                return Err(ZoneError::SeveralSoas(node.name().to_buf()));
            }
            nodes.push(node);
        }
        drop(records);
        // The last NSEC points to the apex (RFC 4034 §4.1.1). Zones are dumped in the order of the
        // chain, so any later target suggests that the end of the file is missing.
        let last_link = nodes.iter().rev().find_map(|node| node.get(Type::NSEC)?.target());
        if let Some(next) = last_link.filter(|&next| next != apex.name()) {
            anomalies.note(
                nodes.iter().all(|node| node.name() < next),
                AnomalyKind::UnfinishedNsecChain,
                next,
            );
        }
        let mut zone = Self { nodes };
        zone.complete();
        Ok((zone, anomalies.0))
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

    /// The nodes, in canonical order.
    pub fn nodes(&self) -> &[Node] {
        &self.nodes
    }

    /// The nodes, to change their RRsets. Zone cuts must stay as they are.
    pub fn nodes_mut(&mut self) -> &mut [Node] {
        &mut self.nodes
    }

    /// The SOA.
    pub fn soa(&self) -> &RrSet {
        self.apex().get(Type::SOA).expect("a zone is made only with its SOA")
    }

    /// Counts the records of the types for which `wanted` is true.
    pub fn count(&self, wanted: impl Fn(Type) -> bool) -> u64 {
        let sets = self.nodes.iter().flat_map(Node::sets).filter(|set| wanted(set.rtype));
        sets.map(|set| set.records().count() as u64).sum()
    }

    /// Works out the empty non-terminals, and the status of each name, from the records.
    pub(crate) fn complete(&mut self) {
        let old = std::mem::take(&mut self.nodes);
        let mut nodes: Vec<Node> = Vec::with_capacity(old.len());
        let mut cut: Option<usize> = None;
        for mut node in old.into_iter().filter(|node| !node.sets().is_empty()) {
            cut = cut.filter(|&at| node.name().is_within(nodes[at].name()));
            // A DNAME at the apex does not occlude the zone's own NSEC3 records.
            let is_occluded = cut.is_some() && !(cut == Some(0) && node.is_hashed());
            let status = if is_occluded { Status::Occluded } else { Status::Authoritative };
            if let Some(last) = nodes.last() {
                let parents = node.name().ancestors().skip(1);
                let missing =
                    Vec::from_iter(parents.take_while(|&parent| !last.name().is_within(parent)));
                for name in missing.into_iter().rev() {
                    let mut empty = Node::new(name.to_buf());
                    empty.status = status;
                    nodes.push(empty);
                }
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
