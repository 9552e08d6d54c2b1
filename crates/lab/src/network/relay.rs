//! Delays and loses packets between two links. Not every kernel has netem.

use std::collections::VecDeque;
use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use super::frames::{complete_checksum, involves, is_dns_over_tcp};
use super::ring::Ring;
use super::worker::Worker;
use crate::names::KEY_SERVER;

/// Packets beyond this many are dropped, as by a router whose queue is full.
const MAX_IN_FLIGHT: usize = 100_000;

/// How soon the relay notices that it should stop.
const TICK: Duration = Duration::from_millis(20);

#[derive(Clone, Copy)]
pub struct Impairment {
    pub round_trip: Duration,
    /// The round-trip time to the key server.
    pub key_round_trip: Duration,
    /// The probability that a packet is lost, in either direction.
    pub loss: f64,
    pub seed: u64,
    /// Whether DNS over TCP is dropped, as by a firewall.
    pub blocks_tcp: bool,
}

impl Impairment {
    pub fn is_none(self) -> bool {
        self.round_trip.is_zero()
            && self.key_round_trip.is_zero()
            && self.loss == 0.0
            && !self.blocks_tcp
    }
}

pub(super) fn start(
    ends: [u32; 2],
    impairment: Impairment,
    is_on: Arc<AtomicBool>,
) -> io::Result<Worker<()>> {
    let (mut ring, mut random) = (Ring::open()?, fastrand::Rng::with_seed(impairment.seed));
    let mut in_flight: VecDeque<(Instant, u32, Vec<u8>)> = VecDeque::new();
    Ok(Worker::start(move |stop| {
        while !stop.load(Ordering::Relaxed) {
            while let Some((_, link, bytes)) = in_flight.pop_front_if(|it| it.0 <= Instant::now()) {
                ring.send(link, &bytes);
            }
            let Some(mut frame) = ring.take() else {
                ring.wait(
                    in_flight.front().map_or(TICK, |it| {
                        it.0.saturating_duration_since(Instant::now()).min(TICK)
                    }),
                );
                continue;
            };
            let from = ends.iter().position(|&end| end == frame.link && !frame.is_outgoing);
            let is_on = is_on.load(Ordering::Relaxed);
            if let Some(from) = from.filter(|_| {
                !(is_on
                    && (random.f64() < impairment.loss
                        || impairment.blocks_tcp && is_dns_over_tcp(&frame.bytes)))
                    && in_flight.len() < MAX_IN_FLIGHT
            }) {
                complete_checksum(&mut frame.bytes);
                let is_of_keys = involves(&frame.bytes, KEY_SERVER);
                let delay =
                    if is_of_keys { impairment.key_round_trip } else { impairment.round_trip };
                let due = Instant::now() + delay / 2 * is_on.into();
                in_flight.insert(
                    in_flight.partition_point(|it| it.0 <= due),
                    (due, ends[1 - from], frame.bytes),
                );
            }
        }
    }))
}
