//! Cuts the paired messages into batches.
//!
//! The recorder looks ahead within a batch, so where one ends must depend on the traffic alone.

use dnsgauge_capture::{AddressEntry, TcpSegment};
use dnsgauge_profile::{Counts, Damage, Eviction, Reading};

use super::shard::Rotation;
use crate::pairing::{Expired, Paired};

/// A batch is handed over after this many messages and addresses even if it is not full. Otherwise a
/// flood of queries without responses would pile up in it.
const MAX_ITEMS_PER_BATCH: u32 = 1 << 16;

/// It is also handed over with this many TCP segments, which a flood of SYNs would bring.
const MAX_SEGMENTS_PER_BATCH: usize = 4096;

/// The open batch, and the totals since they were last taken.
#[derive(Default)]
pub struct Batcher {
    paired: Paired,
    reading: Reading,
    items: u32,
}

/// A batcher with the function that gets each finished batch. That function may work on the batch in
/// place or swap it for another; whatever it leaves behind is cleared and reused.
pub struct Batching<'a> {
    pub batcher: &'a mut Batcher,
    pub hand_over: &'a mut dyn FnMut(&mut Paired),
}

impl Batching<'_> {
    /// The open batch. Call [`Self::count_item`] after each message.
    #[inline]
    pub fn paired(&mut self) -> &mut Paired {
        &mut self.batcher.paired
    }

    #[inline]
    pub fn count_item(&mut self) {
        self.batcher.items += 1;
        if self.batcher.paired.batch.is_full() || self.batcher.items >= MAX_ITEMS_PER_BATCH {
            self.end_batch();
        }
    }

    pub fn segment(&mut self, segment: TcpSegment) {
        self.batcher.paired.segments.push(segment);
        if self.batcher.paired.segments.len() >= MAX_SEGMENTS_PER_BATCH {
            self.end_batch();
        }
    }

    pub fn address(&mut self, entry: AddressEntry) {
        self.batcher.paired.ip_addresses.push(entry);
        self.count_item();
    }

    /// Takes the queries that all shards have given up.
    #[cold]
    pub fn give_up(&mut self, mut queries: Vec<Expired>, rotation: Rotation) {
        if rotation == Rotation::Evicted {
            self.batcher.reading.evictions.add(Eviction::PendingQueries, queries.len() as u64);
        }
        queries.sort_unstable_by_key(|it| it.arrival);
        let queries = queries.into_iter().map(|it| (it.client, it.server, it.query));
        self.batcher.paired.unanswered.extend(queries);
    }

    pub fn damage(&mut self, cause: Damage) {
        self.batcher.reading.damage.add(cause, 1);
    }

    pub fn add_damage(&mut self, damage: &Counts<Damage>) {
        self.batcher.reading.damage.merge(damage);
    }

    /// Hands over the open batch, and moves the totals to `totals`.
    pub fn flush(&mut self, totals: &mut Reading) {
        totals.merge(&std::mem::take(&mut self.batcher.reading));
        self.end_batch();
    }

    #[cold]
    fn end_batch(&mut self) {
        (self.hand_over)(&mut self.batcher.paired);
        self.batcher.paired.clear();
        self.batcher.items = 0;
    }
}
