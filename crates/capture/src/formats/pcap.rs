//! The pcap format (draft-ietf-opsawg-pcap).

use dnsgauge_profile::Timestamp;
use pcap_parser::parse_pcap_header;

use super::buffer::Buffer;
use super::reader::{PacketRecord, Stop, fill_header};
use crate::error::ReadErrorKind;
use crate::layers::Layer;

const FILE_HEADER: usize = 24;
const RECORD_HEADER: usize = 16;

/// Four times the snap length of tcpdump, which leaves room for segmentation offload.
const MAX_PACKET: usize = 1 << 20;

pub struct Pcap {
    big_endian: bool,
    nanoseconds: bool,
    /// Some old Linux distributions wrote eight more bytes before each packet.
    extra: usize,
    link_type: u32,
}

impl Pcap {
    #[inline]
    pub fn is_at(start: &[u8]) -> bool {
        matches!(
            start,
            [0xd4, 0xc3, 0xb2, 0xa1, ..]
                | [0x4d, 0x3c, 0xb2, 0xa1, ..]
                | [0x34, 0xcd, 0xb2, 0xa1, ..]
                | [0xa1, 0xb2, 0xc3, 0xd4, ..]
                | [0xa1, 0xb2, 0x3c, 0x4d, ..]
        )
    }

    pub fn open(buffer: &mut Buffer) -> Result<Self, ReadErrorKind> {
        let (_, header) =
            parse_pcap_header(buffer.unread()).map_err(|_| ReadErrorKind::BadFileHeader)?;
        // The upper bits describe the frame check sequence.
        let link_type = header.network.0 as u32 & 0xffff;
        if Layer::of_link_type(link_type).is_none() {
            return Err(ReadErrorKind::UnknownLinkType(link_type));
        }
        buffer.consume(FILE_HEADER);
        Ok(Self {
            big_endian: matches!(header.magic_number, 0xd4c3_b2a1 | 0x4d3c_b2a1),
            nanoseconds: matches!(header.magic_number, 0xa1b2_3c4d | 0x4d3c_b2a1),
            extra: if header.magic_number == 0xa1b2_cd34 { 8 } else { 0 },
            link_type,
        })
    }

    #[inline(always)]
    pub fn next(&mut self, buffer: &mut Buffer) -> Result<PacketRecord, Stop> {
        let mut starts_file = false;
        loop {
            fill_header(buffer, RECORD_HEADER)?;
            let bytes = buffer.unread();
            // Files that were joined by `cat` repeat the header. No record can look like one.
            if matches!(&bytes[4..8], b"\x02\0\x04\0" | b"\0\x02\0\x04") && Self::is_at(bytes) {
                fill_header(buffer, FILE_HEADER)?;
                *self =
                    Self::open(buffer).map_err(|_| Stop::Damaged("a joined file is unusable"))?;
                starts_file = true;
                continue;
            }
            let Some(words) = bytes.as_chunks::<4>().0.first_chunk::<4>() else {
                return Err(Stop::Cut);
            };
            let mut words = words.map(u32::from_le_bytes);
            if self.big_endian {
                words = words.map(u32::swap_bytes);
            }
            let [second, ticks, captured, length] = words;
            let captured = captured as usize;
            if captured > MAX_PACKET {
                return Err(Stop::Damaged("a packet claims more than the limit of 1 MiB"));
            } else if words == [0; 4] {
                // A crash can leave zeros at the end of a file.
                return Err(Stop::Damaged("there are only zeros in place of a packet"));
            }
            let header = RECORD_HEADER + self.extra;
            if !buffer.fill(header + captured)? {
                return Err(Stop::Cut);
            }
            let start = buffer.consume(header + captured) + header;
            let micros = if self.nanoseconds { ticks / 1000 } else { ticks };
            return Ok(PacketRecord {
                time: Timestamp::new(second.into(), micros.into()),
                link_type: self.link_type,
                data: start..start + captured,
                length: length as usize,
                starts_file,
            });
        }
    }
}
