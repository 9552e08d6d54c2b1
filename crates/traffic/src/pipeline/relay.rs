//! Carries the decoder's output to another thread, where a sink gets the same calls in the same order.

use std::sync::mpsc::{Receiver, SyncSender, channel, sync_channel};

use dnsgauge_capture::{AddressEntry, Payload, Sink, TcpSegment};
use dnsgauge_profile::Damage;

/// A chunk is passed on at either size, and so many may wait.
const CHUNK_BYTES: usize = 256 << 10;
const CHUNK_CALLS: usize = 2048;
const MAX_QUEUED_CHUNKS: usize = 8;

enum Call {
    /// The payload's bytes are in the chunk, and this is their number.
    Payload(Payload<'static>, usize),
    Damage(Damage),
    TcpSegment(TcpSegment),
    IpAddress(AddressEntry),
}

#[derive(Default)]
struct Chunk {
    calls: Vec<Call>,
    bytes: Vec<u8>,
}

/// The sink on the decoder's side.
pub struct Relay {
    chunk: Chunk,
    filled: SyncSender<Chunk>,
    emptied: Receiver<Chunk>,
}

/// Runs `decode` on a new thread, and `sink` on this one.
pub fn run<T: Send>(decode: impl FnOnce(&mut Relay) -> T + Send, sink: &mut impl Sink) -> T {
    std::thread::scope(|scope| {
        // These belong to the scope, so that a panic on either thread also ends the other.
        let (filled, to_empty) = sync_channel(MAX_QUEUED_CHUNKS);
        let (to_fill, emptied) = channel();
        let decoding = scope.spawn(move || {
            let mut relay = Relay { chunk: Chunk::default(), filled, emptied };
            let result = decode(&mut relay);
            relay.pass_on();
            result
        });
        for mut chunk in to_empty {
            chunk.empty_into(sink);
            // This fails once the decoder has ended, and then the chunk is no longer needed.
            _ = to_fill.send(chunk);
        }
        decoding.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))
    })
}

impl Chunk {
    fn empty_into(&mut self, sink: &mut impl Sink) {
        let mut rest = &self.bytes[..];
        for call in self.calls.drain(..) {
            match call {
                Call::Payload(payload, length) => {
                    let data;
                    (data, rest) = rest.split_at(length);
                    sink.payload(Payload { data, ..payload });
                }
                Call::Damage(cause) => sink.damage(cause),
                Call::TcpSegment(segment) => sink.tcp_segment(segment),
                Call::IpAddress(entry) => sink.ip_address(entry),
            }
        }
        self.bytes.clear();
    }
}

impl Relay {
    #[inline]
    fn push(&mut self, call: Call) {
        self.chunk.calls.push(call);
        if self.chunk.calls.len() >= CHUNK_CALLS || self.chunk.bytes.len() >= CHUNK_BYTES {
            self.pass_on();
        }
    }

    #[cold]
    fn pass_on(&mut self) {
        let next = self.emptied.try_recv().unwrap_or_default();
        _ = self.filled.send(std::mem::replace(&mut self.chunk, next));
    }
}

impl Sink for Relay {
    #[inline]
    fn payload(&mut self, Payload { time, route, over_tcp, data, length, metadata }: Payload<'_>) {
        self.chunk.bytes.extend_from_slice(data);
        let rest = Payload { time, route, over_tcp, data: &[], length, metadata };
        self.push(Call::Payload(rest, data.len()));
    }

    fn damage(&mut self, cause: Damage) {
        self.push(Call::Damage(cause));
    }

    fn tcp_segment(&mut self, segment: TcpSegment) {
        self.push(Call::TcpSegment(segment));
    }

    fn ip_address(&mut self, entry: AddressEntry) {
        self.push(Call::IpAddress(entry));
    }
}
