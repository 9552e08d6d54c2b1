//! The first stages: from packets and logged messages to batches of paired summaries.
//!
//! They make no inference about servers or resolvers, and keep only what reassembly, the repair of
//! the tap and pairing need.

use dnsgauge_capture::{
    AddressEntry, Captured, Decoder, Meter, Payload, Ports, ReadError, ReadErrorKind, Sink, Source,
    TcpSegment, read_in_time_order,
};
use dnsgauge_profile::{Damage, Reading, Timestamp};

use super::batcher::{Batcher, Batching};
use super::dealer::{self, Dealer};
use super::shard::{Expiry, Rotation, SHARDS, Shard, shard_of};
use crate::dns::is_response;
use crate::pairing::Paired;
use crate::settings::ReadSettings;

/// Its methods take a `hand_over` function, which gets each finished batch as [`Batching`] says.
pub struct Summariser {
    pub decoder: Decoder,
    shards: Box<[Shard; SHARDS]>,
    expiry: Expiry,
    batcher: Batcher,
}

/// Has each message walked at once by its shard, straight into the open batch.
struct InTurn<'a> {
    shards: &'a mut [Shard; SHARDS],
    expiry: &'a mut Expiry,
    batching: Batching<'a>,
}

impl Summariser {
    pub fn new(settings: &ReadSettings) -> Self {
        Self {
            decoder: Decoder::new(Ports(&settings.ports)),
            shards: Box::new(std::array::from_fn(|_| Shard::new(settings))),
            expiry: Expiry::default(),
            batcher: Batcher::default(),
        }
    }

    /// Takes the next packet or logged message.
    #[inline]
    pub fn add(&mut self, captured: Captured<'_>, hand_over: &mut dyn FnMut(&mut Paired)) {
        let (decoder, mut sink) = self.with(hand_over);
        decoder.add(captured, &mut sink);
    }

    /// Reads the sources to their end. Returns the totals, and the likely cause if they hold no DNS.
    ///
    /// The shards run on `walkers` further threads, or else on this one. The batches are the same.
    pub fn read(
        mut self,
        input: (Vec<Source>, &Meter),
        walkers: usize,
        hand_over: &mut dyn FnMut(&mut Paired),
    ) -> Result<(Reading, ReadErrorKind), ReadError> {
        let (decoder, mut sink) = self.with(hand_over);
        let mut totals = if walkers == 0 {
            decode(decoder, input, &mut sink, |_, _| {})
        } else {
            let share = |dealer: &mut Dealer, it: &Captured<'_>| dealer.set_chunk(it.chunk());
            let deal = |dealer: &mut Dealer| decode(decoder, input, dealer, share);
            dealer::run(deal, (sink.shards, sink.expiry), walkers, &mut sink.batching)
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
        let (mut totals, (decoder, mut sink)) = (Reading::default(), self.with(hand_over));
        decoder.flush(now, &mut sink, &mut totals);
        sink.flush(now, &mut totals);
        totals
    }

    #[inline]
    fn with<'a>(
        &'a mut self,
        hand_over: &'a mut dyn FnMut(&mut Paired),
    ) -> (&'a mut Decoder, InTurn<'a>) {
        let Self { decoder, shards, expiry, batcher } = self;
        (decoder, InTurn { shards, expiry, batching: Batching { batcher, hand_over } })
    }
}

/// `announce` shows each record to the sink before it is decoded.
fn decode<S: Sink>(
    decoder: &mut Decoder,
    (sources, meter): (Vec<Source>, &Meter),
    sink: &mut S,
    announce: impl Fn(&mut S, &Captured<'_>),
) -> Result<Reading, ReadError> {
    let warnings = read_in_time_order(sources, meter, |captured| {
        announce(sink, &captured);
        decoder.add(captured, sink);
    })?;
    let mut totals = Reading::default();
    decoder.flush(None, sink, &mut totals);
    warnings.into_iter().for_each(|warning| warning.note_in(&mut totals));
    Ok(totals)
}

impl InTurn<'_> {
    #[inline]
    fn expire(&mut self, now: Timestamp) {
        let young = || self.shards.iter().map(|shard| shard.pending.young()).sum();
        if let Some(rotation) = self.expiry.advance(now, young) {
            let expired = self.shards.iter_mut().flat_map(|shard| shard.pending.rotate());
            self.batching.give_up(expired.collect(), rotation);
        }
    }

    fn flush(&mut self, now: Option<Timestamp>, totals: &mut Reading) {
        match now {
            Some(now) => self.expire(now),
            None => {
                let all = self.shards.iter_mut().flat_map(|shard| shard.pending.drain());
                self.batching.give_up(all.collect(), Rotation::Expired);
            }
        }
        for shard in self.shards.iter_mut() {
            self.batching.add_damage(&std::mem::take(&mut shard.damage));
        }
        self.batching.flush(totals);
    }
}

impl Sink for InTurn<'_> {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        if is_response(payload.data) == Some(false) {
            self.expire(payload.time);
        }
        self.expiry.number += 1;
        let Paired { batch, queries, .. } = self.batching.paired();
        self.shards[shard_of(payload.route)].add(self.expiry.number, &payload, batch, queries);
        self.batching.count_item();
    }

    fn damage(&mut self, cause: Damage) {
        self.batching.damage(cause);
    }

    fn tcp_segment(&mut self, segment: TcpSegment) {
        self.batching.segment(segment);
    }

    fn ip_address(&mut self, entry: AddressEntry) {
        self.batching.address(entry);
    }
}
