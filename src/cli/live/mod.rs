//! Traffic as it happens. Sources run on threads of their own, and never wait for the analysis.

mod console;
mod dnstap;
#[cfg(target_os = "linux")]
mod filter;
#[cfg(target_os = "linux")]
mod interface;
mod spool;
mod stop;
mod window;

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::sync::mpsc::{Receiver, Sender, channel};
use std::time::{Duration, SystemTime};

use dnsgauge_capture::LoggedMessage;
use dnsgauge_profile::Timestamp;
use dnsgauge_traffic::Stream;

pub use self::console::Console;
pub use self::dnstap::DnstapSocket;
#[cfg(target_os = "linux")]
pub use self::interface::capture;
pub use self::spool::{Spool, Spooled};
pub use self::stop::Stop;
pub use self::window::Window;

/// Reading an interface takes packet(7), which only Linux has.
#[cfg(not(target_os = "linux"))]
pub fn capture(name: &str, _: &[u16], _: Feed, _: Console) -> Result<(), crate::error::Error> {
    let fault = "this works only on Linux; use --dnstap, or capture with tcpdump and run `analyze`";
    Err(crate::error::Error::Input(format!("--interface {name}"), fault.into()))
}

/// The most traffic that may wait between the sources and the analysis. It leaves room within 256 MB for a full
/// interval and a full sum of the window.
const MAX_QUEUED_BYTES: usize = 32 << 20;
const ITEM_BYTES: usize = 160;

pub fn now() -> Timestamp {
    Timestamp::new(0, SystemTime::UNIX_EPOCH.elapsed().map_or(0, |time| time.as_micros() as u64))
}

enum Item {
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
    fn send(&self, item: Item, bytes: usize) {
        if self.1.queued_bytes.load(Ordering::Relaxed) > MAX_QUEUED_BYTES {
            return self.count_dropped(1);
        }
        self.1.queued_bytes.fetch_add(ITEM_BYTES + bytes, Ordering::Relaxed);
        // This fails only once the analysis has ended.
        _ = self.0.send((item, ITEM_BYTES + bytes));
    }

    fn count_dropped(&self, count: u64) {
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
