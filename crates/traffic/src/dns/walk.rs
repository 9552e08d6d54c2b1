//! One pass over a message (RFC 1035 §4.1).

use dnsgauge_capture::{Payload, question_hash};
use dnsgauge_profile::{
    Bytes, Content, Damage, DomainName, KeyType, Level, MAX_RRSETS, RrSet, ZoneClass,
};
use dnsgauge_wire::{HEADER_BYTES, Section, Type, flag, key_tag, skip_name};

use super::keys::{Algorithms, exponent_bytes, key_type};
use super::message::Store;
use super::padding::padding;
use super::record::Record;
use super::sections::classify;
use super::style::QueryStyle;
use super::{Batch, BatchName, Edns, Material, Message, Question, Records};

/// The size of an OPT record without options (RFC 6891 §6.1.2).
const OPT_BYTES: Bytes = Bytes(dnsgauge_wire::OPT_BYTES as u32);

/// The fields of an RRSIG before its signer's name (RFC 4034 §3.1).
const RRSIG_FIELDS: usize = 18;

/// Flags, protocol and algorithm (RFC 4034 §2.1).
const DNSKEY_FIELDS: usize = 4;

/// The most owner names of one message that are remembered by their offset.
const KNOWN_NAMES: usize = 16;

/// Whether a message has QR set. None if it is too short to be walked.
#[inline]
pub fn is_response(message: &[u8]) -> Option<bool> {
    let [_, _, high, low, ..] = *message.first_chunk::<HEADER_BYTES>()?;
    Some(u16::from_be_bytes([high, low]) & flag::QR != 0)
}

/// Summarises messages into batches.
#[derive(Default)]
pub struct Walker {
    chosen_zones: Vec<DomainName>,
    known_names: Vec<(usize, BatchName)>,
    /// The RRset and key tag of each secure entry point, and of each RRSIG over a DNSKEY set.
    entry_points: Vec<(usize, u16)>,
    key_signatures: Vec<(usize, u16)>,
    last_signer: Option<BatchName>,
    algorithms: Algorithms,
}

impl Walker {
    /// RRsets of these zones, and of those below them, are marked as chosen.
    pub fn new(chosen_zones: Vec<DomainName>) -> Self {
        Self { chosen_zones, ..Self::default() }
    }

    /// Adds a message to the batch as far as it can be read, and returns what stopped the reading.
    #[inline]
    pub fn walk(&mut self, payload: &Payload<'_>, batch: &mut Batch) -> Option<Damage> {
        let Some(header) = payload.data.first_chunk::<HEADER_BYTES>() else {
            return Some(Damage::ShortMessage);
        };
        let word = |at: usize| u16::from_be_bytes([header[at], header[at + 1]]);
        let Batch { messages, store } = batch;
        let (route, flags) = (payload.route, word(2));
        let ends = [(route.source, route.source_port), (route.destination, route.destination_port)];
        let [client, server] = if flags & flag::QR == 0 { ends } else { [ends[1], ends[0]] };
        let (records, materials) = (store.records.len(), store.materials.len());
        // Built in place: copying it right after its fields were written would stall the processor.
        messages.push(Message {
            time: payload.time,
            client: client.0,
            server: server.0,
            conversation: u64::from(client.1)
                | u64::from(server.1) << 16
                | u64::from(word(0)) << 32
                | u64::from(payload.over_tcp) << 48,
            over_tcp: payload.over_tcp,
            is_encrypted: payload.metadata.is_encrypted,
            connection: payload.metadata.connection,
            file: payload.metadata.file,
            size: Bytes::of(payload.length),
            flags,
            rcode: flags & flag::RCODE,
            question_bytes: Bytes::of(HEADER_BYTES),
            records: records as u32..records as u32,
            ..Message::default()
        });
        let message = messages.last_mut()?;
        let mut at = HEADER_BYTES;
        let counts = [word(4), word(6), word(8), word(10)];
        let whole = self.body(payload, counts, &mut at, message, store).is_some();
        if !whole {
            message.unread = Bytes::of(payload.length.saturating_sub(at));
        } else if payload.metadata.lacks_edns {
            message.unread = OPT_BYTES;
        }
        if message.is_response() {
            message.records.end = store.records.len() as u32;
            message.materials = materials as u32..store.materials.len() as u32;
            self.assign_key_roles(&mut store.records, records);
            message.kind = classify(message, &mut store.records[records..], &store.names);
        }

        if payload.metadata.lacks_records {
            Some(Damage::RecordsNotStored)
        } else if payload.data.len() < payload.length {
            Some(Damage::CutMessage)
        } else {
            (!whole).then_some(Damage::MalformedMessage)
        }
    }

    /// Reads everything after the header, leaving `at` after the last part that was read.
    #[inline]
    fn body(
        &mut self,
        payload: &Payload<'_>,
        [questions, counts @ ..]: [u16; 4],
        at: &mut usize,
        message: &mut Message,
        store: &mut Store,
    ) -> Option<()> {
        self.known_names.clear();
        self.last_signer = None;
        self.algorithms.clear();
        for _ in 0..questions {
            let (name, end) = match message.question {
                None if message.is_response() => {
                    BatchName::read(payload.data, *at, &mut store.names)?
                }
                _ => (BatchName::default(), skip_name(payload.data, *at)?),
            };
            let [high, low, _, _] = *payload.data.get(end..)?.first_chunk()?;
            if message.question.is_none() {
                let rtype = Type(u16::from_be_bytes([high, low]));
                let wire = &payload.data[*at..end];
                let check = question_check(wire, rtype);
                let siblings = if message.is_response() { 0 } else { siblings_check(wire, rtype) };
                message.question = Some(Question { name, rtype, check, siblings });
                self.known_names.push((*at, name));
            }
            *at = end + 4;
            message.question_bytes = Bytes::of(*at);
        }
        let [answers, authorities, additionals] = counts.map(u32::from);
        // A message that was rebuilt from C-DNS may be longer than the one that was sent.
        let sent = payload.length.max(payload.data.len());
        for index in 0..answers + authorities + additionals {
            let section = match index {
                _ if index < answers => Section::Answer,
                _ if index < answers + authorities => Section::Authority,
                _ => Section::Additional,
            };
            let record = Record::at(*at, payload.data, sent)?;
            match record.rtype {
                Type::OPT => {
                    message.edns =
                        Some(Edns { size: record.class, dnssec_ok: record.ttl & 0x8000 != 0 });
                    message.rcode |= (record.ttl >> 24 << 4) as u16;
                    if message.is_response() && !record.data.is_empty() {
                        message.padding = padding(record.data);
                    }
                    if !message.is_response() && record.ttl & 0x8000 != 0 {
                        let question_end = message.question_bytes.0 as usize;
                        message.style = QueryStyle::of(payload.data, question_end, record.data);
                    }
                }
                // These sign the message, and are sent even when it is truncated.
                Type::TSIG | Type::SIG if section == Section::Additional => {}
                _ if message.is_response() => {
                    self.add(payload.data, &record, section, message, store)?
                }
                _ => {}
            }
            *at = record.end;
        }
        Some(())
    }

    /// Adds a record to its RRset.
    #[inline]
    fn add(
        &mut self,
        wire: &[u8],
        record: &Record<'_>,
        section: Section,
        message: &mut Message,
        store: &mut Store,
    ) -> Option<()> {
        let owner = self.owner(wire, record.start, &mut store.names)?;
        let first = message.records.start as usize;
        let size = Bytes::of(record.end - record.start);
        message.rrsig_records += u16::from(record.rtype == Type::RRSIG);
        message.dnskey_records += u16::from(record.rtype == Type::DNSKEY);
        message.cut_record = (record.end > wire.len()).then_some(record.rtype);
        // An UPDATE deletes records by naming them without data (RFC 2136 §2.5.2).
        let has_data = record.end > record.data_start;
        let offset = u16::try_from(record.start).unwrap_or(u16::MAX);
        match record.rtype {
            Type::RRSIG if has_data => {
                let fields: &[u8; RRSIG_FIELDS] = record.data.first_chunk()?;
                let (signer, end) =
                    self.signer(wire, record.data_start + RRSIG_FIELDS, &mut store.names)?;
                let signature = Bytes::of(record.end.checked_sub(end)?);
                let covered = Type(u16::from_be_bytes([fields[0], fields[1]]));
                let index = self.rrset(store, first, section, owner, covered, record.ttl);
                let place = self.place(signer, &store.names);
                let set = &mut store.records[index];
                if set.signer.is_none() {
                    (set.signer, set.layout.signer) = (Some(signer), place);
                    set.first_signature_at = offset;
                    if set.layout.content != Content::Ds {
                        set.layout.subject = place;
                    }
                }
                set.layout.signatures.zsk += 1;
                set.layout.more_signature_algorithms =
                    self.algorithms.note(index - first, true, fields[2]);
                set.layout.signature_fields += signature;
                set.layout.signature_headers += size - signature;
                if covered == Type::DNSKEY {
                    self.key_signatures.push((index, u16::from_be_bytes([fields[16], fields[17]])));
                }
                let key_type = key_type(fields[2], signature);
                set.key_type = set.key_type.max(key_type);
                let tail = record.data.last_chunk().map_or(0, |&bytes| u32::from_le_bytes(bytes));
                set.signature_check = set.signature_check.wrapping_add(tail);
                store.materials.push(Material::Signature(key_type));
            }
            Type::DNSKEY | Type::CDNSKEY if has_data => {
                let [_, flags, _, algorithm] = *record.data.first_chunk::<DNSKEY_FIELDS>()?;
                let key = Bytes::of(record.end - record.data_start - DNSKEY_FIELDS);
                let index = self.rrset(store, first, section, owner, record.rtype, record.ttl);
                store.records[index].last_record_at = offset;
                let layout = &mut store.records[index].layout;
                // Algorithm 0 asks for a DS to be removed, and holds no key (RFC 8078 §4).
                if algorithm == 0 {
                    layout.data += size;
                    return Some(());
                }
                layout.more_record_algorithms =
                    self.algorithms.note(index - first, false, algorithm);
                layout.data += size - key;
                layout.key_fields += key;
                if flags & 1 == 1 {
                    layout.keys.ksk += 1;
                    self.entry_points.push((index, key_tag(record.data)));
                } else {
                    layout.keys.zsk += 1;
                }
                if record.rtype == Type::DNSKEY {
                    let modulus = key - exponent_bytes(&record.data[DNSKEY_FIELDS..]);
                    store.materials.push(Material::Key(key_type(algorithm, modulus)));
                }
            }
            _ => {
                message.has_opt_out |=
                    record.rtype == Type::NSEC3 && record.data.get(1).is_some_and(|f| f & 1 == 1);
                let index = self.rrset(store, first, section, owner, record.rtype, record.ttl);
                store.records[index].last_record_at = offset;
                let layout = &mut store.records[index].layout;
                layout.data += size;
                if let (Type::DS | Type::CDS, &[_, _, algorithm, ..]) = (record.rtype, record.data)
                {
                    layout.more_record_algorithms =
                        self.algorithms.note(index - first, false, algorithm);
                }
            }
        }
        Some(())
    }

    /// The index of an RRset of this message, which is added if it is new.
    #[inline(always)]
    fn rrset(
        &self,
        store: &mut Store,
        first: usize,
        section: Section,
        owner: BatchName,
        rtype: Type,
        ttl: u32,
    ) -> usize {
        let same = |set: &Records| {
            set.owner.key == owner.key && set.rtype == rtype && set.section == section
        };
        let recent = first.max(store.records.len().saturating_sub(MAX_RRSETS));
        if let Some(found) = store.records[recent..].iter().rposition(same) {
            return recent + found;
        }
        let content = match rtype {
            Type::NSEC | Type::NSEC3 => Content::Denial,
            Type::DNSKEY => Content::Keys,
            Type::CDS | Type::CDNSKEY => Content::ChildKeys,
            Type::DS => Content::Ds,
            _ => Content::Data,
        };
        let index = store.records.len();
        let layout = RrSet { content, required: true, section: section.into(), ..RrSet::default() };
        store.records.push(Records {
            owner,
            signer: None,
            rtype,
            section,
            ttl,
            key_type: KeyType::default(),
            signature_check: 0,
            last_record_at: 0,
            first_signature_at: 0,
            layout,
        });
        if content != Content::Data {
            // Keys and DS records may come without signatures, to a query without DO.
            let layout = &mut store.records[index].layout;
            layout.subject = self.place(owner, &store.names);
            layout.signer = layout.subject;
        }
        index
    }

    #[inline]
    fn owner(&mut self, wire: &[u8], at: usize, arena: &mut Vec<u8>) -> Option<BatchName> {
        let target = match wire.get(at..)? {
            [high @ 0xc0..=0xff, low, ..] => usize::from(high & 0x3f) << 8 | usize::from(*low),
            _ => at,
        };
        if let Some(&(_, name)) = self.known_names.iter().find(|known| known.0 == target) {
            return Some(name);
        }
        let (name, _) = BatchName::read(wire, target, arena)?;
        if self.known_names.len() < KNOWN_NAMES {
            self.known_names.push((target, name));
        }
        Some(name)
    }

    #[inline]
    fn signer(
        &mut self,
        wire: &[u8],
        at: usize,
        arena: &mut Vec<u8>,
    ) -> Option<(BatchName, usize)> {
        if let Some(last) = self.last_signer
            && wire.get(at..)?.starts_with(last.wire(arena))
        {
            return Some((last, at + usize::from(last.length)));
        }
        let (name, end) = BatchName::read(wire, at, arena)?;
        self.last_signer = Some(name);
        Some((name, end))
    }

    #[inline]
    fn place(&self, zone: BatchName, arena: &[u8]) -> ZoneClass {
        let within = |chosen: &DomainName| zone.name(arena).is_within(chosen.name());
        ZoneClass { level: Level::of(zone.labels), chosen: self.chosen_zones.iter().any(within) }
    }

    /// Works out which signatures over keys were made by a KSK. At least one always was.
    #[inline]
    fn assign_key_roles(&mut self, records: &mut [Records], first: usize) {
        self.entry_points.sort_unstable();
        for (index, Records { layout, .. }) in records.iter_mut().enumerate().skip(first) {
            if !matches!(layout.content, Content::Keys | Content::ChildKeys) {
                continue;
            }
            let signatures = layout.signatures.total();
            let by_entry_point = |signature: &&(usize, u16)| {
                signature.0 == index && self.entry_points.binary_search(signature).is_ok()
            };
            let mut by_ksk = self.key_signatures.iter().filter(by_entry_point).count() as u16;
            // The SEP flag is only a hint (RFC 4034 §2.1.1). Without it, the keys are combined ones.
            if layout.keys.ksk == 0 && layout.keys.zsk > 0 {
                layout.keys.ksk = std::mem::take(&mut layout.keys.zsk);
                by_ksk = signatures;
            }
            layout.signatures.ksk = by_ksk.max(1).min(signatures);
            layout.signatures.zsk = signatures - layout.signatures.ksk;
        }
        self.entry_points.clear();
        self.key_signatures.clear();
    }
}

/// Is equal for the random names under one parent, which a rate limit counts together.
#[inline]
fn siblings_check(name: &[u8], rtype: Type) -> u16 {
    let parent = name.first().and_then(|&length| name.get(1 + usize::from(length)..));
    (question_check(parent.unwrap_or(name), rtype) >> 16) as u16
}

/// Tells apart the questions of a client that reuses its port and ID.
#[inline]
fn question_check(name: &[u8], rtype: Type) -> u32 {
    (question_hash(name, rtype.0) >> 32) as u32
}
