//! A zone in memory.

use dnsgauge_wire::{Name, NameBuf, Record, RrSet, Type};

use crate::anomalies::Anomaly;
use crate::node::Node;
use crate::packed::PackedZone;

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
    /// The records of this name take over 4 GiB.
    #[error("the records at {0} pass the limit of 4 GiB for one name; remove some")]
    NameTooLarge(NameBuf),
}

impl Zone {
    /// Groups records into a zone, and returns it with the anomalies that were found.
    pub fn new(
        records: Vec<Record>,
        origin: Option<Name<'_>>,
    ) -> Result<(Self, Vec<Anomaly>), ZoneError> {
        let (zone, anomalies) = PackedZone::new(records.into_iter().collect(), origin)?;
        Ok((zone.unpack(), anomalies))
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
}
