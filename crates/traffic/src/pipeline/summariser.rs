//! The first stage: from packets and logged messages to batches of paired summaries.
//!
//! It makes no inference about servers or resolvers, and keeps only what reassembly, the repair of
//! the tap and pairing need.

use dnsgauge_capture::{
    AddressEntry, Captured, Decoder, Meter, Payload, Ports, ReadError, ReadErrorKind, Sink, Source,
    TcpSegment, read_in_time_order,
};
use dnsgauge_profile::{Damage, Eviction, Reading, Timestamp};

use super::relay;
use crate::dns::Walker;
use crate::pairing::{Paired, Pending};
use crate::settings::ReadSettings;

/// A batch is handed over after this many messages and addresses even if it is not full. Otherwise a
/// flood of queries without responses would pile up in it.
const MAX_ITEMS_PER_BATCH: u32 = 1 << 16;

/// It is also handed over with this many TCP segments, which a flood of SYNs would bring.
const MAX_SEGMENTS_PER_BATCH: usize = 4096;

/// Its methods take a `hand_over` function, which gets each finished batch. That function may work
/// on the batch in place or swap it for another; whatever it leaves behind is cleared and reused.
pub struct Summariser {
    pub decoder: Decoder,
    batcher: Batcher,
}

struct Batcher {
    walker: Walker,
    pending: Pending,
    paired: Paired,
    reading: Reading,
    items: u32,
}

impl Summariser {
    pub fn new(settings: &ReadSettings) -> Self {
        let batcher = Batcher {
            walker: Walker::new(settings.chosen_zones.iter().cloned().collect()),
            pending: Pending::new(),
            paired: Paired::default(),
            reading: Reading::default(),
            items: 0,
        };
        Self { decoder: Decoder::new(Ports(&settings.ports)), batcher }
    }

    /// Takes the next packet or logged message.
    #[inline]
    pub fn add(&mut self, captured: Captured<'_>, hand_over: &mut dyn FnMut(&mut Paired)) {
        self.decoder.add(captured, &mut BatchSink { batcher: &mut self.batcher, hand_over });
    }

    /// Reads the sources to their end. Returns the totals, and the likely cause if they hold no DNS.
    ///
    /// With `has_spare_core`, packets are decoded on a further thread. The batches are the same.
    pub fn read(
        self,
        (sources, meter): (Vec<Source>, &Meter),
        has_spare_core: bool,
        hand_over: &mut dyn FnMut(&mut Paired),
    ) -> Result<(Reading, ReadErrorKind), ReadError> {
        let Self { decoder, mut batcher } = self;
        let mut sink = BatchSink { batcher: &mut batcher, hand_over };
        let (decoder, mut totals) = match has_spare_core {
            true => relay::run(|relay| decode(decoder, sources, meter, relay), &mut sink),
            false => decode(decoder, sources, meter, &mut sink),
        }?;
        sink.flush(None, &mut totals);
        let if_no_dns = decoder.explain_no_dns(&totals);
        Ok((totals, if_no_dns))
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
        sink.flush(now, &mut totals);
        totals
    }
}

fn decode(
    mut decoder: Decoder,
    sources: Vec<Source>,
    meter: &Meter,
    sink: &mut impl Sink,
) -> Result<(Decoder, Reading), ReadError> {
    let warnings = read_in_time_order(sources, meter, |captured| decoder.add(captured, sink))?;
    let mut totals = Reading::default();
    decoder.flush(None, sink, &mut totals);
    warnings.into_iter().for_each(|warning| warning.note_in(&mut totals));
    Ok((decoder, totals))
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
        self.batcher.items = 0;
    }

    #[inline]
    fn count_item(&mut self) {
        self.batcher.items += 1;
        if self.batcher.paired.batch.is_full() || self.batcher.items >= MAX_ITEMS_PER_BATCH {
            self.hand_over();
        }
    }

    fn flush(&mut self, now: Option<Timestamp>, totals: &mut Reading) {
        let Batcher { pending, paired, reading, .. } = self.batcher;
        totals.evictions.add(Eviction::PendingQueries, pending.expire(now, paired));
        totals.merge(&std::mem::take(reading));
        self.hand_over();
    }
}

impl Sink for BatchSink<'_> {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        let Batcher { walker, pending, paired, reading, .. } = self.batcher;
        if let Some(cause) = walker.walk(&payload, &mut paired.batch) {
            reading.damage.add(cause, 1);
        }
        pending.pair(paired);
        self.count_item();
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
        self.count_item();
    }
}
