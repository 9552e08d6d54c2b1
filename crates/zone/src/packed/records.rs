//! Records in large blocks of bytes, with no allocation of their own.
//!
//! A block is a series of runs. A run holds consecutive records of one owner: the length of the
//! owner, the owner, the length of the records, and each record's type, TTL, RDLENGTH and RDATA.

use dnsgauge_wire::rdata::canonical;
use dnsgauge_wire::{Name, Record, Type};

/// A block is closed once it is this large. Each is one task for the cores.
const BLOCK_BYTES: usize = 256 << 10;

const RECORD_HEAD_BYTES: usize = 8;

/// Records in the order in which they were added.
#[derive(Default)]
pub struct Records {
    closed: Vec<Box<[u8]>>,
    open: Vec<u8>,
    /// Where the last run of the open block starts.
    last_run: usize,
}

/// Where a run starts. Earlier runs have lower places.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub(super) struct Place {
    pub block: u32,
    pub offset: u32,
}

/// Consecutive records of one owner.
#[derive(Clone, Copy)]
pub(crate) struct Run<'a> {
    pub owner: Name<'a>,
    bytes: &'a [u8],
}

/// One record of a run.
#[derive(Clone, Copy)]
pub(crate) struct PackedRecord<'a> {
    pub rtype: Type,
    pub ttl: u32,
    pub data: &'a [u8],
}

impl Records {
    /// No records yet, and room for a block of them.
    pub(crate) fn with_room() -> Self {
        Self { open: Vec::with_capacity(BLOCK_BYTES), ..Self::default() }
    }

    /// Adds a record, whose data has at most 65,535 bytes.
    pub(crate) fn push(&mut self, owner: Name<'_>, record: PackedRecord<'_>) {
        let last = (!self.open.is_empty()).then(|| Run::at(&self.open, self.last_run));
        if self.open.len() >= BLOCK_BYTES || last.is_none_or(|it| it.owner.wire() != owner.wire()) {
            self.start_run(owner);
        }
        record.write(&mut self.open);
        self.end_run();
    }

    /// Adds records as one run. Returns `None` if they take over 4 GiB.
    pub(super) fn push_run<'a>(
        &mut self,
        owner: Name<'_>,
        records: impl Iterator<Item = PackedRecord<'a>>,
    ) -> Option<(Place, Run<'_>)> {
        self.start_run(owner);
        records.for_each(|record| record.write(&mut self.open));
        self.end_run()?;
        let place = Place { block: self.closed.len() as u32, offset: self.last_run as u32 };
        Some((place, Run::at(&self.open, self.last_run)))
    }

    /// Adds the records that follow these.
    pub(crate) fn append(&mut self, later: Self) {
        self.close_block();
        self.closed.extend(later.into_blocks());
    }

    /// Moves the open block to an allocation of just its size.
    pub(crate) fn close_block(&mut self) {
        if !self.open.is_empty() {
            self.closed.push(self.open.as_slice().into());
            self.open.clear();
        }
    }

    /// Like [`close_block`](Self::close_block), when nothing more will be added.
    pub(crate) fn finish(self) -> Self {
        Self { closed: self.into_blocks(), ..Self::default() }
    }

    pub(super) fn into_blocks(mut self) -> Vec<Box<[u8]>> {
        self.close_block();
        self.closed
    }

    /// Each record by itself.
    pub fn unpack(self) -> Vec<Record> {
        let mut all = Vec::new();
        for block in self.into_blocks() {
            for (_, run) in runs(&block) {
                all.extend(run.records().map(|PackedRecord { rtype, ttl, data }| Record {
                    owner: run.owner.to_buf(),
                    rtype,
                    ttl,
                    data: data.into(),
                }));
            }
        }
        all
    }

    fn start_run(&mut self, owner: Name<'_>) {
        if self.open.len() >= BLOCK_BYTES {
            self.close_block();
        }
        self.last_run = self.open.len();
        self.open.push(owner.wire().len() as u8);
        self.open.extend_from_slice(owner.wire());
        self.open.extend_from_slice(&[0; 4]);
    }

    /// Fills in the length of the last run's records.
    fn end_run(&mut self) -> Option<()> {
        let start = self.last_run + 1 + usize::from(self.open[self.last_run]) + 4;
        let length = u32::try_from(self.open.len() - start).ok()?;
        self.open[start - 4..start].copy_from_slice(&length.to_ne_bytes());
        Some(())
    }
}

impl FromIterator<Record> for Records {
    fn from_iter<T: IntoIterator<Item = Record>>(records: T) -> Self {
        let mut packed = Self::default();
        for Record { owner, rtype, ttl, data } in records {
            packed.push(owner.name(), PackedRecord { rtype, ttl, data: &data });
        }
        packed
    }
}

/// The runs of a block, each with its offset.
pub(super) fn runs(block: &[u8]) -> impl Iterator<Item = (usize, Run<'_>)> {
    let mut next = 0;
    std::iter::from_fn(move || {
        let (offset, run) = (next, (next < block.len()).then(|| Run::at(block, next))?);
        next += run.size();
        Some((offset, run))
    })
}

/// Puts the records of each run in canonical order. Most names have a single run, which can then
/// stay where it is.
pub(super) fn sort_within_runs(block: &mut [u8]) {
    let (mut offset, mut sorted) = (0, Vec::new());
    while offset < block.len() {
        let run = Run::at(block, offset);
        offset += run.size();
        if !run.records().is_sorted_by(|a, b| a.order(*b).is_le()) {
            let mut records = Vec::from_iter(run.records());
            records.sort_by(|a, b| a.order(*b));
            sorted.clear();
            records.iter().for_each(|record| record.write(&mut sorted));
            block[offset - sorted.len()..offset].copy_from_slice(&sorted);
        }
    }
}

impl<'a> Run<'a> {
    pub(super) fn at(block: &'a [u8], offset: usize) -> Self {
        let (owner, rest) = block[offset + 1..].split_at(block[offset].into());
        let length = u32::from_ne_bytes([rest[0], rest[1], rest[2], rest[3]]) as usize;
        Self { owner: Name::from_checked_wire(owner), bytes: &rest[4..4 + length] }
    }

    /// A run without records.
    pub(super) fn empty(owner: Name<'a>) -> Self {
        Self { owner, bytes: &[] }
    }

    pub fn records(self) -> impl Iterator<Item = PackedRecord<'a>> + Clone {
        let mut rest = self.bytes;
        std::iter::from_fn(move || PackedRecord::split_off(&mut rest))
    }

    /// Cuts a sorted run into its RRsets, and gives the first record of each too.
    pub fn sets(self) -> impl Iterator<Item = (PackedRecord<'a>, Self)> + Clone {
        let mut rest = self.bytes;
        std::iter::from_fn(move || {
            let (start, first) = (rest, PackedRecord::split_off(&mut rest)?);
            let mut ahead = rest;
            while PackedRecord::split_off(&mut ahead).is_some_and(|it| it.kind() == first.kind()) {
                rest = ahead;
            }
            Some((first, Self { bytes: &start[..start.len() - rest.len()], ..self }))
        })
    }

    /// The data of the records of one type.
    pub fn data_of(self, rtype: Type) -> impl Iterator<Item = &'a [u8]> + Clone {
        self.records().filter(move |record| record.rtype == rtype).map(|record| record.data)
    }

    fn size(self) -> usize {
        1 + self.owner.wire().len() + 4 + self.bytes.len()
    }
}

impl<'a> PackedRecord<'a> {
    /// The type, and for an RRSIG the type that it covers, as in [`Record::kind`].
    pub fn kind(self) -> (Type, Type) {
        match self.data.first_chunk() {
            Some(&covered) if self.rtype == Type::RRSIG => {
                (self.rtype, Type(u16::from_be_bytes(covered)))
            }
            _ => (self.rtype, Type(0)),
        }
    }

    /// The order of RRsets at a name, and of the records in each (RFC 4034 §6.3).
    pub fn order(self, other: Self) -> std::cmp::Ordering {
        let data = |record: Self| canonical(record.rtype, record.data);
        self.kind().cmp(&other.kind()).then_with(|| data(self).cmp(&data(other)))
    }

    fn write(self, out: &mut Vec<u8>) {
        let ([a, b], [c, d, e, f]) = (self.rtype.0.to_ne_bytes(), self.ttl.to_ne_bytes());
        let [g, h] = (self.data.len() as u16).to_ne_bytes();
        out.extend_from_slice(&[a, b, c, d, e, f, g, h]);
        out.extend_from_slice(self.data);
    }

    #[inline]
    fn split_off(bytes: &mut &'a [u8]) -> Option<Self> {
        let (&[a, b, c, d, e, f, g, h], rest) = bytes.split_first_chunk::<RECORD_HEAD_BYTES>()?;
        let data;
        (data, *bytes) = rest.split_at(u16::from_ne_bytes([g, h]).into());
        let (rtype, ttl) = (Type(u16::from_ne_bytes([a, b])), u32::from_ne_bytes([c, d, e, f]));
        Some(Self { rtype, ttl, data })
    }
}
