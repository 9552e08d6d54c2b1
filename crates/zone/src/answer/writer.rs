//! Writing a message, with name compression (RFC 1035 §4.1).

use super::Section;
use crate::rdata::{Field, fields};
use crate::{Name, RrSet, Type};

const HEADER_BYTES: usize = 12;

/// A pointer has 14 bits.
const MAX_POINTER: usize = 0x3fff;

/// Searching more names would make a large message quadratic.
const MAX_KNOWN: usize = 256;

/// Appends to a buffer that holds one message.
pub struct MessageWriter<'a> {
    buffer: &'a mut Vec<u8>,
    /// Each name that can be pointed at, with its offset.
    known: Vec<(Name<'a>, u16)>,
}

/// A length of a message that it can go back to.
#[derive(Clone, Copy)]
pub struct Mark(usize, [u8; HEADER_BYTES]);

impl<'a> MessageWriter<'a> {
    /// Starts a message in place of what the buffer holds.
    pub fn new(
        buffer: &'a mut Vec<u8>,
        id: u16,
        flags: u16,
        question: Option<(Name<'a>, Type)>,
    ) -> Self {
        buffer.clear();
        buffer.extend(
            [id, flags, question.is_some().into(), 0, 0, 0].map(u16::to_be_bytes).as_flattened(),
        );
        let mut writer = Self { buffer, known: Vec::with_capacity(16) };
        if let Some((name, rtype)) = question {
            writer.name(name);
            writer.buffer.extend([rtype.0, 1].map(u16::to_be_bytes).as_flattened());
        }
        writer
    }

    /// The size so far.
    pub fn size(&self) -> usize {
        self.buffer.len()
    }

    /// Replaces the flags.
    pub fn set_flags(&mut self, flags: u16) {
        self.buffer[2..4].copy_from_slice(&flags.to_be_bytes());
    }

    /// Appends an RRset. Sections must come in order.
    pub fn set(&mut self, section: Section, owner: Name<'a>, set: &'a RrSet, ttl: u32) {
        let is_compressed = set.rtype.fields().contains(&Field::CompressedName);
        for data in set.records() {
            self.start_record(section, owner, [set.rtype.0, 1], ttl);
            let start = self.buffer.len();
            if is_compressed {
                for (field, bytes) in fields(set.rtype, data) {
                    match Name::split(bytes).filter(|_| field == Field::CompressedName) {
                        Some((name, _)) => self.name(name),
                        None => self.buffer.extend_from_slice(bytes),
                    }
                }
            } else {
                self.buffer.extend_from_slice(data);
            }
            self.end_record(start);
        }
    }

    /// Appends OPT, whose class and TTL fields have other uses (RFC 6891 §6.1.2).
    pub fn opt(&mut self, udp_size: u16, ttl_field: u32, options: &[u8]) {
        self.start_record(Section::Additional, Name::ROOT, [Type::OPT.0, udp_size], ttl_field);
        let start = self.buffer.len();
        self.buffer.extend_from_slice(options);
        self.end_record(start);
    }

    /// The present state.
    pub fn mark(&self) -> Mark {
        Mark(self.buffer.len(), self.buffer.first_chunk().copied().unwrap_or_default())
    }

    /// Takes back all that was written since a mark.
    pub fn rewind(&mut self, Mark(length, header): Mark) {
        self.buffer.truncate(length);
        self.buffer[..HEADER_BYTES].copy_from_slice(&header);
        self.known.retain(|known| usize::from(known.1) < length);
    }

    fn start_record(
        &mut self,
        section: Section,
        owner: Name<'a>,
        type_and_class: [u16; 2],
        ttl: u32,
    ) {
        let count = &mut self.buffer[6 + 2 * section as usize..][..2];
        count.copy_from_slice(
            &u16::from_be_bytes([count[0], count[1]]).wrapping_add(1).to_be_bytes(),
        );
        self.name(owner);
        self.buffer.extend(type_and_class.map(u16::to_be_bytes).as_flattened());
        self.buffer.extend(ttl.to_be_bytes());
        self.buffer.extend([0; 2]);
    }

    fn end_record(&mut self, start: usize) {
        let length = (self.buffer.len() - start) as u16;
        self.buffer[start - 2..start].copy_from_slice(&length.to_be_bytes());
    }

    fn name(&mut self, name: Name<'a>) {
        for suffix in name.ancestors().filter(|suffix| *suffix != Name::ROOT) {
            if let Some((_, offset)) = self.known.iter().find(|known| known.0 == suffix) {
                return self.buffer.extend((0xc000 | offset).to_be_bytes());
            } else if self.buffer.len() <= MAX_POINTER && self.known.len() < MAX_KNOWN {
                self.known.push((suffix, self.buffer.len() as u16));
            }
            self.buffer.extend_from_slice(&suffix.wire()[..=suffix.first_label().len()]);
        }
        self.buffer.push(0);
    }
}
