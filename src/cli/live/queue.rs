//! The queue from the sources to the analysis. When it is full, traffic is dropped and counted.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, SystemTime};

use dnsgauge_capture::LoggedMessage;
use dnsgauge_profile::Timestamp;
use dnsgauge_traffic::Stream;

/// The most traffic that may wait between the sources and the analysis. It leaves room within
/// 256 MB for a full interval and a full sum of the window.
const MAX_QUEUED_BYTES: usize = 32 << 20;
/// The memory that a queued item takes besides its bytes.
const ITEM_BYTES: usize = 160;

/// The time by this machine's clock.
pub fn now() -> Timestamp {
    Timestamp::new(0, SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64))
}

pub(super) enum Item {
    #[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux captures"))]
    Packet(Timestamp, Vec<u8>),
    Message(LoggedMessage),
}

#[derive(Default)]
struct Shared {
    queued_bytes: AtomicUsize,
    dropped: AtomicU64,
}

/// The sources' end of the queue.
#[derive(Clone)]
pub struct Feed(Sender<(Item, usize)>, Arc<Shared>);

/// The analysis's end of the queue.
pub struct Queue(Receiver<(Item, usize)>, Arc<Shared>);

pub fn queue() -> (Feed, Queue) {
    let ((sender, receiver), shared) = (channel(), Arc::<Shared>::default());
    (Feed(sender, shared.clone()), Queue(receiver, shared))
}

impl Feed {
    pub(super) fn send(&self, item: Item, bytes: usize) {
        if self.1.queued_bytes.load(Ordering::Relaxed) > MAX_QUEUED_BYTES {
            return self.count_dropped(1);
        }
        self.1.queued_bytes.fetch_add(ITEM_BYTES + bytes, Ordering::Relaxed);
        // This fails only once the analysis has ended.
        _ = self.0.send((item, ITEM_BYTES + bytes));
    }

    pub(super) fn count_dropped(&self, count: u64) {
        self.1.dropped.fetch_add(count, Ordering::Relaxed);
    }
}

impl Queue {
    /// Passes one item on, and returns whether one came in time.
    pub fn pass_on(&self, stream: &mut Stream, timeout: Duration) -> bool {
        let Ok((item, bytes)) = self.0.recv_timeout(timeout) else { return false };
        self.1.queued_bytes.fetch_sub(bytes, Ordering::Relaxed);
        match item {
            Item::Packet(time, data) => stream.packet(time, &data),
            Item::Message(message) => stream.message(&message),
        }
        true
    }

    /// The packets or frames that were lost since the last call.
    pub fn take_dropped(&self) -> u64 {
        self.1.dropped.swap(0, Ordering::Relaxed)
    }
}
