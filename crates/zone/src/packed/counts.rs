//! Counts the names and the records of a zone.

use std::collections::BTreeMap;

use dnsgauge_wire::{Name, RECORD_FIELDS_BYTES, Type};
use rayon::prelude::*;

use super::{PackedRecord, PackedZone, records_of};
use crate::node::Status;
use crate::zone::Zone;

/// How much a zone holds.
#[derive(Default)]
pub struct Counts {
    /// The number of names that own a record.
    pub names: usize,
    /// The number of delegations.
    pub delegations: usize,
    /// The size of the records without compression.
    pub wire_bytes: u64,
    /// The number of records of each type.
    pub records_by_type: BTreeMap<Type, u64>,
}

impl Zone {
    /// Counts its names and records.
    pub fn counts(&self) -> Counts {
        let add = |counts: Counts, node: &crate::Node| {
            counts.with_name(node.name(), node.status, records_of(node))
        };
        self.nodes().iter().fold(Counts::default(), add)
    }
}

impl PackedZone {
    /// Counts its names and records.
    pub fn counts(&self) -> Counts {
        let places = self.tasks(1..self.entries.len()).flatten_iter();
        let parts = places.fold(Counts::default, |counts, at| {
            let records = self.sets(at).flat_map(|set| set.1.records());
            counts.with_name(self.run(at).owner, self.entries[at].status, records)
        });
        let below_apex = parts.reduce(Counts::default, Counts::join);
        below_apex.with_name(self.origin(), self.apex.status, records_of(&self.apex))
    }
}

impl Counts {
    fn with_name<'a>(
        mut self,
        owner: Name<'_>,
        status: Status,
        records: impl Iterator<Item = PackedRecord<'a>>,
    ) -> Self {
        let before = self.wire_bytes;
        for record in records {
            self.wire_bytes +=
                (owner.wire().len() + RECORD_FIELDS_BYTES + record.data.len()) as u64;
            *self.records_by_type.entry(record.rtype).or_default() += 1;
        }
        self.names += usize::from(self.wire_bytes > before);
        self.delegations += usize::from(status == Status::Delegation);
        self
    }

    fn join(mut self, other: Self) -> Self {
        self.names += other.names;
        self.delegations += other.delegations;
        self.wire_bytes += other.wire_bytes;
        for (rtype, count) in other.records_by_type {
            *self.records_by_type.entry(rtype).or_default() += count;
        }
        self
    }
}
