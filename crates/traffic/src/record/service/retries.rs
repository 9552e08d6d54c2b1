//! Finds the clients that never retry a truncated reply over TCP.

use std::collections::HashMap;
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{Retries, Timestamp};
use foldhash::fast::RandomState;

use super::Observation;

/// Beyond this many clients, only half of them are followed, by a hash of their address.
const MAX_CLIENTS: usize = 28_000;

/// The retry of a reply that is this close to the end of the capture may yet have come.
const GRACE: Duration = Duration::from_millis(500);

#[derive(Clone, Copy, Default)]
struct Client {
    uses_tcp: bool,
    /// Its truncated replies ever, and the time of the first.
    all_truncated: u8,
    first_truncated: Timestamp,
    /// Its responses over UDP since the last cut.
    signed: u32,
    truncated: u32,
}

#[derive(Default)]
pub struct RetryWatcher {
    clients: HashMap<Address, Client, RandomState>,
    halvings: u32,
}

impl RetryWatcher {
    /// Takes a response to a client that uses TCP today, or may do so under a plan.
    #[inline]
    pub fn add(&mut self, it: &Observation<'_>) {
        let message = it.response.message;
        if !is_followed(message.client, self.halvings) {
            return;
        }
        let client = self.clients.entry(message.client).or_default();
        if message.over_tcp {
            client.uses_tcp = true;
        } else if !message.is_truncated() {
            client.signed = client.signed.saturating_add(1);
        } else {
            if client.all_truncated == 0 {
                client.first_truncated = message.time;
            }
            client.all_truncated = client.all_truncated.saturating_add(1);
            client.truncated = client.truncated.saturating_add(1);
        }
        while self.clients.len() > MAX_CLIENTS {
            self.halvings += 1;
            self.clients.retain(|&address, _| is_followed(address, self.halvings));
        }
    }

    /// Returns the counts since the last cut, by what is known of each client at `end`.
    pub fn cut(&mut self, end: Timestamp) -> Retries {
        let (mut retries, weight) = (Retries::default(), 1 << self.halvings.min(24));
        for client in self.clients.values_mut().filter(|it| it.signed > 0 || it.truncated > 0) {
            let class = match client.all_truncated {
                _ if client.uses_tcp => 0,
                _ if client.first_truncated.after(GRACE) > end => 3,
                0 => 3,
                1 => 1,
                _ => 2,
            };
            retries.clients[class] += 1;
            retries.signed[class] += weight * u64::from(std::mem::take(&mut client.signed));
            retries.truncated[class] += weight * u64::from(std::mem::take(&mut client.truncated));
        }
        retries
    }
}

#[inline]
fn is_followed(client: Address, halvings: u32) -> bool {
    client.0.wrapping_mul(0x9e37_79b9_7f4a_7c15).leading_zeros() >= halvings
}
