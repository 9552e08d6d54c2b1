//! Writing a message, with name compression (RFC 1035 §4.1).

use crate::header::{CLASS_IN, HEADER_BYTES, Section};
use crate::name::Name;
use crate::rdata::{Field, fields};
use crate::record::RrSet;
use crate::types::Type;

/// A compression pointer has 14 bits.
const MAX_POINTER: usize = 0x3fff;

/// Each name is looked for among the earlier ones, so without a limit a large message would take
/// quadratic time.
const USUAL_MAX_TARGETS: usize = 256;

/// Writes one message into a buffer. The caller adds the sections in their order.
pub struct MessageWriter<'a> {
    buffer: &'a mut Vec<u8>,
    /// The names that a pointer can refer to, each with its offset.
    targets: Vec<(Name<'a>, u16)>,
    max_targets: usize,
}

/// An earlier state of a message, to which the writer can return.
#[derive(Clone, Copy)]
pub struct Mark {
    length: usize,
    header: [u8; HEADER_BYTES],
}

impl<'a> MessageWriter<'a> {
    /// Clears the buffer and starts a message, with a question of class IN if one is given.
    pub fn new(
        buffer: &'a mut Vec<u8>,
        id: u16,
        flags: u16,
        question: Option<(Name<'a>, Type)>,
    ) -> Self {
        buffer.clear();
        buffer.extend([id, flags, 0, 0, 0, 0].map(u16::to_be_bytes).as_flattened());
        let targets = Vec::with_capacity(16);
        let mut writer = Self { buffer, targets, max_targets: USUAL_MAX_TARGETS };
        if let Some((name, rtype)) = question {
            writer.question(name, rtype, CLASS_IN);
        }
        writer
    }

    /// Changes how many names later names can point at, which is 256 unless this is called.
    pub fn with_max_targets(self, max_targets: usize) -> Self {
        Self { max_targets, ..self }
    }

    /// The size of the message so far.
    pub fn size(&self) -> usize {
        self.buffer.len()
    }

    /// Replaces the flags in the header.
    pub fn set_flags(&mut self, flags: u16) {
        self.buffer[2..4].copy_from_slice(&flags.to_be_bytes());
    }

    /// Appends a question.
    pub fn question(&mut self, name: Name<'a>, rtype: Type, class: u16) {
        self.increment_count(4);
        self.name(name);
        self.buffer.extend([rtype.0, class].map(u16::to_be_bytes).as_flattened());
    }

    /// Appends the records of an RRset.
    pub fn set(&mut self, section: Section, owner: Name<'a>, set: &'a RrSet, ttl: u32) {
        for data in set.records() {
            self.record(section, owner, set.rtype, CLASS_IN, ttl, data);
        }
    }

    /// Appends one record. Data that does not have the form of its type is copied as it is.
    pub fn record(
        &mut self,
        section: Section,
        owner: Name<'a>,
        rtype: Type,
        class: u16,
        ttl: u32,
        data: &'a [u8],
    ) {
        let start = self.start_record(section, owner, rtype, class, ttl);
        let mut rest = data;
        if rtype.fields().contains(&Field::CompressedName) {
            for (field, bytes) in fields(rtype, data) {
                match Name::split(bytes).filter(|_| field == Field::CompressedName) {
                    Some((name, _)) => self.name(name),
                    None => self.buffer.extend_from_slice(bytes),
                }
                rest = &rest[bytes.len()..];
            }
        }
        self.end_record(start, rest);
    }

    /// Appends the OPT record, whose class and TTL fields have other uses (RFC 6891 §6.1.2).
    pub fn opt(&mut self, buffer_size: u16, ttl_field: u32, options: &[u8]) {
        let start =
            self.start_record(Section::Additional, Name::ROOT, Type::OPT, buffer_size, ttl_field);
        self.end_record(start, options);
    }

    /// Counts a record in the header without writing it.
    pub fn count_record(&mut self, section: Section) {
        self.increment_count(6 + 2 * section as usize);
    }

    /// Notes the present state of the message.
    pub fn mark(&self) -> Mark {
        let header = self.buffer.first_chunk().copied().unwrap_or_default();
        Mark { length: self.buffer.len(), header }
    }

    /// Removes everything that was written since a mark.
    pub fn rewind(&mut self, Mark { length, header }: Mark) {
        self.buffer.truncate(length);
        self.buffer[..HEADER_BYTES].copy_from_slice(&header);
        self.targets.retain(|&(_, offset)| usize::from(offset) < length);
    }

    fn increment_count(&mut self, offset: usize) {
        let field = &mut self.buffer[offset..][..2];
        let count = u16::from_be_bytes([field[0], field[1]]).saturating_add(1);
        field.copy_from_slice(&count.to_be_bytes());
    }

    /// Writes all that precedes the data of a record, and returns the offset of the data.
    fn start_record(
        &mut self,
        section: Section,
        owner: Name<'a>,
        rtype: Type,
        class: u16,
        ttl: u32,
    ) -> usize {
        self.count_record(section);
        self.name(owner);
        self.buffer.extend([rtype.0, class].map(u16::to_be_bytes).as_flattened());
        self.buffer.extend(ttl.to_be_bytes());
        self.buffer.extend([0; 2]);
        self.buffer.len()
    }

    /// Writes the rest of the data, and fills in its length.
    fn end_record(&mut self, start: usize, rest: &[u8]) {
        self.buffer.extend_from_slice(rest);
        let length = (self.buffer.len() - start) as u16;
        self.buffer[start - 2..start].copy_from_slice(&length.to_be_bytes());
    }

    fn name(&mut self, name: Name<'a>) {
        for suffix in name.ancestors().filter(|suffix| *suffix != Name::ROOT) {
            if let Some((_, offset)) = self.targets.iter().find(|(target, _)| *target == suffix) {
                return self.buffer.extend((0xc000 | offset).to_be_bytes());
            } else if self.buffer.len() <= MAX_POINTER && self.targets.len() < self.max_targets {
                self.targets.push((suffix, self.buffer.len() as u16));
            }
            self.buffer.extend_from_slice(&suffix.wire()[..=suffix.first_label().len()]);
        }
        self.buffer.push(0);
    }
}
