//! Groups records into a zone: finds its apex, sorts its names, and joins the records of each.

use dnsgauge_wire::rdata::is_well_formed;
use dnsgauge_wire::{Name, NameBuf, RrSet, Type};
use rayon::prelude::*;

use super::names::{Entry, Types, complete};
use super::order::{Keyed, sort};
use super::records::{Place, Records, Run, runs, sort_within_runs};
use super::{NAMES_FETCHED, PackedZone, fetch, records_of, run_at};
use crate::anomalies::{Anomalies, Anomaly, AnomalyKind};
use crate::node::Node;
use crate::zone::ZoneError;

/// The runs that one task groups into names.
const RUNS_IN_TASK: usize = 8192;

impl PackedZone {
    /// Groups records into a zone, and returns it with the anomalies that were found.
    pub fn new(
        records: Records,
        origin: Option<Name<'_>>,
    ) -> Result<(Self, Vec<Anomaly>), ZoneError> {
        let mut blocks = records.into_blocks();
        let apex = find_apex(&blocks, origin)?;
        let (mut keyed, mut anomalies) = runs_inside(&mut blocks, apex.name());
        sort(&mut keyed, &blocks, apex.name());

        let doubled = apex.name().replace_suffix(Name::ROOT, apex.name()).filter(|it| *it != apex);
        let grouping = Grouping { runs: &keyed, blocks: &blocks, doubled };
        let tasks = (0..keyed.len()).into_par_iter().step_by(RUNS_IN_TASK);
        let tasks = Vec::from_par_iter(tasks.map(|start| grouping.names_from(start)));
        drop(keyed);

        let (read_blocks, mut parts) = (blocks.len() as u32, Vec::new());
        for task in tasks {
            let mut task = task?;
            // A task numbers the blocks that it adds as if no other did.
            let added_before = blocks.len() as u32 - read_blocks;
            let added = task.entries.iter_mut().filter(|it| it.place.block >= read_blocks);
            added.for_each(|entry| entry.place.block += added_before);
            blocks.extend(task.joined.into_blocks());
            anomalies.join(task.anomalies);
            parts.push(task.entries);
        }
        let count = parts.iter().map(Vec::len).sum();
        let zone = Self::of_entries(blocks, complete(parts.into_iter().flatten(), count));
        if let Some(next) = zone.link_past_the_end() {
            anomalies.note(true, AnomalyKind::UnfinishedNsecChain, next);
        }
        Ok((zone, anomalies.0))
    }

    /// The last NSEC points to the apex (RFC 4034 §4.1.1). Zones are dumped in the order of the
    /// chain, so any later target suggests that the end of the file is missing.
    fn link_past_the_end(&self) -> Option<Name<'_>> {
        let mut links = self.names_with(Types::NSEC).rev();
        let (next, _) = links.find_map(|run| Name::split(run.data_of(Type::NSEC).next()?))?;
        (next != self.origin() && self.run(self.entries.len() - 1).owner < next).then_some(next)
    }
}

/// The owner of the first SOA, or of the first at the origin if that is given.
fn find_apex(blocks: &[Box<[u8]>], origin: Option<Name<'_>>) -> Result<NameBuf, ZoneError> {
    let owners = |is_soa: bool| {
        let all = blocks.iter().flat_map(|block| runs(block)).map(|it| it.1);
        all.filter(move |run| run.records().any(|it| (it.rtype == Type::SOA) == is_soa))
            .map(|run| run.owner)
    };
    let first = owners(true).next().ok_or(ZoneError::NoSoa)?;
    let apex = match origin {
        None => first,
        Some(origin) => owners(true)
            .find(|&owner| owner == origin)
            .ok_or_else(|| ZoneError::OtherOrigin(first.to_buf(), origin.to_buf()))?,
    };
    match owners(false).next() {
        Some(other) if !owners(false).any(|owner| owner.is_within(apex)) => {
            Err(ZoneError::NothingInside(apex.to_buf(), other.to_buf()))
        }
        _ => Ok(apex.to_buf()),
    }
}

/// Lists the runs that belong to the zone, and sorts the records within each.
fn runs_inside(blocks: &mut [Box<[u8]>], apex: Name<'_>) -> (Vec<Keyed>, Anomalies) {
    let parts = Vec::from_par_iter(blocks.par_iter_mut().enumerate().map(|(number, block)| {
        let (mut keyed, mut anomalies) = (Vec::new(), Anomalies::default());
        sort_within_runs(block);
        for (offset, run) in runs(block) {
            let is_inside = run.owner.is_within(apex);
            for record in run.records() {
                anomalies.note(!is_inside, AnomalyKind::OutsideZone, run.owner);
                let is_empty = record.data.is_empty() && !is_well_formed(record.rtype, &[]);
                anomalies.note(is_empty, AnomalyKind::EmptyData, run.owner);
            }
            let place = Place { block: number as u32, offset: offset as u32 };
            keyed.extend(is_inside.then(|| Keyed::new(run.owner, apex, place)));
        }
        (keyed, anomalies)
    }));
    let mut all = Vec::with_capacity(parts.iter().map(|part| part.0.len()).sum());
    let mut anomalies = Anomalies::default();
    for (keyed, found) in parts {
        all.extend(keyed);
        anomalies.join(found);
    }
    (all, anomalies)
}

struct Grouping<'a> {
    /// The runs, in canonical order.
    runs: &'a [Keyed],
    blocks: &'a [Box<[u8]>],
    /// The origin twice.
    doubled: Option<NameBuf>,
}

/// What one task makes of its runs.
#[derive(Default)]
struct Names {
    entries: Vec<Entry>,
    /// New runs, for the names whose records were apart or had to be corrected.
    joined: Records,
    anomalies: Anomalies,
}

impl Grouping<'_> {
    /// Groups the names whose first run is among those of the task that begins at `start`.
    fn names_from(&self, start: usize) -> Result<Names, ZoneError> {
        let next_name = |from: usize| {
            let all = self.runs.len();
            (from..all).find(|&at| self.runs[at].starts_name()).unwrap_or(all)
        };
        let (start, end) = (next_name(start), next_name(start + RUNS_IN_TASK));
        let mut names = Names { entries: Vec::with_capacity(end - start), ..Names::default() };
        let mut before = start.checked_sub(1).map(|at| self.run(self.runs[at]).owner);
        let (mut passed, mut fetched) = (start, start);
        for same in self.runs[start..end].chunk_by(|_, next| !next.starts_name()) {
            if passed >= fetched {
                fetched = end.min(passed + NAMES_FETCHED);
                fetch(self.blocks, self.runs[passed..fetched].iter().map(|run| run.place));
            }
            passed += same.len();
            let first = self.run(same[0]);
            let (place, run) = if same.len() == 1 && is_tidy(first) {
                (same[0].place, first)
            } else {
                let node = self.join(same, &mut names.anomalies);
                let (mut place, run) = names
                    .joined
                    .push_run(node.name(), records_of(&node))
                    .ok_or_else(|| ZoneError::NameTooLarge(node.name().to_buf()))?;
                place.block += self.blocks.len() as u32;
                (place, run)
            };
            names.anomalies.check_name(run, before.is_none());
            let is_doubled = self.doubled.as_ref().is_some_and(|it| run.owner.is_within(it.name()));
            names.anomalies.note(is_doubled, AnomalyKind::RepeatedOrigin, run.owner);
            if run.data_of(Type::SOA).nth(1).is_some() {
                return Err(ZoneError::SeveralSoas(run.owner.to_buf()));
            }
            names.entries.push(Entry::new(place, run, before));
            before = Some(first.owner);
        }
        names.joined = names.joined.finish();
        Ok(names)
    }

    /// Drops duplicates, and gives each RRset its lowest TTL (RFC 2181 §5).
    fn join(&self, runs: &[Keyed], anomalies: &mut Anomalies) -> Node {
        let runs = runs.iter().map(|&keyed| self.run(keyed));
        let mut all =
            Vec::from_iter(runs.flat_map(|run| run.records().map(move |it| (it, run.owner))));
        all.sort_by_key(|(record, _)| record.kind());
        let mut node = Node::new(all[0].1.to_buf());
        for same in all.chunk_by(|a, b| a.0.kind() == b.0.kind()) {
            let ttl = same.iter().map(|it| it.0.ttl).min().unwrap_or_default();
            let is_uneven = same.iter().any(|it| it.0.ttl != ttl);
            anomalies.note(is_uneven, AnomalyKind::SeveralTtls, node.name());
            node.put(RrSet::new(same[0].0.rtype, ttl, same.iter().map(|it| it.0.data)));
        }
        node
    }

    fn run(&self, keyed: Keyed) -> Run<'_> {
        run_at(self.blocks, keyed.place)
    }
}

/// Whether a sorted run has no duplicates, and one TTL in each RRset.
fn is_tidy(run: Run<'_>) -> bool {
    let is_same = |a: &[u8], b: &[u8]| a.eq_ignore_ascii_case(b);
    run.records()
        .is_sorted_by(|a, b| a.kind() != b.kind() || a.ttl == b.ttl && !is_same(a.data, b.data))
}
