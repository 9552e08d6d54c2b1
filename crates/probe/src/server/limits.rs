//! Rate limits, in fixed memory.

use std::hash::{BuildHasher, RandomState};
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;

/// A burst may use this many seconds' worth of the rate.
const BURST: Duration = Duration::from_secs(10);

/// Networks whose hashes collide share a bucket.
const BUCKETS: usize = 1 << 16;

/// All networks together get this many times the rate of one.
const ALL_NETWORKS: u32 = 50;

/// A token bucket, kept as the time until which its rate is used up.
#[derive(Clone, Copy, Default)]
pub struct Bucket(Duration);

impl Bucket {
    pub fn has_room(self, now: Duration, burst: Duration) -> bool {
        self.0 < now + burst
    }

    pub fn spend(&mut self, now: Duration, cost: Duration) {
        self.0 = self.0.max(now) + cost;
    }
}

/// The /24 or the /48 of an address.
pub fn network_of(address: IpAddr) -> IpNet {
    let address = address.to_canonical();
    IpNet::new_assert(address, if address.is_ipv4() { 24 } else { 48 }).trunc()
}

/// The rate limits of one channel. Forged source addresses can use up only those of UDP.
pub struct Limiter {
    each: Box<[Bucket]>,
    all: Bucket,
    hasher: RandomState,
    interval: Duration,
}

impl Limiter {
    pub fn new(per_second: u32) -> Self {
        let (each, interval) =
            (vec![Bucket::default(); BUCKETS].into(), Duration::from_secs(1) / per_second.max(1));
        Self { each, all: Bucket::default(), hasher: RandomState::new(), interval }
    }

    pub fn admits(&mut self, client: IpAddr, count: u32, now: Duration) -> bool {
        let own = &mut self.each[self.hasher.hash_one(network_of(client)) as usize % BUCKETS];
        let has_room = own.has_room(now, BURST) && self.all.has_room(now, BURST);
        if has_room {
            own.spend(now, self.interval * count);
            self.all.spend(now, self.interval * count / ALL_NETWORKS);
        }
        has_room
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_network_gets_its_burst_and_then_its_rate_and_all_together_are_bounded_too() {
        let mut limiter = Limiter::new(5);
        let mut admitted = |second, address: fn(u32) -> u32| {
            let now = Duration::from_secs(second);
            (0..9999).filter(|&it| limiter.admits(address(it).to_be_bytes().into(), 1, now)).count()
        };
        assert_eq!([100, 100, 101].map(|second| admitted(second, |it| it % 256)), [50, 0, 5]);
        assert_eq!(admitted(200, |it| it << 8), 50 * 50);
    }
}
