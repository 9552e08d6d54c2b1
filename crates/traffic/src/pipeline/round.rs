//! A run of consecutive messages, dealt out to the shards and then gathered in its first order.

use std::ops::Range;
use std::sync::{Mutex, MutexGuard, PoisonError};

use dnsgauge_capture::{AddressEntry, Chunk, Payload, TcpSegment};

use super::batcher::Batching;
use super::shard::{Rotation, SHARDS, Shard, shard_of};
use crate::dns::{Batch, is_response};
use crate::pairing::{Expired, Query};

/// A round is full at either size. That is large enough to make waking a thread cheap.
const MAX_STEPS: usize = 4096;
const MAX_MESSAGE_BYTES: usize = 384 << 10;

/// It shares at most this much of the files. If DNS is a small part of them, the rest is copied.
const MAX_SHARED_BYTES: usize = 1 << 20;

#[derive(Default)]
pub struct Round {
    /// Set if the shards start a new generation of queries before its first message.
    pub rotation: Option<Rotation>,
    /// The number of its last message, and the young queries of all shards once it is gathered.
    pub last_number: u64,
    pub young: usize,
    steps: Vec<Step>,
    segments: Vec<TcpSegment>,
    addresses: Vec<AddressEntry>,
    chunks: Vec<Chunk>,
    /// The messages that lie in none of the chunks.
    copied: Vec<u8>,
    message_bytes: usize,
    dealt: [Vec<Dealt>; SHARDS],
    walked: [Part; SHARDS],
}

/// What the decoder gave next.
#[derive(Clone, Copy)]
enum Step {
    Response { shard: u8 },
    OtherMessage,
    Segment,
    Address,
}

struct Dealt {
    number: u64,
    /// Its data is the range of the chunk with this index, or else of the copied bytes.
    payload: Payload<'static>,
    chunk: Option<u8>,
    range: Range<u32>,
}

/// Each is on cache lines of its own, as different threads write to them.
#[derive(Default)]
#[repr(align(128))]
struct Part(Mutex<Walked>);

/// What one shard made of its messages.
#[derive(Default)]
struct Walked {
    batch: Batch,
    queries: Vec<Option<Query>>,
    /// Where the names of each response lie in the batch.
    names: Vec<Range<usize>>,
    expired: Vec<Expired>,
    young: usize,
}

impl Round {
    #[inline]
    pub fn is_full(&self) -> bool {
        self.steps.len() >= MAX_STEPS || self.message_bytes >= MAX_MESSAGE_BYTES
    }

    /// Adds a message, whose bytes may lie in `chunk`.
    #[inline]
    pub fn add_message(&mut self, number: u64, payload: Payload<'_>, chunk: Option<&Chunk>) {
        let Payload { time, route, over_tcp, data, length, metadata } = payload;
        let (chunk, range) = match chunk.and_then(|chunk| self.share(chunk, data)) {
            Some((index, range)) => (Some(index), range),
            None => {
                self.copied.extend_from_slice(data);
                (None, self.copied.len() - data.len()..self.copied.len())
            }
        };
        let (shard, range) = (shard_of(route), range.start as u32..range.end as u32);
        let payload = Payload { time, route, over_tcp, data: &[], length, metadata };
        self.dealt[shard].push(Dealt { number, payload, chunk, range });
        self.message_bytes += data.len();
        self.steps.push(match is_response(data) {
            Some(true) => Step::Response { shard: shard as u8 },
            _ => Step::OtherMessage,
        });
    }

    pub fn add_segment(&mut self, segment: TcpSegment) {
        self.segments.push(segment);
        self.steps.push(Step::Segment);
    }

    pub fn add_address(&mut self, entry: AddressEntry) {
        self.addresses.push(entry);
        self.steps.push(Step::Address);
    }

    /// Has the shard with this index walk and pair its messages.
    pub fn walk(&self, index: usize, shard: &mut Shard) {
        let Walked { batch, queries, names, expired, young } = &mut *self.walked[index].lock();
        if self.rotation.is_some() {
            expired.extend(shard.pending.rotate());
        }
        for Dealt { number, payload, chunk, range } in &self.dealt[index] {
            let bytes = chunk.map_or(&self.copied[..], |at| self.chunks[usize::from(at)].bytes());
            let data = &bytes[range.start as usize..range.end as usize];
            let first_name = batch.name_bytes();
            shard.add(*number, &Payload { data, ..*payload }, batch, queries);
            if names.len() < queries.len() {
                names.push(first_name..batch.name_bytes());
            }
        }
        *young = shard.pending.young();
    }

    /// Passes on what all shards have made of it, and leaves it empty.
    pub fn gather(&mut self, batching: &mut Batching<'_>) {
        let mut parts = self.walked.each_ref().map(Part::lock);
        if let Some(rotation) = self.rotation.take() {
            let expired = parts.iter_mut().flat_map(|part| std::mem::take(&mut part.expired));
            batching.give_up(expired.collect(), rotation);
        }
        let (mut segments, mut addresses) = (self.segments.drain(..), self.addresses.drain(..));
        let mut taken = [0; SHARDS];
        for step in self.steps.drain(..) {
            match step {
                Step::Response { shard } => {
                    let (part, at) = (&parts[usize::from(shard)], &mut taken[usize::from(shard)]);
                    let paired = batching.paired();
                    paired.batch.copy_response(&part.batch, *at, part.names[*at].clone());
                    paired.queries.push(part.queries[*at]);
                    *at += 1;
                    batching.count_item();
                }
                Step::OtherMessage => batching.count_item(),
                Step::Segment => segments.next().into_iter().for_each(|it| batching.segment(it)),
                Step::Address => addresses.next().into_iter().for_each(|it| batching.address(it)),
            }
        }
        self.young = parts.iter().map(|part| part.young).sum();
        for (part, dealt) in parts.iter_mut().zip(&mut self.dealt) {
            // A shard that was busy once must not keep that memory while the others take their turn.
            if dealt.capacity() > (4 * dealt.len()).max(2 * MAX_STEPS / SHARDS)
                || part.batch.is_oversized()
            {
                (**part, *dealt) = Default::default();
            }
            part.batch.clear();
            part.queries.clear();
            part.names.clear();
            dealt.clear();
        }
        self.chunks.clear();
        self.copied.clear();
        self.message_bytes = 0;
    }

    /// The index of `chunk` and the place of `data` in it, if it lies there and the round has room.
    #[inline]
    fn share(&mut self, chunk: &Chunk, data: &[u8]) -> Option<(u8, Range<usize>)> {
        let range = chunk.range_of(data)?;
        let index = self.chunks.iter().rposition(|known| known.is(chunk)).or_else(|| {
            let bytes: usize = self.chunks.iter().chain([chunk]).map(|it| it.bytes().len()).sum();
            (bytes <= MAX_SHARED_BYTES).then(|| self.chunks.push(chunk.clone()))?;
            Some(self.chunks.len() - 1)
        })?;
        Some((index.try_into().ok()?, range))
    }
}

impl Part {
    fn lock(&self) -> MutexGuard<'_, Walked> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
