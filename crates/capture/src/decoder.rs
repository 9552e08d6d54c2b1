//! Turns packets and logged messages into the DNS messages that were really sent.
//!
//! ```text
//! clock ─► packets (layers, duplicates, fragments, TCP) or logs ─► order ─► proxy ─► Sink
//! ```

use std::time::Duration;

use dnsgauge_profile::{Reading, Timestamp};

use crate::address::AddressEntry;
use crate::captured::Captured;
use crate::error::ReadErrorKind;
use crate::layers::Layer;
use crate::logged::{LoggedMessage, Role};
use crate::logs::{self, Logs};
use crate::packets::{Packets, ProxiedClients};
use crate::payload::{FromFile, Sink, Through};
use crate::tap::{Clock, Order};
use crate::warning::{ClockStep, ReadWarning};

/// Each sender of a log has a clock of its own. Further senders share the last.
const MAX_CLOCKS: usize = 64;

/// The most steps of clocks that one Profile warns of.
const MAX_STEP_WARNINGS: usize = 10;

/// A query that has waited longer than this when the clock jumps was lost, and proves nothing.
const MAX_TIME_IN_FLIGHT: Duration = Duration::from_secs(5);

/// The ports that the user says DNS is on. An empty list means port 53.
#[derive(Clone, Copy, Default)]
pub struct Ports<'a>(pub &'a [u16]);

impl Ports<'_> {
    fn of_dns(self) -> Vec<u16> {
        if self.0.is_empty() { vec![53] } else { self.0.into() }
    }

    /// Returns the ports that a capture filter must keep: those of DNS, and those of tunnels.
    pub fn with_tunnels(self) -> Vec<u16> {
        [&self.of_dns()[..], &Layer::TUNNELS.map(|(port, _)| port)].concat()
    }
}

/// Turns what was captured or logged into DNS messages.
pub struct Decoder {
    /// The first clock is for packets. The others belong to `senders`, in order.
    clocks: Vec<Clock>,
    senders: Vec<u32>,
    steps: Vec<ClockStep>,
    packets: Packets,
    logs: Option<Logs>,
    order: Order,
    proxied: ProxiedClients,
    count: u64,
}

impl Decoder {
    /// Looks for DNS on these ports.
    pub fn new(ports: Ports<'_>) -> Self {
        Self {
            clocks: vec![Clock::default()],
            senders: Vec::new(),
            steps: Vec::new(),
            packets: Packets::new(ports.of_dns()),
            logs: None,
            order: Order::new(),
            proxied: ProxiedClients::new(),
            count: 0,
        }
    }

    /// Makes the decoder call [`Sink::ip_address`], which costs time on every IPv6 packet.
    pub fn report_ip_addresses(&mut self) {
        self.packets.reports_ip_addresses = true;
    }

    /// Takes the next packet or logged message. It may be held back until later ones have come.
    #[inline]
    pub fn add(&mut self, captured: Captured<'_>, sink: &mut impl Sink) {
        self.count += 1;
        let clock = match captured {
            Captured::Packet(_) => 0,
            Captured::Message(message) => self.clock_of(message.sender),
        };
        match self.clocks[clock].follow(&captured) {
            Some(time) => self.pass(&captured, time, sink),
            None => self.add_after_jump(clock, &captured, sink),
        }
    }

    /// Passes on what has waited long enough by `now`, and adds the totals since the last flush to
    /// `reading`. Without a time, the input has ended and nothing waits any longer.
    pub fn flush(&mut self, now: Option<Timestamp>, sink: &mut impl Sink, reading: &mut Reading) {
        (0..self.clocks.len()).for_each(|clock| self.explain_jump(clock, None, sink));
        let mut last = Through(&mut self.proxied, sink);
        if now.is_none() {
            self.packets.finish(&mut Through(&mut self.order, &mut last), reading);
        }
        self.packets.duplicates.decide(now, &mut Through(&mut self.order, &mut last));
        self.order.release(now, &mut last);
        reading.packets += std::mem::take(&mut self.count);
        reading.duplicates += self.packets.duplicates.take_dropped();
        self.steps.drain(..).for_each(|step| ReadWarning::ClockStep(step).note_in(reading));
    }

    /// Returns the most likely reason why an input with these totals showed no DNS.
    pub fn explain_no_dns(&self, reading: &Reading) -> ReadErrorKind {
        self.packets.unrecognised.explain(reading, &self.packets.ports)
    }

    /// Converts a time of this machine to the steady clock. A step may have affected this machine or
    /// only a sender, so the candidate that is nearest to the latest traffic is taken.
    pub fn steady_time(&self, now: Timestamp) -> Timestamp {
        let latest = self.clocks.iter().map(Clock::latest).max().unwrap_or(now);
        let readings = self.clocks.iter().map(|clock| clock.steady(now)).chain([now]);
        readings.min_by_key(|time| time.distance(latest)).unwrap_or(now)
    }

    #[inline(always)]
    fn pass(&mut self, captured: &Captured<'_>, time: Timestamp, sink: &mut impl Sink) {
        let mut last = Through(&mut self.proxied, sink);
        let sink = &mut Through(&mut self.order, &mut last);
        match captured {
            Captured::Packet(packet) => {
                self.packets.add(packet, time, &mut Through(&mut FromFile(packet.file), sink))
            }
            Captured::Message(message) => {
                if self.packets.reports_ip_addresses {
                    report_ip_addresses(message, time, sink);
                }
                self.logs.get_or_insert_with(Logs::new).pass(message, time, sink);
            }
        }
    }

    fn clock_of(&mut self, sender: u32) -> usize {
        let known = self.senders.iter().position(|&it| it == sender);
        if known.is_none() && self.clocks.len() < MAX_CLOCKS {
            self.senders.push(sender);
            self.clocks.push(Clock::default());
        }
        known.map_or(self.senders.len(), |at| at + 1)
    }

    #[cold]
    fn add_after_jump(&mut self, clock: usize, captured: &Captured<'_>, sink: &mut impl Sink) {
        if self.clocks[clock].hold(captured) {
            return;
        }
        self.explain_jump(clock, Some(captured.time()), sink);
        match self.clocks[clock].follow(captured) {
            Some(time) => self.pass(captured, time, sink),
            None => drop(self.clocks[clock].hold(captured)),
        }
    }

    #[cold]
    fn explain_jump(&mut self, clock: usize, next: Option<Timestamp>, sink: &mut impl Sink) {
        let is_spanned = self.is_jump_spanned(clock);
        let (held, step) = self.clocks[clock].explain(next, is_spanned);
        self.steps.extend(step.filter(|_| self.steps.len() < MAX_STEP_WARNINGS));
        for kept in held {
            self.pass(&kept.borrow(), self.clocks[clock].steady(kept.time()), sink);
        }
    }

    /// Whether a response after a jump of the clock answers a query from just before it.
    fn is_jump_spanned(&mut self, clock: usize) -> bool {
        let (clock, mut asked_again) = (&self.clocks[clock], Vec::new());
        let messages = clock.held().iter().filter_map(|kept| match kept.borrow() {
            Captured::Packet(packet) => self.packets.peek(&packet),
            Captured::Message(message) => Some(logs::payload_of(message)),
        });
        for message in messages {
            let transaction = message.transaction();
            if !message.is_response() {
                asked_again.push(transaction);
            } else if let Some(asked) = self.order.unanswered(transaction)
                && asked.distance(clock.latest()) <= MAX_TIME_IN_FLIGHT
                && !asked_again.contains(&transaction)
            {
                return true;
            }
        }
        false
    }
}

fn report_ip_addresses(message: &LoggedMessage, time: Timestamp, sink: &mut impl Sink) {
    let ends = [message.client, message.server].map(|end| AddressEntry::new(time, end.ip()));
    ends.into_iter().flatten().for_each(|entry| sink.ip_address(entry));
    if message.role == Role::Server {
        let query = logs::payload_of(message).route_of_query();
        sink.ip_address(AddressEntry::listener(time, query, message.server.ip()));
    }
}
