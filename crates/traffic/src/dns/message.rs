//! Summaries of messages, in batches that pass between threads.

use std::ops::Range;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Bytes, KeyType, Kind, Observed, RrSet, Timestamp};
use dnsgauge_wire::{Section, Type, flag};

use super::{BatchName, QueryStyle};

/// Summaries of consecutive messages, with the storage that they point into.
#[derive(Default)]
pub struct Batch {
    pub messages: Vec<Message>,
    pub(super) store: Store,
}

#[derive(Default)]
pub(super) struct Store {
    pub records: Vec<Records>,
    pub materials: Vec<Material>,
    pub names: Vec<u8>,
}

/// What is known about one message. Only responses have their records summarised.
#[derive(Clone, Debug, Default)]
pub struct Message {
    pub time: Timestamp,
    pub client: Address,
    pub server: Address,
    /// The ports, the ID and the transport, which together with the addresses pair a query with its response.
    pub conversation: u64,
    /// Whether it went over TCP, or over another transport that never truncates.
    pub over_tcp: bool,
    pub is_encrypted: bool,
    /// The number of its dnstap connection, if that may be a resolver of its own. Otherwise 0.
    pub connection: u8,
    /// Which of the files that are read together it came from.
    pub file: u16,
    pub size: Bytes,
    pub flags: u16,
    /// The response code, with the upper bits from OPT (RFC 6891 §6.1.3).
    pub rcode: u16,
    pub question: Option<Question>,
    pub edns: Option<Edns>,
    pub kind: Kind,
    /// This is filled in only for queries with the DO bit.
    pub style: QueryStyle,
    /// The size of the header and the question.
    pub question_bytes: Bytes,
    /// The bytes at its end that could not be read.
    pub unread: Bytes,
    pub rrsig_records: u16,
    pub dnskey_records: u16,
    /// Whether an NSEC3 record has the opt-out flag.
    pub has_opt_out: bool,
    /// The type of a record whose size is known, but whose data the snap length cut.
    pub cut_record: Option<Type>,
    /// The size of a response's EDNS Padding option, with its code and length.
    pub padding: Bytes,
    pub(super) records: Range<u32>,
    pub(super) materials: Range<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Question {
    /// This is filled in only for responses.
    pub name: BatchName,
    pub rtype: Type,
    /// A cheap hash of the question.
    pub check: u32,
    /// The same of its type and its name without the first label. This is filled in only for queries.
    pub siblings: u16,
}

#[derive(Clone, Copy, Debug)]
pub struct Edns {
    pub size: u16,
    pub dnssec_ok: bool,
}

/// One RRset of a response, with its RRSIGs.
#[derive(Clone, Copy, Debug)]
pub struct Records {
    pub owner: BatchName,
    /// The signer that its first RRSIG names.
    pub signer: Option<BatchName>,
    pub rtype: Type,
    pub section: Section,
    pub ttl: u32,
    /// The algorithm of its RRSIGs. If they differ, this has the highest number and the largest key.
    pub key_type: KeyType,
    /// A checksum of its signatures, which changes when the RRset is signed again.
    pub signature_check: u32,
    /// The offsets in the message of its last record and of its first RRSIG, or 0 if it has none.
    pub last_record_at: u16,
    pub first_signature_at: u16,
    pub layout: RrSet,
}

/// One key or signature of a response.
#[derive(Clone, Copy, Debug)]
pub enum Material {
    Key(KeyType),
    Signature(KeyType),
}

impl Batch {
    /// Large enough to make handing over cheap, and small enough to stay in the cache.
    const MESSAGES: usize = 512;
    const RECORDS: usize = 3072;
    const NAME_BYTES: usize = 96 << 10;

    #[inline]
    pub fn is_full(&self) -> bool {
        self.messages.len() >= Self::MESSAGES
            || self.store.records.len() + self.store.materials.len() >= Self::RECORDS
            || self.store.names.len() >= Self::NAME_BYTES
    }

    /// Whether it holds on to far more memory than a full batch needs.
    pub fn is_oversized(&self) -> bool {
        self.store.records.capacity() > 4 * Self::RECORDS
            || self.store.names.capacity() > 4 * Self::NAME_BYTES
    }

    /// The bytes of all names so far.
    #[inline]
    pub fn name_bytes(&self) -> usize {
        self.store.names.len()
    }

    /// Adds the response with this index in `other`, whose names are these bytes there.
    #[inline]
    pub fn copy_response(&mut self, other: &Self, index: usize, names: Range<usize>) {
        let (response, Store { records, materials, names: bytes }) =
            (&other.messages[index], &mut self.store);
        let shift = (bytes.len() as u32).wrapping_sub(names.start as u32);
        let moved = |name: BatchName| BatchName { start: name.start.wrapping_add(shift), ..name };
        let (first_set, first_material) = (records.len() as u32, materials.len() as u32);
        bytes.extend_from_slice(&other.store.names[names]);
        materials.extend_from_slice(other.materials(response));
        records.extend(other.records(response).iter().map(|set| Records {
            owner: moved(set.owner),
            signer: set.signer.map(moved),
            ..*set
        }));
        self.messages.push(Message {
            question: response.question.map(|it| Question { name: moved(it.name), ..it }),
            records: first_set..records.len() as u32,
            materials: first_material..materials.len() as u32,
            ..*response
        });
    }

    pub fn clear(&mut self) {
        self.messages.clear();
        self.store.records.clear();
        self.store.materials.clear();
        self.store.names.clear();
    }

    #[inline]
    pub fn records(&self, message: &Message) -> &[Records] {
        &self.store.records[message.records.start as usize..message.records.end as usize]
    }

    #[inline]
    pub fn materials(&self, message: &Message) -> &[Material] {
        &self.store.materials[message.materials.start as usize..message.materials.end as usize]
    }

    /// A name in a response.
    #[inline]
    pub fn name(&self, name: BatchName) -> dnsgauge_wire::Name<'_> {
        name.name(&self.store.names)
    }

    /// The key of a name's ancestor that takes so many bytes, which may be the name itself.
    #[inline]
    pub fn key_of_ancestor(&self, name: BatchName, length: usize) -> u64 {
        name.key_of_ancestor(length, &self.store.names)
    }

    /// The lower-case wire form of a name in a response.
    #[inline]
    pub fn wire(&self, name: BatchName) -> &[u8] {
        name.wire(&self.store.names)
    }
}

impl Message {
    /// What a response adds to the observed counts.
    #[inline]
    pub fn observed(&self) -> Observed {
        // Like tshark, these leave out a record that was not captured whole. Forecasts use its size.
        let whole =
            |count: u16, rtype| u64::from(count) - u64::from(self.cut_record == Some(rtype));
        let rrsig_records = whole(self.rrsig_records, Type::RRSIG);
        Observed {
            queries: 0,
            responses: 1,
            responses_tcp: (self.over_tcp && !self.is_encrypted).into(),
            responses_tc: self.is_truncated().into(),
            responses_with_rrsig: rrsig_records.min(1),
            rrsig_records,
            dnskey_records: whole(self.dnskey_records, Type::DNSKEY),
            response_bytes: self.size.count(),
        }
    }

    pub fn is_response(&self) -> bool {
        self.flags & flag::QR != 0
    }

    /// Whether the opcode is QUERY.
    pub fn is_standard(&self) -> bool {
        self.flags & flag::OPCODE == 0
    }

    pub fn is_authoritative(&self) -> bool {
        self.flags & flag::AA != 0
    }

    pub fn is_truncated(&self) -> bool {
        self.flags & flag::TC != 0
    }

    pub fn recursion_desired(&self) -> bool {
        self.flags & flag::RD != 0
    }

    pub fn recursion_available(&self) -> bool {
        self.flags & flag::RA != 0
    }

    pub fn is_authenticated(&self) -> bool {
        self.flags & flag::AD != 0
    }

    pub fn checking_disabled(&self) -> bool {
        self.flags & flag::CD != 0
    }
}
