//! One block of C-DNS, whose items become messages again.

use std::ops::Range;

use dnsgauge_profile::Timestamp;
use dnsgauge_wire::{MessageWriter, Name, Section, Type};

use super::cbor::Value;
use super::fields::{Item, Signature, Version};
use crate::logged::{LoggedMessage, socket_address};
use crate::payload::Metadata;

/// The tables (RFC 8618 §7.3.2.3).
const ADDRESSES: usize = 0;
const CLASS_TYPES: usize = 1;
const NAMES: usize = 2;
const SIGNATURES: usize = 3;
const QUESTION_LISTS: usize = 4;
const QUESTIONS: usize = 5;
const RECORD_LISTS: usize = 6;
const RECORDS: usize = 7;

/// In all tables and items of a block.
const MAX_ENTRIES: usize = 4_000_000;

/// A longer map can only be padded with unknown keys, which would be skipped again at each use.
const MAX_MAP_BYTES: usize = 512;

/// How many earlier names a compression pointer may refer to.
const MAX_POINTER_TARGETS: usize = 512;

const DNSSEC_OK: i64 = 1 << 7;

/// The storage parameters that a block refers to (RFC 8618 §7.3.1.1.1).
pub struct Storage {
    pub ticks_per_second: i64,
    pub has_all_records: bool,
}

#[derive(Default)]
pub struct Block {
    bytes: Vec<u8>,
    version: Version,
    has_all_records: bool,
    tables: [Vec<Range<u32>>; 8],
    /// The remaining messages, latest first. Each has its time, its item, and whether it is a response.
    messages: Vec<(Timestamp, Range<u32>, bool)>,
}

/// Counts the messages that were not stored in full.
#[derive(Default)]
pub struct Anomalies {
    pub unusable: u64,
    pub without_size: u64,
}

impl Block {
    pub fn new(
        bytes: Vec<u8>,
        version: Version,
        storages: &[Storage],
    ) -> Result<Self, &'static str> {
        let [preamble, _, tables, items] = Value(&bytes).fields();
        if !preamble.is_there() {
            return Err("a block has no preamble");
        }
        let [start, parameters] = match (version, preamble.fields()) {
            (Version::Draft, [_, start]) => [start, Value::default()],
            (Version::Rfc, fields) => fields,
        };
        let storage =
            usize::try_from(parameters.int().unwrap_or(0)).ok().and_then(|at| storages.get(at));
        let storage = storage.ok_or("a block names parameters that the file lacks")?;
        let [second, ticks] =
            [0, 1].map(|at| start.elements().nth(at).and_then(Value::int).unwrap_or(0));
        let time = |later: i128| {
            let micros = (i128::from(ticks) + later) * 1_000_000
                / i128::from(storage.ticks_per_second)
                + i128::from(second) * 1_000_000;
            Timestamp::new(0, micros.clamp(0, u64::MAX.into()) as u64)
        };
        let mut room = MAX_ENTRIES;
        let mut ranges = |list: Value<'_>| {
            let range = |it: Value<'_>| {
                let start = (it.0.as_ptr().addr() - bytes.as_ptr().addr()) as u32;
                start..start + it.0.len() as u32
            };
            let ranges = Vec::from_iter(list.elements().take(room).map(range));
            room -= ranges.len();
            ranges
        };
        let mut block = Self {
            version,
            has_all_records: storage.has_all_records,
            tables: tables.fields().map(&mut ranges),
            ..Self::default()
        };
        let items = ranges(items);
        if room == 0 {
            return Err("a block has more than the limit of 4,000,000 entries");
        }
        block.bytes = bytes;
        for range in items {
            let item = version.item(block.at(&range));
            let has = block
                .signature(&item)
                .and_then(|it| it.has)
                .unwrap_or([item.sizes[0].is_some(), true]);
            let asked = i128::from(item.time.unwrap_or(0));
            // A capture may show a response before its query, which must still find it.
            let answered = asked + i128::from(item.delay.filter(|_| has[0]).unwrap_or(0).max(0));
            block.messages.extend(has[0].then(|| (time(asked), range.clone(), false)));
            block.messages.extend(has[1].then(|| (time(answered), range, true)));
        }
        block.messages.sort_by_key(|it| it.0);
        block.messages.reverse();
        Ok(block)
    }

    /// Takes out the earliest remaining message.
    pub fn pop(&mut self, anomalies: &mut Anomalies) -> Option<LoggedMessage> {
        loop {
            let (time, range, is_response) = self.messages.pop()?;
            match self.message(time, &range, is_response, anomalies) {
                None => anomalies.unusable += 1,
                message => return message,
            }
        }
    }

    fn at(&self, range: &Range<u32>) -> Value<'_> {
        Value(&self.bytes[range.start as usize..range.end as usize])
    }

    /// Returns an entry of a table. The draft numbers entries from 1, and the RFC from 0.
    fn entry(&self, table: usize, index: Value<'_>) -> Option<Value<'_>> {
        let index = usize::try_from(index.int()?)
            .ok()?
            .checked_sub((self.version == Version::Draft).into())?;
        let is_map = [CLASS_TYPES, SIGNATURES, QUESTIONS, RECORDS].contains(&table);
        Some(self.at(self.tables[table].get(index)?))
            .filter(|it| !is_map || it.0.len() <= MAX_MAP_BYTES)
    }

    fn signature(&self, item: &Item<'_>) -> Option<Signature<'_>> {
        self.version.signature(self.entry(SIGNATURES, item.signature)?)
    }

    /// Names and record data share one table.
    fn name_or_data(&self, index: Value<'_>) -> Option<&[u8]> {
        self.entry(NAMES, index)?.bytes()
    }

    fn name(&self, index: Value<'_>) -> Option<Name<'_>> {
        Some(Name::split(self.name_or_data(index)?)?.0)
    }

    fn type_and_class(&self, index: Value<'_>) -> Option<(Type, u16)> {
        let [rtype, class] = self.entry(CLASS_TYPES, index)?.fields();
        Some((Type(rtype.int()? as u16), class.int()? as u16))
    }

    fn message(
        &self,
        time: Timestamp,
        range: &Range<u32>,
        is_response: bool,
        anomalies: &mut Anomalies,
    ) -> Option<LoggedMessage> {
        let (item, side) = (self.version.item(self.at(range)), usize::from(is_response));
        let signature = self.signature(&item)?;
        // The bits from CD to AA are in the order of the header.
        let bits = signature.dns_flags >> (8 * side) & 0x7f;
        let flags = i64::from(is_response) << 15
            | (signature.opcode & 15) << 11
            | bits << 4
            | signature.rcodes[side] & 15;
        // If no ID was stored, the item's offset pairs the query with its response.
        let id = item.id.unwrap_or(range.start.into()) as u16;
        let mut data = Vec::with_capacity(512);
        let mut writer = MessageWriter::new(&mut data, id, flags as u16, None)
            .with_max_targets(MAX_POINTER_TARGETS);
        if signature.has_question[side]
            && let Some((rtype, class)) = self.type_and_class(signature.class_type)
        {
            let (name, _) = Name::split(self.name_or_data(item.name).unwrap_or(&[0]))?;
            writer.question(name, rtype, class);
        }
        self.questions(item.sections[side], &mut writer)?;
        let size = item.sizes[side].and_then(|it| u16::try_from(it).ok()).map(usize::from);
        if size.is_some_and(|size| size < writer.size()) {
            return None;
        }
        let mut lacks_records = false;
        if is_response {
            let is_whole =
                self.records(item.sections[side], &mut writer).is_some() && self.has_all_records;
            lacks_records = !is_whole && size.is_none_or(|size| size > writer.size());
            anomalies.without_size += u64::from(size.is_none());
        } else if let Some(size) = signature.udp_size {
            check_room(&writer, &[])?;
            writer.opt(size as u16, ((signature.dns_flags & DNSSEC_OK) << 8) as u32, &[]);
        }
        // If a complete message was longer, it had padding or used less compression.
        let length = size.unwrap_or(writer.size());
        if lacks_records {
            writer.count_record(Section::Additional);
        } else {
            data.resize(data.len().max(length), 0);
        }
        let end = |index, port: Option<i64>| {
            let bytes = self.entry(ADDRESSES, index).and_then(Value::bytes);
            socket_address(bytes.unwrap_or_default(), signature.is_ipv6, port.unwrap_or(0) as u16)
        };
        Some(LoggedMessage {
            time,
            client: end(item.client, item.port),
            server: end(signature.server, signature.port),
            sender: 0,
            has_identity: false,
            role: signature.role,
            over_stream: matches!(signature.transport, 1 | 2 | 4),
            metadata: Metadata {
                is_logged: true,
                proxied_client: None,
                connection: 0,
                file: 0,
                is_encrypted: signature.transport > 1,
                lacks_records,
                lacks_edns: !is_response && signature.may_have_edns && signature.udp_size.is_none(),
            },
            data,
            length,
            query: None,
            starts_file: false,
        })
    }

    /// Writes the questions after the first.
    fn questions<'a>(&'a self, lists: Value<'_>, writer: &mut MessageWriter<'a>) -> Option<()> {
        let [questions] = lists.fields();
        for index in self
            .entry(QUESTION_LISTS, questions)
            .unwrap_or_default()
            .elements()
            .take(u8::MAX.into())
        {
            let [name, kind] = self.entry(QUESTIONS, index)?.fields();
            let (rtype, class) = self.type_and_class(kind)?;
            writer.question(self.name(name)?, rtype, class);
        }
        Some(())
    }

    /// Writes the records. Returns `None` at the first one that was not stored whole.
    fn records<'a>(&'a self, lists: Value<'_>, writer: &mut MessageWriter<'a>) -> Option<()> {
        let [_, sections @ ..] = lists.is_there().then(|| lists.fields::<4>())?;
        let order = [Section::Answer, Section::Authority, Section::Additional];
        for (section, list) in order.into_iter().zip(sections).filter(|it| it.1.is_there()) {
            for index in self.entry(RECORD_LISTS, list)?.elements() {
                let [name, kind, ttl, data] = self.entry(RECORDS, index)?.fields();
                let ((rtype, class), data) = (self.type_and_class(kind)?, self.name_or_data(data)?);
                check_room(writer, data)?;
                writer.record(
                    section,
                    self.name(name)?,
                    rtype,
                    class,
                    ttl.int().unwrap_or(0) as u32,
                    data,
                );
            }
        }
        Some(())
    }
}

/// Returns `None` if a record with this data would make the message larger than any can be.
fn check_room(writer: &MessageWriter<'_>, data: &[u8]) -> Option<()> {
    (writer.size() + data.len() <= u16::MAX.into()).then_some(())
}
