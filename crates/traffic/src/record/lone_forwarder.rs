//! Recognises a validating forwarder that was captured without its clients.
//!
//! It asks with RD, as a stub does. But it sets DO on every query, and follows chains of trust by
//! asking for both the DS and the DNSKEY RRset of a zone. Such an asker among others is only a client
//! of the captured resolver, so it must be all that the capture holds.

use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::Timestamp;
use dnsgauge_wire::Type;

use super::latest::Latest;
use crate::dns::Message;
use crate::pairing::Query;

/// A capture with more askers than this is not of one forwarder.
const MAX_ASKERS: usize = 16;

/// Fewer exchanges may be those of a person at a terminal.
const LEAST_EXCHANGES: u64 = 30;

/// Up to one exchange in this many may be another asker's.
const OTHERS_ONE_IN: u64 = 20;

/// Up to one query in this many may lack DO, as those of tools on the same machine do.
const WITHOUT_DO_ONE_IN: u64 = 10;

/// At least one query in this many is for data. A monitor of keys asks for none.
const DATA_ONE_IN: u64 = 10;

/// The zones whose DS and DNSKEY RRsets it must have fetched together.
const LEAST_ZONES: u64 = 2;

/// A validator fetches both within this time, and then keeps them for longer.
const ONE_LOOKUP: Duration = Duration::from_secs(5);

const SLOTS: usize = 1 << 10;

#[derive(Clone, Copy, Default)]
struct Asker {
    address: Address,
    exchanges: u64,
    /// Those with RD, RA and DO.
    forwarded: u64,
}

pub struct LoneForwarder {
    askers: Vec<Asker>,
    is_ruled_out: bool,
    /// When a zone's DS RRset, and when its DNSKEY RRset, last came.
    fetched: Latest<[Option<Timestamp>; 2], SLOTS>,
    key_exchanges: u64,
    zones: u64,
    /// DNSKEY RRsets that were fetched again at once, as a load generator does.
    repeats: u64,
    /// Its address of each IP version.
    addresses: [Option<Address>; 2],
}

impl LoneForwarder {
    pub fn new() -> Self {
        Self {
            askers: Vec::new(),
            is_ruled_out: false,
            fetched: Latest::new(),
            key_exchanges: 0,
            zones: 0,
            repeats: 0,
            addresses: [None; 2],
        }
    }

    /// Learns from a batch, and decides anew. `is_recursive` says which addresses answer clients.
    pub fn learn(
        &mut self,
        responses: &[Message],
        queries: &[Option<Query>],
        is_recursive: impl Fn(Address) -> bool,
    ) {
        for (response, query) in responses.iter().zip(queries) {
            if self.is_ruled_out {
                break;
            }
            self.add(response, query.as_ref());
        }
        // The capture shows what a recursive server asks in turn, so it was taken at that server.
        self.is_ruled_out |= self.askers.iter().any(|asker| is_recursive(asker.address));
        self.addresses = if self.is_ruled_out { [None; 2] } else { self.decide() };
    }

    #[inline]
    pub fn has_address(&self, address: Address) -> bool {
        self.addresses.contains(&Some(address))
    }

    fn add(&mut self, response: &Message, query: Option<&Query>) {
        let known = self.askers.iter().position(|asker| asker.address == response.client);
        // A log of a resolver's clients says by itself whose it is.
        if response.server.is_logger() || known.is_none() && self.askers.len() == MAX_ASKERS {
            self.is_ruled_out = true;
            return;
        } else if response.is_truncated() {
            return;
        }
        let index = known.unwrap_or_else(|| {
            self.askers.push(Asker { address: response.client, ..Asker::default() });
            self.askers.len() - 1
        });
        // A response repeats DO (RFC 3225 §3), so its query need not be in the capture.
        let edns = query.map_or(response.edns, |query| query.edns);
        let is_forwarded = response.recursion_desired()
            && response.recursion_available()
            && edns.is_some_and(|edns| edns.dnssec_ok);
        self.askers[index].exchanges += 1;
        self.askers[index].forwarded += u64::from(is_forwarded);
        // dig sets AD, and a validator clears it (RFC 4035 §4.6).
        if is_forwarded && query.is_none_or(|query| !query.style.asks_for_ad()) {
            self.add_keys(response);
        }
    }

    fn add_keys(&mut self, response: &Message) {
        let Some(question) = response.question else { return };
        let Some(this) = [Type::DS, Type::DNSKEY].iter().position(|&it| it == question.rtype)
        else {
            return;
        };
        let mut times = self.fetched.get_mut(question.name.key).map_or([None; 2], |times| *times);
        let is_recent =
            times.map(|it| it.is_some_and(|it| it.distance(response.time) <= ONE_LOOKUP));
        self.key_exchanges += 1;
        self.zones += u64::from(!is_recent[this] && is_recent[1 - this]);
        self.repeats += u64::from(is_recent[this] && question.rtype == Type::DNSKEY);
        times[this] = Some(response.time);
        self.fetched.insert(question.name.key, times);
    }

    fn decide(&self) -> [Option<Address>; 2] {
        let sets_do = |it: &&Asker| it.exchanges - it.forwarded <= it.exchanges / WITHOUT_DO_ONE_IN;
        let busiest = [false, true].map(|is_ipv6| {
            let askers = self.askers.iter().filter(|it| it.address.is_ipv6() == is_ipv6);
            askers.max_by_key(|it| it.exchanges).filter(sets_do)
        });
        let all: u64 = self.askers.iter().map(|it| it.exchanges).sum();
        let own: u64 = busiest.iter().flatten().map(|it| it.exchanges).sum();
        let is_alone = own >= LEAST_EXCHANGES && all - own <= all / OTHERS_ONE_IN;
        let validates = self.zones >= LEAST_ZONES.max(self.repeats)
            && all - self.key_exchanges >= all / DATA_ONE_IN;
        busiest.map(|asker| asker.filter(|_| is_alone && validates).map(|it| it.address))
    }
}
