//! The first stage: from packets and logged messages to batches of paired summaries.
//!
//! It makes no inference about servers or resolvers, and keeps only what reassembly, the repair of
//! the tap and pairing need.

use dnsgauge_capture::{AddressEntry, Captured, Decoder, Payload, Ports, Sink, TcpSegment};
use dnsgauge_profile::{Damage, Eviction, Reading, Timestamp};

use crate::dns::Walker;
use crate::pairing::{Paired, Pending};
use crate::settings::ReadSettings;

/// A batch is handed over after this many packets even if it is not full. Otherwise a flood of
/// queries without responses would pile up in it.
const MAX_PACKETS_PER_BATCH: u32 = 1 << 16;

/// It is also handed over with this many TCP segments, which a flood of SYNs would bring.
const MAX_SEGMENTS_PER_BATCH: usize = 4096;

/// Its methods take a `hand_over` function, which gets each finished batch. That function may work
/// on the batch in place or swap it for another; whatever it leaves behind is cleared and reused.
pub struct Summariser {
    pub decoder: Decoder,
    batcher: Batcher,
    packets: u32,
}

struct Batcher {
    walker: Walker,
    pending: Pending,
    paired: Paired,
    reading: Reading,
}

impl Summariser {
    pub fn new(settings: &ReadSettings) -> Self {
        let batcher = Batcher {
            walker: Walker::new(settings.chosen_zones.iter().cloned().collect()),
            pending: Pending::new(),
            paired: Paired::default(),
            reading: Reading::default(),
        };
        Self { decoder: Decoder::new(Ports(&settings.ports)), batcher, packets: 0 }
    }

    /// Takes the next packet or logged message.
    #[inline]
    pub fn add(&mut self, captured: Captured<'_>, hand_over: &mut dyn FnMut(&mut Paired)) {
        let mut sink = BatchSink { batcher: &mut self.batcher, hand_over };
        self.decoder.add(captured, &mut sink);
        self.packets = self.packets.wrapping_add(1);
        if self.packets.is_multiple_of(MAX_PACKETS_PER_BATCH) {
            sink.hand_over();
        }
    }

    /// Hands over everything that has waited long enough by `now`, or without a time everything.
    /// Returns the totals since the last flush.
    pub fn flush(
        &mut self,
        now: Option<Timestamp>,
        hand_over: &mut dyn FnMut(&mut Paired),
    ) -> Reading {
        let mut totals = Reading::default();
        let mut sink = BatchSink { batcher: &mut self.batcher, hand_over };
        self.decoder.flush(now, &mut sink, &mut totals);
        let Batcher { pending, paired, reading, .. } = sink.batcher;
        totals.evictions.add(Eviction::PendingQueries, pending.expire(now, paired));
        totals.merge(&std::mem::take(reading));
        sink.hand_over();
        totals
    }
}

/// Receives the decoder's messages, and puts their summaries into the current batch.
struct BatchSink<'a> {
    batcher: &'a mut Batcher,
    hand_over: &'a mut dyn FnMut(&mut Paired),
}

impl BatchSink<'_> {
    #[cold]
    fn hand_over(&mut self) {
        (self.hand_over)(&mut self.batcher.paired);
        self.batcher.paired.clear();
    }
}

impl Sink for BatchSink<'_> {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        let Batcher { walker, pending, paired, reading } = self.batcher;
        if let Some(cause) = walker.walk(&payload, &mut paired.batch) {
            reading.damage.add(cause, 1);
        }
        pending.pair(paired);
        if paired.batch.is_full() {
            self.hand_over();
        }
    }

    fn damage(&mut self, cause: Damage) {
        self.batcher.reading.damage.add(cause, 1);
    }

    fn tcp_segment(&mut self, segment: TcpSegment) {
        self.batcher.paired.segments.push(segment);
        if self.batcher.paired.segments.len() >= MAX_SEGMENTS_PER_BATCH {
            self.hand_over();
        }
    }

    fn ip_address(&mut self, entry: AddressEntry) {
        self.batcher.paired.ip_addresses.push(entry);
    }
}
