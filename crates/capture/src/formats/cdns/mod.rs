//! C-DNS (RFC 8618), and format 0.5 of its drafts.

mod block;
mod cbor;
mod fields;

use dnsgauge_wire::Type as RecordType;
use minicbor::data::Type;

use self::block::{Anomalies, Block, Storage};
use self::cbor::{Value, take};
use self::fields::Version;
use super::buffer::Buffer;
use super::reader::{MessageReader, Stop, fill_header};
use crate::error::ReadErrorKind;
use crate::logged::LoggedMessage;
use crate::warning::FileFault;

/// The name of the format, as a CBOR string.
const MAGIC: &[u8] = b"\x65C-DNS";
const BREAK: u8 = 0xff;

const MAX_STORAGES: usize = 256;

/// The hints for the three sections of a response, and for the data of records (§7.3.1.1.1.1).
const RESPONSE_SECTIONS: i64 = 7 << 15;
const RECORD_DATA: i64 = 2;
const DRAFT_SECTIONS: i64 = 7 << 1;

/// A file that leaves one of these types out hides a part of DNSSEC.
const NEEDED_TYPES: [RecordType; 5] =
    [RecordType::DS, RecordType::RRSIG, RecordType::NSEC, RecordType::DNSKEY, RecordType::NSEC3];

#[derive(Default)]
pub struct Cdns {
    version: Version,
    storages: Vec<Storage>,
    /// `None` if the list of blocks has an indefinite length.
    blocks_left: Option<u64>,
    block: Block,
    has_given_message: bool,
    anomalies: Anomalies,
}

fn has_all(bits: Value<'_>, wanted: i64) -> bool {
    bits.int().is_none_or(|bits| bits & wanted == wanted)
}

/// Counts the needed types in a list. Returns `None` for an empty list.
fn needed_in(list: Value<'_>) -> Option<usize> {
    let has = |rtype: &&RecordType| list.elements().any(|it| it.int() == Some(rtype.0.into()));
    list.elements().next().map(|_| NEEDED_TYPES.iter().filter(has).count())
}

impl Cdns {
    pub fn is_at(start: &[u8]) -> bool {
        matches!(start, [0x83 | 0x9f, rest @ ..] if rest.starts_with(MAGIC))
    }

    pub fn open(buffer: &mut Buffer) -> Result<Self, ReadErrorKind> {
        buffer.consume(1 + MAGIC.len());
        let (_, preamble) =
            take(buffer, |it| it.skip()).map_err(|_| ReadErrorKind::BadFileHeader)?;
        let (blocks_left, _) =
            take(buffer, |it| it.array()).map_err(|_| ReadErrorKind::BadFileHeader)?;
        let [major, minor, _, parameters] = Value(&preamble).fields();
        let lacks_none =
            |types: Value<'_>| needed_in(types).is_none_or(|count| count == NEEDED_TYPES.len());
        let (version, storages) = match (major.int(), minor.int()) {
            (Some(1), _) => {
                let storage = |parameters: Value<'_>| {
                    let [ticks, _, hints, _, types] = parameters.fields::<1>()[0].fields();
                    let [items, _, records] = hints.fields();
                    let has_all_records = has_all(items, RESPONSE_SECTIONS)
                        && has_all(records, RECORD_DATA)
                        && lacks_none(types);
                    Some(Storage {
                        ticks_per_second: ticks.int().filter(|&it| it > 0)?,
                        has_all_records,
                    })
                };
                let all = parameters.elements().take(MAX_STORAGES).map(storage);
                (Version::Rfc, all.collect::<Option<_>>().ok_or(ReadErrorKind::BadFileHeader)?)
            }
            (Some(0), Some(5)) => {
                let [.., sections, accepted, ignored] = parameters.fields::<11>();
                let has_all_records = has_all(sections, DRAFT_SECTIONS)
                    && lacks_none(accepted)
                    && needed_in(ignored) < Some(1);
                (Version::Draft, vec![Storage { ticks_per_second: 1_000_000, has_all_records }])
            }
            (Some(major), minor) => {
                return Err(ReadErrorKind::UnknownCdnsVersion { major, minor: minor.unwrap_or(0) });
            }
            _ => return Err(ReadErrorKind::BadFileHeader),
        };
        Ok(Self { version, storages, blocks_left, ..Self::default() })
    }

    /// Continues with a file that was appended to this one.
    fn next_file(&mut self, buffer: &mut Buffer) -> Result<(), Stop> {
        buffer.fill(3 + MAGIC.len())?;
        // The list of blocks and the file may each end with a break code.
        buffer.consume(buffer.unread().iter().take(2).take_while(|&&it| it == BREAK).count());
        fill_header(buffer, 1)?;
        let next = Self::is_at(buffer.unread()).then(|| Self::open(buffer).ok()).flatten();
        let next = next.ok_or(Stop::Damaged("something else follows its last block"))?;
        *self = Self { anomalies: std::mem::take(&mut self.anomalies), ..next };
        Ok(())
    }
}

impl MessageReader for Cdns {
    fn next(&mut self, buffer: &mut Buffer) -> Result<LoggedMessage, Stop> {
        loop {
            if let Some(message) = self.block.pop(&mut self.anomalies) {
                let starts_file = !std::mem::replace(&mut self.has_given_message, true);
                return Ok(LoggedMessage { starts_file, ..message });
            } else if self.blocks_left == Some(0) {
                self.next_file(buffer)?;
                continue;
            }
            match take(buffer, |it| it.datatype())?.0 {
                Type::Break if self.blocks_left.is_none() => self.blocks_left = Some(0),
                Type::Map | Type::MapIndef => {
                    self.block = Block::default();
                    let (_, bytes) = take(buffer, |it| it.skip())?;
                    self.block =
                        Block::new(bytes, self.version, &self.storages).map_err(Stop::Damaged)?;
                    self.blocks_left = self.blocks_left.map(|left| left - 1);
                }
                _ => return Err(Stop::Damaged("a block is not a CBOR map")),
            }
        }
    }

    fn warning(&self) -> Option<FileFault> {
        let Anomalies { unusable, without_size } = self.anomalies;
        (unusable + without_size > 0)
            .then_some(FileFault::IncompleteItems { unusable, without_size })
    }
}
