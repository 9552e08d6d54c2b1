//! The pcapng format (draft-ietf-opsawg-pcapng).

use dnsgauge_profile::Timestamp;
use pcap_parser::{Block, OptionCode, parse_block_be, parse_block_le};

use super::buffer::Buffer;
use super::reader::{PacketReader, PacketRecord, Stop, fill_header};

const SECTION: u32 = 0x0a0d_0d0a;
const INTERFACE: u32 = 1;
const OBSOLETE_PACKET: u32 = 2;
const SIMPLE_PACKET: u32 = 3;
const ENHANCED_PACKET: u32 = 6;

/// Every block has its type and its length at the start, and its length again at the end.
const FRAME: usize = 12;
const MAX_BLOCK: usize = 16 << 20;
const MAX_INTERFACES: usize = 65_536;

struct Interface {
    link_type: u32,
    snap_length: usize,
    ticks_per_second: u64,
    offset_seconds: i64,
}

#[derive(Default)]
pub struct Pcapng {
    big_endian: bool,
    interfaces: Vec<Interface>,
    /// Simple packet blocks have no time, and take that of the packet before them.
    time: Timestamp,
}

impl PacketReader for Pcapng {
    fn next(&mut self, buffer: &mut Buffer) -> Result<PacketRecord, Stop> {
        let mut starts_file = false;
        loop {
            fill_header(buffer, FRAME)?;
            let kind = self.word(buffer.unread(), 0);
            if kind == SECTION {
                starts_file = true;
                self.interfaces.clear();
                self.big_endian = match buffer.unread()[8..12] {
                    [0x1a, 0x2b, 0x3c, 0x4d] => true,
                    [0x4d, 0x3c, 0x2b, 0x1a] => false,
                    _ => return Err(Stop::Damaged("a section has no byte order")),
                };
            }
            let length = self.word(buffer.unread(), 4) as usize;
            if !(FRAME..=MAX_BLOCK).contains(&length) {
                return Err(Stop::Damaged("a block is too short, or over the limit of 16 MiB"));
            } else if !buffer.fill(length)? {
                return Err(Stop::Cut);
            }
            let block = &buffer.unread()[..length];
            if self.word(block, length - 4) as usize != length {
                return Err(Stop::Damaged("the two lengths of a block differ"));
            }
            let record = match kind {
                INTERFACE => self.add_interface(block).map(|()| None),
                ENHANCED_PACKET | OBSOLETE_PACKET => self.timed_packet(kind, block).map(Some),
                SIMPLE_PACKET => self.simple_packet(block).map(Some),
                _ => Some(None),
            };
            let record = record.ok_or(Stop::Damaged("a packet or interface block is invalid"))?;
            let start = buffer.consume(length);
            if let Some(record) = record {
                return Ok(PacketRecord {
                    data: start + record.data.start..start + record.data.end,
                    starts_file,
                    ..record
                });
            }
        }
    }
}

impl Pcapng {
    pub fn is_at(start: &[u8]) -> bool {
        start.starts_with(&SECTION.to_le_bytes())
    }

    fn word(&self, block: &[u8], at: usize) -> u32 {
        let word = block.get(at..).and_then(<[u8]>::first_chunk).copied().unwrap_or_default();
        if self.big_endian { u32::from_be_bytes(word) } else { u32::from_le_bytes(word) }
    }

    fn add_interface(&mut self, block: &[u8]) -> Option<()> {
        let parsed = if self.big_endian { parse_block_be(block) } else { parse_block_le(block) };
        let Block::InterfaceDescription(description) = parsed.ok()?.1 else { return None };
        // The library reads this option as little-endian in every file.
        let offset =
            description.options.iter().find(|option| option.code == OptionCode::IfTsoffset);
        let offset =
            offset.and_then(|option| option.value.first_chunk().copied()).unwrap_or_default();
        let base: u64 = if description.if_tsresol & 0x80 == 0 { 10 } else { 2 };
        self.interfaces.push(Interface {
            link_type: description.linktype.0 as u32,
            snap_length: description.snaplen as usize,
            ticks_per_second: base.checked_pow((description.if_tsresol & 0x7f).into())?,
            offset_seconds: match self.big_endian {
                true => i64::from_be_bytes(offset),
                false => i64::from_le_bytes(offset),
            },
        });
        (self.interfaces.len() <= MAX_INTERFACES).then_some(())
    }

    /// Packet blocks are read in place, as the library allocates for their options.
    fn timed_packet(&mut self, kind: u32, block: &[u8]) -> Option<PacketRecord> {
        let id = match (kind, self.big_endian) {
            (OBSOLETE_PACKET, true) => self.word(block, 8) >> 16,
            (OBSOLETE_PACKET, false) => self.word(block, 8) & 0xffff,
            _ => self.word(block, 8),
        };
        let interface = self.interfaces.get(id as usize)?;
        let ticks = u64::from(self.word(block, 12)) << 32 | u64::from(self.word(block, 16));
        let per_second = interface.ticks_per_second;
        let micros = ((ticks % per_second) as f64 * 1e6 / per_second as f64) as u64;
        let second = (ticks / per_second).saturating_add_signed(interface.offset_seconds);
        self.time = Timestamp::new(second, micros);
        let data = 28..(self.word(block, 20) as usize).checked_add(28)?;
        let length = self.word(block, 24) as usize;
        let record = PacketRecord {
            time: self.time,
            link_type: interface.link_type,
            data,
            length,
            starts_file: false,
        };
        (record.data.end <= block.len() - 4).then_some(record)
    }

    fn simple_packet(&self, block: &[u8]) -> Option<PacketRecord> {
        let interface = self.interfaces.first()?;
        let length = self.word(block, 8) as usize;
        let snap = if interface.snap_length == 0 { usize::MAX } else { interface.snap_length };
        let captured = length.min(snap).min(block.len().checked_sub(FRAME + 4)?);
        Some(PacketRecord {
            time: self.time,
            link_type: interface.link_type,
            data: 12..12 + captured,
            length,
            starts_file: false,
        })
    }
}
