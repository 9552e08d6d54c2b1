//! Runs the decoder and the shards on threads of their own.
//!
//! ```text
//!          ┌─► walker ─┐
//! Dealer ──┼─► walker ─┼─► gathering ─► batches
//!   ▲      └─► walker ─┘       │
//!   └────── empty rounds ──────┘
//! ```
//!
//! Every walker gets every round, in order, and has its own shards walk their part of it.

use std::sync::Arc;
use std::sync::mpsc::{Receiver, Sender, channel};

use dnsgauge_capture::{AddressEntry, Chunk, Payload, Sink, TcpSegment};
use dnsgauge_profile::{Counts, Damage};

use super::batcher::Batching;
use super::round::Round;
use super::shard::{Expiry, SHARDS, Shard};
use crate::dns::is_response;

/// The most rounds that are being walked or gathered.
const MAX_ROUNDS: usize = 6;

/// The decoder's sink.
pub struct Dealer {
    expiry: Expiry,
    rounds: Rounds,
    /// The chunk that the decoder is reading.
    chunk: Option<Chunk>,
    damage: Counts<Damage>,
}

struct Rounds {
    open: Round,
    spare: Vec<Round>,
    in_flight: usize,
    /// The number of the last message that was gathered, and the young queries after it.
    gathered: (u64, usize),
    walkers: Vec<Sender<Arc<Round>>>,
    emptied: Receiver<Round>,
}

/// Runs `decode` on a new thread, and the shards on `walkers` more. The batches are filled on this one.
pub fn run<T: Send>(
    decode: impl FnOnce(&mut Dealer) -> T + Send,
    (shards, expiry): (&mut [Shard; SHARDS], &mut Expiry),
    walkers: usize,
    batching: &mut Batching<'_>,
) -> T {
    std::thread::scope(|scope| {
        // The channels belong to the scope, so that no thread waits for one that has panicked.
        let (to_fill, emptied) = channel();
        let (mut to_walk, mut walked) = (Vec::new(), Vec::new());
        let each = SHARDS.div_ceil(walkers);
        for (first, own) in (0..).step_by(each).zip(shards.chunks_mut(each)) {
            let ((to_walker, dealt), (to_gather, from_walker)) = (channel(), channel());
            to_walk.push(to_walker);
            walked.push(from_walker);
            scope.spawn(move || {
                dealt.into_iter().try_for_each(|round: Arc<Round>| {
                    (first..).zip(&mut *own).for_each(|(index, shard)| round.walk(index, shard));
                    to_gather.send(round).ok()
                })
            });
        }
        let (open, spare, in_flight, gathered) = Default::default();
        let rounds = Rounds { open, spare, in_flight, gathered, walkers: to_walk, emptied };
        let decoding = scope.spawn(move || {
            let (own, damage) = (std::mem::take(expiry), Counts::default());
            let mut dealer = Dealer { expiry: own, rounds, chunk: None, damage };
            let result = decode(&mut dealer);
            dealer.rounds.pass_on(dealer.expiry.number);
            *expiry = dealer.expiry;
            (result, dealer.damage)
        });
        // A round is this thread's alone once each walker has given its reference back.
        let next = || walked.iter().try_fold(None, |_, it| it.recv().ok().map(Some))?;
        while let Some(mut round) = next().and_then(Arc::into_inner) {
            round.gather(batching);
            // This fails once the decoder has ended, and then the round is no longer needed.
            _ = to_fill.send(round);
        }
        drop((to_fill, walked));
        let (result, damage) = decoding.join().unwrap_or_else(|it| std::panic::resume_unwind(it));
        batching.add_damage(&damage);
        result
    })
}

impl Dealer {
    /// Says which chunk the next packet lies in.
    #[inline]
    pub fn set_chunk(&mut self, chunk: Option<&Chunk>) {
        if !self.chunk.as_ref().zip(chunk).is_some_and(|(known, chunk)| known.is(chunk)) {
            self.chunk = chunk.cloned();
        }
    }

    #[inline]
    fn pass_on_if_full(&mut self) {
        if self.rounds.open.is_full() {
            self.rounds.pass_on(self.expiry.number);
            let (number, young) = self.rounds.gathered;
            self.expiry.learn(number, young);
        }
    }
}

impl Rounds {
    /// Gives the open round to the walkers, and opens another.
    #[cold]
    fn pass_on(&mut self, last_number: u64) {
        self.open.last_number = last_number;
        self.wait_until(MAX_ROUNDS - 1);
        let full = std::mem::replace(&mut self.open, self.spare.pop().unwrap_or_default());
        let references = std::iter::repeat_n(Arc::new(full), self.walkers.len());
        self.walkers.iter().zip(references).for_each(|(walker, round)| _ = walker.send(round));
        self.in_flight += 1;
    }

    /// Waits for the shards to catch up, and returns how many young queries they hold.
    #[cold]
    fn young_after(&mut self, number: u64) -> usize {
        self.pass_on(number);
        self.wait_until(0);
        self.gathered.1
    }

    /// Takes rounds back until at most so many are in flight.
    fn wait_until(&mut self, most: usize) {
        while self.in_flight > most
            && let Ok(round) = self.emptied.recv()
        {
            self.in_flight -= 1;
            self.gathered = (round.last_number, round.young);
            self.spare.push(round);
        }
    }
}

impl Sink for Dealer {
    #[inline]
    fn payload(&mut self, payload: Payload<'_>) {
        let (before, rounds) = (self.expiry.number, &mut self.rounds);
        if is_response(payload.data) == Some(false)
            && let Some(rotation) = self.expiry.advance(payload.time, || rounds.young_after(before))
        {
            rounds.pass_on(before);
            rounds.open.rotation = Some(rotation);
        }
        self.expiry.number += 1;
        rounds.open.add_message(self.expiry.number, payload, self.chunk.as_ref());
        self.pass_on_if_full();
    }

    fn damage(&mut self, cause: Damage) {
        self.damage.add(cause, 1);
    }

    fn tcp_segment(&mut self, segment: TcpSegment) {
        self.rounds.open.add_segment(segment);
        self.pass_on_if_full();
    }

    fn ip_address(&mut self, entry: AddressEntry) {
        self.rounds.open.add_address(entry);
        self.pass_on_if_full();
    }
}
