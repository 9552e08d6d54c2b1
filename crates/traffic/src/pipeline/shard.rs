//! Messages are walked and paired in shards, by their pair of addresses.
//!
//! All shards expire their queries together, as one table would. So they share one limit, and a
//! capture with a single pair of addresses has all of the room.

use dnsgauge_capture::{Payload, Route};
use dnsgauge_profile::{Counts, Damage, Timestamp};

use crate::dns::{Batch, Walker};
use crate::pairing::{LIFETIME, MAX_QUERIES, Pending, Query};
use crate::settings::ReadSettings;

/// Walking takes about as long as the decoding before it, so more could never be kept busy.
pub const SHARDS: usize = 8;

/// A full young generation is half of all the queries that may wait.
const MAX_YOUNG: usize = MAX_QUERIES / 2;

/// That limit is looked at once in so many messages, since counting makes the decoder wait for the shards.
const CHECK_EVERY: u64 = 1024;

/// Each is on cache lines of its own, as different threads write to them.
#[repr(align(128))]
pub struct Shard {
    walker: Walker,
    pub pending: Pending,
    pub damage: Counts<Damage>,
}

/// The shard of a message, which is the same in both directions.
#[inline]
pub fn shard_of(Route { source, destination, .. }: Route) -> usize {
    let hash = source.0.wrapping_add(destination.0).wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (hash >> (u64::BITS - SHARDS.ilog2())) as usize
}

impl Shard {
    pub fn new(settings: &ReadSettings) -> Self {
        let walker = Walker::new(settings.chosen_zones.iter().cloned().collect());
        Self { walker, pending: Pending::default(), damage: Counts::default() }
    }

    /// Takes the message with this number. A response is added to `batch`, and its query to `queries`.
    #[inline]
    pub fn add(
        &mut self,
        number: u64,
        payload: &Payload<'_>,
        batch: &mut Batch,
        queries: &mut Vec<Option<Query>>,
    ) {
        if let Some(cause) = self.walker.walk(payload, batch) {
            self.damage.add(cause, 1);
        }
        self.pending.pair(number, batch, queries);
    }
}

/// Why the old generation of queries is given up.
#[derive(Clone, Copy, Debug, Eq, PartialEq)]
pub enum Rotation {
    Expired,
    Evicted,
}

/// Numbers the messages, and decides before which of them all shards start a new generation.
#[derive(Default)]
pub struct Expiry {
    /// The number of the latest message.
    pub number: u64,
    rotate_at: Timestamp,
    /// The young generations cannot be full before the message with this number.
    has_room_until: u64,
    /// This follows from the traffic alone, so the same queries are evicted on any number of cores.
    next_check: u64,
}

impl Expiry {
    /// Notes that the young generations held `young` queries in all after the message with `number`.
    #[inline]
    pub fn learn(&mut self, number: u64, young: usize) {
        let messages = MAX_YOUNG.saturating_sub(young).div_ceil(Pending::MOST_ADDED_AT_ONCE);
        self.has_room_until = self.has_room_until.max(number + messages as u64);
    }

    /// Call it before each query. `young` counts the young queries of all shards as of now, and is
    /// called only if they may have reached their limit.
    #[inline]
    pub fn advance(&mut self, now: Timestamp, young: impl FnOnce() -> usize) -> Option<Rotation> {
        let is_checked = self.number >= self.next_check;
        self.next_check = (self.number + 1).next_multiple_of(CHECK_EVERY);
        let rotation = if now >= self.rotate_at {
            Rotation::Expired
        } else if !is_checked || self.number < self.has_room_until {
            return None;
        } else if let young @ ..MAX_YOUNG = young() {
            self.learn(self.number, young);
            return None;
        } else {
            Rotation::Evicted
        };
        self.rotate_at = now.after(LIFETIME);
        self.learn(self.number, 0);
        Some(rotation)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn traffic_just_below_the_limit_is_seldom_counted() {
        let (mut expiry, mut counts) = (Expiry::default(), 0);
        for number in 0..200_000 {
            expiry.number = number;
            expiry.advance(Timestamp::new(1, 0), || {
                counts += 1;
                MAX_YOUNG - 1
            });
        }
        assert!((1..200).contains(&counts), "{counts}");
    }
}
