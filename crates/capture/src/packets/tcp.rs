//! Puts TCP segments in order, each direction by itself.

use std::time::Duration;

use dnsgauge_profile::{Damage, Timestamp};

use super::framer::{Framer, Loss};
use crate::address::Route;
use crate::expiring::Expiring;
use crate::layers::Span;
use crate::payload::Sink;

/// How long a stream may be idle, and how long its end is remembered.
const LIFETIME: Duration = Duration::from_secs(60);
/// Below this number, streams never expire, as resolvers leave connections idle for hours.
const FEW_STREAMS: usize = 1024;
const MAX_STREAMS: usize = 100_000;
const MAX_BYTES: usize = 32 << 20;
const MAX_ENDED_STREAMS: usize = 50_000;

/// Missing data is given up when this much has arrived after it, or after this long.
const MAX_HELD_SEGMENTS: usize = 512;
const MAX_HELD_BYTES: usize = 1 << 20;
const MAX_WAIT: Duration = Duration::from_secs(10);

/// A segment this far from the expected one belongs to a new connection whose SYN was missed.
const MAX_JUMP: u32 = 16 << 20;

pub struct Segment<'a> {
    pub time: Timestamp,
    pub sequence: u32,
    pub syn: bool,
    pub span: Span<'a>,
}

/// A segment that arrived before an earlier one.
struct Held {
    time: Timestamp,
    sequence: u32,
    data: Vec<u8>,
    length: usize,
}

/// How far a stream has come.
#[derive(Clone, Copy)]
struct Progress {
    /// The sequence number of the SYN, if it was seen.
    origin: Option<u32>,
    next: u32,
}

struct Stream {
    progress: Progress,
    /// Whether a FIN or a reset was seen. Data from before it may still come.
    is_ending: bool,
    /// Sorted by sequence number, last first.
    held: Vec<Held>,
    held_bytes: usize,
    framer: Framer,
}

pub struct Streams {
    streams: Expiring<Route, Stream>,
    /// Kept so that late retransmissions count once. These take no room from open streams, and
    /// forgetting one early loses no message.
    ended: Expiring<Route, Progress>,
    bytes: usize,
}

impl Streams {
    pub fn new() -> Self {
        Self {
            streams: Expiring::new(LIFETIME, MAX_STREAMS),
            ended: Expiring::new(LIFETIME, MAX_ENDED_STREAMS),
            bytes: 0,
        }
    }

    pub fn add(&mut self, route: Route, segment: Segment<'_>, sink: &mut impl Sink) {
        let expired = match self.bytes > MAX_BYTES {
            true => Some(self.streams.evict(segment.time)),
            false if self.streams.len() < FEW_STREAMS => None,
            false => self.streams.advance(segment.time),
        };
        for (route, mut stream) in expired.into_iter().flatten() {
            self.bytes -= stream.bytes();
            stream.close(route, sink);
        }
        let stream = self.streams.entry(route, || match self.ended.remove(&route) {
            Some(progress) => Stream { is_ending: true, ..Stream::at(progress) },
            None => Stream::new(&segment),
        });
        self.bytes -= stream.bytes();
        if !stream.owns(&segment) {
            std::mem::replace(stream, Stream::new(&segment)).close(route, sink);
        }
        let time = segment.time;
        stream.add(route, segment, sink);
        self.bytes += stream.bytes();
        if stream.is_ending {
            self.end(route, time);
        }
    }

    /// Notes a FIN or a reset. The stream stays open while a part of a message is missing.
    pub fn end(&mut self, route: Route, time: Timestamp) {
        let Some(stream) = self.streams.get_mut(&route) else { return };
        stream.is_ending = true;
        if stream.held.is_empty() && stream.framer.is_between_messages() {
            let progress = stream.progress;
            self.bytes -= stream.bytes();
            self.streams.remove(&route);
            self.ended.advance(time);
            self.ended.entry(route, || progress);
        }
    }

    /// Closes all streams. Returns how many were evicted earlier.
    pub fn finish(&mut self, sink: &mut impl Sink) -> u64 {
        self.streams.drain().into_iter().for_each(|(route, mut stream)| stream.close(route, sink));
        self.streams.evicted()
    }
}

impl Segment<'_> {
    /// The sequence number of the first data byte. A SYN takes one, and may carry data (RFC 7413).
    fn start(&self) -> u32 {
        self.sequence.wrapping_add(self.syn.into())
    }
}

impl Stream {
    fn new(first: &Segment<'_>) -> Self {
        Self::at(Progress { origin: first.syn.then_some(first.sequence), next: first.start() })
    }

    /// A stream whose next byte starts a message.
    fn at(progress: Progress) -> Self {
        let framer = Framer::new(progress.origin.is_some());
        Self { progress, is_ending: false, held: Vec::new(), held_bytes: 0, framer }
    }

    fn bytes(&self) -> usize {
        self.held_bytes + self.framer.bytes()
    }

    /// How far `sequence` lies past the next byte, in serial arithmetic (RFC 9293 §3.4).
    fn lead(&self, sequence: u32) -> i32 {
        sequence.wrapping_sub(self.progress.next) as i32
    }

    fn owns(&self, segment: &Segment<'_>) -> bool {
        let lead = self.lead(segment.start());
        match (segment.syn, self.progress.origin) {
            (true, Some(origin)) => origin == segment.sequence,
            // The SYN of this stream, captured after its first data.
            (true, None) => (-65_535..=0).contains(&lead),
            (false, _) => lead.unsigned_abs() < MAX_JUMP,
        }
    }

    fn add(&mut self, route: Route, segment: Segment<'_>, sink: &mut impl Sink) {
        let (sequence, Segment { time, span, .. }) = (segment.start(), segment);
        let lead = self.lead(sequence);
        if lead <= 0 {
            self.deliver(route, time, sequence, span, sink);
        } else if span.length > 0 {
            let at = self.held.partition_point(|held| self.lead(held.sequence) >= lead);
            self.held
                .insert(at, Held { time, sequence, data: span.data.to_vec(), length: span.length });
            self.held_bytes += span.data.len() + size_of::<Held>();
        }
        while let Some(first) = self.held.last()
            && (self.lead(first.sequence) <= 0
                || self.held.len() > MAX_HELD_SEGMENTS
                || self.held_bytes > MAX_HELD_BYTES
                || first.time.distance(time) > MAX_WAIT)
        {
            self.release_first(route, sink);
        }
    }

    fn close(&mut self, route: Route, sink: &mut impl Sink) {
        while !self.held.is_empty() {
            self.release_first(route, sink);
        }
        self.framer.close(sink);
    }

    /// Delivers the first held segment, giving up on any hole before it.
    fn release_first(&mut self, route: Route, sink: &mut impl Sink) {
        let Some(Held { time, sequence, data, length }) = self.held.pop() else { return };
        self.held_bytes -= data.len() + size_of::<Held>();
        if let Ok(hole @ 1..) = usize::try_from(self.lead(sequence)) {
            sink.damage(Damage::TcpGap);
            self.framer.lose(route, time, hole, Loss::Gap, sink);
            self.progress.next = sequence;
        }
        self.deliver(route, time, sequence, Span { data: &data, length }, sink);
    }

    /// Passes on the part of a segment that has not been seen. It must not start after `next`.
    fn deliver(
        &mut self,
        route: Route,
        time: Timestamp,
        sequence: u32,
        span: Span<'_>,
        sink: &mut impl Sink,
    ) {
        let seen = self.lead(sequence).unsigned_abs() as usize;
        if seen >= span.length {
            return;
        }
        let data = span.data.get(seen..).unwrap_or_default();
        self.framer.feed(route, time, data, sink);
        if let missing @ 1.. = span.length - seen - data.len() {
            self.framer.lose(route, time, missing, Loss::SnapLength, sink);
        }
        self.progress.next = sequence.wrapping_add(span.length as u32);
    }
}
