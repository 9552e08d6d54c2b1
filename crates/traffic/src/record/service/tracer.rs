//! Cuts the exchanges that may use TCP into stretches, and offers each to the trace.
//!
//! Most stretches of a long capture are not kept, so the open one is cheap to add to, and its layouts
//! and servers are sorted out only if the trace has room for it.

use std::mem::take;
use std::num::NonZeroU16;
use std::ops::Range;
use std::time::Duration;

use dnsgauge_capture::Address;
use dnsgauge_profile::{
    Delivery, Head, Layout, Leg, Micros, PerLeg, Ranks, RrSet, Stretch, Timestamp, Trace,
    TracedExchange, TracedLookup, TracedServer, ZoneId,
};
use foldhash::fast::RandomState;
use indexmap::{IndexMap, IndexSet};

use super::Observation;
use super::peers::Peers;
use crate::record::identity::hash_of;
use crate::record::resolvers::MAX_ASKERS;
use crate::record::servers::ServersSeen;

/// The most exchanges that are searched for the truncated reply that a retry belongs to.
const MAX_SEARCH: usize = 64;

/// A response that lies further before its stretch moves the start, while the stretch is this short.
const MAX_DISORDER: Duration = Duration::from_millis(20);
const MAX_SHIFTED: usize = 1024;

struct Exchange {
    traced: TracedExchange,
    head: Head,
    rrsets: Range<u32>,
    server: Address,
    client: Address,
    idle_before: Option<Micros>,
    /// The lookup whose own exchange this is.
    lookup: Option<u16>,
    /// The exchange that it waited for in the stretch before, counted from the end of that.
    continues: Option<NonZeroU16>,
}

struct Lookup {
    answered: Micros,
    latency: Micros,
    chain: Range<u32>,
}

/// Exchanges are numbered through all stretches.
#[derive(Default)]
pub struct Tracer {
    trace: Trace,
    /// Whether stretches end at half their size. The trace then overshoots its room by less.
    pub is_small: bool,
    start: Option<Timestamp>,
    latest: Timestamp,
    /// Whether an earlier stretch has ended.
    is_continued: bool,
    /// The number of the first exchange of the open stretch.
    first: u64,
    /// The exchanges of the stretch before it.
    last_length: u16,
    exchanges: Vec<Exchange>,
    rrsets: Vec<RrSet>,
    lookups: Vec<Lookup>,
    chains: Vec<u16>,
}

impl Tracer {
    pub fn new() -> Self {
        Self::default()
    }

    /// The time of the latest response.
    pub fn latest(&self) -> Timestamp {
        self.latest
    }

    /// Ends the open stretch if it has no room for a response at `now`.
    #[inline]
    pub fn advance(&mut self, now: Timestamp, servers: &ServersSeen, peers: &Peers) {
        let is_too_long = |start: Timestamp| start.after(Stretch::MAX_LENGTH) < now;
        let times = if self.is_small { 2 } else { 1 };
        if times * self.exchanges.len().max(self.lookups.len()) >= Stretch::MAX_EXCHANGES
            || times * self.rrsets.len() >= Stretch::MAX_RRSETS
            || self.start.is_some_and(is_too_long)
        {
            self.end_stretch(servers, peers);
            self.start = self.start.filter(|&start| !is_too_long(start));
        }
        let start = *self.start.get_or_insert(now);
        if now.after(MAX_DISORDER) < start && self.exchanges.len() < MAX_SHIFTED {
            self.start_earlier(start, now);
        }
        self.latest = self.latest.max(now);
    }

    /// A live sender may deliver after a cut what happened before it. That would otherwise pile up at
    /// the start of the stretch, as a burst.
    #[cold]
    fn start_earlier(&mut self, start: Timestamp, now: Timestamp) {
        let shift = Micros::between(now, start).0;
        let exchanges = self.exchanges.iter_mut().map(|it| &mut it.traced.answered);
        let times = exchanges.chain(self.lookups.iter_mut().map(|it| &mut it.answered));
        times.for_each(|time| time.0 = time.0.saturating_add(shift));
        self.start = Some(now);
    }

    /// Adds an exchange, or completes it if this is its retry. Returns its number.
    #[inline]
    pub fn exchange(&mut self, it: &Observation<'_>, idle_before: Option<Micros>) -> u64 {
        let (message, head) = (it.response.message, it.layout.head);
        let from = self.rrsets.len() as u32;
        self.rrsets.extend_from_slice(&it.layout.rrsets);
        let rrsets = from..self.rrsets.len() as u32;
        let first_reply = it.first_try.map_or(message.time, |first| first.answered);
        let (answered, retry) =
            (self.since_start(first_reply), Micros::between(first_reply, message.time));
        let signer = it.response.records.iter().find_map(|set| set.signer);
        let zone = signer.map(|name| ZoneId::of_key(name.key));
        if it.first_try.is_some()
            && let Some(index) = self.truncated_at(answered, message.client)
        {
            let known = &mut self.exchanges[index];
            (known.head, known.rrsets, known.traced.retry) = (head, rrsets, retry);
            (known.server, known.traced.zone) = (message.server, zone);
            return self.first + index as u64;
        }
        let traced = TracedExchange {
            answered,
            round_trip: it.asked().map(|asked| Micros::between(asked, first_reply)),
            retry,
            zone,
            resolver: it.asker.unwrap_or_default().index() as u8,
            ..TracedExchange::default()
        };
        let (server, client) = (message.server, message.client);
        self.exchanges.push(Exchange {
            traced,
            head,
            rrsets,
            server,
            client,
            idle_before,
            lookup: None,
            continues: None,
        });
        self.first + self.exchanges.len() as u64 - 1
    }

    /// Notes that one exchange had to wait for another, unless it is known to wait for a third.
    #[inline]
    pub fn link(&mut self, earlier: u64, later: u64) {
        let Some(index) = later.checked_sub(self.first).filter(|_| earlier < later) else { return };
        let later = &mut self.exchanges[index as usize];
        if later.traced.after.is_none() && later.continues.is_none() {
            later.traced.after = earlier.checked_sub(self.first).map(|it| it as u16);
            let back = u16::try_from(self.first.saturating_sub(earlier)).ok();
            later.continues = back.filter(|&it| it <= self.last_length).and_then(NonZeroU16::new);
        }
    }

    /// Adds a lookup, with the numbers of the exchanges that it waited for and of its own.
    #[inline]
    pub fn lookup(&mut self, time: Timestamp, latency: Micros, chain: &[u64], own: Option<u64>) {
        chain.windows(2).for_each(|pair| self.link(pair[0], pair[1]));
        // A chain that began in the stretch before would look shorter than it was.
        if chain.iter().any(|&number| number < self.first) {
            return;
        }
        let index = |number: &u64| (number - self.first) as u16;
        if let Some(own) = &own {
            self.exchanges[usize::from(index(own))].lookup = Some(self.lookups.len() as u16);
        }
        let from = self.chains.len() as u32;
        self.chains.extend(chain.iter().chain(&own).map(index));
        let (answered, chain) = (self.since_start(time), from..self.chains.len() as u32);
        self.lookups.push(Lookup { answered, latency, chain });
    }

    /// Gives a lookup its whole latency, once its own exchange was retried.
    pub fn lengthen_lookup(&mut self, own: u64, latency: Micros) {
        if let Some(lookup) = self.exchanges[(own - self.first) as usize].lookup {
            self.lookups[usize::from(lookup)].latency = latency;
        }
    }

    /// Returns the trace since the last cut. `hashes` has the resolver of each asker that is one.
    pub fn cut(
        &mut self,
        servers: &ServersSeen,
        peers: &Peers,
        hashes: &[Option<u32>; MAX_ASKERS],
    ) -> Trace {
        self.end_stretch(servers, peers);
        let mut trace = take(&mut self.trace);
        let mut resolvers = Vec::from_iter(hashes.iter().flatten().copied());
        resolvers.sort_unstable();
        resolvers.dedup();
        let index = hashes.map(|hash| hash.and_then(|it| resolvers.binary_search(&it).ok()));
        for stretch in trace.stretches_mut() {
            stretch.resolvers.clone_from(&resolvers);
            for exchange in &mut stretch.exchanges {
                exchange.resolver = index[usize::from(exchange.resolver)].unwrap_or(0) as u8;
            }
        }
        trace
    }

    #[inline]
    fn since_start(&self, time: Timestamp) -> Micros {
        Micros::between(self.start.unwrap_or(time), time)
    }

    /// The index of the truncated reply that a client got at some time.
    fn truncated_at(&self, answered: Micros, client: Address) -> Option<usize> {
        // Times are nearly in order, so the reply lies just around this point.
        let near = self.exchanges.partition_point(|it| it.traced.answered < answered);
        let mut around =
            (near..self.exchanges.len()).take(MAX_SEARCH).chain((0..near).rev().take(MAX_SEARCH));
        around.find(|&index| {
            let it = &self.exchanges[index];
            (it.traced.answered, it.client, it.head.delivery)
                == (answered, client, Delivery::Truncated)
        })
    }

    #[cold]
    fn end_stretch(&mut self, servers: &ServersSeen, peers: &Peers) {
        let Some(start) = self.start.filter(|_| !self.exchanges.is_empty()) else {
            self.start = self.start.map(|_| self.latest);
            return;
        };
        let length = Micros::between(start, self.latest);
        let peak = PerLeg::from_fn(|leg| {
            let of_leg = self.exchanges.iter().filter(|it| it.head.leg == leg);
            let times = Vec::from_iter(of_leg.map(|it| it.traced.answered));
            self.trace.exchanges[leg] += times.len() as u64;
            peak_rate(times, length, self.exchanges.len() >= Stretch::MAX_EXCHANGES / 4)
        });
        if self.trace.has_room_for(Ranks::of(start, peak)) {
            let (end, is_first) = (self.latest, !self.is_continued);
            let stretch = Stretch { start, end, is_first, peak, ..self.contents(servers, peers) };
            self.trace.add(stretch);
        }
        self.first += self.exchanges.len() as u64;
        self.last_length = self.exchanges.len() as u16;
        (self.start, self.is_continued) = (Some(self.latest), true);
        self.exchanges.clear();
        self.rrsets.clear();
        self.lookups.clear();
        self.chains.clear();
    }

    fn contents(&self, seen: &ServersSeen, peers: &Peers) -> Stretch {
        let mut layouts = IndexSet::<Layout, RandomState>::default();
        let mut servers = IndexMap::<Address, TracedServer, RandomState>::default();
        let mut layout = Layout::default();
        let exchange = |it: &Exchange| {
            layout.head = it.head;
            layout.rrsets.clear();
            layout.rrsets.extend(&self.rrsets[it.rrsets.start as usize..it.rrsets.end as usize]);
            // As in the histogram, only these layouts name their server.
            let delivery = it.head.delivery;
            if delivery.is_fallback() || delivery == Delivery::Udp && layout.is_dnssec() {
                seen.describe(it.server, &mut layout.head);
            }
            let known = layouts.get_index_of(&layout);
            let layout = known.unwrap_or_else(|| layouts.insert_full(layout.clone()).0) as u16;
            let entry = servers.entry(it.server);
            let server = entry.index() as u16;
            entry.or_insert_with(|| TracedServer {
                key: hash_of(it.server),
                idle_before: it.idle_before,
                refuses_tcp: it.head.leg == Leg::Upstream
                    && peers.refuses_tcp(it.server, self.latest),
            });
            TracedExchange { layout, server, ..it.traced }
        };
        let lookup = |&Lookup { answered, latency, ref chain }| {
            let chain = self.chains[chain.start as usize..chain.end as usize].to_vec();
            TracedLookup { answered, latency, chain }
        };
        let continued = |(index, it): (usize, &Exchange)| Some((index as u16, it.continues?));
        Stretch {
            exchanges: self.exchanges.iter().map(exchange).collect(),
            continued: self.exchanges.iter().enumerate().filter_map(continued).collect(),
            lookups: self.lookups.iter().map(lookup).collect(),
            servers: servers.into_values().collect(),
            layouts: layouts.into_iter().collect(),
            ..Stretch::default()
        }
    }
}

/// How busy these times are: their highest rate over a second, plus that over a tenth of one, which
/// is about as long as a new connection is in use. A large stretch that is shorter gives its own rate.
fn peak_rate(mut times: Vec<Micros>, length: Micros, is_large: bool) -> u32 {
    times.sort_unstable();
    let rate = |span: Micros| {
        let span = if is_large { span.min(length.max(Micros(1000))) } else { span };
        let mut end = 0;
        let within = |(index, start): (usize, &Micros)| {
            end += times[end..].iter().take_while(|time| time.0 - start.0 <= span.0).count();
            end - index
        };
        times.iter().enumerate().map(within).max().unwrap_or(0) as f64 / span.seconds()
    };
    (rate(Micros(1_000_000)) + rate(Micros(100_000))) as u32
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_burst_outranks_a_steady_load_that_is_somewhat_higher() {
        let every = |micros: u32, count: u32| (0..count).map(move |at| Micros(at * micros));
        let peak = |times| peak_rate(times, Micros(1_000_000), true);
        let with_burst = Vec::from_iter(every(200, 5000).chain(every(50, 1000)));
        assert!(peak(with_burst) > peak(every(125, 8000).collect()));
    }
}
