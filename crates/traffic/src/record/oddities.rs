//! Signs that a capture is not one view of one service.

use dnsgauge_profile::{Bytes, Reading, Timestamp};

use super::Response;
use crate::network::Address;

/// A mirror or a bridge shows a packet again within this many microseconds, and a server cannot.
const MIRRORED_MICROSECONDS: u128 = 1000;

/// Smaller shares of the responses change no conclusion.
const NOTABLE_ONE_IN: u64 = 20;

#[derive(Default)]
pub struct Oddities {
    last: (Timestamp, Address, u64, Bytes),
    responses: u64,
    copies: u64,
    strangers: u64,
    /// The first address of each family that the resolver asked from.
    askers: [Option<Address>; 2],
    has_more_askers: bool,
}

impl Oddities {
    /// `is_stranger` if the user named addresses, and neither end of the response is among them.
    #[inline]
    pub fn add(&mut self, Response { message, own_query, .. }: &Response<'_>, is_stranger: bool) {
        let now = (message.time, message.client, message.conversation, message.size);
        let (time, client, conversation, size) = std::mem::replace(&mut self.last, now);
        let is_same = (conversation, client, size) == (now.2, now.1, now.3) && !message.over_tcp;
        self.copies +=
            u64::from(is_same && time.distance(now.0).as_micros() < MIRRORED_MICROSECONDS);
        self.responses += 1;
        self.strangers += u64::from(is_stranger);
        if *own_query {
            let first =
                self.askers[usize::from(message.client.is_ipv6())].get_or_insert(message.client);
            self.has_more_askers |= *first != message.client;
        }
    }

    /// The notes hold no counts, so that those of many Profiles join.
    pub fn finish(self, reading: &mut Reading) {
        let Self { responses, copies, strangers, .. } = self;
        if copies > 2 && copies > responses / NOTABLE_ONE_IN {
            reading.note(String::from(
                "over 5% of the responses repeat the one before, as with `-i any` or a mirror \
                 port, so counts and CPU are too high; capture on one interface, or use `editcap -d`"
            ));
        }
        if strangers > responses / NOTABLE_ONE_IN {
            reading.note(String::from(
                "over 5% of the responses involve no --resolver-address, and still count in \
                 sizes, fallbacks and their CPU; name every address of the resolver, or filter the capture"
            ));
        }
        if self.has_more_askers {
            reading.note(
                "several addresses of one family, or names in dnstap, resolve here, and are taken as one resolver with one \
                 cache; if they are not, verifications are too low, so capture each by itself"
                    .into(),
            );
        }
    }
}
