//! A zone that takes little more memory than its records, for zones of millions of names.
//!
//! The records stay in the blocks that the parser filled (`records`). `order` sorts references to
//! them, `group` turns those into one entry for each name, and `names` finds the zone cuts. A
//! [`Node`] is made only when one is needed.

mod counts;
mod group;
mod names;
mod order;
mod records;

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::OnceLock;

use dnsgauge_wire::{Name, RrSet, Type};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use rayon::prelude::*;

pub use self::counts::Counts;
use self::names::complete;
pub(crate) use self::names::{Entry, Types};
use self::records::Place;
pub use self::records::Records;
pub(crate) use self::records::{PackedRecord, Run};
use crate::node::Node;
use crate::zone::Zone;

/// The fewest names that are worth a task of their own.
const NAMES_IN_TASK: usize = 2048;

/// The records of this many names stay in the processor's cache.
const NAMES_FETCHED: usize = 256;

/// The same as a [`Zone`] in half the memory. Only its DNSSEC records can be removed.
pub struct PackedZone {
    blocks: Vec<Box<[u8]>>,
    /// The names in canonical order, starting with the apex and including empty non-terminals.
    entries: Vec<Entry>,
    /// It takes the place of the first entry's records.
    pub(crate) apex: Node,
    by_name: OnceLock<(HashTable<u32>, RandomState)>,
}

impl PackedZone {
    /// Packs the first nodes of a zone, or all.
    pub(crate) fn of_nodes(nodes: &[Node]) -> Self {
        let (mut records, mut before) = (Records::default(), None);
        let entries = nodes.iter().map(|node| {
            let pushed = records.push_run(node.name(), records_of(node));
            let (place, run) = pushed.expect("a zone is made only if its names can be packed");
            Entry::new(place, run, before.replace(node.name()))
        });
        let entries = complete(entries, nodes.len());
        Self::of_entries(records.into_blocks(), entries)
    }

    fn of_entries(blocks: Vec<Box<[u8]>>, entries: Vec<Entry>) -> Self {
        let apex = Node::new(Name::ROOT.to_buf());
        let zone = Self { blocks, entries, apex, by_name: OnceLock::new() };
        Self { apex: zone.unpack_node(0), ..zone }
    }

    /// The name of the apex.
    pub fn origin(&self) -> Name<'_> {
        self.apex.name()
    }

    /// The SOA.
    pub fn soa(&self) -> &RrSet {
        self.apex.get(Type::SOA).expect("a zone is made only with its SOA")
    }

    /// The same zone with a node for each name.
    pub fn unpack(&self) -> Zone {
        let places = (0..self.entries.len()).into_par_iter().with_min_len(NAMES_IN_TASK);
        Zone { nodes: places.map(|at| self.node(at)).collect() }
    }

    pub(crate) fn entries(&self) -> &[Entry] {
        &self.entries
    }

    /// Brings the records of some hundred names into the processor's cache.
    fn fetch(&self, names: Range<usize>) {
        fetch(&self.blocks, self.entries[names].iter().map(|entry| entry.place));
    }

    /// Cuts some names into tasks for the cores. Each is fetched just before it is worked on.
    pub(crate) fn tasks(&self, names: Range<usize>) -> impl ParallelIterator<Item = Range<usize>> {
        let (end, starts) = (names.end, names.into_par_iter().step_by(NAMES_FETCHED));
        let tasks = starts.with_min_len(8).map(move |start| start..end.min(start + NAMES_FETCHED));
        tasks.inspect(|task| self.fetch(task.clone()))
    }

    /// The name with this index, and all records that were read for it.
    pub(crate) fn run(&self, at: usize) -> Run<'_> {
        self.run_of(self.entries[at])
    }

    fn run_of(&self, entry: Entry) -> Run<'_> {
        let run = run_at(&self.blocks, entry.place);
        if entry.types != Types::NONE {
            return run;
        }
        let name = run.owner.ancestors().nth(run.owner.labels() - usize::from(entry.labels));
        Run::empty(name.unwrap_or(Name::ROOT))
    }

    /// The RRsets of a name other than the apex, each with its first record.
    pub(crate) fn sets(&self, at: usize) -> impl Iterator<Item = (PackedRecord<'_>, Run<'_>)> {
        let kept = self.entries[at].types;
        self.run(at).sets().filter(move |set| kept.has(Types::of(set.0.kind())))
    }

    /// The runs of the names that have any of these types, in canonical order.
    pub(crate) fn names_with(&self, types: Types) -> impl DoubleEndedIterator<Item = Run<'_>> {
        let places = (0..self.entries.len()).filter(move |&at| self.entries[at].types.has(types));
        places.map(|at| self.run(at))
    }

    pub(crate) fn node(&self, at: usize) -> Node {
        if at == 0 { self.apex.clone() } else { self.unpack_node(at) }
    }

    fn unpack_node(&self, at: usize) -> Node {
        let mut sets = Vec::with_capacity(self.sets(at).count());
        sets.extend(self.sets(at).map(|(first, set)| {
            RrSet::new(first.rtype, first.ttl, set.records().map(|record| record.data))
        }));
        Node::of_sorted(self.run(at).owner.to_buf(), self.entries[at].status, sets)
    }

    /// The index of a name. [`index_names`](Self::index_names) must have been called.
    pub(crate) fn find(&self, name: Name<'_>) -> Option<usize> {
        let (table, hasher) = self.by_name.get().expect("names are indexed before they are sought");
        let is_it = |&at: &u32| self.run(at as usize).owner == name;
        let found = name.is_within(self.origin()).then(|| table.find(hasher.hash_one(name), is_it));
        found.flatten().map(|&at| at as usize)
    }

    /// The index of the last name that does not sort after one.
    pub(crate) fn last_before(&self, name: Name<'_>) -> Option<usize> {
        self.entries.partition_point(|&entry| self.run_of(entry).owner <= name).checked_sub(1)
    }

    /// Makes the index of names, unless that is done.
    pub(crate) fn index_names(&self) {
        const BATCH: usize = 1 << 16;
        if self.by_name.get().is_some() {
            return;
        }
        let (count, hasher) = (self.entries.len(), RandomState::default());
        let hash = |&at: &u32| hasher.hash_one(self.run(at as usize).owner);
        let mut table = HashTable::with_capacity(count);
        for start in (0..count).step_by(BATCH) {
            let tasks = self.tasks(start..count.min(start + BATCH));
            let hashes =
                Vec::from_par_iter(tasks.flat_map_iter(|it| it.map(|at| hash(&(at as u32)))));
            (start as u32..).zip(hashes).for_each(|(at, it)| _ = table.insert_unique(it, at, hash));
        }
        _ = self.by_name.set((table, hasher));
    }

    /// Forgets the records that a signer makes, except at the apex, and the names that have no other.
    pub(crate) fn keep_only_data(&mut self) {
        self.entries[0].types.keep(Types::DATA);
        if self.entries.iter().all(|entry| entry.types.has_only(Types::DATA)) {
            return;
        }
        self.entries.iter_mut().for_each(|entry| entry.types.keep(Types::DATA));
        let count = self.entries.iter().filter(|entry| entry.types != Types::NONE).count();
        self.entries = complete(self.entries.iter().copied(), count);
        self.by_name.take();
    }
}

impl From<&Zone> for PackedZone {
    fn from(zone: &Zone) -> Self {
        Self::of_nodes(zone.nodes())
    }
}

/// Neighbours in canonical order lie far apart in memory. A loop that does nothing but read them
/// lets the processor wait for many at once, where the real work would wait for each in turn.
fn fetch(blocks: &[Box<[u8]>], places: impl Iterator<Item = Place>) {
    const CACHE_LINE_BYTES: usize = 64;
    let bytes = places.map(|Place { block, offset }| {
        let run = &blocks[block as usize][offset as usize..];
        run[0] ^ run[CACHE_LINE_BYTES.min(run.len() - 1)]
    });
    std::hint::black_box(bytes.fold(0, |all, byte| all ^ byte));
}

fn run_at(blocks: &[Box<[u8]>], place: Place) -> Run<'_> {
    Run::at(&blocks[place.block as usize], place.offset as usize)
}

fn records_of(node: &Node) -> impl Iterator<Item = PackedRecord<'_>> {
    node.sets().iter().flat_map(|set| {
        set.records().map(|data| PackedRecord { rtype: set.rtype, ttl: set.ttl, data })
    })
}
