//! Finds the addresses of the server that was captured, by which its other captures are known.

use std::collections::HashMap;

use dnsgauge_capture::Address;
use dnsgauge_profile::Identity;
use foldhash::fast::RandomState;
use xxhash_rust::xxh3::xxh3_64;

/// The first messages of each Profile are enough to show which servers are asked most.
const SAMPLE: u32 = 2048;

/// An address that takes a smaller part of them is not the server's own.
const LEAST_ONE_IN: u32 = 20;

/// Stands for traffic that is spread over many servers, none of which is known to be the captured one.
const MANY_SERVERS: u32 = 0;

/// What a Profile holds in place of a server's or a resolver's address.
pub fn hash_of(address: Address) -> u32 {
    xxh3_64(&address.0.to_le_bytes()) as u32
}

#[derive(Default)]
pub struct ServerAddresses {
    asked: HashMap<Address, u32, RandomState>,
    messages: u32,
    /// It only grows, so that all intervals of live traffic have addresses in common.
    identity: Identity,
}

impl ServerAddresses {
    /// Notes the server of an exchange.
    #[inline]
    pub fn add(&mut self, server: Address) {
        if self.messages < SAMPLE {
            self.messages += 1;
            *self.asked.entry(server).or_default() += 1;
        }
    }

    /// Resolvers are known by the addresses that they ask from, as several may share the one that
    /// they listen on. Anything else is known by the addresses that are asked most.
    pub fn cut(&mut self, resolvers: impl Iterator<Item = Address>) -> Identity {
        let (asked, messages) =
            (std::mem::take(&mut self.asked), std::mem::take(&mut self.messages));
        let mut hashes = Vec::from_iter(resolvers.map(hash_of));
        if hashes.is_empty() {
            let busy = asked.iter().filter(|row| *row.1 * LEAST_ONE_IN >= messages);
            hashes.extend(busy.clone().map(|row| hash_of(*row.0)));
            if 2 * busy.map(|row| row.1).sum::<u32>() < messages {
                hashes.push(MANY_SERVERS);
            }
        }
        hashes.into_iter().for_each(|hash| self.identity.add(hash));
        self.identity.clone()
    }
}
